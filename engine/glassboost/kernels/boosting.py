"""The loop over rounds: grow a tree for each output, add it to the raw scores, and update the gradients."""

from typing import Annotated, Any

import numpy as np

from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.derivatives import LossState
from glassboost.kernels.grower_state import Grower
from glassboost.kernels.memory import Bytes, Floats, Ints, Struct, call, copy
from glassboost.kernels.records import NODE, SET_BYTES
from glassboost.kernels.rng import subkey
from glassboost.kernels.thread_pool import ThreadPool, parallel_for
from glassboost.kernels.vectors import load, splat, store
from glassboost.kernels.walks import Walk, count_rows


class TreeBuilder(Struct):
    """What is needed to grow one tree and add it to the raw scores.

    With several builders, the trees of several outputs grow at once, each on one thread.
    """

    grower: Grower  # grows the tree
    train: Walk  # sends the training rows through it
    validation: Walk  # does so for the validation rows, if there are any


class Booster(Struct):
    """The state of the loop over rounds. `training.workspace.make_booster` makes it."""

    pool: ThreadPool
    builders: list[TreeBuilder]  # one that uses the whole pool, or one for each thread
    builder_count: int
    train: LossState  # the training rows' raw scores, targets, gradients and Hessians
    validation: LossState  # the validation rows' raw scores and targets; unset without such rows
    learning_rate: float
    seed: int  # `random_state`
    subsample_freq: int  # the rounds between two draws of the rows
    round: int  # the number of rounds so far, those of an earlier model included
    # (outputs, stride, width): the gradients and Hessians that choose the splits. They are
    # `train.derivatives`, unless `training.python_steps` writes others.
    split_gradients: Floats
    abs_sums: Floats  # (outputs, shards, 2): the sums of their absolute values
    row_factors: Floats  # (rows,): under GOSS, what each row's split gradients are multiplied by
    # whether a tree is added as soon as it is grown; if not, Python sets its leaves first
    applies_at_once: bool

    # This round's trees
    capacity: int  # the most nodes that a tree can have
    tree_buffer: Annotated[Any, NODE]  # (outputs, capacity)
    buffer_sets: Bytes  # (outputs, capacity / 2, SET_BYTES): their sets of categories
    buffer_sizes: Ints  # (outputs, 2): each tree's number of nodes and of sets

    # Finished trees. Those of `rounds_done` rounds are here, after which Python takes them.
    nodes: Annotated[Any, NODE]  # (node_room,): one tree after another
    node_room: int
    sets: Bytes  # (sets, SET_BYTES): those of the whole model
    tree_ends: Ints  # where each tree ends in `nodes`
    set_count: int  # the sets in use
    losses: Floats  # (rounds, 2): the summed loss on the training rows and on the validation rows
    rounds_done: int  # the rounds that have been written to `nodes`

    grow_tree: Kernel  # in `tree`
    walk_shard: Kernel  # in `walks`; the rest are in this module
    prepare_grower: Kernel
    for_each_output: Kernel
    grow_output: Kernel
    apply_output: Kernel
    finish_round: Kernel


@inlined
def _sets_of(booster: Booster, output: int) -> Bytes:
    """Return the sets of categories of one output's tree in the buffer."""
    return booster.buffer_sets + output * (booster.capacity // 2) * SET_BYTES


@Kernel
def sum_split_gradients(booster: Booster, shard: int, _: int) -> None:
    """Multiply one shard of the split gradients from Python by any `row_factors`, and set its `abs_sums`."""
    loss_state, factors = booster.train, booster.row_factors
    for output in range(loss_state.outputs):
        pairs, sizes = booster.split_gradients + 2 * output * loss_state.stride, splat(0.0, np.float64, 2)
        for row in range(loss_state.shard_starts[shard], loss_state.shard_starts[shard + 1]):
            pair = load(pairs + 2 * row, 2)
            if factors:
                pair *= factors[row]
                store(pairs + 2 * row, pair)
            sizes += abs(pair)
        store(booster.abs_sums + 2 * (output * loss_state.shard_count + shard), sizes)


@Kernel
def prepare_grower(booster: Booster, output: int, worker: int) -> None:
    """Point a thread's grower at one output's gradients and tree buffer, and give it its random keys."""
    grower, loss_state = booster.builders[worker].grower, booster.train
    grower.row_key = subkey(subkey(booster.seed, 0), booster.round // booster.subsample_freq)
    grower.column_key = subkey(subkey(booster.seed, 1), booster.round * loss_state.outputs + output)
    grower.derivatives = booster.split_gradients + grower.width * output * loss_state.stride
    grower.abs_sums = booster.abs_sums + 2 * output * loss_state.shard_count
    grower.nodes, grower.sets = booster.tree_buffer + output * booster.capacity, _sets_of(booster, output)


@Kernel
def grow_output(booster: Booster, output: int, worker: int) -> None:
    """Grow this round's tree for one output and, if `applies_at_once`, add it to the raw scores."""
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
    """Add one output's new tree to the training and validation raw scores, and count each node's rows."""
    builder = booster.builders[worker]
    nodes = booster.tree_buffer + output * booster.capacity
    size = booster.buffer_sizes[2 * output]
    for index in range(size):
        builder.train.values[index] = nodes[index].weight * booster.learning_rate
    for is_validation in range(1 + bool(booster.validation)):
        walk = builder.validation if is_validation else builder.train
        loss_state = booster.validation if is_validation else booster.train
        walk.nodes, walk.size, walk.sets = nodes, size, _sets_of(booster, output)
        walk.raw = loss_state.raw + output * loss_state.stride
        parallel_for(builder.grower.pool, booster.walk_shard, walk, walk.shard_count)
    count_rows(builder.train)


@Kernel
def for_each_output(booster: Booster, kernel: int, _: int) -> None:
    """Run `kernel(booster, output, worker)` for each output, in parallel if there are several builders."""
    if booster.builder_count > 1:
        parallel_for(booster.pool, kernel, booster, booster.train.outputs)
    else:
        for output in range(booster.train.outputs):
            call(kernel, booster, output, 0)


@Kernel
def finish_round(booster: Booster, _: int, __: int) -> None:
    """Copy the round's trees from the tree buffer to the finished trees, and count the round."""
    outputs = booster.train.outputs
    for output in range(outputs):
        tree = booster.rounds_done * outputs + output
        size = booster.buffer_sizes[2 * output]
        sets = booster.buffer_sizes[2 * output + 1]
        start = booster.tree_ends[tree - 1] if tree else 0
        nodes, booster.tree_ends[tree] = booster.nodes + start, start + size
        copy(nodes, booster.tree_buffer + output * booster.capacity, size)
        copy(booster.sets + booster.set_count * SET_BYTES, _sets_of(booster, output), sets * SET_BYTES)
        for index in range(size if sets else 0):  # a set's index now counts the whole model's sets
            nodes[index].cut += booster.set_count * (nodes[index].set_bytes > 0)
        booster.set_count += sets
    booster.round += 1
    booster.rounds_done += 1


@Kernel
def boost(booster: Booster, rounds: int, _: int) -> None:
    """Train up to `rounds` rounds, and stop early if `booster.nodes` has no room for another.

    The gradients and Hessians must be up to date on entry, and are so again on return.
    """
    outputs = booster.train.outputs
    for done in range(rounds):
        if done and booster.tree_ends[done * outputs - 1] + outputs * booster.capacity > booster.node_room:
            return
        call(booster.for_each_output, booster, booster.grow_output, 0)  # grow the trees, and add them
        call(booster.finish_round, booster, 0, 0)
        # The losses at the new raw scores and, on the training rows, the next round's gradients and Hessians
        for is_validation in range(1 + bool(booster.validation)):
            loss_state, loss = booster.validation if is_validation else booster.train, 0.0
            parallel_for(booster.pool, loss_state.evaluate, loss_state, loss_state.shard_count)
            for shard in range(loss_state.shard_count):
                loss += loss_state.losses[shard]
            booster.losses[2 * done + is_validation] = loss
