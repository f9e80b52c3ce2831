"""Newton's method, which also settles whether an optimum exists."""

import math
from collections.abc import Callable

from logitry.arrays import Floats
from logitry.solvers.line_search import backtrack
from logitry.solvers.objective import Inverse, Objective, Point, Solution, Status, Stop

# If an exact step changes no row's log-odds by this much, no direction separates the classes.
SAFE_REACH = 0.5
# Where rounding hides some curvature for so many steps, more of them only crawl.
_MOST_SINGULAR_STEPS = 40


def newton(
    objective: Objective,
    here: Point,
    stop: Stop,
    curvature: Callable[[Floats], Inverse] | None = None,
) -> Solution:
    """`curvature` is a cheaper way to the objective's own."""
    values, n_singular = [here.value], 0
    for _ in range(stop.max_iter):
        inverse = (curvature or objective.curvature)(here.coef)
        step = -inverse(here.gradient)
        decrease = here.predicted_decrease(step)
        gap = stop.gap(here.value)
        # Each step doubles the digits, so this may be the last. Only then is `reach` worth a pass.
        if decrease <= max(math.sqrt(gap), stop.negligible):
            reach = objective.reach(step)
            may_run_off = reach >= SAFE_REACH or (inverse.is_singular and stop.negligible > 0)
            if may_run_off and decrease <= stop.negligible:
                return Solution(Status.DIVERGED, here.coef, values, step, inverse)
            # Along the step, curvature changes by at most the reach, which bounds what is left.
            share_left = 1.0 if inverse.is_singular else (reach / 2) ** 2 + inverse.error**2
            if not may_run_off and decrease * share_left <= gap:
                values.append(here.value - decrease)
                return Solution(Status.CONVERGED, here.coef + step, values, step, inverse)
        n_singular += inverse.is_singular and stop.negligible > 0
        there = backtrack(objective, here, step) if n_singular <= _MOST_SINGULAR_STEPS else None
        if there is None:
            return Solution(Status.STALLED, here.coef, values, step, inverse)
        here = there
        values.append(here.value)
    return Solution(Status.ITERATION_LIMIT, here.coef, values)
