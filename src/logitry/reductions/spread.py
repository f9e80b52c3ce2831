"""Each column's mean, SD and range over the values that it has, at any magnitude."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from logitry.arrays import Array, Floats, namespace, slices, to_host
from logitry.blocks.batch import Batch
from logitry.blocks.compiled import CompiledBlock
from logitry.reductions.moments import Moments

# Between these, a range's square neither overflows nor loses digits.
_NARROWEST, _WIDEST = 1e-120, 1e120
_CELLS_AT_ONCE = 2**18
_ROWS_GLANCED_AT = 64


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
            table = _quickly(batch)
            _, _, sd, low, high = table
            span = high - low
            is_plain = np.isfinite(sd) & (span < _WIDEST) & ((span > _NARROWEST) | (span <= 0))
            terms, step = np.flatnonzero(~is_plain), max(_CELLS_AT_ONCE // max(len(batch), 1), 1)
            for run in slices(len(terms), step):
                some = terms[run]
                table[:, some] = _with_care(batch.block.select(some).dense(), batch.weights)
        return cls(*table)

    def merge(self, other: Spread) -> Spread:
        weight = self.weight + other.weight
        own, share = np.stack([self.weight, other.weight]) / np.where(weight > 0, weight, 1.0)
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        with np.errstate(invalid="ignore", over="ignore"):
            gap = other.mean - self.mean
            unit = np.maximum(high - low, np.finfo(float).tiny)  # in which squares stay in range
            variance = own * (self.sd / unit) ** 2 + share * (other.sd / unit) ** 2
            variance += (gap * np.sqrt(own * share) / unit) ** 2
            return Spread(weight, self.mean + share * gap, unit * np.sqrt(variance), low, high)


def _quickly(batch: Batch) -> Floats:
    """The five rows of a `Spread`, except in columns that need more care."""
    block = batch.block
    if isinstance(block, CompiledBlock) and np.isnan(block.x[:_ROWS_GLANCED_AT]).any():
        return _around_gaps(block, batch.weights)
    plain = Moments.of(batch)
    sd = np.sqrt(plain.scatter / (plain.weight or 1.0))
    if isinstance(block, CompiledBlock) and np.isnan(sd).any():
        return _around_gaps(block, batch.weights)
    return np.array([np.full(len(sd), plain.weight), plain.mean, sd, plain.low, plain.high])


def _around_gaps(block: CompiledBlock, weights: Floats) -> Floats:
    """The same five rows, leaving out NaNs."""
    from logitry.kernels.compiler import read_only
    from logitry.kernels.scaling import summarise_present

    out = np.zeros((6, block.shape[1]))
    out[4], out[5] = np.inf, -np.inf
    summarise_present(*block.steps(), read_only(weights), out)
    weight, origin, linear, square, low, high = out
    shift, mean_square = np.stack([linear, square]) / np.where(weight > 0, weight, 1.0)
    sd = np.sqrt(np.maximum(mean_square - shift**2, 0.0))
    return np.stack([weight, origin + shift, sd, low, high])


def _with_care(x: Array, weights: Array) -> Floats:
    """The same again for any array, in units of each column's range."""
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
