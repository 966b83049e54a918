"""What a model predicts: its loss, its classes, and how rows' targets are put to the loss."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.dataset import Roles, Subset
from glassboost.data.names import counted, distinct_names, label, listed
from glassboost.data.target import class_codes, class_places, distinct_codes, positive_index
from glassboost.errors import DataError, SettingError
from glassboost.losses import LOSSES, Loss, Targets
from glassboost.losses.quantiles import Quantiles
from glassboost.settings import Settings

MOST_CLASSES = 1000
MOST_COST = 1e12
_SIGNS = (np.array([[1.0], [-1.0]]), np.array([[-1.0], [1.0]]))  # by the place of the positive class


@dataclass(frozen=True, eq=False)
class Task:
    """What a model predicts: its loss, the roles of the columns and, for classification, the classes."""

    loss: Loss
    roles: Roles
    classes: np.ndarray | None = None  # sorted
    positive: int = 1  # which of two classes the raw score points to
    has_init_score: bool = False  # whether the trees were trained to add to raw scores from elsewhere

    @classmethod
    def learn(cls, subset: Subset, roles: Roles, settings: Settings) -> "Task":
        """Return the task for these training rows, after checking that their roles suit the loss."""
        loss = make_loss(settings.loss_name, settings)
        if loss.needs and getattr(subset, loss.needs) is None:
            raise DataError(f"The loss {loss.name} needs a column with the role {loss.needs}.")
        if subset.exposure is not None and loss.task != "count":
            raise SettingError(f"An exposure needs the loss poisson, gamma or tweedie, not {loss.name}.")
        if subset.event is not None and loss.task != "survival":
            raise SettingError(f"An event column needs the loss cox, not {loss.name}.")
        has_init_score = subset.init_score is not None
        if not loss.has_classes:
            return cls(loss, roles, has_init_score=has_init_score)
        classes = find_classes(subset.target, roles.target)
        positive = positive_index(classes, roles.positive_class) if loss.task == "binary" else 1
        return cls(loss, roles, classes, positive, has_init_score)

    @property
    def outputs(self) -> int:
        """The number of raw scores for a row: one for each of many classes or quantiles, or else 1."""
        if self.classes is not None and self.loss.task == "multiclass":
            return len(self.classes)
        return len(self.loss.quantiles) or 1

    @property
    def output_names(self) -> list[str]:
        """The class or the quantile of each output, as text; empty if there is only one."""
        if self.classes is None:
            return [f"{each:.15g}" for each in self.loss.quantiles]
        return list(map(label, self.classes)) if self.outputs > 1 else []

    @property
    def numbered(self) -> np.ndarray:
        """The classes in the order in which the loss numbers them: of two, the positive one is 1."""
        assert self.classes is not None
        return self.classes[::-1] if self.outputs == 1 and self.positive == 0 else self.classes

    def with_roles(self, target: str | Roles, features: Sequence[str]) -> "Task":
        """Return the task of an imported model, which reads the columns `features`, with the user's roles."""
        roles = target if isinstance(target, Roles) else replace(self.roles, target=target)
        if not isinstance(roles.target, str):
            raise SettingError(f"The target must be the name of a column, not {target!r}.")
        if roles.target in features:
            raise SettingError(
                f"The model reads {roles.target!r} as a feature, so that cannot be its target."
            )
        if roles.exposure is not None and self.loss.task != "count":
            raise SettingError(f"An exposure needs the loss poisson, gamma or tweedie, not {self.loss.name}.")
        if roles.positive_class is not None:
            raise SettingError("An imported model's positive class is the second of its classes.")
        return replace(self, roles=roles)

    def with_classes(self, labels: Any) -> tuple["Task", np.ndarray]:
        """Return the task with a new label for each of `numbered`, and the old place of each new class."""
        given = pd.Series(list(labels) if np.ndim(labels) == 1 else []).to_numpy()
        order, classes = np.zeros(0, np.intp), given
        if len(given) and not pd.isna(given).any():
            order, classes = class_codes(given)
        if not len(given) == len(classes) == len(self.numbered):
            raise SettingError(f"classes must be {len(self.numbered):,} different labels, not {labels!r}.")
        positive = int(order[1]) if self.outputs == 1 else 1
        return replace(self, classes=classes, positive=positive), np.argsort(order)

    def class_numbers(self, target: np.ndarray) -> np.ndarray:
        """Return each row's index among the sorted classes, or −1 for an unknown class."""
        assert self.classes is not None
        if target.dtype == self.classes.dtype and target.dtype.kind in "iub":
            places = np.searchsorted(self.classes[:-1], target)
            return np.where(self.classes[places] == target, places, -1)
        codes, found = distinct_codes(target)
        return np.array(class_places(found, self.classes), np.intp)[codes]

    def without_unseen_classes(self, subset: Subset) -> Subset:
        """Return the rows without those of classes that training never saw, and warn of any left out."""
        if self.classes is None or (known := self.class_numbers(subset.target) >= 0).all():
            return subset
        unknown = f"{listed(pd.unique(subset.target[~known]))}, which the training rows lack"
        if known.sum() < len(known) / 2 or pd.isna(subset.target).any():
            raise DataError(f"The held-out rows have the class {unknown}. Those have {listed(self.classes)}.")
        warnings.warn(
            f"Scores leave out {counted(int((~known).sum()), 'row')} of the class {unknown}.", stacklevel=2
        )
        return subset.take(np.flatnonzero(known))

    def targets(self, subset: Subset) -> Targets:
        """Return the rows' targets as the numbers that the loss takes, with their weights and offsets."""
        for role in filter(None, (self.loss.needs, self.roles.exposure and "exposure")):
            if getattr(subset, role) is None:
                raise DataError(f"These rows have no {role}, which the loss {self.loss.name} needs.")
        if self.has_init_score and subset.init_score is None:
            raise DataError(
                "The model is trained with an init_score, so any rows that it is measured on or learns from "
                "need one too. To mean none, give 0."
            )
        if self.classes is None:
            values = _numbers(subset, self.roles.target, self.loss)
        else:
            numbers = self.class_numbers(subset.target)
            if (numbers < 0).any():
                raise DataError(
                    f"The target {self.roles.target!r} must be one of {listed(self.classes)}, "
                    f"but {_row_has(subset, numbers < 0)}."
                )
            values = (numbers == self.positive if self.outputs == 1 else numbers).astype(np.float64)
        offset = None if subset.exposure is None else np.log(subset.exposure)
        weight = None if subset.weight is None else np.ascontiguousarray(subset.weight, np.float64)
        init_score = None if subset.init_score is None else self.checked_init_score(subset.init_score)
        return Targets(values, weight, offset, subset.group, subset.event, self.outputs, init_score)

    def checked_init_score(self, scores: np.ndarray) -> np.ndarray:
        """Return init scores from `init_score_array` as (rows, outputs), if this task can take them."""
        if not self.has_init_score:
            raise DataError("The model is trained without an init_score, so these rows cannot have one.")
        if scores.shape[1] == self.outputs:
            return scores
        if scores.any():
            noun = "quantiles" if self.loss.quantiles else "classes"
            wanted = f"a column for each of the {self.outputs} {noun}" if self.outputs > 1 else "one column"
            raise DataError(f"init_score needs {wanted}, but it has {scores.shape[1]}.")
        return np.zeros((len(scores), self.outputs))

    def probabilities(self, raw: np.ndarray) -> np.ndarray:
        """Return each class's probability, as (rows, classes), from raw scores of shape (outputs, rows)."""
        return self.loss.inverse_link(raw if len(raw) > 1 else raw * _SIGNS[self.positive]).T

    def estimates(self, raw: np.ndarray) -> np.ndarray:
        """Return `probabilities` if there are classes, and otherwise the predictions."""
        if self.classes is not None:
            return self.probabilities(raw)
        return self.loss.inverse_link(raw).T if self.loss.quantiles else self.loss.inverse_link(raw)[0]

    def check_class_weight(self, class_weight: Any) -> None:
        """Refuse class weights that look mistyped: some class has none, while some key names no class.

        Otherwise a key may name a class that these rows lack, as those of one fold can.
        """
        if self.classes is None:
            raise SettingError(f"class_weight needs classes, but the loss {self.loss.name} has none.")
        places = [] if class_weight == "balanced" else class_places(class_weight, self.classes)
        if -1 in places and len(set(places) - {-1}) < len(self.classes):
            unknown = list(class_weight)[places.index(-1)]
            raise SettingError(f"class_weight names {unknown!r}, but the classes are {listed(self.classes)}.")

    def weigh_classes(self, targets: Targets, class_weight: Any, train: Targets) -> Targets:
        """Return the targets with class weights applied. "balanced" weights are worked out from `train`."""
        if class_weight is None or self.classes is None:
            return targets
        if class_weight == "balanced":
            totals = np.bincount(train.values.astype(np.intp), train.weight, len(self.classes))
            factors = totals.mean() / np.where(totals > 0, totals, totals.mean())
        else:
            by_place = dict(zip(class_places(class_weight, self.classes), class_weight.values(), strict=True))
            factors = np.array([by_place.get(place, 1.0) for place in range(len(self.classes))])
            factors = factors[::-1] if self.outputs == 1 and self.positive == 0 else factors
        return replace(targets, weight=targets.weights * factors[targets.values.astype(np.intp)])


def checked_cutoff(cutoff: Any, costs: Any) -> dict[str, Any]:
    """Check a cut-off and its costs, and return them as fields of a `Model`."""
    if not (isinstance(cutoff, Real) and 0 <= float(cutoff) <= 1):
        raise SettingError(f"The cut-off must be a probability from 0 to 1, not {cutoff!r}.")
    if costs is not None:
        is_pair = isinstance(costs, tuple | list | np.ndarray) and len(costs) == 2
        if not (is_pair and all(isinstance(cost, Real) and 0 < float(cost) <= MOST_COST for cost in costs)):
            raise SettingError(
                f"The costs of a false alarm and of a miss must be two numbers above 0 and at most "
                f"{MOST_COST:g}, not {costs!r}."
            )
        costs = float(costs[0]), float(costs[1])
    return {"cutoff": float(cutoff), "costs": costs}


def make_loss(name: str, settings: Settings) -> Loss:
    """Return the loss of this name, with its parameter, if it has one, from the settings."""
    kind = LOSSES[name]
    if name == "quantile" and isinstance(settings.quantile, tuple):
        return Quantiles(settings.quantile)
    return kind(getattr(settings, kind.setting)) if kind.setting else kind()


def loss_settings(loss: Loss) -> dict[str, Any]:
    """Return the settings from which `make_loss` would make this loss: its name, and any parameter."""
    return {"loss": loss.name} | ({loss.setting: loss.quantiles or loss.parameter} if loss.setting else {})


def find_classes(target: np.ndarray, name: str) -> np.ndarray:
    """Return the sorted classes of the target called `name`. Too few or too many are an error."""
    is_whole = target.dtype.kind in "iub"
    classes = np.sort(pd.unique(target)) if is_whole else class_codes(distinct_codes(target)[1])[1]
    if len(classes) < 2:
        raise DataError(f"The target {name!r} has only one class, {listed(classes)}, in the training rows.")
    if len(classes) > MOST_CLASSES:
        raise DataError(f"The target {name!r} has {len(classes):,} classes; the limit is {MOST_CLASSES:,}.")
    return classes


def _row_has(subset: Subset, is_bad: np.ndarray) -> str:
    """Return words that name the first bad row and its target, for an error message."""
    value, row = subset.target[is_bad.argmax()], subset.rows[is_bad.argmax()] + 1
    return f"row {row:,} (counting from 1) has {'no value' if pd.isna(value) else listed([value])}"


def _numbers(subset: Subset, name: str, loss: Loss) -> np.ndarray:
    """Return the target as float64, checked against the values that the loss allows."""
    values = subset.target
    if values.dtype.kind not in "fiub":
        values = pd.to_numeric(pd.Series(values), errors="coerce").to_numpy(np.float64, na_value=np.nan)
        if (is_text := np.isnan(values) & ~pd.isna(subset.target)).any():
            raise DataError(
                f"For the loss {loss.name}, the target {name!r} must be a number, "
                f"but {_row_has(subset, is_text)}."
            )
    values = np.ascontiguousarray(values, np.float64)
    loss.check(values, subset.rows, name)
    return values


def probability_names(classes: np.ndarray | None) -> list[str]:
    """Return the names of the columns that hold each class's probability in a scored table."""
    return distinct_names(f"probability_{label(each)}" for each in (() if classes is None else classes))
