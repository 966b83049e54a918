"""Finds which rows of a table a model learned from, and which it never saw."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from glassboost.data.dataset import Dataset, Subset
from glassboost.data.names import counted, match
from glassboost.data.prepare import in_use, named, prepare
from glassboost.data.provenance import HELD_OUT
from glassboost.data.read_options import ReadOptions
from glassboost.data.schema import Schema
from glassboost.data.splits import Split
from glassboost.data.values import category_codes
from glassboost.errors import DataError, GlassboostError
from glassboost.explain.encoded import labelled, values_of
from glassboost.model.model import Model
from glassboost.model.recognition import known_as

if TYPE_CHECKING:
    from glassboost.data.reading import Reading

NOUNS = {"test": "test row", "validation": "validation row", "train": "training row", "other": "row"}
_NOTES = {
    "test": "These rows took no part in training, in choosing the best round or in choosing the cut-off.",
    "validation": "No tree learned from these rows. Whatever was chosen on them, such as the best round "
    "or the cut-off, makes their scores a little hopeful.",
    "train": "The model learned from these rows, so their scores flatter it.",
}
_UNKNOWN = "so it is not known whether the model has seen these rows."


@dataclass(frozen=True, eq=False)
class KnownRows:
    """Rows of a table, and what they were to a model. `split_rows` gives them, and `evaluate` takes them.

    Attributes
    ----------
    name : str
        "test", "validation", "train", or "other" for rows that the model does not recognise.
    part : Subset
        The rows.
    table : DataFrame
        The table that they are from. `part.rows` are positions in it.
    doubt : str
        Why their scores cannot be taken at face value, or "" if they can.
    proof : str
        How "other" rows are known to be held out, if they are.
    """

    name: str
    part: Subset
    table: pd.DataFrame
    doubt: str = ""
    proof: str = ""

    @property
    def noun(self) -> str:
        """What to call one of the rows, such as "test row"."""
        return NOUNS[self.name]

    @property
    def is_held_out(self) -> bool:
        """Whether it is certain that no tree learned from these rows."""
        return self.name != "train" and not self.doubt

    @property
    def note(self) -> str:
        """A sentence or two on how far to trust the scores of these rows."""
        return self.doubt or self.proof or _NOTES[self.name]


def split_rows(model: Model, *tables: pd.DataFrame, dataset: Dataset | None = None) -> dict[str, KnownRows]:
    """Sort the rows of some tables into a model's test, validation and training rows.

    A model knows the tables that it was trained with by their hashes, and repeats its split to find the rows.
    For a final model from `refit`, they are those of its `judged` model, by which `evaluate` scores them.

    Parameters
    ----------
    model : Model
        The model.
    *tables : DataFrame
        Its training table, any validation or test table, or other tables that have the target.
    dataset : Dataset, optional
        The dataset that the model was trained on, which saves splitting the rows again. An imported model is
        given this dataset's split, to compare it with others. `tables` are then those of the dataset.

    Returns
    -------
    dict of str to KnownRows
        Those of "test", "validation", "train" and "other" that have rows, in that order. Tables that the
        model does not recognise are "other". Those count as held out if they are later than all its rows.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[2].path)
    >>> model = gb.train(gb.prepare(frame, gb.Roles("species"), gb.Split(0.2, 0.1)), n_estimators=5)
    >>> rows = gb.split_rows(model, frame)
    >>> list(rows), rows["test"].is_held_out
    (['test', 'validation', 'train'], True)
    """
    if model.source and dataset:
        return _split_as(model, dataset, list(map(named, tables)))
    found: dict[str, KnownRows] = {}
    others, doubt = [], "The model keeps no record of its training table"
    for table in map(named, tables):
        if not (names := known_as(model, table)):
            others.append(table)
            doubt = "This is not the training table" if model.provenance.tables else doubt
        for name in names:
            if name != "train":
                is_own = dataset is not None and dataset.provenance == model.provenance
                found[name] = KnownRows(
                    name, getattr(dataset, name) if is_own else _kept(model, table), table
                )
            elif subsets := _rebuilt(model, table, dataset):
                found |= {name: KnownRows(name, subset, table) for name, subset in subsets.items()}
            else:
                others.append(table)
                doubt = "This is the training table, but its split cannot be rebuilt"
    found = {name: replace(found[name], doubt=_doubt(model, name)) for name in NOUNS if name in found}
    if others:
        table = others[0] if len(others) == 1 else pd.concat(others, ignore_index=True)
        subset, weight = whole(model, table), model.task.roles.weight
        unweighted = f" It has no column {weight!r}, so its rows count alike." * bool(
            weight and subset.weight is None
        )
        doubt = imported_doubt(model) or f"{doubt}, {_UNKNOWN}"
        doubt += f" {model.refit_note}" * model.is_refitted
        caveats, proof = unweighted + _outside_note(model, table, subset), ""
        if (place := time_place(model)) is not None:
            column = model.schema.columns[place]
            times = column.encode(model.schema.used(subset.features)[place])
            is_later, words = against_training_time(model, times)
            proof = f"{words} {model.refit_note}".strip() * is_later
            doubt = proof * bool(caveats) if is_later else f"{doubt} {words}"
        found["other"] = KnownRows("other", subset, table, doubt + caveats, proof)
    return found


def time_place(model: Model) -> int | None:
    """Return the place of the time column in a model's schema, if it tells when the training rows end."""
    # A model that continued another has the dates of that one's rows alone, and no curve for its rounds.
    if model.record and np.isnan(model.history.train_loss[0]):
        return None
    inputs = model.schema.inputs.items()
    return next((at for at, each in inputs if each.name == model.task.roles.time and each.span), None)


def against_training_time(model: Model, times: np.ndarray) -> tuple[bool, str]:
    """Return whether these encoded times are all later than the training rows, and a sentence on that."""
    place = time_place(model)
    assert place is not None
    column = model.schema.columns[place]
    last, earlier = column.format(column.span[1]), int(np.count_nonzero(~(times > column.span[1])))
    if not earlier:
        return True, f"These rows are all later than the training rows, which end at {last}."
    return False, (
        f"The training rows end at {last}. The model may have learned from the "
        f"{counted(earlier, 'row')} up to then, and if so the scores flatter it."
    )


def _split_as(model: Model, dataset: Dataset, tables: list[pd.DataFrame]) -> dict[str, KnownRows]:
    """Return a dataset's rows for an imported model, which may read columns that the dataset leaves out."""
    seconds = [name for name in ("validation", "test") if name in dataset.provenance.tables]
    if len(tables) != 1 + len(seconds):
        raise DataError("Give the dataset's own table, followed by any validation table and test table.")
    found, own = {}, dict(zip(seconds, tables[1:], strict=True))
    for name in filter(dataset.subsets.__contains__, NOUNS):
        table = own.get(name, tables[0])
        found[name] = KnownRows(
            name, rows_at(model, table, dataset.subsets[name].rows), table, imported_doubt(model)
        )
    return found


def imported_doubt(model: Model) -> str:
    """Return why an imported model's scores may flatter it, or "" for one that was trained here."""
    if model.source is None:
        return ""
    return (
        f"This model was trained in {model.source.library}, on rows that are not known. It may have seen "
        "these, and then their scores flatter it."
    )


def _kept(model: Model, table: pd.DataFrame) -> Subset:
    """Return the rows of the model's own validation or test table that met its filters."""
    if (is_inside := model.schema.shaping.inside(table)).all():
        return whole(model, table)
    return rows_at(model, table, np.flatnonzero(is_inside))


def rows_at(model: Model, table: pd.DataFrame, positions: np.ndarray) -> Subset:
    """Return what `whole` does, for the rows at these positions."""
    subset = whole(model, table.iloc[positions])
    return replace(subset, rows=positions[subset.rows])


def _outside_note(model: Model, table: pd.DataFrame, subset: Subset) -> str:
    """Return a sentence on the rows that the model's filters would have left out, or "" if there are none."""
    count = int(np.count_nonzero(~model.schema.shaping.inside(table)[subset.rows]))
    return f" The scores include {counted(count, 'row')} outside the model's filter." * bool(count)


def whole(model: Model, table: pd.DataFrame) -> Subset:
    """Return every row that has a target, with its group if the table has that column."""
    subset, group = labelled(model, table), model.task.roles.group
    table = model.with_formulas(table) if group in model.formulas else table
    if subset.group is None and group and match([group], list(table.columns))[0] >= 0:
        return replace(subset, group=category_codes(values_of(table, group))[0][subset.rows].astype(np.int64))
    return subset


def read_for(
    model: Model, path: Path, options: ReadOptions, reader: Callable[..., "Reading"] | None = None
) -> "Reading":
    """Read a file with the options of training if it proves to be one of the model's tables.

    Any other file is read with `options` and the model's schema, as one to be scored.
    """
    from glassboost.data.reading import read  # evaluating a DataFrame needs no extra

    reader = reader or read
    attempts: list[tuple[ReadOptions, Schema | None]] = []
    for name, record in model.provenance.tables.items():
        given = record.options if options == ReadOptions() else options
        attempt = given, None if name == "train" else model.schema
        attempts += [attempt] * (attempt not in [*attempts, (options, model.schema)])
    for given, schema in attempts:
        with suppress(GlassboostError):  # another file need not have that sheet, or those columns
            if known_as(model, (reading := reader(path, given, schema=schema)).frame):
                return reading
    return reader(path, options, schema=model.schema)


def fair_model_for(model: Model, rows: KnownRows | Subset) -> Model:
    """Return the model that may be scored on these rows: for a final model's own rows, the judged one."""
    if isinstance(rows, Subset):
        return model.for_scores_on(rows)
    return model if rows.name == "other" else model.judged


def drawn_as(model: Model, subset: Subset) -> str | None:
    """Return the name of the subset of the model's split that has these very rows, if one has."""
    drawn = model.provenance.drawn
    if len(drawn) < 2:  # the positions of a whole table would prove nothing
        return None
    return next((name for name, checksum in drawn.items() if checksum == subset.checksum), None)


def rows_to_choose_on(model: Model, rows: Any, action: str) -> tuple[KnownRows | Subset, str | None]:
    """Return the rows on which to make a choice after training, and the name of their subset if it is known.

    Of the training table, those are the validation rows. `action` starts the error for training or test rows.
    """
    if not isinstance(rows, KnownRows | Subset):
        found = split_rows(model, rows)
        rows = found.get("validation") or next(iter(found.values()))
    name = rows.name if isinstance(rows, KnownRows) else drawn_as(model, rows)
    if name in ("test", "train"):
        raise DataError(f"{action} on validation rows, not on the {NOUNS[name]}s.")
    return rows, name


def _rebuilt(model: Model, table: pd.DataFrame, dataset: Dataset | None) -> dict[str, Subset]:
    """Return the subsets that were drawn from the training table, if their checksums prove them the same."""
    provenance, roles = model.provenance, model.task.roles
    if dataset is None or dataset.provenance != provenance:
        split, record, entities = None, provenance.split, provenance.entities
        if record:
            split = Split(record.validation, record.test, record.seed)
            split = replace(split, **{name: 0 for name in HELD_OUT if name in provenance.tables})
        names = [*model.schema.names, *(entities.columns if entities else ())]
        table = in_use(table, names, roles, model.schema.shaping)
        ignored = tuple(name for name in roles.ignored if name in table.columns or name in model.formulas)
        roles = replace(roles, ignored=ignored, same_entities=entities is None)
        loss = "softmax" if record and record.stratify else "squared_error"
        dataset = prepare(
            table,
            roles,
            split,
            loss=loss,
            drop_missing_target=True,
            formulas=model.formulas,
            where=model.where,
        )
    is_same = provenance.drawn.items() <= dataset.provenance.subsets.items()
    return {name: dataset.subsets[name] for name in provenance.drawn} if is_same else {}


def _doubt(model: Model, name: str) -> str:
    """Return why the scores of a held-out subset may flatter the model, or "" if they are fair."""
    if name == "train":
        return ""
    tables = model.provenance.tables
    if table := tables.get(name):
        if table.sha256 == tables["train"].sha256:
            return f"The training table was also given as the {name} table, so its scores flatter the model."
        if name == "test" and "validation" in tables and table.sha256 == tables["validation"].sha256:
            return "These are also the validation rows, so they are not an untouched test."
        if table.shared:
            shared = counted(table.shared, "row")
            return f"The model also learned from {shared} of this table, so its scores flatter it."
    if np.isnan(model.history.train_loss[0]):  # the rounds of an earlier model have no curve
        return f"Training went on from an earlier model, {_UNKNOWN}"
    return ""
