"""The functions exp and log on vectors of float64, accurate to about 1e-15."""

import math
from typing import Any

import numpy as np

from glassboost.kernels.compiler import inlined
from glassboost.kernels.vectors import convert, multiply_add, polynomial, reinterpret

_LN2_HIGH = 0.693147180369123816490  # its low bits are zero, so whole multiples of it are exact
_LN2_LOW = 1.90821492927058770002e-10
_LOG2_E = 1 / math.log(2)
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13))
_ATANH_SERIES = tuple(2 / power for power in range(1, 19, 2))
_WHOLE = 1.5 * 2**52  # adding this rounds to a whole number, and leaves it in the low bits


@inlined
def exp(x: Any) -> Any:
    """Return e to the power of x, with x clipped to ±350 so that even a product of two results is finite."""
    x = min(max(x, -350.0), 350.0)
    shifted = multiply_add(x, _LOG2_E, _WHOLE)
    twos = shifted - _WHOLE
    rest = multiply_add(twos, -_LN2_LOW, multiply_add(twos, -_LN2_HIGH, x))
    bits = reinterpret(polynomial(rest, _EXP_SERIES), np.int64)
    return reinterpret(bits + (reinterpret(shifted, np.int64) << 52), np.float64)


@inlined
def log(x: Any) -> Any:
    """Return the natural logarithm of x, which must be above zero."""
    bits = reinterpret(x, np.int64)
    twos = (bits - _ROOT_HALF_BITS) >> 52
    near_one = reinterpret(bits - (twos << 52), np.float64)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    return multiply_add(
        convert(twos, np.float64), 1 / _LOG2_E, ratio * polynomial(ratio * ratio, _ATANH_SERIES)
    )
