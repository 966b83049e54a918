"""Opening a file by what it holds, whatever its name says."""

import bz2
import gzip
import io
import os
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from glassboost import memory
from glassboost.data.names import listed, match
from glassboost.data.read_options import SUFFIXES, Pasted, ReadOptions
from glassboost.data.reading.delimited import Delimited
from glassboost.data.reading.grid import LESS, check_size
from glassboost.data.reading.stored import Stored
from glassboost.data.reading.workbook import Workbook
from glassboost.errors import FileError, SettingError

Source = str | os.PathLike[str] | Pasted
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"


@contextmanager
def opened(source: Source, options: ReadOptions) -> Iterator[tuple[Delimited | Workbook | Stored, list[str]]]:
    """The table in the file, and the names of all its sheets or packed files, the chosen one first."""
    if isinstance(source, Pasted):
        data = source.text.encode(errors="replace")
        yield Delimited(io.BufferedReader(io.BytesIO(data)), lambda: 0.0, "utf-8", options.separator), []
        return
    if not isinstance(source, str | os.PathLike):
        raise SettingError(f"Expected the path of a file, not a {type(source).__name__}.")
    path = Path(source).expanduser()
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        size = os.fstat(file.fileno()).st_size
        check_size(size=size)
        stream: Any = file
        members: list[str] = []
        if (start := file.peek(8)).startswith(b"\x1f\x8b"):
            stream = stack.enter_context(gzip.GzipFile(fileobj=file))
        elif start.startswith(b"BZh") and start[4:10] == b"1AY&SY":
            stream = stack.enter_context(bz2.BZ2File(file))
        elif start.startswith(b"PK\x03\x04"):
            archive = stack.enter_context(zipfile.ZipFile(file))
            check_size(size=sum(member.file_size for member in archive.infolist()))
            if _WORKBOOK_PARTS.isdisjoint(archive.namelist()):
                members = _tables_in(archive, options.sheet)
                stream = stack.enter_context(archive.open(members[0]))
            else:
                if options.sheet is None:  # calamine ends the process where an allocation fails
                    memory.require(max(member.file_size for member in archive.infolist()) / 2, "It", LESS)
                file.seek(0)
        start = stream.peek(8)
        if start.startswith((b"PK\x03\x04", _OLD_WORKBOOK)):
            workbook = Workbook(stream, None if members else options.sheet)
            yield workbook, members or workbook.sheets
        elif start.startswith((b"PAR1\x15", b"ARROW1")):
            yield (
                Stored(str(path) if stream is file else _unpacked(stream), start.startswith(b"PAR1")),
                members,
            )
        else:
            done = (lambda: file.tell() / size) if size else (lambda: 0.0)
            yield Delimited(stream, done, options.encoding, options.separator), members


def can_reopen(source: Source) -> bool:
    """A pipe gives its bytes only once."""
    return not isinstance(source, str | os.PathLike) or Path(source).expanduser().is_file()


def _tables_in(archive: zipfile.ZipFile, chosen: str | None) -> list[str]:
    files = [
        member
        for member in archive.infolist()
        if not member.is_dir()
        and not any(part.startswith((".", "__")) for part in member.filename.split("/"))
    ]
    tables = [member for member in files if member.filename.lower().endswith(SUFFIXES)] or files
    names = [member.filename for member in sorted(tables, key=lambda member: -member.file_size)]
    if not names:
        raise FileError("The archive is empty.")
    index = 0 if chosen is None else match([str(chosen)], names)[0]
    if index < 0:
        raise FileError(f"The archive has no file named {chosen!r}, only {listed(names, 12)}.")
    if archive.getinfo(names[index]).flag_bits & 1:
        raise FileError("The archive is protected by a password. Unpack it first.")
    return [names.pop(index), *names]


def _unpacked(stream: IO[bytes]) -> io.BytesIO:
    whole = io.BytesIO()
    while block := stream.read(2**24):
        whole.write(block)
        check_size(size=whole.tell())
    return whole
