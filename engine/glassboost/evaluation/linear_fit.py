"""Fitting a linear model with an L2 penalty for each of the losses, by scikit-learn's estimators."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from glassboost.extras import optional_imports
from glassboost.losses import Loss, Targets
from glassboost.losses.links import LOG, LOGIT

_MOST_FOR_NEWTON = 300  # coefficients; with more, L-BFGS is faster
_NO_SUCH_CLASS = -30.0  # the raw score of a class that the rows lack
_REWEIGHTINGS = 12
_LEAST_RESIDUAL = 0.02  # as a share of the mean size; it bounds the weight of a row that is fitted exactly


class Coefficients(NamedTuple):
    """A fitted linear model."""

    slopes: np.ndarray  # (outputs, terms)
    intercepts: np.ndarray  # (outputs,)

    def raw(self, matrix: Any, targets: Targets) -> np.ndarray:
        """Return the raw scores of a design matrix's rows, as (outputs, rows), with any log exposure."""
        return np.ascontiguousarray(targets.with_offsets((matrix @ self.slopes.T + self.intercepts).T))


def method_of(loss: Loss) -> str:
    """Return the name of the linear method that suits a loss, as it stands within a sentence."""
    if loss.has_classes or loss.link is LOGIT:
        return "logistic regression"
    if loss.link is LOG:
        return "Cox regression" if loss.task == "survival" else f"{loss.label} regression"
    names = {"quantile": "quantile", "absolute_error": "median", "huber": "Huber"}
    return f"{names.get(loss.name, 'ridge')} regression"


class LinearFit:
    """Fits one set of rows at one penalty after another, each time starting from the last solution.

    The penalty multiplies half the squared slopes, beside the loss summed over rows of mean weight 1.
    """

    def __init__(self, loss: Loss, matrix: Any, targets: Targets) -> None:
        with optional_imports("The linear challenger"):
            from sklearn import linear_model
        self._loss, self._matrix, self._targets = loss, matrix, targets
        self._weights = targets.weights / targets.weights.mean()
        is_narrow = matrix.shape[1] * targets.outputs <= _MOST_FOR_NEWTON
        options = {"solver": "newton-cholesky" if is_narrow else "lbfgs", "warm_start": True, "max_iter": 150}
        if loss.has_classes or loss.link is LOGIT:
            self._estimator, self._fit = linear_model.LogisticRegression(**options), self._logistic
        elif loss.task == "survival":
            self._estimator, self._fit = linear_model.PoissonRegressor(**options), self._cox
        elif loss.link is LOG:
            self._estimator = linear_model.TweedieRegressor(power=loss.parameter, link="log", **options)
            self._fit = self._counts
        else:
            self._estimator, self._fit = linear_model.Ridge(), self._reweighted
        self._last: Coefficients | None = None

    def at(self, penalty: float, is_final: bool = False) -> Coefficients:
        """Return the coefficients at a penalty. Only a final fit takes reweighting to its end."""
        # A solver that stops short of its tolerance, at a penalty far too weak, is judged like any other.
        with warnings.catch_warnings(action="ignore"):
            for _ in range(1 + (_REWEIGHTINGS if is_final else 1) * self._is_reweighted):
                self._last = self._fit(penalty)
        assert self._last
        return self._last

    @property
    def _is_reweighted(self) -> bool:
        return self._loss.solves_leaves or self._loss.task == "survival"

    def _fitted(self, matrix: Any, values: np.ndarray, weights: np.ndarray, **options: float) -> Coefficients:
        found = self._estimator.set_params(**options).fit(matrix, values, sample_weight=weights)
        return Coefficients(np.array(found.coef_, ndmin=2), np.array(found.intercept_, ndmin=1))

    def _constant(self, intercepts: np.ndarray) -> Coefficients:
        return Coefficients(np.zeros((len(intercepts), self._matrix.shape[1])), intercepts)

    def _logistic(self, penalty: float) -> Coefficients:
        matrix, values, weights = self._matrix, self._targets.values, self._weights
        if not self._loss.has_classes:  # a share counts as a positive row and a negative one
            matrix = matrix[np.tile(np.arange(len(values)), 2)]
            weights, values = (
                np.append(weights * values, weights * (1 - values)),
                np.repeat([1, 0], len(values)),
            )
        outputs, present = self._targets.outputs, np.unique(values).astype(np.intp)
        if len(present) == 1:
            return self._constant(self._loss.initial_score(self._targets))
        found = self._fitted(matrix, values, weights, C=1 / penalty)
        if outputs == 1:
            return found
        every = self._constant(np.full(outputs, _NO_SUCH_CLASS))
        every.intercepts[present] = 0  # of two classes, scikit-learn scores only the second
        scored = present[-len(found.slopes) :]
        every.slopes[scored], every.intercepts[scored] = found
        return every

    def _counts(self, penalty: float) -> Coefficients:
        offset = self._targets.offset
        exposure = np.ones(len(self._targets)) if offset is None else np.exp(offset)
        return self._rates(self._targets.values, exposure, self._loss.parameter, penalty)

    def _rates(self, amounts: np.ndarray, exposure: np.ndarray, power: float, penalty: float) -> Coefficients:
        """Fit the rates, with weights that make their deviance that of the amounts with a log offset."""
        rates, weights = amounts / exposure, self._weights * exposure ** (2 - power)
        if not (mean := np.average(rates, weights=weights)):
            return self._constant(np.array([_NO_SUCH_CLASS]))
        found = self._fitted(self._matrix, rates / mean, weights, alpha=penalty / len(rates))
        return Coefficients(found.slopes, found.intercepts + np.log(mean))

    def _cox(self, penalty: float) -> Coefficients:
        """Fit the events as Poisson counts, with Breslow's cumulative hazard of the last fit as exposure."""
        targets, weights = self._targets, self._weights
        assert targets.event is not None
        risk = np.exp(self._last.raw(self._matrix, targets)[0]) if self._last else 1.0
        time = np.unique(targets.values, return_inverse=True)[1]
        at_risk = np.bincount(time, weights * risk)[::-1].cumsum()[::-1]
        hazard = (np.bincount(time, weights * targets.event) / at_risk).cumsum()[time]
        found = self._rates(targets.event, np.maximum(hazard, 1e-12), 1, penalty)
        return Coefficients(found.slopes, np.zeros(1))

    def _reweighted(self, penalty: float) -> Coefficients:
        """Fit least squares, with weights from the last fit that turn it into a robust or quantile loss."""
        loss, targets, weights = self._loss, self._targets, self._weights
        values = targets.values
        if loss.task == "ranking":  # only the order within a query matters
            query = np.unique(np.asarray(targets.group), return_inverse=True)[1]
            values = values - (np.bincount(query, values) / np.bincount(query))[query]
        if loss.solves_leaves and self._last:
            residuals = values - self._last.raw(self._matrix, targets)[0]
            least = loss.parameter if loss.name == "huber" else _LEAST_RESIDUAL * np.abs(residuals).mean()
            sides = np.abs((loss.quantile or 0.5) - (residuals < 0))
            weights = weights * sides / np.maximum(np.abs(residuals), least or 1)
        found = self._fitted(self._matrix, values, weights / weights.mean(), alpha=penalty)
        if not loss.solves_leaves:
            return found
        left = Targets(values - found.raw(self._matrix, targets)[0], targets.weight)
        return Coefficients(found.slopes, found.intercepts + loss.initial_score(left))
