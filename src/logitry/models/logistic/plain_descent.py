"""Runs gradient descent on the objective of a finished fit, whose optimum then judges it."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from logitry.errors import Notice, counted
from logitry.models.logistic.design import Design
from logitry.models.logistic.model import History, LogisticModel
from logitry.models.logistic.objective import LogLoss
from logitry.models.logistic.options import LogisticOptions
from logitry.models.logistic.smooth import Fit
from logitry.tables.dataset import Dataset

_CLOSE_ENOUGH = 1e-6


def descend(
    exact: LogisticModel, dataset: Dataset, design: Design, fit: Fit, options: LogisticOptions
) -> LogisticModel:
    assert options.solver is not None
    objective = fit.objective
    if not options.standardize:
        used = (objective.inverse_scale > 0).astype(np.float64)
        ridge = objective.ridge * np.append(1.0, design.scale**2)
        design = design.raw(dataset, exact.class_factors)
        objective = LogLoss(design.rows, design.n_scores, used, ridge)
    start = np.zeros_like(exact.coef)
    values, path = options.solver.descend(objective, start, 1 / _steepest(objective))

    excess = values[-1] / fit.solution.values[-1] - 1
    converged, notices = excess <= (options.tol or _CLOSE_ENOUGH), exact.notices
    if not converged:
        message = (
            f"After {counted(len(values) - 1, 'step')} of gradient descent, the loss is "
            f"{excess:.2g} of its optimum above it. Take more `steps`, or leave out `solver`."
        )
        notices += (Notice("convergence", message),)
    loss = values[-1] - np.vdot(path[-1] * objective.ridge, path[-1]) / 2
    path = design.in_user_units(path)
    return replace(
        exact,
        notices=notices,
        coef=path[-1],
        loss=float(loss),
        converged=bool(converged),
        n_passes=len(values),
        history=History(values, path),
    )


def _steepest(objective: LogLoss) -> float:
    """The most curvature that the objective has anywhere, by power iteration."""
    # At even odds a row's curvature is at its peak of 1/4, or 1/K against a peak of 1/2.
    batches = objective.rows.batches.map(partial(replace, offset=None))
    even = replace(objective, rows=replace(objective.rows, batches=batches))
    zero = np.zeros((objective.n_scores, len(objective.ridge)))
    direction = np.random.default_rng(0).standard_normal(zero.shape) * (objective.inverse_scale > 0)
    for _ in range(30):
        direction = even.hessian_times(zero, direction / np.linalg.norm(direction))
    # The iteration comes up from below, so leave a margin.
    return 1.05 * float(np.linalg.norm(direction)) * max(objective.n_scores / 2, 1)
