import json
import signal
import subprocess
import sys
from contextlib import suppress
from random import Random
from zipfile import ZipFile

import pytest

import glassboost as gb
from glassboost.project.archive import new_archive

ODD = [
    None,
    True,
    -1,
    0,
    1,
    2,
    7,
    10**12,
    0.5,
    float("nan"),
    "",
    "x",
    "spend",
    "exact",
    "paused",
    [],
    [0],
    {},
]


@pytest.fixture
def path(project, tmp_path):
    project.save(tmp_path / "shop.gbp")
    return tmp_path / "shop.gbp"


def members_of(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def use(members, path):
    """Write them with a true checksum, and do all that a user could. Only our own errors may come."""
    with new_archive(path) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    try:
        project = gb.load_project(path)
    except gb.FileError:
        return False
    for saved in project.runs[:2]:
        with suppress(gb.GlassboostError):
            run = saved.reopen()
            run.inspect(run.rounds, 1)
            next(run.fork(2, n_estimators=3))
    with suppress(gb.GlassboostError):
        project.plan.dataset()
        for saved in project.runs[1:2]:
            gb.as_python(saved, project=path)
    return True


def places_in(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places_in(value[key])


def test_a_cut_or_changed_byte_is_noticed(path):
    whole, dice = path.read_bytes(), Random(0)
    for at in [*range(60), *dice.sample(range(len(whole)), 40), len(whole) - 1]:
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(gb.FileError, match=r"not a Glassboost project|damaged|newer"):
                gb.load_project(path)


def test_a_newer_format_a_model_and_a_missing_file_are_named(path, project):
    path.write_bytes(path.read_bytes().replace(b"Glassboost project\n\2", b"Glassboost project\n\3"))
    with pytest.raises(gb.FileError, match="format 3, from a newer Glassboost"):
        gb.load_project(path)
    project.runs[0].model.save(path.with_suffix(".gbm"))
    path.with_suffix(".gbm").replace(path)
    with pytest.raises(gb.FileError, match="not a Glassboost project"):
        gb.load_project(path)
    with pytest.raises(gb.FileError, match="Cannot read"):
        gb.load_project(path.with_name("absent.gbp"))


def test_altered_contents_open_or_get_our_own_error(path, tries=120):
    members, dice, opened = members_of(path), Random(0), []
    for _ in range(tries):
        contents = json.loads(members["project.json"])
        holder, key = dice.choice(list(places_in(contents)))
        holder[key] = dice.choice(ODD)
        if dice.random() < 0.1:
            del holder[key]
        opened.append(use(members | {"project.json": json.dumps(contents)}, path))
    assert any(opened) and not all(opened)


def test_altered_formulas_and_filters_open_or_get_our_own_error(shaped_project, tmp_path, tries=100):
    shaped_project.save(path := tmp_path / "shaped.gbp")
    members, dice, opened = members_of(path), Random(0), []
    for _ in range(tries):
        contents = json.loads(members["project.json"])
        plan, name = dice.choice(contents["plans"]), dice.choice(["formulas", "where", "keep"])
        holder, key = dice.choice([(plan, name), *places_in(plan[name])])
        holder[key] = dice.choice([*ODD, "town + 1", "lost", "(" * 500, "spend > 1"])
        if dice.random() < 0.1:
            del holder[key]
        opened.append(use(members | {"project.json": json.dumps(contents)}, path))
    assert any(opened) and not all(opened)


@pytest.mark.parametrize(
    "text, message",
    [
        ("year(joined", "not a valid project: In the formula 'year', at character"),
        ("year(born)", "In the formula 'year', at character 6: There is no column named 'born'"),
        ("month(joined)", "Run 1 has other formulas or filters than its plan"),
    ],
)
def test_a_damaged_formula_is_named(shaped_project, tmp_path, text, message):
    shaped_project.save(path := tmp_path / "shaped.gbp")
    members = members_of(path)
    members["project.json"] = members["project.json"].replace(b"year(joined)", text.encode())
    assert not use(members, path)
    with pytest.raises(gb.FileError, match=message):
        gb.load_project(path)


def test_altered_tables_and_splits_open_or_get_our_own_error(path, tries=80):
    members, dice, opened = members_of(path), Random(0), []
    for _ in range(tries):
        name = dice.choice([name for name in members if name.endswith(".arrow")])
        content = bytearray(members[name])
        content[dice.randrange(len(content))] = dice.randrange(256)
        opened.append(use(members | {name: bytes(content)}, path))
    assert any(opened) and not all(opened)


SAVE = """
import os, resource, signal, sys
import glassboost as gb
from glassboost.project import writing

project = gb.load_project(sys.argv[1])
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
size = os.path.getsize(sys.argv[1])
for room in (10, size // 10, size // 2, size - 30):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, -1))
    try:
        project.save(sys.argv[1])
    except gb.FileError as error:
        print(error, len(os.listdir(os.path.dirname(sys.argv[1]))), flush=True)
writing.model_bytes = lambda _: os.kill(os.getpid(), signal.SIGKILL)
project.save(sys.argv[1])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It has no limit on a file's size.")
def test_a_full_disk_or_a_kill_leaves_the_old_file_whole(path):
    before, files = path.read_bytes(), len(list(path.parent.iterdir()))
    result = subprocess.run([sys.executable, "-c", SAVE, path], capture_output=True, text=True, timeout=120)
    assert result.stdout.splitlines() == [f"Cannot write {path}: File too large. {files}"] * 4, result.stderr
    assert result.returncode == -signal.SIGKILL and path.read_bytes() == before
