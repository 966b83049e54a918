"""`import_model`, which tells what it was given and hands it to that library's reader."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from operator import methodcaller
from pathlib import Path
from typing import Any

import numpy as np

from glassboost import memory
from glassboost.data.dataset import Roles
from glassboost.errors import FileError, GlassboostError, OutOfMemoryError, SettingError
from glassboost.file_kinds import FOREIGN_BYTES, PICKLE, foreign_format
from glassboost.model.importers import from_catboost, from_lightgbm, from_sklearn, from_xgboost, ubjson
from glassboost.model.importers.assembly import assemble
from glassboost.model.importers.foreign import ForeignModel, UnsupportedError, UserNames
from glassboost.model.model import Model, load

_PARSED_BYTES = 12  # of memory for each byte of a model file, roughly
_PICKLE_SUFFIXES = {".pkl", ".pickle", ".joblib"}
_READABLE = "XGBoost's JSON and UBJSON, LightGBM's text and CatBoost's JSON"

# By a base class: its library, whether an object is fitted, and the function that reads one.
_OBJECT_READERS: dict[
    tuple[str, str], tuple[str, Callable[[Any], Any], Callable[[Any, UserNames], ForeignModel]]
] = {
    ("xgboost", "Booster"): ("XGBoost", lambda each: True, from_xgboost.read_object),
    ("xgboost", "XGBModel"): ("XGBoost", methodcaller("__sklearn_is_fitted__"), from_xgboost.read_object),
    ("lightgbm", "Booster"): ("LightGBM", lambda each: True, from_lightgbm.read_object),
    ("lightgbm", "LGBMModel"): ("LightGBM", methodcaller("__sklearn_is_fitted__"), from_lightgbm.read_object),
    ("catboost", "CatBoost"): ("CatBoost", methodcaller("is_fitted"), from_catboost.read_object),
    ("sklearn", "BaseGradientBoosting"): (
        "scikit-learn",
        lambda each: hasattr(each, "estimators_"),
        from_sklearn.read_classic,
    ),
    ("sklearn", "BaseHistGradientBoosting"): (
        "scikit-learn",
        lambda each: hasattr(each, "_predictors"),
        from_sklearn.read_histogram,
    ),
}


def import_model(
    model: Any,
    *,
    target: str | Roles | None = None,
    classes: Sequence[Any] | np.ndarray | None = None,
    columns: Sequence[str] | None = None,
    categories: Mapping[str | int, Sequence[Any]] | None = None,
) -> Model:
    """Turn a model of XGBoost, LightGBM, CatBoost or scikit-learn into a `Model` that predicts the same.

    Reading a file needs none of those libraries, and runs no code from it. A pickle is never opened.

    Parameters
    ----------
    model : str, path or fitted model
        A file in XGBoost's JSON or UBJSON, LightGBM's text or CatBoost's JSON, or a Glassboost model file.
        Or a fitted model of those libraries, or one of scikit-learn's gradient-boosting estimators.
    target : str or Roles, optional
        The column that the model predicts, which `evaluate` needs. For ranking or survival, give `Roles` with
        the group or the event.
    classes : sequence, optional
        The labels of the model's classes 0, 1, 2 and so on. By default, those that the model has.
    columns : sequence of str, optional
        The names of its columns, in order. A model without names takes a table's columns by position.
    categories : dict, optional
        For a column, by name or position, its categories in the order of their codes. This is for a model
        that was trained on codes, or that does not keep their names.

    Returns
    -------
    Model
        It has a `source`, and no training record.

    Raises
    ------
    FileError
        If the file is damaged or in another format, or the model cannot be held exactly, as with linear
        leaves. For a fitted model, the error is a `SettingError`.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[1].path)[["area_m2", "rent"]]
    >>> _ = gb.export(gb.train(frame, "rent", n_estimators=5), "xgboost.json")
    >>> model = gb.import_model("xgboost.json", target="rent")
    >>> print(model.source)
    XGBoost 3.1
    >>> model.rounds
    5
    """
    if isinstance(columns, str) or not isinstance(categories, Mapping | None):
        raise SettingError("columns must be a list of names, and categories a dict of lists.")
    given = UserNames(None if columns is None else list(columns), categories or {})
    found = (
        _import_file(model, given) if isinstance(model, str | os.PathLike) else _import_object(model, given)
    )
    if found.source is None and (columns is not None or categories):
        raise SettingError("columns and categories are for another library's model. This one has its own.")
    found = found if classes is None else found.with_classes(classes)
    return (
        found
        if target is None or (found.source is None and target == found.target)
        else found.with_target(target)
    )


def _import_file(path: str | os.PathLike[str], given: UserNames) -> Model:
    try:
        with Path(path).expanduser().open("rb") as file:
            start = file.read(FOREIGN_BYTES)
            if start.startswith(b"Glassboost "):
                return load(Path(path).expanduser())
            is_packed_pickle = _PICKLE_SUFFIXES.intersection(Path(path).suffixes)  # joblib may compress it
            if (found := foreign_format(start) or (PICKLE if is_packed_pickle else None)) is None:
                raise FileError(f"{path} is not a model that Glassboost reads. It reads {_READABLE}.")
            if found.advice:
                raise FileError(f"{path} is {found.what}. {found.advice}")
            memory.require(_PARSED_BYTES * os.fstat(file.fileno()).st_size, f"Importing {path}", "")
            content = start + file.read()
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror or error}.") from error
    with _explained(FileError, str(path), found.library):
        return assemble(_read_content(content, found.library, given), given)


def _read_content(content: bytes, library: str, given: UserNames) -> ForeignModel:
    if library == "LightGBM":
        return from_lightgbm.read_text(content.decode("utf-8-sig"), given)
    if library == "CatBoost":
        return from_catboost.read_document(json.loads(content), given)
    if content[:1] == b"{" and content[1:2].isalpha():
        return from_xgboost.read_document(ubjson.decode(content))
    return from_xgboost.read_document(json.loads(content))


def _import_object(fitted: Any, given: UserNames) -> Model:
    if isinstance(fitted, Model):
        return fitted
    # By the names of its classes, so that none of the libraries is imported.
    ancestry = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(fitted).__mro__}
    name = f"The {type(fitted).__name__}"
    found = next((reader for key, reader in _OBJECT_READERS.items() if key in ancestry), None)
    if found is None:
        raise SettingError(
            "import_model takes the path of a file, or a fitted model of XGBoost, LightGBM, CatBoost or "
            f"scikit-learn's gradient boosting, but it got a {type(fitted).__name__}."
        )
    library, is_fitted, read = found
    if not is_fitted(fitted):
        raise SettingError(f"{name} has not been fitted.")
    with _explained(SettingError, name, library):
        return assemble(read(fitted, given), given)


@contextmanager
def _explained(kind: type[GlassboostError], name: str, library: str) -> Iterator[None]:
    """Turn whatever goes wrong in reading a model into an error of this kind that names the model."""
    try:
        with np.errstate(all="ignore"):  # numbers that are not finite are refused by the checks
            yield
    except UnsupportedError as error:
        raise kind(f"{name} cannot be imported exactly: it has {error}.") from None
    except MemoryError as error:
        raise OutOfMemoryError(f"{name} needs more memory than is free, or is not a valid model.") from error
    except GlassboostError:
        raise
    except Exception as error:  # a document of the wrong shape can raise almost any kind
        fault = f"it has no {error}." if isinstance(error, KeyError) else error
        raise kind(f"{name} is not a valid {library} model: {fault}") from error
