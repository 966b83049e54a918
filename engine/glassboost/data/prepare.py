"""Turns a table and the roles of its columns into a dataset of training, validation and test rows."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from glassboost import memory
from glassboost.data.copies import find_copies
from glassboost.data.dataset import SMALLER, Dataset, Roles, Subset
from glassboost.data.declared_categories import with_categories
from glassboost.data.entities import by_entity, identifier_names
from glassboost.data.init_scores import init_score_array
from glassboost.data.learning import learn_column
from glassboost.data.names import counted, distinct_names, find_columns, label, listed, match
from glassboost.data.provenance import Provenance, SplitRecord, TableRecord, source_of, table_hash
from glassboost.data.schema import Schema, as_table
from glassboost.data.shaping import NO_SHAPING, Shaping
from glassboost.data.splits import Split, hold_out, method_for
from glassboost.data.steps import Formulas, Where
from glassboost.data.target import has_classes, is_categorical, present_target
from glassboost.data.target_leaks import refuse_leaks, with_outcome_ignored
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
    formulas: Formulas = None,
    where: Where = None,
    categorical_features: Any = None,
    init_score: Any = None,
    validation_init_score: Any = None,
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
    formulas : dict of str to str, optional
        Columns to compute, by name, as in ``{"dti": "Debt / Income"}``. Each can be given a role.
    where : str or list of str, optional
        Conditions, such as "Age >= 21". Rows that fail one are left out of every subset.
    categorical_features : list, optional
        Columns of numbers to treat as categories: their names, their positions among the features, or a
        boolean for each feature.
    init_score, validation_init_score : array of shape (rows,) or (rows, classes), optional
        For each row of `frame` and of `validation`, a raw score from elsewhere, to which the trees add.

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
    shaping = Shaping.learn(frame, formulas, where)
    roles = resolve(roles, names := [*frame.columns, *shaping.by_name])
    roles = with_outcome_ignored(roles, shaping)
    refuse_leaks(feature_names(names, roles), roles, shaping)
    if validation is None and validation_init_score is not None:
        raise DataError("validation_init_score needs a validation table.")
    train, record = _chosen_rows(frame, roles, shaping, drop_missing_target, init_score)
    train = replace(train, features=with_categories(train.features, categorical_features))
    if split is not None:  # each cut copies the rows that are left
        cuts = bool(split.test and test is None) + bool(split.validation and validation is None)
        train.require_copy(int(len(train) * (2 - split.test if cuts == 2 else cuts)))
    tables = {"train": record}
    held_out: dict[str, Subset] = {}
    for name, table, scores in (("test", test, None), ("validation", validation, validation_init_score)):
        if table is not None:
            try:
                held_out[name], tables[name] = _chosen_rows(
                    named(table), roles, shaping, drop_missing_target, scores, like=train
                )
            except DataError as error:
                raise DataError(f"In the {name} table: {error}") from error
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
    return Dataset(roles, train, **held_out, provenance=Provenance(tables, split_record), shaping=shaping)


def in_use(
    frame: pd.DataFrame, features: Iterable[str], roles: Roles, shaping: Shaping = NO_SHAPING
) -> pd.DataFrame:
    """Return the raw columns behind the features and the roles, under the names given here.

    A table's hash is of these. A formula's own values could differ in the last bit on another machine.
    """
    wanted = shaping.raw_names([*features, *_with_a_role(roles)])
    found = {at: name for name, at in zip(wanted, match(wanted, list(frame.columns)), strict=True) if at >= 0}
    others = [name for at, name in enumerate(frame.columns) if at not in found]
    return frame.drop(columns=others).set_axis([found[at] for at in sorted(found)], axis=1)


def _with_a_role(roles: Roles) -> list[str]:
    """Return the names of the target, the weight and the other columns that have a role of their own."""
    return [name for role in ROLES if (name := getattr(roles, role)) is not None]


def _chosen_rows(
    frame: pd.DataFrame,
    roles: Roles,
    shaping: Shaping,
    drop_missing_target: bool,
    init_score: Any,
    like: Subset | None = None,
) -> tuple[Subset, TableRecord]:
    """Return the rows of a table that meet the filters, and its record. A second table is made `like` one."""
    shaped, rows, filtered = frame, None, tuple[int, ...]()
    if shaping:
        shaping.require(frame, shaping.filters)
        values = shaping.values(frame)
        needed = [*like.features.columns, *_with_a_role(roles)] if like is not None else ()
        shaped = shaping.add_to(frame, needed, values)
        is_kept, filtered = shaping.filtered(values, len(frame), shaping.filters)
        if len(frame) and not is_kept.any():
            last = shaping.filters[np.flatnonzero(filtered)[-1]]
            raise DataError(f"No row is left after {last.subject}.")
        rows = None if is_kept.all() else np.flatnonzero(is_kept)
    shaped = shaped if like is None else _like(shaped, like, roles)
    subset = _subset(shaped, roles, drop_missing_target, shaping, rows=rows)
    if init_score is not None:
        subset = replace(subset, init_score=init_score_array(init_score, len(frame))[subset.rows])
    record = {
        "rows": len(frame),
        "no_target": len(frame) - sum(filtered) - len(subset),
        "filtered": filtered,
        "sha256": table_hash(in_use(frame, subset.features.columns, roles, shaping)),
    }
    return subset, TableRecord.from_dict(source_of(frame) | record)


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

    given: dict[str, Any] = {role: spelled(role) for role in ROLES if getattr(roles, role) is not None}
    for role, name in given.items():
        first = next(other for other in given if given[other] == name)
        if first != role and first != "group" and (first, role) != ("weight", "exposure"):
            raise DataError(f"The column {name!r} cannot be both the {first} and the {role}.")
    for role, wanted in (("ignored", roles.ignored), ("keep", roles.keep)):
        places = find_columns([wanted] if isinstance(wanted, str) else [*map(str, wanted)], names)
        given[role] = tuple(names[place] for place in places)
    return replace(roles, **given, same_entities=bool(roles.same_entities))


def feature_names(names: list[str], roles: Roles) -> list[str]:
    """Return the columns with no other job, and the time, whose hour and weekday often matter."""
    others = {getattr(roles, role) for role in ROLES if role != "time"} | set(roles.ignored)
    return [name for name in names if name not in others]


def schema_for_second_table(
    frame: pd.DataFrame, roles: Roles, formulas: Formulas = None, where: Where = None
) -> Schema:
    """Return the schema by which the reader gives a validation or test file's columns the same kinds."""
    frame = named(frame)
    shaping = Shaping.learn(frame, formulas, where)
    roles = with_outcome_ignored(resolve(roles, [*frame.columns, *shaping.by_name]), shaping)
    ignored = [name for name in roles.ignored if name != roles.time]
    return replace(Schema.learn(frame.drop(columns=frame.columns.intersection(ignored))), shaping=shaping)


def _like(frame: pd.DataFrame, train: Subset, roles: Roles) -> pd.DataFrame:
    """Return a second table's columns under the names, and in the order, of the training table's."""
    names = list(frame.columns)
    needed = [*_with_a_role(roles), *(() if train.sources is None else train.sources.columns)]
    wanted = list(dict.fromkeys([*train.features.columns, *needed]))
    absent = {name for name, index in zip(wanted, match(wanted, names), strict=True) if index < 0}
    # An ID or a constant may be left out, since no model reads it.
    spare = {n for n in absent.difference(needed) if learn_column(n, train.features[n])[0].kind == "unused"}
    present = [name for name in wanted if name not in spare]
    return frame.iloc[:, find_columns(present, names)].set_axis(present, axis=1).reindex(columns=wanted)


def as_subset(
    frame: pd.DataFrame,
    roles: Roles,
    drop_missing_target: bool = False,
    features: Sequence[str] = (),
    shaping: Shaping = NO_SHAPING,
) -> Subset:
    """Return all of a table's rows as one subset, whatever the filters say.

    `features` are kept even if they have a role.
    """
    frame = shaping.add_to(named(frame), _with_a_role(roles))
    roles = resolve(replace(roles, keep=()), list(frame.columns))
    return _subset(frame, roles, drop_missing_target, shaping, features)


def _subset(
    frame: pd.DataFrame,
    roles: Roles,
    drop_missing_target: bool,
    shaping: Shaping,
    features: Sequence[str] = (),
    rows: np.ndarray | None = None,
) -> Subset:
    """Return a table's rows, or those at the positions `rows`, as one subset.

    The table must have its formula columns already, and the roles must be spelled as it spells them.
    """
    column = frame[roles.target] if rows is None else frame[roles.target].iloc[rows]
    target, present = present_target(column)
    if len(present) < len(column) and not drop_missing_target:
        lacking = np.setdiff1d(np.arange(len(column)), present)
        raise DataError(
            f"The target {roles.target!r} is missing in {counted(len(lacking), 'row')}, first in row "
            f"{(lacking if rows is None else rows[lacking])[0] + 1:,} (counting from 1). Leave such rows out."
        )
    rows = present if rows is None else rows[present]
    frame = frame if len(rows) == len(frame) else frame.iloc[rows]
    names = [*feature_names(list(frame.columns), roles), *features]
    if not names:
        raise DataError("No column is left to learn from: every one is ignored or has another role.")
    arrays = {
        role: role_values(role, frame[name], rows)
        for role in ROLES[1:]
        if (name := getattr(roles, role)) is not None
    }
    identifiers = identifier_names(frame.columns.intersection([*names, *roles.ignored]), roles.ignored)
    sources = frame.columns.intersection([each.name for each in shaping.sources_of(*names)]).difference(names)
    return Subset(
        frame.drop(columns=frame.columns.difference(names)),
        target,
        rows,
        **arrays,
        identifiers=frame[identifiers] if identifiers else None,
        is_categorical=is_categorical(frame[roles.target]),
        sources=frame[sources] if len(sources) else None,
        time_column=None if roles.time is None else frame[[roles.time]],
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
        is_text = described.kind not in ("number", "date") and native(column).dtype.kind == "O"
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
