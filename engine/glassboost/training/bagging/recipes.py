"""The unlike kinds of model that the preset "best" tries, in order.

A blend gains most from members that err differently, so the kinds differ in how trees grow, in how finely
columns are binned, and in their features. They were chosen on folds of training rows alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from glassboost.features.base import Feature
from glassboost.settings import Settings
from glassboost.training.feature_search import FeatureSearch
from glassboost.training.rounds import with_fixed_rounds

_SYMMETRIC = {"grow_policy": "symmetric", "subsample": 0.8}
_DEPTHWISE = {"grow_policy": "depthwise", "subsample": 0.8}
# No tree is deeper than 10, which is the most that the SQL export can always hold.
_LEAFWISE = {"grow_policy": "leafwise", "subsample": 0.8, "max_depth": 10}
_DEEP = _DEPTHWISE | {"max_depth": 10, "max_bin": 20, "categories": "sets"}
_DOUBTFUL = 12.0  # the leniency of a screening that also takes features which may be chance
_MOST_HELPFUL = 30  # features that have proved themselves
_SLOWEST = 3  # times as slowly as on the folds that a final member learns, at most
_FINAL_ROUNDS = 1000  # it learns more slowly only as far as these allow
_BLENDS_NEED = 1.3  # times the best rounds on the folds, since a mean of many overfits less than one


@dataclass(frozen=True)
class Recipe:
    """One kind of model, as changes to the table's default settings.

    `own_features` lists at most so many generated features of its own. If there are none, it is not tried,
    since it would be too like another. Unless it `is_plain`, it also gets those that have proved to help.
    """

    name: str
    changes: dict[str, Any]
    factors: dict[str, float] = field(default_factory=dict)  # for settings that have the unit of the table
    own_features: Callable[[FeatureSearch, int], Sequence[Feature]] | None = None
    is_plain: bool = False

    def settings(self, chosen: Settings, usual: Settings) -> Settings:
        """Return its settings. Wherever the user's `chosen` differ from the `usual` ones, they hold."""
        changes = self.changes | {name: vars(usual)[name] * by for name, by in self.factors.items()}
        return replace(chosen, **{k: v for k, v in changes.items() if vars(chosen)[k] == vars(usual)[k]})

    def features(self, search: FeatureSearch | None, most: int) -> list[Feature] | None:
        """Return at most so many generated features, or None if it is not worth trying."""
        own = []
        if search and self.own_features:
            own = search.constraints.allowed(self.own_features(search, most * 3 // 4))
        if self.own_features and not own:
            return None
        helpful = search.helpful(min(most, _MOST_HELPFUL)) if search else ()
        return list({repr(each.to_saved()): each for each in (*helpful, *own)}.values())[:most]


def final_settings(settings: Settings, rounds: int, most_growth: float) -> Settings:
    """Return the settings of a member that trains on all the rows, given its best `rounds` on the folds.

    It takes smaller steps and more of them, up to about `most_growth` times as many.
    """
    if not settings.early_stopping_rounds:
        return settings
    room = min(_FINAL_ROUNDS, settings.n_estimators / _BLENDS_NEED) / rounds
    slower = max(min(room, most_growth / _BLENDS_NEED, _SLOWEST), 1)
    more = min(round(rounds * slower * _BLENDS_NEED), settings.n_estimators)
    return replace(with_fixed_rounds(settings, more), learning_rate=settings.learning_rate / slower)


# The first is plain, so that there is a model before the search for features begins.
RECIPES = (
    Recipe("Plain columns", _SYMMETRIC | {"max_depth": 6}, {"reg_lambda": 4}, is_plain=True),
    Recipe("Deep symmetric", _SYMMETRIC | {"max_depth": 8, "subsample": 0.9}),
    Recipe(
        "Screened features",
        _SYMMETRIC | {"max_depth": 7, "colsample_bynode": 0.3},
        own_features=lambda search, most: search.screened(most, _DOUBTFUL),
    ),
    Recipe(
        "Leaf-wise",
        _LEAFWISE | {"max_leaves": 48, "min_child_samples": 12, "colsample_bynode": 0.3},
        {"reg_lambda": 1 / 3},
    ),
    Recipe(
        "Random sums",
        _SYMMETRIC | {"max_depth": 6, "colsample_bynode": 0.15, "max_bin": 32},
        {"reg_lambda": 2},
        lambda search, most: search.candidates.random_sums(most, search.seed),
    ),
    Recipe(
        "Few columns",
        _SYMMETRIC | {"max_depth": 6, "colsample_bynode": 0.15, "max_bin": 48},
        {"reg_lambda": 2},
    ),
    Recipe(
        "Category sets",
        _LEAFWISE | {"max_leaves": 200, "colsample_bynode": 0.25, "max_bin": 32, "categories": "sets"},
        {"cat_smooth": 10},
    ),
    Recipe(
        "Depth 3",
        _DEPTHWISE | {"max_depth": 3, "colsample_bynode": 0.3},
        {"reg_lambda": 3, "learning_rate": 1.5},
    ),
    Recipe(
        "Random ratios",
        _SYMMETRIC | {"max_depth": 6, "colsample_bynode": 0.15, "max_bin": 24},
        {"reg_lambda": 2},
        lambda search, most: search.candidates.random_arithmetic(most, search.seed),
    ),
    Recipe(
        "Nearly random",
        _SYMMETRIC | {"max_depth": 10, "colsample_bynode": 0.05, "max_bin": 12, "subsample": 0.9},
        {"reg_lambda": 1 / 3, "learning_rate": 1.5},
    ),
    Recipe(
        "Stumps",
        _SYMMETRIC | {"max_depth": 1, "colsample_bynode": 0.1, "max_bin": 64, "subsample": 0.7},
        {"reg_lambda": 3, "learning_rate": 3},
    ),
    Recipe(
        "Crosses and counts",
        _SYMMETRIC | {"max_depth": 6, "colsample_bynode": 0.3, "max_bin": 32},
        {"reg_lambda": 2},
        lambda search, most: search.candidates.by_group(most),
    ),
    Recipe(
        "Pairs of numbers",
        _SYMMETRIC | {"max_depth": 6, "colsample_bynode": 0.15, "max_bin": 64},
        {"reg_lambda": 2},
        lambda search, most: search.candidates.arithmetic(7, "-*/")[:most],
    ),
    Recipe("Deep", _DEEP | {"colsample_bynode": 0.15}, {"reg_lambda": 0.1}),
    Recipe(
        "Deep, random sums",
        _DEEP | {"colsample_bynode": 0.07},
        {"reg_lambda": 0.1},
        lambda search, most: search.candidates.random_sums(most, search.seed + 1),
    ),
    Recipe(
        "Deep, random ratios",
        _DEEP | {"colsample_bynode": 0.07},
        {"reg_lambda": 0.1},
        lambda search, most: search.candidates.random_arithmetic(most, search.seed + 1),
    ),
)
