"""The settings that a lesson may set: the data, the method, and the engine's own within a lesson's limits."""

from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from glassboost.errors import SettingError
from glassboost.settings import PRESETS, SETTINGS, Setting
from glassboost.teaching.shapes import SHAPES, WIDTH

MOST_ROWS, MOST_ROUNDS, MOST_DEPTH, MOST_LEAVES = 2000, 500, 12, 256
MOST_WORK = 500_000  # rows times rounds
NUMBER_LOSSES = ("squared_error", "absolute_error", "huber", "quantile")
CLASS_LOSSES = ("log_loss", "squared_error")


def _named(**settings: Setting) -> dict[str, Setting]:
    return {name: replace(setting, name=name) for name, setting in settings.items()}


# fmt: off
DATA_KNOBS = _named(
    data=Setting(str, "Data", "Which table is generated.", choices=tuple(SHAPES), default="wave"),
    rows=Setting(int, "Rows", "How many rows are generated for training.",
        low=5, high=MOST_ROWS, usual=(10, 1000), log=True, default=80),
    noise=Setting(float, "Noise", "The standard deviation of the noise in the rows.",
        high=10, usual=(0, 1), default=0.25),
    draw=Setting(int, "Draw", "Another number draws other rows from the same world.",
        high=10_000, usual=(0, 20), default=0),
    outlier=Setting(float, "Outlier", "Added to y in one training row.",
        low=-100, high=100, usual=(0, 10), default=0.0),
    wrong_labels=Setting(int, "Wrong labels", "How many training rows get the other class.",
        high=100, usual=(0, 10), default=0),
    missing=Setting(float, "Missing share", "The share of rows that lose their x.",
        high=0.5, usual=(0, 0.3), default=0.0),
    missing_near=Setting(float, "Missing near", "The rows that lose their x lie around here.",
        high=WIDTH, usual=(0, WIDTH), default=WIDTH),
    levels=Setting(int, "Distinct values", "How many values the shop or the lottery column can take.",
        low=2, high=1000, usual=(2, 200), log=True, default=100),
    train_until=Setting(float, "Train up to x", "Training rows lie below this x, and fresh rows anywhere.",
        low=1, high=WIDTH, usual=(3, 9), default=WIDTH),
    angle=Setting(float, "Rotation", "Turns the points of a plane about the origin, in degrees.",
        low=-360, high=360, usual=(0, 90), default=0.0),
)
_METHODS = _named(
    method=Setting(str, "Method",
        "Boosting; boosting with h = 1, so that a leaf is a plain gradient step; or the mean of trees that "
        "each fit y on their own draw of the rows.",
        choices=("boosting", "gradient", "bagging"), default="boosting"),
    leaky=Setting(bool, "Leaky statistics",
        "Replace each category by the mean y of all its training rows, before the engine sees it.",
        default=False),
    leave_one_out=Setting(bool, "Leave-one-out",
        "Replace each training row's category by the mean y of its other rows, before the engine sees it.",
        default=False),
    bootstrap=Setting(bool, "Bootstrap",
        "Under bagging, give each tree as many rows as there are, drawn with replacement.", default=False),
    row=Setting(int, "Row", "The training row that is explained, counted from 1.",
        low=1, high=MOST_ROWS, usual=(1, 8), default=1),
)
# fmt: on

_NARROWED: dict[str, dict[str, Any]] = {
    "loss": {"choices": tuple(dict.fromkeys(NUMBER_LOSSES + CLASS_LOSSES))},
    "n_estimators": {"high": MOST_ROUNDS, "usual": (1, MOST_ROUNDS)},
    "max_depth": {"high": MOST_DEPTH, "none": ""},
    "max_leaves": {"high": MOST_LEAVES, "usual": (2, 32)},
    "max_bin": {"high": 255, "usual": (2, 255)},
    "learning_rate": {"usual": (0.01, 1)},
    "subsample": {"usual": (0.1, 1)},
    "colsample_bytree": {"usual": (0.1, 1)},
    "colsample_bynode": {"usual": (0.1, 1)},
}
_AS_THEY_ARE = (
    "reg_lambda", "gamma", "min_child_weight", "min_child_samples", "reg_alpha", "early_stopping_rounds",
    "sampling", "top_rate", "other_rate", "grow_policy", "tree_method", "first_order",
    "ordered_boosting", "categories", "bundle_columns", "quantile", "huber_delta", "random_state",
)  # fmt: skip
# Every setting has a value here, so that none follows the data.
PINNED = {name: each.default for name, each in SETTINGS.items()} | PRESETS["textbook"]
PINNED |= {"preset": "textbook", "n_jobs": 1}
ENGINE_KNOBS = {
    name: replace(SETTINGS[name], default=PINNED[name], **_NARROWED.get(name, {}))
    for name in (*_NARROWED, *_AS_THEY_ARE)
}
KNOBS = DATA_KNOBS | _METHODS | ENGINE_KNOBS
DataKey = tuple[Any, ...]


def data_key(knobs: Mapping[str, Any]) -> DataKey:
    """Return the values of the data settings.

    Models with the same key train on the same rows, and so share the edits to them.
    """
    return tuple(knobs[name] for name in DATA_KNOBS)


def suggest(name: str, known: Any) -> str:
    """Return the end of a message about an unknown name: the nearest known name, or all of them."""
    near = get_close_matches(name[:50].lower(), list(known), n=1)
    return f"Did you mean {near[0]}?" if near else f"Choose from: {', '.join(known) or 'none'}."


def check_knobs(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the given settings, checked. Raise a SettingError for one that is unknown or out of range."""
    for name, value in given.items():
        if name not in KNOBS:
            raise SettingError(f"There is no setting named {name[:50]!r}. {suggest(name, KNOBS)}")
        if isinstance(value, list | dict) or (isinstance(value, int) and abs(value) > 2**63):
            raise SettingError(f"{name} must be {KNOBS[name].allowed}.")
    return {name: KNOBS[name].check(value) for name, value in given.items()}


def with_defaults(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return every lesson setting: those given, checked, and the defaults of the rest."""
    return {name: knob.default for name, knob in KNOBS.items()} | check_knobs(given)
