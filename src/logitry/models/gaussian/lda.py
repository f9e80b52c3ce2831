"""Linear discriminant analysis: one covariance for all classes, so the logits are linear."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np

from logitry.arrays import Array, Floats, Ints
from logitry.blocks.block import Block
from logitry.blocks.by_class import Form
from logitry.errors import InputError, Notice
from logitry.models.classifier import Classifier, check_shape
from logitry.models.gaussian.base import (
    Evidence,
    GaussianModel,
    GaussianOptions,
    as_scores,
    counted_as_rows,
    degenerate,
    divisors,
)
from logitry.models.gaussian.covariance import (
    FLOOR,
    Pooled,
    best_shrinkage,
    is_flat,
    oracle_shrinkage,
    reciprocal,
    require_memory,
    shrunk,
)
from logitry.models.logistic import LogisticModel
from logitry.reductions.class_moments import ClassMoments
from logitry.tables.census import Census
from logitry.tables.schema import Schema
from logitry.threads import serial_blas


@dataclass(frozen=True, kw_only=True, eq=False)
class LdaModel(GaussianModel):
    kind = "lda"
    takes = ("shrinkage", "n_components")

    coef: Floats  # scores × (1 + terms); with three classes or more, it sums to zero over them
    shrinkage: float
    # Fisher's discriminants (components × terms), and each one's share of the classes' spread.
    axes: Floats
    explained: Floats

    def linear_form(self) -> Floats:
        return self.coef

    def block_logits(self, block: Block) -> Array:
        return block.times(self.coef[:, 1:]) + block.put(self.coef[:, :1])

    def project(self, block: Block) -> Array:
        """Components × rows: coordinates in which the classes' covariance is the identity."""
        return block.times(self.axes) - block.put(self.axes @ (self.priors @ self.means)[:, None])

    def to_logistic(self) -> LogisticModel:
        """The same logits. They do not minimise the log loss, so the model records none."""
        shared = {field.name: getattr(self, field.name) for field in fields(Classifier)}
        shares = self.moments.shares
        # Priors of its own weight the classes, as `class_weight` would.
        factors = None if self.options.priors is None else self.priors / shares
        return LogisticModel(
            **shared, coef=self.coef.copy(), means=shares @ self.means, class_factors=factors
        )

    def covariance(self) -> Floats:
        """Terms × terms, after any shrinking."""
        n_terms = self.means.shape[1]
        what = f"The covariance matrix of {n_terms:,} terms"
        require_memory(n_terms**2 // 2, what, "The model works without it.")
        moments = counted_as_rows(self.moments, self.census).multiplied_out()
        return shrunk(moments.scatter, self.shrinkage) / divisors(moments, self.options)[1]

    def check(self) -> None:
        super().check()
        n_terms = self.means.shape[1]
        check_shape("coef", self.coef, self.schema.n_scores, 1 + n_terms)
        check_shape("axes", self.axes, self.explained.size, n_terms)

    @classmethod
    def check_options(cls, options: GaussianOptions, schema: Schema) -> None:
        super().check_options(options, schema)
        most = min(len(schema.classes) - 1, len(schema.terms))
        if (options.n_components or 0) > most:
            raise InputError(
                f"`n_components` is {options.n_components}, but {len(schema.classes):,} classes "
                f"and {len(schema.terms):,} terms allow at most {most}. Lower it."
            )

    @classmethod
    def form_for(cls, schema: Schema, census: Census, options: GaussianOptions) -> Form:
        n_rows, n_terms = census.n_used, len(schema.terms)
        is_wide = n_rows < n_terms and options.shrinkage != 0
        require_memory(
            n_rows * n_terms if is_wide else n_terms**2,
            f"LDA's covariance of {n_terms:,} terms over {n_rows:,} rows",
            "Use logistic regression or naive Bayes, or fewer columns and levels.",
        )
        return "factor" if is_wide else "pooled"

    @classmethod
    @serial_blas
    def from_evidence(cls, evidence: Evidence, options: GaussianOptions) -> Self:
        moments = evidence.moments
        if moments.form == "factor":
            is_wide = evidence.census.n_used < moments.means.shape[1]
            if is_wide and _shrinkage(evidence.census, moments, options):
                moments = _orthogonalised(moments)
            else:
                cls.form_for(evidence.schema, evidence.census, replace(options, shrinkage=0))
                moments = moments.multiplied_out()
        return super().from_evidence(evidence._replace(moments=moments), options)

    @classmethod
    def solve(
        cls,
        schema: Schema,
        census: Census,
        moments: ClassMoments,
        priors: Floats,
        options: GaussianOptions,
    ) -> dict[str, Any]:
        invert = _invert_factor if moments.form == "factor" else _invert_pooled
        inverse = invert(moments, census, _shrinkage(census, moments, options), options)
        gaps = moments.means - moments.means[0]
        gaps -= priors @ gaps
        slopes = inverse.times(gaps)
        products = slopes @ gaps.T
        intercepts = np.log(priors) - products.diagonal() / 2 - slopes @ (priors @ moments.means)
        coef = np.column_stack([intercepts, slopes])
        count = options.n_components or min(len(priors) - 1, gaps.shape[1])
        axes, explained = discriminants(slopes, products, priors, count)
        found = degenerate(schema, inverse.aliased, inverse.floored)
        if inverse.shrinkage and options.shrinkage is None:
            message = (
                f"There are few rows for {gaps.shape[1]:,} terms, so the correlations were shrunk "
                f"by {inverse.shrinkage:.1%}. `shrinkage=0` forbids that."
            )
            found["notices"] += (Notice("info", message),)
        return found | {
            "coef": as_scores(coef - coef.mean(axis=0)),
            "shrinkage": inverse.shrinkage,
            "axes": axes,
            "explained": explained,
        }


def _shrinkage(census: Census, moments: ClassMoments, options: GaussianOptions) -> float | str:
    if options.shrinkage is not None:
        return options.shrinkage
    n_classes, n_terms = moments.means.shape
    # A constant column must change nothing, so it does not count.
    room = (census.sample_size - n_classes) / 2
    is_crowded = n_terms > room and np.count_nonzero(moments.total) > room
    return "auto" if is_crowded else 0.0


class _Inverse(NamedTuple):
    times: Callable[[Floats], Floats]  # rows·Σ⁻¹
    shrinkage: float
    aliased: Ints
    floored: Ints


def _invert_pooled(
    moments: ClassMoments, census: Census, wanted: float | str, options: GaussianOptions
) -> _Inverse:
    degrees = census.sample_size - len(moments.means)
    shrinkage = best_shrinkage(moments.scatter, degrees) if wanted == "auto" else float(wanted)
    scatter = shrunk(moments.scatter, shrinkage)
    pooled = Pooled.of(moments, scatter, None if shrinkage else census.n_used)
    root = pooled.completed(pooled.whitening * divisors(moments, options)[1] ** 0.5)
    return _Inverse(lambda rows: rows @ root.T @ root, shrinkage, pooled.aliased, pooled.floored)


def _precisions(moments: ClassMoments) -> Floats:
    """One over each term's scatter within the classes, or 0 where it has none."""
    return np.where(is_flat(moments), 0.0, reciprocal(moments.within))


def _orthogonalised(moments: ClassMoments) -> ClassMoments:
    """The same scatter, from a factor whose rows are orthogonal on the correlation scale.

    They are then the correlations' eigenvectors, and no longer rows of the data.
    """
    standard = moments.scatter * np.sqrt(_precisions(moments))
    values, vectors = np.linalg.eigh(standard @ standard.T)
    del standard
    return replace(moments, scatter=vectors[:, values > 1e-13 * values[-1]].T @ moments.scatter)


def _invert_factor(
    moments: ClassMoments, census: Census, wanted: float | str, options: GaussianOptions
) -> _Inverse:
    """Woodbury's identity, with a factor that is orthogonalised."""
    factor, precisions, between = moments.scatter, _precisions(moments), moments.between
    values = np.einsum("ij,ij,j->i", factor, factor, precisions)
    degrees, divisor = census.sample_size - len(moments.means), divisors(moments, options)[1]
    best = oracle_shrinkage(float(values @ values), int(np.count_nonzero(precisions)), degrees)
    shrinkage = best if wanted == "auto" else float(wanted)
    damping = (1 - shrinkage) / (shrinkage + (1 - shrinkage) * values)
    floors = (precisions == 0) * reciprocal(FLOOR * between / moments.weights.sum())

    def times(rows: Floats) -> Floats:
        rest = rows - ((rows * precisions) @ factor.T * damping) @ factor
        return np.asarray(rest * precisions * (divisor / shrinkage) + rows * floors)

    return _Inverse(times, shrinkage, np.flatnonzero(precisions + floors == 0), floors.nonzero()[0])


def discriminants(
    slopes: Floats, products: Floats, priors: Floats, count: int
) -> tuple[Floats, Floats]:
    """The principal axes of the whitened class means, from their Gram matrix `products`."""
    roots = np.sqrt(priors)
    values, vectors = np.linalg.eigh(products * roots * roots[:, None])
    values = np.where(values > 1e-14 * values[-1], values, 0.0)
    spreads, vectors = values[::-1][:count], vectors[:, ::-1][:, :count].T
    # An axis's sign is arbitrary, so it is chosen to put the first class on the negative side.
    vectors = vectors * np.where(vectors[:, :1] > 0, -roots, roots)
    axes = reciprocal(np.sqrt(spreads))[:, None] * vectors @ slopes
    return axes, spreads / (values.sum() or 1.0)
