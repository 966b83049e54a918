"""An open table, with where it came from and how it was read."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from glassboost.data.read_options import Pasted, ReadOptions

if TYPE_CHECKING:
    import pandas as pd

    from glassboost.data.reading import Reading

Progress = Callable[[float], None]


@dataclass(frozen=True)
class Source:
    origin: Path | Pasted
    options: ReadOptions = field(default_factory=ReadOptions)  # only those that the user gave

    @property
    def name(self) -> str:
        return self.origin.name if isinstance(self.origin, Path) else "Pasted table"


@dataclass(frozen=True, eq=False)
class Table:
    source: Source
    reading: "Reading"
    set_aside: Mapping[str, str] = field(default_factory=dict)  # ID-like and constant columns, with reasons

    def __repr__(self) -> str:
        return f"<Table {self.name}: {len(self.frame):,} rows, {len(self.columns):,} columns>"

    @classmethod
    def read(cls, source: Source | str | os.PathLike[str], progress: Progress | None = None) -> "Table":
        from glassboost.data.identifiers import suggest_ignored
        from glassboost.data.reading import read

        source = source if isinstance(source, Source) else Source(Path(source))
        reading = read(source.origin, source.options, progress=progress)
        return cls(source, reading, suggest_ignored(reading.frame))

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def frame(self) -> "pd.DataFrame":
        return self.reading.frame

    @cached_property
    def columns(self) -> list[str]:
        return list(self.frame.columns)
