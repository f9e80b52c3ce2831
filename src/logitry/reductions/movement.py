"""What a step in the coefficients does to the rows."""

from __future__ import annotations

from dataclasses import dataclass

from logitry.arrays import Floats, namespace
from logitry.blocks.batch import Batch
from logitry.reductions.likelihood import indicators


@dataclass(frozen=True, slots=True)
class Movement:
    """The largest rise and fall in any row's log-odds of its own class against another."""

    rise: float
    fall: float

    @classmethod
    def of(cls, batch: Batch, step: Floats) -> Movement:
        if not len(batch):
            return cls(0.0, 0.0)
        change = batch.block.affine(step)
        xp = namespace(change)
        if len(step) == 1:
            change = xp.where(batch.labels == 1, change, -change)
        else:
            change = xp.sum(xp.where(indicators(batch, len(step)), change, 0.0), axis=0) - change
        if batch.given_weights is not None:
            change = xp.where(batch.given_weights > 0, change, 0.0)
        return cls(float(xp.max(change)), -float(xp.min(change)))

    def merge(self, other: Movement) -> Movement:
        return Movement(max(self.rise, other.rise), max(self.fall, other.fall))

    @property
    def reach(self) -> float:
        return max(self.rise, self.fall)

    @property
    def separates(self) -> bool:
        """Whether the step helps some rows and, but for rounding, harms none."""
        return self.fall < 1e-6 * self.rise
