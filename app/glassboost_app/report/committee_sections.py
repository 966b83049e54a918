"""The report's sections for a committee: the notes, deciles, calibration, fairness and worded reasons."""

from collections.abc import Iterator

import glassboost as gb
from glassboost.explain import Scale
from glassboost_app import committee_words, text
from glassboost_app.committee_words import Cell, TextTable
from glassboost_app.report.subject import ROW_HEIGHT, ReportSubject
from glassboost_app.report.webpage import HALF, Html, charts, joined, note, table, tag


def _table(shown: TextTable) -> Html:
    def cell(words: str, detail: str, is_marked: bool) -> Html:
        if detail:
            return joined([words, tag("small", detail, kind="marked" * is_marked)])
        return tag("b", words) if is_marked else joined([words])

    lines: list[list[Cell]] = shown.lines
    return table(
        shown.headings, ([cell(*each) for each in line] for line in lines), range(1, len(shown.headings))
    )


def notes(subject: ReportSubject) -> Iterator[Html]:
    """Yield the author's notes, with a paragraph for each line."""
    yield from (tag("p", line) for line in subject.options.notes.splitlines() if line.strip())


def deciles(subject: ReportSubject) -> Iterator[Html]:
    """Yield the decile table of a model of two classes."""
    if subject.model.loss.task != "binary":
        return
    found, scores = subject.evaluation.deciles(), subject.evaluation.scores()
    yield _table(committee_words.decile_table(found))
    about = [f"On {subject.figures.rows}.", committee_words.deciles_note(found, Scale(subject.model).towards)]
    exact = " and ".join(
        f"{score.label} is {text.score(score.value)} ({text.interval(score.low, score.high)})"
        for score in scores.loc[["gini", "ks"]].dropna().itertuples()
    )
    yield note(" ".join(about) + f" Counted by row and not by band, {exact}." * bool(exact))


def calibration(subject: ReportSubject) -> Iterator[Html]:
    """Yield the counts behind the calibration chart, and what any recalibration changed."""
    model = subject.model
    if model.loss.task != "binary":
        return
    yield _table(committee_words.calibration_table(subject.evaluation.view("calibration")))
    yield note(
        f"On {subject.figures.rows}. The bins hold fewer rows where the probability is high. A prediction is "
        "bold where it lies outside the interval of the actual share, as one in twenty does by chance."
    )
    if model.recalibration:
        before = gb.evaluate(model.with_recalibration(None), subject.focus)
        yield tag("h3", "Recalibration")
        yield tag("p", committee_words.recalibration_note(model))
        yield _table(committee_words.recalibration_table(before, subject.evaluation))
        doubts = {
            ("validation", "validation"): "It was fitted on these rows, so they flatter it.",
            ("other", "other"): "If it was fitted on these rows, they flatter it.",
        }
        doubt = doubts.get((subject.focus.name, model.recalibration.subset), "")
        yield note(f"On {subject.figures.rows}. {doubt}", bool(doubt))


def fairness(subject: ReportSubject) -> Iterator[Html]:
    """Yield the rates of each chosen column's groups, and their ratios to the reference group."""
    rows = subject.figures.rows
    for comparison in subject.options.fairness:
        found = subject.evaluation.fairness(*comparison)
        column = found.attrs["column"]
        is_read = any(each.name == column for each in subject.model.schema.inputs.values())
        yield tag("h3", f"By {column}, which the model {'reads' if is_read else 'does not read directly'}")
        yield _table(committee_words.fairness_table(found))
        yield note(f"On {rows}. {committee_words.fairness_note(subject.model)}")
        size = HALF[0], 105 + (ROW_HEIGHT + len(found) // 3) * max(len(found), 2)
        yield charts(
            *(subject.draw("ratios", found, each, rows, size=size) for each in committee_words.MEASURES)
        )


def reasons(subject: ReportSubject) -> Iterator[Html]:
    """Yield the phrases in which the model gives its reasons."""
    if wording := subject.model.wording:
        lines = (
            (each.column, each.value or "any", each.effect or "either way", each.text) for each in wording
        )
        yield table(["Column", "For the value", "Effect", "Phrase"], lines)
        yield note("A row's reasons are the columns whose SHAP values push it most towards its prediction.")
