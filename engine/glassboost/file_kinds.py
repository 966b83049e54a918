"""The kinds of file that Glassboost writes or imports, and the rule that one never replaces another."""

import os
import re
from pathlib import Path
from typing import Literal, NamedTuple

FileKind = Literal["table", "model", "project", "export", "report", "chart", "lesson", "handout"]

PDF_REPORT_CREATOR = "Glassboost report"  # which tells a report from a chart that was saved as a PDF
PDF_HANDOUT_CREATOR = "Glassboost handout"


def _in_pdf(words: str) -> bytes:
    return re.escape(words.encode("utf-16-be"))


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
    "report": rb"<!DOCTYPE html>|%PDF(?s:.*)/Creator \((\xfe\xff)?" + _in_pdf(PDF_REPORT_CREATOR),
    "handout": rb"%PDF(?s:.*)/Creator \((\xfe\xff)?" + _in_pdf(PDF_HANDOUT_CREATOR),
    "chart": rb"\x89PNG|%PDF|<\?xml[^>]*>\s*<svg",
    "table": rb"(\xef\xbb\xbf)?\s*(\{|\[\s*[\[{])",  # any other JSON
}
_SIGNATURE_BYTES = 2048  # in a PDF, the title comes before the creator


class ForeignFormat(NamedTuple):
    """A form in which another library saves a model."""

    signature: bytes  # how it begins
    library: str
    what: str  # in a message
    advice: str = ""  # for a form that is not read: how to get one that is


FOREIGN_BYTES = 512  # enough of a file's start to tell its format
_SAVE_XGBOOST = 'Load it in XGBoost, and save it with save_model("model.json").'
PICKLE = ForeignFormat(
    rb"\x80[\x02-\x05][\x95c}\](]|ccopy_reg\n",
    "pickle",
    "a Python pickle, which is never opened because it can run code",
    "If you trust it, load it in Python and pass the model to glassboost.import_model, whose result you can "
    "save. Or save it with the library's own save_model, as JSON or LightGBM's text.",
)
_FOREIGN_FORMATS = (
    ForeignFormat(
        rb'\{(\s*"version"\s*:\s*\[[\d,\s]*\],)?(\s*"|L\x00{7}\x07|[iU]\x07)learner["{]',
        "XGBoost",
        "an XGBoost model",
    ),
    ForeignFormat(
        rb"binf\x00|(?s:.{136,200})\x00{7}(gbtree|dart|gblinear)",
        "XGBoost",
        "an XGBoost model in its old binary format",
        _SAVE_XGBOOST,
    ),
    ForeignFormat(
        rb'booster\[0\]:|\[\s*\{\s*"nodeid"', "XGBoost", "an XGBoost model's dump of trees", _SAVE_XGBOOST
    ),
    ForeignFormat(rb"tree\r?\nversion=", "LightGBM", "a LightGBM model"),
    ForeignFormat(
        rb'\{\s*"name"\s*:\s*"tree",\s*"version"',
        "LightGBM",
        "a LightGBM model's JSON dump",
        'Save the model as text, with save_model("model.txt").',
    ),
    ForeignFormat(
        rb'\{\s*"(ctr_data|features_info|model_info|oblivious_trees)"\s*:', "CatBoost", "a CatBoost model"
    ),
    ForeignFormat(
        rb"CBM1",
        "CatBoost",
        "a CatBoost model in its binary format",
        'Load it in CatBoost, and save it with save_model("model.json", format="json").',
    ),
    PICKLE,
)


def foreign_format(start: bytes) -> ForeignFormat | None:
    """Return the format of another library's model that begins with these bytes, if there is one."""
    start = start.removeprefix(b"\xef\xbb\xbf")
    return next((each for each in _FOREIGN_FORMATS if re.match(each.signature, start)), None)


def foreign_library(path: str | os.PathLike[str]) -> str | None:
    """Return "XGBoost", "LightGBM", "CatBoost" or "pickle" if a file begins as their models do, or else None.

    This reads a few hundred bytes and never raises. `import_model` either reads such a file, or says how to
    save it in a form that it reads.
    """
    try:
        if not (file := Path(path).expanduser()).is_file():  # reading a pipe would use up its start
            return None
        with file.open("rb") as stream:
            found = foreign_format(stream.read(FOREIGN_BYTES))
    except OSError:
        return None
    return found.library if found else None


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
