"""Each kind of model's logits in SQL, from its schema's variables."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from logitry.arrays import Floats
from logitry.errors import InputError
from logitry.formats.sql.query import check_length, every, lookup, number, total
from logitry.formats.sql.variables import Variables
from logitry.models.classifier import Classifier
from logitry.models.gaussian import NaiveBayesModel, QdaModel
from logitry.models.gaussian.base import as_scores
from logitry.tables.formula.terms import Product

_CHARACTERS_A_NUMBER = 25
_MOST_BARE_CONSTANTS = 2**14


def scores(model: Classifier, variables: Variables) -> list[list[str]]:
    """For each score, the parts that add up to it."""
    if (coef := model.linear_form()) is not None:
        check_length(np.count_nonzero(coef) * _CHARACTERS_A_NUMBER)
        spans = model.schema.product_spans.items()
        return [
            [number(row[0]), *(_linear(variables, each, row[1:][span]) for each, span in spans)]
            for row in coef
        ]
    if isinstance(model, NaiveBayesModel):
        return _naive_bayes(model, variables)
    if isinstance(model, QdaModel):
        return _qda(model, variables)
    raise InputError(f"A {model.kind} model cannot be exported as SQL. Use logitry predict.")


def _linear(variables: Variables, whole: Product, coef: Floats, power: int = 1) -> str:
    """A product's terms times their coefficients, with a power of each of its numbers."""

    def summed(values: Floats, names: tuple[str, ...]) -> str:
        if not names or not values.any():
            return "0e0" if names else number(float(values) + 0.0)
        name, rest = names[0], names[1:]
        if category := variables.schema.categories.get(name):
            by_code = category.by_code(values, 0)
            return lookup(variables.codes[name], [summed(part, rest) for part in by_code])
        return total(
            " * ".join([*[column] * power, summed(part, rest)])
            for column, part in zip(variables.numbers[name], values, strict=True)
            if part.any()
        )

    return summed(variables.schema.by_variable(whole, coef[None])[0], whole.variables)


def _naive_bayes(model: NaiveBayesModel, variables: Variables) -> list[list[str]]:
    check_length(2 * model.means.size * _CHARACTERS_A_NUMBER)
    schema, means, precisions = model.schema, model.means, model.scales**2
    by_class = [[number(constant)] for constant in model.constants]
    for whole, span in schema.product_spans.items():
        n_categories = sum(name in schema.categories for name in whole.variables)
        terms = [] if n_categories else [term.text(variables) for term in _terms(variables, whole)]
        for parts, mean, precision in zip(
            by_class, means[:, span], precisions[:, span], strict=True
        ):
            if not n_categories:
                each = zip(terms, mean, precision, strict=True)
                parts += (
                    f"{number(-p / 2)} * POWER({x} - {number(m)}, 2)" for x, m, p in each if p
                )
                continue
            # A dummy is its own square, so the distance is linear in it.
            parts.append(number(-(precision @ mean**2) / 2))
            if n_categories == len(whole.variables):
                parts.append(_linear(variables, whole, precision * (mean - 0.5)))
            else:
                parts.append(_linear(variables, whole, precision * mean))
                parts.append(_linear(variables, whole, -precision / 2, power=2))
    return _as_scores(by_class)


def _as_scores(by_class: list[list[str]]) -> list[list[str]]:
    return [[f"({total(by_class[1])} - {total(by_class[0])})"]] if len(by_class) == 2 else by_class


class _Term(NamedTuple):
    """One column of the design: some numbers times some dummies, each a category and a level."""

    numbers: tuple[str, ...]
    dummies: tuple[tuple[str, int], ...]

    def text(self, variables: Variables) -> str:
        dummies = (
            f"CASE {variables.codes[name]} WHEN {level} THEN 1e0"
            f" WHEN {len(shares)} THEN {number(shares[level])} ELSE 0e0 END"
            for name, level in self.dummies
            for shares in [variables.schema.categories[name].shares]
        )
        return " * ".join([*self.numbers, *dummies])


def _terms(variables: Variables, whole: Product) -> Iterator[_Term]:
    categories = variables.schema.categories
    slowest_first = (
        [(name, level) for level in range(whole.first_level(name), len(categories[name].levels))]
        if name in categories
        else variables.numbers[name]
        for name in reversed(whole.variables)
    )
    for parts in product(*slowest_first):
        numbers = tuple(part for part in parts if isinstance(part, str))
        yield _Term(numbers, tuple(part for part in parts if isinstance(part, tuple)))


def _qda(model: QdaModel, variables: Variables) -> list[list[str]]:
    check_length(np.count_nonzero(model.whitening) * _CHARACTERS_A_NUMBER)
    terms = [term for whole in model.schema.product_spans for term in _terms(variables, whole)]
    # About the mean of all rows, the sums lose no digits to a column's origin.
    centre = model.moments.shares @ model.means
    columns = [
        variables.query.let(f"{term.text(variables)} - {number(mean)}", name)
        for term, mean, name in zip(terms, centre, model.schema.terms, strict=True)
    ]
    # SQLite compares each bare constant with all before it, which would take minutes for many.
    has_many = np.count_nonzero(model.whitening) > _MOST_BARE_CONSTANTS
    times = ("COALESCE({0}, {1}) * {1}" if has_many else "{0} * {1}").format
    by_class = []
    for constant, mean, whitening in zip(
        model.constants, model.means, model.whitening, strict=True
    ):
        sums = (
            total(
                [number(start), *(times(number(w), columns[at]) for at, w in enumerate(row) if w)]
            )
            for row, start in zip(whitening, whitening @ (centre - mean), strict=True)
        )
        by_class.append([number(constant), f"(-5e-1) * {total(f'POWER({s}, 2)' for s in sums)}"])
    found = _as_scores(by_class)
    if categories := model.schema.categories:
        are_known = every(f"{variables.codes[n]} < {len(c.levels)}" for n, c in categories.items())
        for parts, spread in zip(found, _spreads(model, variables, terms), strict=True):
            parts.append(f"CASE WHEN {are_known} THEN 0e0 ELSE {spread} END")
    return found


def _spreads(model: QdaModel, variables: Variables, terms: list[_Term]) -> list[str]:
    """What the covariance of the terms over the known levels adds, where a level is unseen."""
    schema, curvatures = model.schema, as_scores(-model.whitening.mT @ model.whitening)
    values = [variables.query.let(term.text(variables)) for term in terms]
    levels = [dict(term.dummies) for term in terms]
    found: list[list[str]] = [[] for _ in range(schema.n_scores)]
    for a, b in combinations_with_replacement(range(len(terms)), 2):
        shared = levels[a].keys() & levels[b].keys()
        if not shared:
            continue
        both = _Term(terms[a].numbers + terms[b].numbers, tuple((levels[a] | levels[b]).items()))
        can_be_both = all(levels[a][name] == levels[b][name] for name in shared)
        covariance = f"({both.text(variables) if can_be_both else ''} - {values[a]} * {values[b]})"
        for parts, weight in zip(found, curvatures[:, a, b] / (1 + (a == b)), strict=True):
            parts += [f"{number(weight)} * {covariance}"] * bool(weight)
    return [total(parts) for parts in found]
