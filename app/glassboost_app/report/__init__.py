"""One offline HTML file that lets a reviewer judge a model: its data, split, settings, scores and reasons."""

from collections.abc import Callable, Mapping
from pathlib import Path

import glassboost as gb
from glassboost.data.reading import Reading
from glassboost.evaluation.origin import KnownRows
from glassboost.files import atomic_write, check_output
from glassboost_app.plots.chart_process import ChartProcess
from glassboost_app.report import making, reasons, results
from glassboost_app.report.subject import ReportSubject
from glassboost_app.report.webpage import joined, page, tag

SECTIONS = {
    "Scores": results.scores,
    "Data": making.data,
    "Exclusions": making.exclusions,
    "Split": making.split,
    "Settings": making.settings,
    "Training": making.training,
    "Performance": results.performance,
    "Cut-off": results.cutoff,
    "Segments": results.segments,
    "Explanations": reasons.explanations,
}


def write_report(
    model: "gb.Model",
    readings: Mapping[str, Reading],
    path: Path,
    dataset: "gb.Dataset | None" = None,
    progress: Callable[[float], object] = lambda share: None,
) -> dict[str, KnownRows]:
    """Of tables by name. It returns what their rows proved to be. To cancel, raise from `progress`."""
    check_output(path, kind="report")
    with ChartProcess() as charts:
        subject = ReportSubject(model, readings, dataset, charts)
        written = {}
        for done, (name, section) in enumerate(SECTIONS.items()):
            progress(done / len(SECTIONS))
            if content := joined(section(subject)):
                written[name] = tag("section", tag("h2", name), content, id=name.lower())
    title = f"Model of {model.target}"
    contents = tag("nav", *(tag("a", name, href=f"#{name.lower()}") for name in written))
    header = tag("header", tag("h1", title), *results.opening(subject), contents)
    with atomic_write(path, "report") as temporary:
        temporary.write_text(
            page(title, header, *written.values()), encoding="utf-8", errors="backslashreplace"
        )
    return subject.rows
