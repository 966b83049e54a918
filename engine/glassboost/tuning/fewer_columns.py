"""What it takes to train without some of a dataset's columns."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from glassboost.data.dataset import Dataset
from glassboost.data.entities import by_entity
from glassboost.data.splits import hold_out
from glassboost.training.constraints import constraints_without

_SPLIT_ANEW = (
    "Without those columns some rows are equal, and a split keeps equal rows together, so the rows are split "
    "anew. Most of the new held-out rows helped to choose the columns, which flatters their score a little."
)


def settings_without(given: dict[str, Any], dataset: Dataset, dropped: Iterable[str]) -> dict[str, Any]:
    """Return the given settings for training without some of a dataset's columns."""
    return given | constraints_without(given, list(dataset.train.features.columns), set(dropped))


def split_warning(dataset: Dataset, dropped: Iterable[str]) -> str:
    """Return a warning if a model without these columns gets another split than the dataset's, or else "".

    A split keeps equal rows together, and rows that differ only in the dropped columns become equal.
    """
    if (record := dataset.provenance.split) is None or not (record.validation or record.test):
        return ""
    rows = dataset.pooled(tuple(dataset.provenance.drawn))
    fewer = replace(rows, features=rows.features.drop(columns=list(dropped)))
    before, after = (
        hold_out(by_entity(each, dataset.roles)[0], 0.5, record.stratify, record.seed)[1]
        for each in (rows, fewer)
    )
    return _SPLIT_ANEW * (not np.array_equal(before, after))
