"""A model of several members is an ordinary model: its sums, its trees, its explanations and its exports."""

import asyncio
import json
import pickle
import runpy
import sqlite3
from contextlib import closing
from dataclasses import replace

import duckdb
import httpx
import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import glassboost as gb
from glassboost.model.forest import Forest

KINDS = {
    "bag": ("squared_error", {"n_bags": 3, "n_estimators": 6, "categories": "sets"}),
    "best": ("softmax", {"preset": "best", "n_bags": 2, "n_estimators": 12, "early_stopping_rounds": 2}),
    "forest": ("log_loss", {"preset": "random_forest", "n_bags": 6}),
}


@pytest.fixture(scope="module", params=KINDS)
def trained(request, table_for):
    loss, given = KINDS[request.param]
    frame, _ = table_for(loss, 400)
    model = gb.train(gb.prepare(frame, gb.Roles("y"), gb.Split(0.2, 0.1)), **given)
    return model, frame


def members_of(model):
    return [(each.weight, model.member(index)) for index, each in enumerate(model.bag.members)]


def added_by(member, frame, rounds):
    """What a member's first rounds add to its initial score."""
    return member.predict_raw(frame, min(rounds, member.rounds)) - member.predict_raw(frame, 0)


@pytest.mark.parametrize("given", [KINDS["bag"][1], KINDS["best"][1], KINDS["forest"][1]], ids=list(KINDS))
def test_the_model_is_the_weighted_mean_of_its_members(mixed_table, given):
    frame = mixed_table(400)
    model = gb.train(frame, "y", **given)
    weights, members = zip(*members_of(model), strict=True)
    assert sum(weights) == pytest.approx(1) and len(members) > 1
    mean = np.average([each.predict(frame) for each in members], axis=0, weights=weights)
    assert_allclose(model.predict(frame), mean, atol=1e-10)


def test_round_r_holds_tree_r_of_each_member(trained):
    model, frame = trained
    members, staged = members_of(model), model.staged_raw(frame)
    assert len(staged) - 1 == model.rounds == max(each.rounds for _, each in members)
    for round in range(model.rounds + 1):
        expected = staged[0] + sum(weight * added_by(each, frame, round) for weight, each in members)
        for found in (staged[round], model.predict_raw(frame, round), model.up_to(round).predict_raw(frame)):
            assert_allclose(found, expected, atol=1e-10)
    assert_allclose(model.predict_raw(frame[:1]), staged[-1][:1], atol=1e-10)


def test_members_of_different_lengths_are_joined_round_by_round(mixed_table):
    frame = mixed_table(300)
    apart = [gb.train(frame, "y", preset="xgboost", n_estimators=n, max_depth=7 - n) for n in (5, 3, 1)]
    assert all(len(each.forest.sets) for each in apart)
    joined = replace(apart[0], forest=Forest.bag([each.forest for each in apart]), record=None)
    assert joined.forest.members.tolist() == [0, 1, 2, 0, 1, 0, 1, 0, 0]
    for round, raw in enumerate(joined.staged_raw(frame)):
        assert_allclose(raw, joined.base + sum(added_by(each, frame, round) for each in apart), atol=1e-10)
    with pytest.raises(gb.SettingError, match="members 0 to 1"):
        joined.tree(2, member=2)


def test_trees_and_paths_are_those_of_the_members(trained):
    model, frame = trained
    listed, output = model.trees_to_dataframe(), model.outputs - 1
    assert len(listed) == len(model.forest.nodes)
    for index, (weight, member) in enumerate(members_of(model)):
        ours, theirs = (
            listed[listed.member == index].drop(columns="member").reset_index(drop=True),
            member.trees_to_dataframe(),
        )
        assert_frame_equal(ours, theirs.assign(value=theirs.value * weight))
        last = member.rounds
        assert model.paths(frame[:20], last, output, index) == member.paths(frame[:20], last, output)
        assert model.tree(last, output, index).learning_rate == pytest.approx(
            weight * member.settings.learning_rate
        )


def test_the_trees_read_by_hand_give_the_prediction(mixed_table, by_hand):
    frame = mixed_table(300)
    model = gb.train(frame, "y", n_bags=3, n_estimators=4, categories="sets")
    trees = [model.tree(round, member=member) for round in range(1, 5) for member in range(3)]
    sums = [sum(by_hand.leaf_of(tree, row).value for tree in trees) for _, row in frame[:20].iterrows()]
    assert_allclose(model.base + sums, model.predict(frame[:20]), atol=1e-10)


def test_gains_are_the_weighted_mean_of_the_members_gains(mixed_table):
    model = gb.train(mixed_table(300), "y", n_bags=3, n_estimators=4)
    assert_allclose(model.split_gains(), sum(w * each.split_gains() for w, each in members_of(model)))


def test_shap_adds_up_and_is_the_weighted_sum_of_the_members(trained):
    model, frame = trained
    for rounds in (1, model.rounds):
        shap = model.shap(frame[:40], rounds)
        total = shap.values.sum(axis=1) + shap.base_values
        assert_allclose(total, model.predict_raw(frame[:40], rounds), atol=1e-9)
        theirs = [w * each.shap(frame[:40], min(rounds, each.rounds)).values for w, each in members_of(model)]
        assert_allclose(shap.values, sum(theirs), atol=1e-9)


@pytest.mark.parametrize("index", [-1, 99, 0.5, None])
def test_a_member_that_does_not_exist_is_refused(trained, index):
    with pytest.raises(gb.SettingError, match="no member"):
        trained[0].member(index)


def test_it_comes_back_whole_from_a_file_and_from_a_pickle(trained, tmp_path):
    model, frame = trained
    model.save(tmp_path / "m.gbm")
    for other in (gb.load(tmp_path / "m.gbm"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(other.staged_raw(frame), model.staged_raw(frame))
        assert (other.bag.to_dict(), other.settings) == (model.bag.to_dict(), model.settings)
        for (_, ours), (_, theirs) in zip(members_of(other), members_of(model), strict=True):
            assert_array_equal(ours.predict_raw(frame), theirs.predict_raw(frame))
            assert_array_equal(ours.history.train_loss, theirs.history.train_loss)


def test_its_first_rounds_a_member_and_its_bare_trees_can_be_saved(trained, tmp_path):
    model, frame = trained
    for other in (model.up_to(0), model.up_to(1), model.member(1), replace(model, record=None)):
        other.save(tmp_path / "m.gbm")
        assert_array_equal(gb.load(tmp_path / "m.gbm").staged_raw(frame), other.staged_raw(frame))


def test_rounds_can_be_added_to_it(trained, tmp_path):
    model, frame = trained
    longer = gb.train(frame, start=model, n_estimators=3, learning_rate=0.05, reg_lambda=1)
    longer.save(tmp_path / "m.gbm")
    steps = sum(each.rounds for each in model.bag.members)  # each becomes a round of its own
    for each in (longer, gb.load(tmp_path / "m.gbm")):
        assert (each.rounds, each.settings.n_bags, each.bag) == (steps + 3, 1, None)
        assert_allclose(each.predict_raw(frame, steps), model.predict_raw(frame), atol=1e-10)
        assert each.score(frame)["loss"] < model.score(frame)["loss"]
        assert len(each.trees_to_dataframe()) == len(each.forest.nodes)
    with pytest.raises(gb.SettingError, match="n_bags must be 1"):
        gb.train(frame, start=model, n_bags=2)


def estimates(model, frame):
    return model.predict(frame) if model.classes is None else model.predict_proba(frame)


def test_sql_predicts_the_same(trained):
    model, frame = trained
    query = gb.to_sql(model)
    with closing(sqlite3.connect(":memory:")) as lite, duckdb.connect(config={"threads": 1}) as duck:
        frame.to_sql("data", lite, index=False)
        duck.from_df(frame).create("data")
        for found in (pd.read_sql(query, lite), duck.execute(query).df()):
            found = found.prediction if model.classes is None else found.iloc[:, 1:]
            assert_allclose(found, estimates(model, frame), rtol=1e-10, atol=1e-12)


def test_xgboost_predicts_and_explains_the_same_at_each_round(trained, tmp_path):
    model, frame = trained
    files = gb.export(model, tmp_path / "m.json").files
    booster = xgboost.Booster(model_file=files[0])
    rows = runpy.run_path(files[1])["prepare"](booster, frame)
    assert booster.num_boosted_rounds() == model.rounds
    for round in range(1, model.rounds + 1):
        raw = booster.predict(rows, output_margin=True, iteration_range=(0, round))
        assert_allclose(raw, model.predict_raw(frame, round), rtol=1e-4, atol=1e-5)
    expected = booster.predict(rows, pred_contribs=True)[..., -1]
    assert_allclose(expected, model.shap(frame).base_values, rtol=1e-4, atol=1e-5)


def test_a_file_is_scored_the_same(trained, tmp_path):
    model, frame = trained
    frame.to_parquet(tmp_path / "rows.parquet")
    gb.predict_file(model, tmp_path / "rows.parquet", tmp_path / "out.parquet", reasons=2, chunk_rows=150)
    found = pd.read_parquet(tmp_path / "out.parquet")
    found = found.prediction if model.classes is None else found.filter(like="probability")
    expected = estimates(model, frame)
    assert_allclose(found, expected if found.shape == expected.shape else expected[:, 1:])


def test_the_server_answers_the_same(trained):
    model, frame = trained
    rows = json.loads(frame[:5].to_json(orient="records", date_format="iso", double_precision=15))

    async def ask(path, some):
        transport = httpx.ASGITransport(gb.server_app(model))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return (await client.post(path, json={"rows": some})).json()

    for count in (1, 5):
        answer = asyncio.run(ask("/predict", rows[:count]))
        found = answer["predictions" if model.classes is None else "probabilities"]
        assert_allclose(found, estimates(model, frame[:count]))
    explained = [list(row.values()) for row in asyncio.run(ask("/explain", rows))["shap"]]
    assert_allclose(explained, model.shap(frame[:5]).values, atol=1e-9)


def test_it_is_explained_like_any_model(trained):
    model, frame = trained
    row, first = frame.iloc[0], np.ravel(estimates(model, frame[:1]))[-1 if model.outputs == 1 else 0]
    by_round = gb.prediction_by_round(model, row)
    assert len(by_round) == model.rounds + 1 and by_round[-1] == pytest.approx(first)
    assert gb.importances(model, frame).index[0] == "size"
    assert gb.importances(model, frame, rounds=1).notna().all(axis=None)
    assert len(gb.largest_errors(model, frame, 5)) == 5


def test_it_is_evaluated_on_its_own_split(trained):
    model, frame = trained
    subsets = gb.split_rows(model, frame)
    assert subsets["test"].is_held_out
    validation = gb.prepare(frame, gb.Roles("y"), gb.Split(0.2, 0.1)).validation
    scores = model.score(validation)
    assert model.history.validation_loss[-1] == pytest.approx(scores["loss"])
    evaluated = gb.evaluate(model, subsets["validation"]).scores(0)
    assert evaluated.loc[model.bag.metric, "value"] == pytest.approx(scores[model.bag.metric])
