"""Stand-ins for the log loss's Hessian, from its diagonal to the whole, and which to use."""

from __future__ import annotations

from functools import partial

import numpy as np

from logitry.arrays import Floats, diagonal_view
from logitry.blocks.batch import Batch
from logitry.models.logistic import costs
from logitry.models.logistic.arrows import arrows
from logitry.models.logistic.design import merged_pairs
from logitry.models.logistic.objective import MOST_DENSE, LogLoss
from logitry.reductions import curvature
from logitry.reductions.likelihood import linear_logits
from logitry.solvers.inverses import (
    ROUGH_ROUNDING,
    ByClass,
    Cholesky,
    ConjugateGradient,
    Deflated,
    Diagonal,
    Kronecker,
)
from logitry.solvers.objective import Approximation, Inverse
from logitry.solvers.quasi_newton import best_within

# What is worth paying at the start, in passes, to know more than the Hessian's diagonal.
FIRST_BUDGET = 30
# The same after a fit to a sample, which leaves only a few passes to save.
_BUDGET_AFTER_SAMPLE = 3
# The steep directions that are worth finding. Twice as many save almost no more passes.
_RANK = 16


def ladder(loss: LogLoss) -> list[Approximation]:
    """From the one to start with to the best, with costs in passes."""
    ways, budget = _ways(loss), FIRST_BUDGET
    if loss.sample is not None:
        # A sample is drawn for the terms' correlations, so start from a way that has them.
        best_on_sample = _ways(loss.on_sample())[-1 if loss.n_scores == 1 else -2 :]
        ways, budget = [*best_on_sample, ways[-1]], _BUDGET_AFTER_SAMPLE
    one_pass = costs.pass_cost(loss)
    rungs = [Approximation(cost / one_pass, build) for cost, build in ways]
    return rungs[max(best_within(rungs, budget), 0) :]


def exact_inverse(loss: LogLoss, coef: Floats) -> Inverse:
    """For Newton's method, by the cheapest way that there is."""
    if costs.suits_whole_hessian(loss):
        return loss.curvature(coef)
    best = ladder(loss)[-1].build(coef)
    return best if best.is_whole else iterated(loss, coef, guide=best, error=1e-3)


def iterated(
    loss: LogLoss, coef: Floats, *, guide: Inverse, error: float, most_steps: int = 1000
) -> Inverse:
    """The exact inverse to within a relative error, at the price of a pass for each step."""
    return ConjugateGradient(partial(loss.hessian_times, coef), guide, error, most_steps)


def _ways(loss: LogLoss) -> list[Approximation]:
    """All that suit the problem, from the crudest, with costs in nanoseconds."""
    rows, n_scores, width = loss.rows, loss.n_scores, len(loss.ridge)
    least, whole = 2 * costs.pass_cost(loss), costs.hessian_cost(loss)
    ways = [Approximation(least, lambda coef: Diagonal(loss.diagonal(coef)))]
    is_binary_ridge = n_scores == 1 and not loss.free.any()
    if is_binary_ridge and (cost := least + costs.deflation_cost(rows, width, _RANK)) < whole / 4:
        ways.append(Approximation(cost, partial(_deflated, loss)))
    if n_scores > 1 and width <= MOST_DENSE:
        cost = least + rows.gram_cost + costs.eigen_cost(width)
        ways.append(Approximation(cost, partial(_kronecker, loss)))
    if n_scores > 1 and n_scores * width**2 <= MOST_DENSE**2:
        # A class's Gram matrix is made from about a quarter of the rows.
        cost = least + (rows.gram_cost / 4 + costs.cholesky_cost(width)) * n_scores
        ways.append(Approximation(cost, partial(_by_class, loss)))
    if (cost := least + costs.arrow_cost(rows, n_scores)) < whole:
        ways = [way for way in ways if way.cost < cost]
        ways.append(Approximation(cost, partial(_arrows, loss)))
    if costs.suits_whole_hessian(loss):
        ways.append(Approximation(whole, partial(loss.curvature, rough=True)))
    return ways


def _deflated(loss: LogLoss, coef: Floats) -> Deflated:
    return Deflated(loss.diagonal(coef), partial(loss.hessian_times, coef), _RANK)


def _kronecker(loss: LogLoss, coef: Floats) -> Kronecker:
    work = partial(_kronecker_factors, coef * loss.inverse_scale, loss.fits_single_precision)
    classes, gram = loss.rows.fold(work, merged_pairs)
    return Kronecker(classes / classes.trace(), loss.scaled(gram), loss.stiffness)


def _by_class(loss: LogLoss, coef: Floats) -> ByClass:
    work = partial(_class_grams, coef * loss.inverse_scale, loss.fits_single_precision)
    blocks = loss.scaled(loss.rows.fold(work))
    # Thinning may leave a term with no rows, so each gets a trace of the intercept's curvature.
    diagonal_view(blocks)[:] += np.maximum(loss.stiffness, 1e-6 * blocks[:, :1, 0])
    return ByClass([Cholesky(block, ROUGH_ROUNDING) for block in blocks])


def _arrows(loss: LogLoss, coef: Floats) -> Inverse:
    weigh = partial(_variances, coef * loss.inverse_scale)
    each = arrows(loss.rows, weigh, loss.inverse_scale, loss.stiffness)
    return each[0] if loss.n_scores == 1 else ByClass(each)


def _kronecker_factors(coef: Floats, rough: bool, batch: Batch) -> tuple[Floats, Floats]:
    return curvature.kronecker_factors(batch, linear_logits(batch, coef), rough=rough)


def _class_grams(coef: Floats, rough: bool, batch: Batch) -> Floats:
    return curvature.class_grams(batch, linear_logits(batch, coef), rough=rough)


def _variances(coef: Floats, batch: Batch) -> Floats:
    return curvature.variances(linear_logits(batch, coef)) * batch.weights
