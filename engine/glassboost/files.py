"""Writing a file so that neither a crash, a full disk nor a mistyped name costs the user an existing one."""

import ctypes
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from secrets import token_hex

from glassboost.errors import FileError
from glassboost.file_kinds import FileKind, objection
from glassboost.signals import temporary_path

# From the Windows API.
_DELETE, _SHARE_ALL, _OPEN_EXISTING, _SHARING_VIOLATION = 0x10000, 0x7, 3, 32


@contextmanager
def atomic_write(path: str | os.PathLike[str], kind: FileKind | None = None) -> Iterator[Path]:
    """Yield an empty file to write to, with the same suffix; it takes the place of `path` on success.

    Give the `kind` whenever the user chose the name, so that no other kind of file is replaced.
    """
    check_output(Path(path), kind=kind)
    target = Path(os.path.realpath(path))  # write through a link, not over it
    with _as_file_error(path), scratch_path(target.parent, target.suffix) as temporary:
        temporary.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, temporary)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        try:
            temporary.replace(target)
        except PermissionError:
            check_output(Path(path))  # it may have been opened meanwhile, and Windows would not say so
            raise


def scratch_path(folder: Path, suffix: str = "") -> AbstractContextManager[Path]:
    """Return a context that yields an unused, hidden path in `folder`, and removes what is made there."""
    return temporary_path(folder / f".glassboost-{token_hex(8)}{suffix}")


def check_output(output: Path, *inputs: Path | None, kind: FileKind | None = None) -> None:
    """Raise a FileError unless a file of this kind may be written to `output`.

    `atomic_write` does so too, but only once the work is done, and it does not know the inputs.
    """
    with _as_file_error(output):
        target = Path(os.path.realpath(output))
        if not target.parent.is_dir():
            raise FileError(f"Cannot write {output}: the folder {target.parent} does not exist.")
        if target.exists() and not target.is_file():
            raise FileError(f"Cannot write {output}: it is a folder or a device, not a file.")
        if target.exists() and any(each and each.exists() and target.samefile(each) for each in inputs):
            raise FileError(f"Cannot write {output}: it is also an input. Choose another name.")
        if target.exists() and _is_held_open(target):
            raise FileError(
                f"Cannot write {output}: it is open in another program, such as Excel. "
                "Close it there, or choose another name."
            )
        if target.exists() and not os.access(target, os.W_OK):
            raise FileError(f"Cannot write {output}: it is read-only. Choose another name.")
        if kind and (reason := objection(output, kind)):
            raise FileError(f"Cannot write the {kind} to {output}: {reason}. Choose another name.")


def _is_held_open(path: Path) -> bool:
    """Return whether a program has the file open, and so keeps it from being replaced. Only Windows does."""
    if sys.platform == "win32":
        kernel = ctypes.WinDLL("kernel32", use_last_error=True)
        kernel.CreateFileW.restype = ctypes.c_ssize_t
        # This asks for the right to delete the file, which replacing it needs, and changes nothing.
        handle = kernel.CreateFileW(str(path), _DELETE, _SHARE_ALL, None, _OPEN_EXISTING, 0, None)
        if handle == -1:
            return ctypes.get_last_error() == _SHARING_VIOLATION
        kernel.CloseHandle(ctypes.c_void_p(handle))
    return False


@contextmanager
def _as_file_error(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(f"Cannot write {path}: {error.strerror or error}.") from error
