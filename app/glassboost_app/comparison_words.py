"""Comparisons and eliminations in words, alike in the window, the commands and the report."""

import math
from typing import TYPE_CHECKING, Any

from glassboost_app import text

if TYPE_CHECKING:
    import pandas as pd

    from glassboost.evaluation import Comparison, Verdict
    from glassboost.tuning import Elimination, EliminationStep

OUTCOMES = {
    "better": "Better",
    "worse": "Worse",
    "no better": "No better",
    "too few rows": "Too few rows to tell",
}
STEP_HEADINGS = ("Columns", "Score", "Change", "As good as the best", "Dropped in this step")
_MOST_NAMED = 6  # columns in one cell


def label_of(score: str) -> str:
    """Return the label of the metric with this name."""
    from glassboost.metrics import METRICS

    return METRICS[score].label


def _step(size: float, digits: int) -> float:
    """Return the value of the last of so many significant digits of a number."""
    return 10.0 ** (math.floor(math.log10(size)) - digits + 1) if 0 < size < math.inf else 0.001


def _rounded(value: float, step: float) -> str:
    """Format a number to the digit of `step`, so that its neighbours line up. Whole digits all stay."""
    if not math.isfinite(value):
        return text.number(value)
    return text.tick(value, step) if step < 1 else text.number(float(round(value)))


def _signed(value: float, step: float) -> str:
    words = _rounded(value, step)
    return "+" * bool(value > 0 and words.strip("0.")) + words


def change(found: Any, value: float | None = None) -> str:
    """Format a difference, or an end of its interval, with the digits that the interval's width allows."""
    step = _step(found.high - found.low, 2) if found.high > found.low else _step(abs(found.difference), 2)
    return _signed(found.difference if value is None else value, step)


def span(found: Any) -> str:
    """Format the interval of a difference, or return "" if it has none."""
    return "" if math.isnan(found.low) else f"{change(found, found.low)} to {change(found, found.high)}"


def evidence(verdict: "Verdict") -> str:
    """Return the numbers behind a verdict, as a sentence."""
    scores = f"{label_of(verdict.score)} {text.score(verdict.value)} against {text.score(verdict.other)}"
    return f"{scores}: {change(verdict)}" + f" (95% interval {span(verdict)})" * bool(span(verdict)) + "."


def rows_of(comparison: "Comparison") -> str:
    """Say which rows a comparison is on, such as "200 test rows, weighted"."""
    return text.count(len(comparison.part), comparison.noun) + ", weighted" * (
        comparison.part.weight is not None
    )


def method(comparison: "Comparison") -> str:
    """Return a sentence that says where the intervals come from."""
    units = "rows" if comparison.groups is None else text.count(comparison.groups, "whole group")
    return f"Intervals come from scoring both on the same resamples of the {units}."


def score_lines(scores: "pd.DataFrame", names: tuple[str, str]) -> list[list[str]]:
    """Return the headings and then the rows of the table of `Comparison.scores`, as text."""
    from glassboost.metrics import METRICS

    first, second = (
        name.removeprefix("the ").capitalize() if name.startswith("the ") else name for name in names
    )
    cutoffs = scores.attrs.get("cutoffs")
    lines = [["Score", first, second, "Difference", "95% interval", "Verdict"]]
    for each in scores.itertuples():
        if cutoffs and METRICS[each.Index].uses_cutoff:  # the scores from here on depend on it
            lines.append(["At the cut-off", *map(text.number, cutoffs), "", "", ""])
            cutoffs = None
        values = text.score(each.value), text.score(each.other), change(each)
        lines.append([each.label, *values, span(each), OUTCOMES[each.outcome]])
    return lines


def judged_on(elimination: "Elimination") -> str:
    """Say which rows an elimination's scores are of."""
    folds = f" in {elimination.folds} folds" * (elimination.folds > 1)
    return text.count(elimination.rows, "held-out row") + folds


def offer(elimination: "Elimination") -> str:
    """Return the sentences that sum an elimination up."""
    whole, chosen, label = elimination.steps[0], elimination.chosen, label_of(elimination.score)
    found = f"{len(chosen.columns):,} of the {len(whole.columns):,} columns do as well: {label} "
    found += f"{text.score(chosen.score)}, against {text.score(whole.score)} with all."
    if chosen is whole:
        found = f"No smaller model is as good as the one with {text.count(len(whole.columns), 'column')}."
    done, planned = len(elimination.steps), elimination.planned
    return found + f" That is after {done} of {planned} steps." * (done < planned)


def kept(step: "EliminationStep", most: int = 40) -> str:
    """List the columns of a step, the most important first."""
    return _some(step.columns, most)


def step_lines(elimination: "Elimination") -> list[list[str]]:
    """Return the headings and then the rows of an elimination's table, as text."""
    lines = [[label_of(elimination.score) if each == "Score" else each for each in STEP_HEADINGS]]
    step = _step(abs(elimination.best.score), 4)
    for at, size, score, gain, is_as_good, dropped in elimination.table().itertuples(name=None):
        verdict = "yes, the smallest" if elimination.steps[at] is elimination.chosen else "yes" * is_as_good
        values = _rounded(score, step), _signed(gain, step) if at else ""
        lines.append([f"{size:,}", *values, verdict or "no", _some(dropped, _MOST_NAMED)])
    return lines


def _some(names: Any, most: int) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)
