"""An open table, with where it came from and how it was read."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from glassboost.data.read_options import Pasted, ReadOptions
from glassboost.data.steps import Formula, RowFilter

if TYPE_CHECKING:
    import pandas as pd

    from glassboost.data.reading import Reading
    from glassboost.data.shaped_table import ShapedTable

Progress = Callable[[float], None]
Steps = tuple[Formula | RowFilter, ...]


@dataclass(frozen=True)
class Source:
    """Where a table comes from, a file or pasted text, and the user's options for reading it."""

    origin: Path | Pasted
    options: ReadOptions = field(default_factory=ReadOptions)  # only those that the user gave

    @property
    def name(self) -> str:
        return self.origin.name if isinstance(self.origin, Path) else "Pasted table"


@dataclass(frozen=True, eq=False)
class Table:
    """A table that has been read, with where it came from. A `Plan` starts from one.

    Attributes
    ----------
    source : Source
        The file or the pasted text, and the reading options that the user gave.
    reading : Reading
        The rows, the options that were used, and the reader's notes.
    set_aside : mapping of str to str
        The columns that look like IDs or are constant, each with the reason.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> table = gb.Table.read(SAMPLES[0].path)
    >>> table.name, list(table.set_aside)
    ('churn.csv', ['customer'])
    """

    source: Source
    reading: "Reading"
    set_aside: Mapping[str, str] = field(default_factory=dict)
    _latest: list["ShapedTable"] = field(default_factory=list, init=False)

    def __repr__(self) -> str:
        return f"<Table {self.name}: {len(self.frame):,} rows, {len(self.columns):,} columns>"

    @classmethod
    def read(cls, source: Source | str | os.PathLike[str], progress: Progress | None = None) -> "Table":
        """Read a table, and find the columns that a model is better off without.

        Parameters
        ----------
        source : str, path or Source
            The file. A `Source` also carries reading options, or pasted text.
        progress : callable, optional
            It is called with the share of the file that has been read.

        Returns
        -------
        Table
        """
        from glassboost.data.identifiers import suggest_ignored
        from glassboost.data.reading import read

        source = source if isinstance(source, Source) else Source(Path(source))
        reading = read(source.origin, source.options, progress=progress)
        return cls(source, reading, suggest_ignored(reading.frame))

    @property
    def name(self) -> str:
        """The file's name, or "Pasted table"."""
        return self.source.name

    @property
    def frame(self) -> "pd.DataFrame":
        """The rows, as a DataFrame."""
        return self.reading.frame

    @cached_property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return list(self.frame.columns)

    def columns_read(self, steps: Steps) -> "Mapping[Formula | RowFilter, frozenset[str]]":
        """Return the columns that each formula or filter reads. It is quick, as it reads no rows."""
        return _columns_read(steps, tuple(self.columns)) if steps else {}

    def shaped(self, steps: Steps) -> "ShapedTable":
        """Return the table after these formulas and filters. Plans share the latest result."""
        from glassboost.data.shaped_table import ShapedTable

        latest = self._latest[:]  # another thread may replace it
        if latest and latest[0].steps == steps:
            return latest[0]
        self._latest[:] = [shaped := ShapedTable.of(self.frame, steps)]
        return shaped


@lru_cache(16)
def _columns_read(steps: Steps, columns: tuple[str, ...]) -> "Mapping[Formula | RowFilter, frozenset[str]]":
    from glassboost.data.shaping import columns_read

    return columns_read(steps, columns)
