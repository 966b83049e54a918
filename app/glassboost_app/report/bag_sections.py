"""The report's sections on a bag and on generated features. Each yields HTML, if it applies."""

from collections.abc import Iterator

import glassboost as gb
from glassboost.evaluation import model_size, prediction_cost
from glassboost_app import bag_words, text
from glassboost_app.report.subject import ReportSubject
from glassboost_app.report.webpage import Html, facts, note, table, tag

MOST_MEMBERS, MOST_FEATURES = 24, 40


def members(subject: ReportSubject) -> Iterator[Html]:
    """Yield a bag's out-of-fold score, its size and cost, the candidates that were tried, and its members."""
    model, bag = subject.model, subject.model.bag
    if bag is None:
        return
    how, (name, score) = (
        bag_words.held_out_words(model.settings),
        bag_words.held_out_score(bag, model.settings),
    )
    size = model_size(model)
    speed, single = bag_words.cost_words(prediction_cost(model, subject.focus.table))
    yield tag(
        "p", "The model is a weighted sum of its members' trees. Every score and chart here is of that sum."
    )
    yield facts(
        {
            f"{name} {how}": f"{score}, on {text.count(bag.rows, 'training row')}",
            "Size": ", ".join(map(text.count, size, ("member", "tree", "node", "feature"))),
            "Prediction": f"{speed} rows a second, and {single}, on the computer that wrote this report",
        }
    )
    if model.settings.preset == "best":
        headings, lines = bag_words.candidate_table(list(bag.candidates), bag.metric, model.settings)
        yield tag("h3", "Candidates")
        yield table(headings, lines, range(1, len(headings)))
        yield note(
            f"The scores are {how}. The rounds, features and weights were chosen on these rows, so "
            "the blend's score is a little flattered. The validation and test rows decided nothing."
        )
    headings, lines = bag_words.member_table(model)
    yield tag("h3", "Members of the model")
    yield table(headings, lines[:MOST_MEMBERS], range(1, len(headings)))
    if (more := len(lines) - MOST_MEMBERS) > 0:
        yield note(f"And {text.count(more, 'more member')}.")


def generated_features(subject: ReportSubject) -> Iterator[Html]:
    """Yield the features that training generated, with their gains and formulas."""
    found = gb.generated_features(subject.model)
    if found.empty:
        return
    shown = found.head(MOST_FEATURES).fillna({"formula": ""})
    lines = (
        (name, tag("code", formula) if formula else "Learned in training", text.percent(gain), f"{splits:,}")
        for name, gain, splits, formula in shown[["gain", "splits", "formula"]].itertuples()
    )
    yield table(["Feature", "Formula", "Gain", "Splits"], lines, (2, 3))
    more = f"And {text.count(len(found) - len(shown), 'more feature')}. " * (len(found) > len(shown))
    yield note(
        f"{more}Together they have {text.percent(found['gain'].sum())} of the gain of all splits. The model "
        "computes them itself, and the explanations share each one's effect equally among its columns."
    )
