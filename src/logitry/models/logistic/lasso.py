"""The lasso and the elastic net: from the model of the free terms, down through the alphas."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from logitry.arrays import Floats, Mask
from logitry.models.logistic.design import Design
from logitry.models.logistic.objective import LogLoss
from logitry.models.logistic.sampling import draw_sample
from logitry.models.logistic.smooth import Fit, fit_smooth
from logitry.models.logistic.start import null_coef
from logitry.models.logistic.working import WorkingLoss, select_terms
from logitry.solvers.objective import Point, Solution, Status, Stop
from logitry.solvers.penalty import ElasticNet
from logitry.solvers.screening import LEAST_ROOM, solve_each
from logitry.tables.dataset import Dataset

# Ridge never makes a zero, so its path starts where this little of the lasso would.
_LEAST_L1_RATIO = 1e-3


@dataclass(frozen=True, slots=True, eq=False)
class Lasso:
    """One data set's problem, at any `alpha` and `l1_ratio`."""

    null: Fit  # with every penalised term at zero; its ridge is the weak prior alone
    loss: WorkingLoss
    start: Point
    unit: ElasticNet  # both parts at full strength, in solver units
    stop: Stop

    @classmethod
    def of(
        cls, dataset: Dataset, design: Design, factors: Floats, standardize: bool, stop: Stop
    ) -> Lasso:
        scale = design.penalty_scale(standardize)
        unit = ElasticNet(np.append(0.0, factors * scale), np.append(0.0, factors * scale**2))
        null = _fit_free_terms(dataset, design, unit.l1[1:] == 0, stop)
        loss = replace(null.objective, ridge=np.zeros_like(unit.l1), sample=draw_sample(design))
        return cls(null, WorkingLoss(loss), loss.at(null.solution.coef), unit, stop)

    def largest_alpha(self, l1_ratio: float) -> float:
        """The least that keeps every penalised term at zero."""
        penalised = self.unit.l1 > 0
        pull = np.abs(self.start.gradient[:, penalised]) / self.unit.l1[penalised]
        return float(pull.max(initial=0)) / max(l1_ratio, _LEAST_L1_RATIO)

    def penalty(self, alpha: float, l1_ratio: float) -> ElasticNet:
        ridge = alpha * (1 - l1_ratio) * self.unit.l2 + self.null.objective.ridge
        return ElasticNet(alpha * l1_ratio * self.unit.l1, ridge)

    def solve(self, alphas: Sequence[float], l1_ratio: float) -> Iterator[Solution]:
        """`alphas` must fall."""
        penalties = [self.penalty(alpha, l1_ratio) for alpha in alphas]
        # The more rows, the more terms a model keeps, and the dearer a round of screening.
        room = max(self.null.objective.rows.count // 50, LEAST_ROOM)
        return solve_each(self.loss, self.start, penalties, self.stop, room)

    def fit(self, alpha: float, l1_ratio: float) -> Fit:
        [solution] = self.solve([alpha], l1_ratio)
        penalty = self.penalty(alpha, l1_ratio)
        objective = replace(self.null.objective, ridge=penalty.l2)
        return replace(self.null, objective=objective, solution=solution, l1=penalty.l1)


def _fit_free_terms(dataset: Dataset, design: Design, free: Mask, stop: Stop) -> Fit:
    """Only the free terms can be aliased or run away, and the smooth fit deals with both."""
    scale, constant = design.inverse_scale, design.inverse_scale[1:] == 0
    whole = LogLoss(design.rows, design.n_scores, scale, np.zeros_like(scale))
    terms, coef = np.flatnonzero(free & ~constant), null_coef(design)
    if not len(terms):
        if dataset.schema.has_offset:
            coef[:, :1] = _fit_intercepts(whole, coef[:, :1], stop)
        return Fit(whole, Solution(Status.CONVERGED, coef, []), constant, np.zeros_like(free))

    columns = np.append(0, terms + 1)
    part = select_terms(whole, columns)
    batches = dataset.batches.map(lambda batch: batch.select(terms))
    fit = fit_smooth(dataset.with_batches(batches), design.select(terms, part.rows), part, stop)

    # From the free terms back to all of them.
    scale, prior = scale.copy(), np.zeros_like(scale)
    aliased, separating = constant.copy(), np.zeros_like(free)
    scale[columns], prior[columns] = fit.objective.inverse_scale, fit.objective.ridge
    aliased[terms], separating[terms] = fit.aliased, fit.separating
    coef[:, columns] = fit.solution.coef
    whole = replace(whole, inverse_scale=scale, ridge=prior)
    return Fit(whole, replace(fit.solution, coef=coef), aliased, separating, fit.runaway)


def _fit_intercepts(loss: LogLoss, start: Floats, stop: Stop) -> Floats:
    """With an offset, they have no closed form."""
    alone = WorkingLoss(loss).select(np.zeros(1, np.intp))
    [here], no_penalty = alone.at_each(start[None]), ElasticNet(np.zeros(1), np.zeros(1))
    [solution] = solve_each(alone, here, [no_penalty], stop)
    return solution.coef
