"""Monotone and interaction constraints, resolved against a table's columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from glassboost.data.column import Column
from glassboost.data.names import listed, match
from glassboost.data.schema import Schema
from glassboost.errors import SettingError
from glassboost.features.base import Feature
from glassboost.settings import Settings

_WITHOUT_ORDER = {"category": "a category with no order", "date": "a date", "text": "free text"}


class Constraints:
    """What the settings `monotone_constraints` and `interaction_constraints` ask of each column.

    A branch of a tree may use any `free_columns` columns, or else only columns that are in one of `groups`.
    """

    def __init__(self, schema: Schema, settings: Settings) -> None:
        self._schema = schema
        self.directions = self._directions(settings.monotone_constraints)  # 1, −1 or 0 for each column
        interactions = settings.interaction_constraints
        self.limits_interactions = interactions is not None
        self.free_columns = 2 if interactions == "pairwise" else 1
        self.groups = [
            {self._place(name, "interaction_constraints") for name in group}
            for group in (interactions if isinstance(interactions, list) else ())
        ]

    def allow(self, feature: Feature) -> bool:
        """Return whether a feature keeps to the constraints by itself, as a generated one may not."""
        columns = set(feature.columns)
        if feature.is_generated and self.directions[list(columns)].any():
            return False
        return (
            not self.limits_interactions or len(columns) == 1 or any(columns <= each for each in self.groups)
        )

    def allowed(self, features: Sequence[Feature]) -> list[Feature]:
        """Return those of the features that splits may read."""
        return [feature for feature in features if self.allow(feature)]

    def _place(self, name: str | int, setting: str) -> int:
        """Return the index of the column with this name, or else with this position."""
        names, text = self._schema.names, str(name)
        if (place := match([text], names)[0]) >= 0:
            return place
        if text.isdecimal() and int(text) < len(names):
            return int(text)
        raise SettingError(f"{setting} names {name!r}, but the features are {listed(names)}.")

    def _directions(self, constraints: list[int] | dict[str, int] | None) -> np.ndarray:
        columns = self._schema.columns
        by_column = np.zeros(len(columns), np.int8)
        if isinstance(constraints, list):
            if len(constraints) != len(columns):
                raise SettingError(
                    f"monotone_constraints lists {len(constraints)} columns, but there are {len(columns)}."
                )
            by_column[:] = constraints
        for name, direction in constraints.items() if isinstance(constraints, dict) else ():
            by_column[self._place(name, "monotone_constraints")] = direction
        for place in np.flatnonzero(by_column).tolist():
            column = columns[place]
            if column.kind != "unused" and not column.direction:
                raise SettingError(
                    "A monotone constraint needs numbers, booleans or an ordered Categorical, "
                    f"but {column.name!r} is {_WITHOUT_ORDER[column.kind]}."
                )
            by_column[place] *= column.direction
        return by_column


def constraints_without(given: dict[str, Any], names: list[str], dropped: set[str]) -> dict[str, Any]:
    """Return those of the `given` settings that are constraints, by name and without the `dropped` columns.

    `names` are the columns to which the constraints refer.
    """
    schema, found = Schema(tuple(map(Column, names))), dict[str, Any]()
    settings = Settings(**{name: value for name, value in given.items() if name.endswith("_constraints")})
    resolved = Constraints(schema, settings)
    if settings.monotone_constraints:
        ways = zip(names, resolved.directions.tolist(), strict=True)
        found["monotone_constraints"] = {
            name: way for name, way in ways if way and name not in dropped
        } or None
    if resolved.groups:
        groups = ([names[at] for at in sorted(each) if names[at] not in dropped] for each in resolved.groups)
        found["interaction_constraints"] = [each for each in groups if each] or [[]]
    return found
