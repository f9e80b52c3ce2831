"""A dense matrix from any array-API library, on any device."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from logitry.arrays import Array, Floats, Ints, beside, namespace, slices, to_host
from logitry.blocks.block import Block, ColumnSummary
from logitry.blocks.shifted import Shifted

_CACHED_CELLS = 2**16
# A GPU wants few, large products. This many cells take 256 MB as float64.
DEVICE_CELLS = 2**25
# Within this many SDs of zero, centring by algebra costs about one digit.
_NEAR = 4


@dataclass(frozen=True, eq=False)
class DenseBlock(Block):
    """`x` less `centre`. Tiles are widened and centred as they are used, so X is never copied."""

    x: Array
    centre: Array | None = None

    @property
    def shape(self) -> tuple[int, int]:
        n_rows, n_terms = self.x.shape
        return n_rows, n_terms

    @property
    def costs(self) -> tuple[float, float]:
        n_rows, n_terms = self.shape
        return n_rows * n_terms / 2, n_rows * n_terms * (1.5 + n_terms / 50)

    def times(self, coef: Floats) -> Array:
        there = self.put(coef)
        parts = [there @ tile.T for _, tile in self._tiles()]
        return parts[0] if len(parts) == 1 else namespace(self.x).concat(parts, axis=1)

    def transposed_times(self, values: Array) -> Floats:
        return _add([values[:, rows] @ tile for rows, tile in self._tiles()])

    def grams(self, weights: Array, *, rough: bool = False) -> Floats:
        xp, (count, _), n_terms = namespace(self.x), weights.shape, self.shape[1]
        if suits_pair_products(count, n_terms):
            return self._many_grams(weights)
        narrow = rough and n_terms > 32
        roots = xp.astype(xp.sqrt(weights), xp.float32) if narrow else xp.sqrt(weights)
        grams = np.zeros((count, n_terms, n_terms))
        # Each tile costs a pass over the result too, so it must be the larger of the two.
        for rows, tile in self._tiles(max(_CACHED_CELLS * 2, n_terms**2), copied=True):
            values = xp.astype(tile, xp.float32) if narrow else tile
            for index in range(count):
                scaled = values * roots[index, rows][:, None]
                grams[index] += to_host(scaled.T @ scaled)
        return grams

    def _many_grams(self, weights: Array) -> Floats:
        """One product of all the weights with all the pairs of columns."""
        count, n_terms = weights.shape[0], self.shape[1]
        first, second = upper_triangle(n_terms)
        upper = np.zeros((count, len(first)))
        for rows, pairs in self.pair_products():
            upper += to_host(weights[:, rows] @ pairs.T)
        grams = np.empty((count, n_terms, n_terms))
        grams[:, first, second] = grams[:, second, first] = upper
        return grams

    def pair_products(self) -> Iterator[tuple[slice, Array]]:
        """Runs of rows as pairs of columns × rows, in the order of `upper_triangle`.

        Use each before asking for the next, which may overwrite it.
        """
        xp, (first, second) = namespace(self.x), upper_triangle(self.shape[1])
        if xp is not np:
            left, right = self.put(first), self.put(second)
            for rows, tile in self._runs(DEVICE_CELLS // max(len(first), 1)):
                yield rows, xp.take(tile.T, left, axis=0) * xp.take(tile.T, right, axis=0)
            return
        length = max(_CACHED_CELLS // max(len(first), 1), 256)
        buffer = np.empty(len(first) * min(length, self.shape[0]))
        for rows, tile in self._runs(length):
            columns, end = np.ascontiguousarray(tile.T), 0
            pairs = buffer[: len(first) * len(tile)].reshape(len(first), len(tile))
            for place, column in enumerate(columns):
                start, end = end, end + len(columns) - place
                np.multiply(columns[place:], column, out=pairs[start:end])
            yield rows, pairs

    def powers(self, weights: Array) -> tuple[Floats, Floats]:
        sums, squares = [], []
        for rows, tile in self._tiles(copied=True):
            sums.append(weights[:, rows] @ tile)
            squares.append(weights[:, rows] @ (tile * tile))
        return _add(sums), _add(squares)

    def summarise(self, weights: Array) -> ColumnSummary:
        xp = namespace(self.x)
        # One copy to work in, by columns: NumPy is slow to reduce across short rows.
        x = (
            np.array(self.x, np.float64, order="F")
            if xp is np
            else xp.asarray(self.dense(), copy=True)
        )
        counted = weights > 0
        # Sums about one of the rows are exactly zero for a constant column.
        origin = xp.asarray(x[int(xp.argmax(weights)), :], copy=True)
        ends = x if xp.all(counted) else xp.where(counted[:, None], x, origin)
        ranges = to_host(xp.min(ends, axis=0)), to_host(xp.max(ends, axis=0))
        with np.errstate(invalid="ignore", over="ignore"):
            x -= origin
            shift = (weights @ x) / xp.sum(weights)
            x -= shift
            x *= x
            scatter = weights @ x
        return ColumnSummary(to_host(origin) + to_host(shift), to_host(scatter), *ranges)

    def centred(self, centre: Floats, spread: Floats) -> Block:
        if isinstance(self.x, np.ndarray):
            # NumPy arrays come here only when small, and then one copy beats one a pass.
            return DenseBlock(np.subtract(self.x, centre, order="F"))
        if self.x.dtype == namespace(self.x).float64 and np.all(np.abs(centre) < _NEAR * spread):
            return Shifted(self, centre)  # so that a pass only reads
        return DenseBlock(self.x, self.put(centre))

    def take(self, rows: Ints | slice) -> DenseBlock:
        if isinstance(self.x, np.ndarray):
            return replace(self, x=self.x[rows, :])
        if isinstance(rows, slice):
            start, stop, step = rows.indices(self.shape[0])
            # The standard does not say what a slice that starts past the last row gives.
            return (
                self.take(np.arange(0))
                if start >= stop
                else replace(self, x=self.x[start:stop:step, :])
            )
        return replace(self, x=namespace(self.x).take(self.x, self.put(rows), axis=0))

    def select(self, terms: Ints) -> DenseBlock:
        xp, there = namespace(self.x), self.put(terms)
        centre = None if self.centre is None else xp.take(self.centre, there)
        x = self.x[:, terms] if xp is np else xp.take(self.x, there, axis=1)
        return replace(self, x=x, centre=centre)

    def dense(self) -> Array:
        return self._widened(self.x)

    def first_non_finite(self) -> tuple[int, int, float] | None:
        xp = namespace(self.x)
        rows, terms = xp.nonzero(~xp.isfinite(self.x if xp is np else self.dense()))
        if rows.shape[0] == 0:
            return None
        row, term = int(rows[0]), int(terms[0])
        return row, term, float(self.x[row, term])

    def above(self, others: Sequence[Block]) -> DenseBlock | None:
        arrays = [other.x for other in others if isinstance(other, DenseBlock)]
        if len(arrays) < len(others):
            return None
        return replace(self, x=namespace(self.x).concat([self.x, *arrays]))

    def put(self, values: Any) -> Array:
        return beside(values, self.x)

    def _widened(self, x: Array) -> Array:
        xp = namespace(x)
        # Subtraction widens a float as it goes. The standard does not promise that of an integer.
        if x.dtype != xp.float64 and (self.centre is None or x.dtype != xp.float32):
            x = xp.astype(x, xp.float64)
        return x if self.centre is None else x - self.centre

    def _tiles(
        self, cells: int = _CACHED_CELLS, *, copied: bool = False
    ) -> Iterator[tuple[slice, Array]]:
        """Runs of rows, small enough to stay cached if they or the caller will make a copy."""
        n_rows, n_terms = self.shape
        if n_rows * n_terms <= cells or not isinstance(self.x, np.ndarray):
            return self._runs(n_rows)
        in_place = not copied and self.centre is None and self.x.dtype == np.float64
        return self._runs(n_rows if in_place else cells // n_terms)

    def _runs(self, length: int) -> Iterator[tuple[slice, Array]]:
        n_rows, step = self.x.shape[0], max(length, 8)
        if n_rows <= step:
            yield slice(None), self.dense()
            return
        for rows in slices(n_rows, step):
            yield rows, self._widened(self.x[rows, :])


def suits_pair_products(count: int, n_terms: int) -> bool:
    """Whether one product with all pairs of columns beats so many products with the columns."""
    return count > max(2, n_terms // 4)


@lru_cache(maxsize=4)
def upper_triangle(side: int) -> tuple[Ints, Ints]:
    first, second = np.triu_indices(side)
    return first, second


def _add(parts: list[Array]) -> Floats:
    return to_host(sum(parts[1:], parts[0]))
