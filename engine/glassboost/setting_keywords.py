"""The settings as typed keywords, so that editors complete them and mypy refuses a misspelt one.

Generated from `settings.py` by `python tests/engine/test_generated.py`. Do not edit it.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypedDict

import numpy as np


class SettingKeywords(TypedDict, total=False):
    """Every setting that `train` and the estimators take."""

    preset: str
    loss: str | Callable[..., Any]
    learning_rate: float | Literal["auto"]
    max_depth: int | Literal["auto"] | None
    reg_lambda: float | Literal["auto"]
    gamma: float | Literal["auto"]
    min_child_weight: float | Literal["auto"]
    n_estimators: int | Literal["auto"]
    early_stopping_rounds: int | Literal["auto"] | None
    eval_metric: str | Callable[..., Any] | Sequence[Any]
    reg_alpha: float | Literal["auto"]
    min_child_samples: int | Literal["auto"]
    subsample: float | Literal["auto"]
    colsample_bytree: float | Literal["auto"]
    colsample_bylevel: float | Literal["auto"]
    colsample_bynode: float | Literal["auto"]
    subsample_freq: int | Literal["auto"]
    sampling: str
    top_rate: float | Literal["auto"]
    other_rate: float | Literal["auto"]
    grow_policy: str
    max_leaves: int | Literal["auto"] | None
    tree_method: str
    max_bin: int | Literal["auto"]
    first_order: bool | Literal["auto"]
    ordered_boosting: bool | Literal["auto"]
    categories: str
    cat_smooth: float | Literal["auto"]
    n_bags: int | Literal["auto"]
    bagging: str
    time_limit: float | Literal["auto"] | None
    generated_features: int | Literal["auto"]
    bundle_columns: bool | Literal["auto"]
    monotone_constraints: Any
    interaction_constraints: Any
    max_delta_step: float | Literal["auto"] | None
    class_weight: Any
    quantile: Any
    huber_delta: float | Literal["auto"]
    tweedie_power: float | Literal["auto"]
    random_state: int | Literal["auto"] | np.random.RandomState | np.random.Generator
    n_jobs: int | Literal["auto"] | None
