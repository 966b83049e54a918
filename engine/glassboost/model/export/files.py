"""Writing a model's export to files."""

import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from glassboost.data.names import label, listed
from glassboost.data.target_leaks import filters_for_scoring
from glassboost.errors import FileError, SettingError
from glassboost.files import atomic_write, check_output
from glassboost.model.export import SUFFIXES
from glassboost.model.export.sql import refuse_quantiles, to_sql
from glassboost.model.export.xgboost_features import inputs_of
from glassboost.model.export.xgboost_json import xgboost_json
from glassboost.model.model import Model


@dataclass(frozen=True)
class Exported:
    """What `export` wrote.

    Attributes
    ----------
    files : tuple of Path
        The export and, for XGBoost, the Python script that prepares its input.
    notes : tuple of str
        What whoever uses the export must know, such as which input it expects.
    """

    files: tuple[Path, ...]
    notes: tuple[str, ...]


def export(
    model: Model,
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    table: str | Sequence[str] | None = None,
    keep: str | Sequence[str] = (),
    prepared: bool = False,
) -> Exported:
    """Write a model as an XGBoost model or as an SQL query, to predict without Glassboost.

    Parameters
    ----------
    model : Model
        The model, such as an estimator's `model_`.
    path : str or path
        The file to write. For XGBoost, a script that prepares its input is written beside it.
    format : {"xgboost", "sql"}, optional
        By default, "xgboost" for a name that ends in .json and "sql" for one that ends in .sql.
    table : str or sequence of str, default "data"
        For SQL: the table that the query reads, as in `to_sql`.
    keep : str or sequence of str, optional
        For SQL: columns to copy into the result, as in `to_sql`.
    prepared : bool, default False
        For XGBoost: make all input pass through the script. That allows thresholds which float32 cannot
        tell apart.

    Returns
    -------
    Exported
        The `files` that were written, and `notes` on how to use them.

    Raises
    ------
    ExportError
        If the format cannot hold the model. The message gives the reason.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[2].path)
    >>> model = gb.train(frame, "species", n_estimators=5)
    >>> [file.name for file in gb.export(model, "penguins.json").files]
    ['penguins.json', 'penguins_input.py']
    """
    if not isinstance(model, Model):
        raise SettingError(
            f"export needs a Model, such as an estimator's model_, not {type(model).__name__}."
        )
    path = Path(path)
    format = format or {suffix: name for name, suffix in SUFFIXES.items()}.get(path.suffix.lower())
    if format not in SUFFIXES:
        raise SettingError("Set format to 'xgboost' or 'sql', or end the file's name in .json or .sql.")
    if prepared if format == "sql" else table is not None or keep:
        raise SettingError("A table and columns to keep are for SQL, and prepared input is for XGBoost.")
    refuse_quantiles(model)
    check_output(path, kind="export")
    if format == "sql":
        texts, notes = {path: to_sql(model, "data" if table is None else table, keep)}, list[str]()
    else:
        texts, notes = _for_xgboost(model, path, prepared)
    with ExitStack() as stack:  # all are whole before any takes its place
        for file, text in texts.items():
            stack.enter_context(atomic_write(file)).write_bytes(text.encode())
    return Exported(tuple(texts), (*notes, *filter(None, [model.probability_note])))


def _for_xgboost(model: Model, path: Path, prepared: bool) -> tuple[dict[Path, str], list[str]]:
    """Return the text of each file of an XGBoost export, and the notes for its user."""
    inputs = inputs_of(model, prepared)
    script = path.with_name(re.sub(r"\W|^(?=\d)", "_", path.stem) + "_input.py")
    code = resources.files(__package__).joinpath("xgboost_input.py").read_text("utf-8")
    if script.exists() and not (script.is_file() and script.read_bytes().startswith(code.encode()[:60])):
        raise FileError(
            f"Cannot write {script}: another file has that name. Move it, or choose another name."
        )
    if made := [each.name for each in inputs if not each.is_plain]:
        notes = [f"XGBoost needs prepared input: prepare() in {script.name} makes {listed(made, 3)}."]
    else:
        categories = ", with text as pandas categories" * any(each.is_categorical for each in inputs)
        notes = [
            f"XGBoost takes the columns as they are{categories}. It rounds to 7 digits, which can carry a "
            f"longer number across a threshold; prepare() in {script.name} prevents that."
        ]
    if any(each.splits.feature.is_generated for each in inputs):
        notes.append(
            "The model has generated features, which only prepare() computes. Training with "
            "generated_features=0 gives a model that needs no preparing for them."
        )
    if model.positive_class is not None:
        notes.append(
            f"XGBoost gives the probability of {listed([label(model.positive_class)])}. "
            f"predict() in {script.name} applies the cut-off, {model.cutoff:.4g}."
        )
    if filters := filters_for_scoring(model.task.roles, model.schema.shaping):
        texts = [each.text for each in filters]
        notes.append(f"Training kept only rows that meet {listed(texts)}. XGBoost does not mark other rows.")
    return {path: xgboost_json(model, inputs), script: code}, notes
