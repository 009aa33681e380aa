"""Spreading a study's blocks over joblib's workers."""

import math
import os
from collections.abc import Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import nullcontext, suppress

import numpy as np
from joblib.parallel import get_active_backend
from tqdm import tqdm

from hetbias import checks
from hetbias.estimation import INFERENCES
from hetbias.simulation.batches import batches, work
from hetbias.simulation.dask_backend import connected, run_on_cluster
from hetbias.simulation.design import Design
from hetbias.simulation.models import Model
from hetbias.simulation.planning import plan
from hetbias.simulation.spreading import spread
from hetbias.simulation.store import Store
from hetbias.simulation.study import Study
from hetbias.simulation.worker import CODE, FinishedBatch, run_batch

_ATTEMPTS = 3
_WORTH_A_TASK = 3_000_000  # the work beside which Dask's cost for each task is small
_MAX_BATCHES_PER_TASK = 10


def simulate(
    designs: Design | Iterable[Design],
    models: str | Iterable[str | Model] = ("logistic", "level1", "level2"),
    reps: int = 1_000,
    seed: int = 1,
    n_jobs: int | None = None,
    *,
    inference: str = "wald",
    output: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Study:
    """Draw `reps` data sets from each design, and fit each model to every one.

    A replicate depends only on the seed, its design and its number. So a longer run extends a
    shorter one, and neither `n_jobs` nor the other designs and models change any result.

    Parameters
    ----------
    designs
        One `Design`, or several.
    models
        ``"logistic"`` has no random intercept, ``"level1"`` one for each individual,
        ``"level2"`` one for each cluster, and ``"nested"`` both. ``"robust"`` is logistic with
        cluster-robust errors, and ``"firth"`` is logistic with Firth's correction.
    n_jobs
        Worker processes, or −1 for one a core. By default joblib's `parallel_config` decides,
        and without one a long study uses every core.
    inference
        ``"wald"`` gives the papers' intervals, 1.96 standard errors each way. ``"adjusted"``
        gives the errors and degrees of freedom for α and β that `fit` gives by default.
    output
        A folder that keeps each block as it finishes. The same call resumes from there, and
        `load` opens the finished study.
    scheduler
        The address of a Dask scheduler whose workers should do the fitting.
    progress
        Show a progress bar once the work has taken two seconds.

    Examples
    --------
    >>> import hetbias as hb
    >>> study = hb.simulate(hb.Design(variance1=1.0), models=["logistic", "level1"], reps=500)
    >>> study.summary().query("term == 'beta'").estimate.round(1).tolist()
    [1.7, 2.0]
    """
    inference = checks.choice("inference", inference, INFERENCES)
    study = Study.empty(*plan(designs, models, reps, seed), inference)
    if n_jobs is not None and checks.count("n_jobs", n_jobs, -1_024, 1_024) == 0:
        raise checks.InputError("n_jobs must not be 0. Use 1 for no workers, or -1 for all cores.")
    store = None
    if output is not None:
        store = Store.claim(output, study)
    elif cache := os.environ.get("HETBIAS_CACHE"):
        store = Store.within(cache, study)
    missing = store.restore(study) if store else study.blocks()
    total = len(study.designs) * study.reps
    done = total - sum(missing.values())
    scheduler = scheduler or os.environ.get("HETBIAS_SCHEDULER")
    with (
        connected(scheduler) if scheduler and missing else nullcontext(),
        tqdm(total=total, initial=done, unit=" replicates", delay=2, disable=not progress) as bar,
    ):
        for _ in range(_ATTEMPTS):
            # A worker that is killed takes the pool with it, but not the finished blocks.
            with suppress(BrokenProcessPool):
                _run(study, missing, n_jobs, store, bar)
    if missing:
        raise checks.RunError(
            f"Workers were lost {_ATTEMPTS} times, perhaps for lack of memory. Try fewer jobs; a "
            "study with an output folder will resume."
        )
    if store:
        store.finish(study)
    return study


def _run(
    study: Study,
    missing: dict[tuple[int, int], int],
    n_jobs: int | None,
    store: Store | None,
    bar: tqdm,
) -> None:
    """Fit the `missing` blocks, and strike each off as it arrives."""
    if not missing:
        return
    for position, batch, results in _fitted(study, dict(missing), n_jobs):
        split = {name: np.hsplit(columns, len(batch)) for name, columns in results.items()}
        for i, block in enumerate(batch):
            if (position, block) in missing:
                own = {name: parts[i] for name, parts in split.items()}
                study.fill(position, block, own)
                if store:
                    store.save(position, block, own)
                bar.update(missing.pop((position, block)))


def _fitted(
    study: Study, blocks: dict[tuple[int, int], int], n_jobs: int | None
) -> Iterator[FinishedBatch]:
    """The batches that hold these `blocks`, as they finish, wherever joblib is set to run them."""
    calls = [
        (CODE, i, design, study.models, study.seed, batch, study.inference)
        for i, design in enumerate(study.designs)
        for batch in batches(design, study.reps)
        if any((i, block) in blocks for block in batch)
    ]
    in_all = sum(work(study.designs[i], study.models, reps) for (i, _), reps in blocks.items())
    backend, _ = get_active_backend()
    if type(backend).__name__ == "DaskDistributedBackend":  # to import it would load Dask
        per_task = math.ceil(_WORTH_A_TASK * len(calls) / in_all)
        return run_on_cluster(backend, iter(calls), min(per_task, _MAX_BATCHES_PER_TASK))
    return spread(run_batch, calls, in_all, n_jobs)
