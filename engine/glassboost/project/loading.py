"""Reads a project file, and checks everything in it."""

import json
import os
from dataclasses import fields
from itertools import pairwise
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from glassboost.data.dataset import SUBSETS
from glassboost.data.finding import Finding
from glassboost.data.parsing.spelling import spellings_of
from glassboost.data.provenance import source_of
from glassboost.data.read_options import OPTIONS, Pasted, ReadOptions
from glassboost.data.reading import Reading
from glassboost.data.steps import Formula, RowFilter
from glassboost.model.file import parse_model
from glassboost.model.model import Model
from glassboost.project.archive import opened_archive, read_frame, require
from glassboost.project.contents import Project
from glassboost.project.entries import Note, Place, SavedRun
from glassboost.project.plan import Plan
from glassboost.project.table import Source, Table
from glassboost.settings import SETTINGS, Settings, check_settings
from glassboost.training.defaults import changed_settings
from glassboost.training.timeline import ScheduleEntry, earlier_settings


def load_project(path: str | os.PathLike[str]) -> Project:
    """Read a project that the window or `Project.save` wrote. Loading runs no code from the file.

    Parameters
    ----------
    path : str or path
        The project file.

    Returns
    -------
    Project

    Raises
    ------
    FileError
        If the file is missing or damaged, is not a project, or is from a newer version.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> plan = gb.Plan(gb.Table.read(SAMPLES[2].path), {"species": "target"})
    >>> gb.Project(plan).save("penguins.gbp")
    >>> gb.load_project("penguins.gbp").plan.target
    'species'
    """
    with opened_archive(path) as archive:
        saved = json.loads(archive.read("project.json"))
        if "same_entities" not in saved["plans"][0]:
            _migrate_format_1(saved)
        tables = [_table(archive, index, each) for index, each in enumerate(saved["tables"])]
        plans = [_plan(archive, index, each, tables) for index, each in enumerate(saved["plans"])]
        runs = tuple(_run(archive, index, each, plans) for index, each in enumerate(saved["runs"]))
        plan, notes = _one_of(plans, saved["plan"]), _notes(saved["notes"], plans)
        return Project(plan, runs, saved["settings"], notes, _place(saved["place"], runs))


def _migrate_format_1(saved: dict[str, Any]) -> None:
    """Keep the meaning of a project in format 1, whose splits and settings were read otherwise.

    Its splits did not look for entities. A setting without effect, such as `quantile` beside squared error,
    was overlooked, where it would now select its loss.
    """
    for plan in saved["plans"]:
        plan["same_entities"] = True
    settings, loss = saved["settings"], _one_of(saved["plans"], saved["plan"])["loss"]
    in_effect = {"loss": loss, "sampling": "uniform"} | settings
    for name in ("quantile", "huber_delta", "tweedie_power", "top_rate", "other_rate"):
        other, needed = SETTINGS[name].needs or ("", "")
        if in_effect[other] != needed:
            settings.pop(name, None)


def _of_type(kind: Any, value: Any) -> Any:
    """Return the value, after checking that it is of this type."""
    require(isinstance(value, kind), f"{value!r:.40} is of the wrong type")
    return value


def _one_of(items: Any, index: Any) -> Any:
    """Return the item at an index that came from the file, after checking the index."""
    require(type(index) is int and 0 <= index < len(items), f"it has no entry {index!r:.40}")
    return items[index]


def _table(archive: ZipFile, index: int, saved: dict[str, Any]) -> Table:
    stem, path = f"tables/{index}", saved["path"]
    frame = read_frame(archive, f"{stem}.arrow")
    require(frame.size and frame.columns.is_unique, "a table is empty, or has a column twice")
    _of_type(dict, source_of(frame))
    for spelling in spellings_of(frame).values():  # these become fields of the schema's columns
        spelling.check()
    findings = tuple(Finding(**each) for each in saved["findings"])
    set_aside = {name: _of_type(str, reason) for name, reason in saved["set_aside"].items()}
    for text in (*frame.columns, *saved["sheets"], *(each.text for each in findings)):
        _of_type(str, text)
    origin = Pasted(archive.read(f"{stem}.txt").decode()) if path is None else Path(path)
    reading = Reading(frame, _options(saved["used_options"]), findings, tuple(saved["sheets"]))
    return Table(Source(origin, _options(saved["given_options"])), reading, set_aside)


def _options(saved: dict[str, Any]) -> ReadOptions:
    for name, option in OPTIONS.items():
        _of_type(list if option.kind is tuple else option.kind | None, saved.get(name))
    return ReadOptions(**saved)


def _plan(archive: ZipFile, index: int, saved: dict[str, Any], tables: list[Table]) -> Plan:
    def held_out(entry: dict[str, Any]) -> float | Table:
        return (
            _one_of(tables, entry["table"])
            if "table" in entry
            else float(_of_type(int | float, entry["share"]))
        )

    table = _one_of(tables, saved["table"])
    plan = Plan(
        table,
        _of_type(dict, saved["roles"]),
        _of_type(str | int | float | None, saved["positive_class"]),
        saved["loss"],
        held_out(saved["validation"]),
        held_out(saved["test"]),
        saved["seed"],
        _of_type(bool, saved["asked_about_dates"]),
        _of_type(bool, saved["same_entities"]),
        _of_type(dict, saved.get("second_roles", {})),
        _steps(Formula, saved.get("formulas", [])),
        _steps(RowFilter, saved.get("where", [])),
        tuple(_of_type(str, name) for name in _of_type(list, saved.get("keep", []))),
    )
    if (name := f"splits/{index}.arrow") in archive.namelist():
        assignment = read_frame(archive, name)["side"].to_numpy()
        fits = (
            assignment.dtype == np.uint8
            and len(assignment) == len(table.frame)
            and assignment.max() <= len(SUBSETS)
        )
        require(fits, "a split does not suit its table")
        plan.keep_assignment(assignment)
    return plan


def _steps(kind: type[Formula | RowFilter], saved: Any) -> list[Formula | RowFilter]:
    """Return a plan's formulas or its filters. The plan then checks their text as if it had been typed."""
    steps = [kind(**_of_type(dict, each)) for each in _of_type(list, saved)]
    for step in steps:
        _of_type(bool, step.is_on)
    return steps


def _run(archive: ZipFile, index: int, saved: dict[str, Any], plans: list[Plan]) -> SavedRun:
    name, status, origin = _of_type(str, saved["name"]), saved["status"], saved["origin"]
    model = Model(**parse_model(archive.read(f"models/{index}.gbm"), f"The model of {name}"))
    plan = None if saved["plan"] is None else _one_of(plans, saved["plan"])
    require(plan is None or plan.target == model.target, f"{name} predicts another target than its plan")
    if plan:
        shaping = model.schema.shaping
        has_same_steps = plan.steps == (*shaping.formulas, *shaping.filters)
        require(has_same_steps, f"{name} has other formulas or filters than its plan")
    require(0 < _of_type(int, saved["number"]) < 2**31, f"{name} has the wrong number")
    if origin is not None:
        parent, round = origin
        require(0 <= _of_type(int, round) <= model.rounds, f"{name} was forked at a round that it lacks")
        origin = _of_type(str, parent), round
    stages = _stages(saved["stages"], model) if plan and not model.bag else ()
    if stages[1:]:  # a model in format 1 does not record that it is a fork
        model = model.with_record(earlier_settings=earlier_settings(stages))
    return SavedRun(name, model, plan, stages, status, origin, saved["number"], _notes(saved["notes"], plans))


def _stages(saved: list[Any], model: Model) -> tuple[ScheduleEntry, ...]:
    """Return a run's parameter schedule, checked against its model."""
    stages = [
        ScheduleEntry(_of_type(int, each["after"]), Settings(**check_settings(each["settings"])))
        for each in saved
    ]
    starts = [stage.after for stage in stages]
    is_in_order = all(earlier < later for earlier, later in pairwise([*starts, model.rounds + 1]))
    require(starts[:1] == [0] and is_in_order, "a run's stages are out of order")
    for stage in stages:  # raises for settings that conflict, or that no fork could have had
        changed_settings(model.settings, vars(stage.settings))
    return tuple(stages)


def _notes(saved: dict[str, Any], plans: list[Plan]) -> dict[str, Note]:
    return {
        key: Note(each["value"], None if each["plan"] is None else _one_of(plans, each["plan"]))
        for key, each in saved.items()
    }


def _place(saved: dict[str, Any], runs: tuple[SavedRun, ...]) -> Place:
    place = Place(**saved)
    for each in fields(place):
        _of_type(dict if each.name in ("edits", "views") else each.type, getattr(place, each.name))
    for title in place.views.values():
        _of_type(str, title)
    require(place.fits(runs), "what is selected is not there")
    return place
