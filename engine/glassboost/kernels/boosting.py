"""Rounds of boosting: grow a tree for each output, add them to the scores, and find the next derivatives."""

from typing import Annotated, Any

import numpy as np

from glassboost.kernels.chance import subkey
from glassboost.kernels.compiler import Kernel, helper
from glassboost.kernels.derivatives import LossState
from glassboost.kernels.growth import Grower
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
from glassboost.kernels.thread_pool import ThreadPool, spread
from glassboost.kernels.vectors import load, splat, store
from glassboost.kernels.walks import Walk, count_rows


class Crew(Struct):
    """What it takes to grow and apply a tree. Several crews grow several outputs' trees at once."""

    grower: Grower
    train: Walk
    validation: Walk


class Booster(Struct):
    pool: ThreadPool
    crews: list[Crew]
    crew_count: int
    train: LossState
    validation: LossState
    learning_rate: float
    seed: int
    subsample_freq: int
    round: int
    steering: Floats  # the derivatives that choose the splits, and their sizes
    sizes: Floats
    applies_at_once: bool  # otherwise Python sets the leaves first

    # This round's trees, one stretch of `capacity` nodes for each output
    capacity: int
    nursery: Annotated[Any, NODE]
    nursery_sets: Bytes
    nursery_sizes: Ints  # pairs: nodes and sets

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
    aim_grower: Kernel
    for_each_output: Kernel
    grow_output: Kernel
    apply_output: Kernel
    finish_round: Kernel


@helper
def _sets_of(booster: Booster, output: int) -> Bytes:
    return booster.nursery_sets + output * (booster.capacity // 2) * SET_BYTES


@Kernel
def measure_steering(booster: Booster, _: int, __: int) -> None:
    """The sizes of derivatives that Python wrote."""
    scoring = booster.train
    clear(booster.sizes, 2 * scoring.outputs * scoring.shard_count)
    for output in range(scoring.outputs):
        pairs, sizes = booster.steering + 2 * output * scoring.stride, splat(0.0, np.float64, 2)
        for row in range(scoring.shard_starts[scoring.shard_count]):
            sizes += abs(load(pairs + 2 * row, 2))
        store(booster.sizes + 2 * output * scoring.shard_count, sizes)


@Kernel
def aim_grower(booster: Booster, output: int, worker: int) -> None:
    grower, scoring = booster.crews[worker].grower, booster.train
    grower.row_key = subkey(subkey(booster.seed, 0), booster.round // booster.subsample_freq)
    grower.column_key = subkey(subkey(booster.seed, 1), booster.round * scoring.outputs + output)
    grower.derivatives = booster.steering + grower.width * output * scoring.stride
    grower.sizes = booster.sizes + 2 * output * scoring.shard_count
    grower.nodes, grower.sets = booster.nursery + output * booster.capacity, _sets_of(booster, output)


@Kernel
def grow_output(booster: Booster, output: int, worker: int) -> None:
    grower = booster.crews[worker].grower
    call(booster.aim_grower, booster, output, worker)
    call(booster.grow_tree, grower, 0, 0)
    booster.nursery_sizes[2 * output], booster.nursery_sizes[2 * output + 1] = grower.size, grower.set_count
    if booster.applies_at_once:
        booster.crews[worker].train.is_fresh = True
        call(booster.apply_output, booster, output, worker)
        booster.crews[worker].train.is_fresh = False


@Kernel
def apply_output(booster: Booster, output: int, worker: int) -> None:
    crew, nodes, size = (
        booster.crews[worker],
        booster.nursery + output * booster.capacity,
        booster.nursery_sizes[2 * output],
    )
    for index in range(size):
        crew.train.values[index] = nodes[index].weight * booster.learning_rate
    for is_validation in range(1 + bool(booster.validation)):
        walk, scoring = (
            (crew.validation, booster.validation) if is_validation else (crew.train, booster.train)
        )
        walk.nodes, walk.size, walk.sets = nodes, size, _sets_of(booster, output)
        walk.raw = scoring.raw + output * scoring.stride
        spread(crew.grower.pool, booster.walk_shard, walk, walk.shard_count)
    count_rows(crew.train)


@Kernel
def for_each_output(booster: Booster, kernel: int, _: int) -> None:
    if booster.crew_count > 1:
        spread(booster.pool, kernel, booster, booster.train.outputs)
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
            booster.nursery_sizes[2 * output],
            booster.nursery_sizes[2 * output + 1],
        )
        start = booster.tree_ends[tree - 1] if tree else 0
        nodes, booster.tree_ends[tree] = booster.nodes + start, start + size
        copy(nodes, booster.nursery + output * booster.capacity, size)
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
            scoring, loss = booster.validation if is_validation else booster.train, 0.0
            spread(booster.pool, scoring.evaluate, scoring, scoring.shard_count)
            for shard in range(scoring.shard_count):
                loss += scoring.losses[shard]
            booster.losses[2 * done + is_validation] = loss
