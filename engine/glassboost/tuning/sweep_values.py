"""Which settings a sweep can vary, and the values that it tries."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np

from glassboost.errors import SettingError
from glassboost.settings import SETTINGS, asks_for_bags, check_settings, with_needed

MOST_VALUES, _USUAL_VALUES = 20, 5
# The others change what is measured, change no result, or take more than one number or word.
SWEEPABLE = tuple(
    name
    for name, each in SETTINGS.items()
    if each.kind in (int, float, bool, str)
    and name not in ("loss", "eval_metric", "n_jobs", "bundle_columns")
    and not (each.needs and each.needs[0] == "loss")
)


def usual_values(name: str) -> list[Any]:
    """Return a setting's choices, or else a few round numbers that are spread over its usual range."""
    setting = SETTINGS[name]
    if setting.choices or setting.kind is bool:
        return list(setting.choices or (False, True))
    spread = np.geomspace if setting.log else np.linspace
    low, high = setting.usual or (0, _USUAL_VALUES - 1)
    numbers = spread(low, high, _USUAL_VALUES).tolist()
    rounded = (float(f"{each:.{1 if setting.log else 2}g}") for each in numbers)
    return list(dict.fromkeys(round(each) if setting.kind is int else each for each in rounded))


def sweep_settings(name: str, values: Iterable[Any] | None, given: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return the checked settings of each run of a sweep, so that a mistake is found before any trains."""
    if name not in SWEEPABLE:
        check_settings({name: "auto"})  # it has the hints for an unknown name
        raise SettingError(f"{name} cannot be swept. These can: {', '.join(SWEEPABLE)}.")
    if values is not None and (isinstance(values, str) or not isinstance(values, Iterable)):
        raise SettingError(f"A sweep takes a list of values, not {values!r}.")
    values = list(islice(usual_values(name) if values is None else values, MOST_VALUES + 1))
    checked = list(dict.fromkeys(map(SETTINGS[name].check, values)))
    if len(checked) < 2 or len(values) > MOST_VALUES:
        raise SettingError(f"A sweep takes from 2 to {MOST_VALUES} different values of {name}.")
    if name in ("bagging", "time_limit") and not asks_for_bags(given):
        raise SettingError(f"{name} has no effect without several bags, so set n_bags to sweep it.")
    variants = [check_settings(given) | {name: value} for value in checked]
    # The declared default would not bring what the setting needs, as top_rate brings GOSS.
    needed = dict(filter(None, [SETTINGS[name].needs]))
    variants = [needed | variant for variant in variants]
    for variant in variants:
        with_needed(variant)
    return variants
