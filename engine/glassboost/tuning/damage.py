"""The error for a saved result that cannot be read back."""

from collections.abc import Iterator
from contextlib import contextmanager

from glassboost.errors import FileError


@contextmanager
def reading_saved(result: str) -> Iterator[None]:
    """Turn a fault in the saved form of a result, such as "tuning", into a FileError that names it."""
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise FileError(f"The saved {result} is damaged: {error}") from error
