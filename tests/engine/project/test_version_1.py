"""Files that version 1 wrote, from the churn sample and a generated table. Never write them anew."""

from pathlib import Path

import pytest

import glassboost as gb

FOLDER = Path(__file__).with_name("version_1")


def test_the_model_and_the_project_predict_as_they_did():
    project = gb.load_project(FOLDER / "churn.gbp")
    frame = project.plan.table.frame
    for model in (gb.load(FOLDER / "churn.gbm"), project.runs[1].model):
        chances = model.predict_proba(frame)[:, 1]
        assert chances[:3] == pytest.approx([0.5830547733, 0.1185980691, 0.4749937768])
        assert chances.sum() == pytest.approx(80.86343958)
        assert (model.predict(frame) == "yes").sum() == 100 and (model.cutoff, model.costs) == (0.3, (1, 4))


def test_the_fork_can_be_inspected_and_continued():
    run = gb.load_project(FOLDER / "churn.gbp").runs[1].reopen()
    found = run.inspect(2, 0)
    assert found.chosen.node_gain == pytest.approx(found.node.gain)
    assert (run.settings_at(4).grow_policy, run.settings_at(5).grow_policy) == ("depthwise", "symmetric")
    assert next(run.fork(8, n_estimators=9)).rounds == 9


def test_symmetric_runs_are_inspected_by_the_rule_that_grew_them():
    """shops.gbp has a run with the defaults and one with γ, on shops of 20 categories and a code "1.0"."""
    project = gb.load_project(FOLDER / "shops.gbp")
    assert project.plan.same_entities and project.settings == {"max_depth": 4}  # without its idle `quantile`
    frame = project.plan.table.frame
    assert [run.model.predict(frame).sum() for run in project.runs] == pytest.approx([74.1054547, 74.6319752])
    for saved in project.runs:
        run, nodes = saved.reopen(), saved.model.tree(2).nodes
        assert any(node.gain < 0 or not node.rows for node in nodes)
        for node in nodes:
            found = run.inspect(2, node.index)
            assert pytest.approx((node.G, node.H), abs=1e-6) == (found.whole.G, found.whole.H)
            if not node.is_leaf:
                assert (str(found.chosen.rule), found.split_cost) == (node.condition, 0)
                assert found.chosen.node_gain == pytest.approx(node.gain, abs=1e-6)
        assert next(run.fork(3, n_estimators=4)).rounds == 4
        assert len(gb.split_rows(saved.model, frame)["test"].part) == 20
