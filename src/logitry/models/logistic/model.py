"""A fitted logistic or softmax regression."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from logitry.arrays import Array, Floats
from logitry.blocks.block import Block
from logitry.models.classifier import Classifier, check_shape
from logitry.models.logistic.covariance import Covariance
from logitry.models.logistic.options import LogisticOptions
from logitry.models.logistic.tuning import Tuning


@dataclass(frozen=True, eq=False)
class History:
    """The objective at the start and after each iteration on all the rows.

    Gradient descent also keeps `coef`: steps × scores × (1 + terms), the intercept first.
    """

    loss: Floats = field(default_factory=lambda: np.empty(0))
    coef: Floats | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class LogisticModel(Classifier):
    kind: ClassVar[str] = "logistic"

    coef: Floats  # scores × (1 + terms), intercept first, in the user's units
    means: Floats  # of the terms in training

    # The objective, with `C` and `class_weight` worked out.
    alpha: float | None = None
    l1_ratio: float = 0.0
    standardize: bool = True
    penalty_factor: Floats | None = None  # by input column
    fit_intercept: bool = True
    class_factors: Floats | None = None
    firth: bool = False
    separating: tuple[int, ...] = ()  # the terms that got the weak prior

    # The mean log loss in training, or None where the coefficients were not fitted to it.
    loss: float | None = None
    converged: bool = True
    n_passes: int = 0
    history: History = field(default_factory=History)
    covariance: Covariance | None = None  # a summary attaches it
    tuning: Tuning | None = None  # where cross-validation chose the penalty

    def block_logits(self, block: Block) -> Array:
        return block.affine(self.coef)

    def linear_form(self) -> Floats:
        return self.coef

    @property
    def assumed_shares(self) -> Floats:
        shares = super().assumed_shares * (1 if self.class_factors is None else self.class_factors)
        return shares / float(shares.sum())

    def options(self) -> LogisticOptions:
        """The options that would fit the same objective again."""
        by_class = None
        if self.class_factors is not None:
            by_class = dict(zip(self.schema.classes, self.class_factors.tolist(), strict=True))
        return LogisticOptions(
            self.alpha,
            self.l1_ratio,
            standardize=self.standardize,
            penalty_factor=None if self.penalty_factor is None else self.penalty_factor.tolist(),
            fit_intercept=self.fit_intercept,
            class_weight=by_class,
            firth=self.firth,
        )

    def check(self) -> None:
        schema, n_terms = self.schema, len(self.schema.terms)
        check_shape("coef", self.coef, schema.n_scores, 1 + n_terms)
        check_shape("means", self.means, n_terms)
        if self.penalty_factor is not None:
            check_shape("penalty_factor", self.penalty_factor, len(schema.columns))
        if self.class_factors is not None:
            check_shape("class_factors", self.class_factors, len(schema.classes))
        if not (np.isfinite(self.coef).all() and np.isfinite(self.means).all()):
            raise ValueError("`coef` or `means` holds a value that is not finite")
        if not all(0 <= term < n_terms for term in self.separating):
            raise ValueError("`separating` names a term that the schema does not have")
        if self.covariance is not None:
            self.covariance.check(schema.n_scores, n_terms)
        if self.tuning:
            self.tuning.check(schema.n_scores, n_terms)
        self.options()
