"""Every setting, declared once. Validation, the form, the command line and the reference all read this."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

from glassboost.errors import SettingError
from glassboost.losses import LOSSES, METRICS

AUTO = "auto"  # the same as not giving the setting


@dataclass(frozen=True)
class Setting:
    kind: type
    label: str
    help: str
    symbol: str = ""
    low: float = 0
    high: float = math.inf
    above_low: bool = False  # `low` itself is not allowed
    usual: tuple[float, float] | None = None  # the span of a slider or a search
    log: bool = False
    choices: tuple[str, ...] = ()
    none: str = ""  # what None means, where it is allowed
    basic: bool = False  # shown before "More"
    follows_data: bool = False  # the default is chosen for each table
    name: str = ""
    default: Any = None

    def check(self, value: Any) -> Any:
        """Return the value as a plain Python object, or say what is wrong with it."""
        if self.none and (value is None or (isinstance(value, Integral) and value in (0, -1))):
            return None  # XGBoost and LightGBM spell "no limit" as 0 and -1
        if self.choices:
            if isinstance(value, str) and value in self.choices:
                return value
            raise SettingError(f"{self.name} must be one of {', '.join(self.choices)}, not {value!r}.")
        is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
        fits = is_number and self.low <= value <= self.high and not (self.above_low and value == self.low)
        if not fits or (self.kind is int and value != int(value)):
            raise SettingError(f"{self.name} must be {self.allowed}, not {value!r}.")
        return self.kind(value)

    @property
    def allowed(self) -> str:
        if self.choices:
            return ", ".join(self.choices)
        noun = "a whole number" if self.kind is int else "a number"
        lower = f"above {self.low:,}" if self.above_low else f"of at least {self.low:,}"
        upper = f" and at most {self.high:,}" if self.high < math.inf else ""
        return f"{noun} {lower}{upper}" + (f", or None for {self.none}" if self.none else "")


def _declare(default: Any, kind: type, label: str, help: str, **more: Any) -> Any:
    return field(default=default, metadata={"setting": Setting(kind, label, help, **more)})


@dataclass(frozen=True)
class Settings:
    """The values that a run uses, with every default already chosen."""

    # fmt: off
    loss: str = _declare(
        "squared_error", str, "Loss", "What training minimises.",
        choices=tuple(LOSSES), basic=True, follows_data=True)
    learning_rate: float = _declare(
        0.1, float, "Learning rate", "Each tree is multiplied by this before it is added.",
        symbol="η", above_low=True, high=10, usual=(0.005, 1), log=True, basic=True, follows_data=True)
    max_depth: int | None = _declare(
        6, int, "Depth", "The most splits between the root and a leaf.",
        low=1, usual=(1, 12), none="no limit", basic=True, follows_data=True)
    reg_lambda: float = _declare(
        1.0, float, "L2 penalty", "Added to H in every leaf and gain, which shrinks small leaves most.",
        symbol="λ", usual=(0.01, 100), log=True, basic=True, follows_data=True)
    gamma: float = _declare(
        0.0, float, "Split cost", "Taken from every split's gain, so that weaker splits are not made.",
        symbol="γ", usual=(0.01, 100), log=True, basic=True)
    min_child_weight: float = _declare(
        1.0, float, "Min child weight", "The least H that each side of a split must hold.",
        usual=(0.01, 100), log=True, basic=True, follows_data=True)
    n_estimators: int = _declare(
        2000, int, "Rounds", "How many rounds to train; with early stopping, the most.",
        low=1, high=1_000_000, usual=(10, 5000), log=True, follows_data=True)
    early_stopping_rounds: int | None = _declare(
        50, int, "Patience",
        "Stop after this many rounds with no better validation score; off by default once rounds are given.",
        low=1, usual=(5, 200), none="no early stopping", follows_data=True)
    eval_metric: str = _declare(
        "loss", str, "Metric", "The validation score that picks the best round.", choices=("loss", *METRICS))
    reg_alpha: float = _declare(
        0.0, float, "L1 penalty", "Moves G towards zero by this much in every leaf and gain.",
        symbol="α", usual=(0.01, 100), log=True)
    min_child_samples: int = _declare(
        1, int, "Min child rows", "The fewest rows that each side of a split must hold.",
        usual=(1, 200), log=True)
    subsample: float = _declare(
        1.0, float, "Row share", "The share of rows drawn for each round.",
        above_low=True, high=1, usual=(0.3, 1))
    colsample_bytree: float = _declare(
        1.0, float, "Column share", "The share of columns drawn for each tree.",
        above_low=True, high=1, usual=(0.3, 1))
    max_bin: int = _declare(
        255, int, "Bins", "The most bins that a column's values are sorted into.",
        low=2, high=256, usual=(16, 255), log=True)
    random_state: int = _declare(0, int, "Seed", "Fixes every random draw.", high=2**32 - 1)
    n_jobs: int | None = _declare(
        None, int, "Threads", "How many threads work; the model is the same for any number.",
        low=1, high=1024, none="every core")
    # fmt: on


SETTINGS: dict[str, Setting] = {
    each.name: replace(each.metadata["setting"], name=each.name, default=each.default)
    for each in fields(Settings)
}


def check_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that the user really gave, validated."""
    checked = {}
    for name, value in given.items():
        if name not in SETTINGS:
            hint = "".join(f" Did you mean {near}?" for near in get_close_matches(name, SETTINGS, n=1))
            raise SettingError(f"There is no setting named {name!r}.{hint}")
        left_open = value == AUTO if isinstance(value, str) else value is None and not SETTINGS[name].none
        if not left_open:
            checked[name] = SETTINGS[name].check(value)
    return checked
