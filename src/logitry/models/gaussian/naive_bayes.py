"""Gaussian naive Bayes: a diagonal covariance for each class."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from logitry.arrays import Array, Floats, Mask
from logitry.blocks.block import Block
from logitry.blocks.by_class import Form
from logitry.blocks.distances import scaled_distances
from logitry.errors import Notice, listing
from logitry.models.classifier import check_shape
from logitry.models.gaussian.base import (
    GaussianModel,
    GaussianOptions,
    as_scores,
    degenerate,
    divisors,
)
from logitry.models.gaussian.covariance import FLOOR, ROUNDING, is_flat, reciprocal, require_memory
from logitry.reductions.class_moments import ClassMoments
from logitry.tables.census import Census
from logitry.tables.schema import Schema


@dataclass(frozen=True, kw_only=True, eq=False)
class NaiveBayesModel(GaussianModel):
    """Class k's logit is constants[k] - ½·Σⱼ (scales[k, j]·(xⱼ - means[k, j]))²."""

    kind = "naive-bayes"
    takes = ()

    scales: Floats  # classes × terms: 1/SD, and 0 for an aliased term
    constants: Floats

    def block_logits(self, block: Block) -> Array:
        distances = scaled_distances(block, self.means, self.scales)
        return as_scores(block.put(self.constants[:, None]) - 0.5 * distances)

    def dummy_slopes(self, terms: slice) -> Floats:
        """Scores × terms: what each adds by being 1 rather than 0."""
        return np.asarray(as_scores((self.means[:, terms] - 0.5) * self.scales[:, terms] ** 2))

    def variances(self) -> Floats:
        return reciprocal(self.scales) ** 2

    def check(self) -> None:
        super().check()
        check_shape("scales", self.scales, *self.means.shape)
        check_shape("constants", self.constants, len(self.means))

    @classmethod
    def form_for(cls, schema: Schema, census: Census, options: GaussianOptions) -> Form:
        n_classes, n_terms = len(schema.classes), len(schema.terms)
        what = f"The means and variances of {n_terms:,} terms in {n_classes:,} classes"
        require_memory(2 * n_classes * n_terms, what, "Use fewer columns, levels or classes.")
        return "diagonal"

    @classmethod
    def solve(
        cls,
        schema: Schema,
        census: Census,
        moments: ClassMoments,
        priors: Floats,
        options: GaussianOptions,
    ) -> dict[str, Any]:
        within, between, flat = moments.within, moments.between, is_flat(moments)
        own, pooled = divisors(moments, options)
        borrows = (moments.scatter <= ROUNDING * (within + between)) | (own == 0)[:, None]
        variances = (moments.scatter + borrows * (within / pooled)) / (own[:, None] + borrows)
        variances[:, flat] = FLOOR * between[flat] / moments.weights.sum()
        scales = reciprocal(np.sqrt(variances))
        is_constant = flat & (between == 0)
        constants = np.log(priors) + np.log(scales[:, ~is_constant]).sum(axis=1)
        fields = degenerate(schema, is_constant.nonzero()[0], (flat & ~is_constant).nonzero()[0])
        fields["notices"] += _borrowing(schema, borrows & ~flat)
        return {"scales": scales, "constants": constants, **fields}


def _borrowing(schema: Schema, borrows: Mask) -> tuple[Notice, ...]:
    if not borrows.any():
        return ()
    classes = listing([schema.classes[k] for k in np.flatnonzero(borrows.any(axis=1))])
    terms = listing([schema.terms[term] for term in np.flatnonzero(borrows.any(axis=0))])
    message = (
        f"Some columns ({terms}) do not vary within a class ({classes}), which borrowed one row's "
        "worth of the pooled variance there. Add rows of that class, or use LDA."
    )
    return (Notice("data", message),)
