"""What a worker process runs. It is apart from the runner so that workers never load pandas."""

from functools import cache

from threadpoolctl import ThreadpoolController

from hetbias.checks import RunError
from hetbias.simulation.batches import Results, fit_batch
from hetbias.simulation.design import Design
from hetbias.simulation.models import Model
from hetbias.simulation.provenance import code_digest

CODE = code_digest()
"""Taken on import, because the files may change while this process runs the old code."""

FinishedBatch = tuple[int, range, Results]
"""The position of the design, the numbers of the blocks, and their results."""

_thread_pools = cache(ThreadpoolController)


def run_batch(
    callers_code: str,
    position: int,
    design: Design,
    models: list[Model],
    seed: int,
    batch: range,
    inference: str,
) -> FinishedBatch:
    if callers_code != CODE:
        raise RunError(
            "A worker has another version of hetbias. If hetbias has changed since Python "
            "started, restart Python."
        )
    # A threaded BLAS may add in another order, and results must not depend on n_jobs.
    with _thread_pools().limit(limits=1):
        return position, batch, fit_batch(design, models, seed, batch, inference)
