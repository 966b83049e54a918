"""The one way in which numbers are written for people: in rules, charts, tables and reports."""

import math

FEW_NUMBERS = 24  # a column of no more values, such as the hours of a day, has a band or a bar for each
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def format_number(value: float, digits: int = 6) -> str:
    """Return a number to some significant digits, with commas for thousands and a true minus sign.

    No digit before the point is rounded away. Only a number below a millionth, or of over 15 digits, is
    written with a power of ten.

    Examples
    --------
    >>> [format_number(each, 3) for each in (300000, -0.00000149, 2.5e-9)]
    ['300,000', '−0.00000149', '2.5×10⁻⁹']
    """
    size = abs(value)
    if not 0 < size < math.inf:
        words = "0" if size == 0 else "∞" if size == math.inf else "–"
    else:
        mantissa, _, exponent = f"{size:.{digits - 1}e}".partition("e")
        if -6 <= int(exponent) < 15:
            words = _trimmed(f"{size:,.{max(digits - 1 - int(exponent), 0)}f}")
        else:
            words = f"{_trimmed(mantissa)}×10{str(int(exponent)).translate(_SUPERSCRIPTS)}"
    return "−" + words if value < 0 else words


def _trimmed(words: str) -> str:
    return words.rstrip("0").removesuffix(".") if "." in words else words
