"""What the commands print. Results go to standard output; notes, progress and errors to standard error."""

import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from glassboost.data import OPTIONS, Finding
from glassboost.settings import SETTINGS

if TYPE_CHECKING:
    from tqdm import tqdm

_NAMES = [*OPTIONS, *SETTINGS, "same_entities", "positive_class"]
# Quoted text and paths are the user's, and stay. A one-word name is an option only after "set".
_OPTION = re.compile(
    r"""(?<!\w)'[^']*'|"[^"]*"|\S*[/\\]\S*|\S+\.\w+"""
    rf"""|\b({"|".join(name for name in _NAMES if "_" in name)})\b"""
    rf"""|(?:(?<=\b[Ss]et )|(?<=add it to ))({"|".join(_NAMES)})\b"""
)
_KIND = re.compile(r"(?<=[Ss]et )(?:the|its) kind to (\w+)")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def flag(name: str) -> str:
    """Return the option for a Python name: --max-depth for max_depth."""
    return "--" + name.replace("_", "-")


def plain(text: str) -> str:
    """Escape control characters, so that a table's text cannot steer the terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def with_hyphens(text: str) -> str:
    """Return text with hyphens for its minus signs, which every console shows and every program reads."""
    return text.replace("−", "-")


def in_flags(text: str) -> str:
    """Return a message of the engine's, with its options spelled as on the command line."""
    text = _OPTION.sub(lambda found: flag(found[0]) if found.lastindex else found[0], text)
    return plain(_KIND.sub(r"--kind COLUMN=\1", text).replace("mark it so", "use --missing"))


def say(text: str, level: str = "") -> None:
    """Print to standard error, after a `level` such as "warning" if one is given."""
    print(f"{level}: {in_flags(text)}" if level else plain(text), file=sys.stderr)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Print indented rows of cells, with the first column to the left and the others to the right."""
    rows = [[with_hyphens(plain(cell)) for cell in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        print("", name.ljust(first), *map(str.rjust, cells, widths), sep="  ")


def print_json(result: Any) -> None:
    """Print dicts and lists of plain values as JSON, with null for the numbers that it lacks."""
    print(json.dumps(_finite(result)))


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _finite(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def report(findings: Iterable[Finding]) -> None:
    for finding in findings:
        say(finding.text, finding.level)


def progress_bar(label: str, total: float, counter: str = "", stays: bool = False) -> "tqdm":
    """Return a progress bar, which is rarely drawn in a log.

    Unless it has a `counter` or `stays`, it shows only after a wait and is cleared at its end.
    """
    from tqdm import tqdm

    live, stays = sys.stderr.isatty(), stays or bool(counter)
    layout = "{desc} {percentage:3.0f}%|{bar}| " + counter + "[{elapsed}{postfix}]"
    return tqdm(
        desc=label,
        total=total,
        bar_format=layout,
        delay=0 if stays else 0.5,
        mininterval=0.1 if live else 10,
        miniters=0,  # so that the time and the postfix change while the share does not
        leave=stays,
    )


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """Show a progress bar, and yield the function that an engine call tells its share done."""
    with progress_bar(label, 1) as bar:
        yield lambda done: bar.update(done - bar.n)
