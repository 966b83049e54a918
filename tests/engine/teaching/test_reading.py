import re
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import glassboost as gb
from glassboost.teaching import FACTS, KNOBS, read_lesson
from glassboost.teaching.view_kinds import VIEWS
from glassboost_resources.lessons import COURSE, PLAYGROUND

GOOD = """format = 1
title = "Mine"

[settings]
rows = 30

[[step]]
title = "First"
views = "fit"

[[step]]
title = "Second"
text = "The loss is {train_loss: Deep}."
views = [["fit", "loss"], ["fit", "tree: Deep"]]
controls = ["learning_rate"]
rounds = [0, 10]

[step.compare]
Shallow = { max_depth = 1 }
Deep = { max_depth = 6 }
"""
DOCS = Path(__file__).parents[3] / "docs" / "writing-lessons.md"
FUZZING = settings(max_examples=80, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))


@pytest.fixture
def read(tmp_path):
    def read_source(source, encoding="utf-8"):
        (tmp_path / "mine.toml").write_bytes(source.encode(encoding))
        return read_lesson(tmp_path / "mine.toml")

    return read_source


def test_a_lesson_pins_every_setting_and_lays_out_its_views(read):
    first, second = read(GOOD).steps
    assert first.rounds == (50,) and first.models[""].keys() == KNOBS.keys()
    assert [view.cells for view in second.views] == [(0, 0, 2, 1), (0, 1, 1, 1), (1, 1, 1, 1)]
    moved = second.settings({"max_depth": 3, "learning_rate": 1})
    assert [(each["max_depth"], each["learning_rate"], each["rows"]) for each in moved.values()] == [
        (1, 1, 30),
        (6, 1, 30),
    ]


def test_a_file_from_notepad_reads_the_same(read):
    assert read(GOOD.replace("\n", "\r\n"), "utf-8-sig").steps[1].models == read(GOOD).steps[1].models
    with pytest.raises(gb.FileError, match=r"mine.toml, line 2: .* Save the file as UTF-8"):
        read(GOOD.replace("Mine", "Leçon"), "cp1252")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 2\nsounds = []", "mine.toml, format: It is for a newer Glassboost"),
        ("format = 1", "", "mine.toml: This is not a lesson"),
        ('"Mine"', '"Mine', "not valid TOML. Illegal character '\\n' (at line 2, column 14)"),
        ('"Mine"', "3", "mine.toml, title: It must be text in quotes"),
        ("[[step]]", "[[steps]]", "There is no key named 'steps'. Did you mean step?"),
        (
            "rows = 30",
            "Rows = 30",
            "mine.toml, settings: There is no setting named 'Rows'. Did you mean rows?",
        ),
        (
            "rows = 30",
            "rows = 1_000_000",
            "settings: rows must be a whole number of at least 5 and at most 2,000",
        ),
        ("rows = 30", "rows = 1" + "0" * 400, "settings: rows must be a whole number"),
        ("rows = 30", "n_jobs = 64", "There is no setting named 'n_jobs'"),
        ("rows = 30", 'loss = "log_loss"', "step 1 (line 7), settings: For these data, loss must be one of"),
        (
            "rows = 30",
            'sampling = "goss"\nsubsample = 0.5',
            "settings: GOSS draws its own rows",
        ),
        ("rows = 30", 'data = "shops"', "step 1 (line 7), views, row 1: fit needs data with one or two"),
        ('title = "First"', "", "step 1 (line 7), title: It is missing or empty"),
        ('views = "fit"', "", "step 1 (line 7), views: Name at least one view"),
        (
            '"tree: Deep"',
            '"trees"',
            "step 2 (line 11), views, row 2: There is no view named 'trees'. Did you",
        ),
        ('"tree: Deep"', '"tree: deep"', "views, row 2: There is no model named 'deep'. Did you mean Deep?"),
        ('"fit", "tree: Deep"', '"loss", "fit"', "views: The cells that name fit must make one rectangle"),
        ("{train_loss: Deep}", "{__import__('os')}", "step 2 (line 11), text: There is no fact or setting"),
        ("{train_loss: Deep}", "{train_loss.__class__}", "text: There is no fact or setting"),
        ("{train_loss: Deep}", "{train_loss", "text: A { or } has no partner"),
        ("{train_loss: Deep}", "{ones}", "text: {ones} needs a y that is a class"),
        ("{train_loss: Deep}", "x" * 4000, "text: It may have at most 3,000 characters"),
        ('["learning_rate"]', '["max_depth"]', "controls: Every compared model sets max_depth itself"),
        ("[0, 10]", "[0, 51]", "rounds: They must rise, from 0 at least to n_estimators (50) at most"),
        ("[0, 10]", '[0, "ten"]', "rounds, entry 2: It must be a whole number"),
        ("[0, 10]", "[" * 5000, "mine.toml: Its brackets are nested too deeply"),
        ("max_depth = 6", "max_depth = 60", "step 2 (line 11), compare, Deep: max_depth must be"),
        (
            "max_depth = 6",
            "rows = 2000, n_estimators = 500",
            "compare, Deep: rows × n_estimators must be at most",
        ),
        (
            "[settings]\nrows = 30",
            "[points]\nx = [1, 2]\ny = [1]",
            "points: The columns must be equally long",
        ),
        ("[settings]\nrows = 30", '[points]\nx = [1, "b"]', "points, x, entry 2: It must be a number"),
        (
            "[settings]\nrows = 30",
            "[points]\nx1 = [1, 2]\nx2 = [1, nan]\ny = [0, 1]",
            "points: On a plane, every row",
        ),
        ("rows = 30", "a." * 50_000 + "a = 1", "mine.toml, line 5: This name has too many dots"),
        ("rows = 30", "#" * 300_000, "mine.toml: A lesson may be at most 200 kB"),
    ],
    ids=lambda value: value[:24],
)
def test_a_fault_is_named_with_its_place(read, old, new, message):
    with pytest.raises(gb.FileError, match=re.escape(message)):
        read(GOOD.replace(old, new))


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    for path in (tmp_path, tmp_path / "none.toml"):
        with pytest.raises(gb.FileError, match="no such file"):
            read_lesson(path)


SOURCES = [path.read_text(encoding="utf-8") for path in (PLAYGROUND, *COURSE)]
VALUES = (
    "0", "-1", "1e400", "nan", "9" * 30, "true", '""', '"fit"', '"bars:"', "[]", "[[]]", "[1, [2]]",
    '["x", 1]', '{ x = [nan, 1], y = [inf, 0] }',
    "{}", "{ a = {} }", "[{}]", "1979-05-27", '"{}"', '"{:}"', '{ "" = {} }',
)  # fmt: skip


@FUZZING
@given(st.data())
def test_a_damaged_lesson_is_read_or_refused_but_nothing_else(read, data):
    lines = data.draw(st.sampled_from(SOURCES)).splitlines()
    at = data.draw(st.sampled_from([at for at, line in enumerate(lines) if re.match(r'\[|[\w"]+ = ', line)]))
    key = data.draw(
        st.sampled_from([lines[at].split(" = ")[0], "points", "compare", "settings", "node", "step"])
    )
    damage = (
        st.sampled_from(VALUES).map(lambda value: f"{key} = {value}")
        | st.sampled_from(lines)
        | st.text("ab[]{}=\"'.#\\\0η ")
    )
    lines[at] = data.draw(damage)
    with suppress(gb.FileError):
        assert read("\n".join(lines)).steps


def test_the_manual_lists_everything_and_its_example_reads(read):
    manual = DOCS.read_text(encoding="utf-8")
    reference = DOCS.with_name("lesson-reference.md").read_text(encoding="utf-8")
    assert [name for name in (*VIEWS, *FACTS, *KNOBS) if f"`{name}`" not in reference] == []
    example = re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1]
    assert len(read(example).steps) == len(tomllib.loads(example)["step"])
    for script in re.findall(r"```python\n(.*?)```", manual + reference, re.DOTALL):
        exec(script, {})


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).with_name("released").glob("*.toml")), ids=lambda path: path.stem
)
def test_a_released_lesson_still_opens_and_means_the_same(path):
    """These files are as the first release shipped them. Never rewrite them."""
    lesson, written = read_lesson(path), tomllib.loads(path.read_text(encoding="utf-8"))
    assert not lesson.has_exercises
    for step, table in zip(lesson.steps, written["step"], strict=True):
        assert (step.title, step.text) == (table["title"], table["text"].strip())
        for name, knobs in step.models.items():
            given = (
                written.get("settings", {})
                | table.get("settings", {})
                | table.get("compare", {}).get(name, {})
            )
            assert {key: knobs[key] or 0 for key in given} == given
    if path.stem == "1-five-rows":
        assert lesson.steps[3].train()[""].worksheet(0)["new F"][0] == pytest.approx(4.435)
