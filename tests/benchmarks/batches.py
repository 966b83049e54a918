"""Prediction and SHAP of 1 to a million rows through each interface, beside XGBoost with 500 trees too."""

import json
import multiprocessing
import subprocess
import sys
import tempfile
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import xgboost as xgb
from measuring import duration, heading, in_turn, row
from peers import THREADS, Recipe, glassboost
from predicting import as_booster
from problems import generate
from serving import XGBoostScorer, host

from glassboost.server.answering import RequestScorer

SIZES = (1, 16, 256, 10_000, 1_000_000)
RECIPE, LEVELS = Recipe(rounds=500), 50_000
XGBOOST_SCRIPT = """
import sys, pandas as pd, xgboost as xgb
frame, booster = pd.read_csv(sys.argv[2], engine="pyarrow"), xgb.Booster(model_file=sys.argv[1])
frame.assign(probability=booster.inplace_predict(frame)).to_csv(sys.argv[3], index=False)
"""


def compare(name, ours, theirs, make_input, most_rows=SIZES[-1]):
    cells = []
    for size in SIZES:
        if size > most_rows:
            cells.append("–")
            continue
        given, calls = make_input(size), 20 if size <= 256 and "command" not in name else 1

        def repeat(function, given=given, calls=calls):
            return [function(given) for _ in range(calls)]

        times, _ = in_turn({"ours": partial(repeat, ours), "theirs": partial(repeat, theirs)}, seconds=1.5)
        cells.append(f"{times['theirs'] / times['ours']:.1f}× ({duration(times['ours'] / calls)})")
    row(name, *cells)


def estimators(problem):
    theirs = xgb.XGBClassifier(
        n_estimators=RECIPE.rounds, learning_rate=RECIPE.rate, n_jobs=THREADS, enable_categorical=True
    )
    return glassboost(problem, RECIPE)().__self__, theirs.fit(problem.X, problem.y)


def through_the_command_line(model, booster, frame):
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs, out = (Path(folder, name) for name in ("model.gbm", "model.ubj", "out.csv"))
        model.save(ours)
        booster.save_model(theirs)

        def run(*arguments):
            subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

        def write(size):
            frame[:size].round(3).to_csv(path := Path(folder, "rows.csv"), index=False)
            return path

        compare(
            "Predict: command line, CSV to CSV",
            lambda path: run("-m", "glassboost_app.cli", "predict", ours, path, "-o", out),
            lambda path: run("-c", XGBOOST_SCRIPT, theirs, path, out),
            write,
        )


def through_the_server(model, booster, frame):
    context, codes = multiprocessing.get_context("spawn"), [(name, None) for name in frame]
    sides = ((RequestScorer, [model]), (XGBoostScorer, [model, booster, codes]))
    queues = [context.Queue() for _ in sides]
    servers = [context.Process(target=host, args=(*s, q)) for s, q in zip(sides, queues, strict=True)]

    def post(place, body):
        link = HTTPConnection(place.hostname, place.port)
        link.request("POST", "/predict", body, {"Content-Type": "application/json"})
        reply = link.getresponse()
        assert reply.status == 200 and reply.read()
        link.close()

    try:
        for server in servers:
            server.start()
        ours, theirs = (partial(post, urlsplit(queue.get(timeout=120))) for queue in queues)
        records = frame[:10_000].round(3).to_dict("records")
        compare("Predict: server", ours, theirs, lambda n: json.dumps({"rows": records[:n]}).encode(), 10_000)
    finally:
        for server in servers:
            server.terminate()
            server.join()


def main(_folder, _only=""):
    heading("Lead over XGBoost (our time)", *(f"{size:,} row{'s' * (size > 1)}" for size in SIZES))
    problem, random = generate(100_000, 28), np.random.default_rng(0)
    X = random.standard_normal((SIZES[-1], 28), dtype=np.float32)
    model = glassboost(problem, RECIPE)().__self__.model_
    booster = as_booster(model, 28)
    compare("Predict: library, array", model.predict_raw, booster.inplace_predict, lambda size: X[:size])
    compare(
        "SHAP: library, array",
        model.shap,
        lambda rows: booster.predict(xgb.DMatrix(rows), pred_contribs=True),
        lambda size: X[:size],
        10_000,
    )

    problem = generate(100_000, 28, form="frame")
    frame = pd.DataFrame(X.astype(np.float64), columns=problem.X.columns)
    ours, theirs = estimators(problem)
    compare("Predict: estimator, DataFrame", ours.predict_proba, theirs.predict_proba, lambda n: frame[:n])
    through_the_command_line(ours.model_, theirs.get_booster(), frame)
    through_the_server(ours.model_, theirs.get_booster(), frame)

    names = [f"shop {number}" for number in range(LEVELS)]
    for table in (problem.X, frame):
        table["shop"] = pd.Categorical.from_codes(random.permutation(len(table)) % LEVELS, names)
    ours, theirs = estimators(problem)
    name = f"The same estimator, with {LEVELS:,} categories"
    compare(name, ours.predict_proba, theirs.predict_proba, lambda size: frame[:size])
