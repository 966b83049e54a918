"""Histograms into candidate splits. A task builds, subtracts and scans one panel while it is in the cache."""

from typing import Any

import numpy as np

from glassboost.kernels.candidates import (
    arrange,
    beats,
    evidence,
    is_offered,
    padded,
    rank_categories,
    record_split,
    score_view,
    sum_cells,
)
from glassboost.kernels.compiler import Kernel, helper
from glassboost.kernels.gain_bound import ceiling, make_screen, set_ceiling
from glassboost.kernels.growth import SYMMETRIC, Grower, Scratch
from glassboost.kernels.histograms import build, slot_cells
from glassboost.kernels.memory import Ints, call, clear
from glassboost.kernels.vectors import largest, load, splat, store, where


@helper
def _add_into(target: Ints, first: Ints, second: Ints, cells: int) -> None:
    for at in range(0, 2 * cells, 16):
        store(target + at, load(first + at, 16) + load(second + at, 16))


@helper
def complete(view: Any, bud: Any, cells: Ints) -> None:
    if view.implied >= 0:
        G, H = sum_cells(cells, view.cells)
        cells[2 * view.implied] += bud.G - G
        cells[2 * view.implied + 1] += bud.H - H


@helper
def _screen_views(grower: Grower, bench: Scratch, bud: Any, panel: Any, histogram: Ints) -> int:
    """Write each member's ceiling, or NaN where it is not offered. Returns the most promising one."""
    table, screen, first, top = grower.table, make_screen(grower.limits, bud), panel.first_member, -np.inf
    for member in range(panel.first_member, panel.end_member):
        view, most = table.views[table.members[member]], np.nan
        if is_offered(grower, bud, view.column):
            cells = histogram + 2 * view.cell
            complete(view, bud, cells)
            most = np.inf
            if screen.works:
                most = set_ceiling(screen, view, cells) if view.is_set else ceiling(screen, cells, view.cells)
                first, top = (member, most) if most > top else (first, top)
        bench.ceilings[member] = most
    return first


@Kernel
def scan(grower: Grower, index: int, worker: int) -> None:
    """The best split of the bench's node within one panel, whose histogram is the bench's cells."""
    table, bench = grower.table, grower.benches[worker]
    bud, histogram = grower.buds[bench.node], bench.cells
    panel, place = table.panels[index], index * grower.capacity + bench.node
    grower.candidates[place].score = -np.inf
    first = _screen_views(grower, bench, bud, panel, histogram)
    for turn in range(panel.first_member, panel.end_member):
        member = first if turn == panel.first_member else turn - (turn <= first)
        if not bench.ceilings[member] >= grower.candidates[place].score:
            continue
        which = table.members[member]
        view = table.views[which]
        cells, count = histogram + 2 * view.cell, np.int64(view.cells)
        if view.is_screened and evidence(grower, view, cells) <= 0:
            continue
        if view.is_set:
            count = rank_categories(grower, bench, view, cells, cells)
            cells = arrange(bench, cells, count)
        score = score_view(grower, bud, view, cells, count, bench.scores)
        if beats(grower.candidates[place], score, which):
            record_split(grower, bench, place, which, score, cells, count)


@Kernel
def search(grower: Grower, task: int, worker: int) -> None:
    job, panel, bench = grower.jobs[task % grower.job_count], task // grower.job_count, grower.benches[worker]
    count, small = grower.table.panels[panel].cells, bench.small
    for is_large in range(1 + (job.large >= 0)):
        node = job.large if is_large else job.small
        if grower.nodes[node].stop and (is_large or job.parent_slot < 0 or grower.nodes[job.large].stop):
            continue  # nothing reads its histogram
        bud = grower.buds[node]
        cells = slot_cells(grower, bud.slot, panel) if bud.slot >= 0 else bench.large if is_large else small
        if is_large and job.parent_slot >= 0:
            parent = slot_cells(grower, job.parent_slot, panel)
            for at in range(0, 2 * count, 16):
                store(cells + at, load(parent + at, 16) - load(small + at, 16))
        elif is_large or job.first_part == job.end_part:
            build(grower, worker, node, 0, bud.rows, panel, cells)
        else:
            so_far = slot_cells(grower, grower.parts[job.first_part].slot, panel)
            for part in range(job.first_part + 1, job.end_part):
                _add_into(cells, so_far, slot_cells(grower, grower.parts[part].slot, panel), count)
                so_far = cells
        small = cells
        if grower.policy != SYMMETRIC and not grower.nodes[node].stop:
            bench.node, bench.cells = node, cells
            call(grower.scan, grower, panel, worker)


@helper
def _pool_level(grower: Grower, bench: Scratch, panel: int, view: Any) -> Ints:
    """One view's histogram of the whole level."""
    clear(bench.small, 2 * view.cells)
    for node in range(grower.level_start, grower.size):
        if grower.buds[node].slot >= 0:
            cells = slot_cells(grower, grower.buds[node].slot, panel) + 2 * view.cell
            complete(view, grower.buds[node], cells)
            _add_into(bench.small, bench.small, cells, view.cells)
    return bench.small


@helper
def _clearest_node(grower: Grower, panel: int, view: Any) -> int:
    """Return the level's node whose categories differ most beyond chance, or -1 if they do so in none."""
    clearest, most = -1, 0.0
    for node in range(grower.level_start, grower.size):
        if grower.buds[node].slot >= 0:
            own = evidence(grower, view, slot_cells(grower, grower.buds[node].slot, panel) + 2 * view.cell)
            clearest, most = (node, own) if own > most else (clearest, most)
    return clearest


@helper
def score_level(grower: Grower, bench: Scratch, panel: int, view: Any) -> tuple[float, Any]:
    """Sum each cut's scores, less γ, into `bench.scores`, over the nodes of a level that would take it."""
    least, cost = (-np.inf, 0.0) if grower.limits.splits_whole_levels else (0.0, grower.limits.bar)
    count = np.int64(view.cells)
    if view.is_set:
        pooled = guide = _pool_level(grower, bench, panel, view)
        if view.is_screened:  # an interaction may cancel out over the level, so the clearest node leads
            clearest = _clearest_node(grower, panel, view)
            if clearest < 0:
                return -np.inf, count
            guide = slot_cells(grower, grower.buds[clearest].slot, panel) + 2 * view.cell
        count = rank_categories(grower, bench, view, pooled, guide)
    sums, width = bench.scores, padded(count)
    scores, any_missing = sums + 2 * width, False
    clear(sums, 2 * width)
    for node in range(grower.level_start, grower.size):
        bud = grower.buds[node]
        if bud.slot < 0:
            continue
        cells = slot_cells(grower, bud.slot, panel) + 2 * view.cell
        complete(view, bud, cells)
        if view.is_set:
            cells = arrange(bench, cells, count)
        score_view(grower, bud, view, cells, count, scores)
        any_missing |= cells[1] != 0
        for side in range(2):
            source, target = scores + side * width * (cells[1] != 0), sums + side * width
            for at in range(0, width, 8):
                score = load(source + at, 8) - cost
                store(target + at, load(target + at, 8) + where(score > least, score, 0.0))
    best = splat(-np.inf, np.float64, 8)
    for at in range(0, width << any_missing, 8):
        best = max(best, load(sums + at, 8))
    return largest(best), count


@Kernel
def search_level(grower: Grower, index: int, worker: int) -> None:
    """The one split for all of a level's nodes, kept as its first node's candidate."""
    table, bench = grower.table, grower.benches[worker]
    panel, place = table.panels[index], index * grower.capacity + grower.level_start
    grower.candidates[place].score = -np.inf
    for member in range(panel.first_member, panel.end_member):
        which = table.members[member]
        view = table.views[which]
        if not is_offered(grower, grower.buds[grower.level_start], view.column):
            continue
        score, count = score_level(grower, bench, index, view)
        if beats(grower.candidates[place], score, which):
            cells = _pool_level(grower, bench, index, view)
            if view.is_set:
                cells = arrange(bench, cells, count)
            record_split(grower, bench, place, which, score, cells, count)
