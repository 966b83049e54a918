"""Writing a workbook of one sheet, row by row. Each cell is given its type, so text is never a formula."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from glassboost.data.names import listed
from glassboost.data.text import as_text
from glassboost.errors import FileError
from glassboost.extras import optional_imports, pa, pc
from glassboost.files import scratch_path

with optional_imports("Writing a workbook"):
    import xlsxwriter
    from xlsxwriter.exceptions import FileCreateError

MOST_ROWS, MOST_COLUMNS, LONGEST_TEXT = 2**20 - 1, 2**14, 2**15 - 1  # Excel's; the header takes a row
_ROWS_AT_ONCE = 1000  # as Python objects
_EXACT = 10**15  # Excel keeps 15 digits
_EARLIEST = datetime(1900, 3, 1)


@contextmanager
def sheet_writer(
    file: Path, names: list[str], rows: int, shown_as: str | os.PathLike[str]
) -> Iterator[Callable[[pa.Table], None]]:
    """Yield a function that appends a table's rows to a new workbook. Errors name the file `shown_as`."""

    def refuse(reason: str) -> FileError:
        return FileError(f"Cannot write {shown_as}: {reason}. Write a .csv or .parquet file instead.")

    for count, most, noun in ((rows, MOST_ROWS, "rows"), (len(names), MOST_COLUMNS, "columns")):
        if count > most:
            raise refuse(f"a sheet holds {most:,} {noun}, and there are {count:,}")
    # Beside the workbook: the system's own folder for such files may be in memory, or shared.
    with scratch_path(file.parent) as scratch:
        scratch.mkdir(0o700)
        book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        sheet = _Sheet(book, names, refuse)
        try:
            yield sheet.write
            book.close()
        except FileCreateError as error:
            raise error.args[0] from error
        finally:
            sheet.close()


class _Sheet:
    """A worksheet that is written from top to bottom, under a bold header."""

    def __init__(self, book: Any, names: list[str], refuse: Callable[[str], FileError]) -> None:
        self._sheet, self._names, self._refuse, self._row = book.add_worksheet(), names, refuse, 1
        formats = ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss")
        self._day, self._moment = (book.add_format({"num_format": each}) for each in formats)
        bold = book.add_format({"bold": True})
        self._sheet.freeze_panes(1, 0)
        for index, name in enumerate(names):
            self._text(0, index, name, bold)

    def write(self, table: pa.Table) -> None:
        for start in range(0, len(table), _ROWS_AT_ONCE):
            writers, columns = zip(*map(self._cells, table.slice(start, _ROWS_AT_ONCE).columns), strict=True)
            for index, values in enumerate(columns if self._row == 1 else ()):
                longest = max(len(str(each)) for each in (self._names[index], *values[:100]))
                self._sheet.set_column(index, index, min(max(longest + 2, 9), 40))
            for row, values in enumerate(zip(*columns, strict=True), self._row):
                for index, value in enumerate(values):
                    if value is not None:
                        writers[index](row, index, value)
            self._row = row + 1

    def close(self) -> None:
        self._sheet.row_data_fh.close()  # on Windows, an open file cannot be removed

    def _cells(self, values: pa.ChunkedArray) -> tuple[Callable[[int, int, Any], object], list[Any]]:
        """Return the function that writes this column's cells, and the values to give it."""
        kind = values.type
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            return self._number, values.to_pylist()
        if pa.types.is_boolean(kind):
            return self._sheet.write_boolean, values.to_pylist()
        if pa.types.is_date(kind) or (pa.types.is_timestamp(kind) and not kind.tz):
            return self._date, pc.cast(values, pa.timestamp("us"), safe=False).to_pylist()
        return self._text, as_text(values).to_pylist()

    def _text(self, row: int, index: int, value: str, style: Any = None) -> None:
        if len(value) > LONGEST_TEXT:
            where = f"{listed([self._names[index]])} has {len(value):,} in row {row + 1:,}"
            raise self._refuse(f"a cell holds {LONGEST_TEXT:,} characters, and {where}")
        self._sheet.write_string(row, index, value, style)

    def _number(self, row: int, index: int, value: Any) -> None:
        if abs(value) < _EXACT or (isinstance(value, float) and abs(value) < 1e308):
            self._sheet.write_number(row, index, value)
        elif value == value:
            self._text(row, index, str(value))

    def _date(self, row: int, index: int, value: datetime) -> None:
        if value < _EARLIEST:
            self._text(row, index, str(value).removesuffix(" 00:00:00"))
        else:
            self._sheet.write_datetime(
                row, index, value, self._moment if any(value.timetuple()[3:6]) else self._day
            )
