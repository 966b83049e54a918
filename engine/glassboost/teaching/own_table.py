"""Reads the teacher's own CSV file as a lesson's rows.

A lesson may come from a stranger, so it can name only a small CSV file in its own folder or below.
"""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from random import Random
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from glassboost.data.names import counted, find_columns, label
from glassboost.data.read_options import ReadOptions
from glassboost.data.target import class_codes, positive_index, target_values
from glassboost.errors import DataError, FileError
from glassboost.teaching.knobs import MOST_ROWS
from glassboost.teaching.toys import LARGEST, Toy

SUFFIXES = (".csv", ".tsv")
MOST_BYTES, MOST_COLUMNS, MOST_VALIDATION = 2_000_000, 20, 0.5
READING_KEYS = {"separator": str, "decimal": str, "encoding": str, "missing": list, "kinds": dict}
_PACKED = re.compile(
    rb"\x1f\x8b|BZh.1AY|PK\x03\x04|PAR1\x15|ARROW1|\xd0\xcf\x11\xe0"
)  # may unpack to any size


def locate(name: str, folder: Path) -> Path:
    """Return the file that a lesson in `folder` names. Raise a FileError if it may not read it."""
    written = PureWindowsPath(name)  # which knows the slashes and drives of every system
    if written.anchor or "\0" in name or any(part.startswith(".") for part in written.parts):
        raise FileError(
            "It must be in the lesson's folder or below, and be named from there, as in data/houses.csv. "
            "Hidden files are not read."
        )
    path = folder.joinpath(*written.parts)
    real, home = Path(os.path.realpath(path)), Path(os.path.realpath(folder))
    if not real.is_relative_to(home) or any(part.startswith(".") for part in real.relative_to(home).parts):
        raise FileError(f"{name} is a link to a file outside the lesson's folder, or to a hidden one.")
    if not all(each.suffix.lower() in SUFFIXES for each in (path, real)):
        raise FileError(f"It must be a {' or '.join(SUFFIXES)} file.")
    return path


def _check_file(path: Path) -> None:
    try:
        if not path.is_file():
            raise FileError(
                f"There is no {path.name} in {path.parent}. A lesson's table must travel with it."
            )
        if path.stat().st_size > MOST_BYTES:
            raise FileError(
                f"{path.name} is larger than {MOST_BYTES // 1_000_000} MB, the most for a lesson."
            )
        with path.open("rb") as file:
            if _PACKED.match(file.read(16)):
                raise FileError(f"{path.name} is not plain text. Save it as CSV.")
    except OSError as error:
        raise FileError(f"{path.name} cannot be read: {error.strerror}.") from None


def read_rows(
    path: Path,
    target: str,
    columns: Sequence[str],
    positive: str | None = None,
    validation: float = 0,
    reading: Mapping[str, Any] | None = None,
) -> Toy:
    """Return some columns of a CSV file as a lesson's table, with the share `validation` as fresh rows.

    The target becomes y, and one or two columns of numbers become x, or x1 and x2.
    """
    from glassboost.data.reading import read  # which needs pyarrow, as no other part of a lesson does

    _check_file(path)
    options = ReadOptions.of(reading or {})
    found = read(path.absolute(), options)
    frame = found.frame
    if len(frame) > MOST_ROWS:
        raise DataError(f"{path.name} has {counted(len(frame), 'row')}, and a lesson may have {MOST_ROWS:,}.")
    places = find_columns([*columns, target], list(frame.columns))
    if len(set(places)) < len(places):
        raise DataError("A column is named twice, or is also the target.")
    for note in found.notes:  # a lesson has no list of findings in which a typing mistake would be seen
        if note.level == "warning" and note.column in frame.columns[places]:
            raise DataError(f"{path.name}: {note.text.replace(' and will count as missing', '')}")
    table = _Table(frame.iloc[:, places].reset_index(drop=True), path, options)
    *columns, target = table.frame.columns
    features = {name: table.values(name) for name in columns}
    y, class_1 = table.target(target, positive)
    traits = {"classes" if class_1 else "numbers"}
    names = {name: name for name in columns}
    are_numbers = all(each.dtype == float for each in features.values())
    is_plane = len(columns) == 2 and not any(each.isna().any() for each in features.values())
    if are_numbers and (is_plane or len(columns) == 1):
        names = dict(zip(("x1", "x2") if is_plane else ("x",), columns, strict=True))
        traits |= {"points", "plane" if is_plane else "line"}
    if "y" in names:
        names = {"y (column)" if key == "y" else key: name for key, name in names.items()}
    rows = pd.DataFrame({key: features[name] for key, name in names.items()}).assign(y=y)
    names["y"] = f"{target} = {class_1}" if class_1 and class_1 != "1" else target
    return _split(Toy(rows, frozenset(traits), names=names), validation)


def _split(toy: Toy, validation: float) -> Toy:
    """Return the table with a share of its rows held out. Every run of Glassboost holds out the same ones."""
    random = Random(0).random
    is_fresh = np.argsort([random() for _ in toy.y]) < max(round(validation * len(toy.y)), validation > 0)
    train, fresh = (toy.train[which].reset_index(drop=True) for which in (~is_fresh, is_fresh))
    if train["y"].nunique() < 2 or not (train.drop(columns="y").nunique() > 1).any():
        raise DataError("The training rows must differ in the target, and in at least one column.")
    if not validation:
        return toy
    return replace(toy, train=train, fresh=fresh, traits=toy.traits | {"fresh"})


class _Table:
    """The chosen columns of a file, which can name the line of a faulty cell."""

    def __init__(self, frame: pd.DataFrame, path: Path, options: ReadOptions) -> None:
        self.frame, self._path, self._options = frame, path, options

    def _refuse(self, is_faulty: Any, message: str) -> NoReturn:
        from glassboost.data.reading.table import FileTable

        table = FileTable(self._path.absolute(), self._options, None, lambda _: None, hold=True)
        line = table.whole().rows[np.argmax(is_faulty)]
        raise DataError(f"{self._path.name}, line {line}: {message}")

    def values(self, name: str) -> pd.Series:
        """Return a column as floats or as categories."""
        column = self.frame[name]
        if column.dtype.kind in "mM":
            raise DataError(f"{name!r} holds dates or times. A lesson's columns hold numbers or categories.")
        if column.dtype.kind in "fiub":
            column = column.astype(float)
            if (is_huge := column.abs() > LARGEST).any():
                self._refuse(is_huge, f"{name!r} must be a number up to {LARGEST:g} in size.")
            return column
        return column.astype("category")

    def target(self, name: str, positive: str | None) -> tuple[np.ndarray, str]:
        """Return the target as numbers and, if it has two classes, the name of the one that became 1."""
        column = self.values(name)
        if column.isna().any():
            self._refuse(column.isna(), f"The target {name!r} is missing.")
        codes, classes = class_codes(target_values(self.frame[name]))
        if len(classes) == 2:
            index = positive_index(classes, positive)
            return 1.0 * (codes == index), label(classes[index])
        if column.dtype != float and len(classes) > 2:
            self._refuse(
                ~np.isin(codes, np.argsort(-np.bincount(codes), kind="stable")[:2]),
                f"The target {name!r} has a third class. It must hold numbers, or two classes.",
            )
        if positive is not None or len(classes) < 2:
            wanted = "two classes" if positive else "two classes, or numbers that differ"
            raise DataError(f"The target {name!r} does not hold {wanted}.")
        return column.to_numpy(), ""
