"""Spreading calls over joblib's workers, if the work is worth starting them."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import joblib
from joblib.parallel import LokyBackend, get_active_backend

from hetbias.simulation.batches import WORTH_WORKERS
from hetbias.simulation.processes import end_with


def spread(
    function: Callable[..., Any],
    calls: Sequence[tuple[Any, ...]],
    work: float,
    n_jobs: int | None = None,
) -> Iterator[Any]:
    """`function` of each tuple of arguments, in any order. `work` is as `batches.work` counts."""
    backend, configured = get_active_backend()
    n_jobs = n_jobs or configured or -1
    options: dict[str, object] = {}
    if isinstance(backend, LokyBackend):
        short = n_jobs < 0 and work < WORTH_WORKERS
        n_jobs = 1 if short else min(joblib.effective_n_jobs(n_jobs), len(calls))
        options = {"initializer": end_with, "initargs": (os.getpid(),)}
    mode = "generator_unordered" if backend.supports_return_generator else "list"
    parallel = joblib.Parallel(int(n_jobs), return_as=mode, **options)
    return iter(parallel(joblib.delayed(function)(*arguments) for arguments in calls))
