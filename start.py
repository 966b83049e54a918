"""Set Glassboost up in .venv, then open it, test it or lint it.

python start.py [FILE] [--target COLUMN] [--train]
python start.py test [pytest's arguments]
python start.py lowest [pytest's arguments]
python start.py headless
python start.py lint
"""

from __future__ import annotations

import ctypes
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")

INSTALLERS = {
    "apt-get": ["install", "-y", "--no-install-recommends"],
    "dnf": ["install", "-y"],
    "pacman": ["-S", "--needed", "--noconfirm"],
}
# What Qt's wheels expect of Linux, with the package that holds it under each installer above.
LIBRARIES = {
    "libEGL.so.1": ("libegl1", "libglvnd-egl", "libglvnd"),
    "libGL.so.1": ("libgl1", "libglvnd-glx", "libglvnd"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus-libs", "dbus"),
    "libfontconfig.so.1": ("libfontconfig1", "fontconfig", "fontconfig"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2", "glib2"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon", "libxkbcommon"),
}
WINDOW_LIBRARIES = {
    "libX11-xcb.so.1": ("libx11-xcb1", "libX11-xcb", "libx11"),
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm", "xcb-util-wm"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms", "xcb-util-keysyms"),
    "libxcb-randr.so.0": ("libxcb-randr0", "libxcb", "libxcb"),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb", "libxcb"),
    "libxcb-sync.so.1": ("libxcb-sync1", "libxcb", "libxcb"),
    "libxcb-xfixes.so.0": ("libxcb-xfixes0", "libxcb", "libxcb"),
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11", "libxkbcommon-x11"),
}
FONT = ("fonts-inter", "rsms-inter-fonts", "inter-font")


def run(*command: object, cwd: Path | None = ROOT) -> int:
    words = [str(word) for word in command]
    print("+", *words, flush=True)
    return subprocess.call(words, cwd=cwd)


def can_load(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def install_system_packages(packages: list[tuple[str, str, str]]) -> bool:
    for position, (installer, options) in enumerate(INSTALLERS.items()):
        if shutil.which(installer):
            sudo = ["sudo"] if os.geteuid() and shutil.which("sudo") else []
            if installer == "apt-get":
                run(*sudo, installer, "update")
            return run(*sudo, installer, *options, *sorted({names[position] for names in packages})) == 0
    return False


def set_up_linux(needs_window: bool) -> None:
    wanted = LIBRARIES | (WINDOW_LIBRARIES if needs_window else {})
    missing = [library for library in wanted if not can_load(library)]
    has_font = any(Path("/usr/share/fonts").rglob("*.[ot]tf"))
    if has_font and not missing:
        return
    print("Qt needs some system packages. Installing them may ask for your password.", flush=True)
    if not install_system_packages([*(wanted[library] for library in missing), FONT]):
        print("Install these with your package manager:", ", ".join(missing or ["a font"]), file=sys.stderr)


def create_venv() -> None:
    command = (sys.executable, "-m", "venv", "--clear", VENV)
    if run(*command) == 0:
        return
    # Debian and Ubuntu ship Python without the part of venv that installs pip.
    package = f"python3.{sys.version_info.minor}-venv"
    if not (shutil.which("apt-get") and install_system_packages([(package, "", "")]) and run(*command) == 0):
        sys.exit(f"Could not create {VENV}.")


def set_up_python(extra: str) -> None:
    """Install the project, unless this pyproject.toml has been installed here already."""
    has_pip = PYTHON.exists() and shutil.which("pip", path=PROGRAMS)
    # An environment that uv made has no pip, and may hold the user's own packages.
    if not (has_pip or (PYTHON.exists() and run(PYTHON, "-m", "ensurepip", "--default-pip") == 0)):
        create_venv()
    stamp = VENV / f"installed-{extra}"
    wanted = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if not stamp.exists() or stamp.read_text() != wanted:
        if run(PYTHON, "-m", "pip", "install", "-e", "." if extra == "app" else f".[{extra}]"):
            sys.exit("pip could not install Glassboost; its message is above.")
        stamp.write_text(wanted)


def test_lowest_versions(arguments: list[str]) -> int:
    """Test an installed wheel, with each dependency at the lowest version that pyproject.toml allows.

    By default this runs only the main job, which needs none of the libraries that other tests compare with.
    """
    uv = (PYTHON, "-m", "uv", "--quiet")
    with tempfile.TemporaryDirectory() as folder:
        venv, wheels, pins = (Path(folder, name) for name in ("venv", "wheels", "pins.txt"))
        python = venv / PYTHON.relative_to(VENV)
        options = ("--python", python, "--only-binary", ":all:")
        lowest = ("--resolution", "lowest-direct", "--extra", "all")
        tools = ("-r", "pyproject.toml", "--extra", "test") if arguments else ("pytest", "pytest-qt")
        for command in (
            ("venv", "--python", PYTHON, venv),
            ("build", "--python", python, "--wheel", "--out-dir", wheels),
            ("pip", "compile", *options, *lowest, "pyproject.toml", "--output-file", pins),
            ("pip", "install", *options, "-r", pins, *tools),
            ("pip", "install", *options, "--no-index", "--find-links", wheels, "glassboost"),
        ):
            if run(*uv, *command):
                sys.exit("uv could not install the lowest versions; its message is above.")
        # With -I, Python cannot find the sources in place of the wheel.
        return run(python, "-I", "-m", "pytest", *(arguments or ["tests/app/test_main_job.py"]))


def test_headless() -> int:
    """Check that the headless wheel, alone in an environment, gives the same results as the full install."""
    uv = (PYTHON, "-m", "uv", "--quiet")
    with tempfile.TemporaryDirectory() as folder:
        venv, wheels, pins, full, own = (
            Path(folder, name) for name in ("venv", "dist", "pins", "full", "own")
        )
        python, job = venv / PYTHON.relative_to(VENV), ROOT / "tests" / "engine" / "headless_job.py"
        # With the same versions, results can be compared exactly, and the compiled kernels are shared.
        pins.write_bytes(
            subprocess.check_output([*uv[:-1], "pip", "freeze", "--exclude-editable", "-p", PYTHON])
        )
        for command in (
            ("venv", "--python", PYTHON, venv),
            ("build", "--python", python, "--out-dir", wheels, "engine"),  # an sdist, and a wheel from that
        ):
            if run(*uv, *command):
                sys.exit("uv could not build the headless wheel; its message is above.")
        if run(*uv, "pip", "install", "--python", python, "--constraint", pins, *wheels.glob("*.whl")):
            sys.exit("uv could not install the headless wheel; its message is above.")
        return run(PYTHON, job, full) or run(python, "-I", job, own, full)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 (this script meets whichever Python the user has)
        sys.exit("Glassboost needs Python 3.11 or later.")
    if arguments in (["-h"], ["--help"]):
        print(__doc__)
        return 0
    task = arguments.pop(0) if arguments[:1] in (["test"], ["lowest"], ["headless"], ["lint"]) else "app"
    if sys.platform == "linux" and task not in ("headless", "lint"):
        set_up_linux(needs_window=task == "app")
    set_up_python("test" if task in ("lowest", "headless") else task)
    if task == "test":
        return run(PYTHON, "-m", "pytest", *arguments)
    if task == "lowest":
        return test_lowest_versions(arguments)
    if task == "headless":
        return test_headless()
    if task == "lint":
        checks = [("ruff", "check"), ("ruff", "format", "--check"), ("mypy",), ("lint-imports",)]
        return max(abs(run(PROGRAMS / program, *options)) for program, *options in checks)
    return run(PYTHON, "-m", "glassboost_app.main", *arguments, cwd=None)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
