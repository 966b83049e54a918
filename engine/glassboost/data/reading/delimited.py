"""CSV and its relatives. pyarrow parses each regular block; Python's csv module takes the ragged ones."""

import codecs
import csv
import io
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property, partial
from itertools import chain, islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from glassboost.data.parsing.cells import TEXT
from glassboost.data.parsing.numbers import unit_of
from glassboost.data.read_options import NO_SEPARATOR, ReadOptions
from glassboost.data.reading.grid import HEAD_ROWS, Progress, RowBlock, Rows, check_size
from glassboost.errors import FileError
from glassboost.extras import optional_imports

FIRST_BLOCK = 2**20  # small, so that a preview is quick
BLOCK = 2**23  # larger blocks are slower, as each then gets fresh pages of memory
LONGEST_ROW = 2**26
_COLUMNS_A_BLOCK = 1000
_CANDIDATES = "\t;|,"  # where two fit equally well, the rarer in ordinary text wins
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
_VALUE = re.compile(rb'[^,;\t|"\r\n\x80-\xff]{0,20}[\x80-\xff][^,;\t"\r\n]{0,30}')  # one that is not ASCII
_CONTROLS = bytes([*range(8), *range(14, 26), *range(28, 31)])


class DelimitedFile:
    """A text file, as UTF-8 in blocks of whole rows. With `lenient`, undecodable bytes are replaced."""

    is_in_memory = False

    def __init__(
        self, stream: IO[bytes], done: Callable[[], float], given: ReadOptions, lenient: bool
    ) -> None:
        self.encoding, self._done, self._block = given.encoding, done, BLOCK
        self.is_encoding_guessed = False
        self.sample = b""  # a value that is not Unicode, as the file has it
        self._blocks = self._decoded(stream, lenient)
        self._read = [next(self._blocks, b"").removeprefix(codecs.BOM_UTF8)]
        start = self._read[0][:4096]
        if not self._read[0].strip():
            raise FileError("It is empty.")
        if len(start.translate(None, _CONTROLS)) < len(start) * 0.95 - 4:
            raise self._not_text()
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))
        self.start, self._separator = self._read[0], given.separator

    @cached_property
    def separator(self) -> str:
        """The separator: the one given, the one that a `sep=` line names, or a guess."""
        hint = re.match(rb'"?sep=([ -~\t])"?\r?\n', self.start)  # Excel's way to name the separator
        return self._separator or (hint[1].decode() if hint else self._guess_separator())

    def text(self) -> str:
        """Return the whole text, for the formats that are not rows of cells."""
        return b"".join(chain(self._read, self._blocks)).decode()

    def head(self, count: int) -> Rows:
        """Return the first `count` rows, or fewer where they are very wide."""
        while True:
            rows = list(islice(_records(b"".join(self._read), self.separator), count))
            enough = len(rows) == count or (len(rows) > 30 and count == HEAD_ROWS)
            if enough or (block := next(self._blocks, None)) is None:
                return rows
            self._read.append(block)

    def pieces(self, first: int, last: int | None, width: int, progress: Progress) -> Iterator[RowBlock]:
        """Yield the rows from `first` to `last`, as `width` columns of text."""
        self.head(first)  # takes in the rows that are to be skipped
        lines = io.StringIO(b"".join(self._read).decode(), newline="")
        for _ in islice(_reader(iter(lines.readline, ""), self.separator), first - 1):
            pass
        row = first
        # Each piece costs a little for every column, so a wide file's must not shrink to a few rows.
        self._block = BLOCK * -(-width // _COLUMNS_A_BLOCK)
        blocks = filter(None, chain([lines.read().encode()], self._blocks))
        for block, regular in _in_parallel(partial(self._regular, width=width), blocks):
            wanted = None if last is None else last + 1 - row
            if wanted == 0:
                break
            lengths: dict[int, int] = {}
            table = (regular or self._ragged(block, width, row, wanted, lengths))[:wanted]
            rows, row = np.arange(row, row + len(table)), row + len(table)
            check_size(rows=row)
            progress(min(self._done(), 1))
            yield RowBlock(table.columns, rows, lengths, block[-1] not in b"\r\n" and last is None)

    def _regular(self, block: bytes, width: int) -> pa.Table | None:
        """Parse a block with pyarrow. Return None if its rows are ragged or its quotes irregular."""
        quoted = b'"' in block
        mark = _mark(self.separator)
        if mark == " " or (quoted and (f'{mark} "'.encode() in block or _quotes(block) % 2)):
            return None
        by_name = dict.fromkeys(map(str, range(width)), TEXT)
        size = max(2**20, width * 2**12)
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(block),
                pyarrow.csv.ReadOptions(column_names=list(by_name), use_threads=False, block_size=size),
                pyarrow.csv.ParseOptions(delimiter=mark, newlines_in_values=quoted, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types=by_name, check_utf8=not block.isascii()),
            )
        except pa.ArrowInvalid:
            return None
        return pa.table(list(map(_empty_as_null, table.columns)), table.column_names)

    def _ragged(
        self, block: bytes, width: int, first: int, most: int | None, lengths: dict[int, int]
    ) -> pa.Table:
        """Parse a block with the csv module, padding or cutting each row to `width`.

        The length of each row that is too short or too long goes into `lengths`.
        """
        # With an odd number of quotes, a lenient parser could swallow the rest of the file into one cell.
        records = islice(_records(block, self.separator, strict=_quotes(block) % 2 == 1), most)
        columns: list[list[pa.Array]] = [[] for _ in range(width)]
        rows: Rows = []

        def flush() -> None:
            for column, cells in zip(columns, zip(*rows, strict=True), strict=False):
                column.append(pa.array([cell or None for cell in cells], TEXT))
            rows.clear()

        number = first - 1
        try:
            for number, record in enumerate(records, first):
                if len(record) != width:
                    if len(record) < width or any(cell.strip(" ,;") for cell in record[width:]):
                        lengths[number] = len(record)
                    record = record[:width] + [""] * (width - len(record))
                rows.append(record)
                if len(rows) * width > 50_000:
                    flush()
        except csv.Error as error:
            raise FileError(
                f"Row {number + 1:,} opens a quotation mark and does not close it, or the file is cut "
                f"off there. Mend that row, or set last_row to {number} to read the rows above it."
            ) from error
        flush()
        return pa.table({str(index): pa.chunked_array(column, TEXT) for index, column in enumerate(columns)})

    def _decoded(self, stream: IO[bytes], lenient: bool) -> Iterator[bytes]:
        """Yield the text as UTF-8, in blocks of whole rows."""
        decoder, rest, size = None, b"", 0
        while data := stream.read(self._block if size else FIRST_BLOCK):
            data += stream.readline(2**12)  # to end on a whole character, and usually on a whole row
            check_size(size=(size := size + len(data)))
            # Until the first byte that is not ASCII, every candidate reads the same.
            if (self.encoding is None or (lenient and not decoder)) and not data.isascii():
                self._detect_encoding(data, lenient)
            if self.encoding not in (None, "utf-8") or (lenient and self.encoding):
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)(
                    "replace" if lenient else "strict"
                )
                data = decoder.decode(data).encode()
            if stream.peek(1) and (end := _last_row_end(data, _quotes(rest))):  # type: ignore[attr-defined]
                yield rest + data[:end]  # which copies nothing in the usual case
                rest = data[end:]
            elif len(rest := rest + data) > LONGEST_ROW + self._block - BLOCK:
                raise FileError(f"It has a row of more than {LONGEST_ROW // 2**20} MB, so it is not a table.")
        if decoder:
            decoder.decode(b"", final=True)
        if rest:
            yield rest

    def _detect_encoding(self, data: bytes, lenient: bool) -> None:
        """Set the encoding from the first block that is not ASCII, unless it was given."""
        with optional_imports():
            import chardet

        first = int(np.argmax(np.frombuffer(data, np.uint8) > 127))
        data = data[data.rfind(b"\n", 0, first) + 1 : data.find(b"\n", first + 2**16) + 1 or None]
        found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data))["encoding"]
        found = found and codecs.lookup(found).name.removesuffix("-sig")
        if not (found or "").startswith("utf"):
            self.sample = _VALUE.findall(data)[0].strip()
            if not (found or lenient):
                raise self._not_text()
        self.is_encoding_guessed = bool(self.sample) and not self.encoding
        self.encoding = self.encoding or found or "cp1252"

    def _not_text(self) -> FileError:
        return FileError(
            "It is no kind of table that Glassboost knows, and not text in "
            f"{self.encoding or 'UTF-8, UTF-16 or Windows-1252'}. If it is text, set encoding."
        )

    def _guess_separator(self) -> str:
        """Return the separator that splits the first rows most evenly."""
        start = self._read[0]
        if (end := start.find(b"\n", 2**16)) > 0:
            start = start[: max(end, len(b"".join(islice(io.BytesIO(start), 12))))]
        present = [mark for mark in _CANDIDATES if mark.encode() in start]
        fits = {mark: _fit(start, mark) for mark in (*present, NO_SEPARATOR)}
        best = max(fits, key=fits.__getitem__)
        is_aligned = best == NO_SEPARATOR or (best == "\t" and re.search(rb"\d  +[-.\d]", start))
        if is_aligned and _fit(start, " ") > 0.9:
            rows = list(filter(None, islice(_records(start, " "), 20)))
            if len(rows[0]) == len(rows[-1]) and sum(unit_of(cell) == "" for cell in rows[-1]) > 1:
                return " "
        return best


def _empty_as_null(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Mark the empty cells as null, without a copy. pyarrow's parser takes twice as long if it does so."""
    lengths = pc.binary_length(text)
    if pc.min(lengths).as_py() != 0:
        return text
    chunks = []
    for chunk in text.chunks:
        is_filled = pc.binary_length(chunk).cast(pa.bool_())
        buffers = [is_filled.buffers()[1], *chunk.buffers()[1:]]
        chunks.append(pa.Array.from_buffers(chunk.type, len(chunk), buffers))
    return pa.chunked_array(chunks, TEXT)


def _in_parallel(
    parse: Callable[[bytes], pa.Table | None], blocks: Iterator[bytes]
) -> Iterator[tuple[bytes, pa.Table | None]]:
    """Yield each block with its result, in order, while a thread pool works on the next few."""
    started: deque[tuple[bytes, Future]] = deque()
    with ThreadPoolExecutor(threads := min(pa.cpu_count(), 8)) as pool:
        for block in blocks:
            started.append((block, pool.submit(parse, block)))
            if len(started) > threads:
                block, result = started.popleft()
                yield block, result.result()
        yield from ((block, result.result()) for block, result in started)


def _fit(text: bytes, separator: str) -> float:
    """Return the share of cells that lie in rows of the usual length and hold no rival separator."""
    rows = [row for row in islice(_records(text, separator), 150) if any(row)]
    cells: Counter[int] = Counter()
    for row in rows:
        cells[len(row)] += len(row)
    width = 1 if separator == NO_SEPARATOR else max(cells.keys() - {1}, key=cells.__getitem__, default=0)
    usual = [cell for row in rows if len(row) == width for cell in row[:50]]
    rivals = re.compile(f"[{_CANDIDATES.replace(separator, '')}]").search
    # A comma before a space is punctuation, but only where something else separates the cells.
    clean = sum(
        not rivals(cell if width == 1 else cell.replace(", ", "").strip(","))
        or unit_of(cell.strip()) is not None
        for cell in usual
    )
    return cells[width] / cells.total() * (clean + 0.1) / (len(usual) + 0.1) if usual else 0


def _mark(separator: str) -> str:
    """Return the character to split on. A file of one column gets one that text never holds."""
    return "\x1f" if separator == NO_SEPARATOR else separator


def _reader(lines: Iterator[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    if separator == " ":  # values that are lined up may have tabs between them too
        lines = (line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=_mark(separator), skipinitialspace=True, strict=strict)


def _records(text: bytes, separator: str, strict: bool = False) -> Iterator[list[str]]:
    return _reader(io.TextIOWrapper(io.BytesIO(text), "utf-8", newline=""), separator, strict)


def _quotes(block: bytes, end: int | None = None) -> int:
    """Return the number of quotation marks before `end`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8)[:end] == ord('"'))) if b'"' in block else 0


def _last_row_end(data: bytes, quotes_before: int) -> int:
    """Return the position just past the last line break that, by the count of quotes, is outside them."""
    breaker = b"\n" if b"\n" in data else b"\r"
    last = end = data.rfind(breaker, 0, len(data) - (breaker == b"\r")) + 1
    quotes = quotes_before + _quotes(data, end)
    for _ in range(10_000):
        if quotes % 2 == 0 or not end:
            break
        earlier = data.rfind(breaker, 0, end - 1) + 1
        quotes, end = quotes - data.count(b'"', earlier, end), earlier
    return end if end and quotes % 2 == 0 else last
