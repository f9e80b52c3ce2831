"""Leaves out the columns that nothing can be learnt from: identifiers, and those that are empty.

This comes before rows are dropped or held out, so every fold of a cross-validation has the same
columns, and a gap in an unused column costs no row.
"""

from __future__ import annotations

import heapq
import operator
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import median_low

import numpy as np

from logitry.errors import InputError, Notice, listing
from logitry.tables.columns import Chunk, Column, Numbers
from logitry.tables.source import Request, Source

N_FOLLOWED = 256
_NEARLY_ALL = 0.7
_FEW_CELLS = 10
_ENOUGH_TO_REPEAT = 30


@dataclass(frozen=True, slots=True)
class Repeats:
    """How often a column's values recur, in a size that does not grow with the rows."""

    n_cells: int = 0  # that are not gaps
    n_distinct: int = 0  # in each part, summed
    # The counts of the lowest values. They are the same values in every part, so they are exact.
    lowest: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, column: Column) -> Repeats:
        """Only a column that may be an identifier is counted in full."""
        if isinstance(column, Numbers):
            is_empty = len(column) == 0 or (np.isnan(column.values[0]) and column.gaps().all())
            return cls(0 if is_empty else len(column))
        n_cells = int(np.count_nonzero(column.codes >= 0))
        if len(column.values) < n_cells / 2:
            return cls(n_cells, len(column.values))
        codes, counts = np.unique(column.codes[column.codes >= 0], return_counts=True)
        texts = map(str, map(column.values.__getitem__, codes.tolist()))
        lowest = heapq.nsmallest(N_FOLLOWED, zip(texts, counts.tolist(), strict=True))
        return cls(n_cells, len(codes), dict(lowest))

    def merge(self, other: Repeats) -> Repeats:
        lowest = self.lowest
        if other.lowest:
            lowest = dict(sorted((Counter(lowest) + Counter(other.lowest)).items())[:N_FOLLOWED])
        return Repeats(self.n_cells + other.n_cells, self.n_distinct + other.n_distinct, lowest)

    @property
    def are_rare(self) -> bool:
        """Whether nearly every value is one row's own."""
        share = _NEARLY_ALL if self.n_cells >= _ENOUGH_TO_REPEAT else 1.0
        is_distinct = self.n_cells >= _FEW_CELLS and self.n_distinct >= share * self.n_cells
        return is_distinct and median_low(self.lowest.values() or [0]) == 1


def identifier_notice(name: str) -> Notice:
    return Notice(
        "data",
        f"Left out {name!r}, which looks like an identifier: nearly every row has its own value. "
        "To use it, name it in `categorical` or in a `formula`.",
    )


def screened(source: Source, request: Request) -> Source:
    """Columns that go by position must all stay."""
    optional = request.optional(source.features) if source.is_named and source.n_rows else ()
    found = source.chunks.fold(partial(_repeats, optional), _merged) if optional else {}
    notices = [identifier_notice(name) for name, repeats in found.items() if repeats.are_rare]
    if empty := [name for name, repeats in found.items() if repeats.n_cells == 0]:
        verb = "is" if len(empty) == 1 else "are"
        notices.append(Notice("data", f"Left out {listing(empty)}, which {verb} empty."))
    if asides := [name for name in found if name not in empty and _is_aside(name, source)]:
        notices.append(Notice("data", f"Left out {listing(asides)}: no name, and few cells."))
    if notices:
        unused = {name for name, repeats in found.items() if repeats.are_rare}.union(empty, asides)
        features = tuple(name for name in source.features if name not in unused)
        source = replace(source, features=features, notices=(*source.notices, *notices))
    if not source.features:
        reasons = [notice.message for notice in source.notices if notice.kind == "data"]
        raise InputError(
            " ".join(
                ["There are no feature columns. Give at least one beside the target.", *reasons]
            )
        )
    return source


def _is_aside(name: str, source: Source) -> bool:
    """A remark or a sum that was typed beside a table."""
    if not name.startswith("Unnamed: "):
        return False
    return 2 * source.chunks.fold(partial(_n_gaps, name), operator.add) > source.n_rows


def _n_gaps(name: str, chunk: Chunk) -> int:
    return int(chunk.columns[name].gaps().sum())


def _repeats(names: Sequence[str], chunk: Chunk) -> dict[str, Repeats]:
    return {name: Repeats.of(chunk.columns[name]) for name in names if chunk.matrix is None}


def _merged(left: dict[str, Repeats], right: dict[str, Repeats]) -> dict[str, Repeats]:
    return {name: repeats.merge(right[name]) for name, repeats in left.items()}
