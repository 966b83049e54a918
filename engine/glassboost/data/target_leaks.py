"""Keeps the target, and the columns that a target's formula reads, from reaching the trees."""

from collections.abc import Iterable
from dataclasses import replace

from glassboost.data.dataset import Roles
from glassboost.data.names import listed
from glassboost.data.shaping import Shaping
from glassboost.data.steps import RowFilter
from glassboost.errors import DataError


def outcome_columns(roles: Roles, shaping: Shaping) -> set[str]:
    """Return the columns that give the outcome away: the target, any event, and what their formulas read."""
    read = shaping.reads(roles.target, roles.event).difference(roles.keep)
    return {roles.target, *filter(None, [roles.event]), *read}


def with_outcome_ignored(roles: Roles, shaping: Shaping) -> Roles:
    """Return the roles with the columns that the target's formula reads ignored, apart from `roles.keep`."""
    read = outcome_columns(roles, shaping).difference([roles.target, roles.event], roles.ignored)
    return replace(roles, ignored=(*roles.ignored, *(name for name in shaping.types if name in read)))


def refuse_leaks(features: Iterable[str], roles: Roles, shaping: Shaping) -> None:
    """Raise a DataError if the formula of a feature reads the outcome."""
    outcome = outcome_columns(roles, shaping)
    for name in filter(shaping.by_name.__contains__, features):
        read = shaping.reads(name) & outcome
        if itself := sorted(read & {roles.target, roles.event}):
            raise DataError(
                f"The formula {name!r} reads {listed(itself)}, which the model is to predict. That would "
                f"leak the answer. Ignore {name!r}, or change its formula."
            )
        if read and name not in roles.keep:
            raise DataError(
                f"The formula {name!r} reads {listed(sorted(read))}, from which the target is computed. That "
                f"would leak the answer. Ignore {name!r}, or keep {listed(sorted(read))} as a feature if "
                "it is known before the outcome."
            )


def filters_for_scoring(roles: Roles, shaping: Shaping) -> tuple[RowFilter, ...]:
    """Return the filters that a new row can be checked against: those that do not read its outcome."""
    outcome = outcome_columns(roles, shaping)
    return tuple(each for each in shaping.filters if not shaping.reads(each) & outcome)
