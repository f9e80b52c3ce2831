"""The mean log loss with a ridge penalty, and its curvature in each form that solvers use."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from logitry.arrays import Floats, Mask
from logitry.blocks.batch import Batch
from logitry.models.logistic.arrows import arrow_cost, arrows
from logitry.models.logistic.design import Rows
from logitry.reductions import curvature
from logitry.reductions.likelihood import Slope, linear_logits
from logitry.reductions.movement import Movement
from logitry.solvers.inverses import ByClass, Cholesky, ConjugateGradient, Diagonal, Kronecker
from logitry.solvers.objective import Approximation, Inverse, Point
from logitry.solvers.quasi_newton import FIRST_BUDGET, best_within

# The side of the largest matrix that is ever formed and factored.
MOST_DENSE = 4000
_CALL_COST = 40_000.0  # nanoseconds, like all costs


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
        return self.n_scores * len(self.ridge)

    @property
    def free(self) -> Mask:
        """The terms that are in the model with no penalty."""
        found: Mask = (self.ridge[1:] == 0) & (self.inverse_scale[1:] > 0)
        return found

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
        """By the flattened coefficients. One that is held at zero gets a curvature of 1."""
        rough = rough and self.fits_single_precision
        grams = self.rows.fold(partial(_pair_grams, coef * self.inverse_scale, rough))
        hessian = curvature.assemble_hessian(self._scaled(grams), self.n_scores)
        hessian.reshape(-1)[:: self.size + 1].reshape(coef.shape)[...] += self._stiffness
        return hessian

    def diagonal(self, coef: Floats) -> Floats:
        """The Hessian's, shaped like the coefficients."""
        sums = self.rows.fold(partial(_diagonal, coef * self.inverse_scale))
        return sums * (self.inverse_scale**2 / self.rows.weight) + self._stiffness

    def hessian_times(self, coef: Floats, direction: Floats) -> Floats:
        scale = self.inverse_scale
        sums = self.rows.fold(partial(_hessian_times, coef * scale, direction * scale))
        return sums * (scale / self.rows.weight) + direction * self._stiffness

    def curvature(self, coef: Floats) -> Inverse:
        if self.size <= MOST_DENSE and self.hessian_cost <= self.newton_cost:
            return self._whole(coef, rough=False)
        guide = self.approximations()[-1].build(coef)
        return guide if guide.is_whole else self.iterated(guide, 1e-3, 1000, coef)

    def iterated(self, guide: Inverse, error: float, most_steps: int, coef: Floats) -> Inverse:
        return ConjugateGradient(partial(self.hessian_times, coef), guide, error, most_steps)

    def approximations(self) -> list[Approximation]:
        ways, budget = self._ways(), float(FIRST_BUDGET)
        if self.sample is not None:
            # A sample is drawn for the terms' correlations, so start from a way that has them.
            ways, budget = [*self.on_sample()._ways()[-min(self.n_scores, 2) :], ways[-1]], 3
        ladder = [Approximation(cost / self.pass_cost, build) for cost, build in ways]
        return ladder[max(best_within(ladder, budget), 0) :]

    def _ways(self) -> list[Approximation]:
        """With their costs in nanoseconds."""
        width, least = len(self.ridge), 2 * self.pass_cost
        ways = [Approximation(least, lambda coef: Diagonal(self.diagonal(coef)))]
        if self.n_scores > 1 and width <= MOST_DENSE:
            ways.append(Approximation(least + self.rows.gram_cost + width**3 / 4, self._kronecker))
        if self.n_scores > 1 and self.n_scores * width**2 <= MOST_DENSE**2:
            cost = least + (self.rows.gram_cost / 4 + width**3 / 50) * self.n_scores
            ways.append(Approximation(cost, self._by_class))
        if (cost := least + arrow_cost(self.rows, self.n_scores)) < self.hessian_cost:
            ways = [way for way in ways if way.cost < cost] + [Approximation(cost, self._arrows)]
        if self.size <= MOST_DENSE and self.hessian_cost <= self.newton_cost:
            ways.append(Approximation(self.hessian_cost, partial(self._whole, rough=True)))
        return ways

    @property
    def pass_cost(self) -> float:
        products = self.rows.product_cost * max(self.n_scores / 3.5, 1)
        return _CALL_COST + products + 5 * self.rows.count * self.n_scores + 20 * self.size

    @property
    def hessian_cost(self) -> float:
        pairs = max(self.n_scores * (self.n_scores - 1) / 2, 1)
        return self.pass_cost + self.rows.gram_cost * pairs**0.8 + self.size**3 / 50

    @property
    def newton_cost(self) -> float:
        """Of the exact inverse; infinite where only iteration can give that."""
        dense = self.hessian_cost if self.size <= MOST_DENSE else math.inf
        arrow = self.pass_cost + arrow_cost(self.rows, 1) if self.n_scores == 1 else math.inf
        return min(dense, arrow)

    @property
    def _stiffness(self) -> Floats:
        return self.ridge + (self.inverse_scale == 0)

    @property
    def fits_single_precision(self) -> bool:
        sizes = self.inverse_scale**2 * (self.rows.count / self.rows.weight)
        return bool(((sizes == 0) | ((sizes > 1e-20) & (sizes < 1e20))).all())

    def _scaled(self, grams: Floats) -> Floats:
        grams *= self.inverse_scale / self.rows.weight
        grams *= self.inverse_scale[:, None]
        return grams

    def _whole(self, coef: Floats, *, rough: bool) -> Cholesky:
        hessian = self.hessian(coef, rough=rough)
        if self.n_scores > 1:
            # The loss is flat where all classes move together. Curving it there changes no step.
            n_scores, width = coef.shape
            each = np.arange(width)
            typical = hessian.diagonal().reshape(coef.shape).mean(axis=0) / n_scores
            hessian.reshape(n_scores, width, n_scores, width)[:, each, :, each] += typical[
                :, None, None
            ]
        return Cholesky(hessian, 1e-9 if rough else 1e-16)

    def _by_class(self, coef: Floats) -> ByClass:
        work = partial(_class_grams, coef * self.inverse_scale, self.fits_single_precision)
        blocks, each = self._scaled(self.rows.fold(work)), np.arange(len(self.ridge))
        blocks[:, each, each] += np.maximum(self._stiffness, 1e-6 * blocks[:, :1, 0])
        return ByClass([Cholesky(block, 1e-9) for block in blocks])

    def _arrows(self, coef: Floats) -> Inverse:
        weigh = partial(_variances, coef * self.inverse_scale)
        each = arrows(self.rows, weigh, self.inverse_scale, self._stiffness)
        return each[0] if self.n_scores == 1 else ByClass(each)

    def _kronecker(self, coef: Floats) -> Kronecker:
        classes, gram = self.rows.fold(
            partial(_kronecker_factors, coef * self.inverse_scale, self.fits_single_precision),
            lambda a, b: (a[0] + b[0], a[1] + b[1]),
        )
        return Kronecker(classes / classes.trace(), self._scaled(gram), self._stiffness)


def _pair_grams(coef: Floats, rough: bool, batch: Batch) -> Floats:
    return curvature.pair_grams(batch, linear_logits(batch, coef), rough=rough)


def _variances(coef: Floats, batch: Batch) -> Floats:
    return curvature.variances(linear_logits(batch, coef)) * batch.weights


def _diagonal(coef: Floats, batch: Batch) -> Floats:
    return curvature.hessian_diagonal(batch, linear_logits(batch, coef))


def _hessian_times(coef: Floats, direction: Floats, batch: Batch) -> Floats:
    return curvature.hessian_times(batch, linear_logits(batch, coef), direction)


def _class_grams(coef: Floats, rough: bool, batch: Batch) -> Floats:
    return curvature.class_grams(batch, linear_logits(batch, coef), rough=rough)


def _kronecker_factors(coef: Floats, rough: bool, batch: Batch) -> tuple[Floats, Floats]:
    return curvature.kronecker_factors(batch, linear_logits(batch, coef), rough=rough)
