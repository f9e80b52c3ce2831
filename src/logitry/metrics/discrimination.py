"""How well scores tell the events from the others: what can be read off a ranking."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from logitry.arrays import Floats, Ints, Mask
from logitry.metrics.ranking import Band, Ranking
from logitry.metrics.uncertainty import Estimate, Noise, Undefined, powers

# From a stretch of `tp` and `fp`, whether to keep each point but the two ends.
Thinning: TypeAlias = Callable[[Floats, Floats], Mask]


def auc(ranking: Ranking) -> float:
    """The chance that an event outscores another row, with ties counted as half."""
    require_both(ranking)
    return _share_in_order(ranking.sweep(_pairs))


def average_precision(ranking: Ranking) -> float:
    require_events(ranking)
    return min(sum(ranking.sweep(_precision_area)) / ranking.events, 1.0)


def ks(ranking: Ranking) -> float:
    require_both(ranking)
    return min(max(ranking.sweep(partial(_widest_gap, ranking))), 1.0)


class Discrimination(NamedTuple):
    """All three from one sweep, with DeLong's interval for the AUC."""

    auc: Estimate
    average_precision: Estimate
    ks: Estimate

    @classmethod
    def of(cls, ranking: Ranking, noise: Noise) -> Discrimination:
        require_both(ranking)

        def measure(band: Band) -> tuple[Any, ...]:
            placements = _placements(ranking, noise.power, band)
            return _pairs(band), placements, _precision_area(band), _widest_gap(ranking, band)

        pairs, placements, areas, gaps = zip(*ranking.sweep(measure), strict=True)
        return cls(
            _delong(ranking, _share_in_order(list(pairs)), np.sum(placements, axis=0), noise),
            Estimate(min(sum(areas) / ranking.events, 1.0)),
            Estimate(min(max(gaps), 1.0)),
        )


@dataclass(frozen=True, slots=True, eq=False)
class Curve:
    """The weights of the events and of the others that score at least each falling threshold.

    It starts from nothing, at an infinite threshold.
    """

    thresholds: Floats
    tp: Floats
    fp: Floats

    @classmethod
    def of(cls, ranking: Ranking, keeps: Thinning | None = None) -> Curve:
        """Every point, or those that `keeps` picks and the last of each band."""
        start = np.array([np.inf]), np.zeros(1), np.zeros(1)
        points = ranking.sweep(partial(_points, keeps))
        return cls(*map(np.concatenate, zip(start, *points, strict=True)))

    @classmethod
    def thinned(cls, ranking: Ranking, resolution: int) -> Curve:
        """Few points, between which no rate moves by over 1 / `resolution` but in one step."""

        def keeps(tp: Floats, fp: Floats) -> Mask:
            travelled = tp / (ranking.events or 1) + fp / (ranking.others or 1)
            marks = np.floor(travelled * resolution)
            is_beside_mark: Mask = marks[2:] != marks[:-2]
            return is_beside_mark

        curve = cls.of(ranking, keeps)
        kept = np.concatenate(([True], keeps(curve.tp, curve.fp), [True]))[: len(curve.tp)]
        return cls(curve.thresholds[kept], curve.tp[kept], curve.fp[kept])

    @property
    def recall(self) -> Floats:
        return _rate(self.tp)

    @property
    def false_positive_rate(self) -> Floats:
        return _rate(self.fp)

    @property
    def precision(self) -> Floats:
        """At the start, where nothing is flagged, it is 1 by convention."""
        return np.concatenate(([1.0], self.tp[1:] / (self.tp[1:] + self.fp[1:])))

    @property
    def flagged(self) -> Floats:
        """The share of all the weight. Recall against it is the gains curve."""
        return _rate(self.tp + self.fp)


def quantile_edges(ranking: Ranking, n_bins: int) -> Floats:
    """The rising scores that end all but the last of `n_bins` bins of equal weight."""
    weight = ranking.events + ranking.others
    one_row = min(weight / ranking.n_rows, 1.0)
    below = np.linspace(0, 1, n_bins + 1)[1:-1] * (weight - one_row)
    above = weight - below - 1e-9 * one_row

    def edges(band: Band) -> Floats:
        passed = band.tp + band.fp
        inside = above[(passed[0] < above) & (above <= passed[-1])]
        steps: Ints = passed.searchsorted(inside)
        return band.thresholds[steps - 1]

    return np.unique(np.concatenate([np.zeros(0), *ranking.sweep(edges)]))


def require_both(ranking: Ranking) -> None:
    require_events(ranking)
    if not ranking.others:
        raise Undefined("every row is an event, and it takes rows of both kinds")


def require_events(ranking: Ranking) -> None:
    if not ranking.events:
        raise Undefined("no row is an event" if ranking.others else "no row has any weight")


def _pairs(band: Band) -> tuple[float, float]:
    """Twice the weight of the pairs in which the event is ahead, and in which it is behind."""
    (events, others), tp, fp = band.steps(), band.tp, band.fp
    return float(others @ tp[1:] + others @ tp[:-1]), float(events @ fp[1:] + events @ fp[:-1])


def _share_in_order(pairs: list[tuple[float, float]]) -> float:
    ahead, behind = map(math.fsum, zip(*pairs, strict=True))
    return ahead / (ahead + behind)


def _placements(ranking: Ranking, power: int, band: Band) -> Floats:
    """For the events and the others: sums of 1, v and v², where v is a row's share of bad pairs."""
    behind = (band.fp[1:] + band.fp[:-1]) * (0.5 / ranking.others)
    ahead = 1 - (band.tp[1:] + band.tp[:-1]) * (0.5 / ranking.events)
    sides = zip(band.steps(power), (behind, ahead), strict=True)
    return np.array([powers(v, weights) for weights, v in sides])


def _delong(ranking: Ranking, area: float, placements: Floats, noise: Noise) -> Estimate:
    if area in (0, 1):
        return Estimate(area, reason="the classes do not overlap")
    sides = zip((ranking.events, ranking.others), placements, strict=True)
    variance = sum(noise.variance_of_mean(1 - area, weight, sums) for weight, sums in sides)
    return noise.normal(area, variance, most=1.0)


def _precision_area(band: Band) -> float:
    tp = band.tp[1:]
    return float((tp - band.tp[:-1]) @ (tp / (tp + band.fp[1:])))


def _widest_gap(ranking: Ranking, band: Band) -> float:
    return float(np.abs(band.tp * (1 / ranking.events) - band.fp * (1 / ranking.others)).max())


def _points(keeps: Thinning | None, band: Band) -> tuple[Floats, ...]:
    points = band.thresholds, band.tp[1:], band.fp[1:]
    if keeps is None:
        return points
    is_kept = np.append(keeps(band.tp, band.fp), True)
    is_kept[0] |= band.tp[0] + band.fp[0] == 0  # the highest score
    kept = is_kept.nonzero()[0]
    return tuple(values.take(kept) for values in points)


def _rate(running: Floats) -> Floats:
    return running / running[-1] if running[-1] else np.full(len(running), np.nan)
