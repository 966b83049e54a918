"""Run Glassboost's Windows build under Wine, or its ARM build under QEMU, from Linux on x86-64.

Run it with the Python in .venv, after `python start.py test`. It needs micromamba, for the other platform's
Python, and the Debian packages that it names when they are missing. Its files go in build/platforms.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "build" / "platforms"
# A copy of the sources and its wheel, so that editing the project does not disturb a long run.
SNAPSHOT, WHEELS = WORK / "snapshot", WORK / "wheels"
SAME_RESULTS = SNAPSHOT / "packaging" / "same_results.py"
UV = (sys.executable, "-m", "uv", "--quiet")
PYTHON_VERSION = "3.12"
TEST_SECONDS = 900  # for one test, which may have to compile every kernel

WINE_PACKAGES = {
    "wine": "/usr/bin/wine",
    "wine64": "/usr/lib/wine/wine64",
    "gcc-mingw-w64-x86-64-win32": "/usr/bin/x86_64-w64-mingw32-gcc",
    "fonts-inter": "/usr/share/fonts/opentype/inter",
}
QEMU_PACKAGES = {
    "qemu-user-static": "/usr/bin/qemu-aarch64-static",
    "libc6-arm64-cross": "/usr/aarch64-linux-gnu/lib/libc.so.6",
    "libstdc++6-arm64-cross": "/usr/aarch64-linux-gnu/lib/libstdc++.so.6",
}
WINE_QT = "PySide6-Essentials==6.8.3"  # 6.12 needs the ICU that comes with Windows, which Wine 8 lacks
WINE_VARIABLES = {
    "WINEPREFIX": str(WORK / "wine"),
    "WINEDEBUG": "-all",
    # Microsoft's C runtime comes with Python, and its OpenMP with scikit-learn; Wine's ignores thread limits.
    # The others would ask for downloads, or wait after a crash.
    "WINEDLLOVERRIDES": "ucrtbase,vcomp140=n,b;mscoree=;mshtml=;winedbg.exe=;winemenubuilder.exe=",
    # Wine passes Qt's variables on only under this prefix. Qt's plugin for Windows aborts in Wine 8.
    "WINEQT_QPA_PLATFORM": "offscreen",
    "WINEQT_QPA_FONTDIR": "Z:" + WINE_PACKAGES["fonts-inter"],
}


def run(*command: object, **variables: str) -> tuple[int, str]:
    """Run a command in the snapshot, and return its exit status and the output that it showed."""
    words, lines = [str(word) for word in command], []
    print("+", *words, flush=True)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | variables
    # Under Wine, Python does not start if its output is a file.
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(words, cwd=SNAPSHOT, env=environment, errors="replace", **pipes) as process:
        for line in process.stdout:
            lines.append(line)
            print(line, end="", flush=True)
    return process.returncode, "".join(lines)


def must_run(*command: object, **variables: str) -> None:
    if status := run(*command, **variables)[0]:
        sys.exit(f"That command failed with the status {status}.")


def require(packages: dict[str, str]) -> None:
    """End with advice unless micromamba and these Debian packages, each known by a file, are installed."""
    if not shutil.which("micromamba"):
        sys.exit("This needs micromamba on the PATH.")
    if missing := [name for name, file in packages.items() if not Path(file).exists()]:
        sys.exit(f"First run: apt-get install --no-install-recommends {' '.join(missing)}")


def take_snapshot(project: str = ".") -> None:
    """Copy the files that Git does not ignore, and build the wheel of the project in this folder of them."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for folder in (SNAPSHOT, WHEELS):
        shutil.rmtree(folder, ignore_errors=True)
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (SNAPSHOT / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, SNAPSHOT / name)
    must_run(*UV, "build", "--python", sys.executable, "--wheel", "--out-dir", WHEELS, project)


def create_python(folder: Path, platform: str) -> None:
    if not folder.exists():
        options = ("--yes", "--quiet", "--channel", "conda-forge", "--platform", platform)
        must_run("micromamba", "create", "--prefix", folder, *options, f"python={PYTHON_VERSION}")


def install(packages: Path, platform: str, extras: str, *more: str) -> None:
    """Install the snapshot's wheel and its dependencies for another platform."""
    target = ("--target", packages, "--python-platform", platform, "--python-version", PYTHON_VERSION)
    wheel = next(WHEELS.glob("*.whl"))
    options = ("--only-binary", ":all:", "--reinstall-package", wheel.name.partition("-")[0])
    must_run(*UV, "pip", "install", "--python", sys.executable, *target, *options, f"{wheel}{extras}", *more)


def windows_python(name: str, extras: str, *more: str) -> Path:
    """Set up a Python for Windows with Glassboost in it, and return its program."""
    folder = WORK / name
    create_python(folder, "win-64")
    packages = folder / "Lib" / "site-packages"
    install(packages, "x86_64-pc-windows-msvc", extras, WINE_QT, *more)
    # Wine 8 aborts in both of these, and Python can do without them.
    (folder / "DLLs" / "_wmi.pyd").unlink(missing_ok=True)
    (packages / "wine.pth").write_text("import _winapi; vars(_winapi).pop('CopyFile2', None)\n")
    return folder / "python.exe"


@contextmanager
def wine_running() -> Iterator[None]:
    """Keep Wine's services running, as Windows 10, for the length of the block."""
    prefix = Path(WINE_VARIABLES["WINEPREFIX"])
    prefix.mkdir(exist_ok=True)

    def quietly(*command: str) -> None:  # the services would hold a pipe open
        silence = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(command, env=os.environ | WINE_VARIABLES, **silence)

    quietly("wineserver", "--persistent")
    try:
        quietly("wine", "winecfg", "-v", "win10")
        # Packages that are written in Rust take random numbers from a library that Wine 8 lacks.
        exports, library = prefix / "exports.def", prefix / "drive_c/windows/system32/bcryptprimitives.dll"
        exports.write_text("LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
        must_run("x86_64-w64-mingw32-gcc", "-shared", "-nostdlib", "-Wl,-e,0", "-o", library, exports)
        yield
    finally:
        quietly("wineserver", "--kill")  # only the one of this prefix


def run_tests(python: Path, names: list[str]) -> list[str]:
    """Run these tests under Wine, and return those that failed. After a crash, go on with the next file."""
    waiting, failed = [], []
    for name in names:
        found = sorted(path.relative_to(SNAPSHOT).as_posix() for path in (SNAPSHOT / name).rglob("test_*.py"))
        waiting += found or [name]
    waiting = list(dict.fromkeys(waiting))
    options = ("-v", "-rfEs", "--instafail", "--tb=short", "--continue-on-collection-errors")
    while waiting:
        command = (python, "-m", "pytest", *options, f"--timeout={TEST_SECONDS}", *waiting)
        status, output = run("wine", *command, **WINE_VARIABLES)
        output = re.sub(r"wine: .*\n", "", output)  # its remarks land between a test's name and its result
        failed += re.findall(r"^(tests/.+?) (?:FAILED|ERROR)\b", output, re.MULTILINE)
        failed += re.findall(r"^_+ ERROR collecting (\S+)", output, re.MULTILINE)
        begun = re.findall(r"^(tests/\S+\.py)::", output, re.MULTILINE)
        if not begun or re.search(r"^=+ .* in [\d.]+s.* =+$", output, re.MULTILINE):  # pytest's last line
            return failed or [f"pytest ended with the status {status}"] * bool(status)
        failed.append(f"{begun[-1]} crashed or hung")
        waiting = [name for name in waiting if name.partition("::")[0] not in begun]
    return failed


def results_here() -> Path:
    """Run the comparison's job with this Python, and return the folder of its results."""
    must_run(sys.executable, SAME_RESULTS, WORK / "linux-results", PYTHONPATH=str(SNAPSHOT / "engine"))
    return WORK / "linux-results"


def check_windows(tests: list[str]) -> None:
    require(WINE_PACKAGES)
    take_snapshot()
    python = windows_python("windows", "[test]", "pytest-instafail", "pytest-timeout")
    with wine_running():
        if not tests:
            must_run("wine", python, SAME_RESULTS, WORK / "windows-results", results_here(), **WINE_VARIABLES)
        if failed := run_tests(python, tests or ["tests/engine", "tests/app"]):
            sys.exit("\n".join(["These failed under Wine:", *failed]))


def check_windows_bundle() -> None:
    require(WINE_PACKAGES)
    take_snapshot()
    python, dist = windows_python("windows-bundle", "", "pyinstaller>=6.16"), WORK / "dist"
    places = ("--workpath", WORK / "pyinstaller", "--distpath", dist)
    with wine_running():
        build = (python, "-m", "PyInstaller", "--noconfirm", *places, "packaging/glassboost.spec")
        # A conda Python keeps the libraries of its own modules there, which PyInstaller seeks on the PATH.
        must_run("wine", *build, WINEPATH=f"Z:{python.parent / 'Library' / 'bin'}", **WINE_VARIABLES)
        program = dist / "Glassboost" / "glassboost.exe"
        shutil.copy(
            python.parent / "ucrtbase.dll", program.parent
        )  # Wine's own lacks functions that numpy uses
        must_run(sys.executable, "packaging/try_bundle.py", "wine", program, **WINE_VARIABLES)


def check_arm() -> None:
    require(QEMU_PACKAGES)
    take_snapshot("engine")  # the headless wheel, since Qt for ARM needs a newer glibc than Debian 12 has
    folder = WORK / "arm"
    create_python(folder, "linux-aarch64")
    install(folder / "lib" / f"python{PYTHON_VERSION}" / "site-packages", "aarch64-manylinux_2_34", "")
    python = ("qemu-aarch64-static", "-cpu", "neoverse-n1", folder / "bin" / f"python{PYTHON_VERSION}")
    job = (SAME_RESULTS, WORK / "arm-results", results_here())
    must_run(*python, *job, QEMU_LD_PREFIX="/usr/aarch64-linux-gnu")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    tasks = parser.add_subparsers(required=True)
    windows = tasks.add_parser("windows", help="compare the engine's results, and run the tests, under Wine")
    windows.add_argument("tests", nargs="*", help="run only these folders, files or tests")
    windows.set_defaults(check=check_windows)
    bundle = tasks.add_parser("windows-bundle", help="build the bundle and run its commands under Wine")
    bundle.set_defaults(check=check_windows_bundle)
    tasks.add_parser("arm", help="compare the engine's results under QEMU").set_defaults(check=check_arm)
    options = vars(parser.parse_args())
    options.pop("check")(**options)


if __name__ == "__main__":
    main()
