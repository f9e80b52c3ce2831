"""A fitted model joined to its rows again, and what is assumed of how they were drawn."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from logitry.arrays import Floats
from logitry.errors import InputError, Notice, check_choice, counted
from logitry.inference import information, sandwich, validity
from logitry.inference.estimates import describe
from logitry.models.logistic import LogisticModel
from logitry.models.logistic.covariance import Covariance, Flaw, Method
from logitry.models.logistic.design import Design
from logitry.models.logistic.firth import FirthLoss
from logitry.models.logistic.objective import LogLoss
from logitry.models.logistic.separation import weak_prior
from logitry.solvers.objective import Point
from logitry.tables.dataset import Dataset, conform
from logitry.tables.records import Roles
from logitry.threads import serial_blas

_FEW_CLUSTERS = 30
# In standard errors, how far from the optimum the coefficients may be.
_NEAR_ENOUGH = 0.05


@dataclass(frozen=True, slots=True)
class Assumptions:
    """With `clustered`, the rows' `groups` are their clusters."""

    weights: Literal["counts", "sampling"] | None = None
    robust: bool = False
    clustered: bool = False

    def __post_init__(self) -> None:
        check_choice("weights", self.weights, ("counts", "sampling", None))
        check_choice("robust", self.robust, (True, False))


def reopened(model: LogisticModel, data: Any, roles: Roles) -> Dataset:
    """The rows of the fit. The labels are in the fit's target column, unless they are given."""
    if roles.y is None and model.schema.target is None:
        raise InputError("The labels are missing. Give `y`, as in the fit.")
    if roles.y is None:
        roles = roles._replace(y=model.schema.target)
    dataset = conform(model.schema, data, roles)
    return dataset.with_batches(dataset.batches.keep())


class Analysis:
    """What every kind of inference starts from. It refuses other rows than the fit saw.

    Its coefficients are in the solver's units, and each costly part is worked out once, if needed.
    """

    @serial_blas
    def __init__(self, model: LogisticModel, dataset: Dataset, assumed: Assumptions) -> None:
        self.model, self.dataset, self.assumed = model, dataset, assumed
        is_fitted = model.loss is not None
        if is_fitted:
            validity.check_census(model, dataset.census)
        if dataset.census.is_weighted and assumed.weights is None:
            raise InputError(
                'The rows are weighted, so say what the weights are: `weights="counts"` if each '
                'row stands for so many observations, or `weights="sampling"` if each is one.'
            )
        self.design = Design.of(dataset, model.class_factors, model.fit_intercept)
        self.objective = _objective(model, self.design)
        self.fit: Point = self.objective.at(self.design.in_solver_units(model.coef))
        self.loss = self.loss_of(self.fit)
        if is_fitted:
            validity.check_means(model, self.design)
            validity.check_loss(model, self.loss)

    def loss_of(self, point: Point) -> float:
        """The mean log loss, without any prior."""
        return point.value - float(np.vdot(point.coef * self.objective.ridge, point.coef)) / 2

    @property
    def is_sampled(self) -> bool:
        """Whether the weights make the likelihood that of other rows than were seen."""
        return self.assumed.weights == "sampling" or self.model.class_factors is not None

    @property
    def method(self) -> Method:
        if self.assumed.clustered:
            return "clustered"
        return "robust" if self.assumed.robust or self.is_sampled else "model-based"

    @property
    def sample_size(self) -> float:
        census = self.dataset.census
        return census.n_used if self.assumed.weights == "sampling" else census.sample_size

    @cached_property
    @serial_blas
    def obstacle(self) -> str | None:
        """Why no standard error, p-value or interval is valid, if none is."""
        if found := validity.obstacle(self.model):
            return found
        if self.model.firth and self.method != "model-based":
            return (
                "where events are rare, robust and clustered errors of Firth's estimates are far "
                "too small, and sampling or class weights need them. Fit without `firth`."
            )
        if self.inverse_hessian is None:
            return "some terms are so nearly collinear that rounding hides their errors. Drop one."
        distance = np.sqrt(2 * self.sample_size * abs(self._reached.value - self.optimum.value))
        if distance > _NEAR_ENOUGH:
            return (
                f"the fit stopped {distance:.2g} standard errors short of the optimum. Fit "
                "without `tol` and `solver`."
            )
        return None

    @cached_property
    def _reached(self) -> Point:
        """The fit, by the objective that it minimised."""
        return self.firth.at(self.fit.coef) if self.model.firth else self.fit

    @cached_property
    def optimum(self) -> Point:
        """One Newton step further: too little to show in a coefficient, but not in a small sum."""
        assert self.inverse_hessian is not None
        coef, value, gradient = self._reached
        step = -(self.inverse_hessian @ gradient.reshape(-1)).reshape(coef.shape)
        return Point(coef + step, value + float(np.vdot(gradient, step)) / 2, 0 * gradient)

    @property
    def firth(self) -> FirthLoss:
        return FirthLoss(self.objective, self.design.sample_size)

    @cached_property
    def inverse_hessian(self) -> Floats | None:
        return information.inverse_hessian(self.objective, self.fit.coef)

    @cached_property
    @serial_blas
    def covariance(self) -> Covariance | None:
        """None where there is an obstacle."""
        if self.obstacle:
            return None
        assert self.inverse_hessian is not None
        bread, objective, flaws = self.inverse_hessian, self.objective, dict(self._flaws_of_fit)
        plain = Covariance(
            matrix=bread / self.sample_size,
            centre=self.design.centre,
            inverse_scale=objective.inverse_scale,
            method=self.method,
            flawed=tuple(flaws.items()),
        )
        if self.method == "model-based":
            return plain
        if self.method == "robust":
            return replace(plain, matrix=bread @ self._row_spread() @ bread)
        spread, count = sandwich.cluster_spread(objective, self.optimum.coef, self.dataset)
        total = spread * self.sample_size**2
        for place in sandwich.lone_cluster_terms(self.model.schema, plain, total, count).tolist():
            flaws.setdefault(place, "one cluster")
        matrix = bread @ spread @ bread
        return replace(plain, matrix=matrix, df=count - 1, flawed=tuple(flaws.items()))

    def _row_spread(self) -> Floats:
        if self.assumed.weights == "sampling":
            return sandwich.row_spread(self.objective, self.fit.coef, None)
        factors, census = self.model.class_factors, self.dataset.census
        factors = np.ones(len(census.class_rows)) if factors is None else factors
        factors = factors * (census.weight / census.sample_size)
        return sandwich.row_spread(self.objective, self.fit.coef, factors)

    @cached_property
    def _flaws_of_fit(self) -> dict[int, Flaw]:
        return validity.flaws_of_fit(self.model, self.dataset)

    @property
    def flaws(self) -> dict[int, Flaw]:
        """The coefficients that have no valid error, by place, the intercept's being 0."""
        return dict(self.covariance.flawed) if self.covariance else self._flaws_of_fit

    @property
    def notices(self) -> tuple[Notice, ...]:
        df = self.covariance and self.covariance.df
        if not df or df + 1 >= _FEW_CLUSTERS:
            return ()
        message = (
            f"There are only {counted(df + 1, 'cluster')}. With under {_FEW_CLUSTERS}, clustered "
            "errors tend to be too small, so read p-values and intervals with care."
        )
        return (Notice("data", message),)

    @property
    def notes(self) -> tuple[str, ...]:
        """What every table of figures from these rows must say."""
        if self.covariance is None:
            return (f"{validity.WITHHELD}{self.obstacle}",)
        return (describe(self.covariance), *(notice.message for notice in self.notices))


def _objective(model: LogisticModel, design: Design) -> LogLoss:
    """As the fit solved it, but for any penalty that the user chose."""
    terms, ridge = np.arange(len(design.centre)), np.zeros(len(design.inverse_scale))
    if model.separating:
        ridge[1:] = weak_prior(design) * np.isin(terms, model.separating)
    objective = LogLoss(design.rows, design.n_scores, design.inverse_scale, ridge)
    return objective.without(np.isin(terms, model.aliased) & ~model.coef[:, 1:].any(axis=0))
