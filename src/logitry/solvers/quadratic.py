"""A quadratic model of the loss, and its minimum under an elastic net.

A face is the set of coefficients that are not held at zero. With their signs fixed, the penalty is
smooth on it, and one linear solve gives the minimum.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque

import numpy as np

from logitry.arrays import Floats, Mask, diagonal_view
from logitry.solvers.penalty import ElasticNet

# A coefficient leaves zero only if its slope beats the penalty by more than rounding.
_MARGIN = 1 + 1e-11
_SECANTS = 10


class Quadratic(ABC):
    """The model's curvature, by the flattened coefficients. It learns from each step."""

    is_whole: bool

    @abstractmethod
    def times(self, step: Floats) -> Floats: ...

    @abstractmethod
    def solve(self, face: Mask, ridge: Floats, slope: Floats) -> Floats:
        """With the curvature among `face` alone, plus a ridge. All else gets zero."""

    @abstractmethod
    def learn(self, step: Floats, change: Floats) -> None:
        """BFGS: from now on, the model's gradient changes by so much along that step."""

    def minimiser(self, coef: Floats, gradient: Floats, penalty: ElasticNet) -> Floats:
        l1, l2 = (each if len(coef) == 1 else np.tile(each, len(coef)) for each in penalty)
        x = coef.flatten()
        self._descend(x, gradient.reshape(-1) + l2 * x, l1, l2)
        return penalty.levelled(x.reshape(coef.shape))

    def _descend(self, x: Floats, slope: Floats, l1: Floats, l2: Floats) -> None:
        """In place: guess the signs, solve as if they held, and mend the guess."""
        is_free, is_solved = l1 == 0, False
        # A crude model is not worth solving exactly.
        for _ in range(20 + len(x) if self.is_whole else 4):
            entering = (x == 0) & (np.abs(slope) > l1 * _MARGIN) & ~is_free
            # Most that pull now will stop once the others have moved, and a whole model knows it.
            entering &= is_solved or not self.is_whole
            if is_solved and not entering.any():
                return
            signs = np.where(entering, -np.sign(slope), np.sign(x)) * ~is_free
            while True:  # until no newcomer would set off against its sign
                step = -self.solve(is_free | (signs != 0), l2, slope + l1 * signs)
                if not (backing := entering & (step * signs < 0)).any():
                    break
                signs[backing] = 0.0
            crossing = (x + step) * signs < 0
            is_solved = not crossing.any()
            if not is_solved:
                step = self._clipped(x, step, crossing, slope + l1 * signs, l2)
            x += step
            slope += self.times(step) + l2 * step

    def _clipped(
        self, x: Floats, step: Floats, crossing: Mask, slope: Floats, l2: Floats
    ) -> Floats:
        """As much of the step as helps, once coefficients are stopped at zero."""
        arrivals = np.full(len(x), np.inf)  # the share of the step at which each reaches zero
        arrivals[crossing] = -x[crossing] / step[crossing]
        length, first = 1.0, arrivals.min()
        while True:
            clipped = np.where(arrivals <= length, -x, length * step)
            if length == first or clipped @ (slope + (self.times(clipped) + l2 * clipped) / 2) < 0:
                return clipped
            length = max(min(length / 3, arrivals[arrivals < length].max()), first)


class Matrix(Quadratic):
    """The whole curvature, which it takes over. `rounding` is the relative error in its entries."""

    is_whole = True

    def __init__(self, matrix: Floats, rounding: float) -> None:
        self._matrix = matrix
        diagonal = diagonal_view(matrix)
        # Damping gives every face a solution, and leaves the optimum where it is.
        np.maximum(diagonal * (1 + 1e-11 + 10 * rounding), 1e-30, out=diagonal)

    def times(self, step: Floats) -> Floats:
        return self._matrix @ step

    def solve(self, face: Mask, ridge: Floats, slope: Floats) -> Floats:
        solved = np.zeros_like(slope)
        solved[face] = np.linalg.solve(self._among(face, ridge), slope[face])
        return solved

    def learn(self, step: Floats, change: Floats) -> None:
        expected = self.times(step)
        found, foreseen = step @ change, step @ expected
        if 0 < foreseen / 100 < found:  # a far flatter secant would leave it nearly singular
            self._add(change / np.sqrt(found), 1.0)
            self._add(expected / np.sqrt(foreseen), -1.0)

    def _add(self, vector: Floats, sign: float) -> None:
        self._matrix += np.outer(sign * vector, vector)

    def _among(self, face: Mask, ridge: Floats) -> Floats:
        part = self._matrix.compress(face, axis=0).compress(face, axis=1)
        diagonal_view(part)[:] += ridge[face]
        return part


class LowRank(Quadratic):
    """A diagonal, corrected by the latest few steps: L-BFGS in its compact form.

    `Secants` holds the inverse, which cannot be cut down to a face. This holds the curvature.
    """

    is_whole = False

    def __init__(self, diagonal: Floats) -> None:
        self._given = self._diagonal = np.maximum(diagonal.reshape(-1), 1e-14)
        self._pairs: deque[tuple[Floats, Floats]] = deque(maxlen=_SECANTS)
        # The curvature is diagonal - factorᵀ·core⁻¹·factor.
        self._factor, self._core = np.empty((0, diagonal.size)), np.empty((0, 0))

    def times(self, step: Floats) -> Floats:
        shares = np.linalg.solve(self._core, self._factor @ step)
        return self._diagonal * step - shares @ self._factor

    def solve(self, face: Mask, ridge: Floats, slope: Floats) -> Floats:
        inverse = face / (self._diagonal + ridge)
        scaled = self._factor * inverse
        shares = np.linalg.solve(self._core - scaled @ self._factor.T, scaled @ slope)
        solved: Floats = inverse * slope + shares @ scaled
        return solved

    def learn(self, step: Floats, change: Floats) -> None:
        if (found := step @ change) <= 1e-12 * (step * self._given) @ step:
            return
        self._pairs.append((step / np.sqrt(found), change / np.sqrt(found)))
        steps, changes = map(np.array, zip(*self._pairs, strict=True))
        self._diagonal = self._given * ((step != 0) @ (changes[-1] ** 2 / self._given))
        self._factor = np.concatenate([steps * self._diagonal, changes])
        own, mixed = np.split(steps @ self._factor.T, 2, axis=1)
        own *= 1 + 1e-10 * np.eye(len(own))
        lower = np.tril(mixed, -1)
        self._core = np.block([[own, lower], [lower.T, -np.eye(len(own))]])
