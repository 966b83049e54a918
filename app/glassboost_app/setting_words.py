"""Settings and their values in words, for the form, the table of runs and the report."""

from typing import Any

from glassboost.data import format_number
from glassboost.settings import SETTINGS

SPELLINGS = {
    "glassboost": "Glassboost",
    "xgboost": "XGBoost",
    "lightgbm": "LightGBM",
    "catboost": "CatBoost",
    "best": "Best",
    "random_forest": "Random forest",
    "goss": "GOSS",
    "depthwise": "Depth-wise",
    "leafwise": "Leaf-wise",
    "symmetric": "Symmetric",
    "hist": "Histograms",
}


def title_of(name: str) -> str:
    """Return a setting's label, with its symbol if it has one."""
    return f"{SETTINGS[name].label} {SETTINGS[name].symbol}".strip()


def spell_setting(name: str, value: Any) -> str:
    """Return a setting's value as text. None is what it means there, such as "every core"."""
    if value is None:
        return SETTINGS[name].none or "none"
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, dict):
        return ", ".join(f"{key}: {format_number(each)}" for key, each in value.items()) or "none"
    if isinstance(value, list) and all(isinstance(each, list) for each in value):
        return "; ".join(", ".join(map(str, group)) for group in value if group) or "no interactions"
    if isinstance(value, int | float) and name != "random_state":  # a seed is no amount
        return format_number(value)
    return SPELLINGS.get(str(value), str(value))


def constrained_quantity(task: str | None, target: str | None, positive_class: Any) -> str:
    """Name what a monotone constraint holds to one direction, as in "the predicted rent"."""
    if target is None:
        return "the prediction"
    if task == "binary" and positive_class is not None:
        return f"the chance that {target} is “{positive_class}”"
    quantities = {"multiclass": "any class's raw score", "survival": "the risk", "ranking": "the score"}
    return quantities.get(task or "", f"the predicted {target}")


def constraint_sentence(column: str, direction: int, quantity: str, is_number: bool = True) -> str:
    """Return a monotone constraint in words, as in "More Income never raises the predicted rent"."""
    effect = {0: "may raise or lower", 1: "never lowers", -1: "never raises"}[direction]
    return f"{'More' if is_number else 'Higher'} {column} {effect} {quantity}"
