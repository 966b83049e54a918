"""The pictures that a notebook shows."""

import tomllib
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glassboost as gb
from glassboost.model.history import History
from glassboost.model.pictures.curves import MOST_POINTS, thinned
from glassboost.model.pictures.svg import COLORS, text
from glassboost_resources import samples

SVG = "{http://www.w3.org/2000/svg}"


def drawn(thing, tag):
    return list(ElementTree.fromstring(thing._repr_svg_()).iter(SVG + tag))


def words(thing):
    return [each.text or "" for each in drawn(thing, "text")]


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"a": random.normal(size=2000), "b": random.normal(size=2000)})
    return frame.assign(y=3 * frame["a"] + frame["b"] + random.normal(size=2000))


def test_a_stump_shows_its_rule_and_its_leaves_in_the_colours_of_their_signs():
    frame = pd.DataFrame({"x": [1.0] * 30 + [2.0] * 10, "y": [0.0] * 30 + [8.0] * 10})
    plain = {"learning_rate": 1, "reg_lambda": 0, "min_child_samples": 1, "preset": "xgboost"}
    tree = gb.train(frame, "y", n_estimators=1, max_depth=1, loss="squared_error", **plain).tree(1)
    assert {"x", "≤ 1", "−2", "30 rows", "+6", "10 rows", "2 leaves."} <= set(words(tree))
    assert [each.get("stroke") for each in drawn(tree, "rect")[1:3]] == [COLORS["down"], COLORS["up"]]


def test_the_colours_are_the_windows():

    theme = tomllib.loads((Path(samples.__file__).parents[1] / "themes" / "light.toml").read_text())
    assert COLORS.items() <= theme.items()


def test_a_huge_tree_says_how_much_is_left_out(frame):
    tree = gb.train(frame, "y", preset="xgboost", n_estimators=1, max_depth=14, reg_lambda=0).tree(1)
    hidden = sum(not node.is_leaf and node.depth >= 4 for node in tree.nodes)
    assert hidden > 500
    assert f"leaves out {hidden:,} splits" in words(tree)[1]
    assert len(tree._repr_svg_()) < 25_000


def test_a_card_has_the_facts_the_axes_and_each_columns_share_of_the_gain(frame):
    model = gb.train(gb.prepare(frame, gb.Roles("y"), gb.Split(0.2, 0)), n_estimators=20)
    gains, shown = gb.importances(model)["gain"], words(model)
    assert {"Model of y", "Round", "Mean loss", "1,600 training rows", "400 validation rows"} <= set(shown)
    assert shown[shown.index("a") + 1] == f"{gains['a'] / gains.sum():.1%}"
    assert len(drawn(model, "polyline")) == len(drawn(model.history, "polyline")) == 2


def test_bags_many_classes_and_models_without_a_record_or_trees(frame):
    bag = gb.train(frame, "y", n_bags=2, n_estimators=3)
    assert words(bag)[2:6] == ["Members", "2", "Trees", "6"]
    assert drawn(bag.tree(1, member=1), "path")
    many = gb.train(frame.assign(y=[f"c{each % 12}" for each in range(2000)]), "y", n_estimators=2)
    assert "12 classes" in words(many)[1]
    assert words(many.tree(2, 11))[0] == "Tree of round 2, output 11"
    bare = replace(many, record=None)
    assert "no learning curves" in words(bare)[1] and not drawn(bare, "polyline")
    assert "No tree has a split." in words(many.up_to(0))


def test_users_text_stays_text(frame):
    named = frame.rename(columns={"a": "<b>&amp;\x01", "y": "</svg>"})
    model = gb.train(named, "</svg>", n_estimators=1)
    assert {"Model of </svg>", "<b>&amp; "} <= set(words(model))
    assert "<b>&amp; " in words(model.tree(1))


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.text(st.characters(), max_size=40))
def test_any_text_is_valid_xml(typed):
    assert not list(ElementTree.fromstring(text(0, 0, typed, 100).encode()))


def test_a_long_curve_is_thinned_but_keeps_its_ends_and_its_spikes():
    curve = 1 / np.arange(1, 100_002)
    curve[[777, 55_555, 60_000]] = 9, -9, np.nan
    kept = thinned(curve)
    assert {0, 777, 55_555, 100_000} <= set(kept) and 60_000 not in kept and len(kept) <= MOST_POINTS
    assert len(History(curve, curve, None, "rmse", 5, 10, 10)._repr_svg_()) < 20_000


@pytest.mark.parametrize("curve", [[0.0], [2.0, 2.0], [np.nan, np.nan], [1e300, 1e-300], [np.inf, 1.0]])
def test_odd_curves_are_drawn_with_finite_numbers(curve):
    picture = History(np.array(curve), None, None, "rmse", 0, 10, 0)._repr_svg_()
    assert "nan" not in picture and "inf" not in picture


def test_an_estimator_keeps_scikit_learns_display(frame):
    estimator = gb.GlassboostRegressor(n_estimators=2).fit(frame[["a", "b"]], frame["y"])
    assert not hasattr(estimator, "_repr_svg_") and "sk-" in estimator._repr_html_()
