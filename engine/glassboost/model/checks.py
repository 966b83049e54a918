"""Checks of a model that was read from a file. Each raises a ValueError, which the reader explains."""

from typing import Any

import numpy as np

from glassboost.data.dataset import SUBSETS
from glassboost.data.prepare import ROLES
from glassboost.data.profile import Profile
from glassboost.data.provenance import Provenance
from glassboost.data.schema import Schema
from glassboost.data.splits import METHODS, Split
from glassboost.features.base import Feature
from glassboost.kernels.records import SET_BYTES, Stop
from glassboost.metrics import METRICS, own_name
from glassboost.metrics.custom import CUSTOM
from glassboost.model.bag_record import BagRecord
from glassboost.model.forest import Forest
from glassboost.model.history import CURVES, History
from glassboost.model.intervals import SOURCES, Intervals
from glassboost.model.task import MOST_CLASSES, Task


def require(holds: Any, fault: str) -> None:
    """Raise a ValueError that names `fault`, unless all of `holds` is true."""
    if not np.all(holds):
        raise ValueError(fault + ".")


def check_task(task: Task, saved_classes: Any) -> None:
    """Check that the roles are column names, and that the classes suit the loss."""
    roles, classes = task.roles, task.classes
    named = (name for role in ROLES if (name := getattr(roles, role)) is not None)
    names = [roles.target, *roles.ignored, *named]
    require([type(name) is str for name in names], "a role is not a column's name")
    require(not isinstance(roles.positive_class, list | dict), "its positive class is wrong")
    require(type(roles.same_entities) is bool, "same_entities is neither true nor false")
    require(type(task.has_init_score) is bool, "has_init_score is neither true nor false")
    if classes is None:
        return
    fits = classes.ndim == 1 and (len(classes) == 2 if task.loss.task == "binary" else len(classes) > 1)
    has_positive = type(task.positive) is int and task.positive in (0, 1)
    require(fits and has_positive, "its classes do not suit its loss")
    require([isinstance(each, str | int | float) for each in saved_classes], "a class has no name")
    require(len(set(saved_classes)) == len(classes) <= MOST_CLASSES, "its classes are wrong")


def _is_metric(name: Any) -> bool:
    return name in (*METRICS, CUSTOM) or (type(name) is str and own_name(name) == name)


def _are_counts(*values: Any) -> bool:
    return all(type(each) is int and 0 <= each < 2**63 for each in values)


def check_history(history: History, rounds: int) -> None:
    """Check that the curves have one length, which covers the model's rounds."""
    length, curves = len(history.train_loss), (getattr(history, name) for name in CURVES)
    require([curve is None or curve.shape == (length,) for curve in curves], "its curves differ in length")
    require(_are_counts(history.best_round, history.train_rows, history.validation_rows), "a count is wrong")
    require(_is_metric(history.metric) and max(rounds, history.best_round) < length, "its history is wrong")


def check_provenance(provenance: Provenance) -> None:
    """Check everything that `split_rows` and a report rely on."""
    for table in provenance.tables.values():
        is_named = type(table.sha256) is str and isinstance(table.file, str | None)
        counts = table.rows, table.no_target, 0 if table.shared is None else table.shared
        require(is_named and _are_counts(*counts), "a table's record is wrong")
    if entities := provenance.entities:
        are_names = all(type(name) is str for name in entities.columns)
        require(are_names and _are_counts(entities.number), "its entities are wrong")
    subsets = provenance.subsets
    has_train = "train" in subsets or not provenance.tables
    require(has_train and subsets.keys() <= set(SUBSETS), "its subsets are wrong")
    require([_are_counts(*checksum) for checksum in subsets.values()], "a subset's checksum is wrong")
    if split := provenance.split:
        Split(split.validation, split.test, split.seed)
    require(split.method in METHODS if split else len(provenance.drawn) <= 1, "its split is wrong")


def check_profile(profile: Profile, schema: Schema) -> None:
    """Check that each histogram counts some rows, and has no more bins than its column has categories."""
    for column in schema.columns:
        if histogram := profile.columns.get(column.name):
            fits = column.kind != "category" or len(histogram.edges) < max(len(column.categories), 1)
            require(fits and 0 < sum(histogram.counts) < 2**63, f"the profile of {column.name!r} is wrong")


def check_bag(bag: BagRecord, forest: Forest, feature_count: int) -> None:
    """Check that the members fit the trees, and that all else has the type that is shown to the user."""
    require(forest.members is not None and bag.members, "it has no members")
    assert forest.members is not None
    lengths = np.bincount(forest.members, minlength=len(bag.members))
    require(len(lengths) == len(bag.members) and _is_metric(bag.metric), "its members are wrong")
    splits = np.flatnonzero(forest.nodes["left"])
    whose = forest.members[forest.tree_of[splits] // forest.outputs]
    is_read = np.zeros((len(bag.members), feature_count), bool)
    is_read[whose, forest.nodes["feature"][splits]] = True
    for member, length, reads in zip(bag.members, lengths, is_read, strict=True):
        counts = (
            member.candidate,
            0 if member.fold is None else member.fold,
            member.train_rows,
            member.validation_rows,
            *member.features,
        )
        require(_are_counts(*counts) and member.candidate < len(bag.candidates), "a member's count is wrong")
        has_features = all(index < feature_count for index in member.features)
        require(np.isin(np.flatnonzero(reads), member.features), "a member lacks a feature that it splits on")
        has_base = len(member.base) == forest.outputs and np.isfinite(member.base).all()
        has_curves = member.curves.ndim == 2 and len(member.curves) == 2 and member.rounds >= length
        has_weight = type(member.weight) is float and 0 < member.weight < np.inf
        require(has_features and has_base and has_curves and has_weight, "a member is wrong")
    for each in bag.candidates:
        are_numbers = all(type(value) is float for value in (each.loss, each.score, each.weight))
        is_named = type(each.name) is str and _are_counts(each.rounds, each.generated)
        require(are_numbers and is_named, "a candidate is wrong")
    require(type(bag.loss) is type(bag.score) is float and _are_counts(bag.rows), "its scores are wrong")


def check_intervals(intervals: Intervals, columns: int, rounds: int) -> None:
    """Check that the intervals fit a model of so many columns and rounds, and that no end can be NaN."""
    spread, places, factors = intervals.spread, intervals.columns, intervals.factors
    round = 0 if intervals.round is None else intervals.round
    require(_are_counts(*places, intervals.rows, intervals.checksum, round), "a count is wrong")
    fits = len(spread.schema.columns) == len(places) + 2 and spread.task.outputs == 1 and round <= rounds
    kinds = {column.kind for column in spread.schema.columns} - {"number", "date", "category"}
    require(fits and not kinds and all(each < columns for each in places), "its intervals do not fit it")
    require(factors.ndim == 2 and len(factors) == 3 and factors.size, "its intervals have the wrong shape")
    misses, low, high = factors
    are_ordered = (np.diff(misses, prepend=0) > 0).all() and (low <= high).all()
    require(np.isfinite(factors).all() and are_ordered, "its intervals are not in order")
    are_flags = type(intervals.is_whole) is type(intervals.is_by_time) is bool
    are_numbers = 0 <= intervals.power <= 1 and intervals.limits[0] < intervals.limits[1]
    require(are_flags and are_numbers and intervals.source in SOURCES, "its intervals are wrong")


def check_forest(forest: Forest, features: tuple[Feature, ...]) -> None:
    """Check that the nodes form trees and every index is in range, since the kernels check no bounds."""
    nodes, starts = forest.nodes, forest.starts
    steps = len(forest.round_parameters)
    require(starts.shape == (steps * forest.outputs + 1,), "the number of trees is wrong")
    if (members := forest.members) is not None:
        is_in_turn = (
            members.shape == (steps,) and ((members == 0) | (np.diff(members, prepend=-1) == 1)).all()
        )
        require(is_in_turn, "its rounds do not take the members in turn")
    require((starts >= 0) & (starts <= len(nodes)), "a tree lies outside the nodes")
    require(starts[0] == 0 and starts[-1] == len(nodes) and (np.diff(starts) > 0).all(), "the trees overlap")
    require(
        forest.sets.ndim == 2 and forest.sets.shape[1] == SET_BYTES, "the category sets have the wrong size"
    )
    at = np.flatnonzero(nodes["left"])
    splits, trees = nodes[at], forest.tree_of[at]
    lefts = starts[trees] + splits["left"]
    require((lefts > at) & (lefts + 1 < starts[trees + 1]), "a node's children lie outside its tree")
    parents = np.bincount(np.concatenate([starts[:-1], lefts, lefts + 1]), minlength=len(nodes))
    require(parents == 1, "a node does not have exactly one parent")
    require((splits["feature"] >= 0) & (splits["feature"] < len(features)), "a split's feature is unknown")
    is_set = np.array([feature.levels > 0 for feature in features], bool)[splits["feature"]]
    require(
        ((splits["set_bytes"] > 0) == is_set) & (splits["set_bytes"] <= SET_BYTES),
        "a split does not suit its feature",
    )
    require(
        (splits["cut"][is_set] >= 0) & (splits["cut"][is_set] < len(forest.sets)), "a category set is missing"
    )
    require(
        (nodes["missing_left"] <= 1) & (nodes["stop"] <= max(Stop)) & ~np.isnan(nodes["threshold"]),
        "a node is wrong",
    )
    require(
        np.isfinite(forest.values) & np.isfinite(nodes["cover"]) & (nodes["cover"] >= 0),
        "a node's numbers are wrong",
    )
    require(nodes["cover"][starts[:-1]] > 0, "a tree covers no rows")
