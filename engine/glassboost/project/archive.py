"""A project file's container: a signature, a version, a SHA-256 of the rest, and a ZIP archive."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZIP_STORED, ZipFile

import pandas as pd

from glassboost import memory
from glassboost.envelope import Envelope
from glassboost.errors import FileError, OutOfMemoryError
from glassboost.extras import pa
from glassboost.files import atomic_write

ENVELOPE = Envelope("project", version=2)
_CELLS = 2**21  # in a batch, which is compressed in memory
_MAKE_ROOM = "Close other programs, or open it on a computer with more memory."


@contextmanager
def new_archive(path: str | os.PathLike[str]) -> Iterator[ZipFile]:
    """Open a project file for writing. It replaces `path` only when it is complete."""
    with atomic_write(path, "project") as temporary, temporary.open("rb+") as file:
        file.write(bytes(ENVELOPE.size))
        with ZipFile(file, "w") as archive:
            yield archive
        file.seek(ENVELOPE.size)
        head = ENVELOPE.head(file)
        file.seek(0)
        file.write(head)


@contextmanager
def opened_archive(path: str | os.PathLike[str]) -> Iterator[ZipFile]:
    """Open a project file for reading. Any error while it is open is reported as a fault in the file."""
    try:
        with Path(path).open("rb") as file:
            ENVELOPE.check(file, path)
            with _blaming(path), ZipFile(file) as archive:
                is_plain = all(each.compress_type == ZIP_STORED for each in archive.infolist())
                require(is_plain, "its archive is compressed")
                yield archive
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror or error}.") from error


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault + ".")


def write_frame(archive: ZipFile, name: str, frame: pd.DataFrame) -> None:
    """Write a DataFrame and its `attrs` into the archive, as a compressed Arrow file."""
    table = pa.Table.from_pandas(frame, preserve_index=False)
    table = table.replace_schema_metadata(table.schema.metadata | {b"attrs": json.dumps(frame.attrs)})
    options = pa.ipc.IpcWriteOptions(compression="zstd", unify_dictionaries=True)
    with (
        archive.open(name, "w", force_zip64=True) as member,
        pa.ipc.new_file(member, table.schema, options=options) as writer,
    ):
        writer.write_table(table, max(_CELLS // table.num_columns, 4096))


def read_frame(archive: ZipFile, name: str) -> pd.DataFrame:
    """Read what `write_frame` wrote, if it is valid and fits in memory."""
    memory.require(2 * archive.getinfo(name).file_size, "Its table", _MAKE_ROOM)
    file = pa.ipc.open_file(archive.read(name))
    if (batches := file.num_record_batches) > 1:
        memory.require(2 * (batches - 1) * _own_bytes(file.get_batch(0)), "Its table", _MAKE_ROOM)
    table = file.read_all()
    table.validate(full=True)  # Arrow follows a file's offsets unchecked
    frame = table.to_pandas().reset_index(drop=True)
    frame.attrs = json.loads(table.schema.metadata[b"attrs"])
    return frame


def _own_bytes(batch: pa.RecordBatch) -> int:
    """Return the size of the batch's fixed-width columns, which pandas copies."""
    return len(batch) * sum(kind.bit_width // 8 for kind in batch.schema.types if pa.types.is_primitive(kind))


@contextmanager
def _blaming(path: object) -> Iterator[None]:
    """Turn any error into one of ours that names the file."""
    try:
        yield
    except OutOfMemoryError as error:
        raise OutOfMemoryError(f"Cannot open {path}. {error}") from error
    except MemoryError as error:
        raise OutOfMemoryError(f"{path} needs more memory than is free. {_MAKE_ROOM}") from error
    except Exception as error:  # zipfile, JSON, Arrow and pandas each have errors of their own
        raise FileError(f"{path} is not a valid project: {error}") from error
