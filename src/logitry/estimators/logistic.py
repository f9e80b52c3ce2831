"""Logistic and softmax regression as a scikit-learn estimator."""

from __future__ import annotations

from dataclasses import fields
from typing import Any, Self

import numpy as np

from logitry.arrays import Floats, Ints
from logitry.estimators.inference import Inference
from logitry.models.logistic import History, LogisticModel, LogisticOptions, fit_logistic
from logitry.solvers.descent import GradientDescent
from logitry.tables.records import Roles

_OPTIONS = tuple(field.name for field in fields(LogisticOptions))


class BaseLogistic(Inference):
    """What a fitted logistic model shows, however its penalty was chosen."""

    model_type = LogisticModel

    @property
    def coef_(self) -> Floats:
        """In the columns' own units: one row for two classes, and otherwise one for each."""
        coef: Floats = self._model.coef[:, 1:]
        return coef

    @property
    def intercept_(self) -> Floats:
        intercept: Floats = self._model.coef[:, 0]
        return intercept

    @property
    def separating_(self) -> list[str]:
        """The terms that have no finite estimate, and so were given a weak prior."""
        return [self._model.schema.terms[term] for term in self._model.separating]

    @property
    def converged_(self) -> bool:
        return bool(self._model.converged)

    @property
    def history_(self) -> History:
        """`loss` by iteration, and after gradient descent `coef` too."""
        history: History = self._model.history
        return history

    @property
    def n_iter_(self) -> Ints:
        return np.array([max(len(self.history_.loss) - 1, 0)])

    @property
    def n_passes_(self) -> int:
        """How many times the fit read all the rows."""
        return int(self._model.n_passes)


class LogisticRegression(BaseLogistic):
    """Logistic regression for two classes, and softmax regression for more.

    It minimises the weighted mean log loss + alpha·(l1_ratio·‖b‖₁ + (1 - l1_ratio)/2·‖b‖²).

    Parameters
    ----------
    alpha
        The penalty's strength. None is maximum likelihood, with a weak prior on any term that
        separates the classes; 0 raises `SeparationError` instead.
    l1_ratio
        0 is ridge, 1 is the lasso.
    C
        Another way to write alpha = 1 / (C · the sum of the weights).
    standardize
        Whether b, in the penalty, are the coefficients of z-scored columns. `coef_` is always in
        the columns' own units.
    penalty_factor
        Multiplies the penalty: one for each input column, or a dict by name. 0 leaves it free.
    fit_intercept
        The intercept is never penalised.
    class_weight
        A dict by class, or "balanced".
    firth
        Firth's bias-reduced estimate, for two classes.
    solver
        None chooses the fastest for the data. A `GradientDescent` is for teaching.
    tol, max_iter
        The relative gap to the optimum at which to stop (None: 1e-10 or better), and the most
        iterations to get there.
    categorical
        Columns of numbers to read as categories, or a dict from a column to its reference level.
    missing
        "error", "impute" or "drop".
    formula
        The terms, such as "age + log(income) + race*smoke".
    positive
        The class that summaries, thresholds and reports treat as the event.
    """

    def __init__(
        self,
        alpha: float | None = None,
        *,
        l1_ratio: float = 0.0,
        C: float | None = None,
        standardize: bool = True,
        penalty_factor: Any = None,
        fit_intercept: bool = True,
        class_weight: Any = None,
        firth: bool = False,
        solver: GradientDescent | None = None,
        tol: float | None = None,
        max_iter: int = 1000,
        categorical: Any = None,
        missing: str = "error",
        formula: str | None = None,
        positive: Any = None,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.C = C
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.firth = firth
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.categorical = categorical
        self.missing = missing
        self.formula = formula
        self.positive = positive

    @staticmethod
    def _options_of(model: LogisticModel) -> dict[str, Any]:
        options = model.options()
        return {name: getattr(options, name) for name in _OPTIONS}

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> Self:
        """`y`, `sample_weight` and `offset` are values, or names of columns of X."""
        options = LogisticOptions(*[getattr(self, name) for name in _OPTIONS])
        dataset = self._prepare(X, Roles(y, sample_weight, offset))
        return self._keep(fit_logistic(dataset, options))
