"""The loop that grows one tree. It alternates between searching new nodes and splitting the best of them."""

import math

from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.grower_state import SQUARES, SYMMETRIC, Grower
from glassboost.kernels.memory import call, clear
from glassboost.kernels.rng import subkey, uniform
from glassboost.kernels.search_plan import threshold_that_keeps
from glassboost.kernels.split_plan import add_node
from glassboost.kernels.table import DENSE, WORD
from glassboost.kernels.thread_pool import parallel_for


@inlined
def _scale_for(size: float) -> float:
    """Return the largest power of two that scales terms with this absolute sum to fit in an int64."""
    return math.ldexp(1.0, min(61 - math.frexp(size)[1], 1000)) if 0 < size < math.inf else 1.0


@inlined
def _set_units(grower: Grower) -> None:
    """Choose the scales that turn gradients and Hessians into integers, and scale the penalties to match."""
    gradient_sum = hessian_sum = 0.0
    for shard in range(grower.shard_count):
        gradient_sum += grower.abs_sums[2 * shard]
        hessian_sum += grower.abs_sums[2 * shard + 1]
    gradient_scale = grower.gradient_scale = _scale_for(gradient_sum)
    hessian_scale = grower.hessian_scale = _scale_for(hessian_sum)
    limits = grower.limits
    limits.reg_lambda = min(grower.reg_lambda * hessian_scale, 1e100)
    limits.reg_alpha = min(grower.reg_alpha * gradient_scale, 1e100)
    limits.min_score = (
        2 * grower.gamma * gradient_scale * (gradient_scale / hessian_scale) if grower.gamma else 0.0
    )
    limits.least_H = max(math.ceil(min(grower.min_child_weight * hessian_scale, 2.0**62)), 1)


@inlined
def _draw_tree_columns(grower: Grower) -> None:
    """Draw the columns that this tree may use (`colsample_bytree`)."""
    table, draws = grower.table, grower.column_draws
    for column in range(table.columns):
        draws[column] = uniform(grower.column_key, column)
    threshold = 1.0
    if grower.tree_columns < table.columns:
        threshold = threshold_that_keeps(draws, table.columns, grower.tree_columns)
    for column in range(table.columns):
        grower.drawn_columns[column] = draws[column] < threshold
    if table.layout == DENSE:
        last = table.groups[table.group_count - 1]
        clear(grower.drawn_bytes, last.first_byte + last.words * WORD)
        for index in range(table.feature_count):
            grower.drawn_bytes[table.byte_of[index]] |= grower.drawn_columns[table.features[index].column]


@Kernel
def start_tree(grower: Grower, _: int, __: int) -> None:
    """Begin a tree: draw its rows and columns, free every histogram slot, and add the root."""
    _set_units(grower)
    _draw_tree_columns(grower)
    parallel_for(grower.pool, grower.fill_root, grower, grower.shard_count)
    G = H = squares = 0
    for shard in range(grower.shard_count):
        totals = grower.shard_totals + 3 * shard
        G, H, squares = G + totals[0], H + totals[1], squares + totals[2]
    grower.dispersion = squares * SQUARES / max(H, 1)
    grower.size = grower.set_count = grower.waiting_count = grower.split_count = grower.level_start = 0
    grower.free_count = grower.slot_count
    for slot in range(grower.slot_count):
        grower.free_slots[slot] = grower.slot_count - 1 - slot
    bound = grower.max_weight * (grower.gradient_scale / grower.hessian_scale)
    add_node(grower, G, H, 0, subkey(grower.column_key, -1), -bound, bound)


@Kernel
def finish_tree(grower: Grower, _: int, __: int) -> None:
    """Convert the nodes' sums, weights and gains from the tree's scaled units to those of the loss."""
    gradient_unit, hessian_unit = 1 / grower.gradient_scale, 1 / grower.hessian_scale
    for index in range(grower.size):
        node, open_node = grower.nodes[index], grower.open_nodes[index]
        node.G, node.H = open_node.G * gradient_unit, (open_node.H & ~grower.limits.count_mask) * hessian_unit
        node.weight *= gradient_unit / hessian_unit
        node.gain = node.gain / 2 * (gradient_unit / hessian_unit) * gradient_unit
        if node.left:
            node.gain -= grower.gamma


@Kernel
def grow_tree(grower: Grower, _: int, __: int) -> None:
    """Grow one tree into `grower.nodes`, from the gradients and Hessians in `grower.derivatives`.

    Each pass of the loop handles one level of the tree, or one split under leaf-wise growth.
    """
    pool, groups = grower.pool, grower.table.group_count
    call(grower.start_tree, grower, 0, 0)
    is_root = not grower.nodes[0].stop  # whether the root is to be searched; `stop` marks a node as a leaf
    while is_root or grower.split_count or grower.waiting_count:
        if grower.split_count:  # move the rows of the nodes that were just split to their children
            parallel_for(pool, grower.partition, grower, grower.row_tasks)
        if is_root or grower.split_count:  # get the new nodes' histograms, and find their best splits
            call(grower.plan_search, grower, 0, 0)
            if grower.chunk_count:  # several threads share the rows of a large node
                parallel_for(pool, grower.build_chunk, grower, grower.chunk_count * groups)
            parallel_for(pool, grower.search, grower, grower.job_count * groups)
            if grower.policy == SYMMETRIC:
                parallel_for(pool, grower.search_level, grower, groups)
        call(grower.plan_splits, grower, 0, 0)  # split the chosen nodes
        is_root = False
    call(grower.finish_tree, grower, 0, 0)
