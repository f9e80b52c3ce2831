"""The algebra that every algorithm is written in.

Small values (coefficients, sums) are NumPy arrays. Values with an entry per row live where the
rows do, and have the rows on their last axis: logits are scores × rows, where a binary model has
one score and a softmax model one for each class.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from logitry.arrays import Array, Floats, Ints, namespace, to_host

# Smaller inputs are done before the compiler would have loaded.
CELLS_WORTH_COMPILING = 2**18
# A file is mostly read once, by a command, and parsing it takes as long as NumPy's fit does.
FILE_CELLS_WORTH_COMPILING = 2**22
# Up to here, a binary fit's few passes lose less in NumPy than the compiler takes to load.
FILE_CELLS_WORTH_SPARING = 2**26


class ColumnSummary(NamedTuple):
    """Over the rows that have weight: means, centred sums of squares, and ranges."""

    mean: Floats
    scatter: Floats
    low: Floats
    high: Floats


class Fused(NamedTuple):
    """A block made ready for a compiled sweep, and the way to read its gradient afterwards."""

    layout: Any
    tile_rows: int
    gradient: Callable[[], Floats]
    # What the layout leaves for the caller to subtract from each column.
    centre: Floats | None = None


class Block(ABC):
    """Some rows of a design matrix X, which has no intercept column. Sums are float64."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """Rows and terms."""

    @property
    @abstractmethod
    def costs(self) -> tuple[float, float]:
        """Rough nanoseconds for a pair of products with a vector, and for one Gram matrix."""

    @abstractmethod
    def times(self, coef: Floats) -> Array:
        """coef·Xᵀ: from scores × terms to scores × rows."""

    @abstractmethod
    def transposed_times(self, values: Array) -> Floats:
        """values·X: from m × rows to m × terms."""

    @abstractmethod
    def grams(self, weights: Array, *, rough: bool = False) -> Floats:
        """Xᵀ·diag(w)·X for each row w >= 0 of `weights`. `rough` allows single precision."""

    @abstractmethod
    def powers(self, weights: Array) -> tuple[Floats, Floats]:
        """weights·X and weights·X², each m × terms."""

    @abstractmethod
    def summarise(self, weights: Array) -> ColumnSummary:
        """For a block that is not centred. Some weight must be positive."""

    @abstractmethod
    def centred(self, centre: Floats, spread: Floats) -> Block:
        """X - centre. `spread` tells which columns are so far from zero as to need care."""

    @abstractmethod
    def take(self, rows: Ints | slice) -> Block:
        """Some of the rows."""

    @abstractmethod
    def select(self, terms: Ints) -> Block:
        """Some of the columns, given in rising order."""

    @abstractmethod
    def dense(self) -> Array:
        """X itself as float64, perhaps without a copy. Mind its size."""

    @abstractmethod
    def first_non_finite(self) -> tuple[int, int, float] | None:
        """The row, term and value of a NaN or an infinity, if there is one."""

    def affine(self, coef: Floats) -> Array:
        """coef·[1, X]ᵀ: as `times`, for coefficients that start with an intercept."""
        return self.times(coef[:, 1:]) + self.put(coef[:, :1])

    def bordered_times(self, values: Array) -> Floats:
        """values·[1, X]: as `transposed_times`, with the intercept's column first."""
        return np.concatenate([totals(values), self.transposed_times(values)], axis=1)

    def bordered_grams(self, weights: Array, *, rough: bool = False) -> Floats:
        """The Gram matrices of [1, X]."""
        border = self.bordered_times(weights)
        grams = np.empty((*border.shape, border.shape[1]))
        grams[:, 1:, 1:] = self.grams(weights, rough=rough)
        grams[:, 0, :] = grams[:, :, 0] = border
        return grams

    def above(self, others: Sequence[Block]) -> Block | None:
        """These rows and then the others', as one block. None where they cannot be joined."""
        return None

    def compressed(self) -> tuple[Any, Floats] | None:
        """A CSR matrix and the centre to take from it. None unless the rows are stored so."""
        return None

    def put(self, values: Any) -> Array:
        """Move a NumPy array to where the rows live."""
        return values

    def fused(self, coef: Floats) -> Fused | None:
        """None unless a compiled kernel serves this block and is worth loading."""
        return None


def totals(values: Array) -> Floats:
    """values·1: from m × rows to m × 1."""
    return to_host(namespace(values).sum(values, axis=1, keepdims=True))
