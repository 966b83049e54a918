"""What an exercise can ask for, and which of a step's numbers the reader may see meanwhile."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from glassboost.errors import SettingError
from glassboost.teaching.knobs import KNOBS
from glassboost.teaching.lesson import split_subject
from glassboost.teaching.toys import Toy

HAND_ROWS, HAND_DEPTH = 12, 2  # the most that a round by hand may have


class Question(NamedTuple):
    """One line of a round of boosting, as it is worked by hand."""

    prompt: str
    needs: str = ""  # "log_loss", or "cuts" for one column of x with no missing values


# In the order of the calculation: a line uses only those above it.
QUESTIONS = {
    "start": Question("The initial score F_0"),
    "p": Question("The probability p", "log_loss"),
    "g": Question("The gradient g"),
    "h": Question("The Hessian h"),
    "gains": Question("The gain of each cut", "cuts"),
    "split": Question("The best cut", "cuts"),
    "sums": Question("The sums G and H on each side"),
    "gain": Question("The gain"),
    "keep": Question("Is the split made? Yes or no"),
    "weights": Question("The leaf weights, before η"),
    "leaf": Question("The weight of each row's leaf, before η"),
    "new_F": Question("The new F"),
    "new_p": Question("The new probability", "log_loss"),
    "new_loss": Question("The new mean loss"),
}
ORDER = list(QUESTIONS)
# The line whose answer a fact, or a column of the table, would give away.
_FACT_LINES = {
    **{name: name for name in ("start", "split", "gain")},
    **{f"{side}_{name}": "sums" for side in ("left", "right") for name in "GH"},
    **{"first_h": "h", "left_weight": "weights", "right_weight": "weights"},
}
COLUMN_LINES = {"F": "start", "g": "g", "h": "h", "leaf": "weights", "new F": "new_F"}
_ALWAYS_GIVEN = ("round", "columns", "cuts", "ones")
# Under any other value, a round no longer follows the textbook's formulas.
_PLAIN = {
    "method": "boosting", "subsample": 1, "colsample_bytree": 1, "reg_alpha": 0, "first_order": False,
    "ordered_boosting": False, "tree_method": "exact", "early_stopping_rounds": None,
    "sampling": KNOBS["sampling"].default, "grow_policy": KNOBS["grow_policy"].default,
}  # fmt: skip


def check_by_hand(asks: Sequence[str], knobs: Mapping[str, Any], toy: Toy) -> None:
    """Raise a SettingError unless these `QUESTIONS` can be worked by hand for a model and its rows."""
    if "points" not in toy.traits or len(toy.train) > HAND_ROWS:
        raise SettingError(f"A round by hand needs one or two columns of x, and at most {HAND_ROWS} rows.")
    if knobs["loss"] not in ("squared_error", "log_loss"):
        raise SettingError("A round by hand needs the loss squared_error or log_loss.")
    if knobs["max_depth"] > HAND_DEPTH:
        raise SettingError(f"A round by hand needs a max_depth of at most {HAND_DEPTH}.")
    for name, value in _PLAIN.items():
        if knobs[name] != value:
            raise SettingError(f"A round by hand needs the default value of {name}.")
    for name in asks:
        if QUESTIONS[name].needs == "log_loss" != knobs["loss"]:
            raise SettingError(f"{name} needs the loss log_loss.")
        if QUESTIONS[name].needs == "cuts" and ("line" not in toy.traits or toy.train["x"].isna().any()):
            raise SettingError(f"{name} needs one column of x, with no missing values.")
    if "keep" in asks and "weights" in asks:
        raise SettingError("The list of weights would give away the answers to keep. Ask for leaf instead.")


def is_given(line: str, asks: Sequence[str]) -> bool:
    """Return whether the reader may see the result of a line, because it comes before all that are asked.

    The cut is a choice rather than a result, so it is given unless it is itself to be found.
    """
    asked = [_FACT_LINES.get(name, name) for name, _ in map(split_subject, asks)]
    places = [ORDER.index(name) for name in asked if name in QUESTIONS]
    if line == "split":
        return bool(places) and "gains" not in asked and "split" not in asked
    return ORDER.index(line) < min(places, default=0)


def is_hidden(quote: str, asks: Sequence[str]) -> bool:
    """Return whether a quoted value must be hidden while these questions are open."""
    name, model = split_subject(quote)
    if name in KNOBS or name in _ALWAYS_GIVEN:
        return name in [split_subject(each)[0] for each in asks]
    return bool(model) or name not in _FACT_LINES or not is_given(_FACT_LINES[name], asks)
