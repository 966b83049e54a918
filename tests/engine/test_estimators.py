import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import glassboost as gb

WHY = "Bins, defaults and the inner split count rows, not weight."
EXCUSED = {f"check_sample_weight_equivalence_on_{kind}_data": WHY for kind in ("dense", "sparse")}


@parametrize_with_checks(
    [gb.GlassboostClassifier(), gb.GlassboostRegressor()], expected_failed_checks=lambda _: EXCUSED
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_grid_search_over_a_pipeline_pickles():
    X = np.random.default_rng(0).normal(size=(400, 3))
    y = X[:, 0] * X[:, 1] > 0
    pipeline = make_pipeline(StandardScaler(), gb.GlassboostClassifier(n_estimators=40))
    search = GridSearchCV(pipeline, {"glassboostclassifier__max_depth": [1, 4]}, cv=3).fit(X, y)
    assert search.best_params_ == {"glassboostclassifier__max_depth": 4}
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict_proba(X), search.predict_proba(X))


def test_an_eval_set_is_watched(mixed_table):
    train, held = mixed_table(), mixed_table(200, seed=1)
    X, Xv = train.drop(columns="y"), held.drop(columns="y")
    model = (
        gb.GlassboostRegressor(learning_rate=0.5, early_stopping_rounds=5)
        .fit(X, train.y, eval_set=[(Xv, held.y)])
        .model_
    )
    assert (model.history.train_rows, model.history.validation_rows, model.target) == (600, 200, "y")
    assert model.history.validation_loss.min() == pytest.approx(
        ((model.predict(Xv) - held.y) ** 2).mean() / 2
    )


def test_the_ranker_takes_query_names_or_sizes(table_for):
    frame = table_for("lambdamart", 900)[0].sort_values("query")
    X, y, names = frame.drop(columns=["y", "query"]), frame.y, frame["query"]
    by_name = gb.GlassboostRanker(n_estimators=20).fit(X, y, group=names.map("q{}".format))
    by_size = gb.GlassboostRanker(n_estimators=20).fit(X, y, group=names.value_counts(sort=False).to_numpy())
    assert_array_equal(by_name.predict(X), by_size.predict(X))
    assert by_name.score(X, y, group=names) > 0.9
    with pytest.raises(gb.DataError, match="group"):
        gb.GlassboostRanker().fit(X, y)


def test_mistakes_get_our_errors():
    X, y = np.arange(12.0).reshape(6, 2), np.arange(6) % 2
    with pytest.raises(gb.SettingError, match="max_leaves"):
        gb.GlassboostRegressor(num_leaves=3)
    with pytest.raises(gb.SettingError, match="loss must be one of log_loss"):
        gb.GlassboostClassifier(loss="poisson").fit(X, y)
    with pytest.raises(gb.DataError, match="each of the 6 rows"):
        gb.GlassboostClassifier().fit(X, y[:5])
    with pytest.raises(gb.DataError, match="'weight', which is not a keyword"):
        gb.GlassboostClassifier().fit(X, y, eval_set=[(X, y, {"weight": y})])
    with pytest.raises(gb.DataError, match="eval_set must be"):
        gb.GlassboostClassifier().fit(X, y, eval_set=X)
    with pytest.raises(gb.DataError, match="censored"):
        gb.GlassboostRegressor().fit(X, y, event=y * 0)
    with pytest.raises(gb.SettingError, match="start must be a Model"):
        gb.GlassboostRegressor().fit(X, y, start="m.gbm")
    with pytest.raises(gb.DataError, match="row 3"):
        gb.GlassboostClassifier().fit(X, np.where(np.arange(6) == 2, np.nan, y))
    with pytest.raises(gb.DataError, match="row 2"):
        gb.GlassboostRegressor().fit(X, y, sample_weight=[1, -1, 1, 1, 1, 1])


def test_a_pickled_estimator_holds_no_training_rows():
    X = np.random.default_rng(0).normal(size=(500, 3))
    saved = pickle.dumps(gb.GlassboostRegressor(n_estimators=2).fit(X, X[:, 0]))
    assert not any(value.tobytes() in saved for value in X.ravel())
    assert sum(pickle.loads(saved).model_.profile.columns["x0"].counts) == 500


def test_the_decision_points_to_the_second_class_after_a_model_that_detects_the_first():
    frame = pd.DataFrame({"x": np.arange(40.0), "y": ["no"] * 20 + ["yes"] * 20})
    start = gb.train(frame, "y", positive_class="no", n_estimators=2)
    classifier = gb.GlassboostClassifier(n_estimators=2).fit(frame[["x"]], frame.y, start=start)
    assert ((classifier.decision_function(frame[["x"]]) > 0) == (frame.y == classifier.classes_[1])).all()


def test_a_column_stands_for_a_role_only_where_it_has_the_same_values():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"age": random.normal(size=200), "days": random.integers(30, 365, 200)})
    y = pd.Series(random.poisson(X.days / 100), name="claims")
    yearly = gb.GlassboostRegressor(n_estimators=2).fit(X, y, y + 1, exposure=X.days / 365)
    assert yearly.model_.task.roles.weight == "claims (as weight)"
    with pytest.raises(gb.DataError, match="as exposure"):
        yearly.predict(X)
    daily = gb.GlassboostRegressor(n_estimators=2).fit(X, y, exposure=X.days)
    predicted = daily.predict(X, exposure=X.days)
    assert_array_equal(daily.predict(X), predicted)
    assert daily.model_.score(X.join(y))["mae"] == pytest.approx((y - predicted).abs().mean())


def test_a_subclass_keeps_its_settings_through_clone_and_search():
    class Tagged(gb.GlassboostRegressor):
        def __init__(self, tag="x", **settings):
            self.tag = tag
            super().__init__(**settings)

    class Fixed(gb.GlassboostRegressor):
        def __init__(self, depth=2):
            self.depth = depth
            super().__init__(max_depth=depth)

    copy = clone(Tagged("y", n_estimators=3).set_params(gamma=0.5))
    assert (copy.tag, copy.n_estimators, copy.gamma) == ("y", 3, 0.5)
    assert clone(Fixed(4)).max_depth == 4


def test_an_exposure_or_an_event_reaches_scikit_learns_scoring(table_for):
    for loss, role, name in (("poisson", "exposure", "years"), ("cox", "event", "died")):
        frame = table_for(loss)[0]
        X, values = frame.drop(columns=["y", name]), frame[name].to_numpy()
        with sklearn.config_context(enable_metadata_routing=True):
            model = gb.GlassboostRegressor().set_fit_request(**{role: True}).set_score_request(**{role: True})
            found = cross_validate(model, X, frame.y, params={role: values}, cv=2, error_score="raise")
        assert found["test_score"].min() > (0.6 if loss == "cox" else 0.3)


def test_group_sizes_may_be_floats(table_for):
    frame = table_for("lambdamart")[0].sort_values("query")
    X, sizes = frame.drop(columns=["y", "query"]), frame.groupby("query").size().to_numpy()
    by_name, by_size = (
        gb.GlassboostRanker(n_estimators=3).fit(X, frame.y, group=each)
        for each in (frame["query"], sizes * 1.0)
    )
    assert np.array_equal(by_name.predict(X), by_size.predict(X))


def test_a_subclass_that_fixes_a_setting_survives_clone():
    class Robust(gb.GlassboostRegressor):
        def __init__(self, **settings):
            super().__init__(loss="huber", **settings)

    fitted = Robust(n_estimators=3).fit(np.arange(40.0)[:, None], np.arange(40.0))
    other = clone(fitted)
    assert type(other) is Robust and other.get_params() == fitted.get_params()
    assert not hasattr(other, "model_") and not hasattr(other, "n_features_in_")
