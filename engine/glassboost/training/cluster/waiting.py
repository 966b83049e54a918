"""Waiting for a cluster, but never for ever."""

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
# How the loss of a worker or of its data shows, by the moment at which it comes.
LOSSES = (ConnectionError, CancelledError, KilledWorker)


def living(client: Any) -> set[str]:
    """The workers' addresses."""
    try:
        return set(client.nthreads())
    except (OSError, RuntimeError, AttributeError, CancelledError) as error:
        raise ClusterError("The connection to the Dask scheduler was lost.") from error


def wait_for(client: Any, futures: list[Any], check: Callable[[], None] = lambda: None) -> None:
    """An empty cluster is given as long to find a worker as Dask gives a connection."""
    patience = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
    deadline = time.monotonic() + patience
    while True:
        with suppress(TimeoutError):
            wait(futures, POLL_SECONDS)
            break
        check()
        if living(client):
            deadline = time.monotonic() + patience
        elif time.monotonic() > deadline:
            raise ClusterError(f"The cluster has had no workers for {patience:g} seconds.")
    for failed in (future for future in futures if future.status != "finished"):
        try:
            failed.result()
        except (GlassboostError, *LOSSES):
            raise
        except Exception as error:
            raise DataError(f"A worker failed on its rows: {type(error).__name__}: {error}") from error


def computed(client: Any, lazy: Any) -> Any:
    try:
        wait_for(client, [future := client.compute(lazy)])
        return future.result()
    except LOSSES as error:
        raise ClusterError(f"The cluster lost its workers or their rows: {error}") from error
