"""The tables that the benchmarks use: generated ones, and any that a folder's index.json lists."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import metrics

TEST_ROWS = 50_000


@dataclass
class Problem:
    task: str  # binary, multiclass, regression, count, ranking or survival
    X: object
    y: np.ndarray
    X_test: object
    y_test: np.ndarray
    roles: dict = field(default_factory=dict)  # exposure, group or event: (training, test)

    def loss(self, predicted):
        if self.task == "regression":
            return metrics.root_mean_squared_error(self.y_test, predicted)
        chances = np.column_stack([1 - predicted, predicted]) if predicted.ndim == 1 else predicted
        return -np.log(np.clip(chances[np.arange(len(chances)), self.y_test], 1e-15, 1)).mean()

    def first_rows(self, count):
        return replace(self, X=self.X[:count], y=self.y[:count])


def generate(rows, columns, task="binary", form="float32"):
    """`form` is float32, float64, frame, missing, categories or sparse."""
    rng = np.random.default_rng(rows + columns)
    total = rows + min(TEST_ROWS, 10**7 // columns)
    outputs = 26 if task == "multiclass" else 1
    slopes = rng.normal(size=(columns, outputs)).astype(np.float32)
    if form == "sparse":
        X = sparse.csr_matrix(sparse.random_array((total, columns), density=0.01, rng=rng, dtype=np.float32))
        signal = X @ (slopes * 3 * 0.99 ** np.arange(columns)[:, None])
    else:
        X = rng.standard_normal((total, columns), dtype=np.float32)
        signal = X[:, :40] @ slopes[:40] / np.sqrt(min(columns, 40)) * (1 + (outputs > 1))
        signal += (np.sin(2 * X[:, 0]) * X[:, 1] + X[:, 2] * X[:, 3] / 2 + (abs(X[:, 4]) > 1))[:, None]
    if form == "missing":
        X[rng.random(X.shape, dtype=np.float32) < 0.2] = np.nan
    elif form == "float64":
        X = X.astype(np.float64)
    elif form in ("frame", "categories"):
        X = pd.DataFrame(X.astype(np.float64)).add_prefix("c")
    for index, levels in enumerate((2, 3, 5, 8, 12, 30, 60, 200) if form == "categories" else ()):
        codes = (levels * rng.random(total) ** 2).astype(int)
        X[f"k{index}"] = pd.Categorical(codes)
        signal += rng.normal(size=(levels, outputs))[codes] / 3
    if task == "regression":
        y = signal[:, 0] + rng.normal(size=total)
    elif task == "binary":
        y = (signal[:, 0] > rng.logistic(size=total)).astype(int)
    else:
        y = (signal + rng.gumbel(size=signal.shape)).argmax(axis=1)
    return Problem(task, X[:rows], y[:rows], X[rows:], y[rows:])


def real_tables(folder):
    """Name and problem for each table, with text as categories and a quarter held out."""
    for entry in json.loads((Path(folder) / "index.json").read_text()) if folder else ():
        frame = pd.read_parquet(Path(folder) / f"{entry['name']}.parquet")
        y = frame.pop(entry["target"]).to_numpy()
        roles = {role: frame.pop(name).to_numpy() for role, name in entry["extra"].items()}
        if entry["task"] in ("binary", "multiclass"):
            y = np.unique(y, return_inverse=True)[1]
        X = pd.DataFrame(
            {
                f"c{index}": values.astype(float)
                if pd.api.types.is_numeric_dtype(values)
                else pd.Categorical(pd.factorize(values, use_na_sentinel=False)[0])
                for index, (_, values) in enumerate(frame.items())
            }
        )
        units = pd.factorize(roles["group"])[0] if "group" in roles else np.arange(len(y))
        held = (np.random.default_rng(0).random(units.max() + 1) < 0.25)[units]
        roles = {role: (values[~held], values[held]) for role, values in roles.items()}
        yield entry["name"], Problem(entry["task"], X[~held], y[~held], X[held], y[held], roles)
