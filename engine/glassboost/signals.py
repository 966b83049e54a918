"""What happens to work in progress when the process is asked to end.

Python lets only the main thread set a signal's handler, so elsewhere nothing here sets one. Nor is a signal
taken from a program that handles it or ignores it, as `nohup` does.
"""

import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

# Left to themselves, these end Python at once and run no `finally` block. The last is Ctrl-Break on Windows.
TERMINATION = tuple(
    getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
)

_temporary_paths: set[Path] = set()  # of all threads
if hasattr(os, "register_at_fork"):  # a child that is terminated must leave its parent's files alone
    os.register_at_fork(after_in_child=_temporary_paths.clear)


@contextmanager
def temporary_path(path: Path) -> Iterator[Path]:
    """Remove the file or folder at `path` when the block ends, or when a signal ends the process first."""
    with _handled(_unhandled(TERMINATION), _end_process):
        try:
            _temporary_paths.add(path)
            yield path
        finally:
            _remove(path)
            _temporary_paths.discard(path)


@contextmanager
def graceful_termination(wind_up: Callable[[], object], *more_signals: int) -> Iterator[None]:
    """Call `wind_up` when the process is asked to end, and end it by that signal once the block is left.

    This is for a program's entry point. `wind_up` must see to it that the block is left, for example by
    raising. A second signal does not wait for that.
    """
    received: list[int] = []

    def handle(number: int) -> None:
        if received:
            _end_process(number)
        received.append(number)
        wind_up()

    with _handled(_unhandled((*TERMINATION, *more_signals)), handle):
        try:
            yield
        finally:
            if received:
                for stream in filter(None, (sys.stdout, sys.stderr)):
                    with suppress(OSError, ValueError):  # after SIGHUP, the terminal is gone
                        stream.flush()
                _end_process(received[0])


@contextmanager
def interrupts_deferred() -> Iterator[None]:
    """Put off Ctrl-C, and other handlers that may raise, until the block ends or a second signal comes."""
    handlers: dict[int, Any] = {number: signal.getsignal(number) for number in (signal.SIGINT, *TERMINATION)}
    waiting: list[int] = []

    def deliver() -> None:
        while waiting:
            number = waiting.pop(0)
            handlers[number](number, None)

    def defer(number: int) -> None:
        waiting.append(number)
        if len(waiting) > 1:
            deliver()

    try:
        with _handled([number for number, handler in handlers.items() if callable(handler)], defer):
            yield
    finally:
        deliver()


def _unhandled(numbers: Iterable[int]) -> list[int]:
    """Return those of the signals that still have their default handler."""
    return [
        each for each in numbers if signal.getsignal(each) in (signal.SIG_DFL, signal.default_int_handler)
    ]


@contextmanager
def _handled(numbers: Iterable[int], handler: Callable[[int], object]) -> Iterator[None]:
    """Handle these signals during the block, if this is the main thread."""

    def handle(number: int, frame: object) -> None:
        handler(number)

    earlier = {}
    try:
        if threading.current_thread() is threading.main_thread():
            for number in numbers:
                earlier[number] = signal.signal(number, handle)
        yield
    finally:
        for number, theirs in earlier.items():
            if signal.getsignal(number) is handle:  # or the program has set its own meanwhile
                signal.signal(number, theirs)


def _end_process(number: int) -> NoReturn:
    """Remove every temporary path, and end as the signal would have ended the process without a handler."""
    for path in _temporary_paths.copy():
        _remove(path)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # the first process of a container survives the default action


def _remove(path: Path) -> None:
    with suppress(OSError):
        shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink()
