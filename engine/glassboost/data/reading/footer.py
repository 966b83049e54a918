"""Where a table ends: above any footnotes."""

import re

from glassboost.data.finding import Finding
from glassboost.data.names import listed
from glassboost.data.parsing import kind_of
from glassboost.data.reading.grid import RowBlock, rows_named
from glassboost.data.reading.layout import RowPattern, filled

_is_footnote = re.compile(
    r"(?i)(sources?|notes?|footnotes?)\b|[*#©†`]|\(?\d+ (rows|records)|end of|\x1a"
).match


def find_footer(tail: RowBlock, pattern: RowPattern, notes: list[Finding]) -> int:
    """Return how many of a table's last rows stand above its footnotes."""
    rows, numbers, stop = tail.cells(), tail.rows, len(tail.rows)
    while stop > 1 and not _is_clearly_data(rows[stop - 1], pattern):
        stop -= 1
    while stop < len(rows) and not _starts_footer(rows[stop], pattern, numbers[stop] > numbers[stop - 1] + 1):
        stop += 1
    if stop < len(rows):
        text = " ".join(filter(None, rows[stop]))
        notes.append(Finding(f"Left out {rows_named(numbers[stop:])}, below the table: {listed([text])}."))
    return stop


def _is_clearly_data(row: list[str], pattern: RowPattern) -> bool:
    """Return whether a row is clearly data: it fills most columns, fits their kinds and is no footnote."""
    if (
        _is_footnote(row[0])
        and not any(map(_is_footnote, pattern.values[0]))
        and (": " in row[0] or not pattern.fits(row))
        and not pattern.familiar(row)
    ):
        return False
    return pattern.is_wide(row) and (pattern.fits(row) > 0 or not pattern.misfits(row))


def _starts_footer(row: list[str], pattern: RowPattern, after_gap: bool) -> bool:
    """Return whether a row begins the footnotes.

    A row with few values is still data, unless it stands apart or reads like a note.
    """
    index, text = next(((index, cell) for index, cell in enumerate(row) if cell), (0, ""))
    if pattern.familiar(row) or not filled(row):
        return False
    if len(row) == 1:
        return kind_of(text) == "text" and bool(pattern.typed) and (after_gap or bool(_is_footnote(text)))
    longest = max((len(cell.split()) for cell in pattern.values[index]), default=0)
    is_prose = len(text.split()) > max(2 * longest, 3)
    return (
        after_gap
        or is_prose
        or bool(_is_footnote(text))
        or (index in pattern.typed and kind_of(text) == "text" and filled(row) == 1)
    )
