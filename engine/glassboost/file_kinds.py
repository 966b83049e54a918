"""The kinds of file that Glassboost writes, and the rule that one kind never takes the place of another."""

import os
import re
from pathlib import Path
from typing import Literal

FileKind = Literal["table", "model", "project", "export", "report", "chart", "lesson"]

# Nothing else is ever written under these names.
_RESERVED_SUFFIXES: dict[FileKind, tuple[str, ...]] = {
    "table": (
        *(".csv", ".tsv", ".tab", ".parquet", ".feather", ".arrow"),
        *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
        *(".jsonl", ".ndjson", ".arff", ".dta", ".sav", ".zsav", ".sas7bdat", ".xpt"),
    ),
    "model": (".gbm",),
    "project": (".gbp",),
}
# An existing file of such a name is taken to be of that kind, unless it begins as another kind does.
_USUAL_SUFFIXES: dict[FileKind, tuple[str, ...]] = {
    **_RESERVED_SUFFIXES,
    "export": (".sql",),
    "report": (".html", ".htm"),
    "chart": (".png", ".svg", ".pdf"),
    "lesson": (".toml",),
}
# How each kind begins. The first match counts.
_SIGNATURES: dict[FileKind, bytes] = {
    "model": rb"Glassboost model\n",
    "project": rb"Glassboost project\n",
    "export": rb'\{\s*"learner"\s*:|WITH glassboost_',
    "report": rb"<!DOCTYPE html>",
    "chart": rb"\x89PNG|%PDF|<\?xml[^>]*>\s*<svg",
    "table": rb"(\xef\xbb\xbf)?\s*(\{|\[\s*[\[{])",  # any other JSON
}
_SIGNATURE_BYTES = 256


def objection(path: Path, kind: FileKind) -> str | None:
    """Return the reason why a file of this kind must not be written to `path`, if there is one."""
    target = Path(os.path.realpath(path))
    for name in (path, target):
        if (owner := _kind_by_suffix(name, _RESERVED_SUFFIXES)) not in (None, kind):
            return f"that is a {owner}'s name"
    if not path.is_file() or not path.stat().st_size:
        return None
    # A table can have any name and any first line, so whatever is not known to be something else may be one.
    existing = _kind_by_content(target) or _kind_by_suffix(target, _USUAL_SUFFIXES)
    if kind == (existing or "table"):
        return None
    what = f"the {existing} there" if existing else "a file that may be a table"
    return f"it would replace {what}"


def _kind_by_suffix(path: Path, suffixes: dict[FileKind, tuple[str, ...]]) -> FileKind | None:
    return next((kind for kind, names in suffixes.items() if path.suffix.lower() in names), None)


def _kind_by_content(path: Path) -> FileKind | None:
    with path.open("rb") as file:
        start = file.read(_SIGNATURE_BYTES)
    return next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, start)), None)
