"""Fitting blocks on a Dask cluster.

joblib's setting chooses the cluster, but its Dask backend does not carry the work: it keeps the
work on the client if there is one worker thread, and waits for ever on a cluster that has failed.
"""

import logging
import pickle
import pkgutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

import joblib

import hetbias
from hetbias.checks import InputError, RunError
from hetbias.simulation.worker import CODE, FinishedBatch, run_batch

_PATIENCE = 15  # seconds to wait for the scheduler, and then for a worker
_MAX_QUEUED = 2_000  # tasks; a scheduler's memory grows with their number


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Within this, joblib's backend is the cluster whose scheduler is at `address`."""
    try:
        from distributed import Client
        from distributed.utils import silence_logging_cmgr
    except ModuleNotFoundError:
        raise InputError('A scheduler needs the dask extra, as in: pip install ".[dask]"') from None
    try:
        client = Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RunError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    try:
        _wait_for_a_worker(client, _PATIENCE)
        _check_workers(client)
        with joblib.parallel_config("dask", client=client, wait_for_workers_timeout=_PATIENCE):
            yield
    finally:
        # A client that has lost its scheduler would log a traceback as it closes.
        with silence_logging_cmgr(logging.CRITICAL):
            client.close()


@dataclass(frozen=True)
class _DeferredBatch:
    """Unpickling this calls `run_batch`.

    So a task is `pickle.loads` and some bytes, which any scheduler and worker can read. Without
    hetbias it fails as a task, where one that named hetbias would be lost on its way.
    """

    arguments: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return run_batch, self.arguments


def run_on_cluster(
    backend: Any, calls: Iterator[tuple[Any, ...]], batches_per_task: int
) -> Iterator[FinishedBatch]:
    """`run_batch` for each tuple of arguments, in any order. `backend` is joblib's for Dask."""
    from distributed import as_completed

    client = backend.client
    queued: set[Any] = set()
    patience = max(_PATIENCE, backend.wait_for_workers_timeout or 0)
    arrivals = as_completed(loop=client.loop, with_results=True, raise_errors=False)
    tasks = _tasks(calls, batches_per_task)
    try:
        while True:
            with _scheduler_needed(client):
                futures = [
                    client.submit(pickle.loads, task, pure=False, **backend.submit_kwargs)
                    for task in islice(tasks, _MAX_QUEUED - len(queued))
                ]
            queued.update(futures)
            arrivals.update(futures)
            if not queued:
                return
            with backend.retrieval_context():  # within a task, this frees the worker's thread
                _wait_for_a_result(client, arrivals, patience)
            for future, outcome in arrivals.next_batch():
                yield from _batches(client, future.status, outcome)
                queued.remove(future)
    finally:
        for future in queued:
            future.release()  # or the cluster would work on for nobody


def _tasks(calls: Iterator[tuple[Any, ...]], batches_per_task: int) -> Iterator[bytes]:
    while chosen := list(islice(calls, batches_per_task)):
        yield pickle.dumps([_DeferredBatch(arguments) for arguments in chosen])


def _batches(client: Any, status: str, outcome: Any) -> list[FinishedBatch]:
    """What a task returned, or a RunError that says why it did not."""
    if isinstance(outcome, list):
        return outcome
    if status != "error":
        raise RunError(f"The Dask scheduler was lost, or cancelled the work: {outcome}")
    _check_workers(client)
    kind, error, _ = outcome
    raise RunError(f"A Dask worker failed. {kind.__name__}: {error}")


def _check_workers(client: Any) -> None:
    """Name a worker that cannot do the work. One that joins later is caught by `run_batch`."""
    with _scheduler_needed(client):
        codes = client.run(
            pkgutil.resolve_name, "hetbias.simulation.worker:CODE", on_error="return"
        )
    remedy = f"Install the same code ({hetbias.__version__}) there, and restart the worker."
    for address, code in codes.items():
        if isinstance(code, ImportError):
            raise RunError(f"The Dask worker {address} cannot import hetbias: {code}. {remedy}")
        # An OSError means that the worker has just left, and the others will do its share.
        if code != CODE and not isinstance(code, OSError):
            raise RunError(f"The Dask worker {address} has another version of hetbias. {remedy}")


def _wait_for_a_result(client: Any, arrivals: Any, patience: float) -> None:
    checked = time.monotonic()
    while not arrivals.has_ready():
        time.sleep(0.01)
        if time.monotonic() > checked + 1:
            _wait_for_a_worker(client, patience)
            checked = time.monotonic()


def _wait_for_a_worker(client: Any, patience: float) -> None:
    deadline = time.monotonic() + patience
    while time.monotonic() < deadline:
        with _scheduler_needed(client):
            if client.nthreads():
                return
        time.sleep(0.1)
    raise RunError(f"The Dask scheduler has had no workers for {patience:g} seconds.")


@contextmanager
def _scheduler_needed(client: Any) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a client that has closed itself fails in many ways
        if client.status == "running" and not isinstance(error, OSError):
            raise
        raise RunError(f"The Dask scheduler was lost: {error}") from None
