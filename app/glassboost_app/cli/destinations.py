"""Checks of where a command will write, made before the work is done."""

from pathlib import Path

import glassboost as gb
from glassboost.data.read_options import SUFFIXES
from glassboost.files import check_output

# Not .txt or .dat, which people give to anything.
_KINDS = dict.fromkeys({*SUFFIXES} - {".txt", ".dat"}, "table") | {".gbm": "model", ".gbp": "project"}


def check(kind: str, output: Path, *inputs: Path) -> None:
    """A slip of the hand must not put a model in the place of a table."""
    check_output(output, *inputs)
    if kind == "table":
        from glassboost.data.writing import check_writable

        check_writable(output)
    elif (named := _KINDS.get(output.suffix.lower(), kind)) != kind:
        raise gb.FileError(f"Cannot write the {kind} to {output}: that is a {named}'s name. Choose another.")
