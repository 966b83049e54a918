"""Matches another library's model to a table: its target, its columns and the labels of its classes.

Such a model does not know its target's name, and may know its columns and classes only by number.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.dataset import Roles
from glassboost.data.names import counted, find_columns, listed, match_once
from glassboost.data.shaping import NO_SHAPING, Shaping
from glassboost.data.target import class_codes, class_places, present_target
from glassboost.errors import DataError, SettingError
from glassboost.explain.encoded import labelled
from glassboost.model.model import Model

SAMPLED_ROWS = 20_000  # that are predicted, to check the columns and the order of the classes
NO_TARGET = "Choose the column that the model predicts."
IN_ORDER = "The model knows its columns only by position, so they are taken in the table's order."


@dataclass(frozen=True, eq=False)
class Matching:
    """What in a table stands for each part of a model. `match_table` gives it.

    Attributes
    ----------
    target : str or None
        The column that the model predicts.
    columns : tuple of str or None
        The table's name for each of the model's columns, or None where none was found.
    classes : tuple
        The label of each of the model's classes, from class 0 on. It is empty until the rest fits.
    model : Model or None
        The model with those names, or None if it does not fit the table.
    problem : str
        Why it does not fit.
    target_doubt, column_doubt, class_doubt : str
        Why someone must confirm each of these, or "" if it is given or evident.
    """

    target: str | None
    columns: tuple[str | None, ...]
    classes: tuple[Any, ...] = ()
    model: Model | None = None
    problem: str = ""
    target_doubt: str = ""
    column_doubt: str = ""
    class_doubt: str = ""

    @property
    def question(self) -> str:
        """The problem, or else the doubts. It is empty if the model can be used as it is."""
        return self.problem or " ".join(
            filter(None, [self.target_doubt, self.column_doubt, self.class_doubt])
        )


def match_table(
    model: Model,
    table: pd.DataFrame,
    roles: Roles | None,
    columns: Sequence[str | None] | None = None,
    classes: Sequence[Any] | None = None,
    shaping: Shaping = NO_SHAPING,
) -> Matching:
    """Match a model to a table, which has the columns of any formulas in `shaping`.

    `roles` names the target, or is None where that is not known. `columns` and `classes` are worked out
    unless they are given. A mismatch raises nothing: the result says what it is.
    """
    target = roles.target if roles else None
    found = Matching(target, tuple(columns or ()))
    try:
        if columns is None:
            found = _guess_columns(model, list(table.columns), roles)
        if roles is None and not model.schema.named:  # the columns follow from that
            raise DataError(NO_TARGET)
        named = _named(model, table, found, shaping)
        if roles is None:
            raise DataError(NO_TARGET)
        find_columns([roles.target], list(table.columns))
        # An exposure is not taken over, since the model may have been trained without one.
        event = roles.event if model.loss.needs == "event" else None
        named = named.with_target(Roles(roles.target, roles.weight, roles.group, event=event))
        if (role := model.loss.needs) and getattr(roles, role) is None:
            raise DataError(f"To score this model, a column needs the role {role}.")
        if model.classes is None:
            named.task.targets(labelled(named, table))
            return replace(found, model=named)
        labels, doubt = _class_labels(named, table, classes)
        found = replace(found, classes=labels, class_doubt=doubt)
        return replace(found, model=named.with_classes(labels))
    except (DataError, SettingError) as error:
        return replace(found, problem=str(error))


def with_columns(model: Model, names: Sequence[str]) -> Model:
    """Return the model with these names for its columns, in their order."""
    columns = model.schema.columns
    if len(names) != len(columns):
        raise DataError(f"The model has {counted(len(columns), 'column')}, but {len(names):,} were named.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(f"{listed(repeated[:1])} cannot stand for more than one of the model's columns.")
    renamed = tuple(replace(column, name=name) for column, name in zip(columns, names, strict=True))
    new_names = dict(zip(model.schema.names, names, strict=True))
    wording = tuple(replace(phrase, column=new_names[phrase.column]) for phrase in model.wording)
    return replace(model, schema=replace(model.schema, columns=renamed, named=True), wording=wording)


def _guess_columns(model: Model, names: list[str], roles: Roles | None) -> Matching:
    """Find the model's columns by name or, if they have no names, take the table's in their order."""
    target, width = roles.target if roles else None, len(model.schema.columns)
    if model.schema.named:
        places = match_once(model.schema.names, names)
        return Matching(target, tuple(names[place] if place >= 0 else None for place in places))
    others = [name for name in names if name != target]
    if len(others) == width:
        return Matching(target, tuple(others), column_doubt=IN_ORDER)
    idle: Collection[str | None] = (*roles.ignored, roles.weight, roles.group, roles.event) if roles else ()
    features = [name for name in others if name not in idle]
    if len(features) == width:
        return Matching(target, tuple(features), column_doubt=IN_ORDER)
    return Matching(target, (None,) * width)


def _named(model: Model, table: pd.DataFrame, found: Matching, shaping: Shaping) -> Model:
    """Return the model with the table's names and formulas, after checking that it can read the values."""
    if None in found.columns and not model.schema.named:
        raise DataError(
            f"The model knows its {counted(len(found.columns), 'column')} only by position, and the table "
            f"has {table.shape[1]:,} with its target. Say which is which."
        )
    chosen = dict(enumerate(found.columns))
    if absent := [each.name for index, each in model.schema.inputs.items() if chosen[index] is None]:
        raise DataError(f"The table lacks {counted(len(absent), 'column')} of the model: {listed(absent)}.")
    used = [name or own for name, own in zip(found.columns, model.schema.names, strict=True)]
    named = with_columns(model, used)
    sample = table.iloc[_sampled(len(table))]
    try:
        named.schema.encode(sample)
    except DataError as error:
        raise DataError(f"{error} The table must be encoded as it was for training.") from error
    for name, unseen in named.schema.unseen(sample).items():
        column = named.schema.columns[used.index(name)]
        # CatBoost keeps only the categories that it splits on, which may be none.
        if sum(unseen.values()) == sample[name].count() and len(unseen) > 1 and not column.hashes:
            raise DataError(
                f"The model knows none of the values of {name!r}, such as {listed(list(unseen), 2)}. "
                f"It has {listed(column.categories, 2)}."
            )
    needed = {*used, found.target, *shaping.reads(*used, found.target)}
    if formulas := [each for each in shaping.formulas if each.name in needed]:
        own = Shaping.learn(table.drop(columns=list(shaping.by_name)), formulas)
        return replace(named, schema=replace(named.schema, shaping=own))
    return named


def _class_labels(
    model: Model, table: pd.DataFrame, given: Sequence[Any] | None
) -> tuple[tuple[Any, ...], str]:
    """Return the target's label for each of the model's classes, and why that is in doubt, if it is."""
    own = model.task.numbered.tolist()
    values, rows = present_target(table[model.target])
    codes, found = class_codes(values)
    labels, wanted = found.tolist(), own if given is None else list(given)
    places = class_places(labels, wanted)
    if -1 not in places:
        # The table's spelling wins, so that True stays True. A class that it lacks cannot take part in that.
        spelled = dict(zip(places, labels, strict=True))
        return tuple(map(spelled.get, range(len(wanted))) if len(spelled) == len(wanted) else wanted), ""
    if given is not None or len(labels) != len(own):
        raise DataError(
            f"The model has {len(wanted):,} classes, {listed(wanted)}, but "
            f"{model.target!r} has {counted(len(labels), 'value')}: {listed(labels)}."
        )
    drawn = np.union1d(_sampled(len(rows)), np.unique(codes, return_index=True)[1])
    numbers = _best_numbers(model.raw_scores(table.iloc[rows[drawn]]), codes[drawn])
    ordered = tuple(labels[place] for place in np.argsort(numbers))
    if list(ordered) == labels:  # as scikit-learn's LabelEncoder numbers them, and the rows agree
        return ordered, ""
    return ordered, (
        f"The model's file does not say which class is which. Its predictions suggest {listed(ordered)}, in "
        "that order, which is not the usual sorted one."
    )


def _best_numbers(raw: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return the class number of each label, so that no exchange of two would raise their rows' raw scores.

    `raw` is (outputs, rows), and `codes` has each row's label. The search starts from the sorted order.
    """
    raw = raw if len(raw) > 1 else np.vstack([-raw, raw])
    means = np.array([np.bincount(codes, scores) for scores in raw]).T / np.bincount(codes)[:, None]
    numbers = np.arange(len(raw))
    while True:
        changes = means[:, numbers] - np.diag(means[:, numbers])[:, None]  # if a label took another's number
        gains = changes + changes.T
        first, second = divmod(int(gains.argmax()), len(raw))
        if not gains[first, second] > 1e-9:
            return numbers
        numbers[[first, second]] = numbers[[second, first]]


def _sampled(rows: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(rows, min(rows, SAMPLED_ROWS), replace=False))
