"""Every setting, declared once. Validation, the form, the command line and the reference all read this."""

import json
import math
from collections.abc import Collection, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

import numpy as np

from glassboost.errors import SettingError
from glassboost.losses import LOSSES
from glassboost.losses.custom import CustomLoss
from glassboost.metrics import EVAL_METRICS, own_name
from glassboost.metrics.custom import CUSTOM, CustomMetric
from glassboost.threads import available_threads
from glassboost.translation import name_advice, value_advice

AUTO = "auto"  # the same as not giving the setting
MOST_LEAVES = 2**17
MOST_SEVERAL = 100  # numbers in a setting that takes a list

# A fork shares its run's binned rows, loss and threads, so it cannot change the settings that shaped them.
FIXED_IN_FORK = (
    "loss", "quantile", "huber_delta", "tweedie_power", "class_weight", "tree_method", "max_bin",
    "categories", "generated_features", "bundle_columns", "n_bags", "bagging", "time_limit", "n_jobs",
)  # fmt: skip

_PLAIN = {
    "grow_policy": "depthwise", "categories": "sets", "subsample": 1.0, "colsample_bynode": 1.0,
    "n_estimators": 100, "early_stopping_rounds": None, "generated_features": 0,
}  # fmt: skip
# The defaults of scikit-learn's GradientBoosting, XGBoost, LightGBM, and CatBoost on a CPU. CatBoost's
# learning rate follows the table, so `training.defaults` works it out.
PRESETS: dict[str, dict[str, Any]] = {
    "glassboost": {},
    # Its candidates vary the rest; see `training.bagging.recipes`.
    "best": {
        "learning_rate": 0.1, "max_depth": None, "n_estimators": 1500, "early_stopping_rounds": 40,
    },
    "random_forest": _PLAIN | {
        "n_bags": 100, "bagging": "subsamples", "n_estimators": 1, "learning_rate": 1.0, "max_depth": 16,
        "colsample_bynode": 0.33, "reg_lambda": 0.0, "min_child_weight": 0.0, "min_child_samples": 2,
        "categories": "mixed",
    },
    "friedman": _PLAIN | {
        "first_order": True, "learning_rate": 0.1, "max_depth": 3, "reg_lambda": 0.0, "min_child_weight": 0.0,
    },
    "xgboost": _PLAIN | {
        "learning_rate": 0.3, "max_depth": 6, "reg_lambda": 1.0, "min_child_weight": 1.0, "cat_smooth": 0.0,
    },
    "lightgbm": _PLAIN | {
        "grow_policy": "leafwise", "learning_rate": 0.1, "max_depth": None, "max_leaves": 31,
        "reg_lambda": 0.0, "min_child_samples": 20, "min_child_weight": 0.001, "cat_smooth": 10.0,
    },
    "catboost": _PLAIN | {
        "grow_policy": "symmetric", "categories": "statistics", "subsample": 0.8, "n_estimators": 1000,
        "max_depth": 6, "reg_lambda": 3.0, "min_child_weight": 0.0,
    },
    "textbook": _PLAIN | {
        "tree_method": "exact", "learning_rate": 0.3, "max_depth": 2, "reg_lambda": 0.0,
        "min_child_weight": 0.0, "cat_smooth": 0.0, "n_estimators": 50,
    },
}  # fmt: skip
BAGGED_PRESETS = ("best", "random_forest")


@dataclass(frozen=True)
class Setting:
    """The declaration of one setting: its type, its allowed values, and how it is shown and tuned."""

    kind: type
    label: str
    help: str
    symbol: str = ""  # in formulas, such as η
    low: float = 0
    high: float = math.inf
    above_low: bool = False  # `low` itself is not allowed
    usual: tuple[float, float] | None = None  # the span of a slider, or of a search that is asked for
    search: tuple[Any, ...] = ()  # the span or the choices that tuning tries unasked
    unit: str = ""  # of a search's span: an average row's gradient ("g"), Hessian ("h") or "gain"
    log: bool = False  # sliders and searches use a logarithmic scale
    choices: tuple[str, ...] = ()
    none: str = ""  # what None means, where it is allowed
    basic: bool = False  # shown before "More"
    several: bool = False  # a rising list of numbers is allowed too
    follows_data: bool = False  # the default is chosen for each table
    keys: str = ""  # for a dict: what its keys name
    needs: tuple[str, str] | None = None  # another setting, and the value without which this has no effect
    name: str = ""
    default: Any = None

    def check(self, value: Any) -> Any:
        """Return the value as a plain Python object, or raise a SettingError that says what is allowed."""
        if self.none and (value is None or (isinstance(value, Real) and value in (0, -1))):
            return None  # XGBoost and LightGBM spell "no limit" as 0 and -1
        if isinstance(value, str) and value in self.choices:
            return value
        if self.name == "loss" and callable(value):
            return value
        if self.name == "eval_metric" and (metrics := self._check_metrics(value)):
            return metrics[-1]  # the one that early stopping watches
        if self.name == "random_state" and isinstance(value, np.random.RandomState | np.random.Generator):
            return int(
                value.integers(2**31) if isinstance(value, np.random.Generator) else value.randint(2**31)
            )
        if self.name == "n_jobs" and isinstance(value, Integral) and int(value) < -1:
            return max(available_threads() + 1 + int(value), 1)  # as in joblib, -2 is every core but one
        if self.several and isinstance(value, str | list | tuple | np.ndarray):
            return self._check_several(value)
        if self.kind is dict:
            return self._check_mapping(value)
        if self.kind is list:
            return self._check_groups(value)
        if self.kind is bool and value in (True, False):
            return bool(value)
        if self.kind is bool:
            raise SettingError(f"{self.name} must be True or False, not {value!r}.")
        if self.choices:
            refusal = f"{self.name} must be one of {self.allowed}, not {value!r}."
            raise SettingError(f"{refusal} {value_advice(self.name, value)}".strip())
        is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
        fits = is_number and self.low <= value <= self.high and not (self.above_low and value == self.low)
        if not fits or (self.kind is int and value != int(value)):
            raise SettingError(f"{self.name} must be {self.allowed}, not {value!r}.")
        return self.kind(value)

    def _check_several(self, value: Any) -> Any:
        """Return a tuple of rising numbers, or the only one. Text has commas or spaces between them."""
        with suppress(ValueError):  # a SettingError too
            given = np.ravel(value).tolist()
            if isinstance(value, str):
                given = list(map(float, value.strip("[]()").replace(",", " ").split()))
            numbers = tuple(map(replace(self, several=False).check, given))
            if 0 < len(numbers) <= MOST_SEVERAL and (np.diff(numbers) > 0).all():
                return numbers if numbers[1:] else numbers[0]
        raise SettingError(f"{self.name} must be {self.allowed}, not {value!r}.")

    def _check_metrics(self, value: Any) -> list[Any]:
        """Return the checked metrics of a function, a list or another spelling; otherwise none."""
        if isinstance(value, list | tuple):
            return [self.check(each) for each in value or ["loss"]]
        if callable(value) or isinstance(value, CustomMetric):
            return [value]
        return [name] if isinstance(value, str) and (name := own_name(value)) else []

    def _check_mapping(self, value: Any) -> Any:
        value = value.tolist() if hasattr(value, "tolist") else value
        by_position = self.keys == "columns" and isinstance(value, Sequence) and not isinstance(value, str)
        if by_position or isinstance(value, Mapping):
            numbers = list(value if by_position else value.values())
            if self.keys == "columns" and all(isinstance(n, Real) and n in (-1, 0, 1) for n in numbers):
                return (
                    [int(n) for n in numbers] if by_position else {str(k): int(n) for k, n in value.items()}
                )
            if self.keys == "classes" and all(
                isinstance(n, Real) and 0 < float(n) < math.inf for n in numbers
            ):
                return {str(key): float(number) for key, number in value.items()}
        raise SettingError(f"{self.name} must be {self.allowed}, not {value!r}.")

    def _check_groups(self, value: Any) -> list[list[str | int]] | None:
        def is_list(found: Any) -> bool:
            return isinstance(found, Collection) and not isinstance(found, str | bytes | Mapping)

        groups = value
        if isinstance(value, str):  # XGBoost takes the lists as JSON too
            with suppress(ValueError, RecursionError):
                groups = json.loads(value)
        if not (
            is_list(groups)
            and all(
                is_list(group) and all(isinstance(each, str | Integral) for each in group) for group in groups
            )
        ):
            raise SettingError(f"{self.name} must be {self.allowed}, not {value!r}.")
        ordered = (sorted(group, key=str) if isinstance(group, Set) else group for group in groups)
        return [
            [str(each) if isinstance(each, str) else int(each) for each in group] for group in ordered
        ] or None

    @property
    def allowed(self) -> str:
        """The allowed values, in words."""
        if self.kind is list:
            return f"{', '.join(self.choices)}, or a list of lists of columns, by name or position"
        if self.keys == "columns":
            return "1 (rising), -1 (falling) or 0 for each column, as a dict by name or a list"
        if self.keys == "classes":
            return "balanced, or a dict of a weight above 0 for each class"
        if self.kind is bool:
            return "True or False"
        if self.choices:
            return ", ".join(self.choices) + ", ndcg@k, a function or a list" * (self.name == "eval_metric")
        noun = "a whole number" if self.kind is int else "a number"
        lower = f"above {self.low:,}" if self.above_low else f"of at least {self.low:,}"
        upper = f" and at most {self.high:,}" if self.high < math.inf else ""
        upper += f", or a rising list of up to {MOST_SEVERAL}" * self.several
        return f"{noun} {lower}{upper}" + (f", or None for {self.none}" if self.none else "")


_UNIFORM, _GOSS = ("sampling", "uniform"), ("sampling", "goss")


def _declare(default: Any, kind: type, label: str, help: str, **more: Any) -> Any:
    """Return a field of `Settings` that carries its declaration."""
    return field(default=default, metadata={"setting": Setting(kind, label, help, **more)})


@dataclass(frozen=True)
class Settings:
    """The values that a run uses, with every default already chosen.

    A setting that has no effect holds its declared default, or None if it is the parameter of another loss.
    """

    # fmt: off
    preset: str = _declare(
        "glassboost", str, "Method", "A known method's settings; any that you give yourself still hold.",
        choices=tuple(PRESETS), basic=True)
    loss: Any = _declare(
        "squared_error", str, "Loss", "What training minimises.",
        choices=tuple(LOSSES), basic=True, follows_data=True)
    learning_rate: float = _declare(
        0.1, float, "Learning rate", "Each tree is multiplied by this before it is added.",
        symbol="η", above_low=True, high=10, usual=(0.005, 1), log=True, basic=True, follows_data=True)
    max_depth: int | None = _declare(
        6, int, "Depth", "The most splits between the root and a leaf.",
        low=1, usual=(1, 12), search=(2, 10), none="no limit", basic=True, follows_data=True)
    reg_lambda: float = _declare(
        1.0, float, "L2 penalty", "Added to H in every leaf and gain, which shrinks small leaves most.",
        symbol="λ", usual=(0.01, 100), search=(0.1, 300), unit="h", log=True, basic=True, follows_data=True)
    gamma: float = _declare(
        0.0, float, "Split cost", "Taken from every split's gain, so that weaker splits are not made.",
        symbol="γ", usual=(0.01, 100), search=(0.001, 3), unit="gain", log=True, basic=True)
    min_child_weight: float = _declare(
        1.0, float, "Min child weight", "The least H that each side of a split must hold.",
        usual=(0.01, 100), search=(0.01, 300), unit="h", log=True, basic=True, follows_data=True)
    n_estimators: int = _declare(
        2000, int, "Rounds", "How many rounds to train; with early stopping, the most.",
        low=1, high=1_000_000, usual=(10, 5000), log=True, follows_data=True)
    early_stopping_rounds: int | None = _declare(
        50, int, "Patience",
        "Stop after this many rounds with no better validation score; off by default once rounds are given.",
        low=1, usual=(5, 200), none="no early stopping", follows_data=True)
    eval_metric: Any = _declare(
        "loss", str, "Metric", "The validation score that picks the best round.",
        choices=("loss", *EVAL_METRICS))
    reg_alpha: float = _declare(
        0.0, float, "L1 penalty", "Moves G towards zero by this much in every leaf and gain.",
        symbol="α", usual=(0.01, 100), unit="g", log=True)
    min_child_samples: int = _declare(
        1, int, "Min child rows", "The fewest rows that each side of a split must hold.",
        usual=(1, 200), log=True)
    subsample: float = _declare(
        1.0, float, "Row share", "The share of rows drawn for each round.",
        above_low=True, high=1, usual=(0.3, 1), search=(0.5, 1), follows_data=True, needs=_UNIFORM)
    colsample_bytree: float = _declare(
        1.0, float, "Column share", "The share of columns drawn for each tree.",
        above_low=True, high=1, usual=(0.3, 1))
    colsample_bylevel: float = _declare(
        1.0, float, "Columns per level", "The share of a tree's columns drawn for each level.",
        above_low=True, high=1, usual=(0.3, 1))
    colsample_bynode: float = _declare(
        1.0, float, "Columns per node", "The share of a level's columns drawn for each node.",
        above_low=True, high=1, usual=(0.3, 1), search=(0.1, 1), follows_data=True)
    subsample_freq: int = _declare(
        1, int, "Resample every", "How many rounds use the same draw of rows.", low=1, usual=(1, 10),
        needs=_UNIFORM)
    sampling: str = _declare(
        "uniform", str, "Row sampling", "Draw rows evenly, or keep those with large gradients (GOSS).",
        choices=("uniform", "goss"))
    top_rate: float = _declare(
        0.2, float, "GOSS top share", "The share of rows, largest |g| first, that GOSS always keeps.",
        symbol="a", high=1, usual=(0.05, 0.5), needs=_GOSS)
    other_rate: float = _declare(
        0.1, float, "GOSS drawn share", "The share of all rows that GOSS draws from the rest.",
        symbol="b", above_low=True, high=1, usual=(0.05, 0.5), needs=_GOSS)
    grow_policy: str = _declare(
        "depthwise", str, "Growth", "Level by level, best leaf first, or one split for each whole level.",
        choices=("depthwise", "leafwise", "symmetric"), search=("depthwise", "symmetric"), follows_data=True)
    max_leaves: int | None = _declare(
        None, int, "Leaves", "The most leaves in a tree.",
        low=2, high=MOST_LEAVES, usual=(2, 256), search=(4, 256), log=True, none="no limit")
    tree_method: str = _declare(
        "hist", str, "Split search", "Try the edges between bins, or every midpoint between values.",
        choices=("hist", "exact"))
    max_bin: int = _declare(
        255, int, "Bins", "The most bins that a column's values are sorted into; above 256 is slower.",
        low=2, high=65536, usual=(16, 255), log=True, needs=("tree_method", "hist"))
    first_order: bool = _declare(
        False, bool, "First order", "Choose splits by squared error on the gradients, then set each leaf.")
    ordered_boosting: bool = _declare(
        False, bool, "Ordered boosting", "Choose splits by gradients from models that saw only earlier rows.")
    categories: str = _declare(
        "mixed", str, "Categories",
        "Split categories into sets, by ordered target statistics, or each way where it suits.",
        choices=("mixed", "sets", "statistics"))
    cat_smooth: float = _declare(
        1.0, float, "Category smoothing", "Added to each category's H when a node ranks them by G/H.",
        usual=(0.1, 100), unit="h", log=True, follows_data=True)
    n_bags: int = _declare(
        1, int, "Bags", "How many sequences of trees to train, each without some rows, and then average.",
        low=1, high=1000, usual=(1, 16), follows_data=True)
    bagging: str = _declare(
        "folds", str, "Bagging", "Give each bag all but one fold of the rows, or a random 63% of them.",
        choices=("folds", "subsamples"))
    time_limit: float | None = _declare(
        None, float, "Time limit", "For several bags: the seconds after which the best model so far is kept.",
        above_low=True, usual=(5, 600), log=True, none="no limit")
    generated_features: int = _declare(
        0, int, "Generated features",
        "The most ratios, differences, crosses of categories and the like to add, where they prove to help.",
        high=200, usual=(0, 50), follows_data=True)
    bundle_columns: bool = _declare(
        True, bool, "Bundle columns", "Count sparse or few-valued columns together; no result changes.")
    monotone_constraints: Any = _declare(
        None, dict, "Monotone", "Columns in which the prediction may only rise (1) or only fall (-1).",
        keys="columns", none="no constraint")
    interaction_constraints: Any = _declare(
        None, list, "Interactions",
        "Which columns may share a branch; a column that is in no group stands alone.",
        choices=("no_interactions", "pairwise"), none="no constraint")
    max_delta_step: float | None = _declare(
        None, float, "Max leaf weight", "The most that a leaf's weight may be, either way, before η.",
        above_low=True, usual=(0.5, 10), log=True, none="no limit", follows_data=True)
    class_weight: Any = _declare(
        None, dict, "Class weights", "Multiplies each class's row weights, which distorts probabilities.",
        keys="classes", choices=("balanced",), none="no class weights")
    quantile: float | tuple[float, ...] | None = _declare(
        0.5, float, "Quantile",
        "For quantile loss: the share of targets to lie below the prediction, or several, as in 0.1,0.5,0.9.",
        low=0.0001, high=0.9999, usual=(0.05, 0.95), several=True, needs=("loss", "quantile"))
    huber_delta: float | None = _declare(
        1.0, float, "Huber width", "For Huber loss: the error beyond which the loss grows linearly.",
        symbol="δ", above_low=True, usual=(0.1, 10), log=True, follows_data=True, needs=("loss", "huber"))
    tweedie_power: float | None = _declare(
        1.5, float, "Tweedie power", "For Tweedie loss: near 1 it is like Poisson, near 2 like gamma.",
        symbol="p", low=1.001, high=1.999, usual=(1.1, 1.9), needs=("loss", "tweedie"))
    random_state: int = _declare(0, int, "Seed", "Fixes every random draw.", high=2**32 - 1)
    n_jobs: int | None = _declare(
        None, int, "Threads", "How many threads work; the model is the same for any number.",
        low=1, high=1024, none="every core")
    # fmt: on

    def __post_init__(self) -> None:
        for setting in _CONDITIONAL:
            assert setting.needs
            other, needed = setting.needs
            if getattr(self, other) != needed:
                vars(self)[setting.name] = None if other == "loss" else setting.default
            elif getattr(self, setting.name) is None:
                vars(self)[setting.name] = setting.default

    def to_dict(self) -> dict[str, Any]:
        """Return the settings as a file holds them. A function of the user's becomes a mere name."""
        metric = self.eval_metric if isinstance(self.eval_metric, str) else CUSTOM
        return vars(self) | {"loss": getattr(self.loss, "name", self.loss), "eval_metric": metric}

    @classmethod
    def from_dict(cls, saved: dict[str, Any], loss: str) -> "Settings":
        """Return the settings that `to_dict` gave, checked. `loss` is the built-in loss of their model."""
        functions = {"loss": CustomLoss.name, "eval_metric": CUSTOM}
        lost: dict[str, Any] = {name: word for name, word in functions.items() if saved.get(name) == word}
        return replace(cls(**check_settings(saved | dict.fromkeys(lost, AUTO) | {"loss": loss})), **lost)

    @property
    def loss_name(self) -> str:
        """The loss's name; for a user's function, that of the built-in loss whose link and metric it uses."""
        return getattr(self.loss, "like", self.loss)


SETTINGS: dict[str, Setting] = {
    each.name: replace(each.metadata["setting"], name=each.name, default=each.default)
    for each in fields(Settings)
}
_CONDITIONAL = [setting for setting in SETTINGS.values() if setting.needs]
# The headings under which the form, `--help` and the manual list the settings.
_GROUPS = {
    "Method": ("preset", "n_bags", "time_limit", "bagging"),
    "Loss and metric": ("loss", "quantile", "huber_delta", "tweedie_power", "eval_metric", "class_weight"),
    "Pace of learning": ("learning_rate", "n_estimators", "early_stopping_rounds"),
    "Size of the trees": ("max_depth", "max_leaves", "grow_policy", "min_child_weight", "min_child_samples"),
    "Penalties against overfitting": ("reg_lambda", "reg_alpha", "gamma", "max_delta_step"),
    "Sampling of rows and columns": (
        "sampling", "subsample", "subsample_freq", "top_rate", "other_rate",
        "colsample_bytree", "colsample_bylevel", "colsample_bynode",
    ),
    "Features": ("categories", "cat_smooth", "generated_features"),
    "Constraints": ("monotone_constraints", "interaction_constraints"),
    "Choice of splits": ("tree_method", "max_bin", "first_order", "ordered_boosting"),
}  # fmt: skip


def setting_groups() -> dict[str, tuple[str, ...]]:
    """Return the names of all the settings, under their headings. Those that have none come last."""
    grouped = {name for names in _GROUPS.values() for name in names}
    return _GROUPS | {"Other": tuple(name for name in SETTINGS if name not in grouped)}


def check_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the given settings, validated, without those that were left to their defaults."""
    checked = {}
    for name, value in given.items():
        if name not in SETTINGS:
            hint = "".join(f" Did you mean {near}?" for near in get_close_matches(name, SETTINGS, n=1))
            raise SettingError(name_advice(name, value) or f"There is no setting named {name!r}.{hint}")
        left_open = value == AUTO if isinstance(value, str) else value is None and not SETTINGS[name].none
        if not left_open:
            checked[name] = SETTINGS[name].check(value)
    return checked


def asks_for_bags(given: Mapping[str, Any]) -> bool:
    """Return whether these settings, which need not be valid, ask for a model of several members."""
    bags = given.get("n_bags", 2 if given.get("preset") in BAGGED_PRESETS else 1)
    return isinstance(bags, int | float) and bags > 1


def with_needed(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return checked settings together with those that they need, as `quantile` needs the quantile loss.

    A setting that cannot have an effect beside the others is an error, unless it has its declared default.
    """
    complete = dict(given)
    for setting in _CONDITIONAL:
        if setting.name not in given:
            continue
        assert setting.needs
        (other, needed), value = setting.needs, given[setting.name]
        # Only a loss's parameter says something by its declared default: no other loss shows that value.
        if value == setting.default and (other in given or other != "loss"):
            continue
        if complete.setdefault(other, needed) != needed:
            chosen = "a loss function" if callable(complete[other]) else f"{other}={complete[other]!r}"
            raise SettingError(
                f"{setting.name}={value!r} needs {other}={needed!r}, and cannot go with {chosen}."
            )
    return complete
