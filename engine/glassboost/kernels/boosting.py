"""Rounds of boosting: grow a tree for each output, add them to the scores, and find the next derivatives."""

from typing import Annotated, Any

import numpy as np

from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.derivatives import LossState
from glassboost.kernels.grower_state import Grower
from glassboost.kernels.memory import (
    Bytes,
    Floats,
    Ints,
    Struct,
    call,
    clear,
    copy,
)
from glassboost.kernels.records import NODE, SET_BYTES
from glassboost.kernels.rng import subkey
from glassboost.kernels.thread_pool import ThreadPool, parallel_for
from glassboost.kernels.vectors import load, splat, store
from glassboost.kernels.walks import Walk, count_rows


class TreeBuilder(Struct):
    """What it takes to grow and apply a tree. Several crews grow several outputs' trees at once."""

    grower: Grower
    train: Walk
    validation: Walk


class Booster(Struct):
    pool: ThreadPool
    builders: list[TreeBuilder]
    builder_count: int
    train: LossState
    validation: LossState
    learning_rate: float
    seed: int
    subsample_freq: int
    round: int
    split_gradients: Floats  # the derivatives that choose the splits, and their sizes
    abs_sums: Floats
    applies_at_once: bool  # otherwise Python sets the leaves first

    # This round's trees, one stretch of `capacity` nodes for each output
    capacity: int
    tree_buffer: Annotated[Any, NODE]
    buffer_sets: Bytes
    buffer_sizes: Ints  # pairs: nodes and sets

    # Finished trees. Those of `rounds_done` rounds are here, after which Python takes them.
    nodes: Annotated[Any, NODE]
    node_room: int
    sets: Bytes
    tree_ends: Ints
    set_count: int
    losses: Floats  # (rounds, 2): the sums on training and validation rows
    rounds_done: int

    grow_tree: Kernel
    walk_shard: Kernel
    prepare_grower: Kernel
    for_each_output: Kernel
    grow_output: Kernel
    apply_output: Kernel
    finish_round: Kernel


@inlined
def _sets_of(booster: Booster, output: int) -> Bytes:
    return booster.buffer_sets + output * (booster.capacity // 2) * SET_BYTES


@Kernel
def sum_split_gradients(booster: Booster, _: int, __: int) -> None:
    """The sizes of derivatives that Python wrote."""
    loss_state = booster.train
    clear(booster.abs_sums, 2 * loss_state.outputs * loss_state.shard_count)
    for output in range(loss_state.outputs):
        pairs, sizes = booster.split_gradients + 2 * output * loss_state.stride, splat(0.0, np.float64, 2)
        for row in range(loss_state.shard_starts[loss_state.shard_count]):
            sizes += abs(load(pairs + 2 * row, 2))
        store(booster.abs_sums + 2 * output * loss_state.shard_count, sizes)


@Kernel
def prepare_grower(booster: Booster, output: int, worker: int) -> None:
    grower, loss_state = booster.builders[worker].grower, booster.train
    grower.row_key = subkey(subkey(booster.seed, 0), booster.round // booster.subsample_freq)
    grower.column_key = subkey(subkey(booster.seed, 1), booster.round * loss_state.outputs + output)
    grower.derivatives = booster.split_gradients + grower.width * output * loss_state.stride
    grower.abs_sums = booster.abs_sums + 2 * output * loss_state.shard_count
    grower.nodes, grower.sets = booster.tree_buffer + output * booster.capacity, _sets_of(booster, output)


@Kernel
def grow_output(booster: Booster, output: int, worker: int) -> None:
    grower = booster.builders[worker].grower
    call(booster.prepare_grower, booster, output, worker)
    call(booster.grow_tree, grower, 0, 0)
    booster.buffer_sizes[2 * output], booster.buffer_sizes[2 * output + 1] = grower.size, grower.set_count
    if booster.applies_at_once:
        booster.builders[worker].train.is_fresh = True
        call(booster.apply_output, booster, output, worker)
        booster.builders[worker].train.is_fresh = False


@Kernel
def apply_output(booster: Booster, output: int, worker: int) -> None:
    builder, nodes, size = (
        booster.builders[worker],
        booster.tree_buffer + output * booster.capacity,
        booster.buffer_sizes[2 * output],
    )
    for index in range(size):
        builder.train.values[index] = nodes[index].weight * booster.learning_rate
    for is_validation in range(1 + bool(booster.validation)):
        walk, loss_state = (
            (builder.validation, booster.validation) if is_validation else (builder.train, booster.train)
        )
        walk.nodes, walk.size, walk.sets = nodes, size, _sets_of(booster, output)
        walk.raw = loss_state.raw + output * loss_state.stride
        parallel_for(builder.grower.pool, booster.walk_shard, walk, walk.shard_count)
    count_rows(builder.train)


@Kernel
def for_each_output(booster: Booster, kernel: int, _: int) -> None:
    if booster.builder_count > 1:
        parallel_for(booster.pool, kernel, booster, booster.train.outputs)
    else:
        for output in range(booster.train.outputs):
            call(kernel, booster, output, 0)


@Kernel
def finish_round(booster: Booster, _: int, __: int) -> None:
    """Move the round's trees out of the nursery."""
    outputs = booster.train.outputs
    for output in range(outputs):
        tree, size, sets = (
            booster.rounds_done * outputs + output,
            booster.buffer_sizes[2 * output],
            booster.buffer_sizes[2 * output + 1],
        )
        start = booster.tree_ends[tree - 1] if tree else 0
        nodes, booster.tree_ends[tree] = booster.nodes + start, start + size
        copy(nodes, booster.tree_buffer + output * booster.capacity, size)
        copy(booster.sets + booster.set_count * SET_BYTES, _sets_of(booster, output), sets * SET_BYTES)
        for index in range(size if sets else 0):
            nodes[index].cut += booster.set_count * (nodes[index].set_bytes > 0)
        booster.set_count += sets
    booster.round += 1
    booster.rounds_done += 1


@Kernel
def boost(booster: Booster, rounds: int, _: int) -> None:
    """Up to `rounds` rounds, as room allows, of a loss whose derivatives and leaves need no Python."""
    outputs = booster.train.outputs
    for done in range(rounds):
        if done and booster.tree_ends[done * outputs - 1] + outputs * booster.capacity > booster.node_room:
            return
        call(booster.for_each_output, booster, booster.grow_output, 0)
        call(booster.finish_round, booster, 0, 0)
        for is_validation in range(1 + bool(booster.validation)):
            loss_state, loss = booster.validation if is_validation else booster.train, 0.0
            parallel_for(booster.pool, loss_state.evaluate, loss_state, loss_state.shard_count)
            for shard in range(loss_state.shard_count):
                loss += loss_state.losses[shard]
            booster.losses[2 * done + is_validation] = loss
