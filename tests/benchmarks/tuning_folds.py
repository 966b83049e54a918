"""What tuning gains on new rows when it is judged on validation rows or on folds, for the same time.

python tests/benchmarks/tuning_folds.py --tables FOLDER
"""

import argparse
import json
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import heading, row

import glassboost as gb

TABLES = ("adult", "california_housing", "higgs_sample", "diamonds")
SIZES = ((500, 1.5, 3), (2000, 2, 2), (6000, 3, 2), (16_000, 4, 1))  # rows, CPU seconds, and draws of them
SETTINGS = {"n_jobs": 1, "generated_features": 0, "learning_rate": 0.1, "early_stopping_rounds": 20}
FEWEST_NEW, MOST_NEW = 3000, 8000  # rows


def gains(data, new, folds, seconds):
    """The trials, and as shares of the loss: the gain that was seen, its optimism, and the gain on `new`."""
    stop, began = threading.Event(), []

    def watch(tuning):
        if tuning.trials:
            began.append(time.process_time())
            if began[-1] - began[0] > seconds:
                stop.set()

    tuning = gb.tune(data, folds=folds, trials=10**6, stop=stop, progress=watch, **SETTINGS)
    first, best = map(tuning.reported_score, (tuning.trials[0], tuning.best))
    before, after = (gb.train(data, **each).score(new)["loss"] for each in (SETTINGS, tuning.best_settings))
    return len(tuning.trials), 1 - best / first, tuning.optimism / first, 1 - after / before


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=Path, required=True, help="a folder of real tables")
    folder = parser.parse_args().tables
    targets = {each["name"]: each["target"] for each in json.loads((folder / "index.json").read_text())}
    heading("Rows", "Judged on", "Trials", "Gain seen", "Optimism", "Gain on new rows")
    for rows, seconds, draws in SIZES:
        samples = []
        for name in TABLES:
            for seed in range(draws):
                frame = pd.read_parquet(folder / f"{name}.parquet").sample(frac=1, random_state=seed)
                if len(new := frame[rows : rows + MOST_NEW]) >= FEWEST_NEW:
                    samples.append(
                        (gb.prepare(frame[:rows], gb.Roles(targets[name]), gb.Split(seed=seed)), new)
                    )
        for folds in (None, 3, 5):
            trials, seen, optimism, real = np.array([gains(*each, folds, seconds) for each in samples]).T
            error = real.std(ddof=1) / len(real) ** 0.5
            cells = f"{seen.mean():.1%}", f"{optimism.mean():.1%}", f"{real.mean():.1%} ± {error:.1%}"
            row(
                f"{rows:,}",
                f"{folds} folds" if folds else "Validation rows",
                f"{np.median(trials):.0f}",
                *cells,
            )


if __name__ == "__main__":
    main()
