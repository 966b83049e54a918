"""Measures the coverage of paired intervals and, given a folder of tables, challengers and eliminations."""

import json
import sys
import time
import warnings
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pandas as pd

import glassboost as gb
from glassboost.evaluation import paired
from glassboost.losses import LOSSES, Targets
from glassboost.metrics import METRICS
from glassboost.metrics.formulas import MetricInputs
from glassboost.metrics.raw_scores import RawScores
from glassboost.metrics.resamples import Resamples

TRIALS = 1000
TABLES = ("titanic", "telco_churn", "ames_housing", "adult")


def classes(random, rows, share):
    """Return two correlated scores of two classes, and the true difference of their AUCs."""
    y = (random.random(rows) < share).astype(float)
    raw = np.array([[1.2], [0.9]]) * y + 0.8 * random.normal(size=rows) + 0.6 * random.normal(size=(2, rows))
    truth = NormalDist().cdf(1.2 / 2**0.5) - NormalDist().cdf(0.9 / 2**0.5)
    return "log_loss", "auc", Targets(y), raw, truth


def numbers(random, units, size):
    """Return two models' errors, most of which a group shares, and the true difference of their RMSEs."""
    group = np.repeat(np.arange(units), size)
    errors = 0.8 * random.normal(size=(2, units))[:, group] + 0.6 * random.normal(size=(2, len(group)))
    return "squared_error", "rmse", Targets(np.zeros(len(group)), group=group), errors * [[1], [1.2]], -0.2


@np.errstate(divide="ignore", invalid="ignore")
def coverage(make, *sizes):
    random, covered = np.random.default_rng(0), []
    for seed in range(TRIALS):
        loss, score, targets, raw, truth = make(random, *sizes)
        resamples = Resamples(targets, 1000, seed)
        sides = [RawScores(LOSSES[loss](), targets, each[None]) for each in raw]
        values = (METRICS[score].formula(MetricInputs(each, resamples)) for each in sides)
        found = paired.paired_difference(*values, paired.independent_units(sides[0], resamples))
        covered += [found.low <= truth <= found.high] * (not np.isnan(found.low))
    return np.mean(covered)


def timed(work):
    started = time.process_time()
    return work(), time.process_time() - started


def table(folder, about):
    frame = pd.read_parquet(folder / f"{about['name']}.parquet")
    data = gb.prepare(frame, gb.Roles(about["target"]), gb.Split(0.2, 0.2))
    model = gb.train(data, n_jobs=1)
    challenger, first = timed(lambda: gb.train_challenger(model, frame))
    found, second = timed(lambda: gb.eliminate_columns(data, n_jobs=1))
    linear = gb.compare(model, challenger, frame, rows="test").verdict()
    columns = f"{len(found.chosen.columns)} of {len(found.steps[0].columns)}"
    cells = (
        f"{linear.value:.4g}",
        f"{linear.other:.4g}",
        f"{first:.1f}",
        columns,
        f"{second:.1f}",
    )
    print(
        "|",
        " | ".join([about["name"], f"{len(frame):,}", METRICS[linear.score].label, *cells]),
        "|",
        flush=True,
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if len(sys.argv) > 1:
        gb.warm_up()
        import sklearn.linear_model  # noqa: F401 (so that the first table is not charged for it)

        for each in json.loads((Path(sys.argv[1]) / "index.json").read_text()):
            if each["name"] in TABLES:
                table(Path(sys.argv[1]), each)
    else:
        for make, *sizes in [
            (classes, 60, 0.5),
            (classes, 200, 0.05),
            (numbers, 100, 1),
            (numbers, 8, 20),
            (numbers, 50, 20),
        ]:
            print(make.__name__, *sizes, f"{coverage(make, *sizes):.1%}", flush=True)
