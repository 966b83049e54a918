"""Files in format 2, with formulas, filters and free text. `write_version_2.py` wrote them."""

from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassboost as gb

FOLDER = Path(__file__).with_name("version_2")


def test_the_model_and_the_project_predict_as_they_did():
    for model in (gb.load(FOLDER / "loans.gbm"), gb.load_project(FOLDER / "loans.gbp").runs[0].model):
        scored = gb.predict_file(model, FOLDER / "new.csv").first_rows
        assert_allclose(scored["probability_True"], scored["expected"].astype(float), rtol=1e-12)
        assert_array_equal(scored["outside_filter"], scored["Age"].astype(int) < 21)
        gains = dict(zip(model.schema.names, model.split_gains().sum(axis=0), strict=True))
        assert all(gains[name] > 0 for name in ("dti", "stretched", "area", "due", "Note", "Grace"))
        assert list(model.formulas) == ["dti", "stretched", "area", "due", "late"]


def test_the_project_keeps_its_steps_and_its_run_goes_on():
    project = gb.load_project(FOLDER / "loans.gbp")
    saved, frame = project.runs[0], project.plan.table.frame
    assert [each.name for each in saved.plan.formulas if not each.is_on] == ["spare"]
    assert [[each.is_on for each in plan.where] for plan in (saved.plan, project.plan)] == [
        [True, False],
        [True, True],
    ]
    assert (saved.plan.role_of("Grace"), saved.plan.role_of("days_late")) == ("feature", "ignored")
    assert_array_equal(saved.plan.split_assignment() == 0, frame["Age"] < 21)
    assert saved.model.provenance.tables["train"].filtered == ((frame["Age"] < 21).sum(),)
    assert_array_equal(gb.split_rows(saved.model, frame)["test"].part.rows, saved.plan.dataset().test.rows)
    run = saved.reopen()
    found = run.inspect(2, 0)
    assert found.chosen.node_gain == pytest.approx(found.node.gain)
    assert next(run.fork(8, n_estimators=9)).rounds == 9
