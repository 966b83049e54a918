"""Where folds and trials are trained: on this machine's threads, or on a client's workers."""

import os
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from glassboost.errors import ClusterError, SettingError
from glassboost.tuning.splits import Splits


def worker_count(client: Any) -> int:
    """Return how many tasks an executor or a Dask client can run at once."""
    if not hasattr(client, "submit"):
        raise SettingError(f"client must be an executor or a Dask client, not {type(client).__name__}.")
    if not hasattr(client, "nthreads"):
        return getattr(client, "_max_workers", None) or os.cpu_count() or 1
    if not (count := sum(client.nthreads().values())):
        raise SettingError("The cluster has no workers.")
    return count


@contextmanager
def working(splits: Splits, client: Any, threads: int) -> Iterator[Callable[..., Any]]:
    """Yield `submit(function, number, *arguments)`, and cancel its unfinished tasks on leaving.

    `submit` has a worker call `function(splits, number, *arguments)`, and returns the future.
    """
    pool = client or ThreadPoolExecutor(threads, thread_name_prefix="glassboost-split")
    shared, places = _on_dask(pool, splits) if hasattr(pool, "nthreads") else (splits, [{}])
    futures: list[Any] = []

    def submit(function: Callable[..., Any], number: int, *arguments: Any) -> Any:
        futures[:] = [each for each in futures if not each.done()]
        futures.append(pool.submit(function, shared, number, *arguments, **places[number % len(places)]))
        return futures[-1]

    try:
        yield submit
    except (BrokenExecutor, CancelledError) as error:
        raise ClusterError(f"The client's workers did not finish their work: {error}") from error
    finally:
        splits.closed.set()
        for future in futures:
            future.cancel()
        if pool is not client:
            pool.shutdown()


def _on_dask(client: Any, splits: Splits) -> tuple[Any, list[dict[str, Any]]]:
    """Send the splits to a Dask cluster. Return their future, and placement keywords for each worker thread.

    The splits are a task's result, which each worker fetches and bins once. Unlike scattered data, that can
    be made again when a worker is lost. Without the placements, tasks would crowd onto the worker that made
    it.
    """
    workers = [address for address, threads in client.nthreads().items() for _ in range(threads)]
    places: list[dict[str, Any]] = [
        {"workers": [address], "allow_other_workers": True} for address in workers
    ]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(_same, splits, pure=False), places or [{}]


def _same(splits: Splits) -> Splits:
    return splits


def wait(future: Any, seconds: float) -> bool:
    """Wait up to `seconds` for a future, and return whether it has ended."""
    try:
        future.exception(seconds)
    except TimeoutError:
        return False
    return True
