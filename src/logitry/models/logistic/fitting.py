"""From a data set and options to a fitted logistic model."""

from __future__ import annotations

import numpy as np

from logitry.arrays import Floats
from logitry.models.logistic.design import Design
from logitry.models.logistic.firth import fit_firth
from logitry.models.logistic.lasso import Lasso
from logitry.models.logistic.model import History, LogisticModel
from logitry.models.logistic.notices import fit_notices
from logitry.models.logistic.objective import LogLoss
from logitry.models.logistic.options import LogisticOptions
from logitry.models.logistic.plain_descent import descend
from logitry.models.logistic.shortcut import small_fit
from logitry.models.logistic.smooth import Fit, fit_smooth
from logitry.models.logistic.solving import accuracy
from logitry.solvers.objective import Status
from logitry.tables.dataset import Dataset
from logitry.tables.schema import Schema
from logitry.threads import serial_blas


@serial_blas
def fit_logistic(dataset: Dataset, options: LogisticOptions) -> LogisticModel:
    dataset.require_classes()
    if model := small_fit(dataset, options):
        return model
    schema = dataset.schema
    # Without class weights, the census can wait and share the design's pass.
    is_by_class = options.class_weight is not None
    class_factors = options.class_factors(schema, dataset.census) if is_by_class else None
    column_factors = options.column_factors(schema)
    design = Design.of(dataset, class_factors, options.fit_intercept)
    alpha = options.strength(design.rows.weight)
    fit = _fit(dataset, design, options, alpha, term_factors(schema, column_factors))
    model = LogisticModel(
        schema=schema,
        census=dataset.census,
        aliased=tuple(np.flatnonzero(fit.aliased).tolist()),
        notices=fit_notices(dataset, design, fit, alpha),
        coef=design.in_user_units(fit.solution.coef),
        means=design.moments.mean,
        alpha=alpha,
        l1_ratio=float(options.l1_ratio),
        standardize=bool(options.standardize),
        penalty_factor=column_factors,
        fit_intercept=bool(options.fit_intercept),
        class_factors=class_factors,
        firth=bool(options.firth),
        separating=tuple(np.flatnonzero(fit.separating).tolist()),
        loss=fit.loss,
        converged=fit.solution.status is Status.CONVERGED,
        n_passes=design.rows.passes,
        history=History(np.array(fit.solution.values)),
    )
    return model if options.solver is None else descend(model, dataset, design, fit, options)


def _fit(
    dataset: Dataset, design: Design, options: LogisticOptions, alpha: float | None, factors: Floats
) -> Fit:
    """By Firth's method, the lasso's, or that for a smooth objective."""
    stop = accuracy(design, options, is_lasso=bool(alpha and options.l1_ratio))
    if options.firth:
        return fit_firth(design, stop)
    if alpha and options.l1_ratio:
        lasso = Lasso.of(dataset, design, factors, options.standardize, stop)
        return lasso.fit(alpha, options.l1_ratio)
    ridge = np.zeros(len(design.inverse_scale))
    if alpha:
        ridge[1:] = alpha * factors * design.penalty_scale(options.standardize) ** 2
    objective = LogLoss(design.rows, design.n_scores, design.inverse_scale, ridge)
    return fit_smooth(dataset, design, objective, stop)


def term_factors(schema: Schema, column_factors: Floats | None) -> Floats:
    """Each term's penalty factor. One made of several columns takes the largest of theirs."""
    if column_factors is None:
        return np.ones(len(schema.terms))
    by_column, whole = dict(zip(schema.columns, column_factors, strict=True)), schema.whole_terms
    factors = [max(by_column[name] for name in term.columns) for term in whole]
    return np.repeat(factors, [len(term.places) for term in whole])
