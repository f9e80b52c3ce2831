"""Exact derivatives of a formula's terms by one input column."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from logitry.arrays import Floats, Ints
from logitry.blocks.block import Block
from logitry.tables.formula.bases import Basis
from logitry.tables.formula.design import Inputs, design_block
from logitry.tables.formula.expressions import COMPARISONS, OPERATIONS, Expression
from logitry.tables.formula.terms import Variable
from logitry.tables.schema import Schema

# By each operand in turn. A jump has no derivative, and a corner takes the mean of its two.
PARTIALS: dict[str, Callable[..., tuple[Any, ...]]] = {
    "+": lambda a, b: (1.0, 1.0),
    "-": lambda a, b: (1.0, -1.0),
    "*": lambda a, b: (b, a),
    "/": lambda a, b: (1 / b, -a / b**2),
    "^": lambda a, b: (b * a ** (b - 1), a**b * np.log(a)),
    "log": lambda a: (1 / a,),
    "log2": lambda a: (1 / (a * np.log(2)),),
    "log10": lambda a: (1 / (a * np.log(10)),),
    "log1p": lambda a: (1 / (1 + a),),
    "exp": lambda a: (np.exp(a),),
    "sqrt": lambda a: (0.5 / np.sqrt(a),),
    "abs": lambda a: (np.sign(a),),
    "sin": lambda a: (np.cos(a),),
    "cos": lambda a: (-np.sin(a),),
    "pmin": lambda a, b: (np.heaviside(b - a, 0.5), np.heaviside(a - b, 0.5)),
    "pmax": lambda a, b: (np.heaviside(a - b, 0.5), np.heaviside(b - a, 0.5)),
    **dict.fromkeys(COMPARISONS, lambda a, b: (np.nan, np.nan)),
}


def term_derivatives(
    schema: Schema, column: str, inputs: Inputs, variables: Mapping[str, Floats], weights: Floats
) -> Iterator[tuple[Ints, Block]]:
    """The product rule: for each variable that uses the column, some terms and its part in theirs.

    They are NaN where a row that has weight has no derivative.
    """
    formula = schema.design
    for name, variable in formula.variables.items():
        spans = [schema.spans[each.name] for each in formula.products if name in each.variables]
        if spans and column in variable.expression.columns:
            slopes = np.where(weights > 0, _slopes(variable, column, inputs), 0.0)
            block = design_block(schema, {**variables, name: slopes}, inputs.codes, False)
            terms = np.array([place for span in spans for place in span], np.intp)
            yield terms, block.select(terms)


@np.errstate(all="ignore")
def _slopes(variable: Variable, column: str, inputs: Inputs) -> Floats:
    def leaf(node: Expression) -> tuple[Any, Any]:
        is_wanted = node.operation == "column" and node.column == column
        return inputs.evaluate(node)[0], 1.0 if is_wanted else None

    def apply(operation: str, *operands: tuple[Any, Any]) -> tuple[Any, Any]:
        values, slopes = zip(*operands, strict=True)
        pairs = zip(PARTIALS[operation](*values), slopes, strict=True)
        parts = [partial * slope for partial, slope in pairs if slope is not None]
        return np.asarray(OPERATIONS[operation](*values), np.float64), sum(parts) if parts else None

    values, slopes = variable.expression.evaluate(leaf, apply)
    slopes = np.broadcast_to(0.0 if slopes is None else slopes, (1, inputs.n_rows))
    slopes = slopes * _derived(variable.basis)(values) if variable.basis else slopes
    return np.where(np.isfinite(slopes), slopes, np.nan)


def _derived(basis: Basis) -> Basis:
    pieces = basis.coefficients
    return Basis.of(basis.knots, pieces[:, 1:] * np.arange(1, pieces.shape[1])[:, None])
