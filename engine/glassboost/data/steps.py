"""Formula columns and row filters as the user wrote them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from glassboost.errors import SettingError


@dataclass(frozen=True)
class Formula:
    """A column that is computed from other columns of the same row.

    Attributes
    ----------
    name : str
        The new column's name.
    text : str
        The formula, such as "Debt / Income".
    is_on : bool, default True
        A formula that is switched off adds no column.
    """

    name: str
    text: str
    is_on: bool = True

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name.strip() and isinstance(self.text, str)):
            raise SettingError('A formula is a name and text, as in formulas={"dti": "Debt / Income"}.')

    @property
    def subject(self) -> str:
        """What a message calls it."""
        return f"the formula {self.name[:60]!r}"


@dataclass(frozen=True)
class RowFilter:
    """A condition that a row must meet to be trained on or held out.

    Attributes
    ----------
    text : str
        The condition, such as "Age >= 21". A row for which it is missing is left out.
    is_on : bool, default True
        A filter that is switched off leaves out no row.
    """

    text: str
    is_on: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise SettingError('A filter is text, as in where="Age >= 21".')

    @property
    def subject(self) -> str:
        """What a message calls it."""
        return f"the filter {self.text[:59] + '…' * (len(self.text) > 59)!r}"


Formulas = Mapping[str, str] | Sequence[Formula] | None
Where = str | Sequence[str | RowFilter] | None


def as_formulas(given: Formulas) -> tuple[Formula, ...]:
    """Return the formulas that a user's argument stands for."""
    if isinstance(given, Mapping):
        return tuple(Formula(name, text) for name, text in given.items())
    formulas = _listed(given)
    if not all(isinstance(each, Formula) for each in formulas):
        raise SettingError('formulas must map names to text, as in formulas={"dti": "Debt / Income"}.')
    return formulas


def as_filters(given: Where) -> tuple[RowFilter, ...]:
    """Return the filters that a user's argument stands for."""
    return tuple(each if isinstance(each, RowFilter) else RowFilter(each) for each in _listed(given))


def _listed(given: Any) -> tuple[Any, ...]:
    return () if given is None else tuple(given) if isinstance(given, list | tuple) else (given,)
