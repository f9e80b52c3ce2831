"""Exact weighted quantiles of a table in two passes, however its rows are cut into parts.

The first pass brackets each quantile, and the second gathers the few values in the brackets.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from logitry.arrays import Floats
from logitry.tables.table import Table

_STEPS = 512


class Sample(NamedTuple):
    """Finite values, and their positive weights unless all are 1."""

    values: Floats
    weights: Floats | None


@dataclass(frozen=True)
class Outline:
    """Each part's values at even steps of its weight, from its least to its greatest."""

    marks: tuple[Floats, ...] = ()
    weights: tuple[float, ...] = ()
    n_rows: int = 0

    @classmethod
    def of(cls, sample: Sample) -> Outline:
        values, weights = sample
        if not len(values):
            return cls()
        if weights is None:
            values, reached = np.sort(values), np.arange(1.0, len(values) + 1)
        else:
            order = np.argsort(values)
            values, reached = values[order], np.cumsum(weights[order])
        marks = values[np.searchsorted(reached[:-1], np.linspace(0, reached[-1], _STEPS + 1))]
        marks[-1] = values[-1]
        return cls((marks,), (float(reached[-1]),), len(values))

    def merge(self, other: Outline) -> Outline:
        marks, weights = self.marks + other.marks, self.weights + other.weights
        return Outline(marks, weights, self.n_rows + other.n_rows)

    @cached_property
    def range(self) -> tuple[float, float]:
        if not self.marks:
            return 0.0, 0.0
        return min(float(m[0]) for m in self.marks), max(float(m[-1]) for m in self.marks)

    @property
    def weight(self) -> float:
        return sum(self.weights)

    @property
    def row_weight(self) -> float:
        """The weight that counts as one row: 1, or the mean weight if that is less."""
        return min(self.weight / self.n_rows, 1.0)

    def bounds(self, reached: Floats, side: slice) -> Floats:
        """The quantiles if each step's weight lay at one of its ends."""
        values = np.concatenate([marks[side] for marks in self.marks])
        order = np.argsort(values)
        totals = np.cumsum(np.repeat(np.divide(self.weights, _STEPS), _STEPS)[order])
        return np.asarray(values[order][np.searchsorted(totals[:-1], reached)])


def quantiles(samples: Table[Sample], outline: Outline, shares: Floats) -> Floats:
    """R's default quantiles, with weights as repeated rows.

    Each is the mean value over one row's worth of weight, so it is continuous in the weights.
    """
    unit, slack = outline.row_weight, outline.weight * 1e-9
    starts = (outline.weight - unit) * shares
    lows = outline.bounds(starts - slack, slice(None, -1))
    highs = outline.bounds(starts + unit + slack, slice(1, None))
    parts = samples.fold(partial(_bracketed, lows, highs))
    found = []
    for start, brackets in zip(starts, zip(*parts, strict=True), strict=True):
        below, values, weights = zip(*brackets, strict=True)
        distinct, weight = _tally(np.concatenate(values), np.concatenate(weights))
        edges = np.cumsum(np.append(sum(below) - start, weight))
        overlaps = np.diff(np.clip(edges, 0, unit)) / unit
        origin = distinct[overlaps.argmax()]
        found.append(origin + overlaps @ (distinct - origin))
    return np.array(found)


def _bracketed(
    lows: Floats, highs: Floats, sample: Sample
) -> list[list[tuple[float, Floats, Floats]]]:
    """For each bracket: the weight below it, and the distinct values inside with their weights."""
    values, weights = sample
    brackets = []
    for low, high in zip(lows, highs, strict=True):
        is_below = values < low
        inside = np.flatnonzero(~is_below & (values <= high))
        below = np.count_nonzero(is_below) if weights is None else weights @ is_below
        tally = _tally(values[inside], None if weights is None else weights[inside])
        brackets.append((float(below), *tally))
    return [brackets]


def _tally(values: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    distinct, places = np.unique(values, return_inverse=True)
    return distinct, np.bincount(places, weights).astype(np.float64)
