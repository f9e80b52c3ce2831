"""How far to go along a step."""

import numpy as np

from logitry.arrays import Floats
from logitry.solvers.objective import Objective, Point

_SUFFICIENT_SHARE = 1e-4
_ROUNDING = 1e-14


def backtrack(objective: Objective, here: Point, step: Floats) -> Point | None:
    """The whole step if it helps, else a shorter one, or None if no length does."""
    slope, length = float(np.vdot(here.gradient, step)), 1.0
    for _ in range(40):
        there = objective.at(here.coef + length * step)
        rise = there.value - here.value
        if rise <= _SUFFICIENT_SHARE * length * slope:
            return there
        # Where rounding hides the change in value, the slope still shows it.
        if rise <= _ROUNDING * here.value and np.vdot(there.gradient, step) < -slope:
            return there
        parabola = -slope * length / (2 * (rise - slope * length))
        length *= min(parabola, 0.5) if parabola > 0.1 else 0.1
    return None
