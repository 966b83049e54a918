"""A checked formula: a tree of operations on columns and constants, which can be evaluated."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glassboost import memory
from glassboost.data.formulas.operations import GIVE_TEXT, INEXACT, OPERATIONS, TEXT, TEXT_JOB
from glassboost.extras import pa

Values = Mapping[str, Any]  # by column name: a float64 array, or an Arrow array of text


@dataclass(frozen=True, eq=False)
class Expression:
    """An operation on other expressions, a column or a constant.

    Attributes
    ----------
    operation : str
        A key of `OPERATIONS`, or "column" or "constant".
    type : str
        "number", "truth", "date", "duration" or "text"; or "missing" for the constant null.
    operands : tuple of Expression
        What the operation reads.
    parameters : tuple
        The operation's fixed arguments, the column's name, or the constant's value: None for missing.
    """

    operation: str
    type: str
    operands: tuple["Expression", ...] = ()
    parameters: tuple[Any, ...] = ()
    depth: int = 0
    size: int = 1  # the number of operations that evaluating it runs

    @property
    def is_constant(self) -> bool:
        return self.operation == "constant"

    @property
    def value(self) -> Any:
        """A constant's value."""
        return self.parameters[0]

    def parts(self) -> Iterator["Expression"]:
        """Yield this expression and all those inside it."""
        waiting = [self]
        while waiting:
            yield (part := waiting.pop())
            waiting += part.operands

    def without_noise(self) -> "Expression":
        """Return the expression, shortened if it is a number whose last bits depend on the machine.

        Otherwise a split could fall between ln(6) − ln(3) and ln(4) − ln(2), and SQL would not agree.
        """
        is_inexact = self.type == "number" and any(part.operation in INEXACT for part in self.parts())
        return apply("shorten", self) if is_inexact else self

    def as_type(self, type: str) -> "Expression":
        """Return the same values under another type, as when seconds are taken for a date."""
        return replace(self, type=type)

    def evaluate(self, values: Values, rows: int) -> Any:
        """Return the value in each row. Call it under `np.errstate`, since a division may be by zero."""
        if self.operation == "column":
            return values[self.parameters[0]]
        if self.operation != "constant":
            operands = [operand.evaluate(values, rows) for operand in self.operands]
            return OPERATIONS[self.operation](*operands, *self.parameters)
        if self.type == "text":
            memory.require(rows * len(self.value or ""), *TEXT_JOB)
            return pa.repeat(pa.scalar(self.value, TEXT), rows)
        repeated = np.empty(rows)
        repeated.fill(np.nan if self.value is None else self.value)
        return repeated

    # So that `functions.py` can write a definition as arithmetic

    def __add__(self, other: "Expression | float") -> "Expression":
        return apply("add", self, other)

    def __sub__(self, other: "Expression | float") -> "Expression":
        return apply("subtract", self, other)

    def __mul__(self, other: "Expression | float") -> "Expression":
        return apply("multiply", self, other)

    def __truediv__(self, other: "Expression | float") -> "Expression":
        return apply("divide", self, other)

    def __floordiv__(self, other: "Expression | float") -> "Expression":
        return apply("floor", self / other)

    def __mod__(self, other: "Expression | float") -> "Expression":
        return self - self // other * other


def constant(value: Any, type: str = "number") -> Expression:
    return Expression("constant", type, parameters=(value,))


def apply(operation: str, *arguments: Expression | float, parameters: tuple[Any, ...] = ()) -> Expression:
    """Return an operation on some operands, as a number or as text. Constant operands give a constant."""
    operands = tuple(each if isinstance(each, Expression) else constant(float(each)) for each in arguments)
    is_text = operands[-1].type == "text" if operation in ("if", "coalesce") else operation in GIVE_TEXT
    depth, size = 1 + max(each.depth for each in operands), 1 + sum(each.size for each in operands)
    applied = Expression(operation, "text" if is_text else "number", operands, parameters, depth, size)
    if not all(each.is_constant for each in operands):
        return applied
    with np.errstate(all="ignore"):
        (value,) = applied.evaluate({}, 1).tolist()
    return constant(value if value == value else None, applied.type)
