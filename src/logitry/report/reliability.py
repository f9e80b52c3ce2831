"""Whether the probabilities come true: the event's, or else those of each row's likeliest class."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from logitry.arrays import Floats
from logitry.inference.distributions import chi2_tail
from logitry.metrics.calibration import Bins
from logitry.metrics.uncertainty import Noise
from logitry.selection.evaluation import Evaluation

_SIGNIFICANT = 0.01
# A mean gap matters from this share of the rarer outcome's rate: 5 points at even odds.
_LARGE = 0.1


@dataclass(frozen=True, slots=True, eq=False)
class Reliability:
    bins: Bins
    noise: Noise  # in which a unit of weight is worth what it is on average

    @classmethod
    def of(cls, found: Evaluation) -> Reliability:
        bins = (found.event or found.likeliest).calibration
        scale = float(bins.weight.sum()) / found.sample_size
        return cls(bins, replace(found.noise, power=1, scale=scale))

    @property
    def predicted(self) -> float:
        return float(self.bins.expected.sum() / self.bins.weight.sum())

    @property
    def observed(self) -> float:
        return float(self.bins.events.sum() / self.bins.weight.sum())

    @property
    def gap(self) -> float:
        """The expected calibration error: how far a bin's share is from its probability."""
        return float(np.abs(self.bins.events - self.bins.expected).sum() / self.bins.weight.sum())

    @property
    def is_large(self) -> bool:
        return self.gap > _LARGE * min(self.observed, 1 - self.observed)

    @property
    def is_significant(self) -> bool:
        """By Hosmer and Lemeshow's test, for a model that was not fitted to these rows."""
        bins, predicted = self.bins, self.bins.predicted
        variances = np.maximum(bins.expected * (1 - predicted), 1e-12 * bins.weight)
        statistic = ((bins.events - bins.expected) ** 2 / variances).sum() / self.noise.scale
        return chi2_tail(float(statistic), len(predicted)) < _SIGNIFICANT

    @property
    def intervals(self) -> Floats | None:
        """The lower and the upper ends for each bin's share."""
        if self.noise.why_unknown:
            return None
        bins = self.bins
        found = map(self.noise.wilson, bins.observed, bins.weight, bins.events, bins.others)
        return np.array([(each.lower, each.upper) for each in found]).T
