"""Ten times the usual size against the usual one: CPU time and peak memory of each thing that users do.

Each size runs in a process of its own. Linux only.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from measuring import duration, heading, row

import glassboost as gb

# Rows, columns, rounds and classes at the large size. The usual size has a tenth of the one named.
SHAPES = {
    "rows": {"rows": 10_000_000, "columns": 10, "trees": 10, "classes": 2},
    "columns": {"rows": 2_000, "columns": 10_000, "trees": 10, "classes": 2},
    "trees": {"rows": 5_000, "columns": 20, "trees": 20_000, "classes": 2},
    "classes": {"rows": 20_000, "columns": 20, "trees": 10, "classes": 200},
}
SMALL = {"rows": 1_000, "columns": 5, "trees": 3, "classes": 3}
EXPLAINED = 200  # rows, or a hundredth of a long table


def generate(path, rows, columns, classes):
    random = np.random.default_rng(0)
    x = random.standard_normal((columns - 1, rows), np.float32).round(3)
    town = random.integers(0, 12, rows)
    signal = x[0] * x[1] + x[2] + town % 3 + random.standard_normal(rows, np.float32) / 2
    label = np.searchsorted(np.quantile(signal[:100_000], np.arange(1, classes) / classes), signal)
    table = {f"x{place}": values for place, values in enumerate(x)}
    table["town"] = pa.array([f"town {number}" for number in range(12)]).take(town)
    table["y"] = pa.array([f"kind {number}" for number in range(classes)]).take(label)
    pyarrow.csv.write_csv(pa.table(table), path)


def megabytes(field):
    return int(Path("/proc/self/status").read_text().split(field + ":")[1].split()[0]) / 1024


class Steps(dict):
    """For each step, its CPU seconds with those of child processes, and the megabytes that it added."""

    @contextmanager
    def __call__(self, name):
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        memory, began = megabytes("VmRSS"), sum(os.times()[:4])
        try:
            yield
            self[name] = sum(os.times()[:4]) - began, megabytes("VmHWM") - memory
        except gb.ExportError:
            self[name] = None


def in_the_library(step, path, trees):
    from glassboost_app.report import write_report

    folder = path.parent
    with step("read"):
        table = gb.Table.read(path)
    frame, plan = table.frame, gb.Plan(table, {"y": "target"})
    with step("describe"):
        gb.describe(frame, gb.Roles("y"))
    with step("split"):
        data = plan.dataset()
    with step("default settings, to round 2"):
        gb.Run(data).advance(np.inf, until=2)
    with step("train"):
        run = gb.Run(
            data, n_estimators=trees, preset="xgboost", max_depth=4, learning_rate=min(0.3, 20 / trees)
        )
        run.advance(np.inf)
    with step("save"):
        run.model().save(folder / "model.gbm")
    with step("load"):
        model = gb.load(folder / "model.gbm")
    with step("predict"):
        model.answers(frame)
    with step("predict a file"):
        gb.predict_file(model, path, folder / "scored.parquet")
    with step("SHAP"):
        model.shap(frame[: max(EXPLAINED, len(frame) // 100)])
    with step("evaluate"):
        gb.evaluate(model, data.test).scores()
    with step("report"):
        write_report(model, {path.name: table.reading}, folder / "report.html", data)
    for format, name in (("sql", "model.sql"), ("xgboost", "model.json")):
        with step(f"export, {format}"):
            gb.export(model, folder / name, format=format)
    with step("save the project"):
        gb.Project(plan, [gb.SavedRun.of(run, plan, "Run 1")]).save(folder / "project.gbp")
    with step("reopen it"):
        gb.load_project(folder / "project.gbp").runs[0].reopen()


def in_the_window(step, path, trees):
    from driving import ready_window, settle, wait_until

    with ready_window(argparse.Namespace(table=path, target="y", rounds=trees, depth=4)) as window:
        window.project.setup.give_all({"learning_rate": min(0.3, 20 / trees)})
        with step("train with live plots"):
            window.project.train()
            wait_until(lambda: not window.project.runs.active)
            settle(window)
        for title in ("Data", "Trees", "Explain", "Evaluate", "Predict", "Runs", "Tune"):
            with step(f"the {title} page"):
                window.show_page(title)
                settle(window)


def measure(shape, window, step):
    warnings.simplefilter("ignore")
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    gb.warm_up()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        if not window:  # so that no step pays for imports
            generate(path, SMALL["rows"], SMALL["columns"], SMALL["classes"])
            in_the_library(Steps(), path, SMALL["trees"])
        generate(path, shape["rows"], shape["columns"], shape["classes"])
        (in_the_window if window else in_the_library)(step, path, shape["trees"])
    return step


def compare(name, window):
    large = SHAPES[name]
    usual, tenfold = (
        json.loads(
            subprocess.check_output(
                [sys.executable, __file__, "--shape", json.dumps(shape), *["--window"] * window]
            ).splitlines()[-1]
        )
        for shape in (large | {name: large[name] // 10}, large)
    )
    heading(f"{large[name]:,} {name}", "CPU time", "Against a tenth", "Peak memory", "With a tenth")
    for step, result in tenfold.items():
        if result and usual[step]:
            (seconds, peak), (before, lower) = result, usual[step]
            row(
                step,
                duration(seconds),
                f"{seconds / max(before, 0.01):.1f}×",
                f"{peak:.0f} MB",
                f"{lower:.0f} MB",
            )
        else:
            row(step, "refused", "", "", "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=list(SHAPES), help=f"any of {', '.join(SHAPES)}")
    parser.add_argument("--window", action="store_true", help="the window's pages, in place of the library")
    parser.add_argument("--shape", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.shape:
        print(json.dumps(measure(options.shape, options.window, Steps())))
    else:
        for name in options.sizes:
            compare(name, options.window)
