"""The model report: one HTML or PDF file with a model's data, split, settings, scores and explanations."""

from collections.abc import Callable, Mapping
from pathlib import Path

import glassboost as gb
from glassboost.data import Reading
from glassboost.evaluation import KnownRows
from glassboost.files import atomic_write, check_output
from glassboost_app.plots.chart_process import ChartProcess
from glassboost_app.report import (
    bag_sections,
    committee_sections,
    comparison_sections,
    explanation_sections,
    final_section,
    interval_sections,
    miss_sections,
    score_sections,
    step_sections,
    training_sections,
)
from glassboost_app.report.subject import Alternatives, ReportSubject
from glassboost_app.report.webpage import joined, page, tag
from glassboost_app.report_options import ReportOptions

SECTIONS = {
    "Notes": committee_sections.notes,
    "Scores": score_sections.scores,
    "Final model": final_section.final_model,
    "Simple models": comparison_sections.simple_models,
    "Another model": comparison_sections.other_model,
    "Fewer columns": comparison_sections.fewer_columns,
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
    "Deciles": committee_sections.deciles,
    "Calibration": committee_sections.calibration,
    "Cut-off": score_sections.cutoff,
    "Segments": score_sections.segments,
    "Misses": miss_sections.misses,
    "Prediction intervals": interval_sections.intervals,
    "Fairness": committee_sections.fairness,
    "Explanations": explanation_sections.explanations,
    "Interactions": miss_sections.interactions,
    "Reasons": committee_sections.reasons,
}


def write_report(
    model: "gb.Model",
    readings: Mapping[str, Reading],
    path: Path,
    dataset: "gb.Dataset | None" = None,
    progress: Callable[[float], object] = lambda share: None,
    options: ReportOptions | None = None,
    alternatives: Alternatives | None = None,
) -> dict[str, KnownRows]:
    """Write a report on a model, evaluated on the tables in `readings`, which are keyed by file name.

    It is a PDF if the path ends in .pdf, and otherwise a web page. Return the rows found in those tables, by
    subset. `progress` is called with the fraction done before each section, and may raise to cancel.
    """
    check_output(path, kind="report")
    with ChartProcess() as charts:
        subject = ReportSubject(model, readings, dataset, charts, options or ReportOptions(), alternatives)
        written = {}
        for done, (name, section) in enumerate(SECTIONS.items()):
            progress(done / len(SECTIONS))
            if content := joined(section(subject)):
                written[name] = tag("section", tag("h2", name), content, id=_anchor(name))
        title = subject.options.title.strip() or f"Model of {model.target}"
        contents = tag("nav", *(tag("a", name, href=f"#{_anchor(name)}") for name in written))
        opening = *score_sections.opening(subject), *comparison_sections.warnings(subject)
        header = tag("header", tag("h1", title), *opening, contents)
        whole = page(title, header, *written.values()).encode(errors="backslashreplace")
        if path.suffix.lower() == ".pdf":
            whole = charts.call(_as_pdf, whole.decode(), title)
    with atomic_write(path, "report") as temporary:
        temporary.write_bytes(whole)
    return subject.rows


def _as_pdf(webpage: str, title: str) -> bytes:
    from glassboost_app.report.pdf import as_pdf  # only the chart process loads Qt

    return as_pdf(webpage, title)


def _anchor(section: str) -> str:
    return section.lower().replace(" ", "-")
