"""Values with their intervals, and the reasons for those that have none."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from logitry.arrays import Floats
from logitry.errors import InputError, check_choice

# What weights stand for: repeated rows, or the share of a population that one row represents.
WeightKind: TypeAlias = Literal["counts", "sampling"]


def check_weights(kind: WeightKind | None, sample_weight: object) -> None:
    check_choice("weights", kind, (None, "counts", "sampling"))
    if kind and sample_weight is None:
        raise InputError("`weights` says what `sample_weight` holds, but there is none. Give it.")


class Undefined(InputError):
    """A metric has no value on these rows. The message completes "it is undefined, since"."""


@dataclass(frozen=True, slots=True)
class Estimate:
    """None where there is no value or no interval, and then `reason` may say why."""

    value: float | None
    lower: float | None = None
    upper: float | None = None
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class Noise:
    """How far a row moves a weighted sum: its variance is `scale` × weight^`power`."""

    power: int
    scale: float
    z: float  # the half-width of an interval, in standard errors
    why_unknown: str | None = None

    @classmethod
    def of(cls, kind: WeightKind | None, mean_weight: float, level: float) -> Noise:
        from statistics import NormalDist

        if not 0 < level < 1:
            raise InputError(f"`level` must be between 0 and 1, such as 0.95, not {level!r}.")
        z = NormalDist().inv_cdf(0.5 + level / 2)
        return cls(2, 1.0, z) if kind == "sampling" else cls(1, min(mean_weight, 1.0), z)

    def variance_of_mean(self, mean: float, weight: float, powers: Floats) -> float:
        """`powers` are the sums of 1, x and x² under weight^`power`. NaN for a lone row."""
        total, first, second = map(float, powers)
        scatter = second - mean * (2 * first - mean * total)
        size = weight**2 / (self.scale * total)
        if size <= 1 + 1e-9:
            return math.nan
        return self.scale * max(scatter, 0.0) / weight**2 * size / (size - 1)

    def normal(self, value: float, variance: float, most: float = math.inf) -> Estimate:
        """For a metric that lies between zero and `most`."""
        if self.why_unknown or math.isnan(variance):
            return Estimate(value, reason=self.why_unknown or "there are too few rows")
        reach = self.z * math.sqrt(variance)
        return Estimate(value, max(value - reach, 0.0), min(value + reach, most))

    def wilson(
        self, share: float, weight: float, hits: float, misses: float, unit: float = 0.0
    ) -> Estimate:
        """For a share of `weight`. `hits` and `misses` are sums of w^power.

        Where one side has no rows, the interval depends on what one would weigh. `unit` gives
        that, as w^power / w, if it differs from the other side's.
        """
        if self.why_unknown:
            return Estimate(share, reason=self.why_unknown)
        if 0 < share < 1:
            spread = hits * (1 - share) / share + misses * share / (1 - share)
        else:
            spread = weight * unit
        # The number of equal rows that would measure the share as well.
        size = weight**2 / (self.scale * (spread or hits + misses))
        pull = self.z**2 / size
        reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
        lower, upper = ((share + pull / 2 + side) / (1 + pull) for side in (-reach, reach))
        return Estimate(share, max(min(lower, share), 0.0), min(max(upper, share), 1.0))


@dataclass(frozen=True, slots=True)
class Mean:
    """The sums of w and of w·x, and those of 1, x and x² under a power of the weights."""

    weight: float
    total: float
    powers: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats | None, power: int) -> Mean:
        if weights is None:
            total = float(values.sum())
            return cls(len(values), total, np.array([len(values), total, values @ values]))
        return cls(float(weights.sum()), float(weights @ values), powers(values, weights**power))

    def merge(self, other: Mean) -> Mean:
        return Mean(
            self.weight + other.weight, self.total + other.total, self.powers + other.powers
        )

    def estimate(self, noise: Noise, most: float = math.inf) -> Estimate:
        mean = self.total / self.weight
        return noise.normal(mean, noise.variance_of_mean(mean, self.weight, self.powers), most)


def powers(values: Floats, weights: Floats) -> Floats:
    """The weighted sums of 1, x and x²."""
    return np.array([weights.sum(), weights @ values, (weights * values) @ values])
