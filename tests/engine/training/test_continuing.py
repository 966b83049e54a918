"""Adding rounds to a model from rows that differ from its first ones."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.metrics import r2_score

import glassboost as gb


def shops(first, stop, seed):
    rng = np.random.default_rng(seed)
    shop, x = rng.integers(first, stop, 3000), rng.normal(size=3000)
    return pd.DataFrame({"shop": [f"s{n}" for n in shop], "x": x, "y": x + 5 * np.sin(7 * shop)})


@pytest.mark.parametrize("count", [3, 40, 300])
def test_new_categories_are_learned_and_the_old_trees_keep_their_meaning(count, tmp_path):
    first, later = gb.train(shops(0, count, 0), "y"), shops(count // 2, count + count // 2 + 1, 1)
    gb.train(later, start=first).save(tmp_path / "m.gbm")
    model = gb.load(tmp_path / "m.gbm")
    assert r2_score(later.y, first.predict(later)) < 0.7 < 0.9 < r2_score(later.y, model.predict(later))
    rows = pd.concat([later, later.assign(shop="never seen"), later.assign(shop=None)])
    assert_array_equal(model.predict(rows, rounds=first.rounds), first.predict(rows))
    assert not model.schema.unseen(later)


@pytest.mark.parametrize(("was", "values"), [(0.0, [0, 1.0]), (np.nan, [2, 3.0]), ("web", ["web", "shop"])])
def test_a_column_that_was_constant_is_learned_once_it_varies(was, values):
    first, later = gb.train(shops(0, 3, 0).assign(channel=was), "y"), shops(0, 3, 1)
    assert gb.train(later, start=first, n_estimators=1).schema == first.schema  # it may still be left out
    later = later.assign(channel=values * 1500, y=later.y + [0, 20] * 1500)
    assert r2_score(later.y, gb.train(later, start=first).predict(later)) > 0.95


def test_a_constant_column_of_an_array_is_learned_too():
    X = np.random.default_rng(0).normal(size=(500, 2))
    first = gb.GlassboostRegressor().fit(X * [1, 0], X[:, 0])
    assert gb.GlassboostRegressor().fit(X, X.sum(axis=1), start=first).score(X, X.sum(axis=1)) > 0.95


@pytest.mark.parametrize("loss", ["log_loss", "softmax"])
def test_a_batch_may_lack_classes(table_for, loss):
    frame = table_for(loss)[0]
    first = gb.train(frame, "y", n_estimators=10, class_weight="balanced")
    batch = frame[frame.y == first.classes[0]]
    X, y = batch.drop(columns="y"), batch.y
    for model in (
        gb.train(batch, start=first, n_estimators=5),
        gb.GlassboostClassifier(n_estimators=5).fit(X, y, start=first).model_,
    ):
        assert_array_equal(model.classes, first.classes)
        assert model.predict_proba(X)[:, 0].mean() > first.predict_proba(X)[:, 0].mean()
    with pytest.raises(gb.DataError, match="'other'"):
        gb.train(batch.assign(y="other"), start=first)


def test_label_codes_do_not_pass_for_new_categories():
    frame = shops(0, 3, 0)
    with pytest.raises(gb.DataError, match="not codes"):
        gb.train(frame.assign(shop=pd.factorize(frame.shop)[0]), start=gb.train(frame, "y", n_estimators=1))


def test_a_sparse_batch_brings_a_constant_column_into_use():
    earlier, later = np.random.default_rng(0).normal(size=(2, 1000, 3))
    earlier[:, 0] = 0
    first = gb.GlassboostRegressor(n_estimators=5).fit(earlier, earlier[:, 1])
    second = gb.GlassboostRegressor().fit(sparse.csr_array(later), 5 * later[:, 0], start=first)
    assert second.score(later, 5 * later[:, 0]) > 0.98


def test_a_higher_level_keeps_the_order_and_its_constraint():
    def grades(names):
        grade = pd.Categorical(names * 100, names, ordered=True)
        return pd.DataFrame({"grade": grade, "y": grade.codes * 1.5})

    first = gb.train(grades(["low", "mid", "high"]), "y", monotone_constraints={"grade": 1})
    later = grades(["low", "mid", "high", "top"])
    assert r2_score(later.y, gb.train(later, "y", start=first).predict(later)) > 0.99
