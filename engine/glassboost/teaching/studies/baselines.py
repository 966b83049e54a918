"""Models other than trees, fitted to a trial's rows with scikit-learn, to show what trees cannot do."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from glassboost.errors import SettingError
from glassboost.extras import optional_imports
from glassboost.teaching.trial import Trial, mean_losses

HIDDEN_UNITS = 8
_NETWORK_PENALTY = 0.3  # without one, a network that is trained to the end follows the noise
_MOST_ITERATIONS = 150
_SUREST = 1e-12  # the nearest that a probability comes to 0 or 1


class Baseline(NamedTuple):
    """A fitted model: what it is, its predictions for any points, and its loss on the fresh rows."""

    label: str
    predict: Callable[[pd.DataFrame], np.ndarray]  # with classes, the probability of class 1
    fresh_loss: float  # by the trial's own loss; NaN without fresh rows


def linear_model(trial: Trial) -> Baseline:
    """Fit a linear regression or, under log loss, a logistic one."""
    with optional_imports("The linear model"):
        from sklearn.linear_model import LinearRegression, LogisticRegression
    if trial.loss.has_classes:
        return _fitted("Logistic regression", LogisticRegression(), trial)
    return _fitted("Linear regression", LinearRegression(), trial)


def network(trial: Trial) -> Baseline:
    """Fit a neural network with one small hidden layer of ReLU units."""
    with optional_imports("The neural network"):
        from sklearn.neural_network import MLPClassifier, MLPRegressor
    kind, seed = MLPClassifier if trial.loss.has_classes else MLPRegressor, trial.settings.random_state
    options = {"solver": "lbfgs", "alpha": _NETWORK_PENALTY, "max_iter": _MOST_ITERATIONS}
    estimator = kind(hidden_layer_sizes=(HIDDEN_UNITS,), random_state=seed % 2**32, **options)
    return _fitted("Neural network", estimator, trial)


def _fitted(label: str, estimator: Any, trial: Trial) -> Baseline:
    """Fit an estimator to the trial's points, with the inputs and a numeric target standardised."""
    toy, has_classes = trial.toy, trial.loss.has_classes
    X = toy.train.drop(columns="y")
    if any(rows.isna().to_numpy().any() for rows in (toy.train, toy.fresh) if rows is not None):
        raise SettingError(f"Unlike a tree, a {label.lower()} cannot take rows whose x is missing.")
    centre, spread = X.mean(), X.std().replace(0, 1)
    shift, unit = (0.0, 1.0) if has_classes else (toy.y.mean(), toy.y.std() or 1.0)

    def inputs(rows: pd.DataFrame) -> np.ndarray:
        return ((rows[X.columns] - centre) / spread).to_numpy()

    def predict(rows: pd.DataFrame) -> np.ndarray:
        if has_classes:
            return estimator.predict_proba(inputs(rows))[:, 1]
        return shift + unit * estimator.predict(inputs(rows))

    with optional_imports(f"The {label.lower()}"):
        from threadpoolctl import threadpool_limits
    # Stopping at the limit of iterations is intended, and threads only slow matrices as small as these.
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1, "blas"):
        estimator.fit(inputs(X), (toy.y - shift) / unit)
    if toy.fresh is None:
        return Baseline(label, predict, np.nan)
    raw = predict(toy.fresh)
    if has_classes:
        chances = raw.clip(_SUREST, 1 - _SUREST)
        raw = np.log(chances / (1 - chances))
    return Baseline(label, predict, mean_losses(trial.loss, toy.fresh["y"].to_numpy(), raw[None])[0])
