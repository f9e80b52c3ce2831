"""Each column's mean, SD and range over the values that it has, at any magnitude."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from logitry.arrays import Array, Floats, namespace, to_host
from logitry.blocks.batch import Batch
from logitry.reductions.moments import Moments

# Between these, a range's square neither overflows nor loses digits.
_NARROWEST, _WIDEST = 1e-120, 1e120
_CELLS_AT_ONCE = 2**18


@dataclass(frozen=True, slots=True, eq=False)
class Spread:
    """NaNs do not count, so each column has its own weight. An infinity shows in the range."""

    weight: Floats
    mean: Floats
    sd: Floats  # with divisor n
    low: Floats
    high: Floats

    @classmethod
    def of(cls, batch: Batch) -> Spread:
        with np.errstate(invalid="ignore", over="ignore"):
            plain = Moments.of(batch)
            sd, span = np.sqrt(plain.scatter / (plain.weight or 1.0)), plain.high - plain.low
            table = np.stack(
                [np.full(len(sd), plain.weight), plain.mean, sd, plain.low, plain.high]
            )
            is_plain = np.isfinite(sd) & (span < _WIDEST) & ((span > _NARROWEST) | (span <= 0))
            terms, step = np.flatnonzero(~is_plain), max(_CELLS_AT_ONCE // max(len(batch), 1), 1)
            for some in (terms[start : start + step] for start in range(0, len(terms), step)):
                table[:, some] = _with_care(batch.block.select(some).dense(), batch.weights)
        return cls(*table)

    def merge(self, other: Spread) -> Spread:
        weight = self.weight + other.weight
        own, share = np.stack([self.weight, other.weight]) / np.where(weight > 0, weight, 1.0)
        with np.errstate(invalid="ignore", over="ignore"):
            gap = other.mean - self.mean
            within = np.hypot(self.sd * np.sqrt(own), other.sd * np.sqrt(share))
            return Spread(
                weight,
                self.mean + share * gap,
                np.hypot(within, gap * np.sqrt(own * share)),
                np.minimum(self.low, other.low),
                np.maximum(self.high, other.high),
            )


def _with_care(x: Array, weights: Array) -> Floats:
    """The same five rows, leaving out NaNs, and working in units of each column's range."""
    xp = namespace(x)
    present = ~xp.isnan(x) & (weights > 0)[:, None]
    low = xp.min(xp.where(present, x, xp.inf), axis=0)
    high = xp.max(xp.where(present, x, -xp.inf), axis=0)
    weight = weights @ xp.astype(present, xp.float64)
    origin, unit = xp.where(weight > 0, low, 0.0), xp.where(high > low, high - low, 1.0)
    divisor = xp.where(weight > 0, weight, 1.0)
    units = xp.where(present, (x - origin) / unit, 0.0)
    mean = weights @ units / divisor
    sd = xp.sqrt(weights @ xp.where(present, units - mean, 0.0) ** 2 / divisor)
    return to_host(xp.stack([weight, origin + mean * unit, sd * unit, low, high]))
