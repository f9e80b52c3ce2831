"""Shares out among the input columns what a product of variables adds to the average row's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from logitry.arrays import Floats
from logitry.tables.formula.design import Dummies, Factor, Inputs
from logitry.tables.formula.terms import Product, Variable
from logitry.tables.schema import Schema


def shares(
    schema: Schema,
    product: Product,
    slopes: Floats,
    factors: list[Factor],
    means: Mapping[str, Floats],
    inputs: Inputs,
) -> Iterator[tuple[str, Floats]]:
    """Columns, each with a part of its Shapley value as scores × rows.

    `slopes` has an axis for the scores, one for each variable, and one for the rows or of size 1.
    """
    names = product.variables
    # Looking up categories first keeps their dummies from ever being spread over the rows.
    order = sorted(range(len(names)), key=lambda at: names[at] not in schema.categories)

    def summed(values: Floats, at: int, factor: Factor, own: float, mean: float) -> Floats:
        """Over one variable's axis, times a mix of the rows' own values and the mean."""
        shape = [1] * (values.ndim - 1) + [inputs.n_rows]
        if isinstance(factor, Dummies):
            by_code = schema.categories[names[at]].by_code(values, at + 1)
            found = np.take_along_axis(by_code, factor.codes.reshape(shape), at + 1)
            return own * found + mean * by_code.take([-1], at + 1)
        shape[at + 1] = len(factor)
        weighted = values * (own * factor + mean * means[names[at]][:, None]).reshape(shape)
        return weighted if len(factor) == 1 else weighted.sum(axis=at + 1, keepdims=True)

    for place, name in enumerate(names):
        for column, moved in _moves(
            schema.design.variables[name], factors[place], name, means, inputs
        ):
            for along, weight in _quadrature(len(names)):
                values = slopes
                for at in order:
                    if at == place:
                        values = summed(values, at, moved, weight, -weight)
                    else:
                        values = summed(values, at, factors[at], along, 1 - along)
                yield column, values.reshape(len(slopes), inputs.n_rows)


@cache
def _quadrature(n_factors: int) -> list[tuple[float, float]]:
    """Points from 0 to 1 and their weights, exact for a product of all the factors but one."""
    points, weights = np.polynomial.legendre.leggauss((n_factors + 1) // 2)
    return list(zip((points + 1) / 2, weights / 2, strict=True))


def _moves(
    variable: Variable, factor: Factor, name: str, means: Mapping[str, Floats], inputs: Inputs
) -> Iterator[tuple[str, Factor]]:
    """Each of a variable's columns, with the variable's mean plus that column's part of the rest.

    The columns go from their means to their values one by one, first to last and last to first.
    That gives Shapley values where there are two, or where no three interact.
    """
    columns = variable.expression.columns
    if len(columns) == 1 or isinstance(factor, Dummies):
        yield columns[0], factor
        return
    mean = means[name][:, None]

    def with_only(present: tuple[str, ...]) -> Floats:
        numbers = {c: inputs.numbers[c] if c in present else means[c] for c in columns}
        values, is_defined = replace(inputs, numbers=numbers).evaluate(variable.expression)
        return np.where(is_defined, variable.spread(np.where(is_defined, values, 0.0)), mean)

    start = with_only(())
    before, after = start, factor
    for count, column in enumerate(columns, 1):
        gained = factor if count == len(columns) else with_only(columns[:count])
        kept = with_only(columns[count:])
        change = (gained - before + after - kept) / 2 + (start - mean) / len(columns)
        yield column, mean + change
        before, after = gained, kept
