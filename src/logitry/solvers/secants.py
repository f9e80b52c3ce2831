"""The memory of L-BFGS, in its compact form: a few matrix products in place of two loops."""

from __future__ import annotations

import numpy as np

from logitry.arrays import Floats
from logitry.solvers.objective import Inverse, Point

_MEMORY_CELLS = 2**19


class Secants:
    """An inverse Hessian, corrected by how the gradient changed along the latest steps."""

    def __init__(self, inverse: Inverse, size: int) -> None:
        self.inverse = inverse
        most = min(max(_MEMORY_CELLS // size, 6), 30)
        self._steps, self._changes = np.empty((2, most, size))
        # The inverse of the triangle of products of each step with its own and later changes.
        self._triangle = np.zeros((most, most))
        self._curvatures = np.zeros(most)
        self._added = 0

    def add(self, before: Point, after: Point) -> None:
        step = (after.coef - before.coef).ravel()
        change = (after.gradient - before.gradient).ravel()
        if not (curvature := float(step @ change)) > 0:
            return
        # The memory is a ring: once it is full, the newest pair takes the oldest's place.
        new, self._added = self._added % len(self._steps), self._added + 1
        self._steps[new], self._changes[new], self._curvatures[new] = step, change, curvature
        held = slice(self._added)
        triangle = self._triangle[held, held]
        triangle[new] = triangle[:, new] = 0.0
        triangle[:, new] = triangle @ (self._steps[held] @ change) / -curvature
        triangle[new, new] = 1 / curvature

    def rebase(self, inverse: Inverse) -> None:
        """A whole inverse knows better than the old steps do, but a crude one still needs them."""
        self.inverse = inverse
        if inverse.is_whole:
            self._added = 0

    def __call__(self, gradient: Floats) -> Floats:
        if not self._added:
            return self.inverse(gradient)
        held, shape = slice(self._added), gradient.shape
        steps, changes = self._steps[held], self._changes[held]
        triangle = self._triangle[held, held]
        shares = triangle @ (steps @ gradient.ravel())
        solved = self.inverse(gradient - (shares @ changes).reshape(shape))
        if not self.inverse.is_whole:  # its overall size is unknown, so take the last step's
            last = (self._added - 1) % len(self._steps)
            change = changes[last].reshape(shape)
            solved *= self._curvatures[last] / np.vdot(change, self.inverse(change))
        missing = self._curvatures[held] * shares - changes @ solved.ravel()
        solved += (missing @ triangle @ steps).reshape(shape)
        return solved
