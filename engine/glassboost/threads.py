"""How many threads the process may use by default, and work on a table's columns in parallel."""

import math
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from glassboost.memory import control_groups

# joblib's workers, Dask's workers and batch schedulers set these.
_LIMIT_VARIABLES = ("OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "NUMBA_NUM_THREADS")
_BLAS_VARIABLES = ("OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS")
_LONG_COLUMN = 100_000  # rows; on fewer, numpy and pyarrow hardly release the GIL


def available_threads() -> int:
    """Return the lowest of the limits set by the machine, a container, the environment and threadpoolctl."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *_container_limits(), *_limits_in(_LIMIT_VARIABLES), *_threadpoolctl_limits()])


def map_columns(
    function: Callable[[Any], Any], columns: Sequence[Any], rows: int, threads: int | None = None
) -> list[Any]:
    """Return `function(column)` for each of a table's columns, in parallel if they have many rows."""
    if rows < _LONG_COLUMN or threads == 1:
        return list(map(function, columns))
    with ThreadPoolExecutor(threads or available_threads()) as pool:
        return list(pool.map(function, columns))


def _limits_in(variables: tuple[str, ...]) -> list[int]:
    """Return the positive whole numbers that these environment variables hold."""
    # OpenMP allows a list, with a number for each level of nesting.
    values = [os.environ.get(name, "").split(",")[0].strip() for name in variables]
    return [int(value) for value in values if value.isdecimal() and int(value) > 0]


@cache
def _container_limits() -> list[int]:
    """Return the CPU quotas, as from `docker run --cpus`, in cores. A quota hides none of the cores."""
    limits = []
    for folder, version in control_groups("cpu"):
        names = ("cpu.max",) if version == 2 else ("cpu.cfs_quota_us", "cpu.cfs_period_us")
        with suppress(OSError, ValueError):  # no such file, or a quota of "max"
            quota, period = (int(word) for name in names for word in (folder / name).read_text().split())
            if quota > 0:
                limits.append(math.ceil(quota / period))
    return limits


def _threadpoolctl_limits() -> list[int]:
    """Return the sizes of the native thread pools, which is all that `threadpool_limits` changes.

    OpenMP's count, as in other boosting libraries. Where no OpenMP is loaded, only BLAS shows the limit,
    unless it has the size that a variable meant for BLAS alone gave it.
    """
    if not hasattr(sys.modules.get("threadpoolctl"), "ThreadpoolController"):  # so nobody has set a limit
        return []
    pools = _native_pools(len(sys.modules))
    if sizes := [pool.num_threads for pool in pools if pool.user_api == "openmp"]:
        return list(filter(None, sizes))
    sizes = [pool.num_threads for pool in pools if pool.user_api == "blas"]
    return [size for size in sizes if size and size not in _limits_in(_BLAS_VARIABLES)]


@lru_cache(1)
def _native_pools(module_count: int) -> list[Any]:
    """Find the loaded libraries' pools. That takes milliseconds, so it is done again only after an import."""
    return sys.modules["threadpoolctl"].ThreadpoolController().lib_controllers
