"""Running notebooks through papermill, several at once."""

import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing
from pathlib import Path

import joblib
from nbformat import NotebookNode
from tqdm import tqdm

from hetbias.publishing.catalogue import Notebook, Page
from hetbias.publishing.defaults import COMPUTED
from hetbias.publishing.kernel import Kernel
from hetbias.publishing.rerunnable import adopt_parameters

_MAX_KERNELS = 8
_this_thread = threading.local()


class Kernels:
    """Enough for these `notebooks` on `jobs` cores. They start at once, and run until closed.

    Simulations are kept in `cache`, where later notebooks and later runs find them. Notebooks that
    are `for_site` draw each figure for a phone too.
    """

    def __init__(
        self,
        notebooks: Sequence[Notebook],
        jobs: int | None,
        cache: Path,
        scheduler: str | None = None,
        for_site: bool = False,
    ) -> None:
        jobs = jobs or joblib.cpu_count()
        count = min(jobs, len(notebooks), _MAX_KERNELS)
        environment = os.environ | {
            "HETBIAS_CACHE": str(cache.resolve()),
            "LOKY_MAX_CPU_COUNT": str(max(jobs // count, 1)),
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }
        if scheduler:
            environment["HETBIAS_SCHEDULER"] = scheduler
        if for_site:
            environment["HETBIAS_SITE_BUILD"] = "1"
        with ExitStack() as cleanup:
            kernels = [
                cleanup.enter_context(closing(Kernel(notebook, environment)))
                for notebook in notebooks[:count]
            ]
            self._pool = ThreadPoolExecutor(count, initializer=_take_one, initargs=([*kernels],))
            cleanup.enter_context(self._pool)
            for kernel in kernels:
                cleanup.callback(kernel.kill)  # or the pool would wait for a running notebook
            cleanup.callback(self._pool.shutdown, wait=False, cancel_futures=True)
            self.close = cleanup.pop_all().close

    def run(self, pages: Sequence[Page]) -> Iterator[tuple[Page, NotebookNode]]:
        """Each page with its executed notebook, as they finish."""
        alone = len(pages) == 1
        running = {self._pool.submit(_run, page, alone): page for page in pages}
        finished = as_completed(running)
        for future in tqdm(finished, total=len(pages), unit=" notebook", disable=alone or None):
            yield running[future], future.result()


def _take_one(kernels: list[Kernel]) -> None:
    _this_thread.kernel = kernels.pop()


def _run(page: Page, progress: bool) -> NotebookNode:
    executed: NotebookNode = _this_thread.kernel.run(page, progress)
    # A computed default may depend on another, and would change if that one were rewritten.
    if COMPUTED not in page.notebook.defaults.values():
        adopt_parameters(executed, page.parameters)
    return executed
