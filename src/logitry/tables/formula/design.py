"""Works out a formula's terms for some rows, as the block that holds them most cheaply."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from math import prod
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from logitry.arrays import Floats, Ints, Mask
from logitry.blocks.batch import StandIns
from logitry.blocks.block import Block
from logitry.blocks.coded import CodedBlock
from logitry.blocks.compiled import numpy_block
from logitry.errors import InputError
from logitry.tables.formula.expressions import OPERATIONS, Expression
from logitry.tables.formula.terms import Product
from logitry.tables.schema import Schema

# With more zeros than this in a row of the interactions, the whole block is sparse.
_MOST_STORED_ZEROS = 128
_MOST_STAND_INS = 1_000_000
_STAND_INS_AT_ONCE = 2**14


@dataclass(frozen=True, slots=True)
class Inputs:
    """Some rows' columns. A category's code is one past its last level where it has none."""

    n_rows: int
    numbers: Mapping[str, NDArray[Any]]
    gaps: Mapping[str, Mask] = field(default_factory=dict)
    codes: Mapping[str, Ints] = field(default_factory=dict)

    def __getitem__(self, rows: slice) -> Inputs:
        def cut(columns: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
            return {name: values[rows] for name, values in columns.items()}

        return Inputs(
            len(range(self.n_rows)[rows]), *map(cut, (self.numbers, self.gaps, self.codes))
        )

    def evaluate(self, expression: Expression) -> tuple[Floats, Mask]:
        """The values, and the rows in which every step on the way was finite."""
        is_defined = np.ones(self.n_rows, bool)

        def leaf(node: Expression) -> Any:
            columns = self.gaps if node.operation == "missing" else self.numbers
            return np.asarray(columns[node.column] if node.columns else node.number, np.float64)

        def apply(operation: str, *operands: Any) -> Any:
            values = np.asarray(OPERATIONS[operation](*operands), np.float64)
            np.logical_and(is_defined, np.isfinite(values), out=is_defined)
            return values

        with np.errstate(all="ignore"):
            return expression.evaluate(leaf, apply), is_defined


class Dummies(NamedTuple):
    """A category's columns in one product."""

    codes: Ints
    shares: tuple[float, ...]
    first: int

    @property
    def width(self) -> int:
        return len(self.shares) - self.first

    @property
    def is_unseen(self) -> Mask:
        return np.asarray(self.codes == len(self.shares))

    def dense(self) -> NDArray[Any]:
        dummies = self.codes == np.arange(self.first, len(self.shares), dtype=np.int32)[:, None]
        if not (is_unseen := self.is_unseen).any():
            return np.asarray(dummies)
        return np.where(is_unseen, np.array(self.shares[self.first :])[:, None], dummies)


# Numbers are columns × rows.
Factor: TypeAlias = Floats | Dummies


def evaluate_variables(
    schema: Schema, inputs: Inputs, weights: Floats | None, locate: Callable[[int], str]
) -> dict[str, Floats]:
    """Each variable that is not a category. In a row without weight it need not be defined."""
    found = {}
    for name, variable in schema.design.variables.items():
        if name in schema.categories:
            continue
        values, is_defined = inputs.evaluate(variable.expression)
        if not is_defined.all():
            refused = ~is_defined if weights is None else ~is_defined & (weights > 0)
            if refused.any():
                raise _undefined(name, variable.expression, inputs, int(refused.argmax()), locate)
            values = np.where(is_defined, values, 0.0)
        found[name] = variable.spread(values)
    return found


def _undefined(
    name: str, expression: Expression, inputs: Inputs, row: int, locate: Callable[[int], str]
) -> InputError:
    found = " and ".join(
        f"column {column!r} is {inputs.numbers[column][row]:g}" for column in expression.columns
    )
    return InputError(
        f"The formula's {name!r} has no finite value at {locate(row)}, where {found}. "
        "Correct the row, or change the term: log1p(x), for one, allows zeros."
    )


def factors_of(
    schema: Schema, product: Product, variables: Mapping[str, Floats], codes: Mapping[str, Ints]
) -> list[Factor]:
    return [
        Dummies(codes[name], schema.categories[name].shares, product.first_level(name))
        if name in schema.categories
        else variables[name]
        for name in product.variables
    ]


@np.errstate(over="ignore", invalid="ignore")  # a term that overflows is refused when it is read
def design_block(
    schema: Schema, variables: Mapping[str, Floats], codes: Mapping[str, Ints], compiled: bool
) -> Block:
    products = schema.design.products
    terms = [factors_of(schema, product, variables, codes) for product in products]
    n_rows = next(iter({**variables, **codes}.values())).shape[-1]
    coded: dict[str, list[Dummies]] = {}
    spread: list[list[Factor]] = []
    for product, factors in zip(products, terms, strict=True):
        dummies = [factor for factor in factors if isinstance(factor, Dummies)]
        # An unseen level spreads a row over several cells of an interaction, which no code can do.
        if len(dummies) == len(factors) and (
            len(dummies) == 1 or not any(factor.is_unseen.any() for factor in dummies)
        ):
            coded[product.name] = dummies
        else:
            spread.append(factors)
    widths = [prod(map(_width, factors)) for factors in spread]
    stored = (prod(len(f) for f in factors if not isinstance(f, Dummies)) for factors in spread)
    if sum(widths) - sum(stored) > _MOST_STORED_ZEROS:
        return _sparse_block(schema, terms, n_rows, compiled)
    columns, start = np.empty((sum(widths), n_rows)), 0
    for factors, width in zip(spread, widths, strict=True):
        multiply(factors, out=columns[start : (start := start + width)])
    numbers = numpy_block(columns.T, compiled=compiled)
    if not coded:
        return numbers
    coding = schema.coding_of(tuple(coded))
    slots = np.empty((len(coded), n_rows), np.uint32)
    for row, dummies, first in zip(slots, coded.values(), coding.first_slots, strict=False):
        np.add(_cells(dummies), first, out=row, casting="unsafe")
    return CodedBlock(numbers, slots, coding)


def known_stand_ins(
    schema: Schema, variables: Mapping[str, Floats], codes: Mapping[str, Ints]
) -> Iterator[StandIns]:
    """For each row with unseen levels, every way to put known ones in their places."""
    choices = {
        name: np.where(codes[name] == len(category.levels), len(category.levels), 1)
        for name, category in schema.categories.items()
    }
    counts = np.prod([*choices.values()], axis=0, dtype=np.float64)
    if counts.max(initial=0) > _MOST_STAND_INS:
        raise InputError(
            f"A row's unseen levels could stand for over {_MOST_STAND_INS:,} mixes of known ones, "
            "which is the limit for this model. Replace them with known levels."
        )
    ends = np.cumsum(counts.astype(np.int64) * np.any([c > 1 for c in choices.values()], axis=0))
    total = int(ends.max(initial=0))
    for start in range(0, total, _STAND_INS_AT_ONCE):
        ways = np.arange(start, min(start + _STAND_INS_AT_ONCE, total))
        rows = np.searchsorted(ends, ways, side="right")
        known, shares = {}, np.ones(len(rows))
        for name, category in schema.categories.items():
            ways, level = np.divmod(ways, choices[name][rows])
            is_unseen = codes[name][rows] == len(category.levels)
            known[name] = np.where(is_unseen, level, codes[name][rows]).astype(np.int32)
            shares *= np.where(is_unseen, np.take(category.shares, level), 1.0)
        numbers = {name: values[:, rows] for name, values in variables.items()}
        yield StandIns(rows, shares, design_block(schema, numbers, known, compiled=False))


def _width(factor: Factor) -> int:
    return factor.width if isinstance(factor, Dummies) else len(factor)


def multiply(factors: list[Factor], out: Floats) -> None:
    """Write out a product's columns × rows."""
    if not out.size:
        return
    product, *rest = (f.dense() if isinstance(f, Dummies) else f for f in factors)
    if not rest:
        out[:] = product
        return
    for columns in rest[:-1]:
        product = (columns[:, None] * product).reshape(-1, out.shape[1])
    np.multiply(rest[-1][:, None], product, out=out.reshape(len(rest[-1]), *product.shape))


def _cells(factors: list[Dummies]) -> Ints:
    """Each row's dummy among those of a product of categories, from 1, or 0 if it has none."""
    if len(factors) == 1:
        return factors[0].codes
    cells, stride = np.ones(len(factors[0].codes), np.int32), 1
    has_dummy = np.ones(len(cells), bool)
    for factor in factors:
        cells += (factor.codes - factor.first) * stride
        has_dummy &= factor.codes >= factor.first
        stride *= factor.width
    return cells * has_dummy


def _sparse_block(schema: Schema, terms: list[list[Factor]], n_rows: int, compiled: bool) -> Block:
    from scipy.sparse import csr_array

    from logitry.blocks.sparse import SparseBlock

    entries = (
        (rows, places + span.start, values)
        for factors, span in zip(terms, schema.spans.values(), strict=True)
        for rows, places, values in [_entries(factors, n_rows)]
    )
    rows, places, values = map(np.concatenate, zip(*entries, strict=True))
    cells = rows.astype(np.int32), places.astype(np.int32)
    return SparseBlock(csr_array((values, cells), shape=(n_rows, len(schema.terms))), compiled)


def _entries(factors: list[Factor], n_rows: int) -> tuple[Ints, Ints, Floats]:
    """The rows, columns and values of the cells that a product can make other than zero."""
    rows, places, values, stride = np.arange(n_rows), np.zeros(n_rows, int), np.ones(n_rows), 1
    for factor in factors:
        parts = (
            (rows[at], places[at] + stride * place, values[at] * times)
            for at, place, times in _branches(factor, rows)
        )
        rows, places, values = map(np.concatenate, zip(*parts, strict=True))
        stride *= _width(factor)
    return rows, places, values


def _branches(factor: Factor, rows: Ints) -> Iterator[tuple[Any, Any, Any]]:
    """How entries in these rows go on through a factor: which, to what column, and times what."""
    if not isinstance(factor, Dummies):
        yield from ((slice(None), place, column[rows]) for place, column in enumerate(factor))
        return
    places = factor.codes[rows] - factor.first
    known = (places >= 0) & (places < factor.width)
    yield known, places[known], 1.0
    unseen, shares = np.flatnonzero(places == factor.width), factor.shares[factor.first :]
    if len(unseen):
        every = np.tile(np.arange(factor.width), len(unseen))
        yield np.repeat(unseen, factor.width), every, np.array(shares)[every]
