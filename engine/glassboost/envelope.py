"""The header of a model or project file: a signature, a format version, and a SHA-256 of the rest."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any

from glassboost.errors import FileError


@dataclass(frozen=True)
class Envelope:
    """The header for one kind of file, in the newest format version that can be read."""

    kind: str
    version: int

    @property
    def signature(self) -> bytes:
        return f"Glassboost {self.kind}\n".encode()

    @property
    def size(self) -> int:
        return len(self.signature) + 4 + 32

    def head(self, rest: Any) -> bytes:
        """Return the header for `rest`, a binary file that is positioned where the header ends."""
        checksum = hashlib.sha256()
        while piece := rest.read(2**20):
            checksum.update(piece)
        return self.signature + self.version.to_bytes(4, "little") + checksum.digest()

    def version_of(self, content: bytes) -> int:
        """Return the format version in the first bytes of a file."""
        return int.from_bytes(content[len(self.signature) : self.size - 32], "little")

    def check(self, file: Any, name: object) -> None:
        """Raise a FileError unless the file has this kind, a known version and the right checksum.

        `file` must be at its start, and `name` is for messages.
        """
        head = file.read(self.size)
        if not head.startswith(self.signature):
            other = re.match(rb"Glassboost (model|project)\n", head)
            instead = f", but a {other[1].decode()}" if other else ""
            raise FileError(f"{name} is not a Glassboost {self.kind}{instead}.")
        version = self.version_of(head)
        if version > self.version and len(head) == self.size:
            raise FileError(
                f"{name} has format {version}, from a newer Glassboost. Upgrade Glassboost to open it."
            )
        if not version or head[-32:] != self.head(file)[-32:]:
            raise FileError(f"{name} is damaged or incomplete: its checksum does not match.")
