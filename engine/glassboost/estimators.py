"""scikit-learn estimators. Their parameters are the settings, each "auto" unless given."""

import inspect
from dataclasses import replace
from typing import Any, Self, Unpack

import numpy as np
import pandas as pd

from glassboost.data.arrays import make_subset
from glassboost.data.dataset import Dataset, Roles, Subset
from glassboost.data.names import distinct_names, match
from glassboost.data.values import is_whole
from glassboost.errors import DataError, SettingError
from glassboost.extras import optional_imports
from glassboost.losses import LOSSES
from glassboost.losses.custom import CustomLoss
from glassboost.model.model import Model
from glassboost.setting_keywords import SettingKeywords
from glassboost.settings import AUTO, SETTINGS, check_settings, with_needed
from glassboost.training.bagging.bagged_run import BaggedRun
from glassboost.training.defaults import implied_loss
from glassboost.training.train import train_locally

with optional_imports("An estimator"):
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
    from sklearn.metrics import r2_score
    from sklearn.utils import Tags, check_random_state
    from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data


class _Estimator(BaseEstimator):
    """What the three estimators share: the settings as parameters, and the way from arrays to a `Model`."""

    _tasks: tuple[str, ...]
    model_: Model

    def __init__(self, **settings: Unpack[SettingKeywords]) -> None:
        if unknown := settings.keys() - SETTINGS.keys():
            check_settings(dict.fromkeys(unknown))
        for name in SETTINGS:
            setattr(self, name, settings.get(name, AUTO))

    __init__.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD),
            *(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=AUTO) for name in SETTINGS),
        ]
    )

    @classmethod
    def _get_param_names(cls) -> list[str]:
        """Return the parameters of the constructor, and of those that it passes its other keywords on to."""
        names: set[str] = set()
        for base in cls.__mro__:
            if "__init__" in vars(base):
                parameters = list(inspect.signature(vars(base)["__init__"]).parameters.values())[1:]
                names |= {p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
                if all(each.kind != each.VAR_KEYWORD for each in parameters):
                    break
        return sorted(names)

    def __sklearn_clone__(self) -> Self:
        """Return an unfitted copy. No constructor is called, since a subclass's may fix some settings."""
        other = object.__new__(type(self))
        unfitted = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        other.__dict__ = clone(unfitted, safe=False)
        return other

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the total gain of all splits."""
        check_is_fitted(self)
        gains = self.model_.split_gains().sum(axis=0)
        return gains / (gains.sum() or 1)

    def _fit(
        self, X: Any, y: Any, eval_set: Any, start: Any, same_entities: bool = False, **roles: Any
    ) -> Self:
        """Train on `X` and `y`, with one array in `roles` for each role that the estimator takes."""
        subset = self._subset(X, y, roles, reset=True)
        settings = {name: getattr(self, name) for name in SETTINGS}
        if isinstance(settings["random_state"], np.random.RandomState):
            settings["random_state"] = check_random_state(settings["random_state"]).randint(2**31)
        start = getattr(start, "model_", start)
        settings["loss"] = self._loss(check_settings(settings), subset, start)
        named = replace(_named_roles(X, y, roles), same_entities=bool(same_entities))
        dataset = Dataset(named, subset, self._validation(eval_set, roles))
        self.__dict__.pop("oof_prediction_", None)
        self.model_ = train_locally(dataset, {}, settings, start=start, progress=self._keep_out_of_fold)
        return self

    def _keep_out_of_fold(self, run: Any) -> None:
        if isinstance(run, BaggedRun) and run.finished:
            self.oof_prediction_ = run.out_of_fold()

    def _loss(self, given: dict[str, Any], subset: Subset, start: Model | None) -> Any:
        """Return the loss that the settings ask for or the rows suggest, if it suits this estimator."""
        usual = start.loss.name if isinstance(start, Model) else self._usual_loss(subset)
        if callable(given.get("loss")):
            return CustomLoss(given["loss"], usual)
        loss = with_needed(given).get("loss", usual)
        if loss == "log_loss" and "regression" in self._tasks:
            loss = "cross_entropy"  # the same loss, on shares
        if LOSSES[loss].task not in self._tasks:
            suited = ", ".join(name for name, kind in LOSSES.items() if kind.task in self._tasks)
            raise SettingError(f"For {type(self).__name__}, loss must be one of {suited}, not {loss!r}.")
        return loss

    def _usual_loss(self, subset: Subset) -> str:
        raise NotImplementedError

    def _validation(self, eval_set: Any, roles: dict[str, Any]) -> Subset | None:
        """Return the rows that early stopping watches: the last of `eval_set`, as in XGBoost."""
        is_sequence = isinstance(eval_set, list | tuple)
        if eval_set is None or (is_sequence and not eval_set):
            return None
        is_list_of_sets = is_sequence and all(
            isinstance(each, list | tuple) and len(each) in (2, 3) for each in eval_set
        )
        last = eval_set[-1] if is_list_of_sets else eval_set
        if not is_sequence or len(last) not in (2, 3):
            raise DataError("eval_set must be a list such as [(X, y)].")
        X, y, *more = last
        extra = more[0] if more else {}
        given = dict(extra) if isinstance(extra, dict) else {"sample_weight": extra}
        if unknown := given.keys() - {"sample_weight", *roles.keys() - {"weight"}}:
            raise DataError(f"eval_set has {min(unknown)!r}, which is not a keyword of fit.")
        given["weight"] = given.pop("sample_weight", None)
        return self._subset(X, y, {role: given.get(role) for role in roles}, reset=False)

    def _subset(self, X: Any, y: Any, roles: dict[str, Any], reset: bool) -> Subset:
        if y is None:
            raise DataError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        X = self._checked_rows(X, reset)
        if getattr(y, "ndim", None) != 1:
            y = _with_our_errors(column_or_1d, y, warn=True)
        return make_subset(X, y, **roles)

    def _checked_rows(self, X: Any, reset: bool = False) -> Any:
        """Return `X` checked as scikit-learn does. A frame keeps its dtypes and is matched by name."""
        is_plain = type(X) is np.ndarray and X.dtype.kind == "f" and X.ndim == 2 and len(X)
        if is_plain and reset and X.shape[1]:
            self.n_features_in_ = X.shape[1]
            if hasattr(self, "feature_names_in_"):
                del self.feature_names_in_
        if is_plain and X.shape[1] and X.shape[1] == self.n_features_in_:
            return X  # the checks below take longer than predicting a row
        if not isinstance(X, pd.DataFrame) and not hasattr(X, "to_pandas"):
            X = _with_our_errors(check_array, X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
        elif isinstance(X, pd.DataFrame) and X.columns.inferred_type.startswith("mixed"):
            X = X.rename(columns=str)
        _with_our_errors(validate_data, self, X, reset=reset, skip_check_array=True)
        return X

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _fitted(self) -> Model:
        if not hasattr(self, "model_"):
            check_is_fitted(self)
        return self.model_


def _named_roles(X: Any, y: Any, roles: dict[str, Any]) -> Roles:
    """Return the roles under the names of their Series.

    `X["days"] / 365` is still named "days", but a model must not take that column for it.
    """
    columns = distinct_names(X.columns) if isinstance(X, pd.DataFrame) else []
    names: dict[str, Any] = {}
    for role, values in ({"target": y} | roles).items():
        if values is not None:
            name = str(getattr(values, "name", None) or ("y" if role == "target" else role))
            [at] = match([name], columns)
            is_another = at >= 0 and not pd.Index(X.iloc[:, at]).equals(pd.Index(np.ravel(values)))
            names[role] = f"{name} (as {role})" if is_another or name == names.get("target") else name
    return Roles(**names)


def _with_our_errors(check: Any, *args: Any, **named: Any) -> Any:
    """Call one of scikit-learn's checks, and raise its complaint as a `DataError`."""
    try:
        return check(*args, **named)
    except ValueError as error:
        raise DataError(str(error)) from error


class GlassboostRegressor(RegressorMixin, _Estimator):
    """Gradient-boosted trees that predict a number, as a scikit-learn estimator.

    `X` may be a DataFrame with text, dates and missing values, an array, or a sparse matrix.
    The loss is squared error, unless `loss`, an exposure or an event asks for another.

    Parameters
    ----------
    **settings
        Any setting, such as `n_estimators`, `learning_rate`, `max_depth` or `preset`. Each is "auto" unless
        given, which leaves it to the preset and the table.

    Attributes
    ----------
    model_ : Model
        The trained model, for SHAP values, trees, saving and exports.
    n_features_in_ : int
        The number of columns in training. `feature_names_in_` has their names, if they had any.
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

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        eval_set: Any = None,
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
        eval_set : list of tuples, optional
            Early stopping watches the last one: `(X, y)`, or `(X, y, dict)` with its weights and roles.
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
        return self._fit(
            X,
            y,
            eval_set,
            start,
            same_entities,
            weight=sample_weight,
            group=group,
            time=time,
            exposure=exposure,
            event=event,
        )

    def predict(self, X: Any, *, exposure: Any = None) -> np.ndarray:
        """Return a number for each row. A model that learned with an exposure needs one here too."""
        return self._fitted().predict(self._checked_rows(X), exposure=exposure)

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None, event: Any = None
    ) -> float:
        """Return R² of the predictions or, for a survival model, the concordance index."""
        if self._fitted().loss.task != "survival":
            return float(r2_score(y, self.predict(X, exposure=exposure), sample_weight=sample_weight))
        subset = self._subset(X, y, {"weight": sample_weight, "event": event}, reset=False)
        return self.model_.score(subset)["concordance"]

    def _usual_loss(self, subset: Subset) -> str:
        return implied_loss(subset, {}) or "squared_error"


class GlassboostClassifier(ClassifierMixin, _Estimator):
    """Gradient-boosted trees that predict a class, as a scikit-learn estimator.

    `X` may be a DataFrame with text, dates and missing values, an array, or a sparse matrix.
    The loss is log loss for two classes, and softmax for more.

    Parameters
    ----------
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

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        eval_set: Any = None,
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
        eval_set : list of tuples, optional
            Early stopping watches the last one: `(X, y)`, or `(X, y, dict)` with its weights and roles.
        group : array, optional
            Rows with one value stay on one side of the inner split that chooses the rounds.
        time : array, optional
            The inner split holds out the latest rows.
        start : Model or fitted estimator, optional
            A model to add rounds to.
        same_entities : bool, default False
            True if the model will score the same customers, or other entities, again.
        """
        self._fit(X, y, eval_set, start, same_entities, weight=sample_weight, group=group, time=time)
        self.classes_ = self.model_.classes
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's class."""
        return self._fitted().predict(self._checked_rows(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probabilities as (rows, classes), in the order of `classes_`."""
        return self._fitted().predict_proba(self._checked_rows(X))

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the raw scores: the log-odds of the second of two classes, or else (rows, classes)."""
        model = self._fitted()
        raw = model.predict_raw(self._checked_rows(X))
        return raw if model.outputs > 1 or model.task.positive else -raw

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


class GlassboostRanker(_Estimator):
    """Gradient-boosted trees that order the rows of each query (LambdaMART), as a scikit-learn estimator.

    `X` may be a DataFrame with text, dates and missing values, an array, or a sparse matrix.

    Parameters
    ----------
    **settings
        Any setting, such as `n_estimators`, `learning_rate`, `max_depth` or `preset`. Each is "auto" unless
        given, which leaves it to the preset and the table.

    Attributes
    ----------
    model_ : Model
        The trained model, for SHAP values, trees, saving and exports.
    n_features_in_ : int
        The number of columns in training. `feature_names_in_` has their names, if they had any.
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

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        group: Any = None,
        eval_set: Any = None,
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
        eval_set : list of tuples, optional
            Early stopping watches the last one: `(X, y)`, or `(X, y, dict)` with its weights and roles.
        start : Model or fitted estimator, optional
            A model to add rounds to.
        """
        return self._fit(X, y, eval_set, start, weight=sample_weight, group=group)

    def predict(self, X: Any) -> np.ndarray:
        """Return a score for each row. Within a query, a higher one comes first."""
        return self._fitted().predict(self._checked_rows(X))

    def score(self, X: Any, y: Any, *, group: Any) -> float:
        """Return the mean NDCG of the queries' first ten rows."""
        return self._fitted().score(self._subset(X, y, {"group": group}, reset=False))["ndcg"]

    def _subset(self, X: Any, y: Any, roles: dict[str, Any], reset: bool) -> Subset:
        group = np.asarray(roles["group"])
        is_numeric = group.ndim == 1 and group.dtype.kind in "fiu"
        if is_numeric and len(group) < len(y) == group.sum() and group.min() >= 0 and is_whole(group):
            roles = roles | {"group": np.repeat(np.arange(len(group)), group.astype(np.intp))}
        return super()._subset(X, y, roles, reset)

    def _usual_loss(self, subset: Subset) -> str:
        return "lambdamart"
