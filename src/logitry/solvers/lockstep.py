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
from logitry.solvers.line_search import bracket
from logitry.solvers.objective import Inverse, Point
from logitry.solvers.secants import Secants

T = TypeVar("T")
Search: TypeAlias = Generator[Floats, Point, T]

_MOST_STEPS = 500
_MOST_ROUNDS = 60
# A value may lie this far under the best one. Further down, that was only a local minimum.
_MOST_UNDERCUT = 1e-3
# A minimum counts as found once a step would gain less than this.
_SETTLED = 1e-6


def run_together(
    searches: Iterable[Search[T]], at_each: Callable[[Floats], Sequence[Point]], at_once: int
) -> list[T]:
    """The searches' results, in order. Each call of `at_each` serves up to `at_once` of them."""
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
        reach = constraints @ whole
        stiffness = reach @ constraints.T
        self._whole, self._reach = whole, reach
        self._moves = reach / stiffness if len(reach) == 1 else np.linalg.solve(stiffness, reach)

    def __call__(self, gradient: Floats) -> Floats:
        return self._whole @ gradient - self._reach @ gradient @ self._moves

    def moving(self, change: Floats) -> Floats:
        """The step that changes `constraints @ coef` by so much, at the least cost."""
        return change @ self._moves


def rise(best: Point, inverse: Inverse, start: Floats) -> Search[float]:
    """How far above the best the least value within the inverse's reach is, or NaN."""
    found = (yield from _settle(start, Secants(inverse, start.size), _SETTLED)).value - best.value
    return max(found, 0.0) if found >= -_MOST_UNDERCUT else math.nan


def crossing(best: Point, inverse: Restricted, guess: Floats, z: float) -> Search[Floats]:
    """Where the least value under the inverse's constraint is z²/2 above the best, or NaNs.

    Newton's method on the root of twice that rise, which is nearly linear in the distance.
    """
    secants, gap = Secants(inverse, guess.size), 1e-2
    inside, distance, outside = 0.0, 1.0, math.inf  # as multiples of the guess's
    for _ in range(_MOST_ROUNDS):
        here = yield from _settle(guess, secants, gap)
        if not here.value >= best.value - _MOST_UNDERCUT:
            break
        chord, root = here.coef - best.coef, math.sqrt(2 * max(here.value - best.value, 0.0))
        slope = float(here.gradient @ chord)
        # The share by which to lengthen the chord from the best point.
        stretch = (z - root) * root / slope if slope > 0 and root else math.copysign(1, z - root)
        stretch = min(max(stretch, -0.5), 1.0)
        if gap <= _SETTLED and abs(stretch) < 1e-4:
            return here.coef + stretch * chord
        if gap <= _SETTLED:
            inside, outside = (distance, outside) if root < z else (inside, distance)
        if not inside < distance * (1 + stretch) < outside:
            stretch = (inside + outside) / (2 * distance) - 1
        guess, distance = here.coef + stretch * chord, distance * (1 + stretch)
        # The nearer to the crossing, the more exactly the minimum is worth finding.
        gap = min(gap / 4, stretch**2 / 10) + 1e-8
        if abs(stretch) > 0.2:
            secants.rebase(inverse)  # what they learnt holds no longer
    return guess * math.nan


def _settle(start: Floats, secants: Secants, gap: float) -> Search[Point]:
    """L-BFGS until a step would gain under `gap`. That step is taken without being evaluated."""
    here = yield start
    for _ in range(_MOST_STEPS):
        step = -secants(here.gradient)
        slope = float(here.gradient @ step)
        if -slope / 2 <= gap:
            return Point(here.coef + step, here.value + slope / 2, here.gradient)
        if (there := (yield from bracket(here, step, slope))) is None:
            break
        secants.add(here, there)
        here = there
    return here._replace(value=math.nan)
