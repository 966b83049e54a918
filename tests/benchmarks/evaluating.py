"""Times an evaluation of each task on many rows, and with --window the Evaluate page and the report."""

import sys
import tempfile
import time
from pathlib import Path


def seconds(work):
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def engine(rows):
    import numpy as np
    import pandas as pd
    from sklearn import metrics

    import glassboost as gb

    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.standard_normal((rows, 10))).add_prefix("x")
    signal = frame.x0 * frame.x1 + frame.iloc[:, 2:].sum(axis=1) / 3 + random.normal(size=rows) / 2
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 365, rows), "D")
    tasks = {
        "log_loss": (signal > 0, {}),
        "softmax": (np.digitize(signal, [-1, -0.3, 0.3, 1]), {}),
        "squared_error": (signal, {}),
        "poisson": (random.poisson(np.exp(signal / 2)), {"exposure": random.uniform(0.5, 1, rows)}),
        "lambdamart": (np.digitize(signal, [0, 1, 2]), {"group": np.arange(rows) // 20}),
        "cox": (random.exponential(np.exp(-signal)), {"event": random.random(rows) < 0.6}),
    }
    print(f"Seconds for {rows:,} rows   predict  scores with intervals   views  by month")
    for loss, (y, roles) in tasks.items():
        table = frame.assign(y=y, **roles)
        model = gb.train(
            table[:20_000],
            "y",
            loss=loss,
            preset="xgboost",
            n_estimators=50,
            **{role: role for role in roles},
        )
        gb.evaluate(model, table[:500]).scores()
        evaluation, predicting = seconds(lambda: gb.evaluate(model, table))  # noqa: B023
        views = map(evaluation.view, evaluation.view_names)
        steps = evaluation.scores, lambda: list(views), lambda: evaluation.by("day")  # noqa: B023
        scores, viewing, cutting = (seconds(step)[1] for step in steps)
        print(f"{loss:<26}{predicting:9.2f}{scores:23.2f}{viewing:8.2f}{cutting:10.2f}")
        if loss == "log_loss":
            chances = model.predict_proba(table)[:, 1]
            once = seconds(lambda: metrics.roc_auc_score(y, chances))[1]  # noqa: B023
            print(f"  scikit-learn's AUC alone, once: {once:.2f}")
    print(f"Preparing the table, with its hash: {seconds(lambda: gb.prepare(frame, gb.Roles('x0')))[1]:.2f}")


def window():
    from driving import jumps, phase, read_options, ready_window, report, settle, train

    from glassboost_app.panels import export_report

    options = read_options(__doc__, 1_000_000, 60)
    with ready_window(options) as window, tempfile.TemporaryDirectory() as folder:
        train("train", window)
        page, selection, project = window.pages["Evaluate"], window.project.selection, window.project
        with phase("open the page", window):
            window.show_page("Evaluate")
        report("another round", selection.select_round, jumps(options.rounds)[1:6], page.answer)
        for place in range(1, page.tabs.count()):
            with phase(page.tabs.tabText(place), window):
                page.tabs.setCurrentIndex(place)
            if page.cutoff.isVisible():
                steps = range(200, 400, 10)
                report("move the cut-off", page.cutoff.slider.setValue, steps, page.answer)
        settle(window)
        with phase("write the report", window):
            run = selection.run
            export_report.write(project, run.in_use(run.rounds), run.plan, True, Path(folder, "report.html"))


if __name__ == "__main__":
    if "--window" in sys.argv:
        sys.argv.remove("--window")
        window()
    else:
        engine(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
