"""Turns a table and the roles of its columns into a dataset of training, validation and test rows."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from glassboost import memory
from glassboost.data.copies import find_copies
from glassboost.data.dataset import SMALLER, Dataset, Roles, Subset
from glassboost.data.entities import by_entity, identifier_names
from glassboost.data.learning import learn_column
from glassboost.data.names import counted, distinct_names, find_columns, label, listed, match
from glassboost.data.provenance import Provenance, SplitRecord, TableRecord, source_of, table_hash
from glassboost.data.schema import Schema, as_table
from glassboost.data.splits import Split, hold_out, method_for
from glassboost.data.target import has_classes, is_categorical, present_target
from glassboost.data.values import TRUTHS, category_codes, floats, native, spread
from glassboost.errors import DataError

ROLES = ("target", "weight", "group", "time", "exposure", "event")


@memory.guarded("Preparing the table", SMALLER)
def prepare(
    frame: pd.DataFrame,
    roles: Roles,
    split: Split | None = None,
    *,
    validation: pd.DataFrame | None = None,
    test: pd.DataFrame | None = None,
    loss: str | None = None,
    drop_missing_target: bool = False,
) -> Dataset:
    """Give each column of a table its role, and split the rows.

    Parameters
    ----------
    frame : DataFrame
        The table.
    roles : Roles
        The target, and any other columns with a job.
    split : Split, optional
        The shares of the rows to hold out. By default, every row is for training.
    validation, test : DataFrame, optional
        A second table that supplies that subset, in place of its share of `frame`.
    loss : str, optional
        The loss that training will use. It decides whether the split is stratified by class. By default it is
        chosen from the target.
    drop_missing_target : bool, default False
        Whether to leave out rows that have no target. Otherwise they are an error.

    Returns
    -------
    Dataset
        The subsets, for `train`, `Run`, `cross_validate` or `tune`.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[2].path)
    >>> data = gb.prepare(frame, gb.Roles("species"), gb.Split(validation=0.25))
    >>> round(len(data.validation) / len(frame), 2)
    0.25
    """
    frame = named(frame)
    roles = resolve(roles, list(frame.columns))
    train = _subset(frame, roles, drop_missing_target)
    if split is not None:  # each cut copies the rows that are left
        cuts = bool(split.test and test is None) + bool(split.validation and validation is None)
        train.require_copy(int(len(train) * (2 - split.test if cuts == 2 else cuts)))
    tables = {"train": _record(frame, train, roles)}
    held_out: dict[str, Subset] = {}
    for name, table in (("test", test), ("validation", validation)):
        if table is not None:
            try:
                held_out[name] = _subset(_like(named(table), train, roles), roles, drop_missing_target)
            except DataError as error:
                raise DataError(f"In the {name} table: {error}") from error
            tables[name] = _record(named(table), held_out[name], roles)
    split_record = None
    if split is not None:
        stratify = has_classes(train.target, loss, train.is_categorical)
        shares = {"test": split.test, "validation": split.validation}
        shares = {name: share for name, share in shares.items() if share and name not in held_out}
        grouped, entities = by_entity(train, roles) if shares else (train, None)
        split_record = SplitRecord(
            method_for(roles, stratify),
            stratify,
            **vars(split),
            entities=entities.record if entities else None,
        )
        remaining, groups = 1.0, grouped.group
        for name, share in shares.items():
            kept, drawn = hold_out(replace(train, group=groups), share / remaining, stratify, split.seed)
            train, held_out[name] = train.take(kept), train.take(drawn)
            remaining, groups = remaining - share, None if groups is None else groups[kept]
    for name in held_out.keys() & tables.keys():
        tables[name] = replace(tables[name], shared=_shared_rows(train, held_out[name]))
    return Dataset(roles, train, **held_out, provenance=Provenance(tables, split_record))


def in_use(frame: pd.DataFrame, features: Iterable[str], roles: Roles) -> pd.DataFrame:
    """Return the table's features and role columns, under the names given here. Its hash is of these."""
    wanted = list(
        dict.fromkeys([*features, *(n for role in ROLES if (n := getattr(roles, role)) is not None)])
    )
    found = {at: name for name, at in zip(wanted, match(wanted, list(frame.columns)), strict=True) if at >= 0}
    others = [name for at, name in enumerate(frame.columns) if at not in found]
    return frame.drop(columns=others).set_axis([found[at] for at in sorted(found)], axis=1)


def _record(frame: pd.DataFrame, subset: Subset, roles: Roles) -> TableRecord:
    counts = {"rows": len(frame), "no_target": len(frame) - len(subset)}
    digest = table_hash(in_use(frame, subset.features.columns, roles))
    return TableRecord.from_dict(source_of(frame) | counts | {"sha256": digest})


def _shared_rows(train: Subset, other: Subset) -> int:
    """Return how many rows of a second table are copies of training rows."""
    features = pd.concat([train.features, other.features], ignore_index=True)
    rows, originals = find_copies(features, np.concatenate([train.target, other.target]))
    return int(((rows >= len(train)) & (originals < len(train))).sum())


def named(table: Any) -> pd.DataFrame:
    """Return the table as a DataFrame whose column names are distinct strings."""
    frame = as_table(table)
    if not isinstance(frame, pd.DataFrame):
        raise DataError("Roles name columns, so the table must be a DataFrame, not an array.")
    names = distinct_names(frame.columns)
    return frame if names == list(frame.columns) else frame.set_axis(names, axis=1)


def resolve(roles: Roles, names: list[str]) -> Roles:
    """Return the roles with each name spelled as the table spells it. Roles that clash are an error."""

    def spelled(role: str) -> str:
        if isinstance(name := getattr(roles, role), pd.Series | pd.DataFrame | np.ndarray | list):
            raise DataError(
                f"The {role} must be one column's name, not a {type(name).__name__}. "
                "For values apart from the table, use GlassboostClassifier or GlassboostRegressor."
            )
        return names[find_columns([str(name)], names)[0]]

    given = {role: spelled(role) for role in ROLES if getattr(roles, role) is not None}
    for role, name in given.items():
        first = next(other for other in given if given[other] == name)
        if first != role and first != "group" and (first, role) != ("weight", "exposure"):
            raise DataError(f"The column {name!r} cannot be both the {first} and the {role}.")
    ignored = [roles.ignored] if isinstance(roles.ignored, str) else [str(name) for name in roles.ignored]
    return replace(
        roles,
        **given,
        ignored=tuple(names[i] for i in find_columns(ignored, names)),
        same_entities=bool(roles.same_entities),
    )


def feature_names(names: list[str], roles: Roles) -> list[str]:
    """Return the columns with no other job, and the time, whose hour and weekday often matter."""
    others = {getattr(roles, role) for role in ROLES if role != "time"} | set(roles.ignored)
    return [name for name in names if name not in others]


def schema_for_second_table(frame: pd.DataFrame, roles: Roles) -> Schema:
    """Return the schema by which the reader gives a validation or test file's columns the same kinds."""
    frame = named(frame)
    roles = resolve(roles, list(frame.columns))
    return Schema.learn(frame.drop(columns=[name for name in roles.ignored if name != roles.time]))


def _like(frame: pd.DataFrame, train: Subset, roles: Roles) -> pd.DataFrame:
    """Return a second table's columns under the names, and in the order, of the training table's."""
    names = list(frame.columns)
    needed = [name for role in ROLES if (name := getattr(roles, role)) is not None]
    wanted = list(dict.fromkeys([*train.features.columns, *needed]))
    absent = {name for name, index in zip(wanted, match(wanted, names), strict=True) if index < 0}
    # An ID or a constant may be left out, since no model reads it.
    spare = {n for n in absent.difference(needed) if learn_column(n, train.features[n])[0].kind == "unused"}
    present = [name for name in wanted if name not in spare]
    return frame.iloc[:, find_columns(present, names)].set_axis(present, axis=1).reindex(columns=wanted)


def as_subset(
    frame: pd.DataFrame, roles: Roles, drop_missing_target: bool = False, features: Sequence[str] = ()
) -> Subset:
    """Return all of a table's rows as one subset. `features` are kept even if they have a role."""
    frame = named(frame)
    return _subset(frame, resolve(roles, list(frame.columns)), drop_missing_target, features)


def _subset(
    frame: pd.DataFrame, roles: Roles, drop_missing_target: bool, features: Sequence[str] = ()
) -> Subset:
    """Return a table's rows as one subset. The roles must be spelled as the table spells them."""
    target, rows = present_target(frame[roles.target])
    if len(rows) < len(frame):
        if not drop_missing_target:
            lacking = np.setdiff1d(np.arange(len(frame)), rows)
            raise DataError(
                f"The target {roles.target!r} is missing in {counted(len(lacking), 'row')}, first in "
                f"row {lacking[0] + 1:,} (counting from 1). Leave such rows out."
            )
        frame = frame.iloc[rows]
    names = [*feature_names(list(frame.columns), roles), *features]
    if not names:
        raise DataError("No column is left to learn from: every one is ignored or has another role.")
    arrays = {
        role: role_values(role, frame[name], rows)
        for role in ROLES[1:]
        if (name := getattr(roles, role)) is not None
    }
    identifiers = identifier_names(frame.columns.intersection([*names, *roles.ignored]), roles.ignored)
    return Subset(
        frame.drop(columns=frame.columns.difference(names)),
        target,
        rows,
        **arrays,
        identifiers=frame[identifiers] if identifiers else None,
        is_categorical=is_categorical(frame[roles.target]),
    )


def role_values(role: str, column: pd.Series, rows: np.ndarray) -> np.ndarray:
    """Return a role's column as checked numbers: integer codes for a group, and otherwise float64.

    Dates become seconds. `rows` are the rows' positions in their table, for error messages.
    """
    if role == "group":
        values, _ = category_codes(column)
        bad, rule = values < 0, "present"
    elif role == "event":
        codes, labels = category_codes(column)
        values = spread([TRUTHS.get(each.lower(), np.nan) for each in labels], codes, np.nan)
        bad, rule = np.isnan(values), "1 or 0, yes or no, or true or false"
    elif role == "time":
        if isinstance(column.dtype, pd.DatetimeTZDtype):
            column = column.dt.tz_convert("UTC")
        elif isinstance(column.dtype, pd.CategoricalDtype):
            column = column.cat.codes.where(column.notna()) if column.cat.ordered else column.astype(object)
        described, values = learn_column("", column)
        is_text = described.kind in ("category", "unused") and native(column).dtype.kind == "O"
        bad, rule = ~np.isnan(values) & is_text, "a date or a number"  # rows with no time count as earliest
    else:
        values = floats(
            pd.to_numeric(native(column), errors="coerce") if column.dtype.kind == "O" else column
        )
        bad = ~np.isfinite(values) | (values < 0 if role == "weight" else values <= 0)
        rule = "a number of at least 0" if role == "weight" else "a number above 0"
    if bad.any():
        value = column.iloc[bad.argmax()]
        raise DataError(
            f"The {role} {column.name!r} must be {rule} in every row, but row {rows[bad.argmax()] + 1:,} "
            f"(counting from 1) has {'no value' if pd.isna(value) else listed([label(value)])}."
        )
    return values.astype(np.int64 if role == "group" else np.float64)
