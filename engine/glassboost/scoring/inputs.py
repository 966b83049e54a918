"""What scoring reads from raw rows: the model's columns, its exposure, and what its filters need."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from glassboost.data.column import Column
from glassboost.data.schema import Schema
from glassboost.data.target_leaks import filters_for_scoring
from glassboost.model.model import Model

OUTSIDE_FILTER = "outside_filter"


def schema_for_scoring(model: Model) -> Schema:
    """Return the model's schema with any exposure as a last column, and only the sources that scoring reads.

    Its `optional_inputs` are then the columns that only a filter reads. Those behind the target are gone, so
    nothing that they hold can stop a row from being scored.
    """
    schema, exposure = model.schema, model.task.roles.exposure
    names = [column.name for column in schema.inputs.values()]
    if exposure is not None and exposure not in names:
        schema = replace(schema, columns=(*schema.columns, Column(exposure)))
    if not (shaping := schema.shaping):
        return schema
    sources = shaping.sources_of(*names, exposure, *FilterCheck(model).filters)
    return replace(schema, shaping=replace(shaping, sources=tuple(sources)))


class FilterCheck:
    """Checks new rows against a model's filters, apart from those that read the target."""

    def __init__(self, model: Model) -> None:
        self._shaping = shaping = model.schema.shaping
        self.filters = filters_for_scoring(model.task.roles, shaping)
        self.sources = {step: [each.name for each in shaping.sources_of(step)] for step in self.filters}

    def outside(
        self, values: Mapping[str, Any], rows: int, lacking: Mapping[str, np.ndarray] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return which rows fail a filter, and which of the others could not be checked against all.

        `values` is as from `Shaping.complete`. A filter is not checked if one of its sources is not in there,
        nor in the rows that `lacking` marks for that source.
        """
        is_outside, is_unknown = np.zeros(rows, bool), np.zeros(rows, bool)
        for step, names in self.sources.items():
            if not all(name in values for name in names):
                is_unknown[:] = True
                continue
            with np.errstate(all="ignore"):
                fails = self._shaping.expressions[step].evaluate(values, rows) != 1
            for is_lacking in (lacking[name] for name in names if name in lacking) if lacking else ():
                fails &= ~is_lacking
                is_unknown |= is_lacking
            is_outside |= fails
        return is_outside, is_unknown & ~is_outside
