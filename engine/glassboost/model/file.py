"""The model file: a signature, a version, a SHA-256 of the rest, and a NumPy .npz with no pickle."""

import io
import json
import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from glassboost.data.dataset import Roles
from glassboost.data.names import label
from glassboost.data.profile import Profile
from glassboost.data.provenance import Provenance
from glassboost.data.schema import Schema
from glassboost.data.values import mostly_exceed_one
from glassboost.envelope import Envelope
from glassboost.errors import FileError, MissingExtraError, OutOfMemoryError
from glassboost.features import combinations, imported  # noqa: F401 (registers their kinds)
from glassboost.features.kinds import load_features
from glassboost.file_kinds import FOREIGN_BYTES, foreign_format
from glassboost.files import atomic_write
from glassboost.kernels.records import NODE
from glassboost.model.bag_record import BagRecord
from glassboost.model.checks import (
    check_bag,
    check_forest,
    check_history,
    check_intervals,
    check_profile,
    check_provenance,
    check_task,
    require,
)
from glassboost.model.forest import ROUND_PARAMETERS, Forest
from glassboost.model.history import CURVES, History
from glassboost.model.intervals import Intervals
from glassboost.model.recalibration import Recalibration
from glassboost.model.record import Trained, TrainingRecord
from glassboost.model.source import ModelSource
from glassboost.model.spread import SpreadTrees
from glassboost.model.task import Task, checked_cutoff, loss_settings, make_loss
from glassboost.model.wording import Phrase, checked_wording
from glassboost.settings import Settings

ENVELOPE = Envelope("model", version=2)


def write_model(fields: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """Write the fields of a `Model` to a file, which is replaced only when the new one is complete."""
    content = model_bytes(fields)
    with atomic_write(path, "model") as temporary:
        temporary.write_bytes(content)


def model_bytes(fields: dict[str, Any]) -> bytes:
    """Return the content of a model file, from the fields of a `Model`."""
    task, record = fields["task"], fields["record"]
    forest = fields["forest"].compact()
    classes = class_type = None
    if task.classes is not None:
        classes = [_plain(each) for each in task.classes]
        class_type = task.classes.dtype.str if task.classes.dtype.kind in "fiub" else "O"
    header = {
        "loss": task.loss.name,
        "roles": asdict(task.roles) | {"positive_class": _plain(task.roles.positive_class)},
        "classes": classes,
        "class_type": class_type,
        "positive": task.positive,
        "schema": fields["schema"].to_dict(),
        "views": [feature.to_saved() for feature in fields["features"]],
        "cutoff": fields["cutoff"],
        "costs": fields["costs"],
        **({"has_init_score": True} if task.has_init_score else {}),
        **({"recalibration": asdict(fields["recalibration"])} if fields["recalibration"] else {}),
        **({"wording": list(map(asdict, fields["wording"]))} if fields["wording"] else {}),
        **_training_header(record, task),
    } | ({"source": asdict(fields["source"])} if fields["source"] else {})
    if intervals := fields["intervals"]:
        header["intervals"] = _intervals_header(intervals)
    arrays = {
        "header": np.frombuffer(json.dumps(header, default=_plain).encode(), np.uint8),
        "base": fields["base"],
        "starts": forest.starts,
        "sets": forest.sets,
        "tables": np.concatenate([np.zeros(0), *(feature.learned for feature in fields["features"])]),
        **{_key("node_", name): forest.nodes[name] for name in NODE.names or ()},
        **{f"round_{name}": forest.round_parameters[name] for name in ROUND_PARAMETERS.names or ()},
        **{name: curve for name in CURVES if record and (curve := getattr(record.history, name)) is not None},
    }
    if forest.members is not None:
        arrays["round_member"] = forest.members
    if record and record.bag:
        arrays["member_curves"] = np.concatenate([each.curves for each in record.bag.members], axis=1)
    if intervals:
        arrays["interval_factors"] = intervals.factors
        spread = dict.fromkeys(fields) | checked_cutoff(0.5, None) | intervals.spread.__getstate__()
        arrays["interval_spread"] = np.frombuffer(model_bytes(spread), np.uint8)
    if record and record.judged:
        arrays["judged"] = np.frombuffer(
            model_bytes(fields | vars(record.judged) | {"intervals": None}), np.uint8
        )
    body = io.BytesIO()
    np.savez(body, **arrays)
    body.seek(0)
    return ENVELOPE.head(body) + body.getbuffer()


def _training_header(record: TrainingRecord | None, task: Task) -> dict[str, Any]:
    """Return the header's entries on training. Without a record, the only setting is the loss's parameter."""
    if record is None:
        return {"settings": loss_settings(task.loss), "history": None, "recipe": {}, "profile": None}
    earlier = [(last, settings.to_dict()) for last, settings in record.earlier_settings]
    return {
        **({"earlier_settings": earlier} if earlier else {}),
        "settings": record.settings.to_dict(),
        "history": {name: value for name, value in vars(record.history).items() if name not in CURVES},
        "recipe": record.provenance.to_dict(),
        "profile": record.profile and record.profile.to_dict(),
    } | ({"bag": record.bag.to_dict()} if record.bag else {})


def _intervals_header(intervals: Intervals) -> dict[str, Any]:
    """Return the header's entry on intervals. JSON has no infinity, so an absent limit is None."""
    saved = {name: value for name, value in vars(intervals).items() if name not in ("spread", "factors")}
    return saved | {"limits": [each if np.isfinite(each) else None for each in intervals.limits]}


def _intervals(saved: dict[str, Any], arrays: dict[str, np.ndarray]) -> Intervals:
    """Return the file's intervals. Their spread is a small model file of its own."""
    spread = SpreadTrees.of(parse_model(arrays["interval_spread"].tobytes(), "the spread of its intervals"))
    low, high = saved["limits"]
    limits = -np.inf if low is None else float(low), np.inf if high is None else float(high)
    saved = saved | {"columns": tuple(saved["columns"]), "limits": limits}
    return Intervals(spread, factors=arrays["interval_factors"].astype(np.float64), **saved)


def _plain(value: Any) -> Any:
    """Return a value as one that JSON can hold."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if value is None or isinstance(value, str | int | float) else label(value)


def read_model(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the fields of the `Model` in a file."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(FOREIGN_BYTES)
            if content.startswith(ENVELOPE.signature):  # any other file may be a table of many gigabytes
                content += file.read()
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror or error}.") from error
    if foreign := foreign_format(content):
        advice = foreign.advice or "Open it with import_model."
        raise FileError(f"{path} is not a Glassboost model, but {foreign.what}. {advice}")
    return parse_model(content, str(path))


def parse_model(content: bytes, name: str) -> dict[str, Any]:
    """Return the fields of a `Model` from a file's content. `name` is the file's, for messages."""
    ENVELOPE.check(io.BytesIO(content), name)
    body = content[ENVELOPE.size :]
    try:
        with np.load(io.BytesIO(body), allow_pickle=False) as arrays:
            require(sum(each.file_size for each in arrays.zip.infolist()) <= len(body), "it is compressed")
            parts = _rebuild(dict(arrays))
        return _from_format_1(parts) if ENVELOPE.version_of(content) == 1 else parts
    except MemoryError as error:
        raise OutOfMemoryError(f"{name} needs more memory than is free, or is not a valid model.") from error
    except MissingExtraError:
        raise
    except Exception as error:  # the parsers of zip files, arrays and JSON raise a dozen kinds between them
        raise FileError(f"{name} is not a valid model: {error}") from error


def _from_format_1(parts: dict[str, Any]) -> dict[str, Any]:
    """Return a model's fields so that a column that learned numbers such as 25 still takes 25% as 25."""
    profile = parts["record"] and parts["record"].profile
    columns = []
    for column in parts["schema"].columns:
        histogram = profile and profile.columns.get(column.name)
        is_whole = column.kind == "number" and histogram and mostly_exceed_one(np.array(histogram.edges))
        columns.append(replace(column, percent="whole") if is_whole and not column.unit else column)
    return parts | {"schema": replace(parts["schema"], columns=tuple(columns))}


def _key(prefix: str, field: str) -> str:
    """Return the name of the array that holds a record's field. Format 1 called a node's feature its lane."""
    return prefix + ("lane" if field == "feature" else field)


def _records(arrays: dict[str, np.ndarray], prefix: str, dtype: np.dtype) -> np.ndarray:
    """Return a structured array, from the file's one array for each of its fields."""
    columns = {name: arrays[_key(prefix, name)] for name in dtype.names or ()}
    records = np.zeros(len(next(iter(columns.values()))), dtype)
    for name, values in columns.items():
        require(values.shape == records.shape, f"{prefix}{name} has the wrong length")
        records[name] = values.astype(dtype[name], casting="equiv")
    return records


def _rebuild(arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    """Return the fields of a `Model` from the file's arrays, checking each."""
    header = json.loads(arrays["header"].tobytes())
    settings = Settings.from_dict(header["settings"], header["loss"])
    loss, schema = make_loss(header["loss"], settings), Schema.from_dict(header["schema"])
    classes = np.array(header["classes"], header["class_type"]) if loss.has_classes else None
    roles = Roles(
        **header["roles"] | {name: tuple(header["roles"].get(name, ())) for name in ("ignored", "keep")}
    )
    task = Task(loss, roles, classes, header["positive"], header.get("has_init_score", False))
    check_task(task, header["classes"])
    require([type(name) is str for name in roles.keep], "a role is not a column's name")
    base = arrays["base"].astype(np.float64)
    require(base.shape == (task.outputs,) and np.isfinite(base).all(), "its initial scores are wrong")
    features = load_features(header["views"], arrays["tables"].astype(np.float64), schema.columns)
    forest = Forest(
        _records(arrays, "node_", NODE),
        arrays["starts"].astype(np.int64, casting="equiv"),
        np.ascontiguousarray(arrays["sets"].astype(np.uint8, casting="equiv")),
        _records(arrays, "round_", ROUND_PARAMETERS),
        task.outputs,
        arrays["round_member"].astype(np.int64, casting="equiv") if "round_member" in arrays else None,
    )
    check_forest(forest, features)
    intervals = _intervals(header["intervals"], arrays) if "intervals" in header else None
    if intervals:
        check_intervals(intervals, len(schema.columns), forest.rounds)
    record = None if header["history"] is None else _training_record(header, arrays, settings, forest)
    if record and record.profile:
        check_profile(record.profile, schema)
    require("recalibration" not in header or loss.task == "binary", "it cannot have a recalibration")
    return {
        "task": task,
        "schema": schema,
        "features": features,
        "base": base,
        "forest": forest,
        "n_jobs": settings.n_jobs,
        "record": record,
        "source": ModelSource.from_dict(header["source"]) if "source" in header else None,
        "intervals": intervals,
        "recalibration": Recalibration(**header["recalibration"]) if "recalibration" in header else None,
        "wording": checked_wording([Phrase(**each) for each in header.get("wording", ())], schema),
        **checked_cutoff(header["cutoff"], header["costs"]),
    }


def _training_record(
    header: dict[str, Any], arrays: dict[str, np.ndarray], settings: Settings, forest: Forest
) -> TrainingRecord:
    """Return the file's record of training, checking each of its parts."""
    curves: dict[str, Any] = {
        name: arrays[name].astype(np.float64) if name in arrays else None for name in CURVES
    }
    history = History(**header["history"], **curves)
    check_history(history, forest.rounds)
    require(isinstance(header["recipe"], dict), "its provenance is wrong")
    provenance = Provenance.from_dict(header["recipe"])
    filters = len(header["schema"].get("shaping", {}).get("filters", ()))
    for table in provenance.tables.values():
        counts = [type(count) is int and 0 <= count <= table.rows for count in table.filtered]
        require(len(counts) == filters and all(counts), "its counts of filtered rows are wrong")
    check_provenance(provenance)
    profile = None if header["profile"] is None else Profile.from_dict(header["profile"])
    bag = None
    if "bag" in header:
        bag = BagRecord.from_dict(header["bag"], arrays["member_curves"].astype(np.float64), header["loss"])
        check_bag(bag, forest, len(header["views"]))
    earlier = tuple(
        (last, Settings.from_dict(saved, header["loss"]))
        for last, saved in header.get("earlier_settings", ())
    )
    require([type(last) is int and last > 0 for last, _ in earlier], "its earlier settings are wrong")
    record = TrainingRecord(settings, history, provenance, profile, bag, earlier)
    return replace(record, judged=_judged(arrays["judged"], header, record)) if "judged" in arrays else record


def _judged(content: np.ndarray, header: dict[str, Any], final: TrainingRecord) -> Trained:
    """Return the judged model that a final model's file holds, as a model file of its own."""
    with np.load(io.BytesIO(content[ENVELOPE.size :].tobytes()), allow_pickle=False) as arrays:
        require("judged" not in arrays.files, "its judged model is a final model")
    judged = Trained.of(parse_model(content.tobytes(), "its judged model"))
    record, names = judged.record, Schema.from_dict(header["schema"]).names
    require(record is not None and record.provenance == final.provenance, "its judged model has other rows")
    members = [len(each.bag.members) if each.bag else 0 for each in (record, final)]
    is_alike = (judged.task.loss.name, judged.schema.names, members[0]) == (header["loss"], names, members[1])
    require(is_alike, "its judged model is of another kind")
    return judged
