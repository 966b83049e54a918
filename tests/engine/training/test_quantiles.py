"""Several quantiles in one model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import mean_pinball_loss

import glassboost as gb
from glassboost_resources.samples import SAMPLES

LEVELS = [0.1, 0.45, 0.5, 0.9]  # two are so close that their trees cross
EXACT = {"n_estimators": 25, "learning_rate": 0.3, "subsample": 1.0, "colsample_bynode": 1.0, "max_depth": 3}


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.uniform(size=(rows, 2)), columns=["a", "b"]).assign(w=rng.integers(1, 4, rows))
    return frame.assign(y=4 * frame["a"] + (0.2 + frame["b"]) * rng.exponential(size=rows))


NEW = table(3000, 1)


@pytest.fixture(scope="module")
def model():
    return gb.train(table(1500), "y", weight="w", quantile=LEVELS, **EXACT)


def test_they_are_the_single_quantiles_sorted(model):
    singles = np.column_stack(
        [gb.train(table(1500), "y", weight="w", quantile=each, **EXACT).predict(NEW) for each in LEVELS]
    )
    assert (np.diff(singles) < 0).any() and (np.diff(model.predict(NEW)) >= 0).all()
    assert model.predict(NEW) == pytest.approx(np.sort(singles))
    assert model.of_quantile(0.45).predict(NEW) == pytest.approx(singles[:, 1])


def test_shap_adds_up_to_each_column_even_where_the_trees_cross(model):
    predicted, shap, pairs = model.predict(NEW), model.shap(NEW), model.shap_interactions(NEW)
    assert shap.base_values + shap.values.sum(axis=1) == pytest.approx(predicted)
    assert pairs.values.sum(axis=2) == pytest.approx(shap.values)
    row = int((np.diff(model.staged_raw(NEW)[-1])[:, 1] < 0).argmax())
    why = gb.waterfall(model, NEW.iloc[row], output=1)
    assert why.base + sum(step.effect for step in why.steps) == pytest.approx(predicted[row, 1])


def test_the_scores_are_scikit_learns(model):
    predicted, evaluation = model.predict(NEW).T, gb.evaluate(model, NEW)
    losses = [
        mean_pinball_loss(NEW["y"], each, alpha=level, sample_weight=NEW["w"])
        for level, each in zip(LEVELS, predicted, strict=True)
    ]
    assert evaluation.by_quantile()["pinball"].tolist() == pytest.approx(losses)
    assert evaluation.by_quantile()["below"].tolist() == pytest.approx(LEVELS, abs=0.04)
    assert model.score(NEW)["loss"] == pytest.approx(np.mean(losses))
    assert evaluation.scores(0)["value"]["pinball"] == pytest.approx(losses[2])
    assert gb.largest_errors(model, NEW)["error"][0] == pytest.approx(np.abs(NEW["y"] - predicted[2]).max())


def test_they_are_saved_continued_and_scored_in_a_file(model, tmp_path):
    model.save(tmp_path / "m.gbm")
    loaded = gb.load(tmp_path / "m.gbm")
    assert loaded.quantiles == tuple(LEVELS) and np.array_equal(loaded.predict(NEW), model.predict(NEW))
    longer = gb.train(table(1500), "y", start=loaded, n_estimators=5)
    whole = gb.train(table(1500), "y", weight="w", quantile=LEVELS, **EXACT | {"n_estimators": 30})
    assert longer.predict(NEW) == pytest.approx(whole.predict(NEW))
    NEW[:50].to_csv(tmp_path / "new.csv", index=False)
    rows = gb.predict_file(loaded, tmp_path / "new.csv", reasons=1, shap=True).first_rows
    assert rows.filter(like="quantile_").to_numpy() == pytest.approx(model.predict(NEW[:50]))
    assert rows[["base_value_0.5", "shap_a_0.5", "shap_b_0.5"]].sum(axis=1).tolist() == pytest.approx(
        rows["prediction"].tolist()
    )
    assert ((rows["effect_1"] == rows["shap_a_0.5"]) | (rows["effect_1"] == rows["shap_b_0.5"])).all()


@pytest.mark.parametrize("more", [{}, {"n_bags": 2}, {"ordered_boosting": True, "n_estimators": 15}])
def test_the_regressor_takes_them(more):
    rows, settings = table(800), {"quantile": [0.2, 0.8], "learning_rate": 0.3, "max_depth": 2} | more
    regressor = clone(gb.GlassboostRegressor(**settings)).fit(rows[["a", "b"]], rows["y"])
    below = NEW[["y"]].to_numpy() <= regressor.predict(NEW[["a", "b"]])
    assert below.mean(axis=0) == pytest.approx([0.2, 0.8], abs=0.06)


def test_they_are_refitted_on_all_rows():
    data = gb.prepare(table(900), gb.Roles("y"), gb.Split(0.2))
    final = gb.refit(gb.train(data, quantile=[0.2, 0.8], **EXACT), data)
    assert (NEW[["y"]].to_numpy() <= final.predict(NEW)).mean(axis=0) == pytest.approx([0.2, 0.8], abs=0.06)


def test_cross_validation_has_a_column_for_each():
    rows = table(600)
    found = gb.cross_validate(rows, "y", quantile=[0.2, 0.8], **EXACT).out_of_fold
    assert (rows[["y"]].to_numpy() <= found).mean(axis=0) == pytest.approx([0.2, 0.8], abs=0.06)


@pytest.mark.parametrize("given", [[], [0.5, 0.1], [0.1, 0.1], [0.1, 1], "0.1,x", [[0.1], 0.2], [None, 0.5]])
def test_they_must_rise_within_the_range(given):
    with pytest.raises(gb.SettingError, match="or a rising list"):
        gb.train(NEW, "y", quantile=given)


def test_what_cannot_keep_them_in_order_refuses_them(model, tmp_path):
    for name in ("m.json", "m.sql"):
        with pytest.raises(gb.ExportError, match="several quantiles"):
            gb.export(model, tmp_path / name)
    assert "prediction" in gb.to_sql(model.of_quantile(0.9))
    with pytest.raises(gb.SettingError, match="several quantiles"):
        model.predict_interval(NEW)


def test_the_defaults_fit_the_tails_better_than_those_for_a_mean():
    frame = gb.read_table(SAMPLES[1].path)
    data = gb.prepare(frame[:1200], gb.Roles("rent"), gb.Split(0.2))
    for_a_mean = {name: getattr(gb.choose_settings(data), name) for name in ("max_depth", "min_child_weight")}
    ours, theirs = (
        gb.evaluate(gb.train(data, quantile=[0.1, 0.9], **given), frame[1200:]).by_quantile()["pinball"]
        for given in ({}, for_a_mean)
    )
    assert (ours < 0.97 * theirs).all()


def test_the_scores_say_when_a_quantile_is_off_by_more_than_chance():
    model = gb.train(pd.DataFrame({"x": 0.0, "y": np.arange(1.0, 1001)}), "y", quantile=0.9, n_estimators=1)

    def caveat(targets):
        return gb.evaluate(model, pd.DataFrame({"x": 0.0, "y": targets})).caveat

    assert caveat(np.arange(1.0, 1000)) == caveat([1.0, 2, 3, 4, 2000]) == ""
    assert caveat(np.arange(1.0, 1501)) == "60% of the targets lie below the predicted 0.9 quantile, not 90%."
    assert caveat(np.full(500, model.predict(pd.DataFrame({"x": [0.0]}))[0])) == ""
