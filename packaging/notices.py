"""The third-party notices, made from what the bundle really holds."""

import csv
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib.metadata import Distribution, distributions
from pathlib import Path

from glassboost_resources.samples import SAMPLES

LICENCES = Path(__file__).parent / "licences"
LICENCE_FILE = re.compile(r"\.dist-info/(licenses/|.*(licen[cs]e|copying|notice))", re.IGNORECASE)
QT = (
    "Qt and PySide6 are used, unchanged, under the GNU Lesser General Public License 3.0, which follows. "
    "They are separate shared libraries in this bundle, and you may replace them with your own builds. "
    "Their source is at https://code.qt.io, and the work of others within Qt is credited at "
    "https://doc.qt.io/qt-6/licenses-used-in-qt.html."
)


def notices(sources: Iterable[Path]) -> str:
    """`sources` are the files that went into the bundle, where they lay on the computer that built it."""
    left = {path.as_posix(): path for path in sources}
    packages = []
    for each in sorted(distributions(), key=lambda each: each.name.lower()):
        held = left.keys() & _files(each)
        left = {name: path for name, path in left.items() if name not in held}
        if (held and each.name != "glassboost") or each.name == "pyinstaller":  # whose loader starts it all
            packages.append(each)
    libraries = sorted(path for name, path in left.items() if re.search(r"\.(so[.\d]*|dll|dylib)$", name))
    sections = [
        ("Third-party notices", "Glassboost's desktop bundle includes the following work of others."),
        ("Sample tables", "\n".join(f"{sample.title}: {sample.credit}" for sample in SAMPLES)),
        (f"Python {platform.python_version()}", _python_licence()),
        *map(_package, packages),
        ("Qt", "\n\n".join([QT, *map(_read, sorted(LICENCES.iterdir(), reverse=True))])),
        *_system_libraries(libraries),
    ]
    return "\n\n".join(f"{'=' * 79}\n{title}\n{'=' * 79}\n\n{text.strip()}\n" for title, text in sections)


def _files(package: Distribution) -> set[str]:
    """Many times as fast as `package.files`, which looks at each file."""
    folder = Path(str(package.locate_file(""))).as_posix()
    return {
        f"{folder}/{row[0]}" for row in csv.reader((package.read_text("RECORD") or "").splitlines()) if row
    }


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


def _python_licence() -> str:
    """Windows keeps it beside the program, and the others with the standard library. conda may rename it."""
    folder = Path(sys.base_prefix if sys.platform == "win32" else sysconfig.get_path("stdlib"))
    return _read(min(folder.glob("LICENSE*.txt"), default=folder / "LICENSE.txt"))


def _package(package: Distribution) -> tuple[str, str]:
    fields = ("License-Expression", "License", "Home-page", "Project-URL")
    parts = ["\n".join(f"{name}: {value}" for name in fields for value in package.metadata.get_all(name, ()))]
    for file in package.files or ():
        if LICENCE_FILE.search(file.as_posix()):
            parts.append(f"--- {'/'.join(file.parts[1:])} ---\n\n{_read(Path(str(file.locate())))}")
    return f"{package.name} {package.version}", "\n\n".join(parts)


def _system_libraries(libraries: list[Path]) -> Iterator[tuple[str, str]]:
    """Each with the copyright file of its Debian package. Elsewhere they can only be named."""
    owned: dict[str, list[str]] = {}
    owners = _debian_packages(libraries)
    for library in libraries:
        if "lib-dynload" not in library.parts and not library.name.startswith("libpython"):
            owned.setdefault(owners.get(_tail(library), ""), []).append(library.name)
    shared = set()
    for package, names in sorted(owned.items()):
        terms = Path("/usr/share/doc", package, "copyright")
        text = _read(terms) if package and terms.exists() else "The build found no licence text for these."
        shared |= set(re.findall(r"/usr/share/common-licenses/[\w.+-]*\w", text))
        yield f"System libraries: {', '.join(names)}", text
    yield from ((name, _read(Path(name))) for name in sorted(shared) if Path(name).exists())


def _debian_packages(libraries: list[Path]) -> dict[str, str]:
    if not (libraries and shutil.which("dpkg-query")):
        return {}
    command = ["dpkg-query", "--search", *(f"*/{_tail(library)}" for library in libraries)]
    lines = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    return {_tail(Path(line.rpartition(": ")[2])): line.partition(":")[0] for line in lines}


def _tail(library: Path) -> str:
    """Without the start of its path, since /lib and /usr/lib are one folder under two names."""
    return f"{library.parent.name}/{library.name}"
