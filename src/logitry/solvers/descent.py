"""Plain batch gradient descent: slow, but the method that every course starts from."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from logitry.arrays import Floats
from logitry.errors import InputError
from logitry.progress import report
from logitry.solvers.objective import Objective


@dataclass(frozen=True, slots=True)
class GradientDescent:
    """Give it as `solver=`. Without a `learning_rate`, it takes one that can never overshoot."""

    learning_rate: float | None = None
    steps: int = 1000

    def __post_init__(self) -> None:
        rate = self.learning_rate
        if rate is not None and not (isinstance(rate, Real) and 0 < rate < math.inf):
            raise InputError(f"`learning_rate` is {rate!r}. Give a positive number, or None.")
        if not isinstance(self.steps, Integral) or self.steps < 1:
            raise InputError(f"`steps` is {self.steps!r}. Give a whole number, at least 1.")

    def descend(
        self, objective: Objective, start: Floats, safe_rate: float
    ) -> tuple[Floats, Floats]:
        """The value and the coefficients at the start and after each step."""
        rate = self.learning_rate or safe_rate
        path = [objective.at(start)]
        with np.errstate(over="ignore", invalid="ignore"):
            while len(path) <= self.steps and math.isfinite(path[-1].value):
                path.append(objective.at(path[-1].coef - rate * path[-1].gradient))
                report("Descending", len(path) - 1, self.steps)
        values = np.array([point.value for point in path])
        # A bounded gradient makes too long a step bounce rather than blow up.
        if not values[-min(10, self.steps) :].max() <= values[0] * (1 + 1e-12):
            raise InputError(
                f"Gradient descent diverged: the learning rate {rate:g} took the loss from "
                f"{values[0]:.4g} to {values[-10:].max():.4g}. A `learning_rate` up to "
                f"{safe_rate:.3g} is safe on these columns; `standardize=True` allows the most."
            )
        return values, np.array([point.coef for point in path])
