"""What the estimators share: the settings as parameters, and the way from arrays to a `Model`."""

import inspect
import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, Self, Unpack

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from glassboost.data.arrays import make_subset
from glassboost.data.dataset import Dataset, Roles, Subset
from glassboost.data.declared_categories import with_categories
from glassboost.data.names import distinct_names, match
from glassboost.data.schema import as_table
from glassboost.data.values import is_sparse
from glassboost.errors import DataError, SettingError
from glassboost.estimators.eval_sets import EvalSet
from glassboost.features.base import columns_of_splits
from glassboost.losses import LOSSES
from glassboost.losses.custom import CustomLoss
from glassboost.model.model import Model, load
from glassboost.setting_keywords import SettingKeywords
from glassboost.settings import AUTO, SETTINGS, check_settings, with_needed
from glassboost.training.bagging.bagged_run import BaggedRun
from glassboost.training.monitor import Monitor
from glassboost.training.train import train_locally

# The parameters that are not settings, with their defaults.
_OPTIONS = {"categorical_features": None, "importance_type": "total_gain", "verbose": 0, "warm_start": False}
_FOR_FIT = ("callbacks", "eval_set", "init_score", "sample_weight")


class Estimator(BaseEstimator):
    """The base class of the three estimators. Their parameters are the settings, each "auto" unless given."""

    _tasks: tuple[str, ...]
    model_: Model

    def __init__(
        self,
        *,
        categorical_features: Any = None,
        importance_type: str = "total_gain",
        verbose: int = 0,
        warm_start: bool = False,
        **settings: Unpack[SettingKeywords],
    ) -> None:
        _refuse_unknown({name: value for name, value in settings.items() if name not in SETTINGS})
        self.categorical_features = categorical_features
        self.importance_type = importance_type
        self.verbose = verbose
        self.warm_start = warm_start
        for name in SETTINGS:
            setattr(self, name, settings.get(name, AUTO))

    __init__.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD),
            *(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
                for name, default in (_OPTIONS | dict.fromkeys(SETTINGS, AUTO)).items()
            ),
        ]
    )

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Unpickle the estimator. A parameter that is newer than the pickle gets its default."""
        super().__setstate__(_OPTIONS | dict.fromkeys(SETTINGS, AUTO) | state)

    def set_params(self, **params: Any) -> Self:
        """Change some parameters, and return the estimator. They take effect at the next `fit`."""
        own = self._get_param_names()
        _refuse_unknown({name: value for name, value in params.items() if name.partition("__")[0] not in own})
        return super().set_params(**params)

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
        """Each column's share of the total gain of all splits, or of what `importance_type` names."""
        model = self._fitted()
        if self.importance_type not in ("total_gain", "mean_gain", "split"):
            raise SettingError(
                f"importance_type must be total_gain, mean_gain or split, not {self.importance_type!r}. "
                "LightGBM's gain is total_gain, XGBoost's gain is mean_gain, and XGBoost's weight is split."
            )
        nodes, gains = model.forest.nodes, model.split_gains().sum(axis=0)
        _, columns, shares = columns_of_splits(model.features, nodes["feature"][nodes["left"] > 0])
        counts = np.bincount(columns, shares, len(gains))
        by_type = {"total_gain": gains, "mean_gain": gains / np.where(counts > 0, counts, 1), "split": counts}
        amounts = by_type[self.importance_type]
        return amounts / (amounts.sum() or 1)

    @property
    def is_categorical_(self) -> np.ndarray | None:
        """For each column, whether the model reads it as categories. As in scikit-learn, None if none is."""
        mask = np.array([column.kind == "category" for column in self._fitted().schema.columns])
        return mask if mask.any() else None

    @property
    def n_iter_(self) -> int:
        """The number of rounds in the model."""
        return self._fitted().rounds

    @property
    def best_iteration_(self) -> int:
        """The round at which the model ends, counted from 1. With early stopping, it is the best one."""
        return self._fitted().rounds

    def apply(self, X: Any) -> np.ndarray:
        """Return the index of the leaf that each row reaches in each tree, as (rows, trees)."""
        return self._fitted().apply(self._checked_rows(X))

    def save_model(self, path: str | os.PathLike[str]) -> None:
        """Write `model_` to a file, which holds no code. `load_model` and `glassboost.load` read it."""
        self._fitted().save(path)

    def load_model(self, source: Model | str | os.PathLike[str]) -> Self:
        """Become fitted with a model or a model file, and return the estimator. Its parameters stay."""
        model = source if isinstance(source, Model) else load(source)
        if model.loss.task not in self._tasks:
            raise SettingError(
                f"A {type(self).__name__} cannot hold a model with the loss {model.loss.name}."
            )
        if model.formulas:
            raise SettingError("An estimator cannot hold a model that has formulas. Use the model itself.")
        for name in [name for name in vars(self) if name.endswith("_")]:  # all that an earlier fit left
            delattr(self, name)
        self.n_features_in_ = len(model.schema.columns)
        if model.schema.named:
            self.feature_names_in_ = np.array(model.schema.names, object)
        self._hold(model)
        return self

    def _hold(self, model: Model) -> None:
        self.model_ = model

    def _fit(
        self,
        train: EvalSet,
        eval_sets: dict[str, EvalSet],
        *,
        eval_metric: Any,
        callbacks: Any,
        verbose: Any,
        feature_names: Any,
        start: Any,
        same_entities: bool = False,
    ) -> Self:
        """Train on the rows. Early stopping watches the last of `eval_sets`, as in XGBoost."""
        subset, start = self._subset(*train, reset=True), getattr(start, "model_", start)
        given = {name: getattr(self, name) for name in SETTINGS}
        given["eval_metric"] = given["eval_metric"] if eval_metric is None else eval_metric
        settings = check_settings(given)
        if self.warm_start and start is None and hasattr(self, "model_"):
            start, settings = self.model_, settings | _rounds_to_add(settings, self.model_)
        settings["loss"] = self._loss(settings, subset, start)
        others = {name: self._subset(*rows, reset=False) for name, rows in eval_sets.items()}
        names = None if feature_names is None else _checked_names(feature_names, self.n_features_in_)
        if names:
            subset, others = (
                _with_names(subset, names),
                {key: _with_names(each, names) for key, each in others.items()},
            )
        last, validation = others.popitem() if others else ("", None)
        verbose = self.verbose if verbose is None else verbose
        monitor = Monitor(given["eval_metric"], verbose, callbacks, others, last)
        roles = replace(
            _named_roles(subset.features, train.y, train.roles), same_entities=bool(same_entities)
        )
        is_named = isinstance(subset.features, pd.DataFrame)
        if start is None:  # otherwise its columns have their kinds already
            subset = replace(subset, features=with_categories(subset.features, self.categorical_features))
        self.__dict__.pop("oof_prediction_", None)
        dataset = Dataset(roles, subset, validation)
        model = train_locally(
            dataset, {}, settings, start=start, progress=self._keep_out_of_fold, monitor=monitor
        )
        if start is None and model.schema.named != is_named:  # an array became a frame to hold its categories
            model = replace(model, schema=replace(model.schema, named=False))
        if names:
            self.feature_names_in_ = np.array(names, object)
            if is_sparse(subset.features):  # it could not be given the names beforehand
                columns = tuple(
                    replace(each, name=name) for each, name in zip(model.schema.columns, names, strict=True)
                )
                model = replace(model, schema=replace(model.schema, columns=columns, named=True))
        self._hold(model)
        self.evals_result_, self.best_score_ = monitor.evals_result, monitor.scores_after(model.rounds)
        return self

    def _staged_raw(self, X: Any, exposure: Any, init_score: Any) -> Iterator[np.ndarray]:
        """Return an iterator of the raw scores after each round, as (outputs, rows)."""
        model = self._fitted()
        model.warn_without_init_score(X, init_score)
        return islice(model.raw_by_round(self._checked_rows(X), exposure, init_score), 1, None)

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
        is_known = not reset and isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_")
        if is_known and X.columns.tolist() == self.feature_names_in_.tolist():
            return X
        if hasattr(X, "to_pandas") or hasattr(X, "collect_schema"):  # polars and pyarrow
            X = as_table(X)
        if not isinstance(X, pd.DataFrame):
            X = _with_our_errors(check_array, X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
        elif X.columns.inferred_type.startswith("mixed"):
            X = X.rename(columns=str)
        _with_our_errors(validate_data, self, X, reset=reset, skip_check_array=True)
        return X

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _fitted(self) -> Model:
        if not hasattr(self, "model_"):
            check_is_fitted(self)
        return self.model_


def _refuse_unknown(unknown: dict[str, Any]) -> None:
    """Raise a SettingError that says what to write in place of the first of these parameters."""
    for name in unknown.keys() & _FOR_FIT:
        raise SettingError(f"Give {name} to fit. It is not a parameter of the estimator.")
    check_settings(unknown)


def _rounds_to_add(settings: dict[str, Any], fitted: Model) -> dict[str, int]:
    """Return `n_estimators` for a warm start, where the given number counts the rounds so far too."""
    if "n_estimators" not in settings:
        return {}
    if settings["n_estimators"] <= fitted.rounds:
        raise SettingError(f"With warm_start, n_estimators must exceed the {fitted.rounds:,} rounds so far.")
    return {"n_estimators": settings["n_estimators"] - fitted.rounds}


def _checked_names(given: Any, columns: int) -> list[str]:
    """Return `feature_names` as a list of strings."""
    names = [str(name) for name in given] if np.ndim(given) == 1 else []
    if len(names) != columns or distinct_names(names) != names:
        raise DataError(f"feature_names must be a different name for each of the {columns:,} columns.")
    return names


def _with_names(subset: Subset, names: list[str]) -> Subset:
    """Return the rows as a DataFrame with these column names, unless they are sparse."""
    if is_sparse(subset.features):
        return subset
    return replace(subset, features=pd.DataFrame(subset.features, copy=False).set_axis(names, axis=1))


def _named_roles(X: Any, y: Any, roles: dict[str, Any]) -> Roles:
    """Return the roles under the names of their Series.

    `X["days"] / 365` is still named "days", but a model must not take that column for it.
    """
    columns = distinct_names(X.columns) if isinstance(X, pd.DataFrame) else []
    names: dict[str, Any] = {}
    for role, values in ({"target": y} | roles).items():
        if values is not None and role != "init_score":  # that is never a column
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
