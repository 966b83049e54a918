"""The settings that the user typed or adopted, each kept with the target and the loss that it was for."""

from collections.abc import Container, Iterable, Mapping
from typing import Any, NamedTuple

from glassboost import SettingError
from glassboost.losses import LOSSES
from glassboost.settings import SETTINGS, check_settings

MONOTONE, INTERACTIONS = "monotone_constraints", "interaction_constraints"
LOSS_OF_SETTING = {loss.setting: name for name, loss in LOSSES.items() if loss.setting}
# These say what is to be predicted, where the other settings say how it is learned.
ABOUT_THE_TARGET = (MONOTONE, INTERACTIONS, "class_weight", "eval_metric", *LOSS_OF_SETTING)
# In these tasks, a rising prediction means a rising target. In survival, it means a shorter time.
_RISE_WITH_THE_TARGET = ("regression", "count", "ranking")


class Goal(NamedTuple):
    """What the next run predicts. The loss is None until the engine has chosen one."""

    target: str | None
    loss: str | None


class TypedSettings:
    """The settings that the user gave, by name. `tuned` names those that came from tuning.

    A setting that does not apply to a new goal is set aside, and comes back when the user returns to the goal
    that it was for. Tuned settings apply to one goal only.
    """

    def __init__(self, values: Mapping[str, Any] | None = None, tuned: Iterable[str] = ()) -> None:
        self.values = {name: value for name, value in (values or {}).items() if name != "loss"}
        self.tuned = frozenset(self.values).intersection(tuned)
        self._set_aside: dict[tuple[str, bool, object], Any] = {}  # by name, whether tuned, and scope

    @property
    def constraints(self) -> dict[str, int]:
        """The monotone constraints, by column."""
        ways = self.values.get(MONOTONE)
        return ways if isinstance(ways, dict) else {}

    @property
    def groups(self) -> list[list[Any]]:
        """The groups of columns that may interact, if any were given."""
        groups = self.values.get(INTERACTIONS)
        return groups if isinstance(groups, list) else []

    def copy(self) -> "TypedSettings":
        """Return the settings that apply now, without those that are set aside."""
        return TypedSettings(self.values, self.tuned)

    def give(self, settings: Mapping[str, Any]) -> None:
        """Set these settings, as typed by the user."""
        self.values = self.values | {name: value for name, value in settings.items() if name != "loss"}
        self.tuned = self.tuned.difference(settings)

    def forget(self, *names: str) -> None:
        self.values = {name: value for name, value in self.values.items() if name not in names}
        self.tuned = self.tuned.difference(names)

    def adopt(self, trial: Mapping[str, Any]) -> None:
        """Take a trial's settings in place of all others, except those that are about the target."""
        by_hand = [(name, value) for name, value in self.values.items() if name not in self.tuned]
        kept = {name: value for name, value in self.values.items() if name in ABOUT_THE_TARGET}
        taken = {name: value for name, value in trial.items() if name not in ("loss", *ABOUT_THE_TARGET)}
        self.values = kept | taken
        self.tuned = frozenset(name for name, value in taken.items() if (name, value) not in by_hand)

    def move(self, old: Goal, new: Goal) -> list[str]:
        """Change the goal, and return the names of the settings that were set aside."""
        left = []
        for name, value in self.values.items():
            is_tuned = name in self.tuned
            own = Goal(old.target or new.target, LOSS_OF_SETTING.get(name, old.loss or new.loss))
            if (scope := _scope(name, is_tuned, own)) != _scope(name, is_tuned, new):
                self._set_aside[name, is_tuned, scope] = value
                left.append(name)
        self.forget(*left)
        for key in list(self._set_aside):
            name, is_tuned, scope = key
            if scope == _scope(name, is_tuned, new):
                value = self._set_aside.pop(key)
                if name not in self.values:  # what was typed since has the last word
                    self.give({name: value})
                    self.tuned |= {name} if is_tuned else set()
        return left

    def reverse_constraints(self) -> None:
        """Flip every monotone constraint, for when the other class becomes the positive one."""
        if self.constraints:
            self.give({MONOTONE: {name: -way for name, way in self.constraints.items()}})

    def drop_columns(self, gone: Container[str]) -> None:
        """Forget the monotone constraints on these columns."""
        if self.constraints:
            self.give({MONOTONE: {name: way for name, way in self.constraints.items() if name not in gone}})

    def rename_column(self, old: str, new: str) -> None:
        """Move a column's constraints to its new name."""
        if self.groups:
            self.give(
                {INTERACTIONS: [[new if name == old else name for name in each] for each in self.groups]}
            )
        if old in self.constraints:
            self.give(
                {MONOTONE: {new if name == old else name: way for name, way in self.constraints.items()}}
            )

    def drop_target(self) -> list[str]:
        """Forget the settings that belong to the present target, and return their names."""
        names = [name for name in self.values if name in ABOUT_THE_TARGET or name in self.tuned]
        self.forget(*names)
        return names

    def as_json(self) -> dict[str, Any]:
        return {"values": check_settings(self.values), "tuned": sorted(self.tuned)}

    @classmethod
    def from_json(cls, saved: Any) -> "TypedSettings":
        """Read what `as_json` wrote. An absent or unreadable note gives no settings."""
        try:
            return cls(check_settings(saved["values"]), saved["tuned"])
        except (AttributeError, LookupError, TypeError, SettingError):
            return cls()


def labels(names: Iterable[str]) -> str:
    """Return the settings' names as the form shows them."""
    return ", ".join(SETTINGS[name].label for name in names)


def _scope(name: str, is_tuned: bool, goal: Goal) -> object:
    """Return the part of the goal that a setting depends on. It applies to every goal that shares that."""
    if is_tuned or name in LOSS_OF_SETTING:
        return goal
    if name not in ABOUT_THE_TARGET:
        return None
    if name == INTERACTIONS:
        return goal.target
    task = goal.loss and LOSSES[goal.loss].task
    return goal.target, "quantity" if name == MONOTONE and task in _RISE_WITH_THE_TARGET else task
