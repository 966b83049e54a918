"""The headless distribution and the extras. `python start.py headless` tests the real wheel."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import glassboost as gb
from glassboost import extras

ROOT = Path(__file__).parents[2]
FULL, HEADLESS = (
    tomllib.loads((ROOT / place / "pyproject.toml").read_text())["project"] for place in (".", "engine")
)
FOR_THE_APP = ("pyqtgraph", "PySide6-Essentials", "tqdm")


def requirements(project, *names):
    listed = project["dependencies"] + [
        each for name in names for each in project["optional-dependencies"][name]
    ]
    return {each for each in listed if not each.startswith(("glassboost", *FOR_THE_APP))}


def test_both_distributions_ask_for_the_same_versions():
    always = ("files", "estimators", "tuning")
    assert HEADLESS["requires-python"] == FULL["requires-python"]
    for added in ((), ("server",), ("dask",), ("all",)):
        assert requirements(HEADLESS, *always, *added) == requirements(FULL, *added)
    for project in (FULL, HEADLESS):
        assert set(extras.EXTRAS.values()) <= project["optional-dependencies"].keys()


def test_every_module_loads_without_the_extras_or_names_one():
    script = f"""
import sys, importlib, pathlib
sys.modules.update(dict.fromkeys({[*extras.EXTRAS, "babel", "tqdm", "threadpoolctl"]}))
import glassboost as gb
root = pathlib.Path(gb.__file__).parent
for path in sorted(root.rglob("*.py")):
    name = ".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__")
    try:
        # These are imported only after `require`.
        if not name.startswith(("glassboost.training.cluster.", "glassboost.server.web")):
            importlib.import_module(name)
    except gb.MissingExtraError:
        pass
for name in gb.__all__:
    try:
        getattr(gb, name)
    except gb.MissingExtraError:
        print(name)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    estimators = {"GlassboostClassifier", "GlassboostRanker", "GlassboostRegressor"}
    assert set(result.stdout.split()) == {"read_table", "predict_file", "load_project", *estimators}


GIT = {"url": "https://example.org/g.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}}
FOLDER, WHEEL = {"url": "file:///g", "dir_info": {}}, {"url": "file:///g.whl", "archive_info": {}}


@pytest.mark.parametrize(
    ("installed", "wanted"),
    [
        ({}, ".[server]"),
        ({"glassboost": FOLDER}, ".[server]"),
        ({"glassboost": GIT}, "glassboost[server] @ git+https://example.org/g.git@abc"),
        ({"glassboost": GIT | {"url": "file:///g"}}, "glassboost[server] @ git+file://localhost/g@abc"),
        ({"glassboost": FOLDER, "glassboost-headless": WHEEL}, ".[server]"),
        ({"glassboost-headless": None}, "./engine[server]"),
        ({"glassboost-headless": FOLDER}, "./engine[server]"),
        ({"glassboost-headless": WHEEL}, "glassboost-headless[server] @ file:///g.whl"),
        (
            {"glassboost-headless": GIT | {"subdirectory": "engine"}},
            "glassboost-headless[server] @ git+https://example.org/g.git@abc#subdirectory=engine",
        ),
    ],
)
def test_the_command_suits_how_it_was_installed(installed, wanted, tmp_path, monkeypatch):
    for name, origin in installed.items():
        (folder := tmp_path / f"{name.replace('-', '_')}-1.dist-info").mkdir()
        (folder / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        if origin:
            (folder / "direct_url.json").write_text(json.dumps(origin))
    find = extras.metadata.distributions
    monkeypatch.setattr(extras.metadata, "distributions", lambda name: find(name=name, path=[str(tmp_path)]))
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(gb.MissingExtraError) as caught:
        extras.require("uvicorn")
    assert str(caught.value).endswith(f'pip install "{wanted}"')


def test_another_missing_module_is_not_blamed_on_an_extra():
    with pytest.raises(ModuleNotFoundError) as caught:
        extras.require("no_such_package")
    assert not isinstance(caught.value, gb.MissingExtraError)
