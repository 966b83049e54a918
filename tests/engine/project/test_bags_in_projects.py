"""Bags in project files, and the scripts that train them again."""

from dataclasses import replace

import numpy as np
import pytest

import glassboost as gb
from glassboost.project import Place


def saved_bag(plan, **settings):
    run = gb.BaggedRun(plan.dataset(), **{"n_bags": 2, "n_estimators": 5} | settings)
    run.advance(float("inf"))
    return gb.SavedRun.of(run, plan, "bag")


@pytest.mark.parametrize(
    "settings", [{}, {"preset": "best", "max_depth": 3}, {"preset": "random_forest", "n_estimators": 1}]
)
def test_a_reopened_bag_has_its_members_and_its_script_trains_the_same_model(plan, settings, tmp_path):
    saved, rows = saved_bag(plan, **settings), plan.table.frame
    saved = replace(saved, model=saved.model.with_cutoff(0.3))
    gb.Project(plan, [saved], place=Place("Trees", 0, 1, node=0, member=1)).save(tmp_path / "bag.gbp")
    project = gb.load_project(tmp_path / "bag.gbp")
    back, names = project.runs[0], {}
    exec(gb.as_python(back), names)
    assert back.is_repeatable and project.place.member == 1 and names["model"].cutoff == 0.3
    for model in (back.model, names["model"]):
        assert np.array_equal(model.predict_proba(rows), saved.model.predict_proba(rows))
    assert gb.member_run(back.model, back.plan.dataset(), 1).rounds == settings.get("n_estimators", 5)
    with pytest.raises(gb.SettingError, match="member_run"):
        back.reopen()


def test_the_script_says_when_it_cannot_promise_the_same_model(plan):
    assert "With a time limit" in gb.as_python(saved_bag(plan, time_limit=600))
    assert "stopped early" in gb.as_python(replace(saved_bag(plan), status="stopped"))


def test_a_bag_that_was_stopped_is_not_saved_as_finished(plan):
    run = gb.BaggedRun(plan.dataset(), n_bags=2, n_estimators=5)
    run.stop()
    run.advance(float("inf"))
    assert not gb.SavedRun.of(run, plan, "bag").is_repeatable


def test_a_place_must_name_a_member_that_is_there(plan):
    runs = [saved_bag(plan)]
    assert [Place(run=0, round=5, member=member).fits(runs) for member in (-1, 1, 2)] == [False, True, False]
    assert not Place(run=0, round=6, member=1).fits(runs)
