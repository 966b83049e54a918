"""The report's sections on how well the model does. Each yields HTML, or nothing if it does not apply."""

from collections.abc import Iterator
from contextlib import nullcontext, suppress
from datetime import date
from typing import Any

import glassboost as gb
from glassboost import __version__
from glassboost.evaluation import RESAMPLES, loss_title, telling_columns
from glassboost.metrics import METRICS
from glassboost_app import interval_words, text
from glassboost_app.plots.specs import EvaluationCharts
from glassboost_app.report.subject import ROW_HEIGHT, SUBSETS, ReportSubject
from glassboost_app.report.webpage import FULL, Html, charts, joined, note, table, tag

SEGMENTS = 2


def opening(subject: ReportSubject) -> Iterator[Html]:
    """Yield the report's header: what the model is, and its headline scores."""
    model, focus = subject.model, subject.focus
    size = text.count(len(model.bag.members), "member") if model.bag else text.count(model.rounds, "round")
    about = [loss_title(model), size, f"Glassboost {__version__}"]
    if model.source:
        about.insert(0, f"Imported from {model.source}")
    if subject.options.title.strip():
        about.insert(0, f"Model of {model.target}")
    if author := subject.options.author.strip():
        about.insert(0, f"By {author}")
    yield tag("p", " · ".join([*about, date.today().isoformat()]), kind="lead")
    if model.target in model.formulas:
        yield tag(
            "p", f"The target {model.target} is the formula ", tag("code", model.formulas[model.target]), "."
        )
    tiles = []
    for score in subject.evaluation.scores().loc[subject.evaluation.headline_names].itertuples():
        lines = text.interval(score.low, score.high), f"baseline {text.score(score.baseline)}"
        small = (tag("small", line) for line in lines)
        tiles.append(tag("div", tag("span", score.label), tag("strong", text.score(score.value)), *small))
    yield tag("div", *tiles, kind="tiles")
    yield note(f"On {subject.figures.rows} of {subject.file(focus)}. {focus.note}", not focus.is_held_out)
    if subject.final and subject.final is not model:
        yield note("These scores are from before the model was refitted on all rows: see Final model.")
    if model.probability_note:
        yield note(model.probability_note, True)


def scores(subject: ReportSubject) -> Iterator[Html]:
    """Yield the table of every metric on every subset, with intervals and baselines."""
    judged, model = subject.judged, subject.model
    found = {name: each.scores(0 if name == "train" else RESAMPLES) for name, each in judged.items()}
    headings, lines = ["Score"], []
    for name in judged:
        headings += [f"{SUBSETS[name]} rows", "Baseline"]
    for score in subject.evaluation.score_names:
        cells: list[Any] = [joined([METRICS[score].label, tag("small", METRICS[score].help)])]
        for _, value, low, high, baseline in (each.loc[score] for each in found.values()):
            cells.append(joined([tag("b", text.score(value)), tag("small", text.interval(low, high))]))
            cells.append(tag("span", text.score(baseline), kind="muted"))
        lines.append(cells)
    yield table(headings, lines, range(1, len(headings)))
    units = f"whole groups of {model.task.roles.group}" if subject.evaluation.groups else "the rows"
    words = [f"Ranges are 95% intervals, from resampling {units}.", subject.evaluation.baseline]
    words += [f"{SUBSETS[name]} rows: {each.caveat}" for name, each in judged.items() if each.caveat]
    if model.loss.task == "binary":
        cutoff = text.number(model.cutoff)
        words.append(f"A row is flagged where its probability of {model.positive_class} is above {cutoff}.")
    if subject.evaluation.part.weight is not None:
        words.append(f"Rows are weighted by {model.task.roles.weight}.")
    yield note(" ".join(words))
    if model.source:
        yield note(subject.focus.doubt, True)
    for rows in subject.rows.values():
        if rows.doubt and rows is not subject.focus and not model.source:
            yield note(f"{SUBSETS[rows.name]} rows: {rows.doubt}", True)


def performance(subject: ReportSubject) -> Iterator[Html]:
    """Yield the evaluation charts that suit the task, such as ROC, calibration or residuals."""
    evaluation = subject.evaluation
    if subject.model.quantiles:
        lines = interval_words.quantile_cells(evaluation.by_quantile())
        yield table(interval_words.QUANTILE_HEADINGS, lines, range(1, 4))
    if subject.model.outputs == 1 or subject.model.quantiles:
        pictures = [subject.draw("figure", subject.figures.of(view)) for view in evaluation.view_names]
        pictures += (
            [] if subject.model.classes is None else [subject.draw("confusion", *subject.figures.confusion())]
        )
        yield charts(*pictures)
        return
    size = FULL[0], min(140 + 44 * subject.model.outputs, 720)
    yield charts(subject.draw("confusion", *subject.figures.confusion(), size=size))
    by_class = (
        (name, f"{rows:,}", *map(text.score, scores))
        for name, rows, *scores in evaluation.by_class().itertuples()
    )
    yield table(["Class", "Rows", "Precision", "Recall", "F1", "AUC"], by_class, range(1, 6))
    each_class = [EvaluationCharts(evaluation, subject.focus.noun, output) for output in subject.outputs]
    views = ("roc", "calibration")
    yield charts(*(subject.draw("figure", figures.of(view)) for figures in each_class for view in views))


def cutoff(subject: ReportSubject) -> Iterator[Html]:
    """Yield a binary model's cost, precision and recall at every cut-off, on the validation rows."""
    if subject.model.loss.task == "binary" and (judged := subject.judged.get("validation")):
        with suppress(gb.DataError):  # they are all of one class
            figures = EvaluationCharts(judged, subject.rows["validation"].noun).by_cutoff(
                judged.cheapest_cutoff()
            )
            yield charts(*(subject.draw("figure", each) for each in figures))
            yield note(f"The upright line is the model's cut-off, {text.number(subject.model.cutoff)}.")


def segments(subject: ReportSubject) -> Iterator[Html]:
    """Yield charts of the first metric within the segments of the chosen or most telling columns."""
    evaluation, score = subject.evaluation, subject.evaluation.score_names[0]
    chosen = subject.options.segments
    for column in chosen or telling_columns(subject.model)[:SEGMENTS]:
        # These rows may lack a telling column, or have another value in each.
        with nullcontext() if chosen else suppress(gb.DataError):
            found = evaluation.by(column)
            size = FULL if found.attrs["period"] else (FULL[0], 100 + (ROW_HEIGHT + 8) * max(len(found), 3))
            shown = found, METRICS[score].label, evaluation.scores()["value"][score], subject.figures.rows
            yield charts(subject.draw("segments", *shown, size=size))
