"""The files in which compiled kernels are kept between launches. Importing this loads no compiler.

Each kernel is one file with a checksum, so a damaged one reads as absent and is compiled again. Names depend
on contents alone, never on paths or times, so a cache can be copied. numba's own cache has neither property,
and it refuses a folder that it cannot write to.
"""

import hashlib
import io
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from glassboost.envelope import Envelope
from glassboost.errors import FileError
from glassboost.files import atomic_write

# What could not be written, by name. A child process that compiles hands this to its parent.
unwritten: dict[str, bytes] = {}
# A second folder, which is only read. The desktop bundle sets it to the kernels that were built with it.
shipped_folder: Path | None = None


def cache_folder() -> Path:
    """Return the folder for this Python and these kernel sources."""
    try:
        root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("glassboost")
    except RuntimeError:  # a container may run as a user who has no home
        root = os.devnull
    return Path(root, f"kernels-{_source_hash()}")


@cache
def _source_hash() -> str:
    """Hash all the sources, since a kernel includes helpers from other files."""
    digest = hashlib.sha256(sys.version.encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.name.encode() + source.read_bytes())
    return digest.hexdigest()[:16]


def can_cache() -> bool:
    """Return whether the cache folder can be written to, after making it if need be."""
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(cache_folder(), os.W_OK)


def read(name: str) -> bytes | None:
    """Return what was written under this name, or None if it is absent, unreadable or damaged."""
    if name in unwritten:
        return unwritten[name]
    envelope = _envelope(name)
    for folder in _readable_folders():
        with suppress(OSError, FileError):
            content = (folder / name).read_bytes()
            envelope.check(io.BytesIO(content), name)
            return content[envelope.size :]
    return None


def _readable_folders() -> list[Path]:
    return [shipped_folder, cache_folder()] if shipped_folder else [cache_folder()]


def write(name: str, content: bytes) -> None:
    """Keep `content` for later launches or, where the disk will not take it, for this one."""
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        with atomic_write(cache_folder() / name) as temporary:
            temporary.write_bytes(_envelope(name).head(io.BytesIO(content)) + content)
    except (OSError, FileError):
        unwritten[name] = content


def _envelope(name: str) -> Envelope:
    """Return a cache file's envelope. It signs the name too, so one kernel cannot pass for another."""
    return Envelope(f"kernel {name}", version=1)


def is_warm() -> bool:
    """Return whether every kernel was once compiled here. It is a quick hint: see `Kernel.is_cached`."""
    return any(os.access(folder / "warm", os.F_OK) for folder in _readable_folders())


def has_file_for(kernel: str) -> bool:
    """Return whether a kernel, named as `module.function`, was once compiled here. This too is a hint."""
    return any(any(folder.glob(f"{kernel}-*")) for folder in _readable_folders())


def mark_warm() -> None:
    """Record that every kernel has been compiled into the cache, unless some could not be written."""
    if not (unwritten or is_warm()):
        with suppress(OSError):
            (cache_folder() / "warm").touch()
