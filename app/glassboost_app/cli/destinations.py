"""Where a command will write, and checks of that which are made before the work is done."""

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


def unfinished(output: Path) -> Path:
    """Return where to save a model whose training was cut short, so that it replaces no finished one."""
    return output.with_stem(f"{output.stem}-unfinished")
