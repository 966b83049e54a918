"""What goes into the bundle beyond what PyInstaller finds by following imports, and what stays out."""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

LEFT_OUT = [
    # Estimators are for scripts, which a bundle cannot run.
    "glassboost.estimators",
    # optuna's database storage, and what only builds, tests or prompts.
    "alembic",
    "sqlalchemy",
    "setuptools",
    "tkinter",
    "readline",
    # Parts of pyarrow and Qt that the product never calls.
    *(f"pyarrow._{name}" for name in ("azurefs", "flight", "gcsfs", "s3fs")),
    "pyarrow.flight",
    "pyarrow.substrait",
    "pyarrow.tests",
    "PySide6.QtNetwork",
]

_UNWANTED = re.compile(
    r"""
    PySide6/.*(translations/|egldeviceintegrations/|generic/|libq(eglfs|linuxfb|minimalegl|vkkhrdisplay|vnc)\.)
    # A copy of GTK clashes with the desktop's themes; Qt reaches native dialogs through the portal instead.
    | libqgtk3\.
    | ^lib(gtk|gdk|atk|atspi|cairo|pango|epoxy|pixman|thai|datrie|fribidi|harfbuzz|graphite2|gio-|gbm)
    # The desktop's own must serve, as its graphics drivers and font settings are made for them.
    | ^lib(stdc\+\+|gcc_s|fontconfig|freetype)\.so
    | libQt6EglFs
    | arrow_(python_)?(flight|azure|gcs|s3)\b | pyarrow/_(azurefs|flight|gcsfs|s3fs)\.
    | pyarrow/(include|src|tests)/
    # Our own stubs list the names that load on first use.
    | ^(?!glassboost/).*\.pyi$ | \.(pyx|pxd|pxi)$
    | direct_url\.json$
    """,
    re.VERBOSE,
)


def own_modules() -> Iterator[str]:
    """All of them, since the package and the kernels are imported by name."""
    for package in ("glassboost", "glassboost_app", "glassboost_resources"):
        folder = Path(find_spec(package).origin).parent
        for source in sorted(folder.rglob("*.py")):
            name = ".".join(source.relative_to(folder.parent).with_suffix("").parts).removesuffix(".__init__")
            if not any(f"{name}.".startswith(f"{each}.") for each in LEFT_OUT):
                yield name


def is_wanted(place: str) -> bool:
    """Whether to keep the file that would have this path in the bundle."""
    return not _UNWANTED.search(Path(place).as_posix())
