"""The log loss as the proximal solver sees it: on some terms, and at several points at once."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from logitry.arrays import Floats, Ints
from logitry.blocks.batch import Batch
from logitry.models.logistic.approximations import FIRST_BUDGET
from logitry.models.logistic.costs import hessian_cost, pass_cost
from logitry.models.logistic.design import Rows
from logitry.models.logistic.objective import MOST_DENSE, LogLoss
from logitry.reductions.slopes import Slopes
from logitry.solvers.objective import Point
from logitry.solvers.proximal import Rung
from logitry.solvers.quadratic import LowRank, Matrix
from logitry.tables.gathering import gathered

# Up to this size, solving afresh each time is quicker than keeping a factor, or importing SciPy.
_MOST_UNFACTORED = 128
# Nanoseconds of products below which selected rows are best worked on here, as one batch.
_GATHERED_COST = 2e6
# The same, for sparse rows to be copied column by column.
_TRANSPOSED_COST = 1e7
# The stretches of a tall binary path that share each pass over the rows.
_LANES = 9


@dataclass(frozen=True, slots=True, eq=False)
class WorkingLoss:
    """`loss` has no ridge."""

    loss: LogLoss

    @property
    def lanes(self) -> int:
        return _LANES if self.loss.sample is not None and self.loss.n_scores == 1 else 1

    @property
    def most_selected(self) -> int:
        """Tall data are never copied, since their curvature is cheap on a sample."""
        width = len(self.loss.ridge)
        return 0 if self.loss.sample or width <= _MOST_UNFACTORED else width // 2

    def at_each(self, coefs: Floats) -> list[Point]:
        rows, scale = self.loss.rows, self.loss.inverse_scale
        sums = rows.fold(partial(Slopes.of, coefs=coefs * scale))
        values, gradients = sums.loss / rows.weight, sums.gradient * (scale / rows.weight)
        return list(map(Point, coefs, values.tolist(), gradients))

    def ladder(self) -> list[Rung]:
        rungs = self._by_rows()
        if not _suits_columns(self.loss):
            return rungs
        from logitry.models.logistic.by_column import ByColumn, Columns

        # Descent crawls where columns are nearly alike, and then a step of it takes many sweeps.
        build = partial(ByColumn, Columns(self.loss))
        return [Rung(cost=0.0, error=1e-3, build=build, patience=25), *rungs[-2:]]

    def _by_rows(self) -> list[Rung]:
        loss = self.loss
        crude = Rung(cost=4.0, error=0.3, build=lambda coef: LowRank(loss.diagonal(coef)))
        if loss.size > MOST_DENSE:
            return [crude]
        # A lane's part in a pass, which is at least a third, and then the model's own solve.
        evaluation = pass_cost(loss) / min(self.lanes, 3) + 2 * loss.size**2
        cost = hessian_cost(loss) / evaluation
        exact = Rung(cost, error=1e-4, build=partial(_matrix, loss, rough=False))
        if loss.sample is not None:
            sampled, error = loss.on_sample(), math.sqrt(loss.size / loss.sample.count)
            cost = hessian_cost(sampled) / evaluation
            return [Rung(cost, error, partial(_matrix, sampled, rough=True)), exact]
        if loss.size <= _MOST_UNFACTORED:
            return [exact]
        # A new matrix needs a new factor too, and forgets what the old one had learnt.
        rough = Rung(3 * cost, error=1e-2, build=partial(_matrix, loss, rough=True))
        # With few rows to a coefficient, chance correlations defeat the crude model.
        is_crowded = loss.rows.count < 20 * loss.size and loss.size < 1500
        return [rough, exact] if cost <= FIRST_BUDGET or is_crowded else [crude, rough, exact]

    def select(self, columns: Ints) -> WorkingLoss:
        return WorkingLoss(select_terms(self.loss, columns))


def select_terms(loss: LogLoss, columns: Ints) -> LogLoss:
    """`columns` are places among the coefficients, so the first is the intercept's 0."""
    terms = columns[1:] - 1
    return replace(
        loss,
        rows=select_rows(loss.rows, terms),
        inverse_scale=loss.inverse_scale[columns],
        ridge=loss.ridge[columns],
        sample=loss.sample and select_rows(loss.sample, terms),
    )


def select_rows(rows: Rows, terms: Ints) -> Rows:
    batches = rows.batches.map(partial(Batch.select, terms=terms)).keep()
    product_cost, gram_cost = batches.fold(lambda batch: np.array(batch.block.costs))
    if product_cost < _GATHERED_COST:
        batches = gathered(batches, math.inf)
    return Rows(batches, rows.count, rows.weight, product_cost, gram_cost)


def _suits_columns(loss: LogLoss) -> bool:
    """Whether the rows are sparse, few enough to copy, and have a dear Hessian."""
    is_dear = loss.size > _MOST_UNFACTORED and hessian_cost(loss) > 20 * pass_cost(loss)
    if not is_dear or loss.sample is not None or loss.rows.product_cost > _TRANSPOSED_COST:
        return False
    return loss.rows.batches.fold(lambda batch: batch.block.compressed() is not None, min)


def _matrix(loss: LogLoss, coef: Floats, *, rough: bool) -> Matrix:
    hessian, rounding = loss.hessian(coef, rough=rough), 1e-7 if rough else 0.0
    if loss.size <= _MOST_UNFACTORED:
        return Matrix(hessian, rounding)
    from logitry.solvers.factored import Factored

    return Factored(hessian, rounding)
