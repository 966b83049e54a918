"""A lesson reads the teacher's own CSV file, and nothing outside its folder."""

import gzip
import re
import sys

import numpy as np
import pytest

import glassboost as gb
from glassboost.teaching import Exercise, StepState, data_key, read_lesson, save_lesson

HOUSES = """Houses sold in May
area;rooms;district;price;sold
50,5;2;north;100;no
61;2;south;130;no
72;3;north;170;yes
80;3;south;180;no
95;4;north;240;yes
110;4;south;260;yes
120;5;north;300;yes
150;5;south;380;yes
"""


@pytest.fixture
def read(tmp_path):
    (folder := tmp_path / "course" / "data").mkdir(parents=True)

    def read_with(
        columns=("area",),
        target="price",
        file="data/houses.csv",
        rows=HOUSES,
        table="",
        step="views = 'tree'",
    ):
        (folder / "houses.csv").write_bytes(rows if isinstance(rows, bytes) else rows.encode())
        own = f"file = '{file}'\ntarget = '{target}'\ncolumns = {list(columns)}\n{table}"
        source = f"format = 1\ntitle = 'Mine'\n[table]\n{own}\n[[step]]\ntitle = 'One'\n{step}\n"
        (path := folder.parent / "mine.toml").write_text(source, "utf-8")
        return read_lesson(path)

    return read_with


def test_one_or_two_columns_of_numbers_are_points(read):
    [step] = read(["Area"], step="views = ['fit', 'table']\nask = 'start'").steps
    assert step.points.train["x"].tolist() == [50.5, 61, 72, 80, 95, 110, 120, 150]
    assert [step.points.label(name) for name in "xy"] == ["x: area", "y: price"]
    assert Exercise(step).check({"start": "220"}).is_all_right

    plane = read(["rooms", "area"], "sold", table="positive = 'no'", step="views = 'fit'").steps[0]
    assert plane.points.traits == {"points", "plane", "classes"} and plane.points.label("y") == "y: sold = no"
    assert plane.points.train.iloc[0].tolist() == [2, 50.5, 1]
    assert plane.train()[""].scores[0, 0] == pytest.approx(np.log(3 / 5))


def test_a_wider_table_keeps_its_names_and_may_hold_rows_out(read):
    columns = ["area", "rooms", "district"]
    [step] = read(columns, table="validation = 0.25", step="views = ['importance', 'fresh_loss']").steps
    toy, trial = step.points, step.train()[""]
    assert list(toy.train) == [*columns, "y"] and (len(toy.train), len(toy.fresh)) == (6, 2)
    assert sorted([*toy.y, *toy.fresh["y"]]) == [100, 130, 170, 180, 240, 260, 300, 380]
    assert trial.curves[1][0] == pytest.approx(((toy.fresh["y"] - toy.y.mean()) ** 2).mean() / 2)
    assert trial.next_tree(0).nodes[0].column in ("area", "rooms")
    coded = read(
        columns, table="missing = [-9]\nkinds = { rooms = 'category' }", rows=HOUSES.replace("61;", "-9;")
    )
    assert coded.steps[0].points.train.iloc[1].isna().tolist() == [True, False, False, False]
    assert coded.steps[0].points.train["rooms"].dtype == "category"
    named_y = read(["y", "rooms", "district"], rows=HOUSES.replace("area", "y")).steps[0].points
    assert named_y.train.iloc[0].tolist() == [50.5, 2, "north", 100]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"columns": ["aera"]},
            "mine.toml, table: The table has no column named 'aera'. Did you mean 'area'?",
        ),
        ({"columns": []}, "table, columns: Name at least one"),
        ({"columns": ["price"]}, "is also the target"),
        ({"file": "data/gone.csv"}, "There is no gone.csv in"),
        ({"rows": HOUSES.replace(";170;", ";;")}, "houses.csv, line 5: The target 'price' is missing"),
        ({"rows": HOUSES.replace(";170;", ";17o;")}, "could not be read as a number: see '17o' in row 5"),
        ({"rows": HOUSES.replace("\n80;", "\n\n8O;")}, "houses.csv: In 'area', 1 value could not be read"),
        ({"rows": HOUSES.replace(";240;", ";2400000000;")}, "line 7: 'price' must be a number up to"),
        (
            {"target": "sold", "rows": HOUSES.replace("180;no", "180;maybe")},
            "line 6: The target 'sold' has a third",
        ),
        ({"target": "sold", "table": "positive = 'si'"}, "The positive class 'si' is not among"),
        ({"table": "positive = 'yes'"}, "does not hold two classes"),
        ({"table": "validation = 0.9"}, "table, validation: It must be a share from 0 to 0.5"),
        ({"table": "decimal = ';'"}, "decimal must be"),
        ({"table": "colums = []"}, "Did you mean columns?"),
        ({"table": "[points]\nx = [1]"}, "either points or a table"),
        ({"step": "views = 'importance'"}, "importance needs fresh rows"),
        (
            {"columns": ["area", "district"], "step": "views = 'fit'"},
            "fit needs data with one or two columns",
        ),
        ({"rows": "area,price\n1,5\n1,6\n1,8\n"}, "must differ"),
        ({"rows": "area,price\n2024-01-01,5\n2024-02-13,6\n2024-03-14,8\n"}, "'area' holds dates"),
        ({"rows": ""}, "houses.csv"),
        ({"rows": "area,price\n" + "1,2\n2,3\n" * 1001}, "has 2,002 rows, and a lesson may have 2,000"),
        ({"rows": "area,price\n" + "1,2\n" * 500_000}, "larger than 2 MB"),
        ({"rows": gzip.compress(HOUSES.encode())}, "is not plain text"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_fault_is_named(read, options, message):
    with pytest.raises(gb.FileError, match=re.escape(message)):
        read(**options)


def test_a_lesson_reads_only_tables_in_its_own_folder(read, tmp_path):
    folder = tmp_path / "course"
    for path in (tmp_path / "outside.csv", folder / ".hidden.csv", folder / "notes.txt"):
        path.write_text(HOUSES)
    names = [
        "../outside.csv",
        "data/../../outside.csv",
        r"..\outside.csv",
        tmp_path / "outside.csv",
        ".hidden.csv",
    ]
    if sys.platform != "win32":  # where a link needs a privilege
        (folder / "link.csv").symlink_to(tmp_path / "outside.csv")
        (folder / "up").symlink_to(tmp_path)
        (folder / "notes.csv").symlink_to(folder / "notes.txt")
        names += ["link.csv", "up/outside.csv", "notes.csv"]
    for name in [*names, "notes.txt", "C:houses.csv"]:
        with pytest.raises(gb.FileError, match=r"table, file: .*(lesson's folder|\.csv or \.tsv file)"):
            read(file=name)
    assert read(file=r"data\houses.csv").tables == (r"data\houses.csv",)


def test_a_copy_takes_its_table_along_and_replaces_no_other(read, tmp_path):
    lesson = read(table="validation = 0.25", step="views = 'fit'")
    [step] = lesson.steps
    edits = {data_key(step.models[""]): step.points.changed(0, y=7)}
    (tmp_path / "usb").mkdir()
    for path in (
        lesson.path.with_name("copy.toml"),
        tmp_path / "usb" / "copy.toml",
        tmp_path / "usb" / "copy.toml",
    ):
        save_lesson(lesson, path, {step: StepState(step, 0, 0, edits=edits)})
        toy = read_lesson(path).steps[0].train()[""].toy
        assert (toy.y[0], len(toy.fresh), toy.label("x")) == (7, 2, "x: area")
        assert (path.parent / "data" / "houses.csv").read_text() == HOUSES

    (other := tmp_path / "usb" / "data" / "houses.csv").write_text("mine")
    with pytest.raises(gb.FileError, match=r"has another data/houses\.csv already"):
        save_lesson(lesson, tmp_path / "usb" / "second.toml", {})
    assert other.read_text() == "mine" and not (tmp_path / "usb" / "second.toml").exists()
