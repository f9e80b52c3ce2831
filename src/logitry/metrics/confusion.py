"""Who was taken for whom, and the rates that follow from it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from logitry.arrays import Floats, Ints
from logitry.metrics.labels import checked, in_order, places, present
from logitry.tables.columns import Label, Levels


def cross_table(truth: Ints, guess: Ints, size: int, weights: Floats | None) -> NDArray[Any]:
    """True × predicted: the rows as integers, or else their weights."""
    if size == 2 and weights is None:
        both, true, guessed = map(np.count_nonzero, (truth & guess, truth, guess))
        return np.array([[len(truth) - true - guessed + both, guessed - both], [true - both, both]])
    cells = np.multiply(truth, size, dtype=np.intp)
    cells += guess
    return np.bincount(cells, weights, size * size).reshape(size, size)


@dataclass(frozen=True, slots=True, eq=False)
class Confusion:
    """A cross table over the labels that occur, in their sorted order."""

    classes: list[Label]
    table: NDArray[Any]

    @classmethod
    def of(cls, truth: Levels, guess: Levels, weights: Floats | None) -> Confusion:
        classes = in_order(checked(present(truth) | present(guess)))
        codes = places(truth, classes), places(guess, classes)
        return cls(classes, cross_table(*codes, len(classes), weights))

    def merge(self, other: Confusion) -> Confusion:
        if self.classes == other.classes:
            return Confusion(self.classes, self.table + other.table)
        classes = in_order(checked({*self.classes, *other.classes}))
        return Confusion(classes, self.over(classes) + other.over(classes))

    def over(self, classes: list[Label]) -> NDArray[Any]:
        """The table for these classes. One that never occurs has zeros."""
        if classes == self.classes:
            return self.table
        known = {label: place for place, label in enumerate(self.classes)}
        order = [known.get(label, -1) for label in classes]
        return np.pad(self.table, (0, 1))[np.ix_(order, order)]


class Outcomes(NamedTuple):
    """For each class against the rest: true and false positives, and false and true negatives."""

    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats

    @classmethod
    def of(cls, table: NDArray[Any]) -> Outcomes:
        hits = table.diagonal().astype(np.float64)
        errors = table - np.diag(hits)
        fp, fn = errors.sum(axis=0), errors.sum(axis=1)
        return cls(hits, fp, fn, (hits.sum() - hits) + np.maximum(errors.sum() - fp - fn, 0))


class Rate(NamedTuple):
    """True positives as a share of themselves and some mix of the two kinds of error."""

    name: str
    fp_share: float
    fn_share: float
    undefined: str  # why, for the class in the braces

    def misses(self, outcomes: Outcomes) -> Floats:
        return self.fp_share * outcomes.fp + self.fn_share * outcomes.fn


def f_score(beta: float) -> Rate:
    fp_share = 1 / (1 + beta**2)
    return Rate(f"F{beta:g}", fp_share, 1 - fp_share, "no row is {} or is predicted to be")


PRECISION = Rate("Precision", 1.0, 0.0, "no row is predicted to be {}")
RECALL = Rate("Recall", 0.0, 1.0, "no row is truly {}")
F1 = f_score(1.0)
