"""A schema's variables in ONNX. Each is rows × columns, but a category is a code for each row."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from logitry.formats.onnx.graph import Graph
from logitry.tables.formula.bases import Basis
from logitry.tables.formula.expressions import Expression
from logitry.tables.schema import Category, Schema

_OPERATORS = {
    **{"+": "Add", "-": "Sub", "*": "Mul", "/": "Div", "^": "Pow", "pmin": "Min", "pmax": "Max"},
    **{name: name.title() for name in ("log", "exp", "sqrt", "abs", "sin", "cos")},
}
_COMPARISONS = {"<": "Less", "<=": "LessOrEqual", ">": "Greater", ">=": "GreaterOrEqual"}


class Variables:
    def __init__(self, graph: Graph, schema: Schema) -> None:
        self._graph, self._schema = graph, schema
        # All of these are finite in a row that can be scored.
        self.checked: list[str] = []
        self._given = self._inputs()
        self.codes = {name: self._code(name, each) for name, each in schema.categories.items()}
        self._filled = {name: self._fill(name) for name in schema.columns if name not in self.codes}
        self.numbers: dict[str, str] = {}
        for name, variable in schema.design.variables.items():
            if name not in self.codes:
                value = variable.expression.evaluate(self._leaf, self._applied)
                self.numbers[name] = (
                    self._spread(variable.basis, value) if variable.basis else value
                )

    def _inputs(self) -> dict[str, str]:
        """Each column as rows × 1. Columns without names come together if all are numbers."""
        graph, schema = self._graph, self._schema
        types = {name: _type_of(schema.categories.get(name)) for name in schema.columns}
        if schema.is_named or set(types.values()) != {np.float64}:
            return {
                name: graph("Unsqueeze", graph.input(name, t), [1]) for name, t in types.items()
            }
        x = graph.input("X", np.float64, len(schema.positions))
        places = {name: place for place, name in enumerate(schema.positions)}
        return {name: graph("Gather", x, [places[name]], axis=1) for name in schema.columns}

    def _fill(self, name: str) -> str:
        value = self._given[name]
        if self._schema.missing == "impute":
            mean = self._schema.means[name]
            value = self._graph("Where", self._graph("IsNaN", value), mean, value)
        self.checked.append(value)
        return value

    def _code(self, name: str, category: Category) -> str:
        graph, value, dtype = self._graph, self._given[name], _type_of(category)
        as_key = str if dtype is object else np.float64 if dtype is np.float64 else int
        known = {as_key(level): at for at, level in enumerate(category.levels) if level is not None}
        unseen = len(category.levels)
        if dtype is np.float64:
            code = graph.encode(value, known, unseen)
            code = graph("Where", graph("IsNaN", value), -1, code)
        else:
            code = graph.encode(value, ({"": -1} if dtype is object else {}) | known, unseen)
        is_gap = graph("Less", code, 0)
        if self._schema.missing != "impute":
            self.checked.append(graph("Where", is_gap, math.nan, 0.0))
        code = graph("Where", is_gap, unseen - (category.levels[-1] is None), code)
        return graph("Squeeze", code, [1])

    def _leaf(self, leaf: Expression) -> Any:
        if leaf.operation == "missing":
            return self._graph.cast(self._graph("IsNaN", self._given[leaf.column]), np.float64)
        return self._filled[leaf.column] if leaf.columns else self._graph("Identity", leaf.number)

    def _applied(self, operation: str, *operands: str) -> str:
        graph, x = self._graph, operands[0]
        if operation in _OPERATORS:
            value = graph(_OPERATORS[operation], *operands)
        elif operation in ("log2", "log10"):
            value = graph("Div", graph("Log", x), math.log(int(operation[3:])))
        elif operation == "log1p":
            series = graph("Mul", x, graph("Sub", 1.0, graph("Div", x, 2.0)))
            is_small = graph("Less", graph("Abs", x), 1e-5)
            value = graph("Where", is_small, series, graph("Log", graph("Add", x, 1.0)))
        else:
            holds = graph(_COMPARISONS.get(operation, "Equal"), *operands)
            value = graph.cast(graph("Not", holds) if operation == "!=" else holds, np.float64)
        self.checked.append(value)
        return value

    def _spread(self, basis: Basis, x: str) -> str:
        graph = self._graph
        passed = graph.cast(graph("GreaterOrEqual", x, basis.knots), np.int64)
        piece = graph("ReduceSum", passed, [1], keepdims=0)
        distance = graph("Sub", x, graph("Gather", basis.origins[:, None], piece))
        value, *lower = (graph("Gather", c, piece) for c in basis.coefficients.swapaxes(0, 1)[::-1])
        for coefficients in lower:
            value = graph("Add", graph("Mul", value, distance), coefficients)
        return value


def _type_of(category: Category | None) -> type:
    """Text, or else doubles unless those would run long integers together."""
    if category is None:
        return np.float64
    levels = [level for level in category.levels if level is not None]
    if not levels or any(isinstance(level, str) for level in levels):
        return object
    return np.float64 if all(float(level) == level for level in levels) else np.int64
