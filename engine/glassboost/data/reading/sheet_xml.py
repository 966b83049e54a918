"""What calamine does not tell about a sheet, taken from the workbook's XML."""

import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

Range = tuple[tuple[int, int], tuple[int, int]]  # the first and the last cell, as (row, column) from 0
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_FORMULA = re.compile(rb'<c r="([A-Z]+)(\d+)"([^>]*)><f[^>]*?(?:/>|>[^<]*</f>)(?:<v>([^<]*))?')


def open_document_merges(archive: zipfile.ZipFile, sheet: str) -> Iterator[Range]:
    """Yield the cells of an OpenDocument sheet that are merged down several rows."""
    if b"number-rows-spanned" not in (content := archive.read("content.xml")):
        return
    tables = ElementTree.fromstring(content).iter(f"{_TABLE}table")
    top = 0
    for row in next(each for each in tables if each.get(f"{_TABLE}name") == sheet).iter(f"{_TABLE}table-row"):
        left = 0
        for cell in row:
            if (height := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                yield (top, left), (top + height - 1, left)
            left += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        top += int(row.get(f"{_TABLE}number-rows-repeated", 1))


def uncomputed_columns(archive: zipfile.ZipFile, sheet: str) -> dict[int, int]:
    """Return the first row of each column whose formulas have no stored values, as when a script wrote it."""
    book = archive.read("xl/workbook.xml")
    # XlsxWriter stores 0, and asks the spreadsheet program to work out the values on opening.
    unset = (b"", b"0") if b'fullCalcOnLoad="1"' in book else (b"",)
    entry = next(
        each for each in ElementTree.fromstring(book).iterfind(".//{*}sheet") if each.get("name") == sheet
    )
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    wanted = next(value for key, value in entry.items() if key.endswith("}id"))
    target = next(link.get("Target", "") for link in links if link.get("Id") == wanted)
    first_rows: dict[bytes, int] = {}
    computed = set()
    with archive.open("xl/" + target.removeprefix("/").removeprefix("xl/")) as part:
        while block := part.read(2**22):
            formulas = _FORMULA.findall(block[: block.rfind(b"</c>")]) if b"<f" in block else ()
            for letters, row, kind, value in formulas:
                first_rows.setdefault(letters, int(row))
                if value not in unset or b't="str"' in kind:
                    computed.add(letters)
    return {_column_number(letters): row for letters, row in first_rows.items() if letters not in computed}


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters))) - 1
