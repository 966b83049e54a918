"""The settings that a cluster refuses, because they need more than sums over each worker's rows."""

from typing import Any

from glassboost.errors import SettingError
from glassboost.losses import LOSSES
from glassboost.settings import BAGGED_PRESETS

# A metric to this power is a weighted mean over rows, which workers can add up.
METRIC_POWERS = {"accuracy": 1, "mae": 1, "deviance": 1, "log_loss": 1, "brier": 1, "pinball": 1, "rmse": 2}


def check_for_cluster(settings: dict[str, Any]) -> None:
    """Refuse, by name, any of these settings that needs all the rows in one place."""
    for name, value in settings.items():
        if reason := _reason_against(name, value):
            shown = f"A {name.removeprefix('eval_')} function" if callable(value) else f"{name}={value!r}"
            raise SettingError(f"{shown} cannot train on a cluster: {reason}.")


def _reason_against(name: str, value: Any) -> str:
    """Return why a cluster cannot train with this setting, or an empty string if it can."""
    match name, value:
        case "loss", _ if callable(value):
            return "it may compare any rows with each other"
        case "loss", _ if LOSSES[value].solves_leaves:
            return "each leaf needs its rows in order"
        case "loss", _ if LOSSES[value].formula is None:
            return "it compares rows with each other"
        case "tree_method", "exact":
            return "it needs each column's rows in order"
        case "max_bin", _ if value > 256:
            return "its workers share histograms of at most 256 bins"
        case "sampling", "goss":
            return "it ranks all rows by their gradients"
        case "ordered_boosting", True:
            return "it needs all rows in one order"
        case "generated_features", _ if value:
            return "the search for them needs the rows in one place"
        case "n_bags", _ if value > 1:
            return "the members share one table in memory"
        case "preset", _ if value in BAGGED_PRESETS:
            return "its members share one table in memory"
        case "first_order", True:
            return "it sets each leaf from the rows themselves"
        case "eval_metric", _ if value not in ("loss", *METRIC_POWERS):
            return f"it is no mean over rows, as loss, {', '.join(METRIC_POWERS)} are"
    return ""
