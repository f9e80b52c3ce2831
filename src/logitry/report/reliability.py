"""Whether the probabilities come true: the event's, or else those of each row's likeliest class."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from logitry.arrays import Floats
from logitry.inference.distributions import chi2_tail
from logitry.metrics.calibration import Bins
from logitry.metrics.ranking import Scores
from logitry.metrics.uncertainty import Noise
from logitry.selection.evaluation import Evaluation

_SIGNIFICANT = 0.01
# A mean gap matters from this share of the rarer outcome's rate: 5 points at even odds.
_LARGE = 0.1


@dataclass(frozen=True, slots=True, eq=False)
class Reliability:
    bins: Bins
    noise: Noise
    # The weight that one row typically has among the others, and among the events.
    units: Floats

    @classmethod
    def of(cls, found: Evaluation) -> Reliability:
        view, units = found.event or found.likeliest, np.full(2, found.noise.scale)
        if found.weights == "sampling":
            totals, squares = view.log_odds.fold(_powers)
            units = squares / totals if totals.all() else np.full(2, squares.sum() / totals.sum())
        return cls(view.calibration, found.noise, units)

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
        statistic = ((bins.events - bins.expected) ** 2 / (variances * self._unit(predicted))).sum()
        return chi2_tail(float(statistic), len(predicted)) < _SIGNIFICANT

    @property
    def intervals(self) -> Floats | None:
        """The lower and the upper ends for each bin's share."""
        if self.noise.why_unknown:
            return None
        bins = self.bins
        noises = (replace(self.noise, power=1, scale=unit) for unit in self._unit(bins.observed))
        found = map(Noise.wilson, noises, bins.observed, bins.weight, bins.events, bins.others)
        return np.array([(each.lower, each.upper) for each in found]).T

    def _unit(self, shares: Floats) -> Floats:
        """The weight that counts as one row in a bin. Its rarer outcome makes most of the noise."""
        return self.units[0] * shares + self.units[1] * (1 - shares)


def _powers(part: Scores) -> Floats:
    """The sums of the weights and of their squares, for the others and for the events."""
    weights = np.ones(len(part.values)) if part.weights is None else part.weights
    return np.array([np.bincount(part.is_event, weights**power, 2) for power in (1, 2)], float)
