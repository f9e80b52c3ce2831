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
    rounding_noise,
    shrunk,
    whiten,
    whiten_if_regular,
)
from logitry.reductions.class_moments import ClassMoments
from logitry.tables.census import Census
from logitry.tables.schema import Schema
from logitry.threads import ordered_map

_TERMS_WORTH_THREADS = 100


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
        scatters = moments.scatter
        if options.shrinkage:
            scatters = np.stack([*map(shrunk, scatters, shrinkages)])
        own, _ = divisors(moments, options)
        # The most rank that each class's rows could give it.
        ranks = np.where(shrinkages > 0, np.inf, np.subtract(census.class_rows, 1))
        ranks[own == 0] = -1
        has_room = ranks.min() >= len(schema.terms)
        roots = None
        if has_room:
            roots = whiten_if_regular(scatters, moments.total, rounding_noise(moments))
        if roots is None:
            n_rows = None if options.shrinkage else census.n_used
            pooled = Pooled.of(moments, scatters.sum(axis=0), n_rows)
            roots, borrowed = _borrowing_roots(scatters, ranks, pooled, moments, options)
            found = degenerate(schema, pooled.aliased, pooled.floored)
            found["notices"] += _borrowing(schema, borrowed * bool(len(pooled.regular)), options)
        else:
            pooled, borrowed, found = None, np.zeros(len(own)), {"notices": ()}
        roots *= np.sqrt(own + borrowed)[:, None, None]
        return found | {
            "whitening": np.stack([*map(pooled.completed, roots)]) if pooled else roots,
            "constants": np.log(priors) + np.log(roots.diagonal(0, 1, 2)).sum(axis=1),
            "shrinkages": shrinkages,
            "borrowed": borrowed,
        }


def _borrowing_roots(
    scatters: Floats, ranks: Floats, pooled: Pooled, moments: ClassMoments, options: GaussianOptions
) -> tuple[Floats, Floats]:
    """Each class's whitening of the regular terms, and the rows that it had to borrow."""
    rank, least = len(pooled.regular), ROUNDING * moments.total[pooled.regular]
    noise, share = rounding_noise(moments)[pooled.regular], rank / divisors(moments, options)[1]

    def of_class(k: int) -> tuple[Floats, int]:
        scatter = among(scatters[k], pooled.regular)
        is_singular = ranks[k] < rank or (scatter.diagonal() <= least).any()
        if is_singular or (root := whiten_if_regular(scatter, scatter.diagonal(), noise)) is None:
            return _blended(scatter, share, pooled.whitening), max(rank, 1)
        return root, 0

    each = ordered_map if rank >= _TERMS_WORTH_THREADS else map
    roots, borrowed = zip(*each(of_class, range(len(scatters))), strict=True)
    return np.array(roots), np.array(borrowed, np.float64)


def _borrowing(schema: Schema, borrowed: Floats, options: GaussianOptions) -> tuple[Notice, ...]:
    if not borrowed.any():
        return ()
    classes = listing([schema.classes[k] for k in np.flatnonzero(borrowed)])
    remedy = "LDA" if options.shrinkage else 'LDA or `shrinkage="auto"`'
    message = (
        f"The covariance is singular in class {classes}, which borrowed {borrowed.max():,.0f} "
        f"rows' worth of the pooled one. Add rows, or use {remedy}."
    )
    return (Notice("data", message),)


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
