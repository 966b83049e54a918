"""Writes a copy of a lesson with what the reader has changed in it. Its comments and layout stay."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from glassboost.errors import FileError
from glassboost.files import atomic_write, check_output
from glassboost.teaching.knobs import data_key
from glassboost.teaching.lesson import Lesson, Step, StepState
from glassboost.teaching.own_table import locate
from glassboost.teaching.reading import parse_lesson
from glassboost.teaching.toys import Toy

_NUMBERS_A_LINE = 5


def save_lesson(lesson: Lesson, path: str | os.PathLike[str], wishes: Mapping[Step, StepState]) -> None:
    """Save the lesson so that each step opens with the settings and the points that it has on screen.

    The CSV files that it reads are copied along, to the same place beside the copy.
    """
    source, path = edited_source(lesson, wishes), Path(path)
    try:
        parse_lesson(source, lesson.path.with_name(path.name))
    except FileError as error:
        raise FileError(f"Not saved, since the copy would not open. {error}") from None
    check_output(path, kind="lesson")
    try:
        for copy, content in _tables_to_copy(lesson, path.parent).items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(copy, "table") as temporary:
                temporary.write_bytes(content)
    except OSError as error:
        raise FileError(f"Not saved, since its table cannot be copied: {error.strerror}.") from None
    with atomic_write(path, "lesson") as temporary:
        temporary.write_text(source, "utf-8")


def _tables_to_copy(lesson: Lesson, folder: Path) -> dict[Path, bytes]:
    """Return the content of each table that the folder lacks. Another file of the same name must stay."""
    absent = {}
    for name in lesson.tables:
        content, copy = locate(name, lesson.path.parent).read_bytes(), locate(name, folder)
        if not copy.exists():
            absent[copy] = content
        elif not copy.is_file() or copy.stat().st_size != len(content) or copy.read_bytes() != content:
            raise FileError(f"Not saved, since {folder} has another {name} already. Choose another folder.")
    return absent


def edited_source(lesson: Lesson, wishes: Mapping[Step, StepState]) -> str:
    """Return the text of the lesson's file, with the settings and the points that each step has on screen."""
    document = tomlkit.parse(lesson.source)
    tables: Any = document["step"]
    for step, table in zip(lesson.steps, tables, strict=True):
        if (step_state := wishes.get(step)) and step_state.is_changed:
            _write_settings(table, step_state)
            _write_points(table, step_state)
    return tomlkit.dumps(document)


def _write_settings(table: Any, step_state: StepState) -> None:
    step = step_state.step
    if step_state.changes:
        changes = {name: 0 if value is None else value for name, value in step_state.changes.items()}
        # TOML has no null, so a lesson spells "no limit" as 0.
        table.setdefault("settings", tomlkit.inline_table()).update(changes)
    last = max(knobs["n_estimators"] for knobs in step.settings(step_state.changes).values())
    stops = [step_state.round] if len(step.rounds) == 1 else step.rounds
    stops = sorted({min(stop, last) for stop in stops})
    if stops != (list(step.rounds) if "rounds" in table else [last]):
        table["rounds"] = stops if len(stops) > 1 else stops[0]
    if step_state.node != step.node:
        table["node"] = step_state.node


def _write_points(table: Any, step_state: StepState) -> None:
    """Write the points that are in view. Edits to data that the controls have left are not written."""
    step, edits = step_state.step, {**step_state.step.edits, **step_state.edits}
    entries = []
    for name, knobs in step.settings(step_state.changes).items():
        if not (toy := edits.pop(data_key(knobs), None)):
            continue
        if _are_the_steps_points(toy, step):
            table["points"] = _columns(toy)
        else:
            entry = ({"model": name} if name else {}) | _columns(toy)
            entries.append(entry | ({"spoiled": list(toy.spoiled)} if toy.spoiled else {}))
    table.pop("edits", None)
    if entries:
        table["edits"] = entries


def _are_the_steps_points(toy: Toy, step: Step) -> bool:
    """Return whether edited rows can replace the step's `points`, so that the file has them only once."""
    is_shared = len({data_key(knobs) for knobs in step.models.values()}) == 1
    is_listed = step.points and not step.points.names  # a file's rows stay in the file
    # Numbers that were edited to 0 and 1 would be read back as classes.
    return bool(is_listed and is_shared and Toy.of(toy.train.to_dict("list")).traits == toy.traits)


def _columns(toy: Toy) -> dict[str, Any]:
    """Return the training rows as TOML arrays, a few numbers to a line."""
    columns = {}
    for name in toy.train.columns:
        values = toy.train[name].tolist()
        columns[name] = array = tomlkit.array()
        for start in range(0, len(values), _NUMBERS_A_LINE):
            array.add_line(*values[start : start + _NUMBERS_A_LINE])
        array.add_line(indent="")
    return columns
