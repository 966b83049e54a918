"""Training a model of several members, with a progress bar and a way to stop, and printing what it holds."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import glassboost as gb
from glassboost_app import text
from glassboost_app.cli.output import print_table, progress_bar

_STEP_SECONDS = 0.1


def train(dataset: "gb.Dataset", given: dict[str, Any]) -> tuple["gb.Model", bool]:
    """Train to the end or until Ctrl-C. Return the best model so far, and whether Ctrl-C cut it short."""
    began, run = time.perf_counter(), gb.BaggedRun(dataset, **given)
    limit = run.settings.time_limit
    with _stopping_on_ctrl_c(run) as was_pressed, progress_bar("Training", 1, stays=True) as bar:
        while not run.finished:
            run.advance(_STEP_SECONDS)
            done = max(run.share_done, min((time.perf_counter() - began) / limit, 0.99) if limit else 0)
            bar.set_postfix_str("Stopping" if was_pressed.is_set() else run.activity, refresh=False)
            bar.update(max(min(done, 1) - bar.n, 0))
    return run.model(), was_pressed.is_set()


@contextmanager
def _stopping_on_ctrl_c(run: "gb.BaggedRun") -> Iterator[threading.Event]:
    """Make the first Ctrl-C stop the run and set the yielded event. A second one interrupts as usual."""
    was_pressed, usual = threading.Event(), signal.getsignal(signal.SIGINT)

    def stop(*_: object) -> None:
        signal.signal(signal.SIGINT, usual)
        was_pressed.set()
        run.stop()

    is_ours = usual is signal.default_int_handler and threading.current_thread() is threading.main_thread()
    try:
        if is_ours:
            signal.signal(signal.SIGINT, stop)
        yield was_pressed
    finally:
        if is_ours:
            signal.signal(signal.SIGINT, usual)


def print_candidates(model: "gb.Model") -> None:
    """Print each candidate's out-of-fold scores and weight, if the model was chosen from several."""
    from glassboost.evaluation import reported_scores

    if (bag := model.bag) is None or len(bag.candidates) < 2:
        return
    rows = []
    for each in bag.candidates:
        scores = reported_scores({"loss": each.loss, bag.metric: each.score}, model.settings)
        shown = [text.number(value) for _, value in scores.values()]
        rows.append([each.name, f"{each.rounds:,}", *shown, f"{each.weight:.0%}"])
    print("Candidates, scored out of fold:")
    print_table([["", "rounds", *scores, "weight"], *rows])
