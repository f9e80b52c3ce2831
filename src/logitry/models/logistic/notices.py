"""What the user is told of a fit: aliased terms, separated classes, or no convergence."""

from __future__ import annotations

import numpy as np

from logitry.arrays import Floats, Mask
from logitry.errors import Notice, SeparationError, counted, listing
from logitry.models.logistic.design import Design
from logitry.models.logistic.separation import PRIOR_SD, ClassRanges
from logitry.models.logistic.smooth import Fit
from logitry.solvers.objective import Solution, Status
from logitry.tables.dataset import Dataset

_TERMS_EXAMINED, _TERMS_DESCRIBED = 200, 4


def fit_notices(
    dataset: Dataset, design: Design, fit: Fit, alpha: float | None
) -> tuple[Notice, ...]:
    """The data set's, and then the fit's. Separation is an error if `alpha=0` forbade a prior."""
    notices = list(dataset.notices)
    if fit.aliased.any():
        names = listing([dataset.schema.terms[term] for term in np.flatnonzero(fit.aliased)])
        fate = "" if alpha else ", and given the coefficient 0"
        notices.append(Notice("info", f"Constant, or determined by earlier terms{fate}: {names}."))
    if fit.separating.any():
        cause = _separation(dataset, design, fit.separating, fit.runaway)
        firth = "`firth=True`, " if design.n_scores == 1 else ""
        if alpha == 0:
            raise SeparationError(
                f"{cause} Use {firth}a positive `alpha` or none at all, or drop the column."
            )
        prior = f"A weak prior, N(0, {PRIOR_SD}²), keeps those terms alone finite"
        remedy = f"Consider {firth}a penalty (`alpha`), or merging or dropping them"
        notices.append(Notice("separation", f"{cause} {prior}. {remedy}."))
    if fit.solution.status is not Status.CONVERGED:
        notices.append(_no_convergence(fit.solution))
    return tuple(notices)


def _no_convergence(solution: Solution) -> Notice:
    iterations = counted(len(solution.values) - 1, "iteration")
    remedy = "Raise `max_iter`, or add a penalty (`alpha`)."
    if solution.status is Status.STALLED:
        remedy = "Rounding hides any further gain: drop nearly identical columns, or set `alpha`."
    return Notice("convergence", f"The fit did not converge in {iterations}. {remedy}")


def _separation(dataset: Dataset, design: Design, separating: Mask, step: Floats | None) -> str:
    """A sentence or two that name the terms, and the classes where that can be told."""
    schema, terms = dataset.schema, np.flatnonzero(separating)
    names = [schema.terms[term] for term in terms]
    if len(terms) >= design.rows.count - 1:
        return (
            f"With {counted(len(terms), 'term')} ({listing(names, 3)}) and only "
            f"{counted(design.rows.count, 'row')}, the classes {listing(schema.classes)} can be "
            "separated perfectly, so the coefficients have no finite estimate."
        )
    ranges = ClassRanges.of(dataset, terms[:_TERMS_EXAMINED])
    cuts = ranges.cuts(design.has_intercept)
    causes = [
        _cause(names[at], cuts[at], ranges.low[:, at], ranges.high[:, at], schema.classes)
        for at in np.flatnonzero(~np.isnan(cuts))[:_TERMS_DESCRIBED]
    ]
    sides = "the classes" if causes else _sides(schema.classes, step)
    if len(names) == 1:
        opening = f"{names[0]!r} separates {sides}, so its coefficient has no finite estimate"
    else:
        opening = f"{listing(names)} separate {sides}, so they have no finite estimates"
    return f"{opening}: {'; '.join(causes)}." if causes else f"{opening}."


def _cause(name: str, cut: float, low: Floats, high: Floats, classes: tuple[object, ...]) -> str:
    is_above = (high > cut).any()
    absent = [classes[k] for k in np.flatnonzero(high <= cut if is_above else low >= cut)]
    rows = f"{name} {'>' if is_above else '<'} {cut:.6g}"
    if name.endswith("]") and is_above and (cut, high.max()) == (0, 1):
        rows = name  # a level's dummy reads better without its "> 0"
    return f"no row with {rows} is of class {' or '.join(map(repr, absent[:4]))}"


def _sides(classes: tuple[object, ...], step: Floats | None) -> str:
    """Classes whose coefficients run off together are not separated from each other."""
    if len(classes) == 2:
        return f"{classes[0]!r} from {classes[1]!r}"
    if step is not None:
        together = np.abs(step[:, None] - step).max(axis=2) < 1e-4 * np.abs(step).max()
        largest = together[together.sum(axis=1).argmax()]
        if 1 < largest.sum() < len(classes):
            apart = [classes[k] for k in np.flatnonzero(~largest)]
            return f"{listing(apart)} from the other classes"
    return f"the classes {listing(classes)}"
