"""The scikit-learn classifier."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from glassboost.data.dataset import Subset
from glassboost.errors import DataError
from glassboost.estimators.base import Estimator
from glassboost.estimators.eval_sets import EvalSet, read_eval_sets
from glassboost.model.model import Model
from glassboost.translation import translates_keywords


class GlassboostClassifier(ClassifierMixin, Estimator):
    """Gradient-boosted trees that predict a class, as a scikit-learn estimator.

    `X` may be a DataFrame with text, dates and missing values, an array, or a sparse matrix.
    The loss is log loss for two classes, and softmax for more.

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
    classes_ : ndarray
        The classes, in sorted order.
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
    >>> X = gb.read_table(SAMPLES[2].path)
    >>> y = X.pop("species")
    >>> classifier = gb.GlassboostClassifier(max_depth=3).fit(X, y)
    >>> classifier.predict_proba(X).shape
    (344, 3)
    """

    _tasks = ("binary", "multiclass")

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
        start: Any = None,
        same_entities: bool = False,
    ) -> Self:
        """Train the model, and return the estimator.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            The rows.
        y : array
            Each row's class.
        sample_weight : array, optional
            How much each row counts.
        init_score : array of shape (rows,) or (rows, classes), optional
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
        start : Model or fitted estimator, optional
            A model to add rounds to.
        same_entities : bool, default False
            True if the model will score the same customers, or other entities, again.
        """
        roles = {"weight": sample_weight, "init_score": init_score, "group": group, "time": time}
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

    def _hold(self, model: Model) -> None:
        self.model_, self.classes_ = model, model.classes

    @property
    def n_classes_(self) -> int:
        """The number of classes."""
        return len(self._fitted().task.numbered)

    @translates_keywords
    def predict(self, X: Any, *, rounds: int | None = None, init_score: Any = None) -> np.ndarray:
        """Return each row's class."""
        return self._fitted().predict(self._checked_rows(X), rounds, init_score=init_score)

    @translates_keywords
    def predict_proba(self, X: Any, *, rounds: int | None = None, init_score: Any = None) -> np.ndarray:
        """Return the probabilities as (rows, classes), in the order of `classes_`."""
        return self._fitted().predict_proba(self._checked_rows(X), rounds, init_score=init_score)

    @translates_keywords
    def decision_function(self, X: Any, *, rounds: int | None = None, init_score: Any = None) -> np.ndarray:
        """Return the raw scores: the log-odds of the second of two classes, or else (rows, classes)."""
        return self._decisions(self._fitted().raw_scores(self._checked_rows(X), rounds, None, init_score))

    def staged_predict(self, X: Any, *, init_score: Any = None) -> Iterator[np.ndarray]:
        """Yield what `predict` gives after each round."""
        yield from map(self._fitted().predictions_of, self._staged_raw(X, None, init_score))

    def staged_predict_proba(self, X: Any, *, init_score: Any = None) -> Iterator[np.ndarray]:
        """Yield what `predict_proba` gives after each round."""
        yield from map(self._fitted().task.probabilities, self._staged_raw(X, None, init_score))

    def staged_decision_function(self, X: Any, *, init_score: Any = None) -> Iterator[np.ndarray]:
        """Yield what `decision_function` gives after each round."""
        yield from map(self._decisions, self._staged_raw(X, None, init_score))

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, init_score: Any = None) -> float:
        """Return the share of rows whose class is predicted."""
        return float(accuracy_score(y, self.predict(X, init_score=init_score), sample_weight=sample_weight))

    def _decisions(self, raw: np.ndarray) -> np.ndarray:
        return raw.T if len(raw) > 1 else raw[0] if self.model_.task.positive else -raw[0]

    def _usual_loss(self, subset: Subset) -> str:
        labels = pd.unique(subset.target)
        if (
            labels.dtype.kind == "f"
            and not subset.is_categorical
            and (np.isinf(labels) | (np.round(labels) != labels) & ~np.isnan(labels)).any()
        ):
            raise DataError(
                "Unknown label type: the target is continuous. Use GlassboostRegressor for numbers."
            )
        return "softmax" if len(labels) > 2 else "log_loss"
