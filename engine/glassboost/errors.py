"""The errors that Glassboost raises about a user's data, settings or files. Each message names its cause."""

from typing import Any


class GlassboostError(ValueError):
    """The base class of every error about the user's input. It is a ``ValueError``.

    Examples
    --------
    >>> import glassboost as gb
    >>> try:
    ...     gb.read_table("absent.csv")
    ... except gb.GlassboostError as error:
    ...     print(error)
    Cannot read absent.csv. There is no such file.
    """


class DataError(GlassboostError):
    """Raised when a table cannot be used as asked, such as when it lacks a column.

    Examples
    --------
    >>> import glassboost as gb
    >>> import pandas as pd
    >>> gb.train(pd.DataFrame({"area": [40, 60], "rent": [500, 700]}), "rents")
    Traceback (most recent call last):
    glassboost.errors.DataError: The table has no column named 'rents'. Did you mean 'rent'?
    """


class FormulaError(DataError):
    """Raised when a formula or a row filter has a mistake.

    Attributes
    ----------
    reason : str
        What is wrong.
    start, end : int
        Where it is: the mistake is in ``text[start:end]``.
    subject : str
        Which formula or filter it is in, as in "the formula 'dti'".

    Examples
    --------
    >>> import glassboost as gb
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"area": [40, 60], "rent": [500, 700]})
    >>> try:
    ...     gb.train(frame, "rent", formulas={"side": "sqrt(aera)"})
    ... except gb.FormulaError as error:
    ...     print(error)
    In the formula 'side', at character 6: There is no column named 'aera'. Did you mean 'area'?
    """

    def __init__(self, reason: str, start: int = 0, end: int = 0, subject: str = "the formula") -> None:
        super().__init__(reason, start, end, subject)
        self.reason, self.start, self.end, self.subject = reason, start, end, subject

    def __str__(self) -> str:
        place = f", at character {self.start + 1:,}" if self.start or self.end else ""
        return f"In {self.subject}{place}: {self.reason}"


class ValueKindError(DataError, TypeError):
    """Raised when a cell holds something that is neither text, a number nor a date."""


class SettingError(GlassboostError):
    """Raised when a setting or option is unknown, out of range or at odds with another.

    Examples
    --------
    >>> import glassboost as gb
    >>> gb.read_table("rows.csv", decimal=";")
    Traceback (most recent call last):
    glassboost.errors.SettingError: decimal must be '.' or ',', not ';'.
    """


class ExportError(GlassboostError):
    """Raised when SQL or XGBoost's format cannot hold a model so that it predicts the same.

    Examples
    --------
    >>> import glassboost as gb
    >>> try:  # doctest: +SKIP
    ...     gb.export(model, "model.json")
    ... except gb.ExportError as error:
    ...     print(error)
    """


class FileError(GlassboostError):
    """Raised when a file cannot be read or written.

    Examples
    --------
    >>> import glassboost as gb
    >>> gb.read_table("absent.csv")
    Traceback (most recent call last):
    glassboost.errors.FileError: Cannot read absent.csv. There is no such file.
    """


class OutOfMemoryError(GlassboostError, MemoryError):
    """Raised when the work would not fit in the memory that is free.

    Where the need can be estimated, it is raised before the work starts. It is also a ``MemoryError``.

    Examples
    --------
    >>> import glassboost as gb
    >>> issubclass(gb.OutOfMemoryError, MemoryError)
    True
    """


class MissingExtraError(GlassboostError, ModuleNotFoundError):
    """Raised when the work needs a package that is not installed. The message gives the install command.

    It is also a ``ModuleNotFoundError``.

    Examples
    --------
    >>> import glassboost as gb
    >>> issubclass(gb.MissingExtraError, ImportError)
    True
    """


class ClusterError(GlassboostError):
    """Raised when a Dask cluster cannot be reached, or loses more than training can recover from.

    Attributes
    ----------
    model : Model or None
        The rounds trained so far, if training had begun. Pass it to ``train(..., resume=...)``.

    Examples
    --------
    >>> import glassboost as gb
    >>> try:  # doctest: +SKIP
    ...     model = gb.train(dask_frame, "rent")
    ... except gb.ClusterError as error:
    ...     model = gb.train(dask_frame, "rent", resume=error.model)
    """

    model: Any = None
