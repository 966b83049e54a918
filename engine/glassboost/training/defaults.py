"""The settings that a run uses: the user's, then the preset's, then those that follow the data."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from glassboost.data.dataset import Dataset, Part
from glassboost.data.target import choose_loss
from glassboost.data.values import is_sparse
from glassboost.errors import DataError, SettingError
from glassboost.losses import LOSSES, METRICS
from glassboost.losses.custom import CustomLoss
from glassboost.model.model import Model
from glassboost.model.task import Task
from glassboost.settings import FIXED_IN_FORK, PRESETS, Settings, check_settings

MOST_SYMMETRIC_DEPTH = 16
FIXED_ROUNDS = 100  # where early stopping is off, or rows are too few to hold some out
PATIENCE = 30  # rounds
_LEAST_TO_SPLIT, _SMALL, _LARGE = 50, 5000, 100_000  # rows
_WIDE = 200  # columns
_SHAPING = {"grow_policy", "max_depth", "max_leaves", "gamma", "min_child_weight", "min_child_samples"}


def weighted_rows(part: Part) -> Part:
    """A row of weight 0 is absent."""
    if part.weight is None or part.weight.all():
        return part
    if not part.weight.any():
        raise DataError("Every row's weight is zero.")
    return part.take(np.flatnonzero(part.weight))


def choose_settings(dataset: Dataset, **given: Any) -> Settings:
    given, part = check_settings(given), weighted_rows(dataset.train)
    preset = PRESETS[given.get("preset", "glassboost")]
    given["loss"] = _choose_loss(part, given.get("loss"))
    chosen = _implied(given, _without_conflicts(preset, given) | given)
    settings = Settings(
        **_follow_data(part, Task.learn(part, dataset.roles, Settings(**chosen)), chosen) | chosen
    )
    _check_together(settings)
    return settings


def changed_settings(settings: Settings, changes: dict[str, Any]) -> Settings:
    """For a fork. A new preset brings those of its settings that a fork may change."""
    changes = check_settings(changes)
    for name in FIXED_IN_FORK:
        if changes.get(name, getattr(settings, name)) != getattr(settings, name):
            raise SettingError(f"A fork keeps its run's rows, loss and bins, so {name} cannot change.")
    if changes.get("preset", settings.preset) != settings.preset:
        preset = _without_conflicts(PRESETS[changes["preset"]], changes | {"loss": settings.loss})
        changes = {name: value for name, value in preset.items() if name not in FIXED_IN_FORK} | changes
    settings = replace(settings, **changes)
    _check_together(settings)
    return settings


def continuing(start: Model | None, given: dict[str, Any]) -> dict[str, Any]:
    """A model's settings carry on, apart from how long to train, unless others are given."""
    if start is None:
        return given
    given = check_settings(given)
    kept = {
        name: value
        for name, value in vars(start.settings).items()
        if name not in ("n_estimators", "early_stopping_rounds")
    }
    fixed = {name: kept[name] for name in ("loss", start.loss.setting) if name}
    if fixed["loss"] != start.loss.name:
        if not callable(given.get("loss", fixed["loss"])):
            raise SettingError(
                "This model was trained with a loss function of yours. Give it again as `loss`."
            )
        fixed["loss"] = given.get("loss", fixed["loss"])
    for name, value in fixed.items():
        if given.get(name, value) != value:
            raise SettingError(f"To continue a model, {name} must stay {value!r}.")
    if "preset" in given:
        kept = {
            name: value for name, value in kept.items() if not any(name in each for each in PRESETS.values())
        }
    return kept | given | fixed


def loss_for_roles(part: Part) -> str | None:
    return "cox" if part.event is not None else "poisson" if part.exposure is not None else None


def _choose_loss(part: Part, loss: Any) -> Any:
    if isinstance(loss, CustomLoss) or (loss not in (None, "log_loss") and not callable(loss)):
        return loss
    if loss is None and loss_for_roles(part):
        return loss_for_roles(part)
    suggested = choose_loss(part.target)
    if callable(loss):
        return CustomLoss(loss, "squared_error" if part.target.dtype.kind in "fiu" else suggested)
    if loss == "log_loss" and suggested != "log_loss" and (part.target != part.target[0]).any():
        return "softmax"  # the same loss, for more classes
    return loss or suggested


def _is_exact(chosen: dict[str, Any]) -> bool:
    return chosen.get("tree_method") == "exact" or chosen.get("max_bin", 0) > 256


def _without_conflicts(preset: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """A preset gives way where it cannot go with what the user chose."""
    loss = LOSSES[getattr(given["loss"], "like", given["loss"])]
    preset = dict(preset)
    if loss.needs or given.get("first_order"):
        preset.pop("ordered_boosting", None)
    if "max_bin" in given or given.get("grow_policy") == "symmetric":
        preset.pop("tree_method", None)
    return preset


def _implied(given: dict[str, Any], chosen: dict[str, Any]) -> dict[str, Any]:
    implied: dict[str, Any] = {}
    if "n_estimators" in given:
        implied["early_stopping_rounds"] = None
    if chosen.get("grow_policy") == "leafwise" and chosen.get("max_depth") is None:
        implied["max_leaves"] = 31
    if chosen.get("max_leaves", implied.get("max_leaves")) and chosen.get("grow_policy") != "symmetric":
        implied |= {"max_depth": None, "grow_policy": "leafwise"}
    if (
        chosen.get("grow_policy") == "symmetric"
        and "max_depth" not in given
        and chosen.get("max_depth", 6) is None
    ):
        chosen = chosen | {"max_depth": 6}
    return implied | chosen


def _follow_data(part: Part, task: Task, chosen: dict[str, Any]) -> dict[str, Any]:
    """Penalties are in the unit of one row's h, so that the units of weights and targets do not matter."""
    rows, loss = len(part), task.loss
    row_h = 1.0 if part.weight is None else float(np.median(part.weight))
    found: dict[str, Any] = {"learning_rate": 0.1, "early_stopping_rounds": PATIENCE}
    if loss.task in ("count", "ranking") and not chosen.get("first_order"):
        row_h *= loss.row_h(task.targets(part))
    if loss.name == "huber":
        spread = np.abs((values := task.targets(part).values) - np.median(values))
        found["huber_delta"] = _rounded(np.median(spread) or spread.mean() or 1)
    found["reg_lambda"] = found["cat_smooth"] = _rounded(row_h)
    found["min_child_weight"] = _rounded(row_h * (1 if loss.task == "regression" else 0.01))
    if rows < _LEAST_TO_SPLIT or chosen.get("early_stopping_rounds", PATIENCE) is None:
        found |= {"n_estimators": FIXED_ROUNDS, "early_stopping_rounds": None}
    elif "n_estimators" not in chosen and chosen.get("preset", "glassboost") == "glassboost":
        found |= _for_accuracy(part, task.outputs, chosen)
    if loss.task in ("count", "survival"):  # with a log link, Newton's step can overshoot without limit
        found["max_delta_step"] = _rounded(max(1 / chosen.get("learning_rate", found["learning_rate"]), 3))
    return found


def _for_accuracy(part: Part, outputs: int, chosen: dict[str, Any]) -> dict[str, Any]:
    """Where the rounds are ours to choose. Whoever shapes the trees gets plain depth-wise ones."""
    rows, columns = part.features.shape
    found: dict[str, Any] = {"max_depth": int(np.interp(math.log10(rows), [2.5, 4.3], [4, 8]) + 0.5)}
    rate = np.interp(math.log10(rows), [3.5, 4.5, 5, 6], [0.08, 0.1, 0.15, 0.25])
    found["learning_rate"] = round(float(rate * np.clip(math.sqrt(outputs / 4), 1, 2)), 2)  # rounds cost more
    found["colsample_bynode"] = 0.5 if columns > 3 else 1.0
    if rows < _SMALL and chosen.get("sampling") != "goss":
        found["subsample"] = 0.8
    is_free = not (_SHAPING & chosen.keys() or _is_exact(chosen) or is_sparse(part.features))
    texts = sum(kind.kind == "O" for kind in getattr(part.features, "dtypes", ()))
    if is_free and rows < _LARGE and columns + texts * (outputs - 1) <= _WIDE:  # a statistic for each class
        found |= {"grow_policy": "symmetric", "min_child_weight": 0.0}
    return found


def _rounded(value: float) -> float:
    """Two digits, as a person would set it."""
    return float(f"{value:.2g}")


def _check_together(settings: Settings) -> None:
    loss = LOSSES[settings.loss_name]
    is_symmetric, is_goss = settings.grow_policy == "symmetric", settings.sampling == "goss"
    metric = METRICS.get(settings.eval_metric)
    conflicts = {
        "Symmetric trees need tree_method='hist' and max_bin of at most 256.": is_symmetric
        and _is_exact(vars(settings)),
        f"Symmetric trees need a max_depth of at most {MOST_SYMMETRIC_DEPTH}.": is_symmetric
        and (settings.max_depth or math.inf) > MOST_SYMMETRIC_DEPTH,
        "GOSS draws its own rows, so subsample must be 1.": is_goss and settings.subsample < 1,
        "GOSS draws anew in each round, so subsample_freq must be 1.": is_goss
        and settings.subsample_freq > 1,
        "top_rate and other_rate together must be at most 1.": is_goss
        and settings.top_rate + settings.other_rate > 1 + 1e-12,
        f"ordered_boosting cannot go with {loss.name}, which compares rows with each other.": (
            settings.ordered_boosting and bool(loss.needs)
        ),
        f"The eval_metric {settings.eval_metric} does not suit the loss {loss.name}.": metric is not None
        and loss.task not in metric.tasks,
    }
    for message, holds in conflicts.items():
        if holds:
            raise SettingError(message)
