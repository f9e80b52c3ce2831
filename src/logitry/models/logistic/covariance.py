"""How uncertain a fit's coefficients are, in a form that a model file can keep."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from logitry.arrays import Floats
from logitry.models.classifier import check_shape

Method: TypeAlias = Literal["model-based", "robust", "clustered"]
Flaw: TypeAlias = Literal["aliased", "separating", "one cluster"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Covariance:
    """Of the flattened coefficients of z-scored terms, so a far origin costs it no digits."""

    matrix: Floats
    centre: Floats
    inverse_scale: Floats  # the intercept's first; 0 for a coefficient that is held at zero
    method: Method
    df: int | None = None  # of the t distribution, under clustering
    # The coefficients that have no valid error, where the intercept is 0 and the first term is 1.
    flawed: tuple[tuple[int, Flaw], ...] = ()

    @property
    def blocks(self) -> Floats:
        """Scores × (1 + terms) × scores × (1 + terms)."""
        width = len(self.inverse_scale)
        return self.matrix.reshape(len(self.matrix) // width, width, -1, width)

    def standardised(self, weights: Floats) -> Floats:
        """From weights on the model's coefficients (the last axis) to weights on these."""
        centred: Floats = weights - weights[..., :1] * np.append(0.0, self.centre)
        return centred * self.inverse_scale

    def variances(self, sums: Floats) -> Floats:
        """Of weighted sums of the model's coefficients, whose weights are shaped like those."""
        flat = self.standardised(sums).reshape(len(sums), len(self.matrix))
        return np.asarray(np.maximum(np.vecdot(flat @ self.matrix, flat), 0.0))

    def errors(self, scores: Floats) -> Floats:
        """The standard error of each coefficient of a weighted sum of the scores."""
        own = np.tensordot(scores, self.blocks, 1).transpose(0, 2, 1) @ scores
        variances = own.diagonal() * self.inverse_scale**2
        at_origin = self.standardised(np.eye(1, len(own))[0])
        variances[0] = at_origin @ own @ at_origin
        return np.sqrt(np.maximum(variances, 0.0))

    def check(self, n_scores: int, n_terms: int) -> None:
        size = n_scores * (1 + n_terms)
        check_shape("covariance.matrix", self.matrix, size, size)
        check_shape("covariance.centre", self.centre, n_terms)
        check_shape("covariance.inverse_scale", self.inverse_scale, 1 + n_terms)
        if not all(0 <= place <= n_terms for place, _ in self.flawed):
            raise ValueError("`covariance.flawed` names a term that the schema does not have")
        if self.df is not None and self.df < 1:
            raise ValueError("`covariance.df` is not positive")
