"""Opening a file by what it holds, whatever its name says."""

import bz2
import csv
import gzip
import io
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import ParseError

import pyarrow as pa

from glassboost import memory
from glassboost.data.names import listed, match
from glassboost.data.read_options import SUFFIXES, Pasted, ReadOptions
from glassboost.data.reading import formats
from glassboost.data.reading.delimited import DelimitedFile
from glassboost.data.reading.grid import MEMORY_ADVICE, check_size
from glassboost.data.reading.stored import TypedFile, open_feather, open_parquet
from glassboost.data.reading.workbook import Workbook
from glassboost.errors import FileError, OutOfMemoryError, SettingError
from glassboost.file_kinds import foreign_format

Source = str | os.PathLike[str] | Pasted
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_NOT_TABLES = {  # how each begins
    "a Glassboost model": rb"Glassboost model\n",
    "a Glassboost project": rb"Glassboost project\n",
    "HTML, XML or PDF": rb"(?i)\s*(<\?xml|<!doctype|<html|<table|%pdf-)",
}
_is_json = re.compile(rb'\s*\[?\s*\{\s*"[^"\n]*"\s*:|\s*\[(\r?\n|\s*\[\s*[-"\dntf])').match
_is_arff = re.compile(rb"(?i)(\s*%[^\n]*\n)*+\s*@relation\s").match
_PARSED_BYTES = 12  # of memory for each byte of a file that is read whole, roughly


@contextmanager
def open_table(
    source: Source, options: ReadOptions, lenient: bool = False
) -> Iterator[tuple[DelimitedFile | Workbook | TypedFile, list[str]]]:
    """Yield the table in the file, and the names of all its sheets or packed files, the chosen one first.

    With `lenient`, text that cannot be decoded is shown all the same.
    """
    if isinstance(source, Pasted):
        data = io.BufferedReader(io.BytesIO(source.text.encode(errors="replace")))
        yield _text_table(data, lambda: 0.0, replace(options, encoding="utf-8"), lenient, 0), []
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
                    memory.require(
                        max(member.file_size for member in archive.infolist()) / 2, "It", MEMORY_ADVICE
                    )
                file.seek(0)
        start = stream.peek(64)
        statistics = [
            name for name, signature in formats.STATISTICS_SIGNATURES.items() if re.match(signature, start)
        ]
        if start.startswith((b"PK\x03\x04", _OLD_WORKBOOK)):
            workbook = Workbook(stream, None if members else options.sheet)
            yield workbook, members or workbook.sheets
        elif start.startswith((b"PAR1\x15", b"ARROW1")):
            place = str(path) if stream is file else _unpacked(stream)
            yield (open_parquet if start.startswith(b"PAR1") else open_feather)(place), members
        elif statistics:
            memory.require(size * _PARSED_BYTES, "It", MEMORY_ADVICE)
            content = _unpacked(stream).getvalue()
            yield formats.read_statistics(content, statistics[0], options.encoding), members
        else:
            done = (lambda: file.tell() / size) if size else (lambda: 0.0)
            yield _text_table(stream, done, options, lenient, size), members


def _text_table(
    stream: Any, done: Callable[[], float], options: ReadOptions, lenient: bool, size: int
) -> DelimitedFile | TypedFile:
    """Open a text file as JSON, ARFF or delimited text, by how it begins."""
    start = stream.peek(64).removeprefix(b"\xef\xbb\xbf")
    if foreign := foreign_format(start):
        raise FileError(f"It is not a table, but {foreign.what}.")
    if name := next((name for name, signature in _NOT_TABLES.items() if re.match(signature, start)), None):
        raise FileError(f"It is not a table, but {name}.")
    file = DelimitedFile(stream, done, options, lenient)
    read = formats.read_json if _is_json(file.start) else formats.read_arff if _is_arff(file.start) else None
    if read is None:
        return file
    memory.require(size * _PARSED_BYTES, "It", MEMORY_ADVICE)
    return read(file.text())


@contextmanager
def reading_errors(source: Source) -> Iterator[None]:
    """Turn any error in reading into one of ours, which names the file and says what is wrong."""
    subject = "Cannot read the pasted text" if isinstance(source, Pasted) else f"Cannot read {source}"
    try:
        yield
    except FileError as error:
        raise FileError(f"{subject}. {error}") from error
    except FileNotFoundError as error:
        raise FileError(f"{subject}. There is no such file.") from error
    except UnicodeError as error:
        encoding = getattr(error, "encoding", "that encoding").replace("charmap", "that encoding")
        raise FileError(
            f"{subject}. Not all of it is text in {encoding}. Set encoding, such as cp1252."
        ) from error
    except OutOfMemoryError as error:
        raise OutOfMemoryError(f"{subject}. {error}") from error
    except MemoryError as error:
        raise OutOfMemoryError(f"{subject}. It needs more memory than is free. {MEMORY_ADVICE}") from error
    except (
        OSError,
        EOFError,
        csv.Error,
        zlib.error,
        ParseError,
        zipfile.BadZipFile,
        NotImplementedError,
        pa.ArrowException,
    ) as error:
        reason = getattr(error, "strerror", None) or f"It is damaged or cut off ({str(error).rstrip('.')})"
        raise FileError(f"{subject}. {reason}.") from error


def _tables_in(archive: zipfile.ZipFile, chosen: str | None) -> list[str]:
    """Return the names of an archive's tables, with the chosen or else the largest one first."""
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
    """Return a compressed stream's whole content, within the limit on size."""
    whole = io.BytesIO()
    while block := stream.read(2**24):
        whole.write(block)
        check_size(size=whole.tell())
    return whole
