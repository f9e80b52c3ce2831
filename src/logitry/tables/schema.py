"""What a model knows of its input: all that it takes to turn any rows into the same terms."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias

from logitry.blocks.coded import Coding
from logitry.tables.cells import LevelIndex
from logitry.tables.columns import Kind, Label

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


@dataclass(frozen=True)
class Category:
    """The levels, reference first, and each one's share of the weight. None stands for a gap."""

    levels: tuple[Label | None, ...]
    shares: tuple[float, ...]

    @cached_property
    def index(self) -> LevelIndex:
        return LevelIndex(self.levels)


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

    @property
    def n_scores(self) -> int:
        """Two classes share one logit."""
        return 1 if len(self.classes) == 2 else len(self.classes)

    @cached_property
    def is_plain(self) -> bool:
        """Whether a numeric array is its own design matrix."""
        return not self.categories and self.missing == "error"

    @cached_property
    def terms(self) -> tuple[str, ...]:
        """The names of the design matrix's columns."""
        if not self.categories and not self.flagged:
            return self.columns
        return tuple(term for name in self.columns for term in self._terms_of(name))

    @cached_property
    def spans(self) -> dict[str, range]:
        """Each column's places among the terms."""
        spans, start = {}, 0
        for name in self.columns:
            spans[name] = range(start, start := start + len(self._terms_of(name)))
        return spans

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        kinds: dict[str, Kind] = dict.fromkeys(self.columns, "number")
        kinds.update(dict.fromkeys(self.times, "time"))
        kinds.update(dict.fromkeys(self.categories, "category"))
        return kinds

    @cached_property
    def coding(self) -> Coding:
        layout: list[Sequence[float] | None] = []
        for name, span in self.spans.items():
            category = self.categories.get(name)
            layout += [category.shares] if category else [None] * len(span)
        return Coding.of(layout)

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
        for fault in (fault for fault, holds in rules.items() if not holds):
            raise ValueError(f"in the schema, {fault}")

    def _terms_of(self, name: str) -> list[str]:
        if name in self.categories:
            return [level_term(name, level) for level in self.categories[name].levels[1:]]
        return [name, level_term(name, None)] if name in self.flagged else [name]


def level_term(column: str, level: Label | None) -> str:
    if level == "missing":
        return f"{column}['missing']"  # so that it differs from the term for a gap
    return f"{column}[{'missing' if level is None else level}]"
