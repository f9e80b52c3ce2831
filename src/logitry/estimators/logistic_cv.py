"""Whole paths of penalties, and the estimator that chooses among them."""

from __future__ import annotations

from itertools import count
from typing import Any, Literal, Self

from logitry import progress
from logitry.arrays import Floats
from logitry.errors import warn
from logitry.estimators.logistic import BaseLogistic, LogisticRegression
from logitry.models.logistic import LogisticOptions
from logitry.models.logistic.path import Path, Paths, check_alphas
from logitry.models.logistic.tuning import Tuning
from logitry.selection.penalty import Search, fit_cross_validated
from logitry.tables.records import Roles

# A stand-in, which says that there is a penalty. Each fit on a path puts its own in its place.
_ANY_ALPHA = 1.0
_FIT_OPTIONS = ("standardize", "penalty_factor", "fit_intercept", "class_weight", "tol", "max_iter")


def logistic_path(
    X: Any,
    y: Any = None,
    *,
    alphas: Any = 100,
    l1_ratio: float = 1.0,
    sample_weight: Any = None,
    offset: Any = None,
    standardize: bool = True,
    penalty_factor: Any = None,
    fit_intercept: bool = True,
    class_weight: Any = None,
    tol: float | None = None,
    max_iter: int = 1000,
    categorical: Any = None,
    missing: str = "error",
    formula: str | None = None,
) -> Path:
    """Fit at many alphas, for far less than the cost of as many fits.

    `alphas` is a list, whose order the path keeps, or how many to space evenly on a log scale,
    down from the least that keeps every term out. All else is as in `LogisticRegression`.
    """
    options = LogisticOptions(
        _ANY_ALPHA,
        l1_ratio,
        standardize=standardize,
        penalty_factor=penalty_factor,
        fit_intercept=fit_intercept,
        class_weight=class_weight,
        tol=tol,
        max_iter=max_iter,
    )
    wanted = check_alphas(alphas)
    reader = LogisticRegression(categorical=categorical, missing=missing, formula=formula)
    paths = Paths(reader._prepare(X, Roles(y, sample_weight, offset)), options)
    grid, done = paths.grid(wanted, l1_ratio), count(1)
    path = paths.follow(grid, l1_ratio, lambda: progress.report("Fitting", next(done), len(grid)))
    warn(path.notices)
    return path


class LogisticRegressionCV(BaseLogistic):
    """Logistic or softmax regression, with its penalty chosen by cross-validation.

    Each fold learns its scaling, imputation and levels from its own training rows. The model that
    is kept is `LogisticRegression(alpha_, l1_ratio=l1_ratio_)`, fitted on all the rows.

    Parameters
    ----------
    alphas
        How many to try, as in `logistic_path`, or a list of them.
    l1_ratio
        0 is ridge, 1 is the lasso. A list has each of its values tried.
    cv
        A number of folds, which are stratified, or made of whole groups if `fit` is given
        `groups`. Or else a scikit-learn splitter, or pairs of training and test rows.
    scoring
        "log_loss", "brier", "auc", "average_precision", "ks", "accuracy" or "f1".
    rule
        "best", or "1se" for the largest alpha whose score is within a standard error of the best.
    seed
        Shuffles the rows, where `cv` is a number.

    The other parameters are those of `LogisticRegression`.
    """

    def __init__(
        self,
        alphas: Any = 100,
        *,
        l1_ratio: Any = 1.0,
        cv: Any = 5,
        scoring: Any = "log_loss",
        rule: Literal["best", "1se"] = "best",
        seed: int = 0,
        standardize: bool = True,
        penalty_factor: Any = None,
        fit_intercept: bool = True,
        class_weight: Any = None,
        tol: float | None = None,
        max_iter: int = 1000,
        categorical: Any = None,
        missing: str = "error",
        formula: str | None = None,
        positive: Any = None,
    ) -> None:
        self.alphas = alphas
        self.l1_ratio = l1_ratio
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.seed = seed
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.categorical = categorical
        self.missing = missing
        self.formula = formula
        self.positive = positive

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
        groups: Any = None,
    ) -> Self:
        """All but X are values, or names of its columns. No group is split between folds."""
        options = LogisticOptions(
            _ANY_ALPHA, **{name: getattr(self, name) for name in _FIT_OPTIONS}
        )
        search = Search(self.alphas, self.l1_ratio, self.cv, self.scoring, self.rule, self.seed)
        dataset = self._prepare(X, Roles(y, sample_weight, offset, groups))
        return self._keep(fit_cross_validated(dataset, options, search))

    @property
    def alpha_(self) -> float:
        return float(self._model.alpha)

    @property
    def l1_ratio_(self) -> float:
        return float(self._model.l1_ratio)

    @property
    def tuning_(self) -> Tuning:
        """The curves of all the l1_ratios, and the paths of the terms that matter most."""
        tuning: Tuning = self._model.tuning
        return tuning

    @property
    def alphas_(self) -> Floats:
        """Those tried with the chosen l1_ratio, the largest first."""
        return self._of_chosen(self.tuning_.alphas)

    @property
    def scores_(self) -> Floats:
        """The mean held-out score at each of `alphas_`. A loss is not negated."""
        return self._of_chosen(self.tuning_.scores)

    @property
    def score_errors_(self) -> Floats:
        """The standard errors of `scores_`, from their spread over the folds."""
        return self._of_chosen(self.tuning_.errors)

    def _of_chosen(self, by_l1_ratio: Floats) -> Floats:
        row: Floats = by_l1_ratio[self.tuning_.row]
        return row
