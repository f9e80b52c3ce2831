"""Proximal quasi-Newton: step to the penalised minimum of a model, and correct the model.

A solver here is a generator, which yields the coefficients that it wants evaluated. Several can
then share each pass over the rows.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np

from logitry.arrays import Floats, Ints
from logitry.solvers.objective import Point, Solution, Status, Stop
from logitry.solvers.penalty import ElasticNet
from logitry.solvers.quadratic import Quadratic
from logitry.solvers.quasi_newton import outlook

T = TypeVar("T")
Asking: TypeAlias = Generator[Floats, Point, T]


class Rung(NamedTuple):
    """A way to model the loss at some coefficients, and its cost in evaluations."""

    cost: float
    build: Callable[[Floats], Quadratic]


class Loss(Protocol):
    """A smooth convex function of scores × columns of coefficients."""

    @property
    def lanes(self) -> int:
        """How many evaluations are worth making at once."""

    def at_each(self, coefs: Sequence[Floats]) -> list[Point]: ...

    def ladder(self) -> Sequence[Rung]:
        """From the model to start with, to the best."""

    def select(self, columns: Ints) -> Loss:
        """With all other coefficients held at zero. The first column is always among these."""


def together(loss: Loss, solvers: Sequence[Asking[T]]) -> list[T]:
    """Run the solvers in step, and return their results."""
    results: dict[int, T] = {}
    answers: dict[int, Point | None] = dict.fromkeys(range(len(solvers)))
    while True:
        wanted = {}
        for place, answer in answers.items():
            try:
                solver = solvers[place]
                wanted[place] = next(solver) if answer is None else solver.send(answer)
            except StopIteration as end:
                results[place] = end.value
        if not wanted:
            return [results[place] for place in range(len(solvers))]
        answers = dict(zip(wanted, loss.at_each(list(wanted.values())), strict=True))


class Walker:
    """Solves for one penalty after another, each from the last one's point and model."""

    def __init__(self, ladder: Sequence[Rung], here: Point, stop: Stop) -> None:
        self._ladder, self._here, self._stop = ladder, here, stop
        self._build(0)

    def follow(self, penalties: Sequence[ElasticNet]) -> Asking[list[Solution]]:
        solutions = []
        for penalty in penalties:
            solutions.append((yield from self._solve(penalty)))
        return solutions

    def _solve(self, penalty: ElasticNet) -> Asking[Solution]:
        values = [self._here.value + penalty(self._here.coef)]
        decreases: list[float] = []
        for iteration in range(self._stop.max_iter):
            if self._renew(iteration):
                decreases = decreases[-1:]
            coef, _, gradient = self._here
            target = self._model.minimiser(coef, gradient, penalty)
            slope = float(np.vdot(gradient, target - coef)) + penalty.change(coef, target)
            decreases.append(-slope / 2)
            left, _ = outlook(decreases, self._model.is_whole)
            if left <= max(self._stop.gap(values[-1]), 1e-26):
                return Solution(Status.CONVERGED, target, [*values, values[-1] + slope / 2])
            if not (yield from self._advance(target, slope, penalty)):
                return Solution(Status.STALLED, coef, values)
            values.append(self._here.value + penalty(self._here.coef))
        return Solution(Status.ITERATION_LIMIT, self._here.coef, values)

    def _advance(self, target: Floats, slope: float, penalty: ElasticNet) -> Asking[bool]:
        """Move to the target if that helps, and else part of the way."""
        here, length = self._here, 1.0
        for _ in range(40):
            there = yield target if length == 1 else here.coef + length * (target - here.coef)
            self._age += 1
            rise = there.value - here.value + penalty.change(here.coef, there.coef)
            if rise <= 1e-4 * length * slope + 1e-14 * here.value:
                step, change = there.coef - here.coef, there.gradient - here.gradient
                if np.abs(change).max() > 1e-13:  # or else it is mostly rounding
                    self._model.learn(step.reshape(-1), change.reshape(-1))
                self._here = there
                return True
            parabola = -slope * length / (2 * (rise - slope * length))
            length *= min(parabola, 0.5) if parabola > 0.1 else 0.1
        return False

    def _renew(self, iteration: int) -> bool:
        """Like renting before buying: pay for a new model once the old has cost about as much."""
        better = self._best_within(2 * (iteration - 5))
        if better > self._rung and self._age >= 4:
            self._build(better)
        elif self._age >= self._ladder[self._rung].cost / 2 and self._is_stale(iteration):
            self._build(self._rung)
        return self._age == 0 and self._model.is_whole

    def _is_stale(self, iteration: int) -> bool:
        return self._model.is_whole or self._age >= max(iteration / 2, 3 if iteration else 10)

    def _best_within(self, budget: float) -> int:
        return max((at for at, rung in enumerate(self._ladder) if rung.cost <= budget), default=0)

    def _build(self, rung: int) -> None:
        self._rung, self._age = rung, 0
        self._model = self._ladder[rung].build(self._here.coef)
