"""Where a table came from and what it held, so that a model can tell its training table from any other."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from glassboost.data.learning import is_plainly_an_id
from glassboost.data.prose import reads_as_prose
from glassboost.data.read_options import ReadOptions
from glassboost.data.values import category_codes, floats, native
from glassboost.threads import map_columns

HELD_OUT = ("test", "validation")
_SOURCE = "glassboost.source"
_SLICE = 2**15  # numbers; they stay in the processor's cache


@dataclass(frozen=True)
class TableRecord:
    """One table that training used: its size, its hash and, if it came from a file, how it was read."""

    rows: int
    no_target: int  # rows that met the filters, but were left out for having no target
    sha256: str  # from `table_hash`
    file: str | None = None  # without its folder
    options: ReadOptions = field(default_factory=ReadOptions)  # only those that the user gave
    shared: int | None = None  # for a validation or test table: its rows that repeat training rows
    filtered: tuple[
        int, ...
    ] = ()  # for each filter, the rows that it left out of those that the earlier kept

    def to_dict(self) -> dict[str, Any]:
        options = None if self.file is None else json.loads(json.dumps(given_options(self.options)))
        return _without_none(vars(self) | {"options": options, "filtered": list(self.filtered) or None})

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "TableRecord":
        counts, options = (saved["rows"], saved["no_target"]), ReadOptions.of(saved.get("options", {}))
        filtered = tuple(saved.get("filtered", ()))
        return cls(*counts, saved["sha256"], saved.get("file"), options, saved.get("shared"), filtered)


class EntityRecord(NamedTuple):
    """The entities, such as customers, whose rows a split kept together."""

    columns: tuple[str, ...]  # those that identify an entity
    number: int


@dataclass(frozen=True)
class SplitRecord:
    """How rows were held out of the training table. The shares and the seed are those of a `Split`."""

    method: str  # a key of `splits.METHODS`
    stratify: bool
    validation: float
    test: float
    seed: int
    entities: EntityRecord | None = None

    def to_dict(self) -> dict[str, Any]:
        split = {"validation": self.validation, "test": self.test, "seed": self.seed}
        saved = {"method": self.method, "stratify": self.stratify, "split": split}
        if self.entities:
            saved["entities"] = {"columns": list(self.entities.columns), "count": self.entities.number}
        return saved

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "SplitRecord":
        found = saved.get("entities")
        entities = EntityRecord(tuple(found["columns"]), found["count"]) if found else None
        return cls(saved["method"], saved["stratify"], **saved["split"], entities=entities)


class Checksum(NamedTuple):
    """Identifies which of a table's rows a subset holds."""

    rows: int
    crc32: int  # of their positions


class Unfinished(NamedTuple):
    """What it takes to resume training that a cluster's failure cut short."""

    planned: int  # the round to end at
    patience: int | None  # of early stopping, if the number of rounds was still being chosen


@dataclass(frozen=True)
class ClusterRecord:
    """What training on a cluster was asked to do, and what happened on the way."""

    rows: list[int]  # of the training table, and of any validation table
    no_target: int
    split: list[float] | None  # the validation share and the seed
    given: Mapping[str, Any]  # the settings that the user gave
    recoveries: int = 0  # from lost workers
    ordered_in_blocks: list[str] | None = None  # columns whose target statistics were computed by block
    unfinished: Unfinished | None = None

    def to_dict(self) -> dict[str, Any]:
        saved = vars(self) | {"unfinished": self.unfinished and self.unfinished._asdict()}
        return _without_none(saved) | {"split": self.split}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "ClusterRecord":
        record, state = cls(**saved), saved.get("unfinished")
        return replace(record, unfinished=Unfinished(**state) if state else None)


@dataclass(frozen=True)
class Provenance:
    """Which tables a dataset came from, and how their rows were split. It is empty for rows given as arrays.

    `tables` and `subsets` are keyed by "train", "validation" and "test". A subset without a table of its own
    was drawn from the training table.
    """

    tables: Mapping[str, TableRecord] = field(default_factory=dict)
    split: SplitRecord | None = None
    subsets: Mapping[str, Checksum] = field(default_factory=dict)
    cluster: ClusterRecord | None = None

    @property
    def entities(self) -> EntityRecord | None:
        return self.split.entities if self.split else None

    @property
    def drawn(self) -> dict[str, Checksum]:
        """The checksums of the subsets that came from the training table."""
        return {name: own for name, own in self.subsets.items() if name == "train" or name not in self.tables}

    def to_dict(self) -> dict[str, Any]:
        """Return the form that a model file holds, and that `Model.recipe` gives."""
        if not self.tables:
            return {"cluster": self.cluster.to_dict()} if self.cluster else {}
        saved = self.tables["train"].to_dict()
        saved |= {name: self.tables[name].to_dict() for name in HELD_OUT if name in self.tables}
        saved |= self.split.to_dict() if self.split else {}
        return saved | {"parts": {name: checksum._asdict() for name, checksum in self.subsets.items()}}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Provenance":
        if "sha256" not in saved:
            return cls(cluster=ClusterRecord.from_dict(saved["cluster"]) if "cluster" in saved else None)
        tables = {"train": saved} | {name: saved[name] for name in HELD_OUT if name in saved}
        return cls(
            {name: TableRecord.from_dict(table) for name, table in tables.items()},
            SplitRecord.from_dict(saved) if "split" in saved else None,
            {name: Checksum(**checksum) for name, checksum in saved["parts"].items()},
        )


def _without_none(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def given_options(options: ReadOptions) -> dict[str, Any]:
    """Return the reading options that differ from the defaults."""
    defaults = asdict(ReadOptions())
    return {name: value for name, value in asdict(options).items() if value != defaults[name]}


def remember_source(frame: pd.DataFrame, source: Any, options: ReadOptions) -> None:
    """Store in the frame's `attrs` its file's name, without the folder, and the user's options."""
    if isinstance(source, str | os.PathLike):
        frame.attrs[_SOURCE] = json.dumps({"file": Path(source).name, "options": given_options(options)})


def source_of(frame: pd.DataFrame) -> dict[str, Any]:
    """Return the frame's `file` and `options` as `remember_source` stored them; empty if it had no file."""
    return json.loads(frame.attrs.get(_SOURCE, "{}"))


def table_hash(frame: pd.DataFrame, reads_prose: bool = True) -> str:
    """Return a SHA-256 of the names and values, whatever the file's format, column order and dtypes.

    Without `reads_prose`, it is the hash of format 1, which took prose that never repeats for an ID.
    """
    whole = hashlib.sha256(str(len(frame)).encode())
    columns = sorted(frame.items(), key=lambda column: column[0])
    forms = map_columns(lambda column: _hashed_form(column[1], reads_prose), columns, len(frame))
    for (name, _), form in zip(columns, forms, strict=True):
        if form is None:
            continue
        values, labels = form
        if isinstance(values, np.ndarray):
            whole.update(values.data)
        else:
            numbers = floats(values)
            for start in range(0, len(numbers), _SLICE):
                some = np.add(numbers[start : start + _SLICE], 0.0, dtype=np.float64)  # −0 becomes 0
                some[np.isnan(some)] = np.nan  # of which there are many bit patterns
                whole.update(some)
        whole.update(json.dumps([name, labels]).encode())
    return whole.hexdigest()


def _hashed_form(values: pd.Series, reads_prose: bool) -> tuple[np.ndarray | pd.Series, list[str]] | None:
    """Return text as codes and labels, other values as they are, and None for an ID, which no model reads."""
    values = native(values)
    if is_plainly_an_id(values) and not (reads_prose and reads_as_prose(values)):
        return None
    if values.dtype.kind not in "Ob":
        return values, []
    codes, labels = category_codes(values)
    codes, met = pd.factorize(codes)
    labels = [labels[code] if code >= 0 else "" for code in met.tolist()]
    return codes.astype(np.min_scalar_type(len(met)).newbyteorder("<")), labels
