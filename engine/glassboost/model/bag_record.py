"""What a model of several members remembers of how they were tried and chosen."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from glassboost.settings import Settings


@dataclass(frozen=True)
class Candidate:
    """One kind of model that was trained on folds.

    Attributes
    ----------
    name : str
        What kind of model it is.
    rounds : int
        The number of rounds that did best on the folds together.
    loss, score : float
        The mean loss and the bag's `metric` of its out-of-fold predictions.
    weight : float
        Its share of the model, from 0 to 1.
    generated : int
        How many generated features it could use.
    """

    name: str
    rounds: int
    loss: float
    score: float
    weight: float = 0.0
    generated: int = 0


@dataclass(frozen=True, eq=False)
class Member:
    """One sequence of trees within a model.

    Attributes
    ----------
    candidate : int
        The index of its kind among the bag's `candidates`.
    fold : int or None
        The index of the fold that it did not train on, or None if it trained on all the training rows.
    weight : float
        What its trees are multiplied by in the model.
    settings : Settings
        The settings that trained it.
    base : tuple of float
        Its own initial score for each output.
    features : tuple of int
        The indices, among the model's features, of those that it could split on.
    train_rows, validation_rows : int
        The number of rows that it trained on, and that its fold has.
    curves : ndarray of shape (2, rounds + 1)
        Its mean loss on each of those after each round. The second curve is NaN without a fold.
    """

    candidate: int
    fold: int | None
    weight: float
    settings: Settings
    base: tuple[float, ...]
    features: tuple[int, ...]
    train_rows: int
    validation_rows: int
    curves: np.ndarray

    def __repr__(self) -> str:
        whose = f"candidate={self.candidate}, fold={self.fold}"
        return f"Member({whose}, weight={self.weight:.3g}, rounds={self.rounds})"

    @property
    def rounds(self) -> int:
        """The number of its rounds."""
        return self.curves.shape[1] - 1


@dataclass(frozen=True, eq=False)
class BagRecord:
    """The members of a model, the candidates that they were chosen from, and its out-of-fold scores.

    Attributes
    ----------
    members : tuple of Member
        The members, the longest first.
    candidates : tuple of Candidate
        Every kind of model that was tried, in order.
    loss, score : float
        The mean loss and the `metric` of the blended out-of-fold predictions.
    metric : str
        The name of that metric.
    rows : int
        How many training rows have an out-of-fold prediction.
    """

    members: tuple[Member, ...]
    candidates: tuple[Candidate, ...]
    loss: float
    score: float
    metric: str
    rows: int

    def __repr__(self) -> str:
        return f"BagRecord(members={len(self.members)}, loss={self.loss:.4g}, {self.metric}={self.score:.4g})"

    def member_name(self, index: int) -> str:
        """Return what to call a member, as in "Leaf-wise, fold 3"."""
        member = self.members[index]
        name = self.candidates[member.candidate].name
        if member.fold is not None:
            return f"{name}, fold {member.fold + 1}"
        twins = [
            each
            for each in self.members[: index + 1]
            if (each.candidate, each.fold) == (member.candidate, None)
        ]
        return f"{name}, all rows" + f" ({len(twins)})" * (len(twins) > 1)

    def to_dict(self) -> dict[str, Any]:
        """Return all but the members' curves, in a form that JSON can hold."""
        members = [
            {name: value for name, value in vars(each).items() if name != "curves"}
            | {"settings": each.settings.to_dict(), "rounds": each.rounds}
            for each in self.members
        ]
        return vars(self) | {"members": members, "candidates": [vars(each) for each in self.candidates]}

    @classmethod
    def from_dict(cls, saved: dict[str, Any], curves: np.ndarray, loss: str) -> "BagRecord":
        """Return the record that `to_dict` described. `curves` has those of all the members, end to end."""
        members, start = [], 0
        for each in saved["members"]:
            own, start = curves[:, start : start + each["rounds"] + 1], start + each["rounds"] + 1
            fields: dict[str, Any] = {name: value for name, value in each.items() if name != "rounds"}
            fields.update(base=tuple(map(float, each["base"])), features=tuple(each["features"]), curves=own)
            fields.update(settings=Settings.from_dict(each["settings"], loss))
            members.append(Member(**fields))
        candidates = tuple(Candidate(**each) for each in saved["candidates"])
        return cls(tuple(members), candidates, saved["loss"], saved["score"], saved["metric"], saved["rows"])
