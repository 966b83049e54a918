"""The scikit-learn ranker."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from glassboost.data.dataset import Subset
from glassboost.data.values import is_whole
from glassboost.estimators.base import Estimator
from glassboost.estimators.eval_sets import EvalSet, read_eval_sets
from glassboost.translation import translates_keywords


class GlassboostRanker(Estimator):
    """Gradient-boosted trees that order the rows of each query (LambdaMART), as a scikit-learn estimator.

    `X` may be a DataFrame with text, dates and missing values, an array, or a sparse matrix.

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
    >>> import numpy as np
    >>> X = np.random.default_rng(0).random((200, 3))
    >>> relevance = (X[:, 0] * 4).astype(int)
    >>> ranker = gb.GlassboostRanker(n_estimators=20).fit(X, relevance, group=[20] * 10)
    >>> ranker.score(X, relevance, group=[20] * 10) > 0.9
    True
    """

    _tasks = ("ranking",)

    @translates_keywords
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        group: Any = None,
        init_score: Any = None,
        eval_set: Any = None,
        eval_names: Any = None,
        eval_sample_weight: Any = None,
        eval_init_score: Any = None,
        eval_group: Any = None,
        eval_metric: Any = None,
        verbose: int | None = None,
        callbacks: Any = None,
        feature_names: Any = None,
        start: Any = None,
    ) -> Self:
        """Train the model, and return the estimator.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            The rows.
        y : array
            Each row's relevance: a higher one should come first.
        sample_weight : array, optional
            How much each row counts.
        group : array
            Each row's query, or the queries' sizes in the order of the rows.
        init_score : array of shape (rows,), optional
            Raw scores from elsewhere, to which the trees add. Give them again to predict.
        eval_set : list of tuples, optional
            Rows to score after each round, as `(X, y)` or `(X, y, dict)` with their weights and roles. Early
            stopping watches the last.
        eval_names, eval_sample_weight, eval_init_score, eval_group : list, optional
            One item for each `eval_set`.
        eval_metric, verbose : optional
            They take the place of the estimator's own for this fit. Early stopping watches the last metric.
        callbacks : list of callable, optional
            Each is called with a `RoundReport` after each round, and can return True to stop training.
        feature_names : list of str, optional
            A name for each column, as for an array or a sparse matrix, which has none of its own.
        start : Model or fitted estimator, optional
            A model to add rounds to.
        """
        roles = {"weight": sample_weight, "init_score": init_score, "group": group}
        train, by_role = (
            EvalSet(X, y, roles),
            {"weight": eval_sample_weight, "init_score": eval_init_score, "group": eval_group},
        )
        eval_sets = read_eval_sets(eval_set, eval_names, by_role, train)
        return self._fit(
            train,
            eval_sets,
            eval_metric=eval_metric,
            callbacks=callbacks,
            verbose=verbose,
            feature_names=feature_names,
            start=start,
        )

    @translates_keywords
    def predict(self, X: Any, *, rounds: int | None = None, init_score: Any = None) -> np.ndarray:
        """Return a score for each row. Within a query, a higher one comes first."""
        return self._fitted().predict(self._checked_rows(X), rounds, init_score=init_score)

    def staged_predict(self, X: Any, *, init_score: Any = None) -> Iterator[np.ndarray]:
        """Yield what `predict` gives after each round."""
        yield from map(self._fitted().predictions_of, self._staged_raw(X, None, init_score))

    def score(self, X: Any, y: Any, *, group: Any, init_score: Any = None) -> float:
        """Return the mean NDCG of the queries' first ten rows."""
        model, subset = self._fitted(), self._subset(X, y, {"group": group}, reset=False)
        return model.score(subset, init_score=init_score)["ndcg"]

    def _subset(self, X: Any, y: Any, roles: dict[str, Any], reset: bool) -> Subset:
        group = np.asarray(roles["group"])
        is_numeric = group.ndim == 1 and group.dtype.kind in "fiu"
        if is_numeric and len(group) < len(y) == group.sum() and group.min() >= 0 and is_whole(group):
            roles = roles | {"group": np.repeat(np.arange(len(group)), group.astype(np.intp))}
        return super()._subset(X, y, roles, reset)

    def _usual_loss(self, subset: Subset) -> str:
        return "lambdamart"
