"""Finds the rows that two models both held out."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from glassboost.data.dataset import Dataset, Subset
from glassboost.errors import DataError, SettingError
from glassboost.evaluation.origin import KnownRows, rows_at, split_rows
from glassboost.explain.encoded import values_of
from glassboost.model.model import Model
from glassboost.model.recognition import known_as
from glassboost.training.defaults import without_zero_weights

NOUNS = {None: "held-out row", "validation": "validation row", "test": "test row"}


@dataclass(frozen=True, eq=False)
class SharedRows:
    """Rows of one table that neither of two models is known to have learned from."""

    table: pd.DataFrame
    positions: np.ndarray
    noun: str  # for one of them, such as "test row"
    notes: tuple[str, ...]  # on how far to trust a comparison on them


def held_out(model: Model, tables: list[pd.DataFrame], dataset: Dataset | None) -> list[KnownRows]:
    """Return the rows of these tables that a model did not learn from, or is not known to have."""
    if model.source and dataset:
        found = list(split_rows(model, *tables, dataset=dataset).values())
    else:  # one at a time, since `split_rows` would join the tables that the model does not know
        found = [rows for table in tables for rows in split_rows(model, table, dataset=dataset).values()]
    return [
        rows
        for rows in found
        if rows.name != "train" and not (rows.name == "other" and "train" in known_as(model, rows.table))
    ]


def shared_rows(first: list[KnownRows], second: list[KnownRows], wanted: str | None) -> SharedRows:
    """Return the rows that are in both lists and, if `wanted` names a subset, in that one for both.

    If several tables have some, those of the table with the most are taken.
    """
    if wanted not in NOUNS:
        raise SettingError(f'rows must be "validation", "test" or None for both, not {wanted!r}.')
    by_table: dict[int, list[tuple[KnownRows, KnownRows, np.ndarray]]] = {}
    for own, theirs in ((own, theirs) for own in first for theirs in second if own.table is theirs.table):
        if len(positions := np.intersect1d(own.part.rows, theirs.part.rows, assume_unique=True)):
            by_table.setdefault(id(own.table), []).append((own, theirs, positions))
    if not by_table:
        raise DataError(_why_none(first, second))
    choices = [
        [each for each in pieces if wanted is None or {each[0].name, each[1].name} <= {wanted, "other"}]
        for pieces in by_table.values()
    ]
    if not (pieces := max(choices, key=lambda pieces: sum(len(each[2]) for each in pieces))):
        raise DataError(f"The two models share no {NOUNS[wanted]}s. Compare them on all held-out rows.")
    sides = [rows for own, theirs, _ in pieces for rows in (own, theirs)]
    names = {rows.name for rows in sides} - {"other"}
    # np.unique would hold the GIL for long enough to stall the window.
    positions = np.flatnonzero(np.bincount(np.concatenate([each[2] for each in pieces])))
    notes = [rows.doubt for rows in sides if rows.doubt]
    if any(
        own.name != theirs.name != "other" != own.name
        for pieces in by_table.values()
        for own, theirs, _ in pieces
    ):
        notes.append("The two were split differently, so only the rows that both held out are used.")
    noun = NOUNS[names.pop() if len(names) == 1 else None] if names else "row"
    return SharedRows(sides[0].table, positions, noun, tuple(dict.fromkeys(notes)))


def _why_none(first: list[KnownRows], second: list[KnownRows]) -> str:
    if not (first and second):
        which = "The second model has" if first else "The first model has" if second else "The models have"
        return f"{which} no held-out rows here, so there is nothing fair to compare on. Train with a split."
    return (
        "The two models share no held-out rows: each learned from the rows that the other held out. "
        "Train them on the same split, or compare them on a new table."
    )


def subsets_for(first: Model, second: Model, shared: SharedRows) -> tuple[Subset, Subset]:
    """Return the same rows as each model reads them, without those that either cannot be scored on."""
    own = without_zero_weights(rows_at(first, shared.table, shared.positions))
    if second is first:
        return own, own
    theirs = rows_at(second, shared.table, own.rows)
    return own.take(np.flatnonzero(np.isin(own.rows, theirs.rows))), theirs


def with_entities(model: Model, subset: Subset, table: pd.DataFrame) -> Subset:
    """Return the rows with each entity, such as a customer, as a group if the model's split kept it whole."""
    if subset.group is not None or not (entities := model.provenance.entities):
        return subset
    try:
        table = model.with_formulas(table.iloc[subset.rows])
        keys = pd.DataFrame({name: values_of(table, name) for name in entities.columns})
    except DataError:  # another table need not name its entities
        return subset
    codes = keys.groupby(list(keys), dropna=len(entities.columns) == 1).ngroup().fillna(-1).to_numpy(np.int64)
    return replace(subset, group=np.where(codes < 0, len(codes) + np.arange(len(codes)), codes))
