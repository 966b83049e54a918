from operator import add, mul, sub, truediv

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    max_examples=30,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

_OPERATORS = {"+": add, "-": sub, "*": mul, "/": truediv}


def _mixed_table(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "size": rng.normal(size=rows),
            "age": rng.integers(0, 9, rows).astype(float),
            "gappy": np.where(rng.random(rows) < 0.25, np.nan, rng.normal(size=rows)),
            "plan": rng.choice(np.array(["basic", "plus", "max", "trial", None]), rows),
            "town": rng.choice([f"town {n}" for n in range(40)], rows),
            "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 9000, rows), "h"),
        }
    )
    signal = (
        frame["size"] * (1 + (frame.age > 4))
        + frame.gappy.fillna(2)
        + frame.plan.map({"basic": -1, "plus": 1, "max": 0, "trial": 2}).fillna(-2)
        + frame.town.str[-1].astype(int) / 5
        + (frame.when.dt.day_of_week > 4)
    )
    return frame.assign(y=signal + rng.normal(size=rows) / 3)


@pytest.fixture(scope="session")
def mixed_table():
    """Makes a table of numbers, gaps, few and many categories and dates, all of which bear on `y`."""
    return _mixed_table


@pytest.fixture(scope="session")
def table_for():
    """Makes that table with a target and roles that suit a loss."""

    def make(loss, rows=600, seed=0):
        frame, rng = _mixed_table(rows, seed), np.random.default_rng(seed + 1)
        y, roles = (frame.y - frame.y.mean()) / frame.y.std(), {}
        if loss == "log_loss":
            y = np.where(y > 0.3, "yes", "no")
        elif loss == "cross_entropy":
            y = 1 / (1 + np.exp(-2 * y))
        elif loss == "softmax":
            y = np.array(["low", "mid", "high"])[np.digitize(y, [-0.5, 0.5])]
        elif loss in ("poisson", "gamma", "tweedie"):
            frame["years"], roles = rng.uniform(0.5, 2, rows), {"exposure": "years"}
            mean = np.exp(y) * frame.years
            y = rng.gamma(5, mean / 5) if loss == "gamma" else rng.poisson(mean)
        elif loss == "lambdamart":
            frame["query"], roles, y = (
                rng.integers(0, rows // 12, rows),
                {"group": "query"},
                np.digitize(y, [0, 0.7, 1.4]),
            )
        elif loss == "cox":
            frame["died"], roles = rng.random(rows) < 0.7, {"event": "died"}
            y = np.ceil(rng.exponential(30 * np.exp(-1.5 * y)))
        return frame.assign(y=y), roles

    return make


def _leaf_of(tree, row):
    node = tree.nodes[0]
    while not node.is_leaf:
        node = tree.nodes[node.left if _goes_left(node, row) else node.right]
    return node


def _key(source, value):
    """A value as a table by group lists it: a category's place, or a number in float32."""
    if pd.isna(value):
        return np.inf
    if source.kind != "category":
        with np.errstate(over="ignore"):
            return float(np.float32(value))
    return source.categories.index(value) if value in source.categories else np.inf


def _value_of(rule, row):
    feature, values = rule.feature, [row[source.name] for source in rule.sources]
    if feature.kind == "arithmetic":
        result = np.float64(values[0])
        with np.errstate(all="ignore"):
            for sign, operand in zip(feature.operators, values[1:], strict=True):
                result = _OPERATORS[sign](result, operand)
        return result if np.isfinite(result) else np.nan
    if not feature.is_generated:
        return values[0]
    if feature.kind == "weighted sum":
        terms = zip(values, feature.weights, feature.fills, strict=True)
        return sum((value if abs(value) < 1e25 else fill) * weight for value, weight, fill in terms)
    keys, table = tuple(map(_key, rule.sources, values)), {(*key,): n for *key, n in feature.table.tolist()}
    if feature.kind == "group deviation":
        return values[0] - table.get(keys[1:], np.nan)
    return table.get(keys, 0.0)


def _goes_left(node, row):
    value, rule = _value_of(node.rule, row), node.rule
    if pd.isna(value) or (rule.categories is not None and value not in rule.source.categories):
        return node.missing_left
    if rule.categories is not None:
        return value in rule.categories
    if isinstance(value, pd.Timestamp):
        value = {"month": value.month, "weekday": value.weekday(), "hour": value.hour}.get(
            rule.feature.kind, value.timestamp()
        )
    return value <= node.threshold


@pytest.fixture(scope="session")
def by_hand():
    """Reads trees as a person would, from their public description alone."""
    return type("ByHand", (), {"leaf_of": staticmethod(_leaf_of), "goes_left": staticmethod(_goes_left)})
