"""The log loss and its gradient for several models at once, from one reading of the rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from logitry.arrays import Floats, namespace
from logitry.blocks.batch import Batch
from logitry.blocks.block import Fused
from logitry.reductions.likelihood import Slope, losses_and_residuals


@dataclass(frozen=True, slots=True, eq=False)
class Slopes:
    """As `Slope`, but all has a first axis for the models."""

    loss: Floats
    gradient: Floats

    @classmethod
    def of(cls, batch: Batch, coefs: Floats) -> Slopes:
        n_models, n_scores, width = coefs.shape
        if n_models == 1:
            only = Slope.of(batch, coefs[0])
            return cls(np.array([only.loss]), only.gradient[None])
        stacked, block = coefs.reshape(-1, width), batch.block
        used = np.flatnonzero(stacked[:, 1:].any(axis=0))
        if width > 1000 and 0 < len(used) < width / 10:
            logits = block.select(used).times(stacked[:, 1 + used])
        elif n_scores == 1 and (fused := block.fused(stacked[:, 1:])):
            return cls._swept(batch, stacked, fused)
        else:
            logits = block.times(stacked[:, 1:])
        logits = logits + block.put(stacked[:, :1])
        offset, weights = 0.0 if batch.offset is None else batch.offset, batch.weights
        each = [
            losses_and_residuals(batch, logits[first : first + n_scores, :] + offset)
            for first in range(0, len(stacked), n_scores)
        ]
        residuals = namespace(logits).concat([residual for _, residual in each]) * weights
        loss = np.array([float(losses @ weights) for losses, _ in each])
        return cls(loss, block.bordered_times(residuals).reshape(coefs.shape))

    @classmethod
    def _swept(cls, batch: Batch, coefs: Floats, fused: Fused) -> Slopes:
        from logitry.kernels.compiler import read_only
        from logitry.kernels.lanes import sweep_lanes

        centre = np.zeros(coefs.shape[1] - 1) if fused.centre is None else fused.centre
        offset = np.empty((0, 0)) if batch.offset is None else batch.offset
        assert batch.labels is not None
        by_row = read_only(batch.labels), read_only(batch.weights), read_only(offset)
        tile, sums = np.zeros((len(coefs), fused.tile_rows)), np.zeros((2, len(coefs)))
        intercepts = coefs[:, 0] - coefs[:, 1:] @ centre
        sweep_lanes(fused.layout, intercepts, *by_row, tile, np.empty(fused.tile_rows), sums)
        gradient = np.column_stack([sums[1], fused.gradient() - np.outer(sums[1], centre)])
        return cls(sums[0], gradient[:, None])

    def merge(self, other: Slopes) -> Slopes:
        return Slopes(self.loss + other.loss, self.gradient + other.gradient)
