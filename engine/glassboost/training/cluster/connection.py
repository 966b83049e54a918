"""Connecting to a Dask scheduler, and opening a folder that its workers can read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from glassboost.errors import ClusterError, FileError
from glassboost.extras import require


def require_dask() -> None:
    """Raise an error that says how to install Dask, if it is missing."""
    require("dask", "distributed")


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """Yield a client of the scheduler at this address. Dask's own configuration sets time limits and TLS."""
    require_dask()
    from distributed import Client

    try:
        client = Client(address)
    except (OSError, ValueError) as error:
        raise ClusterError(f"Cannot reach a Dask scheduler at {address!r}: {error}") from error
    with client:
        yield client


def read_folder(folder: Path) -> Any:
    """Return a folder of Parquet files as a Dask DataFrame. Only their metadata is read here."""
    require_dask()
    import dask.dataframe as dd

    if not folder.exists() or (folder.is_dir() and not any(folder.rglob("*.parquet"))):
        raise FileError(f"There are no .parquet files in {folder}.")
    try:
        return dd.read_parquet(folder.resolve())
    except (OSError, ValueError) as error:  # Dask wraps the cause in words about its own backends
        raise FileError(f"Cannot read {folder} as Parquet files: {error.__cause__ or error}") from error
