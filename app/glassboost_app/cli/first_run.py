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
    from glassboost.kernels.split_plan import plan_splits

    if plan_splits.is_cached or not cache.can_cache():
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
    """Compile the largest kernels that a run asks for last, so that it finds them in the cache."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to answer
    from glassboost.kernels import prediction, search, search_plan, split_plan, walks

    for kernel in (
        search.search,
        search_plan.plan_search,
        split_plan.plan_splits,
        walks.walk_shard,
        prediction.predict,
        search.scan,  # last, since symmetric trees do without it
    ):
        _ = kernel.address
