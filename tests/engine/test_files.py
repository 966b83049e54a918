import errno
import os
import sys
from contextlib import ExitStack

import pytest

import glassboost as gb
from glassboost import FileError
from glassboost.data.read_options import SUFFIXES
from glassboost.data.writing import write_table
from glassboost.files import atomic_write, check_output


def test_replaces_the_file_and_leaves_nothing_else(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    path.chmod(0o600)
    mode = path.stat().st_mode
    with atomic_write(path) as temporary:
        temporary.write_text("new")
        assert path.read_text() == "old"
    assert (path.read_text(), path.stat().st_mode) == ("new", mode)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(OSError(errno.ENOSPC, "No space left on device"), FileError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failure_keeps_the_old_file(tmp_path, fault, raised):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(raised), atomic_write(path) as temporary:
        temporary.write_text("half")
        raise fault
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(("name", "cause"), [("no/such.csv", "does not exist"), (".", "folder")])
def test_a_bad_place_is_named(tmp_path, name, cause):
    with pytest.raises(FileError, match=cause), atomic_write(tmp_path / name):
        pass


@pytest.mark.skipif(sys.platform != "win32", reason="Elsewhere, an open file can be replaced.")
def test_a_file_that_is_open_elsewhere_is_named_before_the_work_or_after(tmp_path):
    path, advice = tmp_path / "東京.csv", "open in another program, such as Excel. Close it"
    path.write_text("old")
    with path.open(), pytest.raises(FileError, match=advice):
        check_output(path)
    with ExitStack() as excel, pytest.raises(FileError, match=advice), atomic_write(path) as temporary:
        temporary.write_text("new")
        excel.enter_context(path.open())
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]
    check_output(path)


def test_a_read_only_file_is_named_before_the_work(tmp_path, monkeypatch):
    path = tmp_path / "out.csv"
    path.write_text("old")
    path.chmod(0o444)
    if os.access(path, os.W_OK):  # root may write to any file
        monkeypatch.setattr(os, "access", lambda file, mode: bool(file.stat().st_mode & 0o200))
    with pytest.raises(FileError, match="read-only"):
        check_output(path)


@pytest.fixture(scope="module")
def writers(mixed_table, tmp_path_factory):
    frame, source = mixed_table(100), tmp_path_factory.mktemp("source") / "rows.csv"
    frame.to_csv(source, index=False)
    model = gb.train(frame, "y", n_estimators=2)
    return {
        "model": model.save,
        "project": gb.Project(gb.Plan(gb.Table.read(source))).save,
        "sql": lambda path: gb.export(model, path, "sql"),
        "xgboost": lambda path: gb.export(model, path, "xgboost"),
        "table": lambda path: write_table(frame, path),
        "scores": lambda path: gb.predict_file(model, source, path),
    }


@pytest.mark.parametrize("writer", ["model", "project", "sql", "xgboost"])
def test_nothing_takes_the_place_of_a_table_whatever_its_name(writers, tmp_path, writer):
    tables = {f"rows{suffix}": "x,y\n1,2\n" for suffix in (*SUFFIXES, "2.CSV", ".2024", "")}
    tables |= {"records.json": '[{"x": 1}]', "columns.json": '{"x": {"0": 1}}'}
    for name, text in tables.items():
        (tmp_path / name).write_text(text)
        with pytest.raises(FileError, match="table"):
            writers[writer](tmp_path / name)
    with pytest.raises(FileError, match="a table's name"):
        writers[writer](tmp_path / "new.csv")
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == tables


@pytest.mark.skipif(sys.platform == "win32", reason="Making a link takes a privilege there.")
def test_a_link_to_a_table_is_a_table(writers, tmp_path):
    (tmp_path / "rows.txt").write_text("x,y\n")
    for target in ("rows.txt", "new.csv"):
        (link := tmp_path / f"{target}.gbm").symlink_to(target)
        with pytest.raises(FileError, match="table"):
            writers["model"](link)


@pytest.mark.parametrize("name", ["out", "out.txt"])
def test_under_a_neutral_name_each_kind_replaces_only_its_own(writers, tmp_path, name):
    path, kinds = tmp_path / name, {"sql": "export", "xgboost": "export", "scores": "table"}
    for first, write_first in writers.items():
        for second, write_second in writers.items():
            path.write_bytes(b"")  # as tempfile hands it over
            write_first(path)
            if kinds.get(first, first) == kinds.get(second, second):
                write_second(path)
                continue
            before = path.read_bytes()
            with pytest.raises(FileError, match="would replace"):
                write_second(path)
            assert path.read_bytes() == before


def test_a_damaged_or_edited_file_under_its_usual_name_is_replaced(writers, tmp_path):
    for writer, name in {"model": "m.gbm", "project": "p.gbp", "sql": "q.sql"}.items():
        (tmp_path / name).write_bytes(b"-- changed")
        writers[writer](tmp_path / name)
        assert (tmp_path / name).read_bytes() != b"-- changed"
    (tmp_path / "x.json").write_bytes(b'{"learner": -- changed')  # any other .json may be a table
    writers["xgboost"](tmp_path / "x.json")
    assert b"changed" not in (tmp_path / "x.json").read_bytes()
