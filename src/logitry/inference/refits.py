"""Fits under constraints, for profile intervals and likelihood-ratio tests.

Each starts where the Hessian at the optimum points, and they share their passes over the rows.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from itertools import count
from typing import TypeVar

import numpy as np

from logitry.arrays import Floats
from logitry.inference.analysis import Analysis
from logitry.progress import report
from logitry.reductions.stacked import stacked_slopes
from logitry.solvers.lockstep import Restricted, Search, crossing, rise, run_together
from logitry.solvers.objective import Point
from logitry.solvers.profiles import profile_points

T = TypeVar("T")

_MOST_AT_ONCE = 256
_FIRTH_CELLS = 2**21


class Refits:
    """Of minus the log likelihood, by the flattened coefficients in the solver's units."""

    def __init__(self, analysis: Analysis) -> None:
        assert analysis.inverse_hessian is not None
        self._analysis, self._size, self._passes = analysis, analysis.sample_size, count(1)
        self._inverse = analysis.inverse_hessian / self._size
        coef, value, gradient = analysis.optimum
        self._best = Point(coef.reshape(-1), value * self._size, gradient.reshape(-1))
        most = _FIRTH_CELLS // self._inverse.size if analysis.model.firth else _MOST_AT_ONCE
        self._at_once = min(max(most, 1), _MOST_AT_ONCE)

    def statistics(self, hypotheses: Iterable[Floats]) -> Floats:
        """Twice the log likelihood lost where the rows of each matrix are held at zero."""
        return 2 * np.array(self._run(map(self._held, hypotheses)))

    def bounds(self, sums: Floats, z: float) -> Floats:
        """The lower and upper profile bounds of each row's weighted sum of the coefficients."""
        searches = (self._bound(weights, side * z) for side in (-1, 1) for weights in sums)
        return np.reshape(self._run(searches), (2, -1))

    def firth_profiles(self, sums: Floats, z: float) -> tuple[Floats, Floats]:
        """`bounds` and `statistics`. Plain Newton steps find most of them, in fewer passes."""
        units, sides = np.tile(_unit(sums), (3, 1)), np.repeat([-z, z, 0.0], len(sums))
        starts = range(0, len(units), self._at_once)
        parts = (slice(start, start + self._at_once) for start in starts)
        solve = partial(profile_points, self._firth_models, self._best, self._inverse)
        ends, rises = np.hstack([solve(units[part], sides[part]) for part in parts])
        bounds = ends.reshape(3, -1)[:2] * np.abs(sums).max(axis=1)
        statistics = 2 * rises[-len(sums) :]
        strayed = np.isnan(bounds).any(axis=0)
        bounds[:, strayed] = self.bounds(sums[strayed], z)
        strayed = np.isnan(statistics)
        statistics[strayed] = self.statistics(sums[strayed, None])
        return bounds, statistics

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
        return run_together(searches, self._at_each, self._at_once)

    def _at_each(self, coefs: Floats) -> list[Point]:
        at_each = self._firth_models if self._analysis.model.firth else self._log_losses
        values, gradients = at_each(coefs)[:2]
        return [*map(Point, coefs, values.tolist(), gradients)]

    def _firth_models(self, coefs: Floats) -> tuple[Floats, Floats, Floats]:
        report("Refitting", next(self._passes))
        values, gradients, covariances = self._analysis.firth.at_each(coefs)
        return values * self._size, gradients * self._size, covariances

    def _log_losses(self, coefs: Floats) -> tuple[Floats, Floats]:
        report("Refitting", next(self._passes))
        objective = self._analysis.objective
        rows, n_scores = objective.rows, objective.n_scores
        scale, pulls = (
            np.tile(objective.inverse_scale, n_scores),
            np.tile(objective.ridge, n_scores),
        )
        stack = (coefs * scale).reshape(len(coefs), n_scores, -1)
        means, pulls = rows.fold(partial(stacked_slopes, coefs=stack)) / rows.weight, pulls * coefs
        values, gradients = means[:, 0] + np.vecdot(pulls, coefs) / 2, means[:, 1:] * scale + pulls
        return values * self._size, gradients * self._size


def _unit(rows: Floats) -> Floats:
    """The same constraints, whatever the columns' units."""
    return np.asarray(rows / np.abs(rows).max(axis=1, keepdims=True))
