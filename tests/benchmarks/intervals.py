"""Coverage and width of 90% prediction intervals, against conformalised LightGBM quantiles (CQR).

    python tests/benchmarks/intervals.py [--seeds 5] [--same-entities] [FILE:TARGET ...]

Without files it uses generated tables. CQR (Romano and others, 2019) trains LightGBM's defaults for the 5%
and 95% quantiles on 80% of the training rows, and calibrates on the rest. Its ends are cut at 0 as ours are.
"""

import argparse
import math
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd

import glassboost as gb
from glassboost.training import run as runs

COVERAGE = 0.9
TEST_ROWS = 5000  # of a generated table; a file holds out a quarter of its rows


def generated(kind: str, rows: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=(rows, 8))
    mean = 4 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 3 * x[:, 2]
    frame = pd.DataFrame(x).add_prefix("x")
    frame["y"] = {
        "even noise": lambda: mean + rng.normal(size=rows),
        "heteroscedastic": lambda: mean + (0.2 + 3 * x[:, 3] ** 2) * rng.normal(size=rows),
        "skewed": lambda: mean + (0.3 + 2 * x[:, 2]) * rng.exponential(size=rows),
        "log-normal": lambda: np.exp(mean / 2 + 0.6 * rng.normal(size=rows)),
    }[kind]()
    return frame


def splits(case: str | tuple[str, int], seeds: int) -> Iterator[tuple[pd.DataFrame, pd.DataFrame, str]]:
    for seed in range(seeds):
        if isinstance(case, str):
            path, _, target = case.rpartition(":")
            frame = gb.read_table(path).sample(frac=1, random_state=seed)
            frame = frame.astype({name: "category" for name in frame if frame[name].dtype.kind == "O"})
            count = len(frame) * 3 // 4
        else:
            frame, target, count = generated(case[0], case[1] + TEST_ROWS, seed), "y", case[1]
        yield frame[:count], frame[count:], target


def cqr(train: pd.DataFrame, test: pd.DataFrame, target: str) -> tuple[np.ndarray, np.ndarray]:
    X, y, count = train.drop(columns=target), train[target].to_numpy(), len(train) * 4 // 5
    ends = [
        lightgbm.LGBMRegressor(objective="quantile", alpha=alpha, n_jobs=1, verbose=-1).fit(
            X[:count], y[:count]
        )
        for alpha in ((1 - COVERAGE) / 2, (1 + COVERAGE) / 2)
    ]
    low, high = (each.predict(X[count:]) for each in ends)
    scores = np.sort(np.maximum(low - y[count:], y[count:] - high))
    margin = scores[math.ceil((len(scores) + 1) * COVERAGE) - 1]
    low, high = (each.predict(test[X.columns]) for each in ends)
    return np.maximum(low - margin, 0 if y.min() >= 0 else -np.inf), high + margin


def measure(train: pd.DataFrame, test: pd.DataFrame, target: str, same_entities: bool) -> list[float]:
    """Return each method's coverage and mean width, and the CPU seconds of training and of calibrating."""
    calibrate, spent = runs.calibrate, []

    def timed(*arguments):
        began = time.process_time()
        found = calibrate(*arguments)
        spent.append(time.process_time() - began)
        return found

    runs.calibrate, began = timed, time.process_time()
    model = gb.train(train, target, loss="squared_error", same_entities=same_entities, n_jobs=1)
    runs.calibrate, seconds = calibrate, time.process_time() - began
    found = []
    for low, high in (model.predict_interval(test, COVERAGE), cqr(train, test, target)):
        found += [test[target].between(low, high).mean(), (high - low).mean()]
    return [*found, seconds - sum(spent), sum(spent)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", metavar="FILE:TARGET")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--same-entities", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    gb.train(generated("skewed", 300, 0), "y")  # loads the kernels
    kinds = ("even noise", "heteroscedastic", "skewed", "log-normal")
    print("| Table | Training rows | Coverage | CQR's coverage | Width ÷ CQR's | Added time |")
    for case in args.files or [(kind, rows) for kind in kinds for rows in (500, 5000)]:
        parts = list(splits(case, args.seeds))
        ours, width, theirs, their_width, seconds, added = np.mean(
            [measure(*each, args.same_entities) for each in parts], axis=0
        )
        name = Path(case).stem if isinstance(case, str) else case[0]
        print(
            f"| {name} | {len(parts[0][0]):,} | {ours:.1%} | {theirs:.1%} | {width / their_width:.2f} "
            f"| {added / seconds:.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
