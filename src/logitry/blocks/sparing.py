"""A matrix too large to copy, on which one binary fit is over before the compiler has loaded."""

from __future__ import annotations

import numpy as np

from logitry.arrays import Floats
from logitry.blocks.block import Block, ColumnSummary, Fused
from logitry.blocks.compiled import CompiledBlock
from logitry.blocks.dense import DenseBlock

_CACHED_CELLS = 2**17


class SparingBlock(CompiledBlock):
    """NumPy does all that one smooth fit asks for. Paths and class moments still get kernels."""

    times = DenseBlock.times
    grams = DenseBlock.grams
    bordered_grams = DenseBlock.bordered_grams

    def centred(self, centre: Floats, spread: Floats) -> Block:
        return SparingBlock(self.x, centre)

    def summarise(self, weights: Floats) -> ColumnSummary:
        """A few columns at a time, since NumPy works in a copy of them."""
        n_rows, n_terms = self.shape
        step = max(_CACHED_CELLS // n_rows, 1)
        slabs = (DenseBlock(self.x[:, at : at + step]) for at in range(0, max(n_terms, 1), step))
        return ColumnSummary(*np.hstack([slab.summarise(weights) for slab in slabs]))

    def fused(self, coef: Floats) -> Fused | None:  # type: ignore[override]
        return super().fused(coef) if len(coef) > 1 else None
