"""Trials a minute of `gb.tune`, beside Optuna with XGBoost on the same space, rows and budget.

python tests/benchmarks/tuning.py [--seconds N] [--tables FOLDER] [NAME ...]
"""

import argparse
import math
import os
import threading
from dataclasses import replace

import numpy as np
import optuna
import pandas as pd
import xgboost
from measuring import geometric_mean, heading, row
from problems import generate, real_tables

import glassboost as gb
from glassboost.settings import SETTINGS
from glassboost.tuning.trials import is_hopeless, rounds_between_checks

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
RATE, PATIENCE, ROUNDS = 0.1, 30, 2000
STRIDE = rounds_between_checks(RATE)
OBJECTIVES = {"binary": "binary:logistic", "regression": "reg:squarederror"}
GENERATED = {
    "5,000 × 20": (5000, 20, "binary", "frame"),
    "20,000 × 20 + 8 categories": (20_000, 20, "regression", "categories"),
    "100,000 × 28": (100_000, 28, "binary", "frame"),
}


def ours(problem, seconds):
    """Each side's clock includes its binning."""
    tuning = gb.tune(
        problem.X.assign(y=problem.y),
        "y",
        validation=problem.X_test.assign(y=problem.y_test),
        loss="log_loss" if problem.task == "binary" else "squared_error",
        grow_policy="depthwise",
        learning_rate=RATE,
        early_stopping_rounds=PATIENCE,
        seconds=seconds,
    )
    return 60 * len(tuning.trials) / tuning.seconds, tuning.best.score, tuning.space


class Watch(xgboost.callback.TrainingCallback):
    """Early stopping on our scale of loss, and pruning by Optuna's median rule or by ours."""

    def __init__(self, trial, task, best):
        self.trial, self.task, self.best, self.curve = trial, task, best, [math.inf]

    def after_iteration(self, model, epoch, log):
        value = next(iter(log["held"].values()))[-1]
        self.curve.append(value if self.task == "binary" else value**2 / 2)
        done = epoch + 1
        if done % STRIDE == 0 and done >= 2 * STRIDE:
            self.trial.report(min(self.curve), done)
            if (
                self.trial.should_prune()
                if self.best is None
                else is_hopeless(np.array(self.curve), self.best)
            ):
                raise optuna.TrialPruned
        return done - np.argmin(self.curve) >= PATIENCE


def theirs(problem, space, seconds, at_once, pruning):
    local, scores, threads = threading.local(), [math.inf], CORES // at_once

    def objective(trial):
        if not hasattr(local, "train"):
            options = {"enable_categorical": True, "nthread": threads, "max_bin": 255}
            local.train = xgboost.QuantileDMatrix(problem.X, problem.y, **options)
            # It predicts sooner on rows that are not binned.
            local.held = xgboost.DMatrix(
                problem.X_test, problem.y_test, enable_categorical=True, nthread=threads
            )
        drawn = {
            name: (trial.suggest_int if SETTINGS[name].kind is int else trial.suggest_float)(
                name, *span, log=SETTINGS[name].log
            )
            for name, span in space.items()
        }
        drawn["gamma"] *= 2  # XGBoost leaves the ½ out of the gain
        drawn |= {"objective": OBJECTIVES[problem.task], "eta": RATE, "nthread": threads, "max_bin": 255}
        watch = Watch(trial, problem.task, min(scores) if pruning == "ours" else None)
        xgboost.train(
            drawn, local.train, ROUNDS, evals=[(local.held, "held")], verbose_eval=False, callbacks=[watch]
        )
        scores.append(min(watch.curve))
        return scores[-1]

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, timeout=seconds, n_jobs=at_once)
    taken = max(each.datetime_complete for each in study.trials) - study.trials[0].datetime_start
    return 60 * len(study.trials) / taken.total_seconds(), study.best_value


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the tables whose names start so")
    parser.add_argument("--seconds", type=float, default=60, help="for each side and set-up")
    parser.add_argument("--tables", help="a folder of real tables, in place of the generated ones")
    arguments = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    gb.tune(pd.DataFrame({"x": range(99), "y": range(99)}), "y", trials=2)  # loads the kernels
    generated = ((name, generate(*shape)) for name, shape in GENERATED.items())
    setups = [(at_once, pruning) for at_once in sorted({1, CORES}) for pruning in ("median", "ours")]
    labels = [f"XGBoost, {at_once} at once, {pruning}" for at_once, pruning in setups]
    heading("Trials a minute (best loss)", "Glassboost", *labels, "Ratio to the best")
    ratios = []
    for name, problem in real_tables(arguments.tables) if arguments.tables else generated:
        if problem.task in OBJECTIVES and name.startswith(tuple(arguments.names or [""])):
            held = len(problem.y) // 4
            problem = replace(problem, X_test=problem.X_test[:held], y_test=problem.y_test[:held])
            rate, score, space = ours(problem, arguments.seconds)
            peers = [theirs(problem, space, arguments.seconds, *setup) for setup in setups]
            ratios.append(rate / max(peers)[0])
            cells = (f"{pace:,.0f} ({loss:.4g})" for pace, loss in [(rate, score), *peers])
            row(name, *cells, f"{ratios[-1]:.1f}×")
    print(f"\nGeometric mean: {geometric_mean(ratios):.1f}×")


if __name__ == "__main__":
    main()
