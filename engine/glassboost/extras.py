"""Importing the optional packages, which are installed as extras.

Every import of one happens inside `optional_imports`, which turns its absence into an error that gives the
install command. pyarrow is used in so many places that it has stand-ins, `pa` and `pc`, which import it on
first use. A module that the base install needs must not touch them while it loads, even in an annotation.
"""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module, metadata
from typing import TYPE_CHECKING, Any

from glassboost.errors import MissingExtraError

# The extra of glassboost-headless that has each package, by the name that is imported.
EXTRAS = {
    **dict.fromkeys(("pyarrow", "chardet", "pyreadstat", "python_calamine", "xlsxwriter"), "files"),
    **dict.fromkeys(("sklearn", "scipy", "threadpoolctl"), "estimators"),
    "optuna": "tuning",
    **dict.fromkeys(("fastapi", "starlette", "uvicorn"), "server"),
    **dict.fromkeys(("dask", "distributed"), "dask"),
    "shap": "all",
}
_FOLDERS = {"glassboost": ".", "glassboost-headless": "./engine"}  # of each distribution, in the source


@contextmanager
def optional_imports(subject: str = "This") -> Iterator[None]:
    """Turn the failed import of an optional package into a MissingExtraError that says `subject` needs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in EXTRAS:
            raise
        raise MissingExtraError(f"{subject} needs {package}{_how_to_install(EXTRAS[package])}") from error


def require(*modules: str, subject: str = "This") -> None:
    """Import these modules now, so that a missing extra is reported before any work is done."""
    with optional_imports(subject):
        for name in modules:
            import_module(name)


def _how_to_install(extra: str) -> str:
    """Return the end of a message, with the command that adds an extra to the installed distribution.

    Neither distribution is in a package index, so the command names the place that this one came from.
    """
    installed = {each.name: each for name in _FOLDERS for each in metadata.distributions(name=name)}
    name = "glassboost-headless" if installed.keys() == {"glassboost-headless"} else "glassboost"
    from_folder = f'pip install "{_FOLDERS[name]}[{extra}]"'
    if getattr(sys, "frozen", False):
        where = ", which the desktop bundle leaves out. With Python, in Glassboost's source folder"
        return f"{where}, run: {from_folder}"
    origin = json.loads((name in installed and installed[name].read_text("direct_url.json")) or "{}")
    if not (url := origin.get("url")) or "dir_info" in origin:
        return f". In Glassboost's folder, run: {from_folder}"
    if repository := origin.get("vcs_info"):
        url = url.replace("file:///", "file://localhost/")  # pip 23 refuses a repository without a host
        url = f"{repository['vcs']}+{url}@{repository['commit_id']}"
    if "subdirectory" in origin:
        url += f"#subdirectory={origin['subdirectory']}"
    return f'. Run: pip install "{name}[{extra}] @ {url}"'


class _LazyModule:
    """A stand-in for an optional module, which imports it when one of its names is first read."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):  # doctest and pickle probe objects for such names
            raise AttributeError(attribute)
        with optional_imports():
            found = vars(self)[attribute] = getattr(import_module(self._name), attribute)
        return found


if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.compute as pc
else:
    pa, pc = _LazyModule("pyarrow"), _LazyModule("pyarrow.compute")
