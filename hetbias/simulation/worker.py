"""What a worker process runs. It is apart from the runner so that workers never load pandas."""

from functools import cache

from threadpoolctl import ThreadpoolController

from hetbias.arrays import FloatArray
from hetbias.simulation.design import Design
from hetbias.simulation.models import Model, fit_block

_thread_pools = cache(ThreadpoolController)


def run_block(
    position: int, design: Design, models: list[Model], seed: int, block: int, inference: str
) -> tuple[int, int, dict[str, FloatArray]]:
    # A threaded BLAS may add in another order, and results must not depend on n_jobs.
    with _thread_pools().limit(limits=1):
        return position, block, fit_block(design, models, seed, block, inference)
