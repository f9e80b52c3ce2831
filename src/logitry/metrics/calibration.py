"""Whether probabilities mean what they say: rows counted in bins of probability."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from logitry.arrays import Floats
from logitry.metrics.ranking import Scores

_EDGES_WORTH_SEARCHING = 100  # with fewer, a comparison for each edge beats a binary search


@dataclass(frozen=True, slots=True, eq=False)
class Bins:
    """In each bin, the weight of the others and of the events, and the sum of probabilities."""

    others: Floats
    events: Floats
    expected: Floats

    @classmethod
    def of(cls, scores: Scores, edges: Floats, probabilities: Floats) -> Bins:
        """A score equal to one of the inner `edges` goes in the bin below it."""
        values, is_event, weights = scores
        if len(edges) < _EDGES_WORTH_SEARCHING:
            few = np.zeros(len(values), np.uint8)
            for edge in edges.tolist():
                few += (values > edge).view(np.uint8)
            bins = few.astype(np.intp)
        else:
            bins = edges.searchsorted(values)
        size = len(edges) + 1
        weighted = probabilities if weights is None else probabilities * weights
        expected = np.bincount(bins, weighted, size).astype(np.float64)
        counts = np.bincount(2 * bins + is_event, weights, 2 * size).astype(np.float64)
        return cls(counts[::2], counts[1::2], expected)

    def merge(self, other: Bins) -> Bins:
        return Bins(
            self.others + other.others, self.events + other.events, self.expected + other.expected
        )

    def occupied(self) -> Bins:
        kept = self.weight > 0
        return Bins(self.others[kept], self.events[kept], self.expected[kept])

    @property
    def weight(self) -> Floats:
        return self.others + self.events

    @property
    def observed(self) -> Floats:
        """The events' share of each bin."""
        return self.events / self.weight

    @property
    def predicted(self) -> Floats:
        """The mean probability in each bin."""
        return self.expected / self.weight
