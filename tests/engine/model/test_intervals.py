"""Conformal prediction intervals: their coverage, their limits, and that none is ever stale."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import glassboost as gb


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.uniform(size=rows), "noise": rng.uniform(size=rows)})
    frame["kind"] = rng.choice(["calm", "wild", "plain"], rows)
    size = (0.1 + frame["noise"]) * np.where(frame["kind"] == "wild", 3, 1)
    return frame.assign(y=5 * frame["a"] + size * rng.normal(size=rows))


def covered(model, rows, coverage=0.9):
    return rows["y"].between(*model.predict_interval(rows, coverage))


NEW = table(10_000, 1)
QUICK = {"learning_rate": 0.3, "max_depth": 3, "generated_features": 0, "n_jobs": 1}


@pytest.fixture(scope="module")
def model():
    return gb.train(table(5000), "y", **QUICK)


def test_coverage_is_near_what_is_asked_and_the_width_follows_the_row(model):
    for coverage in (0.5, 0.8, 0.9, 0.95):
        assert covered(model, NEW, coverage).mean() == pytest.approx(coverage, abs=0.025)
    assert covered(model, NEW).groupby(NEW["kind"]).mean().between(0.85, 0.95).all()
    low, high = model.predict_interval(NEW)
    truth = 2 * 1.645 * (0.1 + NEW["noise"]) * np.where(NEW["kind"] == "wild", 3, 1)
    assert np.corrcoef(high - low, truth)[0, 1] > 0.9
    assert (high - low).mean() == pytest.approx(truth.mean(), rel=0.1)


def test_intervals_nest_around_the_prediction(model):
    ends = np.array([model.predict_interval(NEW[:500], each) for each in (0.01, 0.5, 0.9, 0.99)])
    assert (np.diff([*ends[::-1, 0], model.predict(NEW[:500]), *ends[:, 1]], axis=0) >= 0).all()


def test_few_rows_give_the_order_statistics_and_refuse_more_coverage():
    flat = gb.train(pd.DataFrame({"a": [0.0, 1, 2], "y": [-0.5, 0, 0.5]}), "y", n_estimators=1).up_to(0)
    rows = pd.DataFrame({"a": 0.0, "y": np.arange(-9, 10) * 1.5})
    found = gb.calibrate_intervals(flat, rows)
    assert np.ravel(found.predict_interval(rows[:1], 0.9)) == pytest.approx([-13.5, 13.5])
    assert np.ravel(found.predict_interval(rows[:1], 0.8)) == pytest.approx([-12, 12])
    with pytest.raises(gb.SettingError, match=r"0.95 needs at least 39 .* 19 support at most 0.9\."):
        found.predict_interval(rows, 0.95)
    with pytest.raises(gb.DataError, match="at least 3 rows"):
        gb.calibrate_intervals(flat, rows[:2])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(-40, 400), min_size=9, max_size=39), st.sampled_from([1, 0.37]))
def test_the_calibration_rows_are_covered_at_least_as_often_as_asked(model, errors, unit):
    rows = NEW[: len(errors)].assign(y=np.array(errors) * unit)
    found = gb.calibrate_intervals(model.up_to(0), rows)
    for coverage in (0.5, 0.8):
        low, high = found.predict_interval(rows, coverage)
        assert rows["y"].between(low - 1e-9, high + 1e-9).sum() >= coverage * len(rows) - 1


@pytest.mark.parametrize("coverage", [0, 1, 90, np.nan, "0.9", None])
def test_a_coverage_is_a_share(model, coverage):
    with pytest.raises(gb.SettingError, match="above 0 and below 1"):
        model.predict_interval(NEW[:1], coverage)


def test_the_file_keeps_the_intervals_and_no_row(model, tmp_path):
    model.save(path := tmp_path / "model.gbm")
    for other in (gb.load(path), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(other.predict_interval(NEW[:99]), model.predict_interval(NEW[:99]))
    content = path.read_bytes()
    assert not any(value.tobytes() in content for value in table(5000)["y"].to_numpy()[:300])
    assert np.ravel(model.predict_interval(NEW[:1])) == pytest.approx(
        np.array(model.predict_interval(NEW[:9]))[:, 0]
    )


@pytest.mark.parametrize(
    "change",
    [{"columns": (0, 1, 7)}, {"columns": (0,)}, {"factors": np.full((3, 2), np.nan)}, {"source": ""}],
)
def test_a_file_with_wrong_intervals_is_refused(model, tmp_path, change):
    replace(model, intervals=replace(model.intervals, **change)).save(tmp_path / "model.gbm")
    with pytest.raises(gb.FileError, match="its intervals"):
        gb.load(tmp_path / "model.gbm")


def test_other_trees_never_keep_the_intervals(model):
    rows = table(1500, 2)
    for other in (
        model.up_to(model.rounds - 1),
        gb.train(rows, "y", start=model, n_estimators=2),
        gb.train(rows, "y", n_estimators=20, **QUICK),
        gb.train(rows, "y", n_bags=2, n_estimators=20, **QUICK).member(0),
    ):
        with pytest.raises(gb.SettingError, match=r"calibrate_intervals\(model, rows\)"):
            other.predict_interval(NEW)
        assert covered(gb.calibrate_intervals(other, table(2000, 3)), NEW).mean() == pytest.approx(
            0.9, abs=0.025
        )
    assert model.up_to(model.rounds).intervals is model.intervals
    with pytest.raises(gb.DataError, match="too narrow"):
        gb.calibrate_intervals(model, table(5000))


def test_a_run_calibrates_its_best_round_on_the_validation_rows():
    run = gb.Run(gb.prepare(table(4000), gb.Roles("y"), gb.Split(0.4)), **QUICK)
    assert next(run).model().intervals is None
    run.advance(60)
    best, whole = run.model(), run.model(run.rounds)
    assert best.intervals.description == "1,600 validation rows"
    assert covered(best, NEW).mean() == pytest.approx(0.9, abs=0.025)
    assert np.array_equal(whole.up_to(best.rounds).predict_interval(NEW), best.predict_interval(NEW))
    with pytest.raises(gb.SettingError, match=rf"up_to\({best.rounds}\)"):
        whole.up_to(best.rounds + 1).predict_interval(NEW)
    fork = run.fork(2, max_depth=1)
    assert fork.model().intervals is None


def test_a_final_model_keeps_its_intervals_and_is_never_calibrated_on_its_own_errors():
    data = gb.prepare(frame := table(2500), gb.Roles("y"), gb.Split(0.4))
    judged = gb.train(data, n_estimators=40, **QUICK | {"max_depth": 8})  # it overfits
    final = gb.refit(judged, data)
    assert final.intervals is judged.intervals
    for rows in (frame, data.validation):
        assert gb.calibrate_intervals(final, rows).intervals.factors == pytest.approx(
            judged.intervals.factors
        )
    assert covered(final, NEW).mean() == pytest.approx(0.9, abs=0.025)


def test_a_bag_calibrates_out_of_fold():
    bag = gb.train(table(2000), "y", n_bags=3, **QUICK)
    assert (bag.intervals.source, bag.intervals.rows) == ("folds", 2000)
    assert covered(bag, NEW).mean() == pytest.approx(0.9, abs=0.025)


@pytest.mark.parametrize("bags", [1, 4])
def test_a_time_role_calibrates_on_the_latest_rows(bags):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"day": np.arange(4000), "a": rng.uniform(size=4000)})
    frame["y"] = frame["a"] + rng.normal(size=4000) * np.where(frame["day"] < 1500, 0.1, 2)
    found = gb.train(frame[:3000], "y", time="day", n_bags=bags, **QUICK)
    assert found.intervals.description.startswith("the latest ")
    assert covered(found, frame[3000:]).mean() == pytest.approx(0.9, abs=0.04)


def test_weights_decide_whose_coverage_it_is():
    def weighted(rows, seed):  # the heavy rows are the noisy ones, and no feature says which they are
        rng = np.random.default_rng(seed)
        weight = rng.choice([0, 1, 9], rows)
        return pd.DataFrame({"a": rng.uniform(size=rows), "w": weight, "y": rng.normal(size=rows) * weight})

    found, new = gb.train(weighted(7000, 0), "y", weight="w", **QUICK), weighted(20_000, 1)
    assert np.average(covered(found, new), weights=new["w"]) == pytest.approx(0.9, abs=0.025)


def test_counts_get_whole_ends_that_follow_the_exposure():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.uniform(size=9000), "years": np.exp(rng.uniform(-3, 4, 9000))})
    frame["y"] = rng.poisson(frame["years"] * (1 + 3 * frame["a"]))
    found, new = gb.train(frame[:4000], "y", exposure="years", **QUICK), frame[4000:]
    low, high = found.predict_interval(new)
    assert low.min() == 0 and (low % 1 == 0).all() and (high % 1 == 0).all()
    assert covered(found, new).mean() == pytest.approx(0.9, abs=0.02)
    low, high = found.predict_interval(new[:50], exposure=40.0)
    assert high - low == pytest.approx(2 * 1.645 * np.sqrt(40 * (1 + 3 * new["a"][:50])), rel=0.4)


def test_a_target_that_is_never_negative_gets_no_negative_end():
    rows = table(1000).assign(y=lambda frame: frame["y"].abs())
    assert gb.train(rows, "y", **QUICK).predict_interval(NEW, 0.99)[0].min() == 0


def test_a_constant_target_is_its_own_interval():
    found = gb.train(table(100).assign(y=2.5), "y", loss="squared_error")
    assert np.ravel(found.predict_interval(NEW[:1])) == pytest.approx([2.5, 2.5])


def test_the_intervals_suit_a_model_that_numbers_its_categories_otherwise(model):
    rows = table(5000, 5)
    rows = pd.concat([rows, table(900, 6).query("kind == @model.schema.columns[2].categories[-1]")])
    other = replace(gb.train(rows, "y", n_estimators=30, **QUICK), intervals=model.intervals)
    assert other.schema.columns[2].categories != model.schema.columns[2].categories
    assert covered(other, NEW).groupby(NEW["kind"]).mean().between(0.85, 0.95).all()


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
def test_the_regressor_has_intervals(form):
    (X, y), (new, truth) = ((form(each[["a", "noise"]].to_numpy()), each["y"]) for each in (table(3000), NEW))
    regressor = gb.GlassboostRegressor(**QUICK).fit(X, y)
    assert truth.between(*regressor.predict_interval(new, 0.8)).mean() == pytest.approx(0.8, abs=0.03)
    fixed = gb.GlassboostRegressor(n_estimators=10, **QUICK).fit(X[:1000], y[:1000])
    low, high = fixed.calibrate_intervals(X[1000:], y[1000:]).predict_interval(new)
    assert truth.between(low, high).mean() == pytest.approx(0.9, abs=0.025)


def test_a_classifier_is_told_of_its_probabilities():
    classifier = gb.train(table(200), "kind", n_estimators=2)
    for call in (classifier.predict_interval, lambda rows: gb.calibrate_intervals(classifier, rows)):
        with pytest.raises(gb.SettingError, match="predict_proba"):
            call(NEW)
