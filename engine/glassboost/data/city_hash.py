"""The hash by which CatBoost knows a category: the low 32 bits of CityHash64, in its first version.

The packages on PyPI have later versions of CityHash, which give other values.
"""

_ALL = 2**64 - 1
_K0, _K1, _K2, _K3 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F, 0xC949D7C7509E6557
_MULTIPLIER = 0x9DDFEA08EB382D69


def category_hash(text: str) -> int:
    """Return CatBoost's hash of a category's name, as a signed 32-bit number."""
    data = text.encode(errors="replace")
    size = len(data)
    full = (_short if size <= 16 else _medium if size <= 32 else _longer if size <= 64 else _long)(data)
    return (full + 2**31) % 2**32 - 2**31


# Python's integers do not wrap, so each helper that shifts to the right first cuts its argument to 64 bits.


def _word(data: bytes, at: int, size: int = 8) -> int:
    """Return the little-endian number at a position, which counts from the end if it is negative."""
    return int.from_bytes(data[at : at + size or None], "little")


def _rotate(value: int, bits: int) -> int:
    value &= _ALL
    return (value >> bits | value << 64 - bits) & _ALL


def _mix(value: int) -> int:
    value &= _ALL
    return value ^ value >> 47


def _combine(first: int, second: int) -> int:
    return _mix((second ^ _mix((first ^ second) * _MULTIPLIER)) * _MULTIPLIER) * _MULTIPLIER


def _short(data: bytes) -> int:
    size = len(data)
    if size > 8:
        return _combine(_word(data, 0), _rotate(_word(data, -8) + size, size)) ^ _word(data, -8)
    if size >= 4:
        return _combine(size + 8 * _word(data, 0, 4), _word(data, -4, 4))
    if size:
        return _mix((data[0] + 256 * data[size // 2]) * _K2 ^ (size + 4 * data[-1]) * _K3) * _K2
    return _K2


def _medium(data: bytes) -> int:
    first, second, last = _word(data, 0) * _K1, _word(data, 8), _word(data, -8) * _K2
    return _combine(
        _rotate(first - second, 43) + _rotate(last, 30) + _word(data, -16) * _K0,
        first + _rotate(second ^ _K3, 20) - last + len(data),
    )


def _longer(data: bytes) -> int:
    def half(start: int, at: int) -> tuple[int, int]:
        second, third, last = (_word(data, at + step) for step in (8, 16, 24))
        total = start + second + third
        turned = _rotate(start + last, 52) + _rotate(start, 37) + _rotate(start + second, 7)
        return total + last, turned + _rotate(total, 31)

    front = half(_word(data, 0) + (len(data) + _word(data, -16)) * _K0, 0)
    back = half(_word(data, 16) + _word(data, -32), -32)
    return _mix(_mix((front[0] + back[1]) * _K2 + (back[0] + front[1]) * _K0) * _K0 + front[1]) * _K2


def _long(data: bytes) -> int:
    def block(at: int, seed: int, other: int) -> tuple[int, int]:
        first, second, third, last = (_word(data, at + step) for step in (0, 8, 16, 24))
        start = seed + first
        total = start + second + third
        return (total + last) & _ALL, (_rotate(other + start + last, 21) + _rotate(total, 44) + start) & _ALL

    size, y = len(data), _word(data, -16) ^ _K1
    v, w = block(-64, size, y), block(-32, size * _K1, _K0)
    z = (_word(data, -56) ^ _K0) + _mix(v[1]) * _K1
    x, y = _rotate(z + _word(data, 0), 39) * _K1, _rotate(y, 33) * _K1
    for at in range(0, size - 64, 64):
        mixed = _rotate(x + y + v[0] + _word(data, at + 16), 37) * _K1 ^ w[1]
        y = _rotate(y + v[1] + _word(data, at + 48), 42) * _K1 ^ v[0]
        x, z = _rotate(z ^ w[0], 33), mixed
        v, w = block(at, v[1] * _K1, z + w[0]), block(at + 32, x + w[1], y)
    return _combine(_combine(v[0], w[0]) + _mix(y) * _K1 + z, _combine(v[1], w[1]) + x)
