"""The scikit-learn regressor."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from glassboost.data.dataset import Subset
from glassboost.estimators.base import Estimator
from glassboost.estimators.eval_sets import EvalSet, read_eval_sets
from glassboost.model.intervals import USUAL_COVERAGE
from glassboost.training.defaults import implied_loss
from glassboost.translation import translates_keywords


class GlassboostRegressor(RegressorMixin, Estimator):
    """Gradient-boosted trees that predict a number, as a scikit-learn estimator.

    `X` may be a DataFrame with text, dates and missing values, an array, or a sparse matrix.
    The loss is squared error, unless `loss`, an exposure or an event asks for another.

    Parameters
    ----------
    categorical_features : list, optional
        Columns of numbers to treat as categories: their names, their positions, or a boolean for each column.
    importance_type : {"total_gain", "mean_gain", "split"}, default "total_gain"
        What `feature_importances_` gives shares of.
    verbose : int, default 0
        Print the scores every so many rounds.
    warm_start : bool, default False
        Whether `fit` adds rounds to the fitted model, until it has `n_estimators` in all.
    **settings
        Any setting, such as `n_estimators`, `learning_rate`, `max_depth` or `preset`. Each is "auto" unless
        given, which leaves it to the preset and the table.

    Attributes
    ----------
    model_ : Model
        The trained model, for SHAP values, trees, saving and exports.
    n_features_in_ : int
        The number of columns in training. `feature_names_in_` has their names, if they had any.
    evals_result_ : dict of str to dict of str to list of float
        Each `eval_set`'s metrics after each round, as in ``evals_result_["validation_0"]["loss"]``.
    best_score_ : dict of str to dict of str to float
        Their values at `best_iteration_`.
    oof_prediction_ : ndarray
        With several bags, each training row's prediction from the members that did not train on it, or its
        class probabilities. It is NaN for a row that none held out.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> X = gb.read_table(SAMPLES[1].path)
    >>> y = X.pop("rent")
    >>> regressor = gb.GlassboostRegressor(n_estimators=50).fit(X[:3000], y[:3000])
    >>> regressor.score(X[3000:], y[3000:]) > 0.5
    True
    """

    _tasks = ("regression", "count", "survival")

    @translates_keywords
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        init_score: Any = None,
        eval_set: Any = None,
        eval_names: Any = None,
        eval_sample_weight: Any = None,
        eval_init_score: Any = None,
        eval_metric: Any = None,
        verbose: int | None = None,
        callbacks: Any = None,
        feature_names: Any = None,
        group: Any = None,
        time: Any = None,
        exposure: Any = None,
        event: Any = None,
        start: Any = None,
        same_entities: bool = False,
    ) -> Self:
        """Train the model, and return the estimator.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            The rows.
        y : array
            The number to predict for each row.
        sample_weight : array, optional
            How much each row counts.
        init_score : array of shape (rows,), optional
            Raw scores from elsewhere, to which the trees add. Give them again to predict.
        eval_set : list of tuples, optional
            Rows to score after each round, as `(X, y)` or `(X, y, dict)` with their weights and roles. Early
            stopping watches the last.
        eval_names, eval_sample_weight, eval_init_score : list, optional
            One item for each `eval_set`.
        eval_metric, verbose : optional
            They take the place of the estimator's own for this fit. Early stopping watches the last metric.
        callbacks : list of callable, optional
            Each is called with a `RoundReport` after each round, and can return True to stop training.
        feature_names : list of str, optional
            A name for each column, as for an array or a sparse matrix, which has none of its own.
        group : array, optional
            Rows with one value stay on one side of the inner split that chooses the rounds.
        time : array, optional
            The inner split holds out the latest rows.
        exposure : array, optional
            For counts, how long or how much each row was at risk.
        event : array, optional
            For survival, 1 where the event happened and 0 where the time is censored.
        start : Model or fitted estimator, optional
            A model to add rounds to.
        same_entities : bool, default False
            True if the model will score the same customers, or other entities, again.
        """
        roles = {
            "weight": sample_weight,
            "init_score": init_score,
            "group": group,
            "time": time,
            "exposure": exposure,
            "event": event,
        }
        train, by_role = EvalSet(X, y, roles), {"weight": eval_sample_weight, "init_score": eval_init_score}
        eval_sets = read_eval_sets(eval_set, eval_names, by_role, train)
        return self._fit(
            train,
            eval_sets,
            eval_metric=eval_metric,
            callbacks=callbacks,
            verbose=verbose,
            feature_names=feature_names,
            start=start,
            same_entities=same_entities,
        )

    @translates_keywords
    def predict(
        self, X: Any, *, rounds: int | None = None, exposure: Any = None, init_score: Any = None
    ) -> np.ndarray:
        """Return a number for each row. A model that learned with an exposure needs one here too."""
        return self._fitted().predict(self._checked_rows(X), rounds, exposure=exposure, init_score=init_score)

    def predict_interval(
        self, X: Any, coverage: float = USUAL_COVERAGE, *, exposure: Any = None, init_score: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the low and the high end of each row's interval, as `Model.predict_interval` does."""
        model = self._fitted()
        return model.predict_interval(
            self._checked_rows(X), coverage, exposure=exposure, init_score=init_score
        )

    def calibrate_intervals(
        self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None, init_score: Any = None
    ) -> Self:
        """Calibrate `predict_interval` on rows that `fit` did not see, and return the estimator."""
        from glassboost.evaluation.intervals import calibrate_intervals

        roles = {"weight": sample_weight, "exposure": exposure, "init_score": init_score}
        self._hold(calibrate_intervals(self._fitted(), self._subset(X, y, roles, reset=False)))
        return self

    def staged_predict(self, X: Any, *, exposure: Any = None, init_score: Any = None) -> Iterator[np.ndarray]:
        """Yield what `predict` gives after each round."""
        yield from map(self._fitted().predictions_of, self._staged_raw(X, exposure, init_score))

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        exposure: Any = None,
        event: Any = None,
        init_score: Any = None,
    ) -> float:
        """Return R² of the predictions or, for a survival model, the concordance index."""
        if self._fitted().loss.task != "survival":
            predicted = self.predict(X, exposure=exposure, init_score=init_score)
            predicted = predicted[:, self.model_.loss.main_output] if predicted.ndim > 1 else predicted
            return float(r2_score(y, predicted, sample_weight=sample_weight))
        subset = self._subset(X, y, {"weight": sample_weight, "event": event}, reset=False)
        return self.model_.score(subset, init_score=init_score)["concordance"]

    def _usual_loss(self, subset: Subset) -> str:
        return implied_loss(subset, {}) or "squared_error"
