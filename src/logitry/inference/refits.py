"""Fits under constraints, for profile intervals and likelihood-ratio tests.

Each starts where the Hessian at the optimum points, and they share their passes over the rows.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TypeVar

import numpy as np

from logitry.arrays import Floats
from logitry.inference.analysis import Analysis
from logitry.progress import report
from logitry.reductions.stacked import stacked_slopes
from logitry.solvers.lockstep import Restricted, Search, crossing, rise, run_together
from logitry.solvers.objective import Point

T = TypeVar("T")

_MOST_AT_ONCE = 256
_FIRTH_CELLS = 2**21


class Refits:
    """Of minus the log likelihood, by the flattened coefficients in the solver's units."""

    def __init__(self, analysis: Analysis) -> None:
        assert analysis.inverse_hessian is not None
        self._analysis, self._size, self._passes = analysis, analysis.sample_size, 0
        self._inverse = analysis.inverse_hessian / self._size
        coef, value, gradient = analysis.optimum
        self._best = Point(coef.reshape(-1), value * self._size, gradient.reshape(-1))

    def statistics(self, hypotheses: Iterable[Floats]) -> Floats:
        """Twice the log likelihood lost where the rows of each matrix are held at zero."""
        return 2 * np.array(self._run(map(self._held, hypotheses)))

    def bounds(self, sums: Floats, z: float) -> Floats:
        """The lower and upper profile bounds of each row's weighted sum of the coefficients."""
        searches = (self._bound(weights, side * z) for side in (-1, 1) for weights in sums)
        return np.reshape(self._run(searches), (2, -1))

    def _held(self, constraints: Floats) -> Search[float]:
        constraints, best = _unit(constraints), self._best
        inverse = Restricted(self._inverse, constraints)
        return rise(best, inverse, best.coef - inverse.moving(constraints @ best.coef))

    def _bound(self, weights: Floats, z: float) -> Search[float]:
        unit = _unit(weights[None])
        inverse = Restricted(self._inverse, unit)
        guess = self._best.coef + inverse.moving(z * np.sqrt(unit @ self._inverse @ unit[0]))
        return float(weights @ (yield from crossing(self._best, inverse, guess, abs(z))))

    def _run(self, searches: Iterable[Search[T]]) -> list[T]:
        at_once = _MOST_AT_ONCE
        if self._analysis.model.firth:
            at_once = min(at_once, max(_FIRTH_CELLS // self._inverse.size, 1))
        return run_together(searches, self._at_each, at_once)

    def _at_each(self, coefs: Floats) -> list[Point]:
        self._passes += 1
        report("Refitting", self._passes)
        analysis = self._analysis
        at_each = analysis.firth.at_each if analysis.model.firth else self._log_losses
        values, gradients = at_each(coefs)
        return [*map(Point, coefs, (values * self._size).tolist(), gradients * self._size)]

    def _log_losses(self, coefs: Floats) -> tuple[Floats, Floats]:
        objective = self._analysis.objective
        rows, n_scores = objective.rows, objective.n_scores
        scale, pulls = (
            np.tile(objective.inverse_scale, n_scores),
            np.tile(objective.ridge, n_scores),
        )
        stack = (coefs * scale).reshape(len(coefs), n_scores, -1)
        means, pulls = rows.fold(partial(stacked_slopes, coefs=stack)) / rows.weight, pulls * coefs
        return means[:, 0] + np.vecdot(pulls, coefs) / 2, means[:, 1:] * scale + pulls


def _unit(rows: Floats) -> Floats:
    """The same constraints, whatever the columns' units."""
    return np.asarray(rows / np.abs(rows).max(axis=1, keepdims=True))
