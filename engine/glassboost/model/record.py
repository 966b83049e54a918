"""What a model remembers of its training. Prediction and explanation need none of it."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from glassboost.data.profile import Profile
from glassboost.data.provenance import Provenance
from glassboost.data.schema import Schema
from glassboost.features.base import Feature
from glassboost.model.bag_record import BagRecord
from glassboost.model.forest import Forest
from glassboost.model.history import History
from glassboost.model.task import Task
from glassboost.settings import Settings


@dataclass(frozen=True, eq=False)
class TrainingRecord:
    """How a model was trained.

    Attributes
    ----------
    settings : Settings
        The value of every setting, with the defaults filled in.
    history : History
        The learning curves and the best round.
    provenance : Provenance
        The tables that the model learned from, and how their rows were split.
    profile : Profile or None
        How each column was distributed in the training rows, for `compare_rows`.
    bag : BagRecord or None
        The members, if the model has several.
    earlier_settings : tuple of (int, Settings)
        For a fork, the settings before `settings`, each with the last round that it trained.
    judged : Trained or None
        For a final model from `refit`, what was trained without the held-out rows: see `Model.judged`.
    """

    settings: Settings
    history: History
    provenance: Provenance = field(default_factory=Provenance)
    profile: Profile | None = None
    bag: BagRecord | None = None
    earlier_settings: tuple[tuple[int, Settings], ...] = ()
    judged: "Trained | None" = None


@dataclass(frozen=True, eq=False, repr=False)
class Trained:
    """The fields of a `Model` that its rows decide. A final model shares all others with the judged one.

    `base` and `forest` are as they were trained, without any recalibration.
    """

    task: Task
    schema: Schema
    features: tuple[Feature, ...]
    base: np.ndarray
    forest: Forest
    record: TrainingRecord

    @classmethod
    def of(cls, model: Any) -> "Trained":
        """Return these fields of a `Model`, or of a dict of its fields."""
        values = model if isinstance(model, dict) else vars(model)
        return cls(**{each.name: values[each.name] for each in fields(cls)})
