"""The mean log loss with a ridge penalty, and its derivatives."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from logitry.arrays import Floats, Mask, diagonal_view
from logitry.blocks.batch import Batch
from logitry.models.logistic.design import Rows
from logitry.reductions import curvature
from logitry.reductions.likelihood import Slope, linear_logits
from logitry.reductions.movement import Movement
from logitry.solvers.inverses import DOUBLE_ROUNDING, ROUGH_ROUNDING, Cholesky
from logitry.solvers.objective import Point

# The side of the largest matrix that is ever formed and factored.
MOST_DENSE = 4000


@dataclass(frozen=True, eq=False, slots=True)
class LogLoss:
    """Of coefficients in solver units. Softmax ones that start with a zero sum keep it.

    `inverse_scale` and `ridge` have an entry for the intercept and for each term.
    """

    rows: Rows
    n_scores: int
    inverse_scale: Floats
    ridge: Floats
    sample: Rows | None = None  # stands in for the rows in approximations

    def on_sample(self) -> LogLoss:
        assert self.sample is not None
        return replace(self, rows=self.sample, sample=None)

    def without(self, terms: Mask) -> LogLoss:
        """Holds those terms' coefficients at zero."""
        return replace(self, inverse_scale=self.inverse_scale * np.append(True, ~terms))

    @property
    def size(self) -> int:
        """The number of coefficients."""
        return self.n_scores * len(self.ridge)

    @property
    def free(self) -> Mask:
        """The terms that are in the model with no penalty."""
        found: Mask = (self.ridge[1:] == 0) & (self.inverse_scale[1:] > 0)
        return found

    @property
    def stiffness(self) -> Floats:
        """What the Hessian's diagonal gains: the ridge, and 1 for a coefficient held at zero."""
        return self.ridge + (self.inverse_scale == 0)

    @property
    def fits_single_precision(self) -> bool:
        """Whether the columns' weighted squares are well inside the range of a float32."""
        sizes = self.inverse_scale**2 * (self.rows.count / self.rows.weight)
        return bool(((sizes == 0) | ((sizes > 1e-20) & (sizes < 1e20))).all())

    def at(self, coef: Floats) -> Point:
        slope = self.rows.fold(partial(Slope.of, coef=coef * self.inverse_scale))
        pull, weight = coef * self.ridge, self.rows.weight
        value = slope.loss / weight + float(np.vdot(pull, coef)) / 2
        return Point(coef, value, slope.gradient * (self.inverse_scale / weight) + pull)

    def movement(self, step: Floats) -> Movement:
        return self.rows.fold(partial(Movement.of, step=step * self.inverse_scale))

    def reach(self, step: Floats) -> float:
        return self.movement(step).reach

    def hessian(self, coef: Floats, *, rough: bool = False) -> Floats:
        """By the flattened coefficients. `rough` allows single precision."""
        rough = rough and self.fits_single_precision
        grams = self.rows.fold(partial(_pair_grams, coef * self.inverse_scale, rough))
        hessian = curvature.assemble_hessian(self.scaled(grams), self.n_scores)
        diagonal_view(hessian).reshape(coef.shape)[:] += self.stiffness
        return hessian

    def diagonal(self, coef: Floats) -> Floats:
        """The Hessian's, shaped like the coefficients."""
        sums = self.rows.fold(partial(_diagonal, coef * self.inverse_scale))
        return sums * (self.inverse_scale**2 / self.rows.weight) + self.stiffness

    def hessian_times(self, coef: Floats, direction: Floats) -> Floats:
        """With one score, `direction` may have several rows, and each is multiplied."""
        scale = self.inverse_scale
        sums = self.rows.fold(partial(_hessian_times, coef * scale, direction * scale))
        return sums * (scale / self.rows.weight) + direction * self.stiffness

    def curvature(self, coef: Floats, *, rough: bool = False) -> Cholesky:
        """The whole Hessian, factored. `approximations.py` has the cheaper ways."""
        hessian = self.hessian(coef, rough=rough)
        if self.n_scores > 1:
            # The loss is flat where all classes move together. Curving it there changes no step.
            n_scores, width = coef.shape
            blocks, each = hessian.reshape(n_scores, width, n_scores, width), np.arange(width)
            typical = hessian.diagonal().reshape(coef.shape).mean(axis=0) / n_scores
            blocks[:, each, :, each] += typical[:, None, None]
        return Cholesky(hessian, ROUGH_ROUNDING if rough else DOUBLE_ROUNDING)

    def scaled(self, grams: Floats) -> Floats:
        """Turns summed Gram matrices into means in solver units, in place."""
        grams *= self.inverse_scale / self.rows.weight
        grams *= self.inverse_scale[:, None]
        return grams


def _pair_grams(coef: Floats, rough: bool, batch: Batch) -> Floats:
    return curvature.pair_grams(batch, linear_logits(batch, coef), rough=rough)


def _diagonal(coef: Floats, batch: Batch) -> Floats:
    return curvature.hessian_diagonal(batch, linear_logits(batch, coef))


def _hessian_times(coef: Floats, direction: Floats, batch: Batch) -> Floats:
    return curvature.hessian_times(batch, linear_logits(batch, coef), direction)
