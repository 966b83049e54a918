"""How quickly each page follows the round slider and a node is inspected, and how long training stalls."""

from functools import partial

from driving import MOVES, jumps, read_options, ready_window, report, settle, steps, train


def measure(window, rounds):
    for title in window.pages:
        window.prepare_page(title)
    settle(window)
    selection, pages, slide = window.project.selection, window.pages, window.run_bar.slider.setValue
    from_idle, trees = partial(report, between=partial(settle, window)), pages["Trees"]
    results = {
        "Train": pages["Train"].view,
        "Explain": pages["Explain"].effects.answer,
        "Runs": None,
        "Trees": trees.listing,
    }
    for title, latest in results.items():
        window.show_page(title)
        settle(window)
        train(f"{title}: training", window)
        from_idle("slider, next round", slide, steps(rounds), latest)
        from_idle("slider, far jump", slide, jumps(rounds), latest)
    from_idle("inspect the root, next round", slide, steps(rounds), trees.inspector.answer)
    from_idle("inspect the root, far jump", slide, jumps(rounds), trees.inspector.answer)
    count = len(trees.listing.result.tree.nodes)
    nodes = range(1, count, max(count // MOVES, 1))
    from_idle("inspect a clicked node", selection.select_node, nodes, trees.inspector.answer)
    selection.select_row(7)
    settle(window)
    from_idle("slider, with a row's path", slide, steps(rounds), trees.listing)


if __name__ == "__main__":
    options = read_options(__doc__, rows=300_000, rounds=1000)
    with ready_window(options) as window:
        measure(window, options.rounds)
