"""Default settings against TabArena's published errors: python tests/benchmarks/tabarena.py FOLDER.

FOLDER holds each table as NAME.parquet, with the published split in a column `is_test`. Its index.json lists
each table's name, task and target, and its published.json has {"tables": {NAME: {"error": {METHOD: ERROR}}}}.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import geometric_mean, heading, row
from sklearn import metrics

import glassboost as gb

PEERS = {"CatBoost": "CAT (default)", "XGBoost": "XGB (default)", "LightGBM": "GBM (default)"}


def held_out_error(frame, target, task):
    """Return TabArena's error: RMSE for numbers, 1 − AUC for two classes, and log loss for more."""
    is_test, y = frame.pop("is_test"), frame.pop(target)
    if task == "regression":
        model = gb.GlassboostRegressor().fit(frame[~is_test], y[~is_test])
        return metrics.root_mean_squared_error(y[is_test], model.predict(frame[is_test]))
    y = np.unique(y, return_inverse=True)[1]
    model = gb.GlassboostClassifier().fit(frame[~is_test], y[~is_test])
    chances = model.predict_proba(frame[is_test])
    if task == "binary":
        return 1 - metrics.roc_auc_score(y[is_test], chances[:, 1])
    return metrics.log_loss(y[is_test], chances, labels=model.classes_)


def main(folder):
    published, ratios = json.loads((folder / "published.json").read_text())["tables"], []
    for table in json.loads((folder / "index.json").read_text()):
        name = table["name"]
        ours = held_out_error(pd.read_parquet(folder / f"{name}.parquet"), table["target"], table["task"])
        ratios.append([ours / published[name]["error"][method] for method in PEERS.values()])
    heading("Our error over theirs", "Geometric mean", "Median", "Worst", "Tables won")
    for peer, own in zip(PEERS, np.transpose(ratios), strict=True):
        summaries = (f"{each(own):.2f}" for each in (geometric_mean, np.median, np.max))
        row(peer, *summaries, f"{(own < 1).sum()} of {len(own)}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(Path(sys.argv[1]))
