"""The model report: one offline HTML file with a model's data, split, settings, scores and explanations."""

from collections.abc import Callable, Mapping
from pathlib import Path

import glassboost as gb
from glassboost.data import Reading
from glassboost.evaluation import KnownRows
from glassboost.files import atomic_write, check_output
from glassboost_app.plots.chart_process import ChartProcess
from glassboost_app.report import (
    bag_sections,
    explanation_sections,
    interval_sections,
    miss_sections,
    score_sections,
    step_sections,
    training_sections,
)
from glassboost_app.report.subject import ReportSubject
from glassboost_app.report.webpage import joined, page, tag

SECTIONS = {
    "Scores": score_sections.scores,
    "Data": training_sections.data,
    "Formulas": step_sections.formulas,
    "Filters": step_sections.filters,
    "Exclusions": training_sections.exclusions,
    "Split": training_sections.split,
    "Settings": training_sections.settings,
    "Training": training_sections.training,
    "Members": bag_sections.members,
    "Generated features": bag_sections.generated_features,
    "Performance": score_sections.performance,
    "Cut-off": score_sections.cutoff,
    "Segments": score_sections.segments,
    "Misses": miss_sections.misses,
    "Prediction intervals": interval_sections.intervals,
    "Explanations": explanation_sections.explanations,
    "Interactions": miss_sections.interactions,
}


def write_report(
    model: "gb.Model",
    readings: Mapping[str, Reading],
    path: Path,
    dataset: "gb.Dataset | None" = None,
    progress: Callable[[float], object] = lambda share: None,
) -> dict[str, KnownRows]:
    """Write a report on a model, evaluated on the tables in `readings`, which are keyed by file name.

    Return the rows found in those tables, by subset. `progress` is called with the fraction done before each
    section, and may raise to cancel.
    """
    check_output(path, kind="report")
    with ChartProcess() as charts:
        subject = ReportSubject(model, readings, dataset, charts)
        written = {}
        for done, (name, section) in enumerate(SECTIONS.items()):
            progress(done / len(SECTIONS))
            if content := joined(section(subject)):
                written[name] = tag("section", tag("h2", name), content, id=_anchor(name))
    title = f"Model of {model.target}"
    contents = tag("nav", *(tag("a", name, href=f"#{_anchor(name)}") for name in written))
    header = tag("header", tag("h1", title), *score_sections.opening(subject), contents)
    with atomic_write(path, "report") as temporary:
        temporary.write_text(
            page(title, header, *written.values()), encoding="utf-8", errors="backslashreplace"
        )
    return subject.rows


def _anchor(section: str) -> str:
    return section.lower().replace(" ", "-")
