"""Rows of a CSR matrix."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from logitry.arrays import Floats, Ints, slices
from logitry.blocks.block import Block, ColumnSummary, Fused
from logitry.blocks.dense import DenseBlock
from logitry.blocks.shifted import Shifted

# Past this many SDs from zero, centring by algebra would lose too many digits.
_FAR = 100
_TILE_ROWS = 64


@dataclass(frozen=True, slots=True, eq=False)
class SparseBlock(Block):
    """`csr` holds floats, and no cell twice."""

    csr: Any
    compiled: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        n_rows, n_terms = self.csr.shape
        return n_rows, n_terms

    @property
    def costs(self) -> tuple[float, float]:
        return 3.0 * self.csr.nnz, min(self._gram_costs())

    def _gram_costs(self) -> tuple[float, float]:
        """As a sparse product, and as a dense one."""
        n_rows, n_terms = self.shape
        stored = self.csr.nnz
        return stored * (20 + 6 * stored / max(n_rows, 1)), n_rows * n_terms * (6 + n_terms / 40)

    def times(self, coef: Floats) -> Floats:
        return np.ascontiguousarray((self.csr @ coef.T).T)

    def transposed_times(self, values: Floats) -> Floats:
        return np.ascontiguousarray((self.csr.T @ values.T).T)

    def grams(self, weights: Floats, *, rough: bool = False) -> Floats:
        n_rows, n_terms = self.shape
        grams = np.zeros((len(weights), n_terms, n_terms))
        as_sparse, as_dense = self._gram_costs()
        if as_sparse < as_dense:
            columns, lengths = self.csr.T.tocsr(), np.diff(self.csr.indptr)
            for gram, row in zip(grams, weights, strict=True):
                weighted = self._with_values(self.csr.data * np.repeat(row, lengths))
                (columns @ weighted).toarray(out=gram)
            return grams
        step = max(2**20 // max(n_terms, 1), n_terms)
        for rows in slices(n_rows, step):
            grams += DenseBlock(self.take(rows).dense()).grams(weights[:, rows], rough=rough)
        return grams

    def powers(self, weights: Floats) -> tuple[Floats, Floats]:
        if not self.compiled or len(weights) > 1:
            squared = SparseBlock(self._with_values(np.square(self.csr.data, dtype=np.float64)))
            return self.transposed_times(weights), squared.transposed_times(weights)
        from logitry.kernels.products import stored_powers

        out = np.zeros((self.shape[1], 2))
        stored_powers(*self._arrays(), np.array(weights[0]), out)
        return out[None, :, 0], out[None, :, 1]

    def summarise(self, weights: Floats) -> ColumnSummary:
        total = weights.sum()
        with np.errstate(invalid="ignore", over="ignore"):
            stored, weight, count = self._summarise_stored(weights)
            has_zeros = count < np.count_nonzero(weights)
            zeros = np.where(has_zeros, np.maximum(total - weight, 0.0) / total, 0.0)
            return ColumnSummary(
                stored.mean * np.where(has_zeros, weight / total, 1.0),
                stored.scatter + weight * zeros * stored.mean**2,
                np.where(has_zeros, np.minimum(stored.low, 0.0), stored.low),
                np.where(has_zeros, np.maximum(stored.high, 0.0), stored.high),
            )

    def _summarise_stored(self, weights: Floats) -> tuple[ColumnSummary, Floats, NDArray[Any]]:
        """Over the stored values alone, with their weight and their number in each column."""
        n_terms = self.shape[1]
        if self.compiled:
            from logitry.kernels.summaries import summarise_stored

            # Each column's totals fill one cache line, so they should start on one.
            room = np.zeros(8 * n_terms + 8)
            out = room[-room.ctypes.data % 64 // 8 :][: 8 * n_terms].reshape(n_terms, 8)
            summarise_stored(*self._arrays(), np.array(weights), out)
            linear, square, low, high, origin, weight, count, _ = np.ascontiguousarray(out.T)
        else:
            each = np.repeat(weights, np.diff(self.csr.indptr))
            columns, values = self.csr.indices[each > 0], self.csr.data[each > 0]
            origin = np.zeros(n_terms)
            origin[columns] = values
            low, high = origin.copy(), origin.copy()
            np.minimum.at(low, columns, values)
            np.maximum.at(high, columns, values)
            gaps = self.csr.data - origin[self.csr.indices]
            weight, linear, square = (
                np.bincount(self.csr.indices, part, n_terms)
                for part in (each, each * gaps, each * gaps * gaps)
            )
            count = np.bincount(columns, minlength=n_terms)
        shift = linear / np.where(weight > 0, weight, 1.0)
        scatter = np.maximum(square - shift * linear, 0.0)
        return ColumnSummary(origin + shift, scatter, low, high), weight, count

    def centred(self, centre: Floats, spread: Floats) -> Block:
        far = np.abs(centre) > _FAR * spread
        if not far.any():
            return Shifted(self, centre)
        # A column that far from zero has next to no zeros, so centring it adds no cells.
        moved = np.where(far, centre, 0.0)
        shift = csr_array(np.ones((self.shape[0], 1))) @ csr_array(moved[None, :])
        return Shifted(SparseBlock(self.csr - shift, self.compiled), centre - moved)

    def take(self, rows: Ints | slice) -> SparseBlock:
        if not isinstance(rows, slice):
            return SparseBlock(self.csr[rows], self.compiled)
        start, stop, _ = rows.indices(self.shape[0])
        starts = self.csr.indptr[start : stop + 1]
        stored = slice(starts[0], starts[-1])
        view = _csr_view(
            self.csr.data[stored], self.csr.indices[stored], starts - starts[0], self.shape[1]
        )
        return SparseBlock(view, self.compiled)

    def select(self, terms: Ints) -> SparseBlock:
        return SparseBlock(self.csr[:, terms], self.compiled)

    def above(self, others: Sequence[Block]) -> SparseBlock | None:
        alike = [other.csr for other in others if isinstance(other, SparseBlock)]
        if len(alike) < len(others):
            return None
        return SparseBlock(vstack([self.csr, *alike], format="csr"), self.compiled)

    def compressed(self) -> tuple[Any, Floats]:
        return self.csr, np.zeros(self.shape[1])

    def dense(self) -> Floats:
        return np.asarray(self.csr.toarray(), np.float64)

    def first_non_finite(self) -> tuple[int, int, float] | None:
        found = np.flatnonzero(~np.isfinite(self.csr.data))
        if len(found) == 0:
            return None
        row = np.searchsorted(self.csr.indptr, found[0], side="right") - 1
        return int(row), int(self.csr.indices[found[0]]), float(self.csr.data[found[0]])

    def fused(self, coef: Floats) -> Fused | None:
        if not self.compiled or len(coef) > 1:
            return None
        from logitry.kernels.layouts import CompressedRows

        gradient = np.zeros(coef.shape)
        layout = CompressedRows(*self._arrays(), np.array(coef), gradient)
        return Fused(layout, _TILE_ROWS, lambda: gradient)

    def _arrays(self) -> tuple[NDArray[Any], Ints, Ints]:
        from logitry.kernels.compiler import read_only

        return read_only(self.csr.data), read_only(self.csr.indices), read_only(self.csr.indptr)

    def _with_values(self, values: Floats) -> Any:
        return _csr_view(values, self.csr.indices, self.csr.indptr, self.shape[1])


def _csr_view(values: NDArray[Any], columns: Ints, row_starts: Ints, n_terms: int) -> Any:
    """SciPy's constructor would copy arrays that are a small part of larger ones."""
    view = csr_array((len(row_starts) - 1, n_terms), dtype=values.dtype)
    view.data, view.indices, view.indptr = values, columns, row_starts
    return view
