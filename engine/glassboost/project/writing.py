"""Writes a project file."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd

from glassboost.data.names import label
from glassboost.errors import DataError, GlassboostError
from glassboost.extras import pa
from glassboost.model.file import model_bytes
from glassboost.project.archive import new_archive, write_frame
from glassboost.project.entries import Note, Place, SavedRun
from glassboost.project.plan import Plan
from glassboost.project.table import Table


def write_project(
    path: str | os.PathLike[str],
    plan: Plan,
    runs: Sequence[SavedRun],
    settings: Mapping[str, Any],
    notes: Mapping[str, Note],
    place: Place,
) -> None:
    """Write the fields of a `Project` to a file."""
    # A script may have taken away the run that the window had selected.
    place = place if place.fits(runs) else Place(place.page)
    with new_archive(path) as archive:
        writer = _Writer(archive)
        contents = {
            "plan": writer.plan(plan),
            "settings": dict(settings),
            "runs": [writer.run(run, index) for index, run in enumerate(runs)],
            "notes": writer.notes(notes),
            "place": asdict(place),
            "plans": list(writer.plans.values()),
            "tables": list(writer.tables.values()),
        }
        archive.writestr("project.json", json.dumps(contents, default=plain))


def plain(value: Any) -> Any:
    """Return a value as plain Python, which JSON and a script can hold."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return value if value is None or isinstance(value, str | int | float) else label(value)


class _Writer:
    """Writes a project's entries. A table or plan is written once, and then referred to by its index."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self.tables: dict[Table, dict[str, Any]] = {}
        self.plans: dict[Plan, dict[str, Any]] = {}

    def run(self, run: SavedRun, index: int) -> dict[str, Any]:
        """Write a run's model, and return the run's JSON entry."""
        self._archive.writestr(f"models/{index}.gbm", model_bytes(vars(run.model)))
        return {
            "name": run.name,
            "number": run.number or index + 1,
            "status": run.status,
            "origin": run.origin,
            "plan": self.plan(run.plan),
            "stages": [{"after": after, "settings": vars(settings)} for after, settings in run.stages],
            "notes": self.notes(run.notes),
        }

    def notes(self, notes: Mapping[str, Note]) -> dict[str, Any]:
        return {key: {"value": value, "plan": self.plan(plan)} for key, (value, plan) in notes.items()}

    def plan(self, plan: Plan | None) -> int | None:
        """Write a plan with its tables and its split, unless that is done already, and return its index."""
        if plan is None:
            return None
        if plan not in self.plans:
            with suppress(GlassboostError):  # a plan that is not ready has no split
                split = pd.DataFrame({"side": plan.split_assignment()})
                write_frame(self._archive, f"splits/{len(self.plans)}.arrow", split)
            optional = {
                "second_roles": plan.second_roles,
                "formulas": [asdict(formula) for formula in plan.formulas],
                "where": [asdict(each) for each in plan.where],
                "keep": plan.keep,
            }
            self.plans[plan] = {
                "table": self._table(plan.table),
                "roles": dict(plan.roles),
                "positive_class": plan.positive_class,
                "loss": plan.loss,
                **{name: {"share": share} for name, share in plan.shares.items()},
                **{name: {"table": self._table(table)} for name, table in plan.second_tables.items()},
                "seed": plan.seed,
                "asked_about_dates": plan.asked_about_dates,
                "same_entities": bool(plan.same_entities),
                **{name: value for name, value in optional.items() if value},
            }
        return list(self.plans).index(plan)

    def _table(self, table: Table) -> int:
        if table not in self.tables:
            stem, origin, reading = f"tables/{len(self.tables)}", table.source.origin, table.reading
            try:
                write_frame(self._archive, f"{stem}.arrow", table.frame)
            except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
                raise DataError(f"The table {table.name} cannot be saved: {error}") from error
            if not isinstance(origin, Path):
                self._archive.writestr(f"{stem}.txt", origin.text)
            self.tables[table] = {
                "path": origin.absolute().as_posix() if isinstance(origin, Path) else None,
                "given_options": asdict(table.source.options),
                "used_options": asdict(reading.options),
                "findings": [asdict(finding) for finding in reading.notes],
                "sheets": reading.sheets,
                "set_aside": dict(table.set_aside),
            }
        return list(self.tables).index(table)
