"""Simulates how often the intervals of `Evaluation.fairness` hold the true ratio, and times the call."""

import time

import numpy as np
import pandas as pd
from scipy.special import logit

import glassboost as gb
from glassboost.evaluation import FAIRNESS_MEASURES
from glassboost.evaluation.fairness import fairness_table
from glassboost.losses import LOSSES, Targets
from glassboost.metrics.raw_scores import RawScores

DRAWS, REFERENCE_ROWS, CUTOFF = 1000, 1000, 0.3
# The rows of the other group, whether they have weights, and how many come from each customer.
CASES = [(10, False, 1), (30, False, 1), (100, False, 1), (1000, False, 1), (300, True, 1), (300, False, 5)]


def ratios(random, rows, reference_rows, is_weighted=False, together=1):
    """Return the line of a group whose probabilities are higher than the reference's, and overstated."""
    is_other = np.arange(reference_rows + rows) >= reference_rows
    customer = np.arange(len(is_other)) // together
    chances = random.beta(np.where(is_other, 1.4, 1)[::together], 4)[customer]
    actual = random.random(customer[-1] + 1)[customer] < chances * np.where(is_other, 0.8, 1)
    weight = random.lognormal(0, 0.8, len(is_other)) if is_weighted else None
    targets = Targets(actual * 1.0, weight, group=customer if together > 1 else None)
    scores = RawScores(LOSSES["log_loss"](), targets, logit(chances)[None])
    return fairness_table(scores, CUTOFF, pd.Series(is_other * 1.0, name="group"), 0, ()).loc["1"]


def coverage():
    random = np.random.default_rng(0)
    truth = ratios(random, 2_000_000, 2_000_000)
    print("rows, weighted, together:", *FAIRNESS_MEASURES)
    for rows, *kind in CASES:
        found = pd.DataFrame([ratios(random, rows, REFERENCE_ROWS, *kind) for _ in range(DRAWS)])
        shares = []
        for name in (f"{each}_ratio" for each in FAIRNESS_MEASURES):
            low, high = found[[f"{name}_low", f"{name}_high"]].dropna().to_numpy().T
            shares.append(f"{np.mean((low <= truth[name]) & (truth[name] <= high)):.1%}")
        print(rows, *kind, *shares)


def seconds(rows=1_000_000):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=rows), "region": random.choice(list("abcdefgh"), rows)})
    frame["bad"] = frame.x + random.logistic(size=rows) > 1
    model = gb.train(frame[:5000], "bad", n_estimators=20, n_jobs=1)
    evaluation = gb.evaluate(model, frame)
    calls = {
        "deciles": evaluation.deciles,
        "fairness": lambda: evaluation.fairness("region"),
        "recalibrate": lambda: gb.recalibrate(model, frame),
    }
    for name, call in calls.items():
        began = time.process_time()
        call()
        print(f"{name} of {rows:,} rows: {time.process_time() - began:.2f} s of CPU")


if __name__ == "__main__":
    coverage()
    seconds()
