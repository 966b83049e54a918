"""What each round or tree of a model does with some rows, computed a few rounds at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from glassboost import memory
from glassboost.features.base import Feature
from glassboost.model.forest import Forest
from glassboost.model.predictor import Predictor

_SCORES_AT_ONCE = 2**23


def round_values(
    forest: Forest, features: Sequence[Feature], n_jobs: int | None, encoded: Any, rows: int
) -> Iterator[np.ndarray]:
    """Yield what each round adds to the raw scores of encoded rows, as (outputs, rows)."""
    if not forest.rounds:
        return
    at_once = max(_SCORES_AT_ONCE // max(rows * forest.outputs * forest.steps_before(1), 1), 1)
    for first in range(0, forest.rounds, at_once):
        some = forest.between(first, min(first + at_once, forest.rounds))
        yield from Predictor(some, features, n_jobs).steps(encoded, rows, np.zeros(forest.outputs))[1:]


def leaf_indices(
    forest: Forest, features: Sequence[Feature], n_jobs: int | None, encoded: Any, rows: int
) -> np.ndarray:
    """Return the index of the leaf that each encoded row reaches in each tree, as (rows, trees)."""
    steps = len(forest.round_parameters)
    memory.require(
        4 * steps * forest.outputs * rows, f"Listing the leaves of {rows:,} rows", "Take fewer rows."
    )
    # In this copy each leaf's value is its own index, so a tree's prediction names the leaf.
    numbered = replace(forest.compact(), round_parameters=forest.round_parameters.copy(), members=None)
    numbered.nodes["weight"] = np.arange(len(numbered.nodes)) - numbered.starts[numbered.tree_of]
    numbered.round_parameters["learning_rate"] = 1
    leaves = np.empty((steps, forest.outputs, rows), np.int32)
    for step, values in enumerate(round_values(numbered, features, n_jobs, encoded, rows)):
        leaves[step] = values
    return leaves.reshape(steps * forest.outputs, rows).T
