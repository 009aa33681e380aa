"""Sending joblib's work to a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

import joblib

from hetbias.checks import InputError, RunError

_PATIENCE = 15  # seconds to wait for the scheduler, and then for a worker


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Within this, `joblib.Parallel` runs on the scheduler at `address`."""
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise InputError('A scheduler needs the dask extra, as in: pip install ".[dask]"') from None
    try:
        client = Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RunError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError:
            raise RunError(f"The scheduler at {address} has no workers.") from None
        with joblib.parallel_config("dask", client=client):
            yield
