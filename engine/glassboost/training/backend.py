"""What a `Run` needs from the place where the rows are: a `Backend`, and its `TrainingSetup`.

A run keeps the trees and the learning curves, and decides when to stop. Its backend keeps the rows and their
raw scores, and grows the trees. `booster_state.BoosterState` is the backend for rows in this process, and
`cluster.backend.ClusterBackend` is the one for rows on Dask workers. To add another, write a class with the
members of `Backend`, and pass an instance to `Run` in place of a dataset.
"""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from glassboost.data.profile import Profile
from glassboost.data.provenance import Provenance
from glassboost.data.schema import Schema
from glassboost.features.base import Feature
from glassboost.model.forest import Forest
from glassboost.model.model import Model
from glassboost.model.task import Task
from glassboost.settings import Settings
from glassboost.training.store import TreeStore


@dataclass(frozen=True, eq=False)
class TrainingSetup:
    """What was learned from the rows before the first round. With the trees, it makes a model."""

    task: Task
    schema: Schema
    features: tuple[Feature, ...]  # what the new trees can split on
    base: np.ndarray  # (outputs,): the initial score
    profile: Profile | None
    train_rows: int
    validation_rows: int  # 0 if there are none
    start: Model | None  # the model to add rounds to, with `schema` as its schema
    provenance: Provenance = field(default_factory=Provenance)
    # If set, `start` is an unfinished model of these same rows: its curves carry on, up to this round.
    resumes_until: int | None = None

    @property
    def first_forest(self) -> Forest:
        """The trees that there are before the first new round."""
        return self.start.forest if self.start else Forest.empty(self.task.outputs)

    @property
    def first_feature(self) -> int:
        """The index of `features[0]` in the finished model, where the features of `start` come first."""
        return len(self.start.features) if self.start else 0


class Backend(Protocol):
    """The rows of one run, with their raw scores under the trees so far.

    A run calls `evaluate` once and then `train` repeatedly. It may call `score` after either. Every loss is a
    weighted mean over rows, and a validation loss is NaN if there are no validation rows.
    """

    setup: TrainingSetup
    settings: Settings

    def evaluate(self) -> tuple[float, float]:
        """Compute the gradients and Hessians, and return the training loss and the validation loss."""

    def train(self, store: TreeStore, rounds: int) -> np.ndarray:
        """Train at least one round and at most `rounds`, and add their trees to the store.

        Return the training and validation loss after each round, as (rounds trained, 2).
        """

    def score(self, metric: Any) -> float:
        """Return a metric on the validation rows. Only an interactive run asks for any but `eval_metric`."""
