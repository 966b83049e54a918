"""The report's sections on where the model misses, and on which columns interact."""

from collections.abc import Iterator
from contextlib import suppress

import glassboost as gb
from glassboost_app import miss_words, text
from glassboost_app.report.subject import ROW_HEIGHT, ReportSubject
from glassboost_app.report.webpage import FULL, Html, charts, note, table, tag

RANKED_PAIRS, PLOTTED_PAIRS = 10, 2


def misses(subject: ReportSubject) -> Iterator[Html]:
    """Yield the actual and predicted values over time, and the segments with the largest errors."""
    evaluation, output, has_classes = (
        subject.evaluation,
        subject.outputs[0],
        subject.model.classes is not None,
    )
    with suppress(gb.DataError):  # there are no dates, or the task's scores are not in the target's unit
        periods, unit = evaluation.over_time(output=output), miss_words.compared(subject.model, output)
        yield charts(subject.draw("over_time", periods, unit, has_classes, subject.figures.rows, size=FULL))
    found = evaluation.worst_segments()
    yield tag("h3", f"The worst segments of {subject.figures.rows}")
    if len(found):
        headings, lines = miss_words.segment_lines(found, has_classes)
        yield table(headings, lines, range(1, len(headings)))
    yield note(miss_words.segment_verdict(found, has_classes))


def interactions(subject: ReportSubject) -> Iterator[Html]:
    """Yield the ranking of the pairs of columns, and the two-way partial dependence of the strongest."""
    model, rows, output, noun = subject.model, subject.evaluation.part, subject.outputs[0], subject.focus.noun
    ranking = gb.interactions(model, rows, output=output)[:RANKED_PAIRS]
    if ranking.empty:
        yield note(miss_words.NO_PAIRS)
        return
    size = FULL[0], 110 + ROW_HEIGHT * len(ranking)
    yield charts(subject.draw("pairs", ranking, text.count(ranking.attrs["rows"], noun), size=size))
    for first, second, *_ in ranking[:PLOTTED_PAIRS].itertuples(index=False):
        found = gb.pair_dependence(model, rows, first, second, output=output)
        size = FULL[0], 150 + ROW_HEIGHT * max(len(found.grids[1]), 4)
        yield charts(subject.draw("two_way", found, model.classes is not None, noun, size=size))
