"""Columns as read, in a form that no longer depends on the library or file they came from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from logitry.arrays import Ints, Mask

if TYPE_CHECKING:
    from logitry.blocks.block import Block

Label: TypeAlias = bool | int | float | str
Kind: TypeAlias = Literal["number", "time", "category"]


@dataclass(frozen=True, slots=True, eq=False)
class Numbers:
    """Floats, with NaN for a gap, or integers. Times are days since 1970, in UTC."""

    values: NDArray[Any]
    is_time: bool = False

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice | Ints | Mask) -> Numbers:
        return Numbers(self.values[rows], self.is_time)

    def gaps(self) -> Mask:
        found: Mask = np.isnan(self.values)
        return found


@dataclass(frozen=True, slots=True, eq=False)
class Levels:
    """Codes into `values`, with -1 for a gap. Values may be unused, and in any order."""

    codes: Ints
    values: Sequence[Label]
    order_is_declared: bool = False

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | Ints | Mask) -> Levels:
        return Levels(self.codes[rows], self.values, self.order_is_declared)

    def gaps(self) -> Mask:
        return self.codes < 0


Column: TypeAlias = Numbers | Levels


@dataclass(frozen=True, slots=True, eq=False)
class Chunk:
    """Consecutive rows of the input, the first of which is row `start` of the whole.

    The features are `matrix` where the input is a numeric array, and else among `columns`.
    """

    start: int
    n_rows: int
    columns: Mapping[str, Column] = field(default_factory=dict)
    matrix: Block | None = None
    # These rows' share of the values that the source carries, by role.
    given: Mapping[str, Column] = field(default_factory=dict)

    def with_columns(self, columns: Mapping[str, Column]) -> Chunk:
        return replace(self, columns={**self.columns, **columns})

    def take(self, rows: slice) -> Chunk:
        """For a chunk that carries no `given` values."""
        columns = {name: column[rows] for name, column in self.columns.items()}
        matrix = self.matrix and self.matrix.take(rows)
        return Chunk(self.start + rows.start, rows.stop - rows.start, columns, matrix)
