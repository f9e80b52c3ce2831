"""What a solver sees of a problem, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Protocol

import numpy as np

from logitry.arrays import Floats


class Point(NamedTuple):
    coef: Floats
    value: float
    gradient: Floats

    def predicted_decrease(self, step: Floats) -> float:
        """By the quadratic whose minimum the step is. Unlike a gradient norm, it has no units."""
        return -float(np.vdot(self.gradient, step)) / 2


class Inverse:
    """Solves with a Hessian, or with something that stands in for one."""

    # False where only some of the Hessian's structure is known, and its overall size is not.
    is_whole = True
    # True where rounding has hidden some direction's curvature.
    is_singular = False
    # The relative error of a solution, for an inverse that is meant to be exact.
    error = 0.0

    def __call__(self, gradient: Floats) -> Floats:
        raise NotImplementedError


class Approximation(NamedTuple):
    """A way to stand in for the Hessian at some coefficients, and what it costs to build."""

    cost: float
    build: Callable[[Floats], Inverse]


class Objective(Protocol):
    """A smooth convex function of a matrix of coefficients."""

    def at(self, coef: Floats) -> Point: ...

    def curvature(self, coef: Floats) -> Inverse:
        """The exact Hessian's inverse."""

    def reach(self, step: Floats) -> float:
        """The most that a step changes any row's log-odds."""


@dataclass(frozen=True, slots=True)
class Stop:
    """A solver is done once the gap to the optimum is within both bounds."""

    relative: float
    absolute: float
    max_iter: int
    # A step that gains less than this, yet moves rows far, is on its way to infinity.
    negligible: float = 0.0

    def gap(self, value: float) -> float:
        return min(self.relative * value, self.absolute)


class Status(Enum):
    CONVERGED = auto()
    DIVERGED = auto()
    STALLED = auto()
    ITERATION_LIMIT = auto()


@dataclass(frozen=True, slots=True, eq=False)
class Solution:
    """The outcome is data: the caller decides whether to warn."""

    status: Status
    coef: Floats
    values: list[float]  # at the start, and after each iteration
    # The last step and the curvature that gave it, where the solver has them.
    step: Floats | None = None
    inverse: Inverse | None = None
