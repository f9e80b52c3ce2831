"""Chooses the solvers for a smooth objective by what they would cost, and runs them in turn."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from logitry.models.logistic.approximations import exact_inverse, iterated, ladder
from logitry.models.logistic.costs import newton_cost, pass_cost
from logitry.models.logistic.design import Design
from logitry.models.logistic.few_rows import in_row_span
from logitry.models.logistic.objective import LogLoss
from logitry.models.logistic.options import LogisticOptions
from logitry.solvers.newton import newton
from logitry.solvers.objective import Inverse, Point, Solution, Status, Stop
from logitry.solvers.quasi_newton import quasi_newton

# A gap this small, relative to the objective, leaves about twelve digits in the coefficients.
ROUNDING_GAP = 1e-20
_RELATIVE_GAP = 1e-10
# Up to so many rows × coefficients, extra digits take no time that anyone would notice.
_TINY, _SMALL, _SMALL_LASSO = 2**17, 2**19, 2**23
# Estimates from a study of this size get printed to many digits, and compared with R's.
_MOST_PUBLISHED_ROWS = 50_000
# Where Newton's step costs fewer passes than this, nothing else could be quicker.
_CHEAP_NEWTON = 4
# The passes that an iterated Newton step may take.
_MOST_PRODUCTS = 30
# A problem that takes more is too ill-conditioned for anything but exact steps.
_MOST_QUASI_STEPS = 300


def accuracy(design: Design, options: LogisticOptions, is_lasso: bool) -> Stop:
    """By default 1e-10 of the objective, and a share of a standard error: less where it's cheap."""
    if options.tol is not None:
        return Stop(options.tol, math.inf, options.max_iter)
    cells = design.rows.count * design.n_scores * len(design.inverse_scale)
    if cells <= _TINY:
        return Stop(ROUNDING_GAP, math.inf, options.max_iter)
    is_published = design.rows.count <= _MOST_PUBLISHED_ROWS and not (options.alpha or options.C)
    # Under the lasso, the last digits decide which coefficients are zero.
    is_small = cells <= (_SMALL_LASSO if is_lasso else _SMALL)
    share = 1e-5 if is_published or is_small else 1e-2
    # Moving by that share of a standard error raises the mean loss by this much.
    gap = share**2 / (2 * design.sample_size)
    return Stop(_RELATIVE_GAP, max(gap, ROUNDING_GAP), options.max_iter)


def minimise(objective: LogLoss, start: Callable[[LogLoss], Point], stop: Stop) -> Solution:
    """The optimum, or a divergence along which the classes separate."""
    if narrowed := in_row_span(objective):
        span, widened = narrowed
        zero = span.at(np.zeros((span.n_scores, len(span.ridge))))
        found = _solve(span, zero, stop, may_diverge=False)
        return Solution(found.status, widened(found.coef), found.values)
    may_diverge = bool(objective.free.any())
    if objective.sample is not None:
        sampled = objective.on_sample()
        # Coming closer to the sample's optimum than that is to the true one would gain nothing.
        noise = sampled.size / sampled.rows.count
        close_enough = Stop(relative=1.0, absolute=noise / 20, max_iter=100)
        guess = _solve(sampled, start(sampled), close_enough, may_diverge=may_diverge)
        # Whatever separated all the rows would separate the sample, and it has full rank.
        if guess.status is Status.CONVERGED:
            here = objective.at(guess.coef)
            return _solve(objective, here, stop, may_diverge=False, inverse=_if_fresh(guess))
        if guess.step is not None and objective.movement(guess.step).separates:
            return replace(guess, status=Status.DIVERGED)
        objective = replace(objective, sample=None)
    return _solve(objective, start(objective), stop, may_diverge=may_diverge)


def _if_fresh(guess: Solution) -> Inverse | None:
    """A whole Hessian that was measured on the way still serves, if the way was short."""
    inverse, is_near = guess.inverse, guess.values[0] < 1.01 * guess.values[-1]
    return inverse if inverse and inverse.is_whole and is_near else None


def _solve(
    loss: LogLoss, here: Point, stop: Stop, *, may_diverge: bool, inverse: Inverse | None = None
) -> Solution:
    """Newton's method where it is cheap. Else quasi-Newton, and Newton only to settle a doubt."""
    if may_diverge:
        stop = replace(stop, negligible=max(1e-9 / loss.rows.count, 1e-14))
    exact = partial(exact_inverse, loss)
    if loss.sample is None and newton_cost(loss) < _CHEAP_NEWTON * pass_cost(loss):
        return newton(loss, here, stop, exact)
    # Only an exact step can show that the optimum exists, and it doubles the digits too.
    near = replace(stop, negligible=1e-9) if may_diverge else stop
    if math.isfinite(newton_cost(loss)):
        near = replace(near, max_iter=min(near.max_iter, _MOST_QUASI_STEPS))
    first = quasi_newton(loss, here, near, ladder(loss), inverse)
    if first.status is Status.CONVERGED and not may_diverge:
        return first
    if (spare := stop.max_iter - (len(first.values) - 1)) <= 0:
        return replace(first, status=Status.ITERATION_LIMIT) if may_diverge else first
    here, rest = loss.at(first.coef), replace(stop, max_iter=spare)
    last = _by_iteration(loss, here, first.inverse, rest) or newton(loss, here, rest, exact)
    return replace(last, values=first.values[:-1] + last.values)


def _by_iteration(loss: LogLoss, here: Point, guide: Inverse | None, stop: Stop) -> Solution | None:
    """Where the Hessian is dear, as with many classes, an iterated step may settle it for less."""
    if guide is None or not _MOST_PRODUCTS < newton_cost(loss) / pass_cost(loss) < math.inf:
        return None
    curvature = partial(iterated, loss, guide=guide, error=1e-5, most_steps=_MOST_PRODUCTS)
    last = newton(loss, here, replace(stop, max_iter=1), curvature)
    return last if last.status is Status.CONVERGED else None
