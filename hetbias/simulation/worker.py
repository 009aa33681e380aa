"""What a worker process runs. It is apart from the runner so that workers never load pandas."""

from functools import cache

from threadpoolctl import ThreadpoolController

from hetbias.arrays import FloatArray
from hetbias.checks import RunError
from hetbias.simulation.design import Design
from hetbias.simulation.models import Model, fit_block
from hetbias.simulation.provenance import code_digest

CODE = code_digest()
"""Taken on import, because the files may change while this process runs the old code."""

FinishedBlock = tuple[int, int, dict[str, FloatArray]]
"""The position of the design, the block's number, and each model's results."""

_thread_pools = cache(ThreadpoolController)


def run_block(
    callers_code: str,
    position: int,
    design: Design,
    models: list[Model],
    seed: int,
    block: int,
    inference: str,
) -> FinishedBlock:
    if callers_code != CODE:
        raise RunError(
            "A worker has another version of hetbias. If hetbias has changed since Python "
            "started, restart Python."
        )
    # A threaded BLAS may add in another order, and results must not depend on n_jobs.
    with _thread_pools().limit(limits=1):
        return position, block, fit_block(design, models, seed, block, inference)
