"""The settings that tuning tries, and between which values."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from glassboost.errors import SettingError
from glassboost.settings import FIXED_IN_FORK, SETTINGS, Settings, check_settings
from glassboost.training.defaults import changed_settings
from glassboost.training.rows import TrainingRows

Space = dict[str, tuple[Any, ...]]  # by setting: its lowest and highest value, or its choices

_WHY_FIXED = {
    **dict.fromkeys(FIXED_IN_FORK, "all trials share one loss and one set of bins"),
    **dict.fromkeys(("n_estimators", "early_stopping_rounds"), "early stopping chooses the rounds"),
    "learning_rate": "a lower one nearly always scores better and only takes longer",
    "eval_metric": "it judges the trials",
    "random_state": "the best seed is only the luckiest",
    "preset": "it stands for other settings",
}


def usual_search(settings: Settings) -> list[str]:
    """Return the settings to search by default: those that declare a span and suit the other settings."""
    is_leafwise = settings.grow_policy == "leafwise"
    left_out = {
        "max_depth": is_leafwise,
        "max_leaves": not is_leafwise,
        "subsample": settings.sampling == "goss",
        "grow_policy": is_leafwise or settings.preset != "glassboost",
    }
    return [name for name, each in SETTINGS.items() if each.search and not left_out.get(name)]


def asked_spans(search: Any, settings: Settings, given: Iterable[str]) -> dict[str, Any]:
    """Return each setting to search, with the user's own span or None. `search` is that of `tune`."""
    if search is None:
        search = [name for name in usual_search(settings) if name not in given]
    names = [search] if isinstance(search, str) else search
    asked = dict(search) if isinstance(search, Mapping) else dict.fromkeys(names)
    if not asked:
        raise SettingError("No setting is left to search. Name some in `search`, or give fewer.")
    check_settings(dict.fromkeys(asked, "auto"))
    for name, span in asked.items():
        if name in _WHY_FIXED:
            raise SettingError(f"Tuning holds {name} fixed, since {_WHY_FIXED[name]}.")
        if SETTINGS[name].kind in (dict, list):
            raise SettingError(f"{name} has no span to search.")
        asked[name] = span if span is None else _checked(name, span)
    return asked


def search_space(asked: dict[str, Any], settings: Settings, rows: TrainingRows) -> Space:
    """Return the span or the choices of each setting to search.

    The declared span of a penalty is scaled by the first round's gradients and Hessians, so that the data's
    units do not matter.
    """
    gradients, hessians = rows.first_derivatives.reshape(-1, 2).T
    squares = np.mean(gradients**2) or 1.0
    mean_hessian = (rows.targets.weights if settings.first_order else hessians).mean() or 1.0
    units = {"": 1, "g": squares**0.5, "h": mean_hessian, "gain": squares / mean_hessian}
    space: Space = {}
    for name, span in asked.items():
        setting = SETTINGS[name]
        declared = setting.search or setting.usual or setting.choices or (False, True)
        if setting.unit:
            declared = tuple(float(f"{value * units[setting.unit]:.2g}") for value in declared)
        space[name] = span or declared
        for value in space[name]:
            changed_settings(settings, {name: value})  # a conflict shows now, not in some later trial
    return space


def has_choices(name: str) -> bool:
    return SETTINGS[name].kind not in (int, float)


def _checked(name: str, span: Any) -> tuple[Any, ...]:
    is_listed = isinstance(span, Iterable) and not isinstance(span, str)
    values = tuple(map(SETTINGS[name].check, span if is_listed else [span]))
    if has_choices(name) and values:
        return values
    if len(values) != 2 or None in values or values[0] > values[1]:
        raise SettingError(f"The span of {name} must be its lowest and its highest value, not {span!r}.")
    return values
