"""Maximum likelihood and ridge: finds what is aliased and what separates, and fits the rest."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from logitry.arrays import Floats, Mask
from logitry.models.aliasing import ordered_cholesky
from logitry.models.logistic import separation
from logitry.models.logistic.approximations import FIRST_BUDGET
from logitry.models.logistic.costs import cholesky_cost, hessian_cost, pass_cost
from logitry.models.logistic.design import Design
from logitry.models.logistic.objective import MOST_DENSE, LogLoss
from logitry.models.logistic.redundancy import aliased_terms
from logitry.models.logistic.sampling import draw_sample, rare_terms
from logitry.models.logistic.solving import minimise
from logitry.models.logistic.start import Sketch, starting_point
from logitry.solvers.objective import Solution, Status, Stop
from logitry.tables.dataset import Dataset

# Below this cost of a Hessian, in nanoseconds, no shortcut to the separating terms is needed.
_CHEAP_HESSIAN = 2e6
# A summed loss under this means that every row is fitted perfectly.
_NO_LOSS = 1e-6


@dataclass(frozen=True, slots=True, eq=False)
class Fit:
    """`objective` is the one that was solved: less its aliased terms, and with any weak prior."""

    objective: LogLoss
    solution: Solution
    aliased: Mask
    separating: Mask
    runaway: Floats | None = None  # a direction along which the classes separate
    l1: Floats | float = 0.0  # the lasso's part of the penalty, which the objective leaves out
    jeffreys: float = 0.0  # Firth's penalty, which it leaves out too

    @property
    def loss(self) -> float:
        """The mean log loss."""
        size = np.abs(self.solution.coef)
        penalty = np.vdot(size, self.l1 + size * self.objective.ridge / 2)
        return self.solution.values[-1] - float(penalty) - self.jeffreys


def fit_smooth(dataset: Dataset, design: Design, objective: LogLoss, stop: Stop) -> Fit:
    """`objective` has the user's ridge. Terms that it leaves free get a prior if they need one."""
    objective = replace(objective, sample=draw_sample(design))
    sketch = _sketch(design, objective)
    gram = None if sketch is None else sketch.gram
    start = partial(starting_point, design, sketch=None if dataset.schema.has_offset else sketch)

    free, constant = objective.free, objective.inverse_scale[1:] == 0
    if free.sum() >= design.rows.count:
        # So many terms can fit any labels, and the prior that they all get settles any aliasing.
        separating, redundant = free, np.zeros_like(free)
    else:
        separating = _obvious_separators(dataset, design, objective)
        suspects = _may_be_aliased(design, objective, separating, gram)
        redundant = aliased_terms(design, suspects, gram)
    runaway = None
    while True:  # each divergence gives more terms the prior
        used = objective.without(redundant & free) if redundant.any() else objective
        separating = separating & ~redundant
        if separating.any():
            prior = np.append(0.0, separation.weak_prior(design) * separating)
            used = replace(used, ridge=used.ridge + prior)
        solution = minimise(used, start, stop)
        is_diverged = solution.status is Status.DIVERGED
        if not (is_diverged or (used.free.any() and _is_stuck_on_a_flat(solution))):
            return Fit(used, solution, constant | redundant, separating, runaway)
        runaway = solution.step
        if is_diverged and solution.values[-1] * design.rows.count < _NO_LOSS:
            # Then the rows pin down no coefficient at all.
            separating, redundant = free, np.zeros_like(free)
        elif (more := separation.runaway_terms(design, used.free, solution, gram)).any():
            separating = separating | (more & used.free)
        else:
            if is_diverged:  # only because columns are nearly aliased; nothing runs away
                solution = replace(solution, status=Status.CONVERGED)
            return Fit(used, solution, constant | redundant, separating, runaway)


def _is_stuck_on_a_flat(solution: Solution) -> bool:
    """As where a column separates the classes by a gap that is tiny beside its spread."""
    inverse = solution.inverse
    return solution.status is Status.STALLED and inverse is not None and inverse.is_singular


def _may_be_aliased(
    design: Design, objective: LogLoss, separating: Mask, gram: Floats | None
) -> Mask:
    """The terms among which aliasing is worth looking for."""
    free = objective.free
    if len(free) > design.rows.count:
        return free
    if not free.any():
        # Where all is penalised, aliasing does no harm. It is named only if that is cheap.
        return free if gram is None else objective.inverse_scale[1:] > 0
    if gram is None and not design.rows.levels:
        # A sparse matrix's rare terms have countless dependencies, which their prior settles.
        return free & ~separating
    return free


def _sketch(design: Design, objective: LogLoss) -> Sketch | None:
    """It is needed to find aliased terms. Otherwise it only gives a start, and must be cheap."""
    rows, n_terms = objective.sample or objective.rows, len(design.centre)
    is_needed = 0 < objective.free.sum() < rows.count
    cost = rows.gram_cost + 2 * cholesky_cost(n_terms)
    if n_terms > MOST_DENSE or not (is_needed or cost < FIRST_BUDGET * pass_cost(objective)):
        return None
    if rows.gram_cost > 5 * rows.product_cost and objective.fits_single_precision:
        # Single precision is enough to show that no term is anywhere near aliased.
        rough = Sketch.of(design, rows, rough=True)
        if len(ordered_cholesky(rough.gram, 1e-4)[0]) == np.count_nonzero(design.inverse_scale[1:]):
            return rough
    return Sketch.of(design, rows)


def _obvious_separators(dataset: Dataset, design: Design, objective: LogLoss) -> Mask:
    """One pass finds most of what a solver would need dozens to run after."""
    among = objective.free
    if hessian_cost(objective) < _CHEAP_HESSIAN and objective.sample is None:
        return np.zeros_like(among)
    if objective.size <= MOST_DENSE:
        # A sample shows cheaply what the common terms do.
        is_dummy = design.moments.is_two_valued & (objective.sample is None)
        among = among & (rare_terms(design) | is_dummy)
    return separation.lone_separators(dataset, design, among)
