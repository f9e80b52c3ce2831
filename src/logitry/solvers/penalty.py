"""The elastic net, with a strength of its own for each column of coefficients."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from logitry.arrays import Floats, Ints


class ElasticNet(NamedTuple):
    """Σ l1·|b| + l2/2·b², over coefficients that are scores × columns."""

    l1: Floats
    l2: Floats

    def __call__(self, coef: Floats) -> float:
        return float(np.vdot(coef, np.sign(coef) * self.l1 + coef * self.l2 / 2))

    def change(self, before: Floats, after: Floats) -> float:
        """Taken entry by entry, so that a tiny step keeps its digits."""
        squares = (after - before) * (after + before)
        return float(((np.abs(after) - np.abs(before)) @ self.l1 + squares @ self.l2 / 2).sum())

    def select(self, columns: Ints) -> ElasticNet:
        return ElasticNet(self.l1[columns], self.l2[columns])

    def levelled(self, coef: Floats) -> Floats:
        """Softmax is the same if a column's scores all shift. This shift is the least penalised."""
        if len(coef) == 1:
            return coef
        # The best shift is the median of the scores and of the points where the slope of the
        # penalty would be zero, with each number of scores above it.
        n_scores, mean = len(coef), coef.mean(axis=0)
        is_lasso = (self.l2 == 0) & (self.l1 > 0)
        # Without a ridge those points are at infinity, and a finite stand-in keeps 0 × it at 0.
        reach = np.where(is_lasso, 1e200, self.l1 / np.where(self.l2 > 0, self.l2, 1.0))
        balance = np.arange(-n_scores, n_scores + 1, 2)[:, None] / n_scores
        candidates = np.concatenate([coef, mean * ~is_lasso + balance * reach])
        levelled: Floats = coef - np.partition(candidates, n_scores, axis=0)[n_scores]
        return levelled
