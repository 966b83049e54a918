from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import glassboost as gb
from glassboost.data.read_options import Pasted, ReadOptions
from glassboost.data.splits import hold_out
from glassboost.project.table import Source
from glassboost.settings import BAGGED_PRESETS, PRESETS


def through_a_file(project, folder):
    project.save(folder / "saved.gbp")
    return gb.load_project(folder / "saved.gbp")


def finish(run):
    run.advance(600)
    return run


def assert_same_model(first, second):
    pd.testing.assert_frame_equal(first.trees_to_dataframe(), second.trees_to_dataframe(), check_exact=True)
    np.testing.assert_array_equal(first.base, second.base)
    np.testing.assert_array_equal(first.history.train_loss, second.history.train_loss)
    assert (first.cutoff, first.costs, first.positive_class) == (
        second.cutoff,
        second.costs,
        second.positive_class,
    )


def executed(script):
    exec(script, names := {})
    return names


def test_everything_comes_back_without_the_table_file(project, shop, tmp_path):
    shop.unlink()
    back = through_a_file(project, tmp_path)
    table, original = back.plan.table, project.plan.table
    pd.testing.assert_frame_equal(table.frame, original.frame, check_exact=True)
    assert table.frame.attrs == original.frame.attrs and table.source == original.source
    assert (table.reading.options, table.reading.notes) == (original.reading.options, original.reading.notes)
    assert back.plan.engine_roles() == project.plan.engine_roles() and back.plan.roles["code"] == "ID"
    assert back.plan.dataset().provenance == project.plan.dataset().provenance
    assert (back.settings, back.place) == (project.settings, project.place)
    assert back.notes["cv"].value == {"scores": [0.5, np.inf]}
    assert (
        back.notes["cv"].plan is back.runs[0].plan is back.runs[1].plan and back.runs[0].plan.table is table
    )
    for before, after in zip(project.runs, back.runs, strict=True):
        assert_same_model(before.model, after.model)
        for name in ("name", "status", "origin", "stages"):
            assert getattr(before, name) == getattr(after, name)


METHODS = [{"preset": name} for name in PRESETS if name not in BAGGED_PRESETS] + [
    {"tree_method": "exact", "subsample": 0.6, "colsample_bytree": 0.7},
    {"ordered_boosting": True, "class_weight": "balanced"},
    {"eval_metric": "auc", "monotone_constraints": {"spend": -1}},
]


@pytest.mark.parametrize("given", METHODS, ids=str)
@pytest.mark.parametrize("target", ["left", "spend"])
def test_a_reopened_fork_goes_on_as_if_it_had_never_been_closed(plan, tmp_path, given, target):
    if target == "spend":
        given = {
            name: value for name, value in given.items() if name in ("preset", "tree_method", "subsample")
        }
    plan = plan.with_role("target", target)
    run = finish(gb.Run(plan.dataset(), n_estimators=20, **given)).fork(
        11, learning_rate=0.3, n_estimators=30
    )
    run.advance(600, until=21)
    saved = through_a_file(gb.Project(plan, [gb.SavedRun.of(run, plan, "fork")]), tmp_path).runs[0]
    back = saved.reopen()
    assert (back.rounds, back.forked_at, back.best_round) == (21, 11, run.best_round)
    for round in (21, 3, 12):
        found = back.inspect(round, 0)
        assert found.settings == run.settings_at(round)
        assert found.node.is_leaf or found.chosen.node_gain == pytest.approx(found.node.gain)
    assert_same_model(finish(back.fork(5, max_depth=2)).model(), finish(run.fork(5, max_depth=2)).model())
    assert_same_model(finish(back).model(), finish(run).model())
    assert_same_model(executed(gb.as_python(saved, 21))["model"], saved.model)


def test_a_run_without_validation_rows_is_reopened_with_the_rounds_that_it_chose(plan, tmp_path, monkeypatch):
    plan = replace(plan, validation=0.0)
    run = gb.Run(plan.dataset())
    run.advance(600, until=2)
    saved = through_a_file(gb.Project(plan, [gb.SavedRun.of(run, plan, "run")]), tmp_path).runs[0]
    with monkeypatch.context() as patch:
        for choice in ("choose_rounds", "find_features"):  # reopening must not choose again
            patch.setattr(f"glassboost.training.inner_choices.{choice}", None)
        back = saved.reopen()
    assert_same_model(*(finish(each.fork(2, learning_rate=0.3)).model() for each in (back, run)))
    assert_same_model(finish(back).model(), gb.train(plan.dataset()))
    assert_same_model(executed(gb.as_python(gb.SavedRun.of(back, saved.plan, "run")))["model"], back.model())

    # The first release saved such a run with its patience, and with no rounds chosen.
    older = replace(saved, model=saved.model.with_record(settings=run.requested_settings))
    assert_same_model(finish(older.reopen()).model(), back.model())


def test_the_saved_split_overrules_another_versions_draw(project, tmp_path, monkeypatch):
    before = project.runs[0].plan.dataset()
    project.save(tmp_path / "saved.gbp")
    monkeypatch.setattr("glassboost.data.prepare.hold_out", lambda *given: hold_out(*given[:-1], seed=99))
    saved = gb.load_project(tmp_path / "saved.gbp").runs[0]
    for name, part in saved.reopen().dataset.subsets.items():
        np.testing.assert_array_equal(part.rows, before.subsets[name].rows)
    assert "load_project" in gb.as_python(saved, project=tmp_path / "saved.gbp")


@pytest.mark.parametrize(
    "change", [{"spend": lambda frame: -frame["spend"]}, {"town": "all the same"}], ids=str
)
def test_trees_that_do_not_fit_the_rows_are_refused(project, change):
    saved = project.runs[0]
    reading = saved.plan.table.reading
    table = replace(saved.plan.table, reading=replace(reading, frame=reading.frame.assign(**change)))
    with pytest.raises(gb.DataError, match="train it again"):
        replace(saved, plan=replace(saved.plan, table=table)).reopen()


def test_the_script_has_the_forks_the_round_and_the_cutoff(project):
    saved = project.runs[1]
    script = gb.as_python(saved, 5)
    assert "run = run.fork(3, " in script and "learning_rate=0.5" in script
    assert_same_model(executed(script)["model"], saved.model.up_to(5))


def test_the_script_takes_the_rounds_that_early_stopping_and_a_new_preset_gave(plan):
    run = finish(gb.Run(plan.dataset(), early_stopping_rounds=3, learning_rate=0.6))
    run = finish(run.fork(2, preset="friedman", max_depth=run.settings.max_depth, learning_rate=0.6))
    assert run.best_round < run.rounds < run.planned_rounds
    assert_same_model(executed(gb.as_python(gb.SavedRun.of(run, plan, "run")))["model"], run.model())


def test_formulas_filters_and_kept_columns_come_back(shaped_project, shop, tmp_path):
    shop.unlink()
    back = through_a_file(shaped_project, tmp_path)
    for before, after in ((shaped_project.plan, back.plan), (shaped_project.runs[0].plan, back.runs[0].plan)):
        assert (after.formulas, after.where, after.keep) == (before.formulas, before.where, ("spend",))
        assert after.roles == before.roles and after.dataset().provenance == before.dataset().provenance
    assert back.plan.where != back.runs[0].plan.where
    forks = [finish(each.runs[0].reopen().fork(2, n_estimators=5)) for each in (shaped_project, back)]
    assert_same_model(forks[0].model(5), forks[1].model(5))


@pytest.mark.parametrize("has_second_table", [False, True])
def test_the_script_has_the_formulas_and_filters_that_are_on(shaped_plan, shop, has_second_table):
    plan = shaped_plan
    if has_second_table:
        plan = replace(plan, validation=plan.read_beside(Source(shop, ReadOptions(first_row=301))))
    run = finish(gb.Run(plan.dataset(), n_estimators=4))
    script = gb.as_python(gb.SavedRun.of(run, plan, "run"), 4)
    again = executed(script)["model"]
    assert "where = ['year < 2022']" in script and "spend / 2" not in script
    assert_same_model(again, run.model(4))
    assert (again.schema, again.provenance) == (run.model().schema, run.model().provenance)
    assert "spend" in again.schema.names and "left" not in again.schema.names


def test_a_pasted_table_with_a_second_file_is_kept_and_scripted(shop, tmp_path):
    options = ReadOptions(last_row=300, missing=("town 3",), kinds={"member": "category"})
    plan = gb.Plan(gb.Table.read(Source(Pasted(shop.read_text()), options)), {"left": "target"})
    plan = replace(plan, validation=plan.read_beside(Source(shop, ReadOptions(first_row=301))))
    run = finish(gb.Run(plan.dataset(), n_estimators=4))
    saved = through_a_file(gb.Project(plan, [gb.SavedRun.of(run, plan, "run")]), tmp_path).runs[0]
    again = executed(gb.as_python(saved))["run"].model()
    assert_same_model(again, saved.reopen().model())
    np.testing.assert_array_equal(again.history.validation_loss, run.model().history.validation_loss)


@pytest.mark.parametrize(
    "change", [Path.unlink, lambda path: path.write_text(path.read_text().replace("3", "4"))]
)
def test_the_script_turns_to_the_project_once_the_file_has_changed(project, shop, tmp_path, change):
    change(shop)
    saved = replace(project.runs[1], name='x")\nraise SystemExit("')
    with pytest.raises(gb.FileError, match="changed or moved"):
        gb.as_python(saved)
    replace(project, runs=[project.runs[0], saved]).save(tmp_path / "it's.gbp")
    assert_same_model(executed(gb.as_python(saved, 6, tmp_path / "it's.gbp"))["model"], saved.model)


def test_every_type_of_a_stored_table_comes_back(tmp_path):
    from datetime import date, time
    from decimal import Decimal

    frame = pd.DataFrame(
        {
            "small": np.array([1, 2, 3], np.int8),
            "single": np.array([0.1, np.nan, np.inf], np.float32),
            "nullable": pd.array([1, None, 2**60 + 1], "Int64"),
            "truth": [True, None, False],
            "ordered": pd.Categorical(["low", "high", None], ["low", "high"], ordered=True),
            "coded": pd.Categorical([3, 1, 3]),
            "zoned": pd.date_range("2020-03-28", periods=3, tz="Europe/Oslo"),
            "span": pd.to_timedelta([1, 2, None], "s"),
            "day": [date(2020, 1, 2), None, date(1850, 1, 1)],
            "clock": [time(1, 2), None, time(3)],
            "money": [Decimal("1.10"), None, Decimal("2.25")],
            "nothing": [None] * 3,
            "文字": ["é", "", None],
        }
    )
    frame.to_parquet(tmp_path / "types.parquet")
    table = gb.Table.read(tmp_path / "types.parquet")
    back = through_a_file(gb.Project(gb.Plan(table)), tmp_path)
    pd.testing.assert_frame_equal(back.plan.table.frame, table.frame, check_exact=True)


def test_a_run_that_could_not_be_reopened_is_refused_at_once(plan, project):
    with pytest.raises(gb.SettingError, match="another model"):
        gb.SavedRun.of(gb.Run(plan.dataset(), start=project.runs[0].model), plan, "run")
    with pytest.raises(gb.SettingError, match="this plan's dataset"):
        gb.SavedRun.of(gb.Run(plan.dataset()), project.plan, "run")


def test_names_typed_loosely_are_saved_as_the_table_spells_them(plan, tmp_path):
    plan = gb.Plan(plan.table, {"LEFT": "target", "Code": "ID", "spend": "feature"})
    saved = gb.SavedRun.of(finish(gb.Run(plan.dataset(), n_estimators=2)), plan, "run")
    back = through_a_file(gb.Project(plan, [saved]), tmp_path)
    assert back.plan.roles == {"left": "target", "code": "ID"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"roles": {"lef": "target"}}, "Did you mean 'left'"),
        ({"roles": {"code": "ignore"}}, "no role named 'ignore'"),
        ({"roles": {"left": "target", "member": "target"}}, "Only one column can be the target"),
        ({"roles": {"joined": "time", "spend": "time only"}}, "Only one column can be the time"),
        ({"loss": "logloss"}, "loss must be one of"),
        ({"test": 10}, "test share"),
        ({"seed": -1}, "seed"),
        ({"table": pd.DataFrame()}, "Table.read"),
    ],
)
def test_a_plan_that_could_not_be_opened_again_is_refused_at_once(plan, change, message):
    with pytest.raises(gb.GlassboostError, match=message):
        replace(plan, **change)


def test_a_loss_function_is_no_setting_of_a_project(plan):
    with pytest.raises(gb.SettingError, match="no code"):
        gb.Project(plan, settings={"loss": lambda y, raw: (raw - y, 1.0)})


@pytest.mark.parametrize("kept", [[0], [0, 2]], ids=["the run", "the round"])
def test_a_project_opens_after_a_script_took_away_what_was_selected(project, tmp_path, kept):
    back = through_a_file(replace(project, runs=[project.runs[index] for index in kept]), tmp_path)
    assert len(back.runs) == len(kept) and (back.place.page, back.place.run) == ("Trees", None)


def test_the_guide_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    guide = (Path(__file__).parents[3] / "docs" / "projects.md").read_text("utf-8")
    names = executed(guide.split("```python\n")[1].split("```")[0])
    assert_same_model(executed(names["script"])["run"].model(), gb.load_project("churn.gbp").runs[1].model)


def test_a_column_keeps_two_roles_in_a_file(shop, tmp_path):
    roles = gb.Roles("left", group="spend", time="spend", ignored=("code",))
    plan = gb.Plan.suggested(gb.Table.read(shop)).with_roles(roles)
    assert plan.engine_roles() == through_a_file(gb.Project(plan), tmp_path).plan.engine_roles() == roles
    assert plan.with_role("time").engine_roles() == replace(roles, time=None)
