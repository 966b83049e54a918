"""Allocating the state that the kernels work on: the Booster, its Growers and their scratch memory.

Kernels allocate nothing, so every array is sized here, from the table and the settings. The fields are
described in `kernels.boosting` and `kernels.grower_state`.
"""

import math

import numpy as np

from glassboost import memory
from glassboost.features.kinds import TargetStatistic
from glassboost.kernels import (
    batch,
    boosting,
    branches,
    grower_state,
    histograms,
    row_partition,
    search,
    search_plan,
    sorted_level,
    sorted_search,
    split_plan,
    tree,
    walks,
)
from glassboost.kernels.boosting import Booster, TreeBuilder
from glassboost.kernels.compiler import Kernel
from glassboost.kernels.derivatives import LossState
from glassboost.kernels.grower_state import DEPTHWISE, LEAFWISE, SYMMETRIC, Grower, Limits, Scratch
from glassboost.kernels.memory import aligned
from glassboost.kernels.records import MOST_BINS, NODE, SET_BYTES
from glassboost.kernels.table import DENSE, SORTED, SPARSE, STEP, WORD, BinnedTable
from glassboost.kernels.thread_pool import ThreadPool
from glassboost.kernels.walks import Walk
from glassboost.settings import MOST_LEAVES, Settings
from glassboost.training.categories import FEW_LEVELS
from glassboost.training.constraints import Constraints
from glassboost.training.rows import TrainingRows

# The memory for histograms that are kept for subtraction. Past it, both children's are built from rows.
_SLOT_BYTES = 2**28
# The memory for a symmetric level's histograms. Past it, further nodes do not affect the level's split.
_LEVEL_BYTES = 2**30
_CHUNK_ADDITIONS = 60_000  # the least work that is worth a chunk of rows with its own histogram
_HISTOGRAM_KERNELS = {DENSE: histograms.build_dense_histogram, SPARSE: histograms.build_sparse_histogram}


def most_leaves(settings: Settings, row_count: int) -> int:
    """Return the most leaves that a tree can have, given the settings and the number of rows."""
    by_depth = 2 ** min(settings.max_depth or 64, 64)
    by_rows = row_count + 1
    if settings.grow_policy == "symmetric":  # with `splits_whole_levels`, some leaves have no rows
        by_rows = row_count * min(settings.max_depth or 1, 16) + 1
    return min(settings.max_leaves or MOST_LEAVES, by_depth + 1, by_rows)


def make_booster(
    rows: TrainingRows, settings: Settings, train: LossState, validation: LossState | None = None
) -> Booster:
    """Return the state of the loop over rounds, with the TreeBuilders that it needs."""
    table, outputs = rows.binned.table, train.outputs
    leaves = most_leaves(settings, rows.count)
    capacity, has_sets = 2 * leaves, bool(rows.binned.features["is_set"].any())
    builders = []
    for _ in range(rows.parallel_trees):
        values, tallies = np.empty(capacity), (train.shard_count, capacity + 16)
        walk = make_walk(table, train, values=values)
        walk.set(
            counts=np.empty((*tallies, walks.TALLIES), np.int64),
            covers=np.empty(tallies),
            weight=rows.targets.weight,
        )
        grower = make_grower(
            rows, settings, train, rows.pool if rows.parallel_trees == 1 else ThreadPool(1), leaves
        )
        walk.grower = grower
        validation_walk = validation and make_walk(rows.validation_table, validation, values=values)
        builders.append(TreeBuilder(grower=grower, train=walk, validation=validation_walk))
    return Booster(
        pool=rows.pool,
        builders=builders,
        builder_count=len(builders),
        train=train,
        validation=validation,
        learning_rate=settings.learning_rate,
        seed=settings.random_state,
        subsample_freq=settings.subsample_freq,
        split_gradients=train.derivatives,
        abs_sums=train.abs_sums,
        applies_at_once=True,
        capacity=capacity,
        tree_buffer=np.zeros((outputs, capacity), NODE),
        buffer_sizes=np.zeros((outputs, 2), np.int64),
        buffer_sets=np.empty((outputs, leaves * has_sets, SET_BYTES), np.uint8),
        grow_tree=tree.grow_tree,
        walk_shard=walks.walk_shard,
        prepare_grower=boosting.prepare_grower,
        for_each_output=boosting.for_each_output,
        grow_output=boosting.grow_output,
        apply_output=boosting.apply_output,
        finish_round=boosting.finish_round,
    )


def make_walk(table: BinnedTable | None, loss_state: LossState, **fields: object) -> Walk:
    """Return a Walk of a table, in the same shards as `loss_state`, with any further fields set."""
    return Walk(
        table=table, shard_count=loss_state.shard_count, shard_starts=loss_state.shard_starts, **fields
    )


def make_grower(
    rows: TrainingRows, settings: Settings, loss_state: LossState, pool: ThreadPool, leaves: int
) -> Grower:
    """Return the state for growing trees of up to `leaves` leaves, with the kernels that suit the table."""
    constraints = Constraints(rows.schema, settings)
    table = _table_with_constraints(rows, settings, constraints)
    count, shards, capacity = table.rows, loss_state.shard_count, 2 * leaves
    is_symmetric, is_sorted = settings.grow_policy == "symmetric", table.layout == SORTED
    # Where the depth limits the tree first, leaf-wise growth gives the same tree as depth-wise growth.
    is_leafwise = settings.grow_policy == "leafwise" and leaves < 2 ** min(settings.max_depth or 64, 64)
    tree_columns = _column_count(settings.colsample_bytree, table.columns)
    level_columns = _column_count(settings.colsample_bylevel, tree_columns)
    count_bits = rows.count.bit_length() if settings.min_child_samples > 1 else 0
    limits = Limits(
        least_rows=min(settings.min_child_samples, rows.count + 1) if count_bits else 0,
        count_mask=2**count_bits - 1,
        is_plain=not (settings.reg_alpha or settings.max_delta_step or table.features["monotone"].any()),
    )

    is_sorted_level = is_sorted and is_symmetric
    chunks = 0 if is_sorted or pool.size == 1 else search_plan.most_chunks(pool.size, table.group_count)
    additions = len(table.entries) / count if table.layout == SPARSE else table.feature_count  # for a row
    keep_rows = int(table.bin_count / 2 / max(additions, 1))
    slots = 0 if is_sorted else _histogram_slots(rows, leaves, is_symmetric, is_leafwise)
    # No more can be in use: a symmetric tree's last level is not searched, and a small node gets no slot.
    searched = 2 ** (min(settings.max_depth or 64, 64) - 1)
    slots = min(slots, searched + 1 if is_symmetric else 2 * rows.count // max(keep_rows, 1) + 2)
    candidates = (capacity + 8) * table.group_count

    return Grower(
        table=table,
        pool=pool,
        scratches=[_make_scratch(table, loss_state, capacity * is_sorted_level) for _ in range(pool.size)],
        limits=limits,
        policy=SYMMETRIC if is_symmetric else LEAFWISE if is_leafwise else DEPTHWISE,
        max_depth=min(settings.max_depth or leaves, leaves),
        max_leaves=leaves,
        reg_lambda=settings.reg_lambda,
        reg_alpha=settings.reg_alpha,
        gamma=settings.gamma,
        min_child_weight=settings.min_child_weight,
        max_weight=settings.max_delta_step or math.inf,
        category_smoothing=settings.cat_smooth,
        subsample=settings.subsample,
        tree_columns=tree_columns,
        level_columns=level_columns,
        node_columns=_column_count(settings.colsample_bynode, level_columns),
        **_interaction_fields(rows, constraints, leaves),
        width=loss_state.width,
        hessian_factor=loss_state.hessian_factor,
        count_bits=count_bits,
        open_nodes=np.empty(capacity, grower_state.OPEN_NODE),
        drawn_columns=np.zeros(table.columns + 1, np.uint8),
        column_draws=np.zeros(table.columns + 1),
        drawn_bytes=np.zeros(len(table.byte_first_bin), np.uint8) if table.layout == DENSE else None,
        shard_count=shards,
        shard_starts=loss_state.shard_starts,
        shard_totals=np.zeros((shards, 3), np.int64),
        row_tasks=min(shards, pool.size * (1 if count < 200_000 else 4)),
        row_order=aligned(count, np.int32, np.empty),
        capacity=capacity + 8,
        spans=np.empty((shards, capacity + 8, 2), np.int32),
        shuffles=row_partition.SHUFFLES,
        row_flags=aligned(count, np.uint8, np.empty),
        sorted_lists=np.empty((2, table.feature_count, count + 1), np.int32) if is_sorted else None,
        node_of_row=np.empty(count, np.int32) if is_sorted_level else None,
        waiting=np.empty(capacity, np.int32),
        splits=np.empty(capacity, np.int32),
        jobs=np.empty(leaves, grower_state.SEARCH_JOB),
        chunks=np.empty(chunks, grower_state.ROW_CHUNK),
        chunk_rows=count if is_sorted else (_CHUNK_ADDITIONS + 2 * table.bin_count) // max(additions, 1) + 1,
        histograms=aligned((slots + chunks, table.bin_count, 2), np.int64, np.empty),
        slot_count=slots,
        free_slots=np.empty(slots, np.int32),
        keep_rows=keep_rows,
        candidates=np.empty(candidates, grower_state.CANDIDATE),
        candidate_sets=np.empty((candidates * table.features["is_set"].any(), SET_BYTES), np.uint8),
        start_tree=tree.start_tree,
        fill_root=row_partition.fill_root,
        partition=row_partition.partition,
        histogram_kernel=_HISTOGRAM_KERNELS.get(table.layout),
        build_chunk=histograms.build_chunk,
        gather_batch=batch.gather_batch if table.layout == DENSE else None,
        accumulate_batch=batch.accumulate_batch if table.layout == DENSE else None,
        **search_kernels(is_sorted, is_symmetric),
        plan_search=search_plan.plan_search,
        plan_splits=split_plan.plan_splits,
        finish_tree=tree.finish_tree,
    )


def search_kernels(is_sorted: bool, is_symmetric: bool) -> dict[str, Kernel | None]:
    """Return the grower's kernels for finding splits, by the tree method and the growth policy."""
    if is_sorted and is_symmetric:
        return {"search": sorted_level.record_row_nodes, "search_level": sorted_level.search_sorted_level}
    if is_sorted:
        return {"search": sorted_search.search_sorted, "search_level": None}
    if is_symmetric:
        return {"search": search.search, "search_level": search.search_level}
    return {"search": search.search, "scan": search.scan, "search_level": None}


def _histogram_slots(rows: TrainingRows, leaves: int, is_symmetric: bool, is_leafwise: bool) -> int:
    """Return how many nodes' histograms a grower keeps at once."""
    if is_symmetric:  # this number can change a tree, so it must not depend on the threads
        size = 16 * max(int(rows.binned.features["bin_count"].sum()), 1)
        slots = min(leaves, max(_LEVEL_BYTES // size, 64))
        memory.require(slots * size / 2, "A level of a symmetric tree", "Lower max_depth.")
        return slots
    fitting = _SLOT_BYTES // rows.parallel_trees // (16 * max(rows.binned.table.bin_count, 1))
    return max(min(leaves if is_leafwise else leaves // 2 + 1, fitting), 2)


def _interaction_fields(rows: TrainingRows, constraints: Constraints, leaves: int) -> dict[str, object]:
    """Return the grower's fields for interaction constraints."""
    if not constraints.limits_interactions:
        return {}
    table = rows.binned.table
    # A generated feature counts as a column of its own, in each group that has all of its columns.
    reads = dict(
        zip(table.features["column"].tolist(), (each.columns for each in rows.table_features), strict=False)
    )
    groups = [[column for column in reads if group.issuperset(reads[column])] for group in constraints.groups]
    return {
        "free_columns": constraints.free_columns,
        "interaction_group_count": len(groups),
        "interaction_starts": np.cumsum([0, *map(len, groups)], dtype=np.int64),
        "interaction_members": np.array([column for group in groups for column in group], np.int64),
        "branch_columns": np.empty((leaves, table.columns), np.uint8),
        "extend_branch": branches.extend_branch,
    }


def _table_with_constraints(rows: TrainingRows, settings: Settings, constraints: Constraints) -> BinnedTable:
    """Return a copy of the table whose features carry this run's constraints and rules for categories.

    It is a copy because runs with different settings may share the binned rows.
    """
    table = rows.binned.table
    features = table.features.copy()
    if settings.monotone_constraints or constraints.limits_interactions:
        features["monotone"] = constraints.directions[[feature.column for feature in rows.table_features]]
        # If a fork adds a constraint, the generated features that could break it are never drawn.
        features["column"][~np.array([constraints.allow(each) for each in rows.table_features], bool)] = (
            table.columns
        )
    # Among many levels, some grouping fits any noise, so a declared order is the better guide.
    many = [
        feature.levels > FEW_LEVELS and rows.schema.columns[feature.column].ordered
        for feature in rows.table_features
    ]
    features["is_cut_in_order"] = np.array(many, bool) | (features["monotone"] != 0)
    if settings.categories == "mixed":  # a statistic carries the main effect, so sets must prove their worth
        has_statistics = {
            feature.column for feature in rows.table_features if isinstance(feature, TargetStatistic)
        }
        features["needs_chi_squared"] = [
            feature.levels > 0 and feature.column in has_statistics for feature in rows.table_features
        ]
    return table.copy(features=features, needs_dispersion=features["needs_chi_squared"].any())


def _column_count(fraction: float, count: int) -> int:
    """Return how many of `count` columns a fraction keeps, which is at least one."""
    return min(max(round(fraction * count), 1), count)


def _make_scratch(table: BinnedTable, loss_state: LossState, nodes: int) -> Scratch:
    """Return one thread's scratch memory. `nodes` is 0, except for exact search in a symmetric tree."""
    longest = MOST_BINS + 2 * STEP + (table.rows if table.layout == SORTED else 0)
    largest_group = max(table.groups["bins_with_bundles"].max(), longest)
    return Scratch(
        spare_rows=np.empty(np.diff(loss_state.shard_starts).max() + 16, np.int32),
        batch=batch.RowBatch(
            rows=np.zeros(batch.BATCH + batch.AHEAD, np.int32),
            pairs=aligned(2 * batch.BATCH_STRIDE, np.int64),
            words=aligned((WORD, batch.BATCH_STRIDE), np.int64),
            starts=aligned(WORD, np.int64),
            addresses=aligned(batch.BATCH, np.int64),
        ),
        small=aligned(2 * int(largest_group), np.int64, np.empty),
        large=aligned(2 * int(largest_group), np.int64, np.empty),
        ordered=aligned(2 * (MOST_BINS + STEP), np.int64),
        ranks=np.zeros(MOST_BINS + STEP, np.int32),
        keys=aligned(longest, np.float64),
        upper_bounds=np.empty(table.feature_count + 8),
        scores=aligned(2 * longest + 2 * MOST_BINS, np.float64),
        level_rows=np.empty(table.rows + 1, np.int32) if nodes else None,
        left_sums=np.empty((nodes, 2), np.int64),
        node_scores=np.empty(nodes),
    )
