"""A model of the loss on sparse rows, which works down the columns and never forms a Hessian."""

from __future__ import annotations

import math

import numpy as np

from logitry.arrays import Floats
from logitry.kernels.coordinates import Curvature, descend_columns
from logitry.models.logistic.objective import LogLoss
from logitry.reductions.likelihood import linear_logits, probabilities
from logitry.solvers.penalty import ElasticNet
from logitry.tables.gathering import gathered


class Columns:
    """A copy of a loss's sparse rows, column by column, and scaled but not centred."""

    def __init__(self, loss: LogLoss) -> None:
        [self.batch] = gathered(loss.rows.batches, math.inf)
        compressed = self.batch.block.compressed()
        assert compressed is not None
        rows, centre = compressed
        self.scale, self.weights = loss.inverse_scale, self.batch.weights / loss.rows.weight
        self.cells, self.centre = rows.T.tocsr(), centre * self.scale[1:]
        self.cells.data = self.cells.data * np.repeat(self.scale[1:], np.diff(self.cells.indptr))
        self.squares = self.cells.power(2)


class ByColumn:
    """The curvature at some coefficients, held as each row's part in it."""

    is_whole = False

    def __init__(self, columns: Columns, coef: Floats) -> None:
        logits = linear_logits(columns.batch, coef * columns.scale)
        chances = np.minimum(probabilities(logits)[-len(coef) :], 1 - 1e-12)
        variances = columns.weights * chances * (1 - chances)
        # An intercept that is held at zero is one with no end of curvature.
        totals = variances.sum(axis=1) + (1e-30 if columns.scale[0] else np.inf)
        sums = np.array([columns.cells @ row for row in variances])
        squares = np.array([columns.squares @ row for row in variances])
        # Damping stands in where rounding leaves nothing, and keeps the optimum where it is.
        diagonal = squares * (1 + 1e-11) - sums**2 / totals[:, None] + 1e-30
        self._columns = columns
        self._curvature = Curvature(chances, variances, totals, sums, diagonal)

    def minimiser(self, coef: Floats, gradient: Floats, penalty: ElasticNet) -> Floats:
        cells, centre = self._columns.cells, self._columns.centre
        target, uncentred = coef.copy(), gradient.copy()
        uncentred[:, 1:] += gradient[:, :1] * centre
        stored = cells.data, cells.indices, cells.indptr
        descend_columns(stored, self._curvature, uncentred, *penalty, target)
        target[:, 0] += (target - coef)[:, 1:] @ centre
        return penalty.levelled(target)

    def learn(self, step: Floats, change: Floats) -> None:
        """A new model costs less than correcting this one would."""
