"""What can be known of the desktop bundle without building it."""

import os
import runpy
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtGui import QImage

import glassboost as gb
from glassboost import extras
from glassboost.kernels import cache, compiler
from glassboost_app.state.document import PROJECT_SUFFIX
from glassboost_app.state.project import MODEL_SUFFIX
from glassboost_app.theme import ICONS
from glassboost_resources.samples import SAMPLES

PACKAGING = Path(__file__).parents[2] / "packaging"
only_on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the installer for Linux")


def load(name):
    return runpy.run_path(str(PACKAGING / f"{name}.py"))


def test_what_is_imported_by_name_is_bundled():
    contents = load("contents")
    bundled = set(contents["own_modules"]())
    homes = {getattr(gb, name).__module__ for name in gb.__all__}
    assert homes - bundled == {each for each in homes if each.startswith("glassboost.estimators.")} != set()
    assert {compiler.__name__, "glassboost_app.plots.offscreen", "glassboost_resources.lessons"} <= bundled
    assert contents["is_wanted"]("glassboost/data/__init__.pyi") and not contents["is_wanted"]("numpy/a.pyi")
    assert contents["is_wanted"]("PySide6/Qt/plugins/platforms/libqoffscreen.so")
    assert not contents["is_wanted"](
        "glassboost-1.dist-info/direct_url.json"
    )  # it names the builder's folder


def test_the_commands_need_nothing_that_is_left_out(tmp_path):
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({load('contents')['LEFT_OUT']}))\n"
        "import glassboost_app.pages.tabs, glassboost_app.cli as cli; sys.exit(cli.main())"
    )
    arguments = ["tune", SAMPLES[2].path, "--target", "species", "--trials", "2", "-o", tmp_path / "m.gbm"]
    result = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert gb.load(tmp_path / "m.gbm").rounds


def test_the_launcher_goes_by_the_programs_name(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["launch", "--help"])
    monkeypatch.syspath_prepend(PACKAGING)
    for program, usage in {"glassboost": "glassboost [", "Glassboost-App.exe": "glassboost-app ["}.items():
        monkeypatch.setattr(sys, "executable", program)
        with pytest.raises(SystemExit):
            runpy.run_path(str(PACKAGING / "launch.py"), run_name="__main__")
        assert f"usage: {usage}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("lacking", "given", "level"),
    [
        ("", {}, "x86-64-v4"),
        ("avx512bw", {}, "x86-64-v3"),
        ("fma", {}, None),
        ("", {"NUMBA_CPU_NAME": "haswell"}, None),
        ("avx512f", {"NUMBA_CPU_NAME": "x86-64-v4"}, None),
    ],
)
def test_shipped_kernels_serve_only_a_processor_that_can_run_them(
    tmp_path, monkeypatch, lacking, given, level
):
    shipped = load("shipped_kernels")
    features = {name: name != lacking for name in shipped["LEVELS"]["x86-64-v4"]}
    shipped["use"].__globals__["get_host_cpu_features"] = lambda: features
    monkeypatch.setattr(cache, "shipped_folder", None)
    monkeypatch.setattr(os, "environ", dict(given))
    (tmp_path / shipped["FOLDER"]).mkdir()
    for _ in ("the program", "its child"):
        cache.shipped_folder = None
        shipped["use"](tmp_path)
        assert cache.shipped_folder == (level and tmp_path / shipped["FOLDER"] / level)
        assert os.environ == (shipped["variables"](level) if level else given)


def test_shipped_kernels_are_read_and_a_damaged_one_is_mended_in_the_users_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "unwritten", {})
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "build"))
    cache.write("kernel", b"shipped")
    cache.mark_warm()
    built = cache.cache_folder()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "user"))
    assert not cache.is_warm()
    monkeypatch.setattr(cache, "shipped_folder", built)
    assert cache.is_warm() and cache.read("kernel") == b"shipped"
    (built / "kernel").write_bytes(b"damaged")
    assert cache.read("kernel") is None
    cache.write("kernel", b"compiled")
    assert cache.read("kernel") == b"compiled" and (built / "kernel").read_bytes() == b"damaged"


def test_the_notices_cover_what_is_bundled_and_no_more():
    text = load("notices")["notices"]([Path(np.__file__), Path(gb.__file__), Path("/nowhere/libodd.so.1")])
    assert f"numpy {version('numpy')}" in text and "NumPy Developers" in text
    assert f"pandas {version('pandas')}" not in text
    assert "PYTHON SOFTWARE FOUNDATION LICENSE" in text and "GNU LESSER GENERAL PUBLIC LICENSE" in text
    assert "libodd.so.1" in text and all(sample.credit in text for sample in SAMPLES)


@pytest.mark.parametrize("suffix", [".ico", ".icns"])
def test_the_logo_becomes_an_icon(qapp, tmp_path, suffix):
    icon = QImage(str(load("icons")["write_icon"](ICONS / "logo.svg", tmp_path / f"icon{suffix}")))
    assert icon.width() >= 256
    assert icon.pixelColor(0, 0).alpha() == 0
    assert icon.pixelColor(icon.width() // 2, icon.height() // 4).name() == "#ffffff"  # the tree's root


@pytest.mark.parametrize(
    "recipe", ["linux/share/glassboost.xml", "windows/glassboost.iss", "glassboost.spec"]
)
def test_each_system_associates_models_and_projects(recipe):
    text = (PACKAGING / recipe).read_text(encoding="utf-8")
    assert MODEL_SUFFIX[1:] in text and PROJECT_SUFFIX[1:] in text


@only_on_linux
def test_installing_and_removing_leave_other_commands_alone(tmp_path):
    bundle, home = shutil.copytree(PACKAGING / "linux", tmp_path / "my $5 apps"), tmp_path / "home"
    shutil.copy(ICONS / "logo.svg", bundle / "share" / "glassboost.svg")
    theirs, ours = home / ".local/bin/glassboost", home / ".local/bin/glassboost-app"
    entry = home / ".local/share/applications/glassboost-app.desktop"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("from pip")

    def install(*options):
        environment = {"HOME": home, "PATH": os.environ["PATH"]}
        subprocess.run([bundle / "install.sh", *options], env=environment, check=True)

    install()
    install()
    lines = [line for line in entry.read_text().splitlines() if line.startswith("Exec=")]
    assert lines == [rf'Exec="{tmp_path}/my \\$5 apps/glassboost-app" %f']
    assert ours.readlink() == bundle / "glassboost-app"
    install("--remove")
    assert not entry.exists() and not ours.is_symlink() and theirs.read_text() == "from pip"


def test_a_missing_extra_is_explained_in_a_bundle(monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setitem(sys.modules, "fastapi", None)
    with pytest.raises(gb.GlassboostError, match=r"needs fastapi, which the desktop bundle leaves out"):
        extras.require("fastapi")


def test_a_file_handed_over_as_an_event_is_opened(tmp_path):
    script = """
import sys
from PySide6.QtCore import QCoreApplication, QSettings, QTimer
from PySide6.QtGui import QFileOpenEvent
from glassboost_app import main, window

def show(self):
    QCoreApplication.sendEvent(QCoreApplication.instance(), QFileOpenEvent("/models/churn.gbm"))

QSettings.setPath(QSettings.Format.NativeFormat, QSettings.Scope.UserScope, sys.argv[1])
window.Window.show = lambda self: QTimer.singleShot(0, lambda: show(self))
window.Window.start = lambda self: print("started")
window.OpenProject.open = lambda self, path: (print(path.name), QCoreApplication.exit())
main.main([])
"""
    environment = os.environ | {"XDG_STATE_HOME": str(tmp_path), "QT_QPA_PLATFORM": "offscreen"}
    command = [sys.executable, "-c", script, tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, env=environment)
    assert result.stdout.split() == ["started", "churn.gbm"], result.stderr


def test_start_adds_pip_to_an_environment_without_it_and_clears_nothing(tmp_path):
    start = runpy.run_path(str(shutil.copy(Path(__file__).parents[2] / "start.py", tmp_path)))
    start["PROGRAMS"].mkdir(parents=True)
    start["PYTHON"].touch()
    (tmp_path / "pyproject.toml").touch()
    commands = []
    start["set_up_python"].__globals__["run"] = lambda *words: commands.append(words[2]) or 0
    start["set_up_python"]("app")
    assert commands == ["ensurepip", "pip"]
