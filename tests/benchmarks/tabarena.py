"""Accuracy against TabArena's published errors: python tests/benchmarks/tabarena.py FOLDER [PRESET].

FOLDER holds each table as NAME.parquet, with the published split in a column `is_test`. Its index.json lists
each table's name, task and target. Its published.json has the leaderboard's ratings and each table's errors:
{"elo": {METHOD: RATING}, "tables": {NAME: {"error": {METHOD: ERROR}}}}.
"""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import geometric_mean, heading, row
from scipy import optimize, special
from sklearn import metrics

import glassboost as gb

PEERS = {
    "LightGBM, default": "GBM (default)",
    "XGBoost, default": "XGB (default)",
    "CatBoost, default": "CAT (default)",
    "CatBoost, tuned and ensembled": "CAT (tuned + ensemble)",
    "AutoGluon 1.4, best quality, 4 hours": "AutoGluon 1.4 (best, 4h)",
    "LightGBM with TabPrep, tuned and ensembled": "(Prep)LightGBM (tuned + ensemble)",
}


def error_and_model(frame, target, task, preset):
    """Return TabArena's error (RMSE, 1 − AUC for two classes, or log loss), the model and its CPU time."""
    is_test, y = frame.pop("is_test"), frame.pop(target)
    y = y if task == "regression" else np.unique(y, return_inverse=True)[1]
    kind, began = (
        gb.GlassboostRegressor if task == "regression" else gb.GlassboostClassifier,
        time.process_time(),
    )
    fitted = kind(preset=preset, n_jobs=1).fit(frame[~is_test], y[~is_test])
    seconds, X, y = time.process_time() - began, frame[is_test], y[is_test]
    if task == "regression":
        error = metrics.root_mean_squared_error(y, fitted.predict(X))
    elif task == "binary":
        error = 1 - metrics.roc_auc_score(y, fitted.predict_proba(X)[:, 1])
    else:
        error = metrics.log_loss(y, fitted.predict_proba(X), labels=fitted.classes_)
    began = time.process_time()
    fitted.predict(X)
    return error, seconds, len(fitted.model_.forest.starts) - 1, (time.process_time() - began) / len(X)


def rating(errors, published):
    """Return the Elo rating at which the expected wins against the published methods equal the real ones."""
    opponents, wins = [], 0.0
    for table, error in errors.items():
        for method, theirs in published["tables"][table]["error"].items():
            if method in published["elo"]:
                opponents.append(published["elo"][method])
                wins += (1 + np.sign(theirs - error)) / 2
    scale = np.log(10) / 400
    return optimize.bisect(
        lambda own: special.expit(scale * (own - np.array(opponents))).sum() - wins, 0, 3000
    )


def main(folder, preset="glassboost"):
    published, found = json.loads((folder / "published.json").read_text()), {}
    for table in json.loads((folder / "index.json").read_text()):
        frame = pd.read_parquet(folder / f"{table['name']}.parquet")
        found[table["name"]] = error_and_model(frame, table["target"], table["task"], preset)
    errors = {
        label: {name: published["tables"][name]["error"][method] for name in found}
        for label, method in PEERS.items()
    }
    errors[f"Glassboost, preset {preset}"] = {name: each[0] for name, each in found.items()}
    heading("Model", "Elo", "Error over CatBoost's: median", "Geometric mean", "Tables won")
    for label, own in errors.items():
        ratios = np.array([own[name] / errors["CatBoost, default"][name] for name in found])
        means = (f"{each(ratios):.3f}" for each in (np.median, geometric_mean))
        row(label, f"{rating(own, published):.0f}", *means, str((ratios < 1).sum()))
    _, seconds, trees, a_row = np.transpose(list(found.values()))
    print(f"\n{seconds.sum():.0f} CPU seconds in all.")
    print(f"Trees: median {np.median(trees):,.0f}, most {trees.max():,.0f}.")
    print(
        f"Microseconds to predict a row: median {1e6 * np.median(a_row):.1f}, most {1e6 * a_row.max():.1f}."
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(Path(sys.argv[1]), *sys.argv[2:])
