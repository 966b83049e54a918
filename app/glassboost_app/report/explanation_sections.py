"""The report's section on which columns the model relies on, and how."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import glassboost as gb
from glassboost.data import Subset
from glassboost.evaluation import reported_loss
from glassboost.explain import GAIN_BIAS, Scale
from glassboost.model import ShapValues
from glassboost_app import text
from glassboost_app.report.subject import ROW_HEIGHT, ReportSubject
from glassboost_app.report.webpage import FULL, Html, charts, note

SHAP_ROWS, SHUFFLED_ROWS, SHUFFLES = 500, 5000, 3
RANKED_COLUMNS, PLOTTED_COLUMNS = 15, 4
WORD_ROWS, WORDS = 5000, 16


def explanations(subject: ReportSubject) -> Iterator[Html]:
    """Yield the importance chart, the SHAP summaries, and the top columns' dependence or telling words."""
    model, subset, columns = subject.model, subject.evaluation.part, subject.model.schema.columns
    drawn = _sample(subset, SHAP_ROWS)
    shap, rows = model.shap(drawn), text.count(len(drawn), subject.focus.noun)
    importances = gb.importances(model).assign(shap=gb.shap_importance(shap))
    importances = importances[importances["splits"] > 0].sort_values("shap", ascending=False)
    if importances.empty:
        yield note("No tree splits on any column, so there is nothing to explain.")
        return
    top = importances.index[:RANKED_COLUMNS]
    rises = gb.permutation_importance(model, subset, columns=top, repeats=SHUFFLES, most_rows=SHUFFLED_ROWS)
    loss = reported_loss(model.loss)
    measures = {
        "shap": ("SHAP", f"mean size, {rows}", "accent"),
        "permutation": ("Permutation", f"rise in {loss.loss_noun}, {rises.attrs['rows']:,} rows", "accent"),
        "gain": ("Gain", "summed over its splits", "train"),
    }
    if model.source and "gain" not in model.source.statistics:
        del measures["gain"]
    size = FULL[0], 125 + 23 * len(top)
    summed = f" · SHAP and gain are summed over the {'quantiles' if model.quantiles else 'classes'}"
    unit = f"SHAP in {model.raw_unit}" + summed * (model.outputs > 1)
    shown = importances.assign(permutation=loss.value(rises["mean"])), measures, unit
    yield charts(subject.draw("importance", *shown, size=size))
    yield note(GAIN_BIAS)
    for output in subject.outputs:
        values = shap.values[..., output] if model.outputs > 1 else shap.values
        caption = f"Effect in {Scale(model, output).raw_unit} on {rows}"
        size = FULL[0], 110 + ROW_HEIGHT * len(top)
        yield charts(subject.draw("shap", values, shap.data, columns, caption, "", size=size))
        if output == subject.outputs[0]:
            texts = [name for name in top if columns[model.schema.names.index(name)].kind == "text"]
            others = [name for name in top if name not in texts][:PLOTTED_COLUMNS]
            yield charts(*(_dependence(subject, shap, name, output, caption) for name in others))
            yield from (_words(subject, name, output) for name in texts[:PLOTTED_COLUMNS])


def _sample(subset: Subset, most: int) -> Subset:
    """Return a fixed sample of at most this many rows, in their order."""
    drawn = np.random.default_rng(0).choice(len(subset), min(len(subset), most), replace=False)
    return subset.take(np.sort(drawn))


def _words(subject: ReportSubject, name: str, output: int) -> Html:
    """Draw the telling words of one column of free text."""
    drawn = _sample(subject.evaluation.part, WORD_ROWS)
    words = gb.telling_words(subject.model, drawn, name, count=WORDS, output=output)
    size = FULL[0], 130 + ROW_HEIGHT * max(len(words), 2)
    return charts(subject.draw("words", words, name, text.count(len(drawn), subject.focus.noun), size=size))


def _dependence(subject: ReportSubject, shap: ShapValues, name: str, output: int, caption: str) -> Html:
    """Draw one column's SHAP dependence chart, coloured by its strongest interaction."""
    schema, partner = subject.model.schema, gb.strongest_interaction(subject.model, shap, name, output)

    def values_of(name: str) -> tuple[Any, np.ndarray]:
        return schema.columns[index := schema.names.index(name)], shap.data[:, index]

    effects = np.atleast_3d(shap.values)[:, schema.names.index(name), output]
    return subject.draw("dependence", values_of(name), effects, partner and values_of(partner), None, caption)
