"""Checking for the optional packages, which are installed as extras."""

import sys
from importlib.util import find_spec

from glassboost.errors import GlassboostError


def require(extra: str, *packages: str) -> None:
    """Raise an error that says how to install the extra, if any of these packages is absent."""
    if absent := [name for name in packages if find_spec(name) is None]:
        where = ". In Glassboost's folder"
        if getattr(sys, "frozen", False):
            where = ", which the desktop bundle leaves out. With Python, in Glassboost's source folder"
        raise GlassboostError(f'This needs {" and ".join(absent)}{where}, run: pip install ".[{extra}]"')
