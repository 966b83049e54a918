"""How a model recognises the tables and the subsets of its own training, by their hashes."""

from typing import Any, Protocol

import pandas as pd

from glassboost.data.dataset import Subset
from glassboost.data.learning import ID
from glassboost.data.prepare import in_use, named
from glassboost.data.provenance import Provenance, table_hash
from glassboost.data.schema import Schema
from glassboost.model.task import Task


class HasOrigin(Protocol):
    """The parts of a `Model` that this module reads. A model calls it, so it cannot import that class."""

    @property
    def provenance(self) -> Provenance: ...
    @property
    def schema(self) -> Schema: ...
    @property
    def task(self) -> Task: ...


def known_as(model: HasOrigin, table: pd.DataFrame) -> list[str]:
    """Return which of the model's tables this is, by its hash: any of "train", "validation" and "test"."""
    alike = {name: record for name, record in model.provenance.tables.items() if record.rows == len(table)}
    if not alike:
        return []
    used = in_use(table, model.schema.names, model.task.roles, model.schema.shaping)
    may_have_left_prose_out = any(column.reason == ID for column in model.schema.columns)  # as in format 1
    for reads_prose in (True, False)[: 1 + may_have_left_prose_out]:
        digest = table_hash(used, reads_prose)
        if found := [name for name, record in alike.items() if record.sha256 == digest]:
            return found
    return []


def is_own(model: HasOrigin, rows: Any) -> bool:
    """Return whether these rows are one of the model's tables, or one of the subsets of its split."""
    if isinstance(rows, Subset):
        return rows.checksum in model.provenance.subsets.values()
    return isinstance(rows, pd.DataFrame) and bool(known_as(model, named(rows)))
