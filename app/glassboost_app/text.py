"""Numbers and users' words, as they appear on screen."""

import html
import math


def number(value: float, digits: int = 4, signed: bool = False) -> str:
    """Round to some significant digits, with an exponent only where it is shorter."""
    sign = "+" if signed and value else ""
    is_long_whole = math.isfinite(value) and 10 ** (digits - 1) <= abs(value) < 1e9
    text = f"{value:{sign},.0f}" if is_long_whole else f"{value + 0.0:{sign}.{digits}g}"
    return text.replace("-", "−")


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def tooltip(*lines: str) -> str:
    """Qt reads a tooltip as HTML, so a column named <b>x</b> must be escaped."""
    text = "<br>".join(html.escape(line) for line in lines if line)
    wrapping = "normal" if any(len(line) > 70 for line in lines) else "pre"
    return text and f'<p style="white-space: {wrapping}">{text}</p>'


def without_mnemonic(text: str) -> str:
    """Buttons and menus read & as the mark of a shortcut."""
    return text.replace("&", "&&")
