"""How far to go along a step."""

import math
from collections.abc import Generator

import numpy as np

from logitry.arrays import Floats
from logitry.solvers.objective import Objective, Point

MOST_BACKTRACKS = 40
# Armijo's condition: the value must fall by this share of what its slope promises.
SUFFICIENT_SHARE = 1e-4
# A change of less than this share of a value may be only its rounding.
VALUE_ROUNDING = 1e-14

_MOST_BRACKETS = 60
# Wolfe's condition: a step is too short while this share of the slope is left.
_STILL_STEEP = 0.9


def backtrack(objective: Objective, here: Point, step: Floats) -> Point | None:
    """The whole step if it helps, else a shorter one, or None if no length does."""
    slope, length = float(np.vdot(here.gradient, step)), 1.0
    for _ in range(MOST_BACKTRACKS):
        there = objective.at(here.coef + length * step)
        rise = there.value - here.value
        if rise <= SUFFICIENT_SHARE * length * slope:
            return there
        # Where rounding hides the change in value, the slope still shows it.
        if rise <= VALUE_ROUNDING * here.value and np.vdot(there.gradient, step) < -slope:
            return there
        length = shortened(length, slope, rise)
    return None


def shortened(length: float, slope: float, rise: float) -> float:
    """The lowest point of the parabola with that slope and rise: a tenth to a half as far."""
    share = -slope * length / (2 * (rise - slope * length))
    return length * (min(share, 0.5) if share > 0.1 else 0.1)  # a NaN gets the tenth


def bracket(here: Point, step: Floats, slope: float) -> Generator[Floats, Point, Point | None]:
    """A search for Wolfe's conditions, which lengthens a step too.

    Far from the optimum, the curvature that gave the step may be much too high.
    """
    short, length, long = 0.0, 1.0, math.inf
    for _ in range(_MOST_BRACKETS):
        there = yield here.coef + length * step
        highest = here.value + SUFFICIENT_SHARE * length * slope + VALUE_ROUNDING * abs(here.value)
        if not there.value <= highest:
            long = length
        elif there.gradient @ step < _STILL_STEEP * slope:
            short = length
        else:
            return there
        length = 4 * length if long == math.inf else (short + long) / (2 if short else 4)
    return None
