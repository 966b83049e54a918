"""How large a model is, and how long it takes to predict."""

import time
from typing import NamedTuple

import numpy as np
import pandas as pd

from glassboost.errors import DataError
from glassboost.model.model import Model

_MOST_ROWS, _REPEATS, _ENOUGH_SECONDS = 2000, 5, 0.5


class ModelSize(NamedTuple):
    """The numbers of a model's members, trees and nodes, and of the features that its splits read."""

    members: int
    trees: int
    nodes: int
    features: int


class PredictionCost(NamedTuple):
    """The speed of prediction on this computer: in a batch of `rows` rows, and for a single row."""

    rows: int
    rows_a_second: float
    seconds_for_one: float


def model_size(model: Model) -> ModelSize:
    """Count a model's members, trees, nodes and features. A single sequence of trees is one member."""
    nodes = model.forest.nodes
    features = np.count_nonzero(np.bincount(nodes["feature"][nodes["left"] > 0]))
    members = len(model.bag.members) if model.bag else 1
    return ModelSize(members, len(model.forest.starts) - 1, len(nodes), int(features))


def prediction_cost(model: Model, table: pd.DataFrame) -> PredictionCost:
    """Time a model's predictions for the first 2,000 rows of a table, and for its first row alone.

    Each figure is the best of a few tries. It includes encoding the columns and computing the features.
    """
    if not len(batch := table.iloc[:_MOST_ROWS]):
        raise DataError("There are no rows to time the predictions on.")
    exposure = 1.0 if model.task.roles.exposure else None  # the table's own may be missing in some rows

    def least_seconds(rows: pd.DataFrame) -> float:
        tries: list[float] = []
        while len(tries) < _REPEATS and sum(tries[1:]) < _ENOUGH_SECONDS:  # the first also prepares the trees
            began = time.perf_counter()
            model.raw_scores(rows, exposure=exposure)
            tries.append(time.perf_counter() - began)
        return min(tries)

    return PredictionCost(len(batch), len(batch) / least_seconds(batch), least_seconds(batch.iloc[:1]))
