"""What a lesson's text may hold between braces: a fact, a setting, or a comparison of two of them.

A typed "lower than" turns false when the reader moves a control. A comparison chooses its words from the live
values: ``{compare best_loss: Deep | best_loss: Stumps}`` reads "lower than", "the same as" or "higher than".
Three more parts replace those words, and either side may be a number.
"""

import math
import re
from collections.abc import Mapping
from typing import Any

from glassboost.errors import SettingError
from glassboost.teaching import facts
from glassboost.teaching.knobs import KNOBS
from glassboost.teaching.lesson import split_subject
from glassboost.teaching.trial import Trial

_COMPARE = "compare "
_USUAL_WORDS = ("lower than", "the same as", "higher than")
_NUMBER = re.compile(r"-?\d{1,12}(\.\d{1,12})?")
_SHOWN_DIGITS = 4


class Words(str):
    """The words that a comparison has chosen. Unlike a number or a rule, they may break across lines."""


def _comparison(quote: str) -> tuple[list[str], list[str]] | None:
    """Return a comparison's two sides and its three phrases, or None for a plain quote."""
    if not quote.lstrip().startswith(_COMPARE):
        return None
    parts = [" ".join(part.split()) for part in quote.lstrip().removeprefix(_COMPARE).split("|")]
    if len(parts) not in (2, 5):
        raise SettingError(
            "A comparison is {compare a | b}, or {compare a | b | if a is lower | if equal | if higher}."
        )
    return parts[:2], parts[2:] or list(_USUAL_WORDS)


def quoted_names(quote: str) -> list[tuple[str, str]]:
    """Return each fact or setting that a quote reads, with the name of its model if it gives one."""
    if not (comparison := _comparison(quote)):
        return [split_subject(quote)]
    names = [split_subject(side) for side in comparison[0] if not _NUMBER.fullmatch(side)]
    for name, _ in names:
        if name in facts.TEXT_FACTS or (name in KNOBS and KNOBS[name].kind is str):
            raise SettingError(f"Only numbers can be compared, and {name} is text.")
    return names


def quoted_value(quote: str, trials: Mapping[str, Trial], round: int) -> Any:
    """Return what a quote in a lesson's text stands for.

    Parameters
    ----------
    quote : str
        What stands between the braces, such as "gain: Exact" or "compare gain: Bins | gain: Exact".
    trials : mapping of str to Trial
        The step's models. A fact that names none is about the first.
    round : int
        The number of trees in the models.

    Returns
    -------
    object
        A number or text. Two numbers that are shown alike, to four digits, compare as equal.

    Examples
    --------
    >>> from glassboost.teaching import Trial, quoted_value
    >>> trials = {"Stump": Trial(max_depth=1), "Deep": Trial(max_depth=3)}
    >>> quoted_value("leaves: Stump", trials, 0)
    2
    >>> quoted_value("compare leaves: Stump | leaves: Deep | fewer | as many | more", trials, 0)
    'fewer'
    """
    if not (comparison := _comparison(quote)):
        name, model = split_subject(quote)
        return facts.find(name, trials[model or next(iter(trials))], round)
    sides, (lower, equal, higher) = comparison
    values = (float(side) if _NUMBER.fullmatch(side) else quoted_value(side, trials, round) for side in sides)
    first, second = map(_as_shown, values)
    if math.isnan(first) or math.isnan(second):
        return math.nan
    return Words(lower if first < second else higher if first > second else equal)


def _as_shown(value: Any) -> float:
    """Return a number with the digits that the reader sees. A setting of None means no limit."""
    if value is None:
        return math.inf
    return round(value, 0) if abs(value) >= 10**_SHOWN_DIGITS else float(f"{value:.{_SHOWN_DIGITS}g}")
