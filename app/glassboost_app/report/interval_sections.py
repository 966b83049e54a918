"""The report's section on prediction intervals."""

from collections.abc import Iterator
from contextlib import suppress

import glassboost as gb
from glassboost.evaluation import coverage_columns, coverage_doubt, rows_for_coverage
from glassboost.model import USUAL_COVERAGE
from glassboost_app import interval_words, text
from glassboost_app.report.subject import ROW_HEIGHT, ReportSubject
from glassboost_app.report.webpage import FULL, Html, charts, note, table, tag

SEGMENTS = 2


def intervals(subject: ReportSubject) -> Iterator[Html]:
    """Yield how often the intervals hold: at several coverages, by period and by segment."""
    model = subject.model
    if not (offered := model.coverages(interval_words.COVERAGES)):
        return
    rows, usual = rows_for_coverage(model, subject.rows), min(USUAL_COVERAGE, offered[-1])
    evaluation = subject.judged[rows.name]
    named = text.count(len(evaluation.part), rows.noun)
    overall = {each: gb.interval_coverage(evaluation, each) for each in offered}
    yield tag("p", interval_words.summary(model, overall[usual], named))
    if doubt := coverage_doubt(model, rows) or rows.doubt:
        yield note(doubt, True)
    lines = [(text.percent(each), *interval_words.cells(found)[0][1:]) for each, found in overall.items()]
    yield table(["Asked for", *interval_words.HEADINGS], lines, range(1, 7))
    time, others = coverage_columns(evaluation)
    for column in filter(None, dict.fromkeys([time, *(subject.options.segments or others[:SEGMENTS])])):
        with suppress(gb.DataError):  # these rows lack the column, or have another value in each
            found = gb.interval_coverage(evaluation, usual, by=column)
            size = FULL if found.attrs["period"] else (FULL[0], 100 + (ROW_HEIGHT + 8) * max(len(found), 3))
            yield charts(subject.draw("coverage", found, named, size=size))
