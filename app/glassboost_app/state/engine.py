"""Imports and compiles the engine in the background while the user picks a file."""

import gc
import multiprocessing
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from PySide6 import QtCore, QtGui, QtWidgets
from PySide6.QtCore import QObject, QTimer, Signal

import glassboost as gb
from glassboost.kernels import cache
from glassboost_app.jobs import Job, Jobs

COMPILING = "First launch: compiling the engine for this computer. This happens once."
COMPILING_AGAIN = "Compiling the engine, since its cache is damaged or incomplete."
CANNOT_CACHE = "Compiling the engine. Its cache folder cannot be written, so every launch does this."
CLASSES_AT_A_TIME = 16
MANY_MODULES = 50
_frozen_modules = 0  # how many had been imported at the last freeze


class Engine(QObject):
    """Loads the `glassboost` engine in stages: its imports first, and then its compiled kernels.

    A job waits for the stage that it needs with `yield from`, so that it can be cancelled meanwhile.
    """

    imported = Signal(object)

    def __init__(self, jobs: Jobs, parent: QObject) -> None:
        super().__init__(parent)
        self._jobs, self._is_loading = jobs, False
        self._has_classes, self._imported, self._compiled, self._ready = (threading.Event() for _ in range(4))

    def start(self, imports: Callable[[], Any]) -> None:
        """Import the engine, call `imports`, and emit `imported` with its result.

        All the slow imports run on one thread, since packages with import cycles break on two.
        """
        gc.disable()  # a full collection over what pandas and numba import would stall the window
        if cache.is_warm():
            self._compiled.set()
        else:
            self._compile(COMPILING)
        self._jobs.start(Job(partial(self._import, imports), self._finish_imports))
        self._make_classes([(module, name) for module in (QtCore, QtGui, QtWidgets) for name in dir(module)])

    def load(self) -> None:
        """Load the kernels, compiling any that are not cached. Later calls do nothing.

        Call it once the first pages are built: both need the GIL, and together they stall the window.
        """
        if not self._is_loading:
            self._is_loading = True
            self._jobs.start(Job(self._check_cache, self._load, failed=lambda _: self._load(True)))

    def until_imported(self) -> Iterator[None]:
        """Yield until the engine and the pages have been imported."""
        return _until(self._imported)

    def until_ready(self) -> Iterator[None]:
        """Yield until the kernels have been loaded."""
        return _until(self._ready)

    def _make_classes(self, names: list[tuple[Any, str]]) -> None:
        """Make PySide's classes on the GUI thread, a few at a time.

        PySide makes a class on first use, and crashes a second thread that meets it half made. Importing
        pyqtgraph in a job uses them all.
        """
        for module, name in names[:CLASSES_AT_A_TIME]:
            getattr(module, name)
        if rest := names[CLASSES_AT_A_TIME:]:
            QTimer.singleShot(0, self, partial(self._make_classes, rest))
        else:
            self._has_classes.set()

    def _import(self, more: Callable[[], Any]) -> Generator[None, None, Any]:
        _ = gb.Run  # and with it numba
        yield from _until(self._has_classes)
        return more()

    def _finish_imports(self, result: Any) -> None:
        self._imported.set()
        self.imported.emit(result)

    def _compile(self, activity: str) -> None:
        self._compiled.clear()
        self._jobs.start(
            Job(self._compile_in_child, activity=activity if cache.can_cache() else CANNOT_CACHE)
        )

    def _check_cache(self) -> Generator[None, None, bool]:
        """Return whether no kernel needs compiling. A warm cache may be damaged, or from another computer."""
        from glassboost.training import all_kernels

        yield from _until(self._compiled)
        return all(kernel.is_cached for kernel in all_kernels())

    def _load(self, is_cached: bool) -> None:
        if not is_cached:
            self._compile(COMPILING_AGAIN)
        self._jobs.start(Job(self._load_kernels))

    def _load_kernels(self) -> Iterator[None]:
        try:
            yield from _until(self._compiled)
            gb.warm_up()
        finally:
            _freeze()
            if _freeze_new_modules not in gc.callbacks:
                gc.callbacks.append(_freeze_new_modules)
            gc.enable()
            self._ready.set()  # a waiting run then reports its own failure rather than waits for ever

    def _compile_in_child(self) -> Iterator[None]:
        """Fill the kernel cache in a child process, since compiling holds the GIL."""
        context = multiprocessing.get_context("spawn")
        receiver, sender = context.Pipe(duplex=False)
        child = context.Process(target=_fill_cache, args=(sender,), daemon=True)
        try:
            with sender:
                child.start()
            with receiver, suppress(EOFError, OSError):  # if the child dies, this process compiles
                while not receiver.poll(0.05):
                    yield
                cache.unwritten.update(receiver.recv())
        finally:
            self._compiled.set()
            if child.is_alive():
                child.kill()
                child.join()


def _freeze() -> None:
    """Exempt all present objects from garbage collection. Those in no cycle are still freed as usual."""
    global _frozen_modules
    _frozen_modules = len(sys.modules)
    gc.freeze()


def _freeze_new_modules(phase: str, collection: dict[str, int]) -> None:
    """Keep full collections, which stall the window, away from a large package that is imported late."""
    if (
        phase == "start"
        and collection["generation"] == 2
        and len(sys.modules) > _frozen_modules + MANY_MODULES
    ):
        _freeze()


def _fill_cache(parent: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to answer
    gb.warm_up()
    with suppress(OSError):  # the parent was killed
        parent.send(cache.unwritten)


def _until(event: threading.Event) -> Iterator[None]:
    while not event.wait(0.05):
        yield
