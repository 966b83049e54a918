import pytest

import glassboost as gb
from glassboost.teaching import KNOBS, Trial, read_lesson
from glassboost.teaching.knobs import data_key
from glassboost.teaching.lesson import StepState
from glassboost.teaching.toys import make_toy
from glassboost.teaching.writing import save_lesson
from glassboost_resources.lessons import COURSE, PLAYGROUND

MINE = """# For Tuesday
format = 1
title = "Mine"

[[step]]
title = "Two tables"  # the best part
views = ["fit: Calm", "fit: Wild"]
controls = ["n_estimators", "max_leaves", "rows"]
rounds = [0, 5, 10, 40]
settings.max_leaves = 3
settings.missing = 0.1

[step.compare]
Calm = { noise = 0.1 }
Wild = { noise = 1, outlier = 5 }

[[step]]
title = "Shops"
views = "loss"
settings = { data = "shops" }
"""


def read(tmp_path, source):
    (tmp_path / "mine.toml").write_text(source, "utf-8")
    return read_lesson(tmp_path / "mine.toml")


def copied(lesson, tmp_path, *wishes):
    save_lesson(lesson, tmp_path / "copy.toml", {step_state.step: step_state for step_state in wishes})
    return read_lesson(tmp_path / "copy.toml")


def moved(step, knobs):
    toy = step.toy(knobs) or make_toy(**knobs)
    return {data_key(knobs): toy.changed(1, **{toy.axes[0]: 1 / 3})} if "points" in toy.traits else {}


@pytest.mark.parametrize("path", [PLAYGROUND, *COURSE], ids=lambda path: path.stem)
def test_every_step_is_copied_with_its_changes_and_without_any_the_text_is_the_same(path, tmp_path):
    lesson, wishes = read_lesson(path), []
    assert copied(lesson, tmp_path).source == path.read_text("utf-8")
    for step in lesson.steps:
        names = {"learning_rate", "noise", "max_depth"}.intersection(step.controls)
        changes = {name: KNOBS[name].usual[1] for name in names}
        edits = moved(step, next(iter(step.settings(changes).values())))
        wishes.append(StepState(step, step.rounds[0], step.node, changes=changes, edits=edits))
    for step_state, step in zip(wishes, copied(lesson, tmp_path, *wishes).steps, strict=True):
        before = step_state.step
        assert step.models == before.settings(step_state.changes)
        assert (step.text, step.views, step.rounds) == (before.text, before.views, before.rounds)
        assert step.edits.keys() == (set() if step.points else step_state.edits.keys())
        for toy in step_state.edits.values():
            saved = step.toy(next(iter(step.models.values())))
            assert saved.train.equals(toy.train) and (saved.traits, saved.spoiled) == (
                toy.traits,
                toy.spoiled,
            )


def test_a_copy_keeps_comments_and_gives_each_model_its_own_points(tmp_path):
    lesson, changes = read(tmp_path, MINE), {"n_estimators": 8, "max_leaves": None}
    step = lesson.steps[0]
    wild = step.settings(changes)["Wild"]
    edits = moved(step, wild)
    copy = copied(lesson, tmp_path, StepState(step, 5, 1, changes=changes, edits=edits))
    assert "# For Tuesday" in copy.source and "# the best part" in copy.source
    step = copy.steps[0]
    assert (step.rounds, step.node, step.models["Wild"]["max_leaves"]) == ((0, 5, 8), 1, None)
    trials = step.train()
    assert trials["Wild"].curves[1].tolist() == Trial(*edits.values(), **wild).curves[1].tolist()
    assert trials["Wild"].toy.train["x"][1] == 1 / 3 != trials["Calm"].toy.train["x"][1]

    again = copied(copy, tmp_path, StepState(step, 0, 1, edits=moved(step, step.models["Calm"])))
    assert [trial.toy.train["x"][1] for trial in again.steps[0].train().values()] == [1 / 3, 1 / 3]
    assert not copied(again, tmp_path, StepState(again.steps[0], 0, 1, changes={"rows": 20})).steps[0].edits


def test_steps_in_braces_are_copied_too(tmp_path):
    lesson = read(tmp_path, 'format = 1\ntitle = "Short"\nstep = [{ title = "One", views = "fit" }]\n')
    step = lesson.steps[0]
    edits = moved(step, step.models[""])
    copy = copied(lesson, tmp_path, StepState(step, 3, 0, changes={"max_depth": 4}, edits=edits)).steps[0]
    assert (copy.rounds, copy.models[""]["max_depth"]) == ((3,), 4)
    assert copy.toy(copy.models[""]).train["x"][1] == 1 / 3


def test_a_copy_that_would_not_open_is_not_written(tmp_path):
    lesson = read(tmp_path, MINE)
    with pytest.raises(gb.FileError, match=r"Not saved.*rows × n_estimators"):
        copied(
            lesson, tmp_path, StepState(lesson.steps[0], 0, 0, changes={"rows": 2000, "n_estimators": 500})
        )
    assert not (tmp_path / "copy.toml").exists()


@pytest.mark.parametrize(
    ("after", "edits", "message"),
    [
        ('"rows"]', "{ model = 'Mild', x = [1, 2], y = [3, 4] }", "no model named 'Mild'"),
        ('"rows"]', "{ x1 = [1, 2], x2 = [1, 2], y = [0, 1] }", "those of the data: x, y"),
        ('"rows"]', "{ x = [1, 2], y = [3] }", "equally long"),
        ('"rows"]', "{ x = [1, 'two'], y = [3, 4] }", "x, entry 2: It must be a number"),
        ('"rows"]', "{ x = [1, 2], y = [3, 4], spoiled = [2] }", "spoiled: They must be rows from 0 to 1"),
        ('"loss"', "{ x = [1, 2], y = [3, 4] }", "Edits need data with one or two columns"),
    ],
)
def test_faulty_edits_are_named(tmp_path, after, edits, message):
    with pytest.raises(gb.FileError, match=f"edits, entry 1.*{message}"):
        read(tmp_path, MINE.replace(after, f"{after}\nedits = [{edits}]"))
