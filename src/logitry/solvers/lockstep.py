"""Many small searches run side by side, so that one pass over the rows serves them all.

A search is a generator: it yields the coefficients that it wants evaluated, and is sent the result.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterable, Sequence
from itertools import islice
from typing import TypeAlias, TypeVar

import numpy as np

from logitry.arrays import Floats
from logitry.solvers.objective import Inverse, Point
from logitry.solvers.secants import Secants

T = TypeVar("T")
Search: TypeAlias = Generator[Floats, Point, T]

_MOST_STEPS = 500
_MOST_ROUNDS = 60


def run_together(
    searches: Iterable[Search[T]], at_each: Callable[[Floats], Sequence[Point]], at_once: int
) -> list[T]:
    waiting = enumerate(searches)
    results: dict[int, T] = {}
    running: list[tuple[int, Search[T], Floats]] = []
    while True:
        running += [(at, new, next(new)) for at, new in islice(waiting, at_once - len(running))]
        if not running:
            return [results[at] for at in range(len(results))]
        points = at_each(np.array([wanted for _, _, wanted in running]))
        asked, running = running, []
        for (at, search, _), point in zip(asked, points, strict=True):
            try:
                running.append((at, search, search.send(point)))
            except StopIteration as finished:
                results[at] = finished.value


class Restricted(Inverse):
    """An inverse Hessian whose steps keep `constraints @ coef` as it is."""

    def __init__(self, whole: Floats, constraints: Floats) -> None:
        self._whole, self._constraints = whole, constraints
        self._reach = constraints @ whole
        self._stiffness = np.linalg.inv(self._reach @ constraints.T)

    def __call__(self, gradient: Floats) -> Floats:
        free = self._whole @ gradient
        return free - self.moving(self._constraints @ free)

    def moving(self, change: Floats) -> Floats:
        """The step that changes `constraints @ coef` by so much, at the least cost."""
        return change @ self._stiffness @ self._reach


def lowest(start: Floats, inverse: Inverse, gap: float) -> Search[float]:
    """The least value within the inverse's reach, or NaN if it was not found."""
    return (yield from _settle(start, Secants(inverse, start.size), gap)).value


def crossing(best: Point, inverse: Restricted, guess: Floats, z: float) -> Search[Floats]:
    """Where the least value under the inverse's constraint is z²/2 above the best, or NaNs.

    Newton's method on the root of twice that rise, which is nearly linear in the distance.
    """
    secants, gap = Secants(inverse, guess.size), 1e-2
    for _ in range(_MOST_ROUNDS):
        here = yield from _settle(guess, secants, gap)
        if math.isnan(here.value):
            break
        chord, root = here.coef - best.coef, math.sqrt(2 * max(here.value - best.value, 0.0))
        slope = float(here.gradient @ chord)
        stretch = (z - root) * root / slope if slope > 0 and root else math.copysign(1, z - root)
        guess = here.coef + min(max(stretch, -0.5), 1.0) * chord
        if gap <= 1e-6 and abs(stretch) < 1e-4:
            return guess
        gap = min(gap, max(stretch**2 / 10, 1e-7))
    return guess * math.nan


def _settle(start: Floats, secants: Secants, gap: float) -> Search[Point]:
    """L-BFGS until a step would gain under `gap`. That step is taken without being evaluated."""
    here, length = (yield start), 1.0
    for _ in range(_MOST_STEPS):
        step = -secants(here.gradient)
        gain = -float(here.gradient @ step) / 2
        if gain <= gap:
            return Point(here.coef + step, here.value - gain, here.gradient)
        there = yield here.coef + length * step
        if there.value <= here.value - 1e-4 * length * gain:
            secants.add(here, there)
            here, length = there, min(4 * length, 1.0)
        else:
            length /= 4
    return here._replace(value=math.nan)
