"""A large NumPy matrix: the dense block, with kernels for what a fit does most."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from logitry.arrays import Floats, slices
from logitry.blocks.block import Block, ColumnSummary, Fused
from logitry.blocks.dense import DenseBlock, suits_pair_products

# From so many terms up, a tile of whole rows that stays cached has too few rows to be quick.
_WIDE = 1000
_CACHED_CELLS = 2**16


def numpy_block(x: NDArray[Any], *, compiled: bool) -> DenseBlock:
    return CompiledBlock(x) if compiled else DenseBlock(x)


class CompiledBlock(DenseBlock):
    """Reads float32 or float64 in place, provided that rows or columns are contiguous."""

    def centred(self, centre: Floats, spread: Floats) -> Block:
        return CompiledBlock(self.x, centre)

    def times(self, coef: Floats) -> Floats:
        if self._suits_blas:
            return np.asarray(super().times(coef))
        from logitry.kernels.sweep import multiply_all

        fused, logits = self.fused(coef), np.empty((len(coef), len(self.x)))
        multiply_all(fused.layout, np.empty((len(coef), fused.tile_rows)), logits)
        return logits

    def transposed_times(self, values: Floats) -> Floats:
        (count, n_rows), n_terms = values.shape, self.shape[1]
        if self.centre is None or n_terms < _WIDE:
            return super().transposed_times(values)
        flat, stride, by_rows = self.flattened()
        if not by_rows:
            slabs = slices(n_terms, max(_CACHED_CELLS // max(n_rows, 1), 8))
            return np.hstack([values @ (self.x[:, slab] - self.centre[slab]) for slab in slabs])
        from logitry.kernels.panels import add_centred_combinations

        # The kernel works on three rows of values, and four of X, at a time.
        padded = np.pad(values, [(0, -count % 3), (0, -n_rows % 4)]).copy()
        sums = np.zeros((len(padded), n_terms))
        add_centred_combinations(padded, flat, stride, n_rows, np.array(self.centre), sums)
        return sums[:count]

    def grams(self, weights: Floats, *, rough: bool = False) -> Floats:
        if self._has_many_pairs(weights):
            return super().grams(weights, rough=rough)
        return self.bordered_grams(weights, rough=rough)[:, 1:, 1:]

    def bordered_grams(self, weights: Floats, *, rough: bool = False) -> Floats:
        if self._has_many_pairs(weights):
            return super().bordered_grams(weights, rough=rough)
        from logitry.kernels.classes import gather_residuals

        flat, stride, by_rows = self.flattened()
        n_rows, n_terms = self.shape
        centre = np.zeros((1, n_terms)) if self.centre is None else np.array(self.centre)[None]
        # Each tile costs a pass over the result too, so it must be the larger of the two.
        step = max(min(max(_CACHED_CELLS // (1 + n_terms), 2 * n_terms), n_rows), 1)
        buffer: NDArray[Any] = np.empty(step * (2 + n_terms), np.float32 if rough else np.float64)
        one_class = np.zeros(step, np.int32)
        grams = np.zeros((len(weights), 1 + n_terms, 1 + n_terms))
        for gram, row in zip(grams, weights, strict=True):
            weighted = np.flatnonzero(row)
            for some in slices(len(weighted), step):
                rows = weighted[some]
                roots = np.sqrt(row[rows])
                # The tile is √w·[1, X]. The kernel fills a view that starts one column into it.
                shape = (len(rows), 1 + n_terms) if by_rows else (1 + n_terms, len(rows))
                size, border = len(rows) * (1 + n_terms), 1 if by_rows else len(rows)
                terms = buffer[border : border + size].reshape(shape)
                gather_residuals(flat, stride, by_rows, rows, one_class, roots, centre, terms)
                tile = buffer[:size].reshape(shape)
                tile = tile if by_rows else tile.T
                tile[:, 0] = roots
                gram += tile.T @ tile
        return grams

    @property
    def _suits_blas(self) -> bool:
        return self.centre is None and self.x.dtype == np.float64

    def _has_many_pairs(self, weights: Floats) -> bool:
        """On wider rows, gathering them for each weight in turn is quicker even so."""
        return self.shape[1] < 32 and suits_pair_products(len(weights), self.shape[1])

    def summarise(self, weights: Floats) -> ColumnSummary:
        from logitry.kernels.compiler import read_only
        from logitry.kernels.summaries import summarise_columns, summarise_rows

        flat, stride, by_rows = self.flattened()
        origin = self.x[weights.argmax()].astype(np.float64)
        out = np.stack([np.zeros_like(origin), np.zeros_like(origin), origin, origin])
        if by_rows:
            summarise_rows(flat, stride, read_only(weights), origin, out)
        else:
            summarise_columns(flat, stride, read_only(weights), origin, out, np.empty((2, 256)))
        with np.errstate(invalid="ignore", over="ignore"):
            shift = out[0] / weights.sum()
            scatter = np.maximum(out[1] - shift * out[0], 0.0)
            return ColumnSummary(origin + shift, scatter, out[2], out[3])

    def fused(self, coef: Floats) -> Fused:
        from logitry.kernels.layouts import Buffered, ColumnMajor, RowMajor

        flat, stride, by_rows = self.flattened()
        n_scores, n_terms = coef.shape
        centre = np.zeros(n_terms) if self.centre is None else np.array(self.centre)
        layout: tuple[Any, ...]
        if n_scores == 1:
            gradient = np.zeros(coef.shape)
            shared = flat, stride, centre, np.array(coef, order="C"), gradient
            if by_rows:
                layout, tile_rows = RowMajor(*shared), _tile_rows(2**11, n_terms, 8, 128)
            else:
                layout, tile_rows = (
                    ColumnMajor(*shared),
                    _tile_rows(_CACHED_CELLS, n_terms, 128, 2048),
                )
            return Fused(layout, tile_rows, lambda: gradient)
        # Rounded up to whole panels of the kernel's, and whole vectors of the processor's.
        height, width = n_scores + -n_scores % 3, n_terms + -n_terms % 8
        padded, gradient = np.zeros((2, height, width))
        padded[:n_scores, :n_terms] = coef
        tile_rows = _tile_rows(2**12, width, 32, 256) if by_rows else 256
        buffer = np.zeros((tile_rows, width) if by_rows else (width, tile_rows))
        scratch = np.zeros((height, tile_rows))
        layout = Buffered(flat, stride, by_rows, centre, padded, gradient, buffer, scratch)
        return Fused(layout, tile_rows, lambda: gradient[:n_scores, :n_terms])

    def steps(self) -> tuple[NDArray[Any], int, int]:
        """The memory under `x`, and the steps in it down a column and across a row."""
        flat, stride, by_rows = self.flattened()
        return (flat, stride, 1) if by_rows else (flat, 1, stride)

    def flattened(self) -> tuple[NDArray[Any], int, bool]:
        """The memory under `x`, the step between its lines, and whether those lines are rows."""
        x = self.x
        if x.itemsize not in x.strides or min(x.strides) <= 0 or not x.flags.aligned:
            x = x.copy()
        down, across = (step // x.itemsize for step in x.strides)
        span = (x.shape[0] - 1) * down + (x.shape[1] - 1) * across + 1 if x.size else 0
        by_rows = across == 1 and down > 1
        flat = as_strided(x, (span,), (x.itemsize,), writeable=False)
        return flat, down if by_rows else across, by_rows


def _tile_rows(cells: int, n_terms: int, least: int, most: int) -> int:
    """The rows in a tile of about so many cells: a multiple of eight."""
    return min(max(cells // max(n_terms, 1) // 8 * 8, least), most)
