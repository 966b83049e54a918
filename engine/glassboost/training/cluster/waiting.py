"""Waiting for a cluster's results, with an error in place of a wait that would never end."""

import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

import dask
from dask.utils import parse_timedelta
from distributed import KilledWorker, wait

from glassboost.errors import ClusterError, DataError, GlassboostError

POLL_SECONDS = 0.5
# The loss of a worker or of its data raises one of these, depending on when it happens.
WORKER_LOST = (ConnectionError, CancelledError, KilledWorker)


def worker_addresses(client: Any) -> set[str]:
    """Return the addresses of the workers that are alive."""
    try:
        return set(client.nthreads())
    except (OSError, RuntimeError, AttributeError, CancelledError) as error:
        raise ClusterError("The connection to the Dask scheduler was lost.") from error


def wait_for(client: Any, futures: list[Any], check: Callable[[], None] = lambda: None) -> None:
    """Wait for futures, calling `check` now and then, and raise the error of any that failed.

    A cluster with no workers is given as long to find one as Dask gives a connection.
    """
    patience = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
    deadline = time.monotonic() + patience
    while True:
        with suppress(TimeoutError):
            wait(futures, POLL_SECONDS)
            break
        check()
        if worker_addresses(client):
            deadline = time.monotonic() + patience
        elif time.monotonic() > deadline:
            raise ClusterError(f"The cluster has had no workers for {patience:g} seconds.")
    for failed in (future for future in futures if future.status != "finished"):
        try:
            failed.result()
        except (GlassboostError, *WORKER_LOST):
            raise
        except Exception as error:
            raise DataError(f"A worker failed on its rows: {type(error).__name__}: {error}") from error


def computed(client: Any, lazy: Any) -> Any:
    """Compute a Dask collection, and return the result."""
    try:
        wait_for(client, [future := client.compute(lazy)])
        return future.result()
    except WORKER_LOST as error:
        raise ClusterError(f"The cluster lost its workers or their rows: {error}") from error
