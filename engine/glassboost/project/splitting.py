"""Split assignments: for each row of a table, the number of the subset that it is in.

A project file keeps them, since another version of NumPy may draw other rows from the same seed.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.dataset import SUBSETS, Dataset
from glassboost.data.prepare import prepare
from glassboost.errors import DataError


def assignment_of(dataset: Dataset) -> np.ndarray:
    """Return, for each row of the training table: 1 for training, 2 validation, 3 test and 0 left out."""
    assignment = np.zeros(dataset.provenance.tables["train"].rows, np.uint8)
    for name in dataset.provenance.drawn:
        assignment[dataset.subsets[name].rows] = SUBSETS.index(name) + 1
    return assignment


def with_assignment(dataset: Dataset, frame: pd.DataFrame, assignment: np.ndarray) -> Dataset:
    """Return the dataset with the rows of its training table, `frame`, split as `assignment` says."""
    if np.array_equal(assignment, assignment_of(dataset)):
        return dataset
    whole = prepare(
        frame,
        dataset.roles,
        drop_missing_target=True,
        formulas=dataset.shaping.texts,
        where=dataset.shaping.where,
    ).train
    subsets: dict[str, Any] = {
        name: whole.take(np.flatnonzero(assignment[whole.rows] == SUBSETS.index(name) + 1))
        for name in dataset.provenance.drawn
    }
    if not all(subsets.values()):
        raise DataError("The saved split leaves one of its subsets without rows.")
    return replace(dataset, **subsets)
