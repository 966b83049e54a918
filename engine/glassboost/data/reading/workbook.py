"""Excel and OpenDocument sheets, through calamine."""

import zipfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from glassboost.data.names import listed, match
from glassboost.data.parsing.cells import TEXT, cell_text
from glassboost.data.reading.grid import Progress, RowBlock, Rows
from glassboost.data.reading.sheet_xml import open_document_merges, uncomputed_columns
from glassboost.errors import FileError


class Workbook:
    """One sheet of a workbook, as rows of text.

    With no sheet named, it is the first visible one that has over a fifth of the cells of the largest. That
    passes over covers and notes.
    """

    is_in_memory = True

    def __init__(self, stream: IO[bytes], chosen: str | int | None) -> None:
        try:
            book = CalamineWorkbook.from_filelike(stream)
            archive = zipfile.ZipFile(stream) if zipfile.is_zipfile(stream) else None
            parts = archive.namelist() if archive else []
            sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
            names = [each.name for each in sheets]
            if chosen is None:
                wanted = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible] or names
            else:
                index = chosen if isinstance(chosen, int) else match([chosen], names)[0]
                if not 0 <= index < len(names):
                    raise FileError(f"It has no sheet named {chosen!r}, only {listed(names, 12)}.")
                wanted = [names[index]]
            is_excel = "content.xml" not in parts
            loaded = [book.get_sheet_by_name(name, load_merged_cells=is_excel) for name in wanted]
        except PasswordError as error:
            raise FileError("It is protected by a password. Save a copy without one.") from error
        except CalamineError as error:
            raise FileError(f"It is damaged, too large or not a workbook ({error}).") from error
        sizes = [sheet.height * max(sheet.width - 1, 0.1) for sheet in loaded]
        if not any(sizes):
            raise FileError("It is empty." if chosen is None else f"The sheet {wanted[0]!r} is empty.")
        self._sheet = next(sheet for sheet, size in zip(loaded, sizes, strict=True) if size * 5 > max(sizes))
        self.sheets = sorted(names, key=lambda name: name != self._sheet.name)
        if archive and not is_excel:
            self._merged = list(open_document_merges(archive, self._sheet.name))
        else:
            self._merged = self._sheet.merged_cell_ranges
        self._left = (self._sheet.start or (0, 0))[1]  # calamine leaves out the empty columns on the left
        # For each column whose formulas have no stored values, the row of the first.
        found = (
            uncomputed_columns(archive, self._sheet.name) if archive and "xl/workbook.xml" in parts else {}
        )
        self.uncomputed = {column - self._left: row for column, row in found.items()}

    def head(self, count: int) -> Rows:
        """Return the first `count` rows."""
        return [list(map(cell_text, row)) for row in islice(self._rows(), count)]

    def pieces(self, first: int, last: int | None, width: int, progress: Progress) -> Iterator[RowBlock]:
        """Yield the rows from `first` to `last` as text. A sheet is in memory already, so it is one piece."""
        rows = islice(self._rows(), first - 1, last)
        chunks: list[list[pa.Array]] = [[] for _ in range(width)]
        count = 0
        while block := list(islice(rows, max(8000 // width, 50))):
            for chunk, cells in zip(chunks, zip(*block, strict=True), strict=True):
                chunk.append(pa.array([cell_text(cell) or None for cell in cells], TEXT))
            count += len(block)
            progress(min(count / self._sheet.height, 1))
        columns = [pa.chunked_array([pa.chunked_array(chunk, TEXT).combine_chunks()]) for chunk in chunks]
        yield RowBlock(columns, np.arange(first, first + count))

    def _rows(self) -> Iterator[list[Any]]:
        """Yield the sheet's rows. A value that is merged down several rows holds for each of them."""
        starting = defaultdict(list)
        for (top, left), (bottom, _) in self._merged:
            starting[top].append((left - self._left, bottom))
        running: dict[int, tuple[Any, int]] = {}  # by column: the value and its last row
        for number, row in enumerate(self._sheet.iter_rows()):
            for column, bottom in starting.get(number, ()):
                if 0 <= column < len(row):
                    running[column] = row[column], bottom
            for column, (value, bottom) in running.items():
                row[column] = value if number <= bottom else row[column]
            yield row
