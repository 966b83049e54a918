"""One tree from start to finish: the rows follow a plan and give histograms, which give the next plan."""

import math

from glassboost.kernels.chance import subkey, uniform
from glassboost.kernels.compiler import Kernel, helper
from glassboost.kernels.growth import SQUARES, SYMMETRIC, Grower
from glassboost.kernels.memory import call, clear
from glassboost.kernels.search_plan import bar_that_keeps
from glassboost.kernels.split_plan import sprout
from glassboost.kernels.table import BYTES, WORD
from glassboost.kernels.thread_pool import spread


@helper
def _scale_for(size: float) -> float:
    """The largest power of two at which a sum, with each term rounded up, surely fits in 64 bits."""
    return math.ldexp(1.0, min(61 - math.frexp(size)[1], 1000)) if 0 < size < math.inf else 1.0


@helper
def _set_units(grower: Grower) -> None:
    g_size = h_size = 0.0
    for shard in range(grower.shard_count):
        g_size, h_size = g_size + grower.sizes[2 * shard], h_size + grower.sizes[2 * shard + 1]
    g_scale = grower.g_scale = _scale_for(g_size)
    h_scale = grower.h_scale = _scale_for(h_size)
    limits = grower.limits
    limits.reg_lambda = min(grower.reg_lambda * h_scale, 1e100)
    limits.reg_alpha = min(grower.reg_alpha * g_scale, 1e100)
    limits.bar = 2 * grower.gamma * g_scale * (g_scale / h_scale) if grower.gamma else 0.0
    limits.least_H = max(math.ceil(min(grower.min_child_weight * h_scale, 2.0**62)), 1)


@helper
def _draw_tree_columns(grower: Grower) -> None:
    table, draws = grower.table, grower.column_draws
    for column in range(table.columns):
        draws[column] = uniform(grower.column_key, column)
    bar = (
        bar_that_keeps(draws, table.columns, grower.tree_columns)
        if grower.tree_columns < table.columns
        else 1.0
    )
    for column in range(table.columns):
        grower.drawn_columns[column] = draws[column] < bar
    if table.layout == BYTES:
        last = table.panels[table.panel_count - 1]
        clear(grower.live_bytes, last.first_byte + last.words * WORD)
        for view in range(table.view_count):
            grower.live_bytes[table.byte_of[view]] |= grower.drawn_columns[table.views[view].column]


@Kernel
def open_tree(grower: Grower, _: int, __: int) -> None:
    _set_units(grower)
    _draw_tree_columns(grower)
    spread(grower.pool, grower.open_rows, grower, grower.shard_count)
    G = H = squares = 0
    for shard in range(grower.shard_count):
        totals = grower.shard_totals + 3 * shard
        G, H, squares = G + totals[0], H + totals[1], squares + totals[2]
    grower.dispersion = squares * SQUARES / max(H, 1)
    grower.size = grower.set_count = grower.waiting_count = grower.split_count = grower.level_start = 0
    grower.free_count = grower.slot_count
    for slot in range(grower.slot_count):
        grower.free_slots[slot] = grower.slot_count - 1 - slot
    bound = grower.max_weight * (grower.g_scale / grower.h_scale)
    sprout(grower, G, H, 0, subkey(grower.column_key, -1), -bound, bound)


@Kernel
def close_tree(grower: Grower, _: int, __: int) -> None:
    """Back to the loss's own units."""
    g_unit, h_unit = 1 / grower.g_scale, 1 / grower.h_scale
    for index in range(grower.size):
        node, bud = grower.nodes[index], grower.buds[index]
        node.G, node.H = bud.G * g_unit, (bud.H & ~grower.limits.count_mask) * h_unit
        node.weight *= g_unit / h_unit
        node.gain = node.gain / 2 * (g_unit / h_unit) * g_unit
        if node.left:
            node.gain -= grower.gamma


@Kernel
def grow_tree(grower: Grower, _: int, __: int) -> None:
    pool, panels = grower.pool, grower.table.panel_count
    call(grower.open_tree, grower, 0, 0)
    is_root = not grower.nodes[0].stop
    while is_root or grower.split_count or grower.waiting_count:
        if grower.split_count:
            spread(pool, grower.partition, grower, grower.row_tasks)
        if is_root or grower.split_count:
            call(grower.plan_search, grower, 0, 0)
            if grower.part_count:
                spread(pool, grower.fill_part, grower, grower.part_count * panels)
            spread(pool, grower.search, grower, grower.job_count * panels)
            if grower.policy == SYMMETRIC:
                spread(pool, grower.search_level, grower, panels)
        call(grower.plan_splits, grower, 0, 0)
        is_root = False
    call(grower.close_tree, grower, 0, 0)
