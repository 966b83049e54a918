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

_SYMMETRIC = {"grow_policy": "symmetric", "subsample": 0.8}
_DEPTHWISE = {"grow_policy": "depthwise", "subsample": 0.8}
_LEAFWISE = {"grow_policy": "leafwise", "subsample": 0.8, "max_depth": 10}  # deeper would not fit in SQL
_DOUBTFUL = 12.0  # the leniency of a screening that also takes features which may be chance


@dataclass(frozen=True)
class Recipe:
    """One kind of model, as changes to the table's default settings.

    `features` lists its generated features, of which there may be at most the number that it is given. If it
    `needs_features` and there are none, it is not tried, since it would be too like another.
    """

    name: str
    changes: dict[str, Any]
    factors: dict[str, float] = field(default_factory=dict)  # for settings that have the unit of the table
    features: Callable[[FeatureSearch, int], Sequence[Feature]] | None = None
    needs_features: bool = False

    def settings(self, chosen: Settings, usual: Settings) -> Settings:
        """Return its settings. Wherever the user's `chosen` differ from the `usual` ones, they hold."""
        changes = self.changes | {name: vars(usual)[name] * by for name, by in self.factors.items()}
        return replace(chosen, **{k: v for k, v in changes.items() if vars(chosen)[k] == vars(usual)[k]})


def _helpful(search: FeatureSearch, most: int) -> Sequence[Feature]:
    return search.helpful(most)


RECIPES = (
    Recipe("Symmetric", _SYMMETRIC | {"max_depth": 6}, {"reg_lambda": 4}),
    Recipe(
        "Screened features",
        _SYMMETRIC | {"max_depth": 7, "colsample_bynode": 0.3},
        features=lambda search, most: search.screened(most, _DOUBTFUL),
        needs_features=True,
    ),
    Recipe(
        "Leaf-wise",
        _LEAFWISE | {"max_leaves": 48, "min_child_samples": 12, "colsample_bynode": 0.3},
        {"reg_lambda": 1 / 3},
        _helpful,
    ),
    Recipe("Deep symmetric", {"grow_policy": "symmetric", "max_depth": 8, "subsample": 0.9}, {}, _helpful),
    Recipe(
        "Random combinations",
        _SYMMETRIC | {"max_depth": 6, "colsample_bynode": 0.1, "max_bin": 24},
        {"reg_lambda": 2},
        lambda search, most: search.candidates.random_arithmetic(most, search.seed),
        needs_features=True,
    ),
    Recipe(
        "Shallow",
        _SYMMETRIC | {"max_depth": 2, "colsample_bynode": 0.15, "max_bin": 64, "subsample": 0.7},
        {"reg_lambda": 3, "learning_rate": 2},
    ),
    Recipe(
        "Coarse bins",
        _LEAFWISE | {"max_leaves": 200, "colsample_bynode": 0.2, "max_bin": 24, "categories": "sets"},
        {"reg_lambda": 0.5, "cat_smooth": 5},
    ),
    Recipe(
        "All pairs of numbers",
        _SYMMETRIC | {"max_depth": 6, "colsample_bynode": 0.15, "max_bin": 64},
        {"reg_lambda": 2},
        lambda search, most: search.candidates.arithmetic(8, "-*/")[:most],
        needs_features=True,
    ),
    Recipe(
        "Few columns",
        _SYMMETRIC | {"max_depth": 6, "colsample_bynode": 0.15, "max_bin": 48},
        {"reg_lambda": 2},
        _helpful,
    ),
    Recipe(
        "Crosses and counts",
        _SYMMETRIC | {"max_depth": 6, "colsample_bynode": 0.3, "max_bin": 32},
        {"reg_lambda": 2},
        lambda search, most: search.candidates.by_group(most),
        needs_features=True,
    ),
    Recipe(
        "Depth 3",
        _DEPTHWISE | {"max_depth": 3, "colsample_bynode": 0.3},
        {"reg_lambda": 3, "learning_rate": 1.5},
        _helpful,
    ),
)
