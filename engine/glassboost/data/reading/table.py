"""The table in a file: its names, and its rows in pieces. Reading whole and in chunks both start here."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from glassboost.data.finding import Finding
from glassboost.data.names import counted, distinct_names, listed, tidy_name
from glassboost.data.read_options import Pasted, ReadOptions
from glassboost.data.reading.delimited import DelimitedFile
from glassboost.data.reading.extent import Extent, find_extent
from glassboost.data.reading.grid import MemoryForecast, Progress, RowBlock, check_rows
from glassboost.data.reading.header import Header, find_header
from glassboost.data.reading.sources import Source, open_table
from glassboost.data.reading.stored import TypedFile
from glassboost.data.reading.workbook import Workbook
from glassboost.data.schema import Schema
from glassboost.errors import FileError


class FileTable:
    """The table in a file, without its titles, footnotes and totals, and with its cells not yet parsed.

    Making one reads the file once, to find the header and the rows that are data. With `hold`, the rows stay
    in memory. Otherwise each call of `pieces` reads the file again, if it can.
    """

    def __init__(
        self, source: Source, given: ReadOptions, schema: Schema | None, progress: Progress, hold: bool
    ) -> None:
        self._source, self._given, self._stamp = source, given, _file_state(source)
        self._in_memory: list[RowBlock] | None = None
        self.notes: list[Finding] = []
        with open_table(source, given) as (file, sheets):
            self.sheets = tuple(sheets)
            if len(sheets) > 1 and given.sheet is None:
                self.notes.append(
                    Finding(f"Read {listed(sheets[:1])}. Set sheet to read {listed(sheets[1:])} instead.")
                )
            self._header = header = find_header(file, given, schema)
            self.options = replace(header.options, sheet=next(iter(sheets), None))  # given and guessed
            forecast = MemoryForecast(progress, reads_all=given.last_row is None)
            first = _raw_pieces(file, header, forecast.report)
            if hold or self._stamp is None or file.is_in_memory:
                self._in_memory = list(map(forecast.add, first))
                first = iter(self._in_memory)
            self._extent = extent = self._find_extent(file, first)
        check_rows(extent.rows)
        self.rows = extent.rows
        self.notes += [*header.notes, *extent.notes]
        self.headings = [header.headings[index] or f"Column {index + 1}" for index in extent.columns]
        self.names = self._distinct([tidy_name(heading) for heading in self.headings])
        by_place = dict(zip(extent.columns, self.names, strict=True))
        # The columns whose stored type stands. The others are text that is yet to be parsed.
        self.typed = {by_place[index] for index in file.typed} if isinstance(file, TypedFile) else set()
        self.is_stored = isinstance(file, TypedFile)
        self.is_encoding_guessed = isinstance(file, DelimitedFile) and file.is_encoding_guessed
        if isinstance(file, DelimitedFile):
            self._note_encoding(file)
        elif isinstance(file, Workbook):
            self._note_formulas({by_place.get(at): row for at, row in file.uncomputed.items()}, schema)

    def pieces(self) -> Generator[RowBlock, None, None]:
        """Yield the rows that are data, with one column for each of `names`."""
        for body in self._again():
            if len((body := self._extent.trim(body)).rows):
                yield body
        if self._in_memory is None and _file_state(self._source) != self._stamp:
            raise FileError("It changed while it was being read.")

    def whole(self) -> RowBlock:
        """Return all the rows in one piece, and let go of them."""
        body, self._in_memory = RowBlock.joined(list(self.pieces())), None
        return body

    def _find_extent(self, file: DelimitedFile | Workbook | TypedFile, first: Iterator[RowBlock]) -> Extent:
        if isinstance(file, TypedFile):
            count = sum(len(body.rows) for body in first)
            return Extent(count, count, np.zeros(0, int), list(range(len(self._header.names))), [])
        extent = find_extent(first, self._again, self._header.names, self._given)
        self.options = replace(self.options, last_row=extent.last_row or None)
        return extent

    def _again(self) -> Iterator[RowBlock]:
        """Yield all the rows below the header, from memory or by reading the file again."""
        if self._in_memory is not None:
            yield from self._in_memory
            return
        with open_table(self._source, replace(self._given, separator=self.options.separator)) as (file, _):
            yield from _raw_pieces(file, self._header, lambda _: None)

    def _distinct(self, given: list[str]) -> list[str]:
        """Return the names with a number added to each repeat, and note any that were changed."""
        names = distinct_names(given)
        if renamed := [new for old, new in zip(given, names, strict=True) if old != new]:
            self.notes.append(Finding(f"Repeated column names got a number: {listed(renamed)}."))
        return names

    def _note_encoding(self, file: DelimitedFile) -> None:
        self.options = replace(self.options, encoding=file.encoding or "utf-8")
        if file.is_encoding_guessed:
            text = (
                "The text is not Unicode, so it was read as Western European (cp1252), as in "
                f"{listed([file.sample.decode('cp1252')])}. If those letters are wrong, set encoding."
            )
            self.notes.append(Finding(text, level="warning"))

    def _note_formulas(self, first_rows: dict[str | None, int], schema: Schema | None) -> None:
        """Tell of the columns whose formulas have no stored values. A model must not score them."""
        names = [name for name, row in first_rows.items() if name and self._extent.has(row)]
        if names:
            text = (
                f"The formulas in {counted(len(names), 'column')} have no stored values: {listed(names)}. "
                "Open the workbook in a spreadsheet program and save it."
            )
            if schema and not schema.raw_inputs.keys().isdisjoint(names):
                raise FileError(text)
            self.notes.append(Finding(text, level="warning"))


def _raw_pieces(
    file: DelimitedFile | Workbook | TypedFile, header: Header, progress: Progress
) -> Iterator[RowBlock]:
    if isinstance(file, TypedFile):
        return file.pieces(progress)
    return file.pieces(header.options.first_row or 1, header.options.last_row, len(header.names), progress)


def _file_state(source: Source) -> tuple[int, int] | None:
    """Return the file's size and time, or None for what cannot be opened a second time, such as a pipe."""
    if isinstance(source, Pasted) or not (path := Path(str(source)).expanduser()).is_file():
        return None
    return path.stat().st_size, path.stat().st_mtime_ns
