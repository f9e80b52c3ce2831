"""Each column's mean, spread and range."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from logitry.arrays import Floats, Ints, Mask, namespace
from logitry.blocks.batch import Batch


@dataclass(frozen=True, slots=True, eq=False)
class Moments:
    """Total weight, column means, centred sums of squares, and ranges."""

    weight: float
    mean: Floats
    scatter: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, batch: Batch) -> Moments:
        weights = batch.weights
        weight = float(namespace(weights).sum(weights))
        if weight > 0:
            return cls(weight, *batch.block.summarise(weights))
        # A NaN must show even among rows that have no weight.
        zeros = np.full(batch.block.shape[1], np.nan if batch.block.first_non_finite() else 0.0)
        return cls(0.0, zeros, zeros, zeros + np.inf, zeros - np.inf)

    def merge(self, other: Moments) -> Moments:
        weight = self.weight + other.weight
        share = other.weight / weight if weight else 0.0
        with np.errstate(invalid="ignore", over="ignore"):
            gap = other.mean - self.mean
            return Moments(
                weight,
                self.mean + share * gap,
                self.scatter + other.scatter + self.weight * share * gap * gap,
                np.minimum(self.low, other.low),
                np.maximum(self.high, other.high),
            )

    def select(self, terms: Ints) -> Moments:
        return Moments(
            self.weight, self.mean[terms], self.scatter[terms], self.low[terms], self.high[terms]
        )

    @property
    def sd(self) -> Floats:
        """With divisor n."""
        return np.sqrt(self.scatter / self.weight)

    @property
    def is_constant(self) -> Mask:
        return self.low >= self.high

    @property
    def is_two_valued(self) -> Mask:
        """A variance is as large as the mean and range allow only if all weight is at the ends."""
        most = (self.mean - self.low) * (self.high - self.mean)
        return self.scatter / self.weight >= most * (1 - 1e-6)
