"""A Python kernel in which papermill runs notebooks, one after another."""

import logging
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from queue import Empty
from typing import Any

import click
from jupyter_client.asynchronous import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager
from nbformat import NotebookNode

from hetbias.checks import RunError
from hetbias.publishing.catalogue import Notebook, Page

# The book's notebooks all draw, so the kernel imports Matplotlib while we import papermill.
_PREPARE = (
    "__import__('hetbias.simulation.processes').simulation.processes.collect_rarely();"
    "__import__('hetbias.display.show')"
)
# What outlives a reset is the libraries, which no later reset need search for garbage.
_FORGET = "get_ipython().reset(); __import__('gc').freeze()"

# Every failure is reported as a RunError. Its log would only add that a stopped kernel has died.
logging.getLogger("papermill").setLevel(logging.CRITICAL)


class _Connection(AsyncKernelClient):
    """Made once. papermill would make one for each notebook, and close none."""

    _is_ready = False

    def start_channels(self, *_: Any, **__: Any) -> None:
        if not self._is_ready:
            super().start_channels(hb=False)

    async def wait_for_ready(self, timeout: float | None = None) -> None:
        """Until its outputs reach us. The usual wait goes on to listen for 0.2 s of silence."""
        while not self._is_ready:
            if not await self.is_alive():
                raise RuntimeError("it did not start")
            self.kernel_info()
            with suppress(Empty):
                self._is_ready = bool(await self.get_iopub_msg(timeout=0.2))


class _Manager(KernelManager):
    @cached_property
    def connection(self) -> Any:
        self.client_factory = _Connection
        return super().client()

    def client(self, **_: Any) -> Any:
        return self.connection


class Kernel:
    """Started for `notebook`. If that is one of the book's, it can go on to run the others.

    Each begins with no variables, but finds NumPy and the rest already imported. One thread must
    run them all.
    """

    def __init__(self, notebook: Notebook, environment: Mapping[str, str]) -> None:
        self._scratch, self._is_used = tempfile.TemporaryDirectory(), False
        self._manager = _Manager(
            # With no folders to search, "python3" is this interpreter, not the user's default.
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            connection_file=str(Path(self._scratch.name, "kernel.json")),
            # Local sockets: kernels that start together can race for a TCP port.
            transport="tcp" if sys.platform == "win32" else "ipc",
        )
        self._manager.start_kernel(
            env=environment,
            cwd=notebook.folder or self._scratch.name,
            extra_arguments=[
                f"--IPKernelApp.code_to_run={_first_line(notebook)}",
                "--HistoryManager.enabled=False",  # or every cell would join the user's own history
            ],
            stderr=subprocess.DEVNULL,
        )

    def run(self, page: Page, progress: bool) -> NotebookNode:
        import papermill  # while the kernel starts

        if self._is_used:
            self._manager.connection.execute(_FORGET, silent=True)
        self._is_used = True
        try:
            return papermill.execute_notebook(
                page.notebook.content,
                None,
                parameters=page.parameters,
                kernel_name="python3",
                language="python",
                progress_bar=False,
                stderr_file=sys.stderr if progress else None,  # the simulations' own bars
                km=self._manager,
            )
        except papermill.PapermillExecutionError as error:
            cause = click.unstyle(f"{error.ename}: {error.evalue}")
            raise RunError(
                f"{page.name} failed in cell {error.exec_count}: {cause}\n\n{error.source}"
            ) from None
        except RuntimeError as error:  # the kernel died, or never started
            raise RunError(f"The kernel running {page.name} stopped: {error}.") from None

    def kill(self) -> None:
        """From any thread. A notebook that is running then fails."""
        self._manager.provisioner.process.kill()  # type: ignore[union-attr]

    def close(self) -> None:
        self._manager.shutdown_kernel(now=True)
        self._manager.connection.stop_channels()
        self._scratch.cleanup()


def _first_line(notebook: Notebook) -> str:
    """A user's notebook can import the modules beside it, as a script can."""
    if not notebook.folder:
        return _PREPARE
    return f"__import__('sys').path.insert(0, {str(notebook.path.resolve().parent)!a})"
