"""The report's sections on whether something simpler would do. Each yields HTML, or nothing."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import glassboost as gb
from glassboost_app import comparison_words
from glassboost_app.plots.comparison_specs import elimination_chart, overlays
from glassboost_app.report.subject import ReportSubject
from glassboost_app.report.webpage import FULL, Html, charts, note, table, tag

if TYPE_CHECKING:
    from glassboost.evaluation import Comparison


def warnings(subject: ReportSubject) -> Iterator[Html]:
    """Yield, for the report's header, each verdict but "better"."""
    for verdict in (each.verdict() for each in subject.simple_rivals[0].values()):
        if verdict.outcome != "better":
            yield note(f"{verdict} {comparison_words.evidence(verdict)}", True)


def simple_models(subject: ReportSubject) -> Iterator[Html]:
    """Yield the verdicts against the baseline and the challenger, and the latter's scores and curves."""
    comparisons, about = subject.simple_rivals
    yield from map(_verdict, comparisons.values())
    yield note(about)
    if "challenger" in comparisons:
        yield from _side_by_side(subject, comparisons["challenger"])


def other_model(subject: ReportSubject) -> Iterator[Html]:
    """Yield the comparison with the model that the user chose, on rows that both held out.

    Those are the rows of the headline scores, unless the two share none of them.
    """
    if (rival := subject.alternatives.rival) is None:
        return
    frames, names = [each.frame for each in subject.readings.values()], ("the model", rival[0])
    compare = partial(gb.compare, subject.model, rival[1], *frames, dataset=subject.dataset, names=names)
    found = None
    if subject.focus.name in ("validation", "test"):
        with suppress(gb.DataError):
            found = compare(rows=subject.focus.name)
    try:
        found = found or compare()
    except gb.DataError as error:
        yield note(f"It cannot be compared with {rival[0]}. {error}", True)
        return
    yield _verdict(found)
    yield from (note(each, True) for each in found.notes)
    yield from _side_by_side(subject, found)


def fewer_columns(subject: ReportSubject) -> Iterator[Html]:
    """Yield the result of a backward elimination, if one was made."""
    if (found := subject.alternatives.elimination) is None:
        return
    yield tag(
        "p",
        tag("b", comparison_words.offer(found)),
        f" That model keeps {comparison_words.kept(found.chosen)}.",
    )
    yield charts(subject.draw("figure", elimination_chart(found), size=FULL))
    headings, *lines = comparison_words.step_lines(found)
    yield table(headings, lines, range(3))
    yield note("Each step drops the columns that matter least to the model. No test row took part.")


def _verdict(comparison: "Comparison") -> Html:
    verdict = comparison.verdict()
    return tag("p", tag("b", verdict), " ", comparison_words.evidence(verdict))


def _side_by_side(subject: ReportSubject, comparison: "Comparison") -> Iterator[Html]:
    headings, *lines = comparison_words.score_lines(comparison.scores(), comparison.names)
    yield table(headings, lines, range(1, 5))
    yield note(f"On {comparison_words.rows_of(comparison)}. {comparison_words.method(comparison)}")
    yield charts(*(subject.draw("figure", each) for each in overlays(comparison, subject.outputs[0])))
