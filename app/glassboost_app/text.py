"""Functions that format numbers and text for the screen, and read the numbers that a user types."""

import html
import math
import re
from typing import TYPE_CHECKING

from glassboost.data import format_number

if TYPE_CHECKING:
    from glassboost import Model

_UNITS = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))
NO_COLUMNS = "This model reads no column: each was left out, constant or empty in the training rows."


def number(value: float, digits: int = 4, signed: bool = False) -> str:
    """Format a number to some significant digits, with M, B or T from a million up. NaN becomes a dash."""
    if 1e6 <= abs(value) < 1e15:
        size, letter = next(unit for unit in _UNITS if abs(value) >= unit[0])
        return number(value / size, digits, signed) + letter
    return "+" * bool(signed and value > 0) + format_number(value, digits)


def read_number(typed: str, name: str, is_whole: bool = False) -> float:
    """Parse a typed number, which may have a decimal point, a decimal comma or commas for thousands.

    Raises a ValueError whose message is written for the user. `name` says there what the number is for.
    """
    has_thousands = re.fullmatch(r"[-−]?[1-9]\d{0,2}(,\d{3})+", typed)
    if has_thousands and not is_whole and typed.count(",") == 1:  # 1,500 is one and a half in half the world
        raise ValueError(f"Write “{typed}” as {typed.replace(',', '')} or as {typed.replace(',', '.')}.")
    try:
        return float(typed.replace(",", "" if has_thousands else ".").replace("−", "-"))
    except ValueError:
        raise ValueError(f"{name} must be a number, not “{typed}”.") from None


def score(value: float) -> str:
    """Format a metric's value. Values near 1 get three decimals, so that a column of them lines up."""
    return (
        f"{value + 0.0:.3f}".replace("-", "−")
        if value == 0 or 0.1 <= abs(value) < 10
        else number(value, 3 + (abs(value) >= 10))
    )


def fine_score(value: float) -> str:
    """Format a metric's value to four significant digits. Below 1, a last 0 stays, so that runs line up."""
    return f"{value:.4f}".replace("-", "−") if 0.1 <= abs(value) < 1 else number(value)


def interval(low: float, high: float) -> str:
    """Format a confidence interval as "low to high", or as an empty string if there is none."""
    return "" if math.isnan(low) else f"{score(low)} to {score(high)}"


def tick(value: float, step: float) -> str:
    """Format an axis tick with just the digits that tell it from the next one, `step` away."""
    value = round(value / step) * step
    if step >= 1000 and abs(value) < 1e15:
        size, letter = next(unit for unit in _UNITS if step * 10 >= unit[0])
        return f"{value / size + 0.0:,.12g}".replace("-", "−") + letter * bool(value)
    if 1e-5 < step < 1000:
        return f"{value + 0.0:,.{max(-math.floor(math.log10(step)), 0)}f}".replace("-", "−")
    return format_number(value, 12)


def percent(share: float) -> str:
    """Format a fraction as a percentage. Only 0 is shown as 0%, and only 1 as 100%."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}".replace(".0%", "%")


def count(amount: int, noun: str, plural: str = "") -> str:
    """Format an amount with its noun, such as "1 row" or "1,200 rows"."""
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def top(shown: int, amount: int, noun: str, which: str = "top") -> str:
    """Say how many of the items are shown, such as "top 5 of 20 columns", or "20 columns" if all are."""
    return count(amount, noun) if shown == amount else f"{which} {shown:,} of {count(amount, noun)}"


def extent(model: "Model", round: int) -> str:
    """Say how much of a model is in use: "at round 12" or, for a bag, "with all 5 members"."""
    if model.bag is None:
        return f"at round {round:,}"
    return f"with all {len(model.bag.members):,} members" if model.bag.members[1:] else "with its one member"


def tooltip(*lines: str) -> str:
    """Join lines of plain text into a tooltip, leaving out the empty ones.

    Qt reads a tooltip as HTML, so the text is escaped: a column may be named <b>x</b>.
    """
    text = "<br>".join(html.escape(line) for line in lines if line)
    wrapping = "normal" if any(len(line) > 70 for line in lines) else "pre"
    return text and f'<p style="white-space: {wrapping}">{text}</p>'


def without_mnemonic(text: str) -> str:
    """Escape each &, which buttons and menus would read as the mark of a keyboard shortcut."""
    return text.replace("&", "&&")
