"""From a data set and options to a fitted logistic model."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from logitry.arrays import Floats
from logitry.errors import Notice, SeparationError, counted, listing
from logitry.models.logistic import separation
from logitry.models.logistic.design import Design
from logitry.models.logistic.firth import fit_firth
from logitry.models.logistic.lasso import Lasso
from logitry.models.logistic.model import History, LogisticModel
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
    is_by_class = options.class_weight is not None
    class_factors = options.class_factors(schema, dataset.census) if is_by_class else None
    column_factors = options.column_factors(schema)
    design = Design.of(dataset, class_factors, options.fit_intercept)
    alpha = options.strength(design.rows.weight)

    factors, is_lasso = term_factors(schema, column_factors), bool(alpha and options.l1_ratio)
    stop = accuracy(design, options, is_lasso)
    if options.firth:
        fit = fit_firth(design, stop)
    elif alpha and is_lasso:
        lasso = Lasso.of(dataset, design, factors, options.standardize, stop)
        fit = lasso.fit(alpha, options.l1_ratio)
    else:
        ridge = np.zeros(len(design.inverse_scale))
        if alpha:
            ridge[1:] = alpha * factors * design.penalty_scale(options.standardize) ** 2
        objective = LogLoss(design.rows, design.n_scores, design.inverse_scale, ridge)
        fit = fit_smooth(dataset, design, objective, stop)

    coef, values = fit.solution.coef, fit.solution.values
    model = LogisticModel(
        schema=schema,
        census=dataset.census,
        aliased=tuple(np.flatnonzero(fit.aliased).tolist()),
        notices=dataset.notices + fit_notices(dataset, design, fit, alpha),
        coef=design.in_user_units(coef),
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
        history=History(np.array(values)),
    )
    if options.solver is None:
        return model
    model = descend(model, dataset, design, fit, options)
    return replace(model, n_passes=len(model.history.loss))


def term_factors(schema: Schema, column_factors: Floats | None) -> Floats:
    """Each term's penalty factor. One made of several columns takes the largest of theirs."""
    if column_factors is None:
        return np.ones(len(schema.terms))
    by_column, whole = dict(zip(schema.columns, column_factors, strict=True)), schema.whole_terms
    factors = [max(by_column[name] for name in term.columns) for term in whole]
    return np.repeat(factors, [len(term.places) for term in whole])


def fit_notices(
    dataset: Dataset, design: Design, fit: Fit, alpha: float | None
) -> tuple[Notice, ...]:
    notices, terms = [], dataset.schema.terms
    if fit.aliased.any():
        names = listing([terms[term] for term in np.flatnonzero(fit.aliased)])
        fate = "" if alpha else ", and given the coefficient 0"
        notices.append(Notice("info", f"Constant, or determined by earlier terms{fate}: {names}."))
    if fit.separating.any():
        cause = separation.describe(dataset, design, fit.separating, fit.runaway)
        firth = "`firth=True`, " if design.n_scores == 1 else ""
        if alpha == 0:
            raise SeparationError(
                f"{cause} Use {firth}a positive `alpha` or none at all, or drop the column."
            )
        prior = f"A weak prior, N(0, {separation.PRIOR_SD}²), keeps those terms alone finite"
        remedy = f"Consider {firth}a penalty (`alpha`), or merging or dropping them"
        notices.append(Notice("separation", f"{cause} {prior}. {remedy}."))
    if fit.solution.status is not Status.CONVERGED:
        iterations = counted(len(fit.solution.values) - 1, "iteration")
        remedy = "Raise `max_iter`, or add a penalty (`alpha`)."
        if fit.solution.status is Status.STALLED:
            remedy = (
                "Rounding hides any further gain: drop nearly identical columns, or set `alpha`."
            )
        notices.append(Notice("convergence", f"The fit did not converge in {iterations}. {remedy}"))
    return tuple(notices)
