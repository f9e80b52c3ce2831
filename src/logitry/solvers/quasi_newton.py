"""L-BFGS on exact gradients, around the best stand-in for the Hessian that pays for itself."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from logitry.arrays import Floats
from logitry.progress import report
from logitry.solvers.line_search import backtrack
from logitry.solvers.objective import (
    Approximation,
    Inverse,
    Objective,
    Point,
    Solution,
    Status,
    Stop,
)
from logitry.solvers.secants import Secants

# The gap is taken to be so many times what the decreases suggest, or the only one so far does.
_CAUTION, _FIRST_CAUTION = 5, 100
_SLOWEST_RATE = 0.99
# The length of a step and the curvature along it, for coefficients of z-scores.
_SHORT, _FLAT = 1e-4, 1e-4


def quasi_newton(
    objective: Objective,
    here: Point,
    stop: Stop,
    ladder: Sequence[Approximation],
    inverse: Inverse | None = None,
) -> Solution:
    """`ladder` goes from the approximation to start with to the best, with costs in evaluations.

    `inverse`, if given, counts as the first, already built.
    """
    rung, built_at = 0, 0
    secants = Secants(inverse or ladder[rung].build(here.coef), here.coef.size)
    values, decreases = [here.value], []
    for iteration in range(stop.max_iter):
        step = -secants(here.gradient)
        decreases.append(here.predicted_decrease(step))
        gap = max(stop.gap(here.value), stop.negligible)
        left, rate = outlook(decreases, secants.inverse.is_whole)
        if left <= gap:
            coef, value = _last_step(objective, here, step)
            return Solution(Status.CONVERGED, coef, [*values, value], step, secants.inverse)

        # Like renting before buying: pay for curvature once its lack has cost about as much,
        # but no more than the iterations that it could still save.
        age, to_go = iteration - built_at, math.log(gap / left) / math.log(rate)
        budget = min(2 + 1.5 * iteration, to_go - 3)
        affordable = best_within(ladder, budget) if age >= 2 else -1
        # Rare terms can move far and hardly change the value.
        is_old = age > max(10, 2 * ladder[rung].cost)
        has_moved = secants.inverse.is_whole or values[built_at] > 1.02 * here.value or is_old
        is_stale = has_moved and 2 * age >= max(ladder[rung].cost, iteration)
        if affordable > rung or (affordable == rung and is_stale):
            rung, built_at = affordable, iteration
            secants.rebase(ladder[rung].build(here.coef))
            step = -secants(here.gradient)
            if secants.inverse.is_whole:  # the old rate of progress says nothing of the new
                decreases = [here.predicted_decrease(step)]

        there = backtrack(objective, here, step)
        if there is None:
            return Solution(Status.STALLED, here.coef, values)
        secants.add(here, there)
        here = there
        values.append(here.value)
        report("Fitting", iteration + 1)
    return Solution(Status.ITERATION_LIMIT, here.coef, values)


def _last_step(objective: Objective, here: Point, step: Floats) -> tuple[Floats, float]:
    """Taken on trust, to save an evaluation, unless it is long for what it should gain.

    Then the way is flat, as where classes separate, and it may end far uphill.
    """
    decrease = here.predicted_decrease(step)
    if np.vdot(step, step) <= max(_SHORT**2, decrease / _FLAT):
        return here.coef + step, here.value - decrease
    there = backtrack(objective, here, step) or here
    return there.coef, there.value


def best_within(ladder: Sequence[Approximation], budget: float) -> int:
    """The last rung that the budget allows, or -1."""
    return max((rung for rung, way in enumerate(ladder) if way.cost <= budget), default=-1)


def outlook(decreases: list[float], is_whole: bool) -> tuple[float, float]:
    """A cautious guess at the gap after the next step, and the factor by which steps shrink it.

    Decreases fall about geometrically, and the gap is the sum of those still to come.
    """
    if decreases[-1] <= 0:
        return 0.0, 0.5
    recent = decreases[-3:] if is_whole else decreases[-8:]
    if len(recent) == 1:
        return _FIRST_CAUTION * recent[0], 0.5
    rate = min((recent[-1] / recent[0]) ** (1 / (len(recent) - 1)), _SLOWEST_RATE)
    if is_whole:
        rate = min(max(rate, recent[-1] / recent[-2]), _SLOWEST_RATE)
        return _CAUTION * recent[-1] * rate / (1 - rate), rate
    # A crude approximation sees too little of the flat directions, and its progress is uneven.
    return _CAUTION * max(recent[-1], recent[-2] * rate) / (1 - rate), rate
