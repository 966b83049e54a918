"""Training bags, the preset "best" and random forests."""

import math
import time
import tracemalloc
import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import brier_score_loss, log_loss, r2_score, roc_auc_score

import glassboost as gb
from glassboost.losses import LOSSES
from glassboost.training.bagging import bagged_run
from glassboost.training.bagging.folds import Folds

BAG = {"n_bags": 3, "n_estimators": 10}
BEST = {"preset": "best", "n_bags": 2, "n_estimators": 10}
FOREST = {"preset": "random_forest", "n_bags": 8}
each_kind = pytest.mark.parametrize("kind", [BAG, BEST, FOREST], ids=["bag", "best", "forest"])


def finished(frame, roles=None, **given):
    run = gb.BaggedRun(gb.prepare(frame, gb.Roles("y", **roles or {})), **given)
    run.advance(math.inf)
    return run


def splits_of(run):
    """The positions of the rows that each fold trains on and holds out."""
    return Folds(run.dataset, run.settings, run.model().task).splits


def numbers(rows=500, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.uniform(1, 5, (rows, 5)), columns=list("abcde"))
    return frame.assign(y=3 * frame.a / frame.b + np.sin(2 * frame.c) + rng.normal(size=rows) / 2)


# Folds and out-of-fold predictions


@pytest.mark.parametrize("loss", ["squared_error", "log_loss", "softmax"])
def test_out_of_fold_predictions_are_those_of_models_trained_apart(table_for, loss):
    frame = table_for(loss, 400)[0].drop(columns=["town", "when", "plan"])
    run = finished(frame, **BAG, generated_features=0)
    model, found = run.model(), run.out_of_fold()
    splits = splits_of(run)
    assert sorted(np.concatenate([held for _, held in splits])) == list(range(400))
    for member in model.bag.members:
        train, held = splits[member.fold]
        assert len(np.union1d(train, held)) == len(train) + len(held) == 400
        apart = gb.train(frame.iloc[train], "y", **vars(member.settings))
        predict = apart.predict if loss == "squared_error" else apart.predict_proba
        assert_allclose(found[held], predict(frame.iloc[held]), atol=1e-10)
    if loss == "log_loss":
        assert model.bag.score == pytest.approx(roc_auc_score(frame.y, found[:, 1]))
    if loss != "squared_error":
        assert model.bag.loss == pytest.approx(log_loss(frame.y, found))


def test_a_rows_own_target_never_reaches_its_out_of_fold_prediction(mixed_table):
    frame, given = mixed_table(400), BAG | {"categories": "statistics", "generated_features": 0}
    run = finished(frame, **given)
    held = splits_of(run)[0][1]
    changed = finished(frame.assign(y=frame.y + frame.index.isin(held)), **given)
    assert_array_equal(changed.out_of_fold()[held], run.out_of_fold()[held])
    assert not np.allclose(changed.out_of_fold(), run.out_of_fold())


@pytest.mark.parametrize("bagging", ["folds", "subsamples"])
@pytest.mark.parametrize("tie", ["group", "entity", "copy"])
def test_rows_that_belong_together_are_held_out_together(tie, bagging):
    frame = numbers(600)
    whose = np.random.default_rng(1).permutation(600) % 150
    if tie == "copy":
        frame, roles = frame.iloc[whose].reset_index(drop=True), {}
    else:
        frame["customer_id"] = [f"C{each:05}" for each in whose]
        roles = {"group": "customer_id"} if tie == "group" else {"ignored": ("customer_id",)}
    with warnings.catch_warnings(action="ignore"):
        splits = splits_of(finished(frame, roles, n_bags=4, n_estimators=2, bagging=bagging))
    assert len(splits) == 4
    for train, held in splits:
        assert not set(whose[train]) & set(whose[held])


@each_kind
def test_with_a_time_role_folds_look_forward_and_the_model_learns_from_the_latest_rows(kind):
    frame = numbers(600)
    frame["day"] = np.random.default_rng(1).permutation(600) // 3
    frame["is_new"] = frame.day >= 190
    frame["y"] += 50 * frame.is_new
    run = finished(frame, {"time": "day"}, **kind | {"learning_rate": 1, "colsample_bynode": 1})
    days, model = frame.day.to_numpy()[run.dataset.train.rows], run.model()
    for train, held in splits_of(run):
        assert days[train].max() < days[held].min()
    assert np.isnan(run.out_of_fold()[days < 20]).all() and np.isfinite(run.out_of_fold()[days > 190]).all()
    assert {(each.fold, each.train_rows) for each in model.bag.members} == {(None, 600)}
    assert model.predict(frame[frame.is_new]).mean() > 40


@pytest.mark.parametrize("table", ["numbers", "wide categories", "repeated customers"])
def test_on_a_shuffled_target_the_out_of_fold_score_of_best_is_at_chance(table):
    rng, frame = np.random.default_rng(2), numbers(1200)
    frame["y"] = rng.permutation(frame.y > frame.y.median())
    if table == "wide categories":
        for name, count in {"shop": 400, "item": 150, "town": 30}.items():
            frame[name] = [f"{name} {each}" for each in rng.integers(0, count, 1200)]
    roles = {}
    if table == "repeated customers":
        frame = frame.assign(customer_id=[f"C{each:05}" for each in range(1200)]).loc[np.arange(2400) // 3]
        frame, roles = frame.assign(e=rng.normal(size=2400)), {"ignored": ("customer_id",)}
    with warnings.catch_warnings(action="ignore"):
        run = finished(frame, roles, **BEST | {"n_bags": 3, "n_estimators": 30, "early_stopping_rounds": 10})
    # The standard error of AUC is 0.02 here, and the blend picks the best of several candidates.
    assert run.model().bag.score < 0.57 and run.model().bag.loss > math.log(2) - 0.01


# The preset "best"


def test_best_beats_the_default_and_blends_no_worse_than_its_candidates():
    frame, new = numbers(600), numbers(3000, seed=1)
    model = gb.train(frame, "y", preset="best", n_bags=3)
    plain = gb.train(frame, "y", generated_features=0)
    assert model.score(new)["rmse"] < plain.score(new)["rmse"]
    assert sum(each.weight for each in model.bag.candidates) == pytest.approx(1)
    assert model.bag.loss <= min(each.loss for each in model.bag.candidates) * 1.001
    assert all(model.bag.candidates[each.candidate].weight for each in model.bag.members)


def test_final_members_learn_no_slower_than_their_rounds_allow():
    run = finished(frame := numbers(400), **BEST)
    on_folds = np.sqrt(np.mean((run.out_of_fold() - frame.y) ** 2))
    assert run.model().score(frame)["rmse"] < on_folds


@each_kind
def test_the_share_done_rises_while_it_trains(kind):
    run, shares = gb.BaggedRun(gb.prepare(numbers(200), gb.Roles("y")), n_jobs=1, **kind), []
    while not run.finished:
        run.advance(0)
        shares.append(run.share_done)
    assert shares == sorted(shares) and any(0 < share < 1 for share in shares) and shares[-1] == 1


def test_best_reads_no_ignored_column_and_keeps_monotone_constraints():
    frame = numbers(600).assign(leak=lambda rows: rows.y * 2, shop=list("uvwxyz") * 100)
    constraints = {"a": -1, "c": 1}  # against the truth, so that a feature which evades them would gain
    model = gb.train(frame, "y", ignored="leak", monotone_constraints=constraints, **BEST)
    assert_array_equal(model.predict(frame.drop(columns="leak")), model.predict(frame))
    for name, sign in constraints.items():
        grid = [model.predict(frame.assign(**{name: value})) for value in np.linspace(0, 6, 40)]
        assert (sign * np.diff(grid, axis=0) >= -1e-12).all()


@pytest.mark.parametrize(
    "given",
    [{"max_depth": 3}, {"learning_rate": 0.37}, {"max_bin": 7}, {"generated_features": 0}],
    ids=lambda given: next(iter(given)),
)
def test_a_given_setting_holds_for_every_candidate(given, monkeypatch):
    bags, make = [], bagged_run.Bag
    monkeypatch.setattr(bagged_run, "Bag", lambda *a, **named: bags.append(make(*a, **named)) or bags[-1])
    model = gb.train(numbers(300), "y", **BEST, **given)
    assert len(bags) > len(model.bag.candidates) > 3
    for settings in [each.settings for each in (*bags, *model.bag.members)]:
        assert given.items() <= vars(settings).items() and settings.n_estimators <= 10
    if "generated_features" in given:
        assert not any(feature.is_generated for feature in model.features)


@each_kind
def test_the_model_is_the_same_at_any_thread_count_and_follows_the_seed(table_for, kind):
    frame, _ = table_for("log_loss", 400)
    kind = kind if kind is FOREST else kind | {"n_estimators": 25, "early_stopping_rounds": 3}
    one, three = (gb.train(frame, "y", n_jobs=n, **kind) for n in (1, 3))
    assert_array_equal(one.predict_raw(frame), three.predict_raw(frame))
    assert one.bag.candidates == three.bag.candidates
    assert not np.allclose(
        gb.train(frame, "y", random_state=1, **kind).predict_raw(frame), one.predict_raw(frame)
    )


@each_kind
def test_training_again_with_a_models_settings_gives_the_same_model(kind):
    frame = numbers(300)
    model = gb.train(frame, "y", **kind)
    assert_array_equal(gb.train(frame, "y", **vars(model.settings)).predict(frame), model.predict(frame))


# Stopping


@each_kind
@pytest.mark.parametrize("roles", [{}, {"time": "e"}], ids=["random", "by time"])
def test_stopping_at_any_moment_gives_a_usable_model(kind, roles, tmp_path):
    frame = numbers(200)
    data, moments, was_finished = gb.prepare(frame, gb.Roles("y", **roles)), 0, False
    while not was_finished:
        run = gb.BaggedRun(data, n_jobs=1, **kind)
        for _ in range(moments):
            run.advance(0)
        was_finished, moments = run.finished, moments + 1 + moments // 2
        run.stop()
        run.advance(math.inf)
        run.model().save(tmp_path / "m.gbm")
        model = gb.load(tmp_path / "m.gbm")
        assert model.score(frame)["loss"] < model.up_to(0).score(frame)["loss"]
        assert sum(each.weight for each in model.bag.members) == pytest.approx(1)
        assert np.isfinite(run.out_of_fold()).sum() == model.bag.rows > 0


def test_there_is_no_model_before_the_first_candidate():
    with pytest.raises(gb.SettingError, match="no model yet"):
        gb.BaggedRun(gb.prepare(numbers(100), gb.Roles("y")), **BAG).model()


@pytest.fixture
def clock(monkeypatch):
    """A clock on which each round of each member takes a second, and nothing else takes any time."""
    now, advance = SimpleNamespace(seconds=0.0), gb.Run.advance

    def one_round(self, seconds, goal=math.inf):
        before = self.rounds
        result = advance(self, math.inf, min(goal, before + 1))
        if self.dataset.roles.target == "y":  # the intervals' few small trees are no member's
            now.seconds += self.rounds - before
        return result

    monkeypatch.setattr(gb.Run, "advance", one_round)
    monkeypatch.setattr(time, "perf_counter", lambda: now.seconds)
    return now


@pytest.mark.parametrize("limit", [60, 250])
@pytest.mark.parametrize(
    "kind",
    [BAG | {"n_estimators": 500}, BEST | {"n_estimators": 25}, FOREST | {"n_bags": 400, "max_depth": 3}],
    ids=["bag", "best", "forest"],
)
def test_the_time_limit_is_used_and_kept(clock, kind, limit):
    frame = numbers(150)
    model = gb.train(frame, "y", time_limit=limit, n_jobs=1, generated_features=0, **kind)
    assert limit / 2 < clock.seconds <= limit * 1.1
    assert model.score(frame)["loss"] < 0.7 * model.up_to(0).score(frame)["loss"]


def test_a_pause_does_not_count_against_the_time_limit(clock):
    run = gb.BaggedRun(
        gb.prepare(numbers(150), gb.Roles("y")), **BAG, time_limit=500, generated_features=0, n_jobs=1
    )
    while not run.finished:
        run.advance(0)
        clock.seconds += 1000
    assert run.model().rounds == 10


# Losses, roles and kinds of table


@each_kind
@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_learns_and_is_saved(table_for, loss, kind, tmp_path):
    (frame, roles), (new, _) = table_for(loss, 400), table_for(loss, 400, seed=5)
    run = finished(frame, roles, loss=loss, **kind)
    run.model().save(tmp_path / "m.gbm")
    model = gb.load(tmp_path / "m.gbm")
    assert model.score(new)["loss"] < model.up_to(0).score(new)["loss"]
    assert np.isfinite([model.bag.loss, model.bag.score]).all() and len(run.out_of_fold()) == 400


@each_kind
def test_an_exposure_scales_the_out_of_fold_predictions(kind):
    rng, frame = np.random.default_rng(0), numbers(600)
    frame["years"] = rng.choice([1.0, 20.0], 600)
    frame["y"] = rng.poisson(frame.a * frame.years)
    found = pd.Series(finished(frame, {"exposure": "years"}, **kind).out_of_fold())
    assert_allclose(found.groupby(frame.years).mean(), frame.y.groupby(frame.years).mean(), rtol=0.15)


def test_a_quantile_is_covered_out_of_fold():
    frame = numbers(1000)
    found = finished(frame, n_bags=3, quantile=0.8, n_estimators=40, max_depth=2).out_of_fold()
    assert (frame.y < found).mean() == pytest.approx(0.8, abs=0.05)


@each_kind
def test_rows_of_weight_zero_are_as_if_absent(kind):
    frame = numbers(400).assign(w=np.random.default_rng(1).integers(0, 4, 400))
    frame.loc[frame.w == 0, "y"] = 1e6
    whole, kept = (finished(rows, {"weight": "w"}, **kind) for rows in (frame, frame[frame.w > 0]))
    assert_array_equal(whole.model().predict(frame), kept.model().predict(frame))
    assert_array_equal(whole.out_of_fold()[frame.w > 0], kept.out_of_fold())
    assert np.isnan(whole.out_of_fold()[frame.w == 0]).all()


@each_kind
@pytest.mark.parametrize("rare", [1, 2])
def test_a_rare_class_keeps_its_place(kind, rare):
    frame = numbers(400)
    frame["y"] = pd.qcut(frame.y, 6, labels=list("abdefg")).astype(str).mask(frame.index < rare, "c")
    run = finished(frame, **kind)
    model = run.model()
    assert model.classes.tolist() == list("abcdefg") and run.out_of_fold().shape == (400, 7)
    assert model.predict_proba(frame)[rare:, 2].mean() < 0.03
    assert model.score(frame)["accuracy"] > 0.4


@each_kind
def test_class_weights_raise_the_rare_class(kind):
    frame = numbers(600).assign(y=lambda rows: rows.y > rows.y.quantile(0.9))
    plain, balanced = (gb.train(frame, "y", class_weight=each, **kind) for each in (None, "balanced"))
    assert balanced.predict_proba(frame)[:, 1].mean() > plain.predict_proba(frame)[:, 1].mean()
    assert balanced.probability_note


@each_kind
def test_a_custom_loss_gives_the_model_of_the_loss_that_it_spells_out(kind, tmp_path):
    frame, kind = numbers(300), kind | {"generated_features": 0}
    gb.train(frame, "y", loss=lambda y, raw: (raw - y, np.ones_like(y)), **kind).save(tmp_path / "m.gbm")
    ours, built_in = gb.load(tmp_path / "m.gbm"), gb.train(frame, "y", **kind)
    assert ours.has_custom_loss
    assert_allclose(ours.predict(frame), built_in.predict(frame), atol=1e-3)


def test_the_eval_metric_scores_and_blends_the_candidates(table_for):
    frame, _ = table_for("log_loss", 400)
    run = finished(frame, eval_metric="brier", **BEST)
    bag, expected = run.model().bag, brier_score_loss(frame.y == "yes", run.out_of_fold()[:, 1])
    assert (bag.metric, bag.score) == ("brier", pytest.approx(expected))
    assert bag.score <= min(each.score for each in bag.candidates) * 1.001


@each_kind
def test_arrays_and_sparse_matrices_give_the_same_model(kind):
    frame = numbers(300)
    X, kind = frame[list("abcde")].mask(lambda rows: rows < 3, 0).to_numpy(), kind | {"generated_features": 0}
    dense, packed = (gb.GlassboostRegressor(**kind).fit(each, frame.y) for each in (X, sparse.csr_matrix(X)))
    assert_allclose(packed.predict(sparse.csr_matrix(X)), dense.predict(X))
    assert_allclose(packed.oof_prediction_, dense.oof_prediction_)


def test_best_learns_from_a_sparse_matrix_with_generated_features_allowed():
    X = sparse.random(300, 12, 0.3, "csr", random_state=0)
    y = X[:, 0].toarray().ravel()
    assert gb.GlassboostRegressor(**BEST, learning_rate=0.3).fit(X, y).score(X, y) > 0.8


@each_kind
def test_free_text_is_learned_without_a_leak(kind, tmp_path):
    rng = np.random.default_rng(0)
    words = [
        a + b + c for a in ("ba", "de", "fi", "go", "hu") for b in "klmnprst" for c in ("an", "or", "et")
    ]

    def table(rows):
        notes = pd.Series([" ".join(rng.choice(words, 12)) for _ in range(rows)])
        is_told = notes.str.contains("|".join(words[:7]))
        return pd.DataFrame(
            {"note": notes, "x": rng.normal(size=rows), "y": is_told ^ (rng.random(rows) < 0.2)}
        )

    frame, new = table(900), table(3000)
    gb.train(frame, "y", **kind).save(tmp_path / "m.gbm")
    model = gb.load(tmp_path / "m.gbm")
    assert model.schema.columns[0].kind == "text"
    assert model.score(new)["auc"] > max(0.65, model.bag.score - 0.05)


@each_kind
def test_formulas_and_filters_are_saved_with_it(kind, tmp_path):
    frame = numbers(400)
    gb.train(frame, "y", formulas={"r": "a / b"}, where="d > 2", **kind).save(tmp_path / "m.gbm")
    model, by_hand = gb.load(tmp_path / "m.gbm"), frame.assign(r=frame.a / frame.b)
    assert model.formulas == {"r": "a / b"} and model.bag.rows <= (frame.d > 2).sum()
    expected = gb.train(by_hand[frame.d > 2], "y", **kind).predict(by_hand)
    assert_allclose(model.predict(frame), expected)


@each_kind
@pytest.mark.parametrize("rows", [2, 3, 5, 12])
@pytest.mark.parametrize("target", ["number", "class"])
def test_a_tiny_table_of_one_column_trains_or_is_refused_clearly(kind, rows, target):
    frame = pd.DataFrame({"x": np.arange(rows) * 1.5, "y": np.arange(rows) * 0.7})
    frame["y"] = frame.y if target == "number" else np.where(frame.index >= rows / 2, "high", "low")
    if rows == 2:  # two values are two classes, and neither can be held out
        with pytest.raises(gb.DataError, match="A bag needs rows"):
            gb.train(frame, "y", **kind)
    else:
        assert np.isfinite(gb.train(frame, "y", **kind).predict_raw(frame)).all()


@each_kind
def test_a_target_that_never_varies_is_predicted(kind):
    frame = numbers(60)
    assert_allclose(gb.train(frame.assign(y=2.5), "y", loss="squared_error", **kind).predict(frame), 2.5)


@pytest.mark.parametrize(
    "given, words",
    [
        ({"time_limit": 5}, "time_limit needs"),
        ({"bagging": "subsamples"}, "bagging needs"),
        ({"preset": "best", "n_bags": 1}, "at least 2"),
    ],
)
def test_settings_that_need_bags_say_so(given, words):
    with pytest.raises(gb.SettingError, match=words):
        gb.train(numbers(50), "y", **given)


def test_what_takes_one_sequence_of_trees_refuses_bags():
    run = finished(numbers(50), **BAG)
    with pytest.raises(gb.SettingError, match="BaggedRun"):
        gb.Run(run.dataset, **BAG)
    with pytest.raises(gb.SettingError, match="member_run"):
        gb.find_stall(run)


# A member's run


@each_kind
@pytest.mark.parametrize("loss", ["squared_error", "softmax", "poisson"])
def test_a_members_run_is_rebuilt_from_a_saved_model(table_for, kind, loss, tmp_path):
    frame, roles = table_for(loss, 400)
    data = gb.prepare(frame, gb.Roles("y", **roles), gb.Split())
    gb.train(data, **kind).save(tmp_path / "m.gbm")
    model = gb.load(tmp_path / "m.gbm")
    for index, member in list(enumerate(model.bag.members))[:: len(model.bag.members) - 1]:
        run = gb.member_run(model, data, index)
        history = run.model().history
        assert_allclose(history.train_loss, member.curves[0], rtol=1e-7)
        if member.fold is not None:
            assert_allclose(history.validation_loss, member.curves[1], rtol=1e-7)
        assert run.model().tree(1).nodes[0].gain == model.tree(1, member=index).nodes[0].gain


def test_a_members_run_needs_the_rows_that_trained_it():
    model = gb.train(numbers(200), "y", **BAG)
    for frame in (numbers(200, seed=1), numbers(2)):
        with pytest.raises(gb.DataError, match="do not fit"):
            gb.member_run(model, gb.prepare(frame, gb.Roles("y")), 2)


# Random forests


def test_a_random_forest_of_numbers_is_as_good_as_scikit_learns():
    frame, new = numbers(1000), numbers(4000, seed=1)
    X, y = frame.drop(columns="y"), frame.y
    ours = gb.GlassboostRegressor(preset="random_forest", n_bags=50).fit(X, y)
    theirs = RandomForestRegressor(50, max_features=2, min_samples_leaf=2, oob_score=True, random_state=0)
    theirs.fit(X, y)
    score = ours.score(new[X.columns], new.y)
    assert score == pytest.approx(theirs.score(new[X.columns], new.y), abs=0.03)
    assert r2_score(y, ours.oof_prediction_) == pytest.approx(score, abs=0.03)
    assert r2_score(y, ours.oof_prediction_) == pytest.approx(theirs.oob_score_, abs=0.03)


@pytest.mark.parametrize("cuts", [[3], [7], [2, 3, 5]], ids=["even", "rare", "four"])
def test_a_random_forest_of_classes_is_as_accurate_and_as_calibrated_as_scikit_learns(cuts):
    (X, y), (new, truth) = (
        (each.drop(columns="y"), np.digitize(each.y, cuts)) for each in (numbers(1000), numbers(4000, seed=1))
    )
    ours = gb.GlassboostClassifier(preset="random_forest", n_bags=50).fit(X, y)
    theirs = RandomForestClassifier(50, min_samples_leaf=2, oob_score=True, random_state=0).fit(X, y)
    assert ours.score(new, truth) > theirs.score(new, truth) - 0.02
    assert (ours.oof_prediction_.argmax(axis=1) == y).mean() == pytest.approx(theirs.oob_score_, abs=0.03)
    found = ours.predict_proba(new)
    assert log_loss(truth, found) < 1.1 * log_loss(truth, theirs.predict_proba(new))
    assert found.max(axis=1).mean() == pytest.approx(ours.score(new, truth), abs=0.04)


def test_a_random_forest_says_that_its_trees_are_its_bags():
    with pytest.raises(gb.SettingError, match="n_bags is its number of trees"):
        gb.GlassboostRegressor(preset="random_forest", n_estimators=500).fit(np.eye(30), np.arange(30))


def test_rounds_that_are_added_to_a_random_forest_do_not_take_its_settings():
    frame, new = (each.assign(y=each.y > 3) for each in (numbers(400), numbers(2000, seed=1)))
    forest = gb.train(frame, "y", **FOREST)
    longer = gb.train(numbers(400, seed=2).assign(y=lambda rows: rows.y > 3), start=forest)
    assert longer.score(new)["loss"] < forest.score(new)["loss"]


# The estimators


def test_an_estimator_keeps_its_out_of_fold_predictions_only_while_it_has_bags(table_for):
    frame, _ = table_for("softmax", 300)
    X, y = frame.drop(columns="y"), frame.y
    fitted = gb.GlassboostClassifier(**BAG).fit(X, y)
    assert_array_equal(fitted.oof_prediction_, finished(frame, **BAG).out_of_fold())
    other = clone(fitted)
    assert not hasattr(other, "oof_prediction_")
    assert_array_equal(other.fit(X, y).predict_proba(X), fitted.predict_proba(X))
    assert fitted.fit(X[:200], y[:200]).oof_prediction_.shape == (200, 3)
    assert not hasattr(fitted.set_params(n_bags=1).fit(X, y), "oof_prediction_")


def test_a_ranker_takes_bags(table_for):
    frame, _ = table_for("lambdamart", 400)
    X = frame.drop(columns=["y", "query"])
    ranker = gb.GlassboostRanker(**BAG).fit(X, frame.y, group=frame["query"])
    assert ranker.oof_prediction_.shape == (400,) and ranker.score(X, frame.y, group=frame["query"]) > 0.8


def test_validation_rows_get_a_curve_and_decide_nothing():
    frame, new = numbers(300), numbers(100, seed=1)
    given = BAG | {"n_estimators": 30, "early_stopping_rounds": 3}
    model = gb.train(frame, "y", validation=new, **given)
    assert_array_equal(model.predict(new), gb.train(frame, "y", **given).predict(new))
    halved_errors = ((model.staged_raw(new) - new.y.to_numpy()) ** 2).mean(axis=1) / 2
    assert_allclose(model.history.validation_loss, halved_errors)


def test_a_forest_reserves_memory_in_proportion_to_its_rows():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 30))).add_prefix("x")
    tracemalloc.start()
    gb.train(frame, "x0", preset="random_forest", n_bags=16, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6  # Windows sets aside all that is reserved, whether or not it is used
