"""The log loss as the proximal solver sees it: on some terms, and at several points at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from logitry.arrays import Floats, Ints
from logitry.blocks.batch import Batch
from logitry.models.logistic.design import Rows
from logitry.models.logistic.objective import MOST_DENSE, LogLoss
from logitry.reductions.slopes import Slopes
from logitry.solvers.objective import Point
from logitry.solvers.proximal import Rung
from logitry.solvers.quadratic import LowRank, Whole
from logitry.solvers.quasi_newton import FIRST_BUDGET


@dataclass(frozen=True, slots=True, eq=False)
class WorkingLoss:
    """`loss` has no ridge."""

    loss: LogLoss

    @property
    def lanes(self) -> int:
        return 9 if self.loss.sample is not None and self.loss.n_scores == 1 else 1

    def at_each(self, coefs: Sequence[Floats]) -> list[Point]:
        rows, scale = self.loss.rows, self.loss.inverse_scale
        sums = rows.fold(partial(Slopes.of, coefs=np.array(coefs) * scale))
        values, gradients = sums.loss / rows.weight, sums.gradient * (scale / rows.weight)
        return list(map(Point, coefs, values.tolist(), gradients))

    def ladder(self) -> list[Rung]:
        loss = self.loss
        evaluation = loss.pass_cost / min(self.lanes, 3)
        crude = Rung(2.0, lambda coef: LowRank(loss.diagonal(coef)))
        if loss.size > MOST_DENSE:
            return [crude]
        exact = Rung(loss.hessian_cost / evaluation, partial(_whole, loss, False))
        if loss.sample is not None:
            sampled = loss.on_sample()
            return [Rung(sampled.hessian_cost / evaluation, partial(_whole, sampled, True)), exact]
        return [exact] if exact.cost <= FIRST_BUDGET else [crude, exact]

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
    batches = rows.batches.map(partial(_selected, terms)).keep()
    product_cost, gram_cost = batches.fold(lambda batch: np.array(batch.block.costs))
    return Rows(batches, rows.count, rows.weight, product_cost, gram_cost)


def _selected(terms: Ints, batch: Batch) -> Batch:
    return batch.with_block(batch.block.select(terms))


def _whole(loss: LogLoss, rough: bool, coef: Floats) -> Whole:
    return Whole(loss.hessian(coef, rough=rough), 1e-7 if rough else 0.0)
