"""The checks behind `describe`. Each yields findings about what could mislead a table's user."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from glassboost.data.copies import find_copies
from glassboost.data.dataset import Dataset, Roles
from glassboost.data.entities import describe_entities
from glassboost.data.finding import Finding
from glassboost.data.identifiers import counts_rows
from glassboost.data.names import counted, label, listed
from glassboost.data.shaping import Shaping
from glassboost.data.splits import METHODS
from glassboost.data.target import distinct_codes
from glassboost.data.target_leaks import refuse_leaks
from glassboost.data.values import is_whole
from glassboost.errors import DataError

_RARE = 10  # rows
_GIVES_AWAY = {True: 0.95, False: 0.985}  # for classes and for numbers, where honest columns come closer
_CODE = re.compile(r"-?9{2,}8?(\.9+)?|-[19]|-[1-9]00+|-([78])\2+")


def about_counter(name: str, values: np.ndarray) -> Iterator[Finding]:
    """Yield a finding if a column seems only to number the rows."""
    if counts_rows(values):
        yield Finding(
            f"{name!r} goes up by one from row to row. If it only numbers the rows, ignore it.", name
        )


def about_missing_codes(codes: dict[str, str | None], target: str | None) -> Iterator[Finding]:
    """Yield findings about numbers that may stand for missing, given each column's code or None.

    A code that many columns share is one finding. One in the target is a warning.
    """
    for code in dict.fromkeys(filter(None, codes.values())):
        names = sorted((name for name in codes if codes[name] == code), key=lambda name: name != target)
        for some in [names] if len(names) > 3 else [[name] for name in names]:
            text = f"In {listed(some, 3)}, {code} is common and far from the other values."
            column = some[0] if len(some) == 1 else None
            advice = "If it means missing, mark it so."
            yield Finding(f"{text} {advice}", column, "warning" if target in some else "note", code)


def about_leak(name: str, strength: float | None, has_classes: bool) -> Iterator[Finding]:
    """Yield a warning if one column alone predicts the target almost perfectly."""
    if strength is not None and strength >= _GIVES_AWAY[has_classes]:
        text = (
            f"{name!r} alone gives the target away. If it is not known yet when the prediction is needed, "
            "ignore it: the model would score well here and fail in use."
        )
        yield Finding(text, name, "warning")


def about_leaking_formula(name: str, roles: Roles, shaping: Shaping) -> Iterator[Finding]:
    """Yield a warning if training would refuse this column as a feature, since it reads the outcome."""
    try:
        if name in shaping.by_name:
            refuse_leaks([name], roles, shaping)
    except DataError as error:
        yield Finding(str(error), name, "warning")


def about_target(
    name: str, target: np.ndarray, missing: int, classes: tuple, counts: tuple
) -> Iterator[Finding]:
    """Yield findings about missing targets, and about too few, too many or too rare classes."""
    if missing:
        yield Finding(
            f"Left out for having no value in {name!r}: {counted(missing, 'row')}.", name, "warning"
        )
    distinct = len(classes) or len(pd.unique(target))
    rare = [label(each) for each, count in zip(classes, counts, strict=True) if count < _RARE]
    if distinct < 2:
        yield Finding(f"The target {name!r} never varies, so there is nothing to learn.", name, "warning")
    elif len(classes) > max(len(target) / 2, 20):
        text = f"The target {name!r} has {distinct:,} classes. Is it an ID, or free text?"
        yield Finding(text, name, "warning")
    elif rare:
        text = f"Classes with fewer than {_RARE} rows are too rare to learn or to judge: {listed(rare)}."
        yield Finding(text, name, "warning")
    elif classes and min(counts) < len(target) / 100:
        rarest = listed([label(classes[counts.index(min(counts))])])
        text = f"Only {min(counts) / len(target):.2%} of the rows are {rarest}, so accuracy says little."
        yield Finding(text, name)
    elif not classes and distinct <= 10 < len(target) / 3 and is_whole(target):
        text = f"{name!r} is taken as a quantity. If its {distinct} values are classes, set loss to softmax."
        yield Finding(text, name)


def about_split(dataset: Dataset, has_classes: bool) -> Iterator[Finding]:
    """Yield the sizes of the subsets, and warnings about what would bias the held-out scores."""
    train, roles = dataset.train, dataset.roles
    tables, split = dataset.provenance.tables, dataset.provenance.split
    held_out = {
        name: subset for name in ("validation", "test") if (subset := getattr(dataset, name)) is not None
    }
    if not held_out:
        return
    sizes = ", ".join(f"{len(subset):,} for {name}" for name, subset in held_out.items())
    was_split = any(name not in tables for name in held_out)
    how = METHODS.get(split.method, "").format(**vars(roles)) if split and was_split else ""
    yield Finding(f"{counted(len(train), 'row')} are for training, {sizes}{how and '; split '}{how}.")
    if spans := [
        f"{name.replace('train', 'training')} {span}"
        for name, each in dataset.subsets.items()
        if (span := each.time_span)
    ]:
        yield Finding(f"In {roles.time!r}, the rows cover: {'; '.join(spans)}.")
    if entities := dataset.provenance.entities:
        yield Finding(describe_entities(*entities), level="warning")
    for name, subset in held_out.items():
        table = tables.get(name)
        if table and (filtered := sum(table.filtered)):
            yield Finding(f"Left out of the {name} table by the filters: {counted(filtered, 'row')}.")
        if table and (lacking := table.no_target):
            yield Finding(f"Left out of the {name} table for having no target: {counted(lacking, 'row')}.")
        if has_classes:
            known = {label(each) for each in distinct_codes(train.target)[1]}
            if new := sorted({label(each) for each in distinct_codes(subset.target)[1]} - known):
                text = f"The {name} rows have classes that no training row has: {listed(new)}."
                yield Finding(text, roles.target, "warning")
        if table and (shared := table.shared):
            text = (
                f"{counted(shared, 'row')} of the {name} table also train the model, so its score flatters."
            )
            yield Finding(text, level="warning")
    if was_split and train.time is not None and (timeless := int(np.isnan(train.time).sum())):
        text = (
            f"Rows with no value in {roles.time!r} count as the earliest, and train the model: {timeless:,}."
        )
        yield Finding(text, roles.time, "warning")


def about_copies(features: pd.DataFrame, target: np.ndarray) -> Iterator[Finding]:
    """Yield a finding if some rows are copies of others."""
    rows, originals = find_copies(features, target)
    if copies := int((rows != originals).sum()):
        yield Finding(f"Copies of an earlier row: {copies:,}. A random split keeps each beside its original.")


def missing_code(sample: np.ndarray) -> str | None:
    """Return a number such as -999 that seems to mean missing, or None.

    It must be common, and lie far from the rest or be the only negative value.
    """
    values, counts = np.unique(sample[np.isfinite(sample)], return_counts=True)
    if len(values) < 8:
        return None
    for end, rest in ((0, values[1:]), (-1, values[:-1])):
        gap = abs(values[end] - rest[end])
        is_apart = gap > (rest[-1] - rest[0]) / 2 or values[end] < -1 < 0 <= rest[0]
        if is_apart and counts[end] >= max(3, len(sample) / 500) and _CODE.fullmatch(label(values[end])):
            return label(values[end])
    return None
