"""What the commands print. Results go to standard output; notes, progress and errors to standard error."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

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


def in_flags(text: str) -> str:
    """Return a message of the engine's, with its options spelled as on the command line."""
    text = _OPTION.sub(lambda found: flag(found[0]) if found.lastindex else found[0], text)
    return plain(_KIND.sub(r"--kind COLUMN=\1", text).replace("mark it so", "use --missing"))


def say(text: str, level: str = "") -> None:
    """Print to standard error, after a `level` such as "warning" if one is given."""
    print(f"{level}: {in_flags(text)}" if level else plain(text), file=sys.stderr)


def report(findings: Iterable[Finding]) -> None:
    for finding in findings:
        say(finding.text, finding.level)


def progress_bar(label: str, total: float, counter: str = "") -> "tqdm":
    """Return a progress bar. Without a `counter` it shows only after a wait; in a log it is rarely drawn."""
    from tqdm import tqdm

    live = sys.stderr.isatty()
    layout = "{desc} {percentage:3.0f}%|{bar}| " + counter + "[{elapsed}{postfix}]"
    return tqdm(
        desc=label,
        total=total,
        bar_format=layout,
        delay=0 if counter else 0.5,
        mininterval=0.1 if live else 10,
        leave=bool(counter),
    )


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """Show a progress bar, and yield the function that an engine call tells its share done."""
    with progress_bar(label, 1) as bar:
        yield lambda done: bar.update(done - bar.n)
