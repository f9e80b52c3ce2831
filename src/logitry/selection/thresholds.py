"""Reads a cutoff on the event's log-odds off a ranking of held-out rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from logitry.arrays import Floats
from logitry.errors import InputError
from logitry.metrics.ranking import Band, Ranking, Scores
from logitry.tables.table import Table

# The best of many thresholds flatters itself, so two standard errors would be too few.
_CONVINCING = 3.0
_ROUNDING = 1 - 1e-12
_SURE = 1000.0  # stands in for log-odds that have overflowed


class _Point(NamedTuple):
    merit: float
    score: float


def for_recall(scores: Table[Scores], wanted: float) -> float:
    """The highest cutoff that catches this share of the events."""
    ranking = Ranking(scores)
    enough = wanted * ranking.events * _ROUNDING
    return _just_below(ranking, _best(ranking, lambda tp, fp: np.minimum(tp, enough)).score)


def for_precision(scores: Table[Scores], wanted: float) -> float:
    """The cutoff that catches the most events at this precision."""
    ranking = Ranking(scores)
    best = _best(ranking, lambda tp, fp: tp * (tp >= wanted * (tp + fp) * _ROUNDING))
    if not best.merit:
        highest = _best(ranking, lambda tp, fp: tp / (tp + fp)).merit
        raise InputError(
            f"No threshold gives a precision of {wanted:g} on held-out rows: the highest is "
            f"{math.floor(highest * 1000) / 1000:g}. Lower `precision`, or improve the model."
        )
    return _just_below(ranking, best.score)


def for_costs(scores: Table[Scores], fn: float, fp: float, bayes: float, power: int) -> float:
    """`bayes`, which is best if the probabilities are right, unless the rows show a better one.

    A row's variance goes with its weight to the `power`.
    """
    ranking = Ranking(scores)
    best = _best(ranking, lambda caught, alarms: fn * caught - fp * alarms)
    if best.merit <= 0:  # it is cheapest to flag nothing
        found = min(max(ranking.sweep(lambda band: band.thresholds[0])), _SURE) + 1
    else:
        found = _just_below(ranking, best.score)

    def saving(part: Scores) -> Floats:
        changed = (part.values >= found).astype(np.int8) - (part.values >= bayes)
        gains = changed * (part.is_event * (fn + fp) - fp)
        weights = np.ones(len(gains)) if part.weights is None else part.weights
        return np.array([gains @ weights, gains**2 @ weights**power])

    saved, variance = scores.fold(saving)
    scale = min((ranking.events + ranking.others) / ranking.n_rows, 1.0) if power == 1 else 1.0
    return float(found) if saved > _CONVINCING * math.sqrt(scale * variance) else bayes


def _best(ranking: Ranking, merit: Callable[[Floats, Floats], Floats]) -> _Point:
    """Of equally good points, the one with the highest score."""

    def best_in(band: Band) -> _Point:
        merits = merit(band.tp[1:], band.fp[1:])
        at = merits.argmax()
        return _Point(float(merits[at]), float(band.thresholds[at]))

    return max(ranking.sweep(best_in))


def _just_below(ranking: Ranking, score: float) -> float:
    """Midway to the next lower score, which leaves the most room on either side."""

    def next_in(band: Band) -> float:
        scores = band.thresholds
        return float(scores.max(where=scores < score, initial=-math.inf))

    lower = max(ranking.sweep(next_in))
    score = math.copysign(_SURE, score) if math.isinf(score) else score
    return score - 1 if math.isinf(lower) else (score + lower) / 2
