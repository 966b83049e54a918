"""Refusing work that would not fit in memory.

Catching MemoryError is not enough: Linux grants an allocation, and kills the process when it is used.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from glassboost.errors import OutOfMemoryError

WORTH_ASKING = 2**25  # bytes; asking the system takes longer than work that needs fewer
RESERVE = 2**26  # bytes left for threads, libraries and the message itself
_GROUPS, _OWN_GROUP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def has_room(size: float) -> bool:
    """Return whether this many more bytes fit in memory."""
    return size < WORTH_ASKING or size + RESERVE <= free_bytes()


def require(size: float, job: str, advice: str) -> None:
    """Raise an OutOfMemoryError unless `size` more bytes fit in memory.

    In its message, `job` opens the first sentence and `advice` is the last.
    """
    if not has_room(size):
        free = max(free_bytes() - RESERVE, 0)
        raise OutOfMemoryError(
            f"{job} needs at least {_spelled(size)} of memory, but {_spelled(free)} is free. {advice}"
        )


@contextmanager
def guarded(job: str, advice: str) -> Iterator[None]:
    """Turn a MemoryError in the block into an OutOfMemoryError with advice. It is a decorator too."""
    try:
        yield
    except OutOfMemoryError:
        raise
    except MemoryError as error:
        raise OutOfMemoryError(f"{job} needs more memory than is free. {advice}") from error


def free_bytes() -> int:
    """Return the least memory that the machine, a container and `ulimit` leave for this process."""
    import psutil

    machine, process = psutil.virtual_memory(), psutil.Process()
    used = process.memory_info()
    if sys.platform != "linux":  # the others make room by growing their swap file
        return max(machine.total - used.rss, machine.available)
    caps = {psutil.RLIMIT_AS: used.vms, psutil.RLIMIT_DATA: used.data}
    left = [cap - taken for kind, taken in caps.items() if (cap := process.rlimit(kind)[0]) >= 0]
    left += [cap - (used.rss - used.shared) for cap in _container_caps()]
    return min(machine.available + psutil.swap_memory().free, *left, sys.maxsize)


def control_groups(controller: str) -> Iterator[tuple[Path, int]]:
    """Yield the folders of the process's control group and those around it, with their layout's version."""
    with suppress(OSError):
        for line in _OWN_GROUP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = Path(path.lstrip("/"))
                for folder in (group, *group.parents):
                    yield _GROUPS / controllers / folder, 1 if controllers else 2


def _container_caps() -> Iterator[int]:
    for folder, version in control_groups("memory"):
        with suppress(OSError, ValueError):  # no such file, or "max"
            yield int((folder / ("memory.max" if version == 2 else "memory.limit_in_bytes")).read_text())


def _spelled(size: float) -> str:
    return f"{size / 2**30:,.1f} GB" if size >= 2**30 else f"{size / 2**20:,.0f} MB"
