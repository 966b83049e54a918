"""Writing a workbook of one sheet. Each cell is given its type, so text is never a formula.

XlsxWriter makes the workbook, its styles and its header. The rows' XML is made here a column at a time,
because that library takes a Python call for each cell.
"""

import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Any
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from glassboost.data.names import listed
from glassboost.data.text import as_text, concatenated
from glassboost.errors import FileError
from glassboost.extras import optional_imports, pa, pc

with optional_imports("Writing a workbook"):
    import xlsxwriter
    from xlsxwriter.utility import xl_col_to_name

MOST_ROWS, MOST_COLUMNS, LONGEST_TEXT = 2**20 - 1, 2**14, 2**15 - 1  # Excel's; the header takes a row
_CELLS_AT_ONCE = 2**17
_EXACT = 10**15  # Excel keeps 15 digits
_DAY = 86_400 * 10**6  # microseconds
_EPOCH = 25_569  # Excel's number for 1970-01-01
_DATES = datetime(1900, 3, 1), datetime(9999, 12, 31, 23, 59, 59)  # those that Excel counts rightly
_SHEET = "xl/worksheets/sheet1.xml"
# Excel spells a character that XML cannot hold as _xHHHH_, so a text of that form must be spelled too.
_UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_NOT_PLAIN = r"[\x00-\x1f&<>\x{fffe}\x{ffff}]|_x"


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
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive, ExitStack() as stack:
        sheet: _Sheet | None = None

        def write(table: pa.Table) -> None:
            nonlocal sheet
            sheet = sheet or stack.enter_context(_open_sheet(archive, table, rows, refuse))
            step = max(_CELLS_AT_ONCE // len(names), 100)
            for start in range(0, len(table), step):
                sheet.write(table.slice(start, step))

        yield write


@contextmanager
def _open_sheet(
    archive: ZipFile, first: pa.Table, rows: int, refuse: Callable[[str], FileError]
) -> Iterator["_Sheet"]:
    """Write all of a workbook but its rows, and yield the sheet that takes those."""
    names, content = first.column_names, io.BytesIO()
    if max(map(len, names)) > LONGEST_TEXT:
        raise refuse(f"a cell holds {LONGEST_TEXT:,} characters, and a column's name has more")
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        for index, (name, values) in enumerate(zip(names, first.slice(0, 100).columns, strict=True)):
            sheet.write_string(0, index, name, bold)
            longest = max(len(each or "") for each in (name, *as_text(values).to_pylist()))
            sheet.set_column(index, index, min(max(longest + 2, 9), 40))
        for index, pattern in enumerate(("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss")):  # to learn their styles
            sheet.write_blank(1, index, None, book.add_format({"num_format": pattern}))
    with ZipFile(content) as parts:
        for name in parts.namelist():
            if name != _SHEET:
                archive.writestr(name, parts.read(name))
        head, sample, tail = re.split(r'(<row r="2".*</row>)', parts.read(_SHEET).decode())
    head = re.sub(r'(?<=<dimension ref=")[^"]*', f"A1:{xl_col_to_name(len(names) - 1)}{rows + 1}", head)
    # Some programs cannot read the ZIP64 format, so it is used only where a sheet might need it.
    is_huge = 10 * first.nbytes * rows / max(len(first), 1) + 100 * rows * len(names) > 2**30
    with archive.open(_SHEET, "w", force_zip64=is_huge) as stream:
        stream.write(head.encode())
        yield _Sheet(stream, re.findall(r' s="\d+"', sample), refuse)
        stream.write(tail.encode())


class _Sheet:
    """The rows of a worksheet, which are written from top to bottom."""

    def __init__(self, stream: IO[bytes], date_styles: list[str], refuse: Callable[[str], FileError]) -> None:
        self._stream, self._date_styles, self._refuse, self._row = stream, date_styles, refuse, 2

    def write(self, table: pa.Table) -> None:
        numbers = pa.array(np.arange(self._row, self._row + len(table))).cast(pa.string())
        cells = [
            _joined(f'<c r="{xl_col_to_name(index)}', numbers, '"', self._contents(name, values), "</c>")
            for index, (name, values) in enumerate(zip(table.column_names, table.columns, strict=True))
        ]
        rows = _joined('<row r="', numbers, '">', *(each.fill_null("") for each in cells), "</row>")
        self._stream.write(concatenated(rows))
        self._row += len(table)

    def _contents(self, name: str, column: pa.ChunkedArray) -> pa.Array:
        """Return each cell's XML from its type to its value, or null for an empty cell."""
        values, kind = column.combine_chunks(), column.type
        if pa.types.is_boolean(kind):
            return pc.if_else(values, ' t="b"><v>1</v>', ' t="b"><v>0</v>')
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            sizes, text = pc.abs(values.cast(pa.float64(), safe=False)), values.cast(pa.string())
            fits = pc.if_else(
                pc.is_nan(sizes), None, pc.less(sizes, 1e308 if pa.types.is_floating(kind) else _EXACT)
            )
            typed = _joined("><v>", text, "</v>")
        elif pa.types.is_date(kind) or (pa.types.is_timestamp(kind) and not kind.tz):
            moments = values.cast(pa.timestamp("us"), safe=False)
            fits = pc.and_(pc.greater_equal(moments, _DATES[0]), pc.less_equal(moments, _DATES[1]))
            counts = moments.cast(pa.int64()).fill_null(0).to_numpy()
            styles = pc.if_else(counts % _DAY < 10**6, *self._date_styles)
            typed = _joined(styles, "><v>", pa.array(counts / _DAY + _EPOCH).cast(pa.string()), "</v>")
            text = pc.replace_substring_regex(moments.cast(pa.string()), r"( 00:00:00)?\.0+$", "")
        else:
            return self._texts(name, as_text(column).combine_chunks().cast(pa.string()))
        others = pa.scalar(None, pa.string()) if pc.all(fits).as_py() else self._texts(name, text)
        return pc.if_else(fits, typed, others)

    def _texts(self, name: str, text: pa.Array) -> pa.Array:
        lengths = pc.utf8_length(text).fill_null(0).to_numpy()
        if lengths.max() > LONGEST_TEXT:
            where = f"{listed([name])} has {lengths.max():,} in row {self._row + lengths.argmax():,}"
            raise self._refuse(f"a cell holds {LONGEST_TEXT:,} characters, and {where}")
        is_odd = pc.match_substring_regex(text, _NOT_PLAIN).fill_null(False)
        spelled = [_UNWRITABLE.sub(_spelled, escape(each)) for each in text.filter(is_odd).to_pylist()]
        text = pc.replace_with_mask(text, is_odd, pa.array(spelled, pa.string()))
        return _joined(' t="inlineStr"><is><t xml:space="preserve">', text, "</t></is>")


def _spelled(found: re.Match[str]) -> str:
    return f"_x{ord(found[0]):04X}_"


def _joined(*parts: Any) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")
