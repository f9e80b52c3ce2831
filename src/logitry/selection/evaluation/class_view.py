"""The metrics and curves of one class against all the others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from logitry.arrays import Floats
from logitry.metrics.calibration import Bins
from logitry.metrics.confusion import F1, PRECISION, RECALL, Rate
from logitry.metrics.discrimination import Curve, Discrimination, quantile_edges
from logitry.metrics.ranking import Ranking, Scores
from logitry.metrics.uncertainty import Estimate, Noise, Undefined
from logitry.models.decision import sigmoid
from logitry.tables.columns import Label
from logitry.tables.table import Table

HISTOGRAM_EDGES = np.linspace(0, 1, 41)
_CURVE_RESOLUTION = 200  # steps along each axis
_CALIBRATION_BINS = 10


@dataclass(frozen=True, slots=True)
class Cell:
    """Some rows of a confusion matrix: the sums of their weights, and of `Noise.power` of those."""

    weight: float = 0.0
    variance: float = 0.0

    def __add__(self, other: Cell) -> Cell:
        return Cell(self.weight + other.weight, self.variance + other.variance)

    @property
    def unit(self) -> float:
        """The variance that these rows bring for each unit of their weight."""
        return self.variance / self.weight if self.weight else 0.0


@dataclass(frozen=True, eq=False)
class ClassView:
    """One class as the event, and all the others together."""

    label: Label
    log_odds: Table[Scores]
    _cells: Sequence[Cell]  # true and false positives, and false and true negatives
    _noise: Noise

    @property
    def weight(self) -> float:
        tp, _, fn, _ = self._cells
        return tp.weight + fn.weight

    def metric(self, name: str) -> Estimate:
        """Any of `TITLES` but the log loss, the Brier score and the accuracy."""
        if name in Discrimination._fields:
            found: Estimate = getattr(self.discrimination, name)
            return found
        tp, fp, fn, tn = self._cells
        match name:
            case "precision":
                # The two sides are of different classes, whose rows may differ far in weight.
                absent = fp + tn if tp.weight else fn
                return share(self._noise, tp, fp, self._why_no(PRECISION), absent.unit)
            case "recall":
                return share(self._noise, tp, fn, self._why_no(RECALL))
            case "specificity":
                return share(self._noise, tn, fp, f"every row is {self.label!r}")
            case "f1":
                return self._f1()
        raise KeyError(name)

    @cached_property
    def discrimination(self) -> Discrimination:
        try:
            return Discrimination.of(Ranking(self.log_odds), self._noise)
        except Undefined:
            reason = f"{'every' if self.weight else 'no'} row is {self.label!r}"
            return Discrimination(*[Estimate(None, reason=reason)] * 3)

    @property
    def curve(self) -> Curve:
        """The ROC, precision-recall and gains curves, thinned. Thresholds are probabilities."""
        return self._ranked[0]

    @cached_property
    def calibration(self) -> Bins:
        """Up to ten bins of equal weight, so that rare events get their share of them."""
        edges = self._ranked[1]
        bins = self.log_odds.fold(lambda part: Bins.of(part, edges, sigmoid(part.values)))
        return bins.occupied()

    @cached_property
    def histogram(self) -> Bins:
        """The events and the others by their probability, between `HISTOGRAM_EDGES`."""

        def count(part: Scores) -> Bins:
            values = sigmoid(part.values)
            return Bins.of(part._replace(values=values), HISTOGRAM_EDGES[1:-1], values)

        return self.log_odds.fold(count)

    @cached_property
    def _ranked(self) -> tuple[Curve, Floats]:
        """A ranking is as large as the rows, so it is read at once and not kept."""
        ranking = Ranking(self.log_odds)
        curve = Curve.thinned(ranking, _CURVE_RESOLUTION)
        edges = quantile_edges(ranking, _CALIBRATION_BINS)
        return replace(curve, thresholds=sigmoid(curve.thresholds)), edges

    def _f1(self) -> Estimate:
        """F1 rises with tp / (tp + fp + fn), which is a plain share and so has an interval."""
        (tp, fp, fn, tn), noise = self._cells, self._noise
        events, others = tp + fn, fp + tn
        found = share(noise, tp, fp + fn, self._why_no(F1), events.unit)
        for errors, rows in ((fp, others), (fn, events)):
            if found.lower and not errors.weight:
                # Errors of the other kind say nothing of how heavy these would be.
                unseen = noise.z**2 * noise.scale * rows.unit
                lowest = tp.weight / (tp.weight + fp.weight + fn.weight + unseen)
                found = replace(found, lower=min(found.lower, lowest))
        ends = found.value, found.lower, found.upper
        value, lower, upper = (each and 2 * each / (1 + each) for each in ends)
        return Estimate(value, lower, upper, found.reason)

    def _why_no(self, rate: Rate) -> str:
        return rate.undefined.format(repr(self.label))


def share(
    noise: Noise, hits: Cell, misses: Cell, why_undefined: str = "", unit: float = 0.0
) -> Estimate:
    """The hits' share of the two cells, with its interval. `unit` is for a cell that is empty."""
    if not (weight := hits.weight + misses.weight):
        return Estimate(None, reason=why_undefined)
    return noise.wilson(hits.weight / weight, weight, hits.variance, misses.variance, unit)
