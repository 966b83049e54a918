"""Where compiled kernels are kept between launches. Importing this loads no compiler."""

import hashlib
import os
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_cache_path


@cache
def cache_folder() -> Path:
    """A folder for this exact build, as numba misses a change to a helper in another file."""
    numba = find_spec("numba")
    assert numba is not None and numba.origin is not None
    digest = hashlib.sha256(sys.version.encode())
    for source in (*sorted(Path(__file__).parent.glob("*.py")), Path(numba.origin)):
        digest.update(f"{source} {source.stat().st_mtime_ns}".encode() + source.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("glassboost")
    return Path(root, "kernels-" + digest.hexdigest()[:16])


def can_cache() -> bool:
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(cache_folder(), os.W_OK)


def holds(kernel: str) -> bool:
    """Whether the kernel of this name, as in "search.search", has been compiled."""
    return any(cache_folder().glob(f"*/{kernel}-*.nbc"))


def is_warm() -> bool:
    """Whether every kernel can be loaded without compiling."""
    return (cache_folder() / "warm").exists()


def mark_warm() -> None:
    if can_cache():
        (cache_folder() / "warm").touch()
