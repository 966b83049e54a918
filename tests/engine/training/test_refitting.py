"""The final model, which is refitted on all rows, and the judged model that it keeps."""

import pickle
from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassboost as gb
from glassboost.model.record import Trained

QUICK = {"learning_rate": 0.3, "max_depth": 3, "generated_features": 0, "n_jobs": 1}


def stays(days, seed=0):
    """Hotel rates that rise from day to day. A room that opens late is dearer."""
    random = np.random.default_rng(seed)
    room = random.choice(["single", "double", "suite"], len(days))
    room = np.where((room == "suite") & (days < 330), "double", room)
    nights = random.integers(1, 8, len(days))
    rate = 60 + 0.4 * days + 20 * (room == "double") + 90 * (room == "suite") - 2 * nights
    day = pd.Timestamp("2023-01-02") + pd.to_timedelta(days, "D")
    return pd.DataFrame({"day": day, "room": room, "nights": nights, "rate": random.normal(rate, 4).round(2)})


PAST, NEXT = stays(np.arange(1200) // 3), stays(400 + np.arange(90) // 3, seed=1)


def split(frame=PAST, target="rate", **more):
    return gb.prepare(frame, gb.Roles(target, time="day"), gb.Split(0.2, 0.1), **more)


def rmse(model):
    return np.sqrt(np.mean((model.predict(NEXT) - NEXT["rate"]) ** 2))


@pytest.fixture(scope="module")
def data():
    return split()


@pytest.fixture(scope="module")
def judged(data):
    return gb.train(data, **QUICK)


@pytest.fixture(scope="module")
def final(judged, data):
    return gb.refit(judged, data)


def test_a_plan_with_a_time_split_forecasts_from_the_latest_rows(tmp_path):
    PAST.to_csv(tmp_path / "stays.csv", index=False)
    plan = gb.Plan(gb.Table.read(tmp_path / "stays.csv"), {"rate": "target", "day": "time"})
    model, stale = gb.train(plan), gb.train(plan, refit=False)
    assert NEXT["rate"].mean() - stale.predict(NEXT).mean() > 50
    assert abs(NEXT["rate"].mean() - model.predict(NEXT).mean()) < 15
    assert rmse(model) < 1.25 * rmse(gb.train(PAST, "rate", time="day")) < rmse(stale) / 3
    assert model.refit_note == "The model was refitted on all 1,200 rows, the latest ones too."
    assert_array_equal(model.judged.predict(NEXT), stale.predict(NEXT))
    at_random = gb.Plan(plan.table, {"rate": "target"})
    assert not gb.train(at_random, n_estimators=2).is_refitted
    assert gb.train(at_random, n_estimators=2, refit=True).is_refitted


def test_rows_that_a_programmer_holds_out_stay_held_out(judged):
    assert not judged.is_refitted and judged.judged is judged and judged.refit_note == ""
    assert not gb.train(PAST, "rate", time="day", validation=NEXT, n_estimators=2).is_refitted


def test_it_is_the_model_that_those_settings_train_on_all_rows(judged, final, data):
    assert final.rounds == round(judged.rounds * 1200 / len(data.train))
    assert (final.history.train_rows, final.history.validation_rows) == (1200, 0)
    settings = vars(judged.settings) | {"n_estimators": final.rounds, "early_stopping_rounds": None}
    assert_allclose(final.predict(NEXT), gb.train(PAST, "rate", time="day", **settings).predict(NEXT), 0.02)
    assert gb.refit(final, data) is final


def test_the_rounds_follow_a_chosen_round_but_never_pass_n_estimators(data):
    model = gb.train(data, n_estimators=20, **QUICK)
    assert [gb.refit(each, data).rounds for each in (model, model.up_to(7), model.up_to(0))] == [20, 10, 1]
    assert gb.refit(model.up_to(7), data).judged.rounds == 7
    assert gb.refit(model, data, rounds=40).up_to(10).judged.rounds == 5


def test_a_category_of_the_latest_rows_is_learned(judged, final):
    suites, doubles = NEXT.assign(room="suite"), NEXT.assign(room="double")
    assert "suite" not in judged.schema.columns[1].categories
    assert (final.predict(suites) - final.predict(doubles)).mean() == pytest.approx(70, abs=10)


def test_its_own_rows_are_scored_by_the_judged_model_and_new_rows_by_itself(judged, final, data, tmp_path):
    final.save(tmp_path / "final.gbm")
    for model in (final, gb.load(tmp_path / "final.gbm"), pickle.loads(pickle.dumps(final))):
        assert_array_equal(model.predict(NEXT), final.predict(NEXT))
        expected = judged.score(data.test)
        assert model.score(data.test) == expected
        for rows in (data.test, gb.split_rows(model, PAST)["test"]):
            assert gb.evaluate(model, rows).scores(0).loc["rmse", "value"] == pytest.approx(expected["rmse"])
        assert model.score(PAST) == judged.score(PAST)
        assert gb.largest_errors(model, data.test).equals(gb.largest_errors(judged, data.test))
        other = gb.split_rows(model, NEXT)["other"]
        assert "refitted on all" in other.note
        assert gb.evaluate(model, other).scores(0).loc["rmse", "value"] == pytest.approx(rmse(final))
        assert model.score(NEXT)["rmse"] == pytest.approx(rmse(final))
    assert gb.permutation_importance(final, data.test).equals(gb.permutation_importance(judged, data.test))


def test_comparisons_on_its_own_rows_are_of_the_judged_model(judged, final):
    for pair in ((final, judged), (judged, final)):
        assert not gb.compare(*pair, PAST).scores(0)["difference"].any()
        assert gb.compare(*pair, NEXT).scores(0)["difference"].any()


def test_second_tables_are_learned_once_and_stay_recognised():
    data = gb.prepare(PAST, gb.Roles("rate", time="day"), validation=NEXT, test=NEXT)
    final = gb.train(data, n_estimators=10, refit=True, **QUICK)
    assert final.history.train_rows == len(PAST) + len(NEXT)
    assert final.score(NEXT)["rmse"] == pytest.approx(rmse(final.judged)) and rmse(final) != rmse(
        final.judged
    )


def test_the_queries_of_a_second_table_stay_apart():
    first, second = (PAST[start : start + 60].assign(query=np.arange(60) // 6) for start in (0, 60))
    data = gb.prepare(first, gb.Roles("nights", group="query"), validation=second)
    assert len(np.unique(data.pooled(data.subsets).group)) == 20


def test_what_was_set_after_training_carries_over_both_ways():
    data = split(PAST.assign(rate=PAST["rate"] % 20 > 9 + PAST["nights"]))
    judged = gb.train(data, n_estimators=5, **QUICK).with_cutoff(0.3, (1, 4))
    final = gb.refit(judged, data)
    for name in {each.name for each in fields(gb.Model)} - {each.name for each in fields(Trained)}:
        assert getattr(final, name) == getattr(judged, name)
    chosen = gb.choose_cutoff(final, data.validation, (1, 2))
    assert chosen.is_refitted
    assert chosen.judged.cutoff == chosen.cutoff == gb.choose_cutoff(judged, data.validation, (1, 2)).cutoff


def test_the_intervals_carry_over(judged, final):
    low, high = final.predict_interval(NEXT)
    assert final.intervals is judged.intervals and (low < high).all()
    assert_array_equal(final.judged.predict_interval(NEXT), judged.predict_interval(NEXT))


def test_intervals_are_calibrated_on_errors_that_the_judged_model_made(judged, final):
    ours, theirs = (gb.calibrate_intervals(each, PAST) for each in (final, judged))
    assert ours.is_refitted and ours.intervals.round is None
    assert_array_equal(ours.intervals.factors, theirs.intervals.factors)


def test_a_recalibration_applies_to_both_models_whenever_it_is_made(tmp_path):
    data = split(PAST.assign(rate=PAST["rate"] % 10 > 1 + PAST["nights"]))
    plain = gb.train(data, n_estimators=5, **QUICK)
    judged = gb.recalibrate(plain, data.validation).with_cutoff(0.3).with_wording({"room": "A {value}"})
    gb.refit(judged, data).save(tmp_path / "final.gbm")
    raw, made = gb.refit(plain, data).predict_raw(NEXT), judged.recalibration
    before, after = gb.load(tmp_path / "final.gbm"), gb.recalibrate(gb.refit(plain, data), data.validation)
    for final in (before, after):
        assert_allclose(final.predict_raw(NEXT), made.scale * raw + made.shift)
        assert_allclose(final.judged.predict_raw(NEXT), judged.predict_raw(NEXT))
    assert (before.cutoff, before.judged.cutoff, before.wording) == (0.3, 0.3, judged.wording)


def test_a_scored_file_is_not_taken_for_rows_that_the_final_model_never_saw(final, tmp_path):
    for frame, seen in ((PAST, 1200), (PAST[-60:], None), (NEXT, 0)):
        frame.to_csv(tmp_path / "rows.csv", index=False)
        assert gb.predict_file(final, tmp_path / "rows.csv", None).actuals.trained_on == seen


def test_a_class_of_the_latest_rows_is_learned():
    data = split(PAST.assign(room=PAST["room"].mask(PAST.index % 7 == 0, "twin")), "room")
    with pytest.warns(UserWarning, match="suite"):
        final = gb.train(data, n_estimators=10, refit=True, **QUICK)
    assert final.predict_proba(NEXT).shape == (90, 4) and "suite" not in final.judged.classes


def test_a_saved_fork_is_refitted_with_each_of_its_settings(data, tmp_path):
    run = gb.Run(data, n_estimators=10, **QUICK)
    run.advance(60)
    fork = run.fork(4, learning_rate=0.1, max_depth=1)
    fork.advance(60)
    fork.model().save(tmp_path / "fork.gbm")
    final = gb.refit(gb.load(tmp_path / "fork.gbm"), data, rounds=20)
    assert final.forest.round_parameters["learning_rate"].tolist() == [0.3] * 8 + [0.1] * 12
    assert len(final.tree(8).nodes) > 3 == len(final.tree(9).nodes)
    assert gb.refit(fork.model(3), data).forest.round_parameters["learning_rate"].tolist() == [0.3] * 4


def test_generated_features_are_kept_and_not_searched_for_again():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.uniform(1, 9, (1500, 3)), columns=["a", "b", "c"])
    frame["y"] = np.sin(3 * (frame["a"] - frame["b"])) + random.normal(0, 0.1, 1500)
    final = gb.train(gb.prepare(frame, gb.Roles("y"), gb.Split()), n_estimators=30, refit=True)
    kept, found = ([f.to_saved() for f in each.features if f.is_generated] for each in (final, final.judged))
    assert kept == found != []


@pytest.mark.parametrize(
    "how", [QUICK | {"n_bags": 3}, {"preset": "random_forest", "n_bags": 8}], ids=["bag", "forest"]
)
def test_each_member_of_a_bag_is_refitted(data, how, tmp_path):
    judged = gb.train(data, **how)
    gb.refit(judged, data).save(tmp_path / "bag.gbm")
    final = gb.load(tmp_path / "bag.gbm")
    assert [(each.train_rows, each.weight) for each in final.bag.members] == [
        (1200, each.weight) for each in judged.bag.members
    ]
    assert rmse(final) < rmse(judged) / 2 and final.bag.score == judged.bag.score
    assert final.score(data.test) == judged.score(data.test)
    assert final.member(1).score(data.test) == judged.member(1).score(data.test)


def test_progress_rises_to_the_end_and_can_cancel(judged, data):
    shares = []
    gb.refit(judged, data, progress=shares.append)
    assert shares == sorted(shares) and shares[-1] == 1
    with pytest.raises(ZeroDivisionError):
        gb.refit(judged, data, progress=lambda share: 1 / 0)


def test_what_cannot_be_refitted_says_why(judged, data):
    for other in (split(PAST.assign(rate=PAST["rate"] + 1)), gb.prepare(PAST, data.roles), PAST):
        with pytest.raises(gb.DataError, match="the Dataset that trained it"):
            gb.refit(judged, other)
    for model, why in (
        (replace(judged, record=None), "no record"),
        (gb.train(data, start=judged, n_estimators=1), "earlier model"),
    ):
        with pytest.raises(gb.SettingError, match=why):
            gb.refit(model, data)
    with pytest.raises(gb.SettingError, match="whole number"):
        gb.refit(judged, data, rounds=0)
    with pytest.raises(gb.SettingError, match="cluster takes no refit"):
        gb.train(PAST, "rate", client=object(), refit=True)


def test_a_file_whose_judged_model_is_another_is_refused(final, tmp_path):
    stranger = gb.train(NEXT, "rate", n_estimators=1)
    for judged, why in ((stranger, "other rows"), (final, "is a final model")):
        final.with_record(judged=Trained.of(judged)).save(tmp_path / "odd.gbm")
        with pytest.raises(gb.FileError, match=why):
            gb.load(tmp_path / "odd.gbm")


def test_only_rows_later_than_all_of_its_own_count_as_held_out(final):
    later = gb.split_rows(final, NEXT)["other"]
    assert later.is_held_out and "all later" in later.note
    mixed = pd.concat([PAST[-100:], NEXT])
    rows = gb.split_rows(final, mixed)["other"]
    assert not rows.is_held_out and "2024-02-05" in rows.note and "the 100 rows up to then" in rows.note
    assert gb.split_rows(final.judged, mixed)["other"].is_held_out


def test_a_comparison_says_when_the_judged_model_stands_in(judged, final):
    assert "as it was judged" in " ".join(gb.compare(judged, final, PAST).notes)
    assert "as it was judged" not in " ".join(gb.compare(judged, final, NEXT).notes)
