"""Several rows for each customer must not lie on both sides of a split."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

import glassboost as gb
from glassboost.data.entities import EntityWarning


def customers(count, months, seed=0, levels=None):
    """Monthly rows. Only `f0` bears on the target, and weakly."""
    rng = np.random.default_rng(seed)
    fixed = rng.normal(size=(count, 8)) if levels is None else rng.integers(0, levels, (count, 8))
    people = pd.DataFrame(fixed).add_prefix("f")
    people["y"] = rng.random(count) < 1 / (1 + np.exp(-(people.f0 - people.f0.mean()) / 2))
    rows = pd.concat([people.assign(month=month) for month in range(months)])
    return rows.assign(spend=rng.normal(size=len(rows))).rename_axis("who").reset_index()


def parted(frame, dataset):
    """Count the customers that have rows in more than one part."""
    sides = pd.concat([frame.who.iloc[part.rows].drop_duplicates() for part in dataset.subsets.values()])
    return sides.duplicated().sum()


@pytest.mark.parametrize(
    ("count", "months", "levels"), [(60, 3, None), (500, 2, None), (400, 24, None), (900, 6, 7)]
)
def test_near_copies_stay_on_one_side(count, months, levels):
    frame = customers(count, months, levels=levels)
    table = frame.drop(columns="who")
    dataset = gb.prepare(table, gb.Roles("y"), gb.Split(0.2, 0.1))
    assert parted(frame, dataset) == 0
    assert len(dataset.test) == pytest.approx(len(frame) / 10, rel=0.2)
    assert any("entities" in each.text for each in gb.describe(table, dataset=dataset).findings)
    again = gb.prepare(table, gb.Roles("y", same_entities=True), gb.Split(0.2, 0.1))
    assert parted(frame, again) > count / 5 and not again.provenance.entities


@pytest.mark.parametrize(
    ("name", "is_ignored", "is_entity"),
    [
        ("customer_id", False, True),
        ("CustomerID", False, True),
        ("patient_nbr", True, True),
        ("Account No.", False, True),
        ("subject", False, True),
        ("id", False, True),
        ("farm_id", True, True),
        ("store_id", False, False),
        ("customer_age", False, False),
        ("customers", False, False),
    ],
)
def test_a_repeated_id_stays_on_one_side(name, is_ignored, is_entity):
    frame = customers(200, 4)[["who", "spend", "y"]]
    table = frame.rename(columns={"who": name})
    dataset = gb.prepare(table, gb.Roles("y", ignored=(name,) * is_ignored), gb.Split(0.2, 0.1))
    assert (parted(frame, dataset) == 0) == is_entity
    rows = gb.split_rows(gb.train(dataset, n_estimators=1), table)
    assert list(rows["test"].part.rows) == list(dataset.test.rows)


def test_rows_without_an_id_are_split_one_by_one_and_copies_stay_together():
    frame = customers(200, 4)[["who", "spend", "y"]].assign(x=lambda table: table.spend**3)
    frame = pd.concat([frame, frame[:100].assign(who=frame.who[:100] + 1000)], ignore_index=True)
    table = frame.assign(who=frame.who.mask(frame.who.between(100, 199))).rename(columns={"who": "user_id"})
    held = gb.prepare(table, gb.Roles("y", ignored=("user_id",)), gb.Split(0.3)).validation.rows
    assert 0.15 < table.user_id.iloc[held].isna().sum() / 400 < 0.45
    assert np.array_equal(np.isin(np.arange(100), held), np.isin(np.arange(800, 900), held))


def test_scores_and_rounds_hold_for_new_customers():
    frame, new = customers(500, 6).drop(columns="who"), customers(4000, 1, seed=1)
    X = frame.drop(columns="y")
    with pytest.warns(EntityWarning, match="500 entities"):
        model = gb.train(frame, "y")
    assert log_loss(new.y, model.predict_proba(new)) < 0.71
    with pytest.warns(EntityWarning):
        assert gb.cross_validate(frame, "y").scores.auc.mean() < 0.7
    with pytest.warns(EntityWarning):
        assert gb.GlassboostClassifier().fit(X.to_numpy(), frame.y).model_.rounds == model.rounds
    with warnings.catch_warnings(action="error"):
        known = gb.GlassboostClassifier().fit(X, frame.y, same_entities=True)
        assert gb.train(frame, "y", same_entities=True).rounds == known.model_.rounds
    assert roc_auc_score(frame.y, known.predict_proba(X.assign(month=6))[:, 1]) > 0.99


@pytest.mark.parametrize("kind", ["few values", "related", "shops", "dummies", "exact copies"])
def test_rows_that_only_coincide_are_no_entities(kind):
    rng = np.random.default_rng(0)
    hidden, shop = rng.normal(size=(6000, 1)), rng.integers(0, 60, 6000)
    X = {
        "few values": rng.integers(0, 3, (6000, 12)),
        "related": (hidden + rng.normal(size=(6000, 14)) / 3).round(),
        "shops": rng.normal(size=(60, 6))[shop],
        "dummies": np.eye(60)[shop],
        "exact copies": rng.normal(size=(2000, 6))[np.arange(6000) % 2000],
    }[kind]
    frame = pd.DataFrame(X).add_prefix("x")
    frame = frame.assign(y=X[:, 0] > 0) if kind == "exact copies" else frame.assign(z=hidden, y=hidden**2)
    assert not gb.prepare(frame, gb.Roles("y"), gb.Split()).provenance.entities


def test_a_time_or_a_group_of_the_users_decides_instead():
    frame = customers(200, 5).rename(columns={"who": "customer_id"})
    by_time = gb.prepare(frame, gb.Roles("y", time="month"), gb.Split())
    assert set(by_time.validation.time) == {4} and not by_time.provenance.entities


def test_entities_are_found_where_only_some_customers_return():
    frame = customers(1700, 6).query("who < 200 or month == 0")
    dataset = gb.prepare(frame.drop(columns="who"), gb.Roles("y"), gb.Split(0.2, 0.2))
    assert parted(frame, dataset) == 0


def test_a_study_of_few_patients_is_split_by_patient():
    frame = customers(12, 60)
    dataset = gb.prepare(frame.rename(columns={"who": "patient_id"}), gb.Roles("y"), gb.Split(0.2, 0.2))
    assert parted(frame, dataset) == 0
