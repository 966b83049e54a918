"""A decoder of UBJSON, the binary form of JSON in which XGBoost saves by default (ubjson.org, draft 12)."""

import struct
from typing import Any

import numpy as np

_NUMBERS = {ord(marker): struct.Struct(f">{code}") for marker, code in zip("iUIlLdD", "bBhiqfd", strict=True)}
_CONSTANTS = {ord("Z"): None, ord("T"): True, ord("F"): False}
_STRING, _CHARACTER, _ARRAY, _OBJECT, _TYPE, _COUNT = b"SC[{$#"


def decode(content: bytes) -> Any:
    """Return the value in `content`, with each typed array as a NumPy array. Raise if it is damaged."""
    reader = _Reader(content)
    try:
        value = reader.value()
    except (IndexError, struct.error):
        raise ValueError("it ends too soon.") from None
    if reader.at != len(content):
        raise ValueError("it goes on past its end.")
    return value


class _Reader:
    """A position in UBJSON content. Each method reads one thing and moves past it."""

    def __init__(self, content: bytes) -> None:
        self.content, self.at = content, 0

    def value(self, marker: int | None = None) -> Any:
        if marker is None:
            marker, self.at = self.content[self.at], self.at + 1
        if number := _NUMBERS.get(marker):
            self.at += number.size
            return number.unpack_from(self.content, self.at - number.size)[0]
        if marker in (_ARRAY, _OBJECT):
            return self._container(marker)
        if marker in (_STRING, _CHARACTER):
            return self._text(self._length() if marker == _STRING else 1)
        if marker in _CONSTANTS:
            return _CONSTANTS[marker]
        raise ValueError(f"byte {self.at:,} begins no value.")

    def _length(self, unit: int = 1) -> int:
        """Read a count of things that take at least `unit` bytes each, and check that there is room."""
        count = self.value()
        if type(count) is not int or count < 0:
            raise ValueError(f"the length before byte {self.at:,} is wrong.")
        if self.at + count * unit > len(self.content):
            raise IndexError
        return count

    def _text(self, size: int) -> str:
        self.at += size
        return self.content[self.at - size : self.at].decode()

    def _takes(self, marker: int) -> bool:
        """Move past the next byte if it is this marker, and return whether it was."""
        self.at += (is_next := self.content[self.at] == marker)
        return is_next

    def _container(self, opening: int) -> Any:
        kind = None
        if self._takes(_TYPE):
            kind, self.at = self.content[self.at], self.at + 1
        number = _NUMBERS.get(kind or 0)
        count = self._length(number.size if number else 1) if self._takes(_COUNT) else None
        if kind is not None and count is None:
            raise ValueError(f"the container before byte {self.at:,} has a type and no count.")
        if opening == _ARRAY and number and count is not None:
            self.at += count * number.size
            return np.frombuffer(self.content, number.format, count, self.at - count * number.size)
        items: list[Any] = []
        closing = opening + 2  # in ASCII
        while not self._takes(closing) if count is None else len(items) < count:
            key = None if opening == _ARRAY else self._text(self._length())
            items.append(self.value(kind) if key is None else (key, self.value(kind)))
        return items if opening == _ARRAY else dict(items)
