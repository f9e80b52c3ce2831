"""Chooses the solvers for a smooth objective by what they would cost, and runs them in turn."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from logitry.models.logistic.design import Design
from logitry.models.logistic.few_rows import in_row_span
from logitry.models.logistic.objective import LogLoss
from logitry.models.logistic.options import LogisticOptions
from logitry.solvers.newton import newton
from logitry.solvers.objective import Inverse, Point, Solution, Status, Stop
from logitry.solvers.quasi_newton import quasi_newton

# A gap this small, relative to the objective, leaves about twelve digits in the coefficients.
ROUNDING_GAP = 1e-20
_MOST_PRODUCTS = 30


def accuracy(design: Design, options: LogisticOptions, is_lasso: bool) -> Stop:
    """By default 1e-10 of the objective, and a share of a standard error: less where it's cheap."""
    if options.tol is not None:
        return Stop(options.tol, math.inf, options.max_iter)
    cells = design.rows.count * design.n_scores * len(design.inverse_scale)
    if cells <= 2**17:
        return Stop(ROUNDING_GAP, math.inf, options.max_iter)
    # Estimates from a study of this size get printed to many digits, and compared with R's.
    is_published = design.rows.count <= 50_000 and not (options.alpha or options.C)
    # Under the lasso, the last digits decide which coefficients are zero.
    share = 1e-5 if is_published or cells <= (2**23 if is_lasso else 2**19) else 1e-2
    return Stop(1e-10, max(share**2 / (2 * design.sample_size), 1e-20), options.max_iter)


def minimise(objective: LogLoss, start: Callable[[LogLoss], Point], stop: Stop) -> Solution:
    """The optimum, or a divergence along which the classes separate."""
    if narrowed := in_row_span(objective):
        span, widened = narrowed
        found = _on_all_rows(span, span.at(np.zeros((span.n_scores, len(span.ridge)))), stop, False)
        return Solution(found.status, widened(found.coef), found.values)
    may_diverge = bool(objective.free.any())
    if objective.sample is not None:
        sampled = objective.on_sample()
        # Coming closer to the sample's optimum than that is to the true one would gain nothing.
        close_enough = Stop(1.0, sampled.size / sampled.rows.count / 20, 100)
        guess = _on_all_rows(sampled, start(sampled), close_enough, may_diverge)
        # Whatever separated all the rows would separate the sample, and it has full rank.
        if guess.status is Status.CONVERGED:
            return _on_all_rows(objective, objective.at(guess.coef), stop, False, guess.inverse)
        if guess.step is not None and objective.movement(guess.step).separates:
            return replace(guess, status=Status.DIVERGED)
        objective = replace(objective, sample=None)
    return _on_all_rows(objective, start(objective), stop, may_diverge)


def _on_all_rows(
    objective: LogLoss, here: Point, stop: Stop, may_diverge: bool, inverse: Inverse | None = None
) -> Solution:
    if may_diverge:
        stop = replace(stop, negligible=max(1e-9 / objective.rows.count, 1e-14))
    is_cheap = objective.newton_cost < 4 * objective.pass_cost
    if is_cheap and objective.sample is None:
        return newton(objective, here, stop)
    # Only an exact step can show that the optimum exists, and it doubles the digits too.
    near = replace(stop, negligible=1e-9) if may_diverge else stop
    first = quasi_newton(objective, here, near, inverse)
    spare = stop.max_iter - len(first.values) + 1
    if spare <= 0 or (first.status is Status.CONVERGED and not may_diverge):
        return replace(first, status=Status.ITERATION_LIMIT) if may_diverge else first
    here, rest = objective.at(first.coef), replace(stop, max_iter=spare)
    last = _by_iteration(objective, here, first, rest) or newton(objective, here, rest)
    return replace(last, values=first.values[:-1] + last.values)


def _by_iteration(objective: LogLoss, here: Point, first: Solution, stop: Stop) -> Solution | None:
    """Where the Hessian is dear, as with many classes, an iterated step may settle it for less."""
    cost = objective.newton_cost / objective.pass_cost
    if first.inverse is None or not _MOST_PRODUCTS < cost < math.inf:
        return None
    iterated = partial(objective.iterated, first.inverse, 1e-5, _MOST_PRODUCTS)
    last = newton(objective, here, replace(stop, max_iter=1), iterated)
    return last if last.status is Status.CONVERGED else None
