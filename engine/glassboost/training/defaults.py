"""The settings that a run uses: the user's, then the preset's, then the defaults for the table.

A default follows the table and the loss, never another setting. The one link is between the two settings that
say how long to train: a number of rounds, given alone, turns early stopping off, and the other way round.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from glassboost.data.dataset import Dataset, Subset
from glassboost.data.target import choose_loss, distinct_codes, loss_for_log_loss
from glassboost.errors import DataError, SettingError
from glassboost.losses import LOSSES, Loss
from glassboost.losses.custom import CustomLoss
from glassboost.losses.links import LOG
from glassboost.metrics import METRICS
from glassboost.metrics.custom import CUSTOM, CustomMetric
from glassboost.model.model import Model
from glassboost.model.task import Task, loss_settings, make_loss
from glassboost.settings import BAGGED_PRESETS, FIXED_IN_FORK, PRESETS, Settings, check_settings, with_needed

FIXED_ROUNDS = 100  # where early stopping is off, or has no rows to watch
PATIENCE = 50  # rounds
_LENGTH = ("n_estimators", "early_stopping_rounds")
_TINY, _SMALL, _LARGE = 30, 5000, 100_000  # rows
_GENERATED = 20  # features at most
_QUANTILE_LEAF = 20  # rows
_OUTVOTING = 2.5  # rows' weight in a leaf, so that one wild target cannot be its median
_WIDE = 200  # columns
_MAX_LOG_STEP = 3.0  # with a log link, Newton's step can overshoot without limit
# CatBoost's learning rate for 1,000 rounds, by task: its value at 1,000 rows, and the power of the rows.
_CATBOOST_RATES = {"regression": (0.041, 0.158), "binary": (0.0103, 0.427), "multiclass": (0.079, 0.051)}


def without_zero_weights(subset: Subset) -> Subset:
    """Return the rows without those of weight 0, which training treats as absent."""
    if subset.weight is None or subset.weight.all():
        return subset
    if not subset.weight.any():
        raise DataError("Every row's weight is zero.")
    return subset.take(np.flatnonzero(subset.weight))


def choose_settings(dataset: Dataset, start: Model | None = None, **given: Any) -> Settings:
    """Return the settings that training on a dataset would use, with every default filled in.

    Parameters
    ----------
    dataset : Dataset
        The rows. Many defaults depend on their number and on the target.
    start : Model, optional
        A model to add rounds to. Its settings carry on, apart from how long to train.
    **given
        Any settings, as for `train`. They take precedence over the preset and the defaults.

    Returns
    -------
    Settings
        One attribute for each setting.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[2].path)
    >>> settings = gb.choose_settings(gb.prepare(frame, gb.Roles("species")), max_depth=3)
    >>> settings.loss, settings.max_depth
    ('softmax', 3)
    """
    return choose_settings_and_task(dataset, start, given)[0]


def choose_settings_and_task(
    dataset: Dataset, start: Model | None, given: dict[str, Any]
) -> tuple[Settings, Task]:
    """Return what `choose_settings` does, and the task, so that a run need not examine the target again."""
    given, subset = check_settings(given), without_zero_weights(dataset.train)
    given = with_needed(given | _fixed_by(start, given) if start else given)
    if start is None or callable(given["loss"]):
        given["loss"] = _choose_loss(subset, given.get("loss"))
    carried = _carried_from(start, "preset" in given) if start and start.record else {}
    chosen = carried | PRESETS[given.get("preset", "glassboost")] | given
    if start is None:
        task = Task.learn(subset, dataset.roles, Settings(**chosen))
        if dataset.roles.positive_class is not None and (count := len(distinct_codes(subset.target)[1])) > 2:
            raise SettingError(f"positive_class needs two classes, but the target has {count:,} values.")
    else:
        task = start.task  # a later batch may lack some of its classes
    if chosen.get("class_weight") is not None:
        task.check_class_weight(chosen["class_weight"])
    chosen = with_learned_metric(chosen, dataset, task)
    settings = Settings(**table_defaults(subset, task, given.get("preset")) | _length(chosen) | chosen)
    _check_together(settings)
    # The loss's parameter may be one of the defaults, as Huber's delta is.
    return settings, task if start else replace(task, loss=make_loss(task.loss.name, settings))


def with_learned_metric(given: dict[str, Any], dataset: Dataset, task: Task) -> dict[str, Any]:
    """Return checked settings, with a `CustomMetric` in place of a function that is the `eval_metric`."""
    if not callable(function := given.get("eval_metric")):
        return given
    return given | {"eval_metric": learn_metrics(function, dataset, task)[-1]}


def learn_metrics(function: Any, dataset: Dataset, task: Task) -> list[CustomMetric]:
    """Return the metrics of a user's function. It may be tied to the validation rows, so it gets those."""
    rows = task.without_unseen_classes(without_zero_weights(dataset.validation or dataset.train))
    return CustomMetric.learn(function, task.loss, task.targets(rows))


def changed_settings(settings: Settings, changes: dict[str, Any]) -> Settings:
    """Return a fork's settings. A new preset brings its settings, but for the bins and how long to train."""
    kept = {"loss": settings.loss} | ({"sampling": "goss"} if settings.sampling == "goss" else {})
    changes = with_needed(kept | check_settings(changes))  # a change may select GOSS, but not drop it unasked
    changed = replace(settings, **changes)
    for name in FIXED_IN_FORK:
        if getattr(changed, name) != getattr(settings, name):
            raise SettingError(f"A fork keeps its run's rows, loss and bins, so {name} cannot change.")
    if changed.preset in BAGGED_PRESETS:
        raise SettingError(f"A fork is one sequence of trees, so it cannot take the preset {changed.preset}.")
    if changed.preset != settings.preset:
        preset = PRESETS[changed.preset].items()
        brought = {name: value for name, value in preset if name not in (*FIXED_IN_FORK, *_LENGTH)}
        changed = replace(settings, **brought | changes)
    _check_together(changed)
    return changed


def implied_loss(subset: Subset, given: dict[str, Any]) -> Any:
    """Return the loss that checked settings or the rows' roles ask for, or None if they leave it open."""
    by_roles = "cox" if subset.event is not None else "poisson" if subset.exposure is not None else None
    return with_needed(given).get("loss", by_roles)


def _fixed_by(start: Model, given: dict[str, Any]) -> dict[str, Any]:
    """Return the loss of a model that is to be continued, and its parameter. Neither may change."""
    if start.source:
        raise SettingError(
            f"A model imported from {start.source.library} cannot be trained further. To build on it, "
            "pass its raw scores as init_score."
        )
    fixed = loss_settings(start.loss)
    if start.has_custom_loss:
        fixed["loss"] = given.get("loss", start.settings.loss)
        if not callable(fixed["loss"]):
            raise SettingError(
                "This model was trained with a loss function of yours. Give it again as `loss`."
            )
    for name, value in fixed.items():
        is_form_of_log_loss = given.get(name) == "log_loss" and value in ("softmax", "cross_entropy")
        if given.get(name, value) != value and not is_form_of_log_loss:
            raise SettingError(f"To continue a model, {name} must stay {value!r}.")
    return fixed


def _carried_from(start: Model, changes_preset: bool) -> dict[str, Any]:
    """Return the settings of a model that carry on. With a new preset, none that any preset sets do."""
    changes_preset |= start.settings.preset == "random_forest"  # boosting with its settings would diverge
    dropped = set(_LENGTH).union(*PRESETS.values()) if changes_preset else set(_LENGTH)
    if start.settings.eval_metric == CUSTOM:  # a saved model no longer has the function
        dropped.add("eval_metric")
    # What is added to a bag is one sequence of trees, like its first member.
    settings = start.bag.members[0].settings if start.bag else start.settings
    return {name: value for name, value in vars(settings).items() if name not in dropped}


def _choose_loss(subset: Subset, loss: Any) -> Any:
    if loss is None:
        return implied_loss(subset, {}) or choose_loss(subset.target, subset.is_categorical)
    if callable(loss) and not isinstance(loss, CustomLoss):
        is_numeric = subset.target.dtype.kind in "fiu" and not subset.is_categorical
        return CustomLoss(loss, "squared_error" if is_numeric else choose_loss(subset.target, True))
    return loss_for_log_loss(subset.target, subset.is_categorical) if loss == "log_loss" else loss


def _length(chosen: dict[str, Any]) -> dict[str, Any]:
    """Return the default for the number of rounds and for the patience, where either is left open."""
    if "n_estimators" in chosen or chosen.get("early_stopping_rounds", PATIENCE) is None:
        return {"n_estimators": FIXED_ROUNDS, "early_stopping_rounds": None}
    return {"early_stopping_rounds": PATIENCE}


def table_defaults(subset: Subset, task: Task, preset: str | None) -> dict[str, Any]:
    """Return the defaults that depend on the table's size, its weights and the loss."""
    rows, columns = subset.features.shape
    loss, size = task.loss, math.log10(rows)
    # Penalties are in the unit of one row's Hessian, so that the units of weights and targets do not matter.
    typical_hessian = 1.0 if subset.weight is None else float(np.median(subset.weight))
    if loss.task in ("count", "ranking"):
        typical_hessian *= loss.typical_hessian(task.targets(subset))
    rate = np.interp(size, [3.5, 4.5, 5, 6], [0.04, 0.05, 0.1, 0.25])
    rate *= np.clip(math.sqrt(task.outputs / 4), 1, 2)  # with many classes, rounds cost more
    found: dict[str, Any] = {
        "learning_rate": round(float(rate), 2),
        "max_depth": int(np.interp(size, [1.5, 2.5, 4], [4, 6, 8]) + 0.5),
        "reg_lambda": _rounded(typical_hessian * np.interp(size, [1.5, 2.5], [1, 3])),
        "cat_smooth": _rounded(typical_hessian),
        "min_child_weight": _rounded(typical_hessian * (1 if not loss.raw_unit and not loss.needs else 0.01)),
        "colsample_bynode": 0.5 if columns > 3 else 1.0,
        "subsample": 0.8 if _TINY <= rows < _SMALL else 1.0,  # a tiny table has no row to spare
    }
    if loss.formula is not None and not loss.solves_leaves:  # the others' trials would be slow
        found["generated_features"] = _GENERATED * (4 if preset == "best" else 1)
    texts = sum(kind.kind == "O" for kind in getattr(subset.features, "dtypes", ()))
    features = columns + texts * (task.outputs - 1)  # a text column may get a statistic for each class
    if rows < _LARGE and features <= _WIDE:
        found |= {"grow_policy": "symmetric", "min_child_weight": 0.0}
    if loss.solves_leaves and preset in (None, "glassboost", "best") and rows >= _TINY:
        found["min_child_weight"] = _rounded(typical_hessian * _OUTVOTING)
    if loss.name == "quantile" and preset in (None, "glassboost") and rows < _LARGE:
        # A few rows say little about a tail, so small leaves pull each quantile towards the median.
        found["max_depth"] = int(np.interp(size, [2.5, 3.7, 5], [4, 5, 8]) + 0.5)
        found["min_child_weight"] = _rounded(typical_hessian * min(rows // 50, _QUANTILE_LEAF))
    if loss.name == "huber":
        targets = task.targets(subset)
        residuals = targets.values - targets.first_scores(np.zeros(1))[0]
        spread = np.abs(residuals - np.median(residuals))
        found["huber_delta"] = _rounded(np.median(spread) or spread.mean() or 1)
    if loss.link is LOG:
        found["max_delta_step"] = _MAX_LOG_STEP
    if preset == "best":  # a large table tells its candidates apart on fewer folds
        found["n_bags"] = int(np.interp(size, [3.3, 4.3, 5], [8, 5, 3]) + 0.5)
    if preset == "catboost":
        at_thousand, power = _CATBOOST_RATES.get(loss.task, (0.03, 0))
        found["learning_rate"] = _rounded(min(at_thousand * (rows / 1000) ** power, 0.5))
    return found


def _rounded(value: float) -> float:
    """Round to two significant digits, as a person would set the value."""
    return float(f"{value:.2g}")


def _check_together(settings: Settings) -> None:
    """Raise `SettingError` for settings that cannot go together."""
    loss = LOSSES[settings.loss_name]
    if settings.top_rate + settings.other_rate > 1 + 1e-12:
        raise SettingError("top_rate and other_rate together must be at most 1.")
    if settings.n_bags < 2 and settings.preset in BAGGED_PRESETS:
        raise SettingError(f"The preset {settings.preset} needs n_bags of at least 2.")
    if settings.n_bags < 2 and (settings.time_limit or settings.bagging != "folds"):
        name = "time_limit" if settings.time_limit else "bagging"
        raise SettingError(f'{name} needs preset="best" or several bags.')
    if settings.preset == "random_forest" and settings.n_estimators > 1:
        raise SettingError("The preset random_forest needs n_estimators=1: n_bags is its number of trees.")
    if settings.ordered_boosting and loss.needs:
        raise SettingError(
            f"ordered_boosting cannot go with {loss.name}, which compares rows with each other."
        )
    if isinstance(settings.quantile, tuple) and not isinstance(settings.eval_metric, str):
        raise SettingError("A function as eval_metric cannot go with several quantiles.")
    check_metric_suits(settings.eval_metric, loss)


def check_metric_suits(metric: str | CustomMetric, loss: Loss | type[Loss]) -> None:
    """Raise `SettingError` if a checked `eval_metric` is not defined for the loss's task."""
    if isinstance(metric, str) and metric != "loss" and loss.task not in METRICS[metric].tasks:
        raise SettingError(f"The eval_metric {metric} does not suit the loss {loss.name}.")
