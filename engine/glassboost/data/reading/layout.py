"""Where a table starts: its header and its first row of data, below any titles."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, zip_longest

from glassboost.data.names import loose
from glassboost.data.parsing import kind_of
from glassboost.data.parsing.missing import ANYWHERE
from glassboost.data.reading.grid import Rows

JUDGED_COLUMNS = 60  # columns; more would add time and no evidence
_is_year = re.compile(r"(19|20)\d\d").fullmatch
_is_unit_label = re.compile(r"(?i)\W*(units?|text|string|name|code|id)\W*").fullmatch
_is_remark = re.compile(r"#[^#]|[;%]( |$)|```|//|sep=$|.*:$").match


class RowPattern:
    """What a table's rows look like, learned from rows that are mostly data."""

    def __init__(self, rows: Rows) -> None:
        self.rows = [row[:JUDGED_COLUMNS] for row in rows]
        self.values: list[Counter[str]] = [Counter() for _ in range(JUDGED_COLUMNS)]
        for row in self.rows:
            for seen, cell in zip(self.values, row, strict=False):
                seen[cell] += 1
        self.typed: dict[int, str] = {}  # the columns that hold numbers or dates
        for index, seen in enumerate(self.values):
            kinds = Counter(kind_of(cell) for cell in seen.elements())
            del kinds[""], kinds["missing"]
            kind, count = kinds.most_common(1)[0] if kinds else ("text", 0)
            if kind != "text" and count > kinds.total() / 2:
                self.typed[index] = kind
        self.used = [index for index, seen in enumerate(self.values) if any(seen)]
        sizes = sorted(map(filled, self.rows)) or [0]
        self.usual = sizes[len(sizes) // 2]

    def is_wide(self, row: list[str]) -> bool:
        """Return whether a row fills enough cells to be in the table. Titles and notes fill one or two."""
        return filled(row) >= min(max(self.usual / 2, 2), self.usual)

    def misfits(self, row: list[str]) -> int:
        """Return how many cells hold something else where their column holds numbers or dates."""
        return sum(found not in ("", "missing", kind) for found, kind in self._kinds(row))

    def fits(self, row: list[str]) -> int:
        """Return how many cells hold a number or date of the kind that their column holds."""
        return sum(found == kind for found, kind in self._kinds(row))

    def is_data(self, row: list[str]) -> bool:
        """Return whether a row is wide, and at least three of its cells fit for each that does not."""
        return self.is_wide(row) and self.misfits(row) * 3 <= self.fits(row)

    def familiar(self, row: list[str], times: int = 1) -> int:
        """Return how many of the row's words occur in their columns at least that many times."""
        cells = zip(self.values, row, strict=False)
        return sum(
            seen[cell] >= times and (kind_of(cell) == "text" or cell.isalpha()) for seen, cell in cells
        )

    def _kinds(self, row: list[str]) -> Iterator[tuple[str, str]]:
        """Yield the kind of each cell in a column of numbers or dates, with the column's kind.

        A word such as "x" or "none" means missing only where it recurs.
        """
        for index, kind in self.typed.items():
            cell = row[index] if index < len(row) else ""
            is_word = cell.isalpha() and self.values[index][cell] < 2 and cell not in (*ANYWHERE, "NA")
            yield "text" if is_word else kind_of(cell), kind


def filled(row: list[str]) -> int:
    """Return how many of a row's first cells are not empty."""
    return sum(bool(cell.strip(" ,;")) for cell in row[:JUDGED_COLUMNS])


@dataclass(frozen=True)
class Layout:
    """The rows of a table's header and of its first data, counted from 1."""

    header_row: int  # counts from 1; 0 for none
    first_row: int
    has_two_rows: bool = False  # the header goes on in the next row


def find_layout(rows: Rows, header_row: int | None, first_row: int | None, expected: list[str]) -> Layout:
    """Return the layout, guessing what was not given. `expected` names the columns that a model reads."""
    named_in = _row_naming(rows[: first_row - 1 if first_row else None], expected)
    used = [index for index, row in enumerate(rows) if any(map(str.strip, row))]
    rows = [[cell.strip() for cell in row[:JUDGED_COLUMNS]] for row in rows]
    start = first_row - 1 if first_row else header_row or 0
    if header_row is None and named_in is not None:
        header_row = named_in + 1
        start = max(start, header_row)
    below = [index for index in used if index >= start]
    if not first_row and not header_row:  # titles and the header are in the upper part
        below = below[len(below) // 3 or min(len(below) - 1, 1) :]
    pattern = RowPattern([rows[index] for index in below[:100]])
    if header_row is None:
        if first_row:
            header_row = _best_header(rows, [index for index in used if index < first_row - 1], pattern) + 1
        else:
            header_row, first_row = _guess(rows, used, pattern)
        header_row -= header_row > 1 and _continues(rows[header_row - 2], rows[header_row - 1], pattern)
    if not header_row:
        return Layout(0, first_row or 1)
    end = first_row - 1 if first_row else used[-1]  # the rows before it may belong to the header
    has_two_rows = header_row < end and _continues(rows[header_row - 1], rows[header_row], pattern)
    start = header_row + has_two_rows
    while start < min(end, header_row + 3) and _describes_columns(rows[start], pattern):
        start += 1
    return Layout(header_row, first_row or start + 1, has_two_rows)


def joined_header(upper: list[str], lower: list[str]) -> list[str]:
    """Return the names from two rows. An upper cell that spans columns is joined to each lower one."""
    pairs = [(above.strip(), below.strip()) for above, below in zip_longest(upper, lower, fillvalue="")]
    names, group = [], ""
    for (above, below), (next_above, next_below) in pairwise([*pairs, ("", "")]):
        group = above or group
        spans = not above or (not next_above and next_below)
        names.append(" - ".join(filter(None, [group, below])) if spans and below else above)
    return names


def _row_naming(rows: Rows, expected: list[str]) -> int | None:
    """Return the row that names most of the expected columns, alone or with the next, if it names half."""
    if not (wanted := set(map(loose, expected))):
        return None
    counts: list[int] = []
    for row, following in pairwise([*rows[:100], []]):
        ways = [row, joined_header(row, following)] if "" in row and any(row) and not any(counts) else [row]
        counts.append(max(len(wanted.intersection(map(loose, names))) for names in ways))
        if counts[-1] == len(wanted):
            break
    return counts.index(max(counts)) if counts and max(counts) * 2 >= len(wanted) else None


def _continues(upper: list[str], lower: list[str], pattern: RowPattern) -> bool:
    """Return whether two rows are one header, since neither names every column, as in a survey's export."""
    if not pattern.typed or pattern.fits(lower) or pattern.fits(upper) or filled(upper) < 2:
        return False
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    first = next(place for place, cell in enumerate(upper) if cell)
    names = list(filter(None, lower))
    is_partial = len(set(names)) < len(names) or any(above and below in ("", above) for above, below in pairs)
    fills_gaps = any(not above and kind_of(below) == "text" for above, below in pairs[first:])
    return is_partial and fills_gaps and not _is_comment(upper)


def _guess(rows: Rows, used: list[int], pattern: RowPattern) -> tuple[int, int | None]:
    """Return the header's row and None or, if there is no header, 0 and the first row of data."""
    plain = [i for i in used if not _is_comment(rows[i]) or (pattern.fits(rows[i]) and rows[i][0][:1] == "#")]
    wide = [index for index in plain if pattern.is_wide(rows[index])] or used
    if not pattern.typed:  # all text: a first row whose values recur below is data
        gaps = [index for before, index in pairwise(used[:20]) if index > before + 1 and index in wide]
        is_titled = gaps and used[0] != wide[0] and not pattern.familiar(rows[gaps[0]], times=2)
        tops = gaps[:1] if is_titled else wide[:5]
        top = max(tops, key=lambda index: min(len(set(filter(None, rows[index]))), pattern.usual))
        others = [rows[index] for index in used if index > top and rows[index] != rows[top]]
        is_familiar = RowPattern(others).familiar(rows[top]) * 2 > filled(rows[top])
        return (0, top + 1) if is_familiar else (top + 1, None)
    # The data starts with the first run of rows that look like data.
    is_data = cache(lambda index: pattern.is_data(rows[index]) and pattern.fits(rows[index]) > 0)
    runs = (index for place, index in enumerate(wide) if all(map(is_data, wide[place : place + 3])))
    start = next(runs, wide[-1])
    below = RowPattern([rows[index] for index in wide if index > start][:100])
    top = _first_sparse_row(rows, start, pattern)
    if top > 1 and _continues(rows[top - 2], rows[top - 1], pattern):
        return top - 1, None
    end = start + _numbers_are_names(rows[start], below)
    header = _best_header(rows, [index for index in used if index < end], below if below.typed else pattern)
    if header >= 0 or end > start:
        return (header if header >= 0 else start) + 1, None
    if start == wide[0] and _has_new_words(rows[start], below):
        return start + 1, None
    return 0, _first_sparse_row(rows, min(start, wide[0]), pattern) + 1


def _first_sparse_row(rows: Rows, start: int, pattern: RowPattern) -> int:
    """Return where the data starts, counting the rows just above `start` that fit but have many gaps."""
    while start and pattern.fits(rows[start - 1]) > pattern.misfits(rows[start - 1]):
        start -= 1
    return start


def _best_header(rows: Rows, above: list[int], pattern: RowPattern) -> int:
    """Return the row that names the columns best in the block nearest above the data, or −1."""
    names = [index for index in above if _could_name(rows[index], pattern)]
    plain = [index for index in names if not _is_comment(rows[index])] or [
        index for index in names[-1:] if index == above[-1] and filled(rows[index]) >= pattern.usual
    ]  # numpy, for one, writes its header as a comment
    if not plain:
        return -1
    top = plain[-1]
    while top - 1 in above:
        top -= 1

    def merit(index: int) -> tuple[int, int]:
        row = rows[index]
        worded = sum(kind_of(cell) == "text" and not re.search(r"(^|\s)\d", cell) for cell in row)
        values = pattern.familiar(row) + (0 if _numbers_are_names(row, pattern) else pattern.fits(row))
        return min(len(set(filter(None, row))), len(pattern.used)) - values, worded

    return max((index for index in plain if index >= top), key=merit)


def _could_name(row: list[str], pattern: RowPattern) -> bool:
    """Return whether a row is wide enough, and unlike enough to the data, to be its header."""
    first, *others = (kind_of(row[index]) if index < len(row) else "" for index in pattern.used or [0])
    if not first and set(others) == {"text"} and not pattern.familiar(row):
        return True  # pandas gives its index no name
    if not pattern.is_wide(row):
        return False
    if not pattern.typed:
        return pattern.familiar(row, times=2) * 2 <= filled(row)
    if _numbers_are_names(row, pattern):
        return True
    return pattern.misfits(row) > pattern.fits(row) / 3 and pattern.familiar(row, times=2) * 2 <= filled(row)


def _is_comment(row: list[str]) -> bool:
    return bool(_is_remark(next(filter(None, row), "")))


def _numbers_are_names(row: list[str], below: RowPattern) -> bool:
    """Return whether a row holds years or evenly spaced numbers, above rows that hold neither."""

    def is_series(cells: list[str]) -> bool:
        numbers = [cell for cell in cells if kind_of(cell) == "number"]
        if len(set(numbers)) < max(len(numbers), 1):
            return False
        if all(map(_is_year, numbers)):
            return True
        least = 4 if numbers[0] != "0" else 3 if cells[0] else 2  # pandas numbers columns from 0
        if len(numbers) < least or not all(map(str.isdecimal, numbers)):
            return False
        steps = {int(b) - int(a) for a, b in pairwise(numbers)}
        return len(steps) == 1 and steps.pop() > 0

    return bool(below.rows) and is_series(row) and not any(map(is_series, below.rows[:5]))


def _has_new_words(row: list[str], below: RowPattern) -> bool:
    """Return whether two or more columns repeat a few words, and the row has another word in each."""
    repetitive = [
        seen[cell]
        for seen, cell in zip(below.values, row, strict=False)
        if kind_of(cell) == "text" and len(seen) * 10 <= seen.total()
    ]
    return len(repetitive) > 1 and not any(repetitive)


def _describes_columns(row: list[str], pattern: RowPattern) -> bool:
    """Return whether a row under the header gives units, or describes each column as a questionnaire does."""
    words = [row[index] for index in pattern.typed if index < len(row) and kind_of(row[index]) == "text"]
    is_worded = len(set(words)) == len(pattern.typed) > 1 and filled(row) >= len(pattern.used)
    return (is_worded and not pattern.familiar(row, times=2)) or _is_units(row, pattern)


def _is_units(row: list[str], pattern: RowPattern) -> bool:
    """Return whether a row holds units such as "kg" or "%": no number, and words only above numbers."""
    if pattern.fits(row) or pattern.familiar(row, times=2):
        return False
    if not pattern.misfits(row) and (set(row) != {"", "-"} or len(pattern.typed) == len(pattern.used)):
        return False
    words = [index for index, cell in enumerate(row) if kind_of(cell) == "text"]
    if any(re.search(r"(^|\s)\d+([.,]\d+)?$", row[index]) for index in words):  # "about 12"
        return False
    return all(index in pattern.typed or _is_unit_label(row[index]) for index in words)
