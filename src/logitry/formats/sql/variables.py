"""A schema's variables in SQL. Where a transform is undefined its value is NULL, and no error."""

from __future__ import annotations

import math
from collections.abc import Container

from logitry.arrays import Floats
from logitry.formats.sql.columns import read_code, read_number, read_time
from logitry.formats.sql.query import Query, number
from logitry.tables.formula.bases import Basis
from logitry.tables.formula.expressions import COMPARISONS, Expression
from logitry.tables.schema import Schema

# In these, each operand is a column.
_GUARDED = {
    "log": "CASE WHEN {0} > 0 THEN LN({0}) END",
    "log2": f"CASE WHEN {{0}} > 0 THEN LN({{0}}) / {number(math.log(2))} END",
    "log10": f"CASE WHEN {{0}} > 0 THEN LN({{0}}) / {number(math.log(10))} END",
    "log1p": "CASE WHEN ABS({0}) < 1e-5 THEN {0} * (1 - {0} / 2)"
    " WHEN {0} > -1 THEN LN(1 + {0}) END",
    "exp": "CASE WHEN {0} < -700 THEN 0e0 WHEN {0} < 709 THEN EXP({0}) END",
    "sqrt": "CASE WHEN {0} >= 0 THEN SQRT({0}) END",
    "sin": "CASE WHEN ABS({0}) < 1e308 THEN SIN({0}) END",
    "cos": "CASE WHEN ABS({0}) < 1e308 THEN COS({0}) END",
    "pmin": "CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN {1} END",
    "pmax": "CASE WHEN {0} >= {1} THEN {0} WHEN {0} < {1} THEN {1} END",
    "^": "CASE WHEN {0} > 0 OR {0} = 0 AND {1} >= 0 OR {0} < 0 AND {1} = FLOOR({1})"
    " THEN POWER({0}, {1}) END",
    **{
        sign: f"CASE WHEN {{0}} {sql} {{1}} THEN 1e0 WHEN NOT {{0}} {sql} {{1}} THEN 0e0 END"
        for sign in COMPARISONS
        for sql in [{"==": "=", "!=": "<>"}.get(sign, sign)]
    },
}
_PLAIN = {"abs": "ABS({})", "/": "({} / NULLIF({}, 0))", **{s: f"({{}} {s} {{}})" for s in "+-*"}}
# SQLite's parser has room for only a few dozen open brackets.
_MOST_BRACKETS = 12


class Variables:
    """`codes` has each category's, and `numbers` the columns of each other variable."""

    def __init__(self, query: Query, schema: Schema, names: Container[str]) -> None:
        self.query, self.schema = query, schema
        wanted = {name: each for name, each in schema.design.variables.items() if name in names}
        columns = {column for each in wanted.values() for column in each.expression.columns}
        self.codes = {
            name: read_code(query, name, category, schema.missing)
            for name, category in schema.categories.items()
            if name in columns
        }
        self._read = {
            name: (read_time if name in schema.times else read_number)(query, name)
            for name in schema.columns
            if name in columns and name not in schema.categories
        }
        # All of these are finite in a row that can be scored.
        self.checked = [*self.codes.values(), *map(self._filled, self._read)]
        self.numbers: dict[str, list[str]] = {}
        for name, variable in wanted.items():
            if name in schema.categories:
                continue
            value = variable.expression.evaluate(self._leaf, self._applied)
            if variable.expression.operands:
                self.checked.append(value := query.let(value, name))
            basis = variable.basis
            self.numbers[name] = self._spread(basis, query.let(value), name) if basis else [value]

    def _filled(self, name: str) -> str:
        if self.schema.missing != "impute":
            return self._read[name]
        return f"COALESCE({self._read[name]}, {number(self.schema.means[name])})"

    def _leaf(self, leaf: Expression) -> str:
        if leaf.operation == "missing":
            return f"CASE WHEN {self._read[leaf.column]} IS NULL THEN 1e0 ELSE 0e0 END"
        return self._filled(leaf.column) if leaf.columns else number(leaf.number)

    def _applied(self, operation: str, *operands: str) -> str:
        if operation in _GUARDED:
            return _GUARDED[operation].format(*map(self.query.let, operands))
        text = _PLAIN[operation].format(*operands)
        return text if text.count("(") < _MOST_BRACKETS else self.query.let(text)

    def _spread(self, basis: Basis, x: str, name: str) -> list[str]:
        columns = []
        for by_piece in basis.coefficients.transpose(2, 0, 1):
            *pieces, last = (
                _polynomial(coefficients, f"({x} - {number(origin)})")
                for coefficients, origin in zip(by_piece, basis.origins, strict=True)
            )
            cases = "".join(
                f"\n      WHEN {x} < {number(knot)} THEN {piece}"
                for knot, piece, following in zip(
                    basis.knots, pieces, [*pieces[1:], last], strict=True
                )
                if piece != following
            )
            columns.append(
                self.query.let(f"CASE{cases}\n      ELSE {last} END" if cases else last, name)
            )
        return columns


def _polynomial(coefficients: Floats, x: str) -> str:
    text = "0e0"
    for coefficient in map(number, coefficients[::-1]):
        text = coefficient if text == "0e0" else f"({coefficient} + {x} * {text})"
    return text
