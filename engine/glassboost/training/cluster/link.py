"""Direct sockets between workers, for one training, since Dask's own calls cost a millisecond or more each.

A worker listens on the interface that Dask uses, until the one peer that knows its secret has connected. The
connection uses the cluster's TLS, if it has any.
"""

import pickle
import secrets
import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

Address = tuple[str, int, bytes]  # host, port and secret

_HEADER = struct.Struct("<?Q")  # whether the body is int64 numbers or a pickle, and its size
_SECRET_BYTES = 32
_CHECK_SECONDS = 1.0
_GREETING_SECONDS = 10.0


class Link:
    """A connection to another worker, which sends and receives Python values.

    A wait ends with a ConnectionError once `is_wanted()` is false, so a frozen peer holds no thread.
    """

    def __init__(self, peer: socket.socket, is_wanted: Callable[[], bool]) -> None:
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        peer.settimeout(_CHECK_SECONDS)
        self._peer, self._is_wanted, self._room = peer, is_wanted, np.empty(0, np.uint8)

    @classmethod
    def to(cls, address: Address, tls: Any, is_wanted: Callable[[], bool]) -> "Link":
        """Connect to a Listener, and send it its secret."""
        host, port, secret = address
        try:
            peer = socket.create_connection((host, port), _GREETING_SECONDS)
            peer = tls.wrap_socket(peer) if tls else peer
            peer.sendall(secret)
        except OSError as error:
            raise ConnectionError(f"One worker cannot reach another at {host}:{port} ({error}).") from error
        return cls(peer, is_wanted)

    def send(self, value: Any) -> None:
        """Send a value: a 1-D array of int64 as its bytes, and anything else as a pickle."""
        is_numbers = isinstance(value, np.ndarray) and value.dtype == np.int64 and value.ndim == 1
        body = memoryview(value if is_numbers else pickle.dumps(value, pickle.HIGHEST_PROTOCOL)).cast("B")
        header = _HEADER.pack(is_numbers, len(body))
        for piece in (header, body) if is_numbers else (header + body,):  # each piece wakes the peer
            self._move(self._peer.send, piece)

    def receive(self) -> Any:
        """Return the next value. An array of int64 is valid only until the next call."""
        self._move(self._peer.recv_into, header := bytearray(_HEADER.size))
        is_numbers, size = _HEADER.unpack(header)
        if size > len(self._room):
            self._room = np.empty(size, np.uint8)
        self._move(self._peer.recv_into, body := self._room[:size])
        return body.view(np.int64) if is_numbers else pickle.loads(body.data)

    def close(self) -> None:
        self._peer.close()

    def _move(self, transfer: Callable[[Any], int], data: Any) -> None:
        """Repeat a socket's `send` or `recv_into` until all the data has been transferred."""
        left = memoryview(data)
        while left:
            try:
                done = transfer(left)
            except TimeoutError:
                if self._is_wanted():
                    continue
                done = 0
            except OSError:
                done = 0
            if not done:
                raise ConnectionError("The connection between two workers was cut.")
            left = left[done:]


class Listener:
    """A socket that waits for one peer, on a free port at `bound`, which others know as `host`."""

    def __init__(self, bound: str, host: str) -> None:
        family = socket.AF_INET6 if ":" in bound else socket.AF_INET
        self._listener = socket.create_server((bound, 0), family=family)
        self._listener.settimeout(_CHECK_SECONDS)
        self.address: Address = host, self._listener.getsockname()[1], secrets.token_bytes(_SECRET_BYTES)

    def admit(self, tls: Any, is_wanted: Callable[[], bool]) -> Link:
        """Wait for a peer that sends the secret, stop listening, and return the link to it."""
        with self._listener:
            while is_wanted():
                with suppress(OSError):
                    peer = self._listener.accept()[0]
                    peer.settimeout(_GREETING_SECONDS)
                    peer = tls.wrap_socket(peer, server_side=True) if tls else peer
                    if secrets.compare_digest(peer.recv(_SECRET_BYTES), self.address[2]):
                        return Link(peer, is_wanted)
                    peer.close()
        raise ConnectionError("No other worker came.")
