"""The log loss and its gradient for several models at once, from one reading of the rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from logitry.arrays import Floats, namespace
from logitry.blocks.batch import Batch
from logitry.reductions.likelihood import Slope, losses_and_residuals, swept


@dataclass(frozen=True, slots=True, eq=False)
class Slopes:
    """As `Slope`, but with a first axis for the models."""

    loss: Floats
    gradient: Floats

    @classmethod
    def of(cls, batch: Batch, coefs: Floats) -> Slopes:
        """`coefs` is models × scores × (1 + terms)."""
        n_models, n_scores, width = coefs.shape
        if n_models == 1:
            only = Slope.of(batch, coefs[0])
            return cls(np.array([only.loss]), only.gradient[None])
        stacked, block = coefs.reshape(-1, width), batch.block
        used = np.flatnonzero(stacked[:, 1:].any(axis=0))
        if width > 1000 and 0 < len(used) < width / 10:  # as along a wide lasso path
            logits = block.select(used).times(stacked[:, 1 + used])
        elif n_scores == 1 and (fused := block.fused(stacked[:, 1:])):
            loss, gradient = swept(batch, stacked, fused, is_softmax=False)
            return cls(loss, gradient[:, None])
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

    def merge(self, other: Slopes) -> Slopes:
        return Slopes(self.loss + other.loss, self.gradient + other.gradient)
