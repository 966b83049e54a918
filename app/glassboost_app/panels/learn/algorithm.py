"""Prepares the lesson view that shows second-order boosting as pseudocode. This runs in a job."""

from collections.abc import Callable
from operator import methodcaller
from typing import Any

from glassboost import SettingError
from glassboost.teaching import ALGORITHM_LINES, facts, studies
from glassboost_app import text
from glassboost_app.plots.learn.pseudocode import CodeLine
from glassboost_app.state.step_result import ViewInputs

MOST_WEIGHTS = 3


def _lines(inputs: ViewInputs) -> dict[str, CodeLine]:
    """Return each line by name, with what it gives while the next tree is made."""
    trial, round = inputs.trial, inputs.round
    leaves, best = studies.leaf_table(trial, round), studies.best_option(trial, round)

    def number(fact: str) -> str:
        return text.number(facts.find(fact, trial, round), 3)

    G, H = (text.number(each, 3) for each in trial.derivatives(round).sum(axis=1).round(9))
    weights = ", ".join(text.number(weight, 2) for weight in leaves["w"][:MOST_WEIGHTS])
    weights += ", …" * (len(leaves) > MOST_WEIGHTS)
    before, after = (text.number(each, 3) for each in trial.mean_losses_around(round))
    return {
        "start": CodeLine(0, "F ← the constant that minimises Σ l(y, F)", f"F₀ = {number('start')}"),
        "loop": CodeLine(0, "for m = 1 to M:", f"m = {round + 1}"),
        "gradients": CodeLine(1, "for each row:  g ← ∂l/∂F,  h ← ∂²l/∂F²", f"G = {G}, H = {H}"),
        "search": CodeLine(
            1, "for each node: find the split of greatest Gain", str(best.rule) if best else ""
        ),
        "split": CodeLine(
            2, "if Gain > 0 and depth allows: split the node", text.count(len(leaves), "leaf", "leaves")
        ),
        "weights": CodeLine(1, "for each leaf:  w ← −G / (H + λ)", weights),
        "update": CodeLine(1, "for each row:  F ← F + η × its leaf's w", f"loss {before} → {after}"),
        "end": CodeLine(0, "return F_0 and the M trees", text.count(round, "tree")),
    }


def algorithm(inputs: ViewInputs) -> Callable[[Any], object]:
    """Prepare the pseudocode, with the line that the view names lit. Lines yet to run have no value."""
    trial, settings = inputs.trial, inputs.trial.settings
    is_other = (
        settings.first_order or settings.ordered_boosting or settings.reg_alpha or trial.loss.solves_leaves
    )
    if is_other or trial.knobs["method"] != "boosting":
        raise SettingError("The pseudocode is that of second-order boosting, which these settings change.")
    named, last = _lines(inputs), len(ALGORITHM_LINES) - 1
    lit = ALGORITHM_LINES.index(inputs.subject) if inputs.subject else None
    has_run = (0, last) if lit == last else range(last if lit is None else lit + 1)
    lines = [
        named[name]._replace(value=named[name].value * (at in has_run))
        for at, name in enumerate(ALGORITHM_LINES)
    ]
    is_inside = lit not in (0, last)
    caption = (
        f"Making tree {inputs.round + 1}"
        if is_inside
        else "Before the loop"
        if lit == 0
        else "After the loop"
    )
    caption += " · live values are at the right"
    return methodcaller("show_code", inputs.titled("The algorithm"), caption, lines, lit)
