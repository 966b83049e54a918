"""The Learn page, from a moved control to the painted charts, with 100 rounds on 500 points.

python tests/benchmarks/learning.py

It needs a display; on a server, run it under xvfb-run.
"""

import argparse
from functools import partial

import numpy as np
from driving import MOVES, phase, ready_window, report, settle

from glassboost.teaching.trial import losses_for

SWEEPS = {
    "learning_rate": np.linspace(0.05, 1, MOVES).round(2).tolist(),
    "max_depth": [1 + at % 8 for at in range(MOVES)],
    "reg_lambda": np.linspace(0, 20, MOVES).round(1).tolist(),
    "gamma": np.linspace(0.01, 1, MOVES).round(2).tolist(),
    "min_child_weight": np.linspace(0.1, 10, MOVES).round(1).tolist(),
}


def playground(window, page, place):
    player = page.player

    def begin():
        player.reset()
        player.change("rows", 500)
        player.select_round(100)
        settle(window)

    page.open_lesson(page.playground, place)
    begin()
    toy = player.result.trials[""].toy
    print(f"{player.step_state.step.title}: {player.result.rounds} rounds on {len(toy.y)} points")
    losses = losses_for(toy.traits)
    for name, values in (SWEEPS | {"loss": [losses[(at + 1) % len(losses)] for at in range(MOVES)]}).items():
        begin()
        report(name, partial(player.change, name), values, player.latest)
    begin()
    across = toy.axes[0]
    drag = np.linspace(*toy.span(across), MOVES)
    report("drag a point", lambda x: player.edit("", toy.changed(0, **{across: x})), drag, player.latest)
    report("step a round", player.select_round, range(50, 50 + MOVES), player.latest)


def course(window, page):
    player = page.player
    page.open_lesson(player.course[0])
    settle(window)
    stops = sum(len(step.rounds) for lesson in player.course for step in lesson.steps)
    with phase("the whole course", window):
        report("next", player.advance, [1] * (stops - 1), player.latest)


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    with ready_window(argparse.Namespace(table=None, target="y", rows=100, rounds=10, depth=2)) as window:
        window.show_page("Learn")
        settle(window)
        page = window.pages["Learn"]
        with phase("open the playground", window):
            page.open_lesson(page.playground)
        for place in range(2):
            playground(window, page, place)
        course(window, page)
        page.open_lesson(page.playground)
        settle(window)
        with phase("start presenting", window):
            page.present.click()
        playground(window, page, 1)
        course(window, page)
