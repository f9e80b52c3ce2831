"""Quadratic discriminant analysis: a full covariance for each class."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from logitry.arrays import Array, Floats
from logitry.blocks.block import Block
from logitry.blocks.by_class import Form
from logitry.blocks.distances import whitened_distances
from logitry.errors import InputError, Notice, listing
from logitry.models.classifier import check_shape
from logitry.models.gaussian.base import (
    GaussianModel,
    GaussianOptions,
    as_scores,
    counted_as_rows,
    degenerate,
    divisors,
)
from logitry.models.gaussian.covariance import (
    ROUNDING,
    Pooled,
    among,
    best_shrinkage,
    require_memory,
    shrunk,
    whiten,
)
from logitry.reductions.class_moments import ClassMoments
from logitry.tables.census import Census
from logitry.tables.schema import Schema


@dataclass(frozen=True, kw_only=True, eq=False)
class QdaModel(GaussianModel):
    """Class k's logit is constants[k] - ½·|whitening[k]·(x - means[k])|²."""

    kind = "qda"
    takes = ("shrinkage",)

    whitening: Floats  # classes × rank × terms, with zeros for an aliased term
    constants: Floats
    shrinkages: Floats
    borrowed: Floats  # each class's rows' worth of the pooled covariance

    def block_logits(self, block: Block) -> Array:
        distances = whitened_distances(block, self.means, self.whitening)
        return as_scores(block.put(self.constants[:, None]) - 0.5 * distances)

    def covariances(self) -> Floats:
        """Classes × terms × terms, after any shrinking and borrowing."""
        moments = counted_as_rows(self.moments, self.census)
        own, pooled = divisors(moments, self.options)
        scatters = np.stack([*map(shrunk, moments.scatter, self.shrinkages)])
        scatters += self.borrowed[:, None, None] * scatters.sum(axis=0) / pooled
        covariances: Floats = scatters / (own + self.borrowed)[:, None, None]
        return covariances

    def check(self) -> None:
        super().check()
        n_classes, n_terms = self.means.shape
        check_shape("whitening", self.whitening, n_classes, *self.whitening.shape[1:2], n_terms)
        for name in ("constants", "shrinkages", "borrowed"):
            check_shape(name, getattr(self, name), n_classes)

    @classmethod
    def form_for(cls, schema: Schema, census: Census, options: GaussianOptions) -> Form:
        n_classes, n_terms = len(schema.classes), len(schema.terms)
        require_memory(
            n_classes * n_terms**2,
            f"QDA's {n_classes:,} covariance matrices of {n_terms:,} terms",
            "Use LDA or naive Bayes, or fewer columns and levels.",
        )
        return "separate"

    @classmethod
    def solve(
        cls,
        schema: Schema,
        census: Census,
        moments: ClassMoments,
        priors: Floats,
        options: GaussianOptions,
    ) -> dict[str, Any]:
        if options.shrinkage == "auto":
            shrinkages = np.array([*map(best_shrinkage, moments.scatter, moments.weights - 1)])
        else:
            shrinkages = np.full(len(priors), float(options.shrinkage or 0))
        scatters = [*map(shrunk, moments.scatter, shrinkages)]
        total = sum(scatters[1:], scatters[0])
        pooled = Pooled.of(moments, total, None if options.shrinkage else census.n_used)
        regular, (own, shared) = pooled.regular, divisors(moments, options)
        rank, least = len(regular), ROUNDING * (moments.within + moments.between)[regular]
        whitening = np.empty((len(priors), rank + len(pooled.floored), len(total)))
        constants, borrowed = np.log(priors), np.zeros(len(priors))
        for k, scatter in enumerate(among(each, regular) for each in scatters):
            is_short = own[k] == 0 or (census.class_rows[k] <= rank and not shrinkages[k])
            root = None if is_short or (scatter.diagonal() <= least).any() else whiten(scatter)[1]
            if root is None or len(root) < rank:
                borrowed[k] = max(rank, 1)
                root = _blended(scatter, rank / shared, pooled.whitening)
            root *= np.sqrt(own[k] + borrowed[k])
            whitening[k] = pooled.completed(root)
            constants[k] += np.log(root.diagonal()).sum()
        fields = degenerate(schema, pooled.aliased, pooled.floored)
        if rank and borrowed.any():
            message = (
                f"The covariance of {listing([schema.classes[k] for k in borrowed.nonzero()[0]])} "
                f"is singular, so it borrowed {rank:,} rows' worth of the pooled one. Add rows, "
                "or use LDA" + ("." if options.shrinkage else ' or `shrinkage="auto"`.')
            )
            fields["notices"] += (Notice("data", message),)
        return fields | {
            "whitening": whitening,
            "constants": constants,
            "shrinkages": shrinkages,
            "borrowed": borrowed,
        }


def _blended(scatter: Floats, share: float, root: Floats) -> Floats:
    """Whitens scatter + share·pooled, where `root` whitens the pooled scatter."""
    relative = root @ scatter @ root.T
    relative.flat[:: len(root) + 1] += share
    kept, further = whiten(relative)
    if len(kept) < len(root):
        raise InputError(
            'The columns are too nearly collinear for QDA. Drop some, or use `shrinkage="auto"`.'
        )
    return further @ root
