"""Proximal quasi-Newton: step to the penalised minimum of a model, and correct the model."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from logitry.arrays import Floats, Ints
from logitry.solvers.line_search import MOST_BACKTRACKS, SUFFICIENT_SHARE, VALUE_ROUNDING, shortened
from logitry.solvers.lockstep import Search
from logitry.solvers.objective import Point, Solution, Status, Stop
from logitry.solvers.penalty import ElasticNet
from logitry.solvers.quasi_newton import outlook

# A gap this small is lost in the gradient's rounding.
_LEAST_GAP = 1e-26
_STEPS_TO_SETTLE = 20


class Model(Protocol):
    """The loss's curvature near some coefficients."""

    is_whole: bool  # whether its minimiser allows for every correlation between the columns

    def minimiser(self, coef: Floats, gradient: Floats, penalty: ElasticNet) -> Floats:
        """Under the penalty, for the model that has this gradient at these coefficients."""

    def learn(self, step: Floats, change: Floats) -> None:
        """Take note that the gradient changed by so much along that step."""


class Rung(NamedTuple):
    """A way to model the loss at some coefficients."""

    cost: float  # in evaluations
    error: float  # the share by which it misses the curvature, even when it is new
    build: Callable[[Floats], Model]
    # The steps that it gets for one penalty. By default, the next rung's cost decides.
    patience: int | None = None


class Loss(Protocol):
    """A smooth convex function of scores × columns of coefficients."""

    @property
    def lanes(self) -> int:
        """How many evaluations are worth making at once."""

    @property
    def most_selected(self) -> int:
        """With more columns than this in use, it is better to use them all."""

    def at_each(self, coefs: Floats) -> list[Point]: ...

    def ladder(self) -> Sequence[Rung]:
        """From the model to start with, to the best."""

    def select(self, columns: Ints) -> Loss:
        """With all other coefficients held at zero. The first column is always among these."""


class Walker:
    """Solves for one penalty after another, each from the last one's point and model."""

    _here: Point
    _model: Model
    _rung: int  # the model's place on the ladder
    _built_at: Point
    _age: int  # evaluations since the model was built

    def __init__(self, ladder: Sequence[Rung], stop: Stop) -> None:
        self._ladder, self._stop = ladder, stop

    def follow(self, start: Floats, penalties: Sequence[ElasticNet]) -> Search[list[Solution]]:
        self._here = yield start
        self._build(0)
        solutions = []
        for penalty in penalties:
            solutions.append((yield from self._solve(penalty)))
        return solutions

    def _solve(self, penalty: ElasticNet) -> Search[Solution]:
        values = [self._here.value + penalty(self._here.coef)]
        decreases: list[float] = []
        for iteration in range(self._stop.max_iter):
            if self._renew(iteration):
                decreases = decreases[-1:]
            coef, _, gradient = self._here
            target = self._model.minimiser(coef, gradient, penalty)
            slope = float(np.vdot(gradient, target - coef)) + penalty.change(coef, target)
            decreases.append(abs(slope) / 2)
            left, _ = outlook(decreases, self._model.is_whole)
            # A path's first step is along what the model has learnt best, so its rate flatters.
            left = max(left, decreases[-1] * min(self._drift(), 1.0) ** 2)
            if left <= max(self._stop.gap(values[-1]), _LEAST_GAP) or _is_settled(values, slope):
                return Solution(Status.CONVERGED, target, [*values, values[-1] + slope / 2])
            if slope < 0 and (yield from self._advance(target, slope, penalty)):
                values.append(self._here.value + penalty(self._here.coef))
            elif self._built_at is self._here and self._rung == len(self._ladder) - 1:
                return Solution(Status.STALLED, coef, values)
            else:
                self._build(len(self._ladder) - 1)
                decreases = []
        return Solution(Status.ITERATION_LIMIT, self._here.coef, values)

    def _advance(self, target: Floats, slope: float, penalty: ElasticNet) -> Search[bool]:
        """Move to the target if that helps, and else part of the way."""
        here, length = self._here, 1.0
        for _ in range(MOST_BACKTRACKS):
            there = yield target if length == 1 else here.coef + length * (target - here.coef)
            self._age += 1
            rise = there.value - here.value + penalty.change(here.coef, there.coef)
            if rise <= SUFFICIENT_SHARE * length * slope + VALUE_ROUNDING * here.value:
                step, change = there.coef - here.coef, there.gradient - here.gradient
                if np.abs(change).max() > 1e-13:  # or else it is mostly rounding
                    self._model.learn(step.reshape(-1), change.reshape(-1))
                self._here = there
                return True
            length = shortened(length, slope, rise)
        return False

    def _renew(self, iteration: int) -> bool:
        """Like renting before buying: pay for a new model once the old has cost about as much."""
        cost, error, _, patience = self._ladder[self._rung]
        better = self._ladder[self._rung + 1 :]
        if better and self._age >= 3 and iteration >= (patience or 8 + better[0].cost / 2):
            self._build(self._rung + 1)
            return True
        if self._age >= cost / 2 and self._drift() > error:
            self._build(self._rung)
            return True
        return False

    def _drift(self) -> float:
        """About the share by which the curvature has changed, since the model was built."""
        now, then = self._here, self._built_at
        bend = np.vdot(now.coef - then.coef, now.gradient - then.gradient)
        return math.sqrt(abs(bend) / max(now.value, 1e-300))

    def _build(self, rung: int) -> None:
        self._rung, self._age, self._built_at = rung, 0, self._here
        self._model = self._ladder[rung].build(self._here.coef)


def _is_settled(values: list[float], slope: float) -> bool:
    """Where the optimum is not unique, steps wander along it and their gains never shrink."""
    rounding = VALUE_ROUNDING * values[-1]
    is_still = len(values) > _STEPS_TO_SETTLE and values[-_STEPS_TO_SETTLE] - values[-1] <= rounding
    return is_still and abs(slope) <= rounding
