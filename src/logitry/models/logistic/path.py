"""The coefficients at each of many alphas."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from logitry.arrays import Floats, Mask
from logitry.errors import InputError, Notice, counted
from logitry.models.logistic.design import Design
from logitry.models.logistic.fitting import term_factors
from logitry.models.logistic.lasso import Lasso
from logitry.models.logistic.notices import fit_notices
from logitry.models.logistic.options import LogisticOptions
from logitry.models.logistic.solving import accuracy
from logitry.solvers.objective import Status
from logitry.tables.columns import Label
from logitry.tables.dataset import Dataset
from logitry.threads import serial_blas


@dataclass(frozen=True, eq=False)
class Path:
    """`coefs[i]` and `intercepts[i]` are the `coef_` and `intercept_` of a fit at `alphas[i]`."""

    alphas: Floats
    l1_ratio: float
    coef: Floats = field(repr=False)  # alphas × scores × (1 + terms), in the user's units
    terms: tuple[str, ...] = field(repr=False)
    classes: tuple[Label, ...]
    converged: Mask = field(repr=False)
    n_passes: int = field(repr=False)
    notices: tuple[Notice, ...] = field(repr=False)

    @property
    def coefs(self) -> Floats:
        return self.coef[:, :, 1:]

    @property
    def intercepts(self) -> Floats:
        return self.coef[:, :, 0]

    @property
    def n_kept(self) -> Any:
        """How many terms are in the model at each alpha."""
        return self.coefs.any(axis=1).sum(axis=1)


def check_alphas(alphas: Any) -> int | Floats:
    """How many to choose, or the values themselves."""
    if isinstance(alphas, Integral) and not isinstance(alphas, bool) and int(alphas) >= 1:
        return int(alphas)
    try:
        values = np.array(alphas, np.float64)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.ndim != 1 or not len(values):
        raise InputError(f"`alphas` is {alphas!r}. Give how many to try, or a list of them.")
    if (wrong := values[~(np.isfinite(values) & (values > 0))]).size:
        raise InputError(f"`alphas` holds {wrong[0]}. Each must be finite, and above 0.")
    return values


class Paths:
    """What all the paths of one data set share. The options' `alpha` and `l1_ratio` are unused."""

    @serial_blas
    def __init__(self, dataset: Dataset, options: LogisticOptions) -> None:
        dataset.require_classes()
        schema, self._dataset = dataset.schema, dataset
        self.class_factors = options.class_factors(schema, dataset.census)
        factors = term_factors(schema, options.column_factors(schema))
        self.design = Design.of(dataset, self.class_factors, options.fit_intercept)
        stop = accuracy(self.design, options, is_lasso=True)
        self._lasso = Lasso.of(dataset, self.design, factors, options.standardize, stop)

    def grid(self, alphas: int | Floats, l1_ratio: float) -> Floats:
        """Even on a log scale, from where the first term enters to where little is left to fit."""
        if not isinstance(alphas, int):
            return alphas
        is_tall = self.design.sample_size > len(self.design.centre)
        largest = self._lasso.largest_alpha
        if not largest(1.0):
            return np.geomspace(1.0, 1e-4, alphas)  # any alpha gives the same model
        return np.geomspace(largest(l1_ratio), largest(1.0) * (1e-4 if is_tall else 1e-2), alphas)

    @serial_blas
    def follow(
        self, alphas: Floats, l1_ratio: float, on_each: Callable[[], None] = lambda: None
    ) -> Path:
        dataset, design, order = self._dataset, self.design, np.argsort(-alphas, kind="stable")
        coef = np.empty((len(alphas), design.n_scores, len(design.inverse_scale)))
        converged = np.empty(len(alphas), bool)
        solutions = self._lasso.solve(alphas[order].tolist(), l1_ratio)
        for place, solution in zip(order, solutions, strict=True):
            coef[place] = design.in_user_units(solution.coef)
            converged[place] = solution.status is Status.CONVERGED
            on_each()
        notices = fit_notices(dataset, design, self._lasso.null, alphas[0])
        if short := int((~converged).sum()):
            message = (
                f"The fit did not converge at {counted(short, 'alpha')}, the largest of them "
                f"{alphas[~converged].max():.3g}. Raise `max_iter`, or give larger `alphas`."
            )
            notices += (Notice("convergence", message),)
        terms, classes = dataset.schema.terms, dataset.schema.classes
        return Path(alphas, l1_ratio, coef, terms, classes, converged, design.rows.passes, notices)
