"""Arithmetic on columns, as a tree of data. Only the operations listed here can ever run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

T = TypeVar("T")

FUNCTIONS: dict[str, np.ufunc] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "sin": np.sin,
    "cos": np.cos,
    "pmin": np.minimum,
    "pmax": np.maximum,
}
COMPARISONS: dict[str, np.ufunc] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}
OPERATIONS: dict[str, np.ufunc] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    **COMPARISONS,
    **FUNCTIONS,
}
# A constant, a column's values, and the indicator of a column's gaps.
_LEAVES = ("number", "column", "missing")


@dataclass(frozen=True, slots=True)
class Expression:
    operation: str
    operands: tuple[Expression, ...] = ()
    column: str = ""
    number: float = 0.0

    def __post_init__(self) -> None:
        known = OPERATIONS.get(self.operation)
        if len(self.operands) != (known.nin if known else 0 if self.operation in _LEAVES else None):
            raise ValueError(f"no transform {self.operation!r} has {len(self.operands)} operand(s)")
        if {operand.operation for operand in self.operands} == {"number"}:
            raise ValueError(f"the transform {self.operation!r} is of constants alone")

    @property
    def columns(self) -> tuple[str, ...]:
        if not self.operands:
            return () if self.operation == "number" else (self.column,)
        return tuple(dict.fromkeys(name for operand in self.operands for name in operand.columns))

    def evaluate(self, leaf: Callable[[Expression], T], apply: Callable[..., T]) -> T:
        """Work out the tree in any algebra: `apply` takes an operation's name and its operands."""
        if not self.operands:
            return leaf(self)
        return apply(self.operation, *(operand.evaluate(leaf, apply) for operand in self.operands))
