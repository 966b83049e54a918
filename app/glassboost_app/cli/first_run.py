"""The first training on a machine compiles the engine. A second process takes on half of that."""

import multiprocessing
import signal
from collections.abc import Iterator
from contextlib import contextmanager

from glassboost.kernels import cache
from glassboost_app.cli.output import say


@contextmanager
def help_to_compile() -> Iterator[None]:
    """While the block runs, compile kernels in a second process, unless they are cached already."""
    # This loads no compiler, so the second process starts while the first still imports and reads.
    if cache.has_file_for("tree.grow_tree") or not cache.can_cache():
        yield
        return
    say("The first run compiles the engine; later runs start at once.")
    child = multiprocessing.get_context("spawn").Process(target=_compile_later_kernels, daemon=True)
    child.start()
    try:
        yield
    finally:
        child.kill()
        child.join()


def _compile_later_kernels() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to answer
    from glassboost.training import compile_later_kernels

    compile_later_kernels()
