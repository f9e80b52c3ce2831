"""What a model knows of its input: all that it takes to turn any rows into the same terms."""

from __future__ import annotations

import itertools
import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from logitry.arrays import Floats
from logitry.blocks.coded import Coding
from logitry.tables.cells import LevelIndex
from logitry.tables.columns import Kind, Label
from logitry.tables.formula.expressions import Expression
from logitry.tables.formula.terms import Formula, Product, Variable

Missing: TypeAlias = Literal["error", "impute", "drop"]


@dataclass(frozen=True, slots=True)
class ColumnOptions:
    """What the user says about the columns, for any model."""

    categorical: Sequence[str | int] | Mapping[str | int, Label | None] | None = None
    missing: Missing = "error"
    formula: str | None = None
    positive: Label | None = None
    features: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    weights: Literal["counts", "sampling"] | None = None  # what the rows' weights stand for
    is_partial: bool = False  # whether more rows are to come


@dataclass(frozen=True)
class Category:
    """The levels, reference first, and each one's share of the weight. None stands for a gap."""

    levels: tuple[Label | None, ...]
    shares: tuple[float, ...]

    @cached_property
    def index(self) -> LevelIndex:
        return LevelIndex(self.levels)

    def by_code(self, by_dummy: Floats, axis: int) -> Floats:
        """From a coefficient for each dummy to one for each level, and then for an unseen one."""
        values = np.moveaxis(by_dummy, axis, -1)
        reference = np.zeros((*values.shape[:-1], len(self.levels) - values.shape[-1]))
        values = np.concatenate([reference, values], axis=-1)
        unseen = values @ np.array(self.shares)[:, None]
        return np.moveaxis(np.concatenate([values, unseen], axis=-1), -1, axis)


class WholeTerm(NamedTuple):
    """Terms that stand or fall together: a category's dummies, a spline, an interaction."""

    name: str
    columns: tuple[str, ...]  # of the input
    places: range  # among the terms


@dataclass(frozen=True, kw_only=True)
class Schema:
    """Columns are numbers unless they are among `categories` or `times`."""

    columns: tuple[str, ...]
    is_named: bool = True
    categories: dict[str, Category] = field(default_factory=dict)
    times: tuple[str, ...] = ()
    missing: Missing = "error"
    # What stands in for a gap in each column of numbers, unless gaps are errors.
    means: dict[str, float] = field(default_factory=dict)
    # Columns of numbers that had gaps in training, and so have a `name[missing]` term.
    flagged: tuple[str, ...] = ()
    classes: tuple[Label, ...] = ()
    positive: int | None = None  # the event's place among the classes
    target: str | None = None
    has_offset: bool = False
    offset: str | None = None
    formula: Formula | None = None

    @property
    def n_scores(self) -> int:
        """Two classes share one logit."""
        return 1 if len(self.classes) == 2 else len(self.classes)

    @property
    def negates_offset(self) -> bool:
        """An offset is for the event's log-odds, and of two classes the logit is the second's."""
        return self.n_scores == 1 and self.positive == 0

    @cached_property
    def is_plain(self) -> bool:
        """Whether a numeric array is its own design matrix."""
        return not self.categories and self.missing == "error" and self.formula is None

    @property
    def terms_are_columns(self) -> bool:
        """Whether each column is one term, and there are no others."""
        return not self.categories and not self.flagged and not self.formula

    @cached_property
    def crosses_categories(self) -> bool:
        """Whether some category is in an interaction."""
        products = self.formula.products if self.formula else ()
        crossed = (product.variables for product in products if len(product.variables) > 1)
        return any(name in self.categories for names in crossed for name in names)

    @property
    def positions(self) -> tuple[str, ...]:
        """The columns that an input without names must have, whether or not they are used."""
        return (self.formula and self.formula.positions) or self.columns

    @cached_property
    def design(self) -> Formula:
        """The formula, or else one that makes the same terms as having none."""
        if self.formula:
            return self.formula
        named = []
        for name in self.columns:
            named.append((name, Variable(Expression("column", column=name))))
            if name in self.flagged:
                named.append((level_term(name, None), Variable(Expression("missing", column=name))))
        return Formula(".", dict(named), tuple(Product((name,)) for name, _ in named))

    @cached_property
    def terms(self) -> tuple[str, ...]:
        """The names of the design matrix's columns."""
        if self.terms_are_columns:
            return self.columns
        return tuple(term for product in self.design.products for term in self._terms_of(product))

    @cached_property
    def whole_terms(self) -> tuple[WholeTerm, ...]:
        """In the order of the terms. Without a formula, each is a column with its gaps' flag."""
        if self.formula:
            sized = [
                (product.name, self.formula.columns_of(product), math.prod(self.widths(product)))
                for product in self.formula.products
            ]
        else:
            widths = {name: len(category.levels) - 1 for name, category in self.categories.items()}
            widths |= dict.fromkeys(self.flagged, 2)
            sized = [(name, (name,), widths.get(name, 1)) for name in self.columns]
        whole, start = [], 0
        for name, columns, width in sized:
            whole.append(WholeTerm(name, columns, range(start, start := start + width)))
        return tuple(whole)

    @cached_property
    def spans(self) -> dict[str, range]:
        """Each whole term's places. Under a formula, a column need not be one of them."""
        return {term.name: term.places for term in self.whole_terms}

    @cached_property
    def product_spans(self) -> dict[Product, slice]:
        """The places of each of the design's products."""
        spans, start = {}, 0
        for product in self.design.products:
            spans[product] = slice(start, start := start + math.prod(self.widths(product)))
        return spans

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """What new rows must hold in each column."""
        kinds: dict[str, Kind] = dict.fromkeys(self.columns, "number")
        kinds.update(dict.fromkeys(self.times, "time"))
        kinds.update(dict.fromkeys(self.categories, "category"))
        return kinds

    @cached_property
    def numbered(self) -> frozenset[str]:
        """The categories, and the target, that have no text among their levels."""
        levels = {name: category.levels for name, category in self.categories.items()}
        levels |= {self.target: self.classes} if self.target else {}
        return frozenset(name for name, own in levels.items() if str not in map(type, own))

    @cached_property
    def class_index(self) -> LevelIndex:
        return LevelIndex(self.classes)

    def check(self) -> None:
        """Raise ValueError if the fields do not fit together, as in a damaged file."""
        columns, n_classes = set(self.columns), len(self.classes)
        numbers = columns - set(self.categories)
        rules = {
            "its columns are absent or repeated": 0 < len(columns) == len(self.columns),
            "it lacks two distinct classes": 2 <= len(set(self.classes)) == n_classes,
            "its event is not a class": self.positive in (None, *range(n_classes)),
            "a category is not a column": set(self.categories) <= columns,
            "a time or a flag is not a column of numbers": {*self.times, *self.flagged} <= numbers,
            "a column has no mean": self.missing == "error" or numbers <= set(self.means),
            "a mean is not finite": all(map(math.isfinite, self.means.values())),
            "a category's levels and shares differ": all(
                0 < len(set(each.levels)) == len(each.levels) == len(each.shares)
                and all(0 <= share <= 1 for share in each.shares)
                for each in self.categories.values()
            ),
        }
        if faults := [fault for fault, holds in rules.items() if not holds]:
            raise ValueError(f"in the schema, {faults[0]}")
        if self.formula:
            self.formula.check(columns, self.categories.keys())
        if len(self.spans) < len(self.whole_terms):
            raise ValueError("in the schema, the formula has a term twice")

    @cached_property
    def coding(self) -> Coding:
        """With each category that is a whole term held as codes."""
        return self._coding(self.categories)

    def coding_of(self, coded: tuple[str, ...]) -> Coding:
        """With these whole terms held as codes. Each is a category, or a product of them."""
        if coded not in self._codings:
            self._codings[coded] = self._coding(set(coded))
        return self._codings[coded]

    @cached_property
    def _codings(self) -> dict[tuple[str, ...], Coding]:
        return {}

    def _coding(self, coded: Container[str]) -> Coding:
        layout: list[Sequence[float] | None] = []
        for name, span in self.spans.items():
            if name not in coded:
                layout += [None] * len(span)
            elif name in self.categories:
                layout.append(self.categories[name].shares)
            else:
                layout.append([0.0] * (1 + len(span)))
        return Coding.of(layout)

    def widths(self, product: Product) -> list[int]:
        """How many columns each of a product's variables has."""
        return [
            len(self.categories[name].levels) - product.first_level(name)
            if name in self.categories
            else self.design.variables[name].width
            for name in product.variables
        ]

    def by_variable(self, product: Product, values: Floats) -> Floats:
        """Give the second axis, which runs over a product's terms, an axis for each variable."""
        shape = len(values), *self.widths(product), *values.shape[2:]
        return values.reshape(shape, order="F")

    def _terms_of(self, product: Product) -> list[str]:
        slowest_first = [self._columns_of(product, name) for name in reversed(product.variables)]
        return [":".join(reversed(parts)) for parts in itertools.product(*slowest_first)]

    def _columns_of(self, product: Product, name: str) -> list[str]:
        if name in self.categories:
            levels = self.categories[name].levels[product.first_level(name) :]
            return [level_term(name, level) for level in levels]
        width = self.design.variables[name].width
        return [name] if width == 1 else [f"{name}[{place + 1}]" for place in range(width)]


def level_term(column: str, level: Label | None) -> str:
    if level == "missing":
        return f"{column}['missing']"  # so that it differs from the term for a gap
    return f"{column}[{'missing' if level is None else level}]"
