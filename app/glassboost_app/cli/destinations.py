"""Checks of where a command will write, made before the work is done."""

from pathlib import Path

from glassboost.file_kinds import FileKind
from glassboost.files import check_output


def check(kind: FileKind, output: Path, *inputs: Path) -> None:
    """Raise now the FileError that writing would raise later, or one for an output that is also an input."""
    if kind == "table":
        from glassboost.data import check_writable

        check_writable(output, *inputs)
    else:
        check_output(output, *inputs, kind=kind)
