"""The rows as a solver sees them: weighted by class, and z-scored without a copy."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from logitry.arrays import Floats, Ints, namespace
from logitry.blocks.batch import Batch
from logitry.blocks.levels import WidestCategory
from logitry.errors import InputError
from logitry.reductions.moments import Moments
from logitry.tables.dataset import Dataset
from logitry.tables.table import Table, merged

U = TypeVar("U")

# Squares of anything beyond would overflow or vanish.
_SMALLEST, _LARGEST = 1e-140, 1e140
# With fewer, a category gains nothing by being treated apart.
_FEWEST_LEVELS = 200


@dataclass(eq=False, slots=True)
class Rows:
    """Centred batches, which count the passes made over them."""

    batches: Table[Batch]
    count: int  # of those that have weight
    weight: float
    # Rough nanoseconds for a pair of products with a vector, and for one Gram matrix.
    product_cost: float
    gram_cost: float
    levels: WidestCategory | None = None
    passes: int = 1

    def fold(self, work: Callable[[Batch], U], merge: Callable[[U, U], U] = merged) -> U:
        self.passes += 1
        return self.batches.fold(work, merge)


@dataclass(frozen=True, eq=False, slots=True)
class Design:
    """Solvers work on the coefficients of (x - centre) / scale, the intercept first."""

    rows: Rows
    moments: Moments
    class_weights: Floats
    centre: Floats
    scale: Floats
    # 1 / scale after a 1 for the intercept, but 0 for whatever must keep a zero coefficient.
    inverse_scale: Floats

    @classmethod
    def of(cls, dataset: Dataset, class_factors: Floats | None, fit_intercept: bool) -> Design:
        """Takes one pass."""
        batches = weighted_by_class(dataset.batches, class_factors)
        fold = dataset.fold if class_factors is None else batches.fold
        moments, costs = fold(_first_look, merged_pairs)
        class_weights = np.array(dataset.census.class_weights)
        if class_factors is not None:
            class_weights *= class_factors
        sd = moments.sd
        # Without an intercept, centring would change the model, and a constant can stand in.
        centre = moments.mean if fit_intercept else np.zeros_like(sd)
        scale = sd if fit_intercept else np.hypot(sd, moments.mean)
        inverse_scale = np.append(float(fit_intercept), _inverted(dataset, moments, centre, scale))
        batches = batches.map(partial(_centred, centre, scale))
        if not dataset.encoder.compiled:  # kernels centre as they read, but NumPy needs a copy
            batches = batches.keep()
        rows = Rows(batches, dataset.census.n_used, moments.weight, *costs.tolist())
        if len(centre) > _FEWEST_LEVELS and dataset.schema.categories:
            rows.levels = batches.fold(lambda batch: WidestCategory.of(batch.block), lambda a, _: a)
        return cls(rows, moments, class_weights, centre, scale, inverse_scale)

    def raw(self, dataset: Dataset, class_factors: Floats | None) -> Design:
        """The same rows, neither centred nor scaled."""
        batches = weighted_by_class(dataset.batches, class_factors)
        rows = replace(self.rows, batches=batches, levels=None)
        zeros, used = np.zeros_like(self.centre), np.sign(self.inverse_scale)
        return Design(rows, self.moments, self.class_weights, zeros, zeros + 1, used)

    def select(self, terms: Ints, rows: Rows) -> Design:
        """For some of the terms, given rows that hold only those."""
        return Design(
            rows,
            self.moments.select(terms),
            self.class_weights,
            self.centre[terms],
            self.scale[terms],
            self.inverse_scale[np.append(0, terms + 1)],
        )

    @property
    def n_scores(self) -> int:
        return 1 if len(self.class_weights) == 2 else len(self.class_weights)

    @property
    def has_intercept(self) -> bool:
        return bool(self.inverse_scale[0])

    @property
    def sample_size(self) -> float:
        """The sum of the weights, once any that average under 1 are scaled up to average 1."""
        return max(self.rows.weight, self.rows.count)

    @property
    def farthest(self) -> Floats:
        """How far each term's most extreme value lies from its centre, in solver units."""
        distance = np.maximum(self.moments.high - self.centre, self.centre - self.moments.low)
        return distance * self.inverse_scale[1:]

    def in_user_units(self, coef: Floats) -> Floats:
        """Works on the last axis, so on a whole path too."""
        coef = coef * self.inverse_scale
        coef[..., 0] -= coef[..., 1:] @ self.centre
        return coef

    def in_solver_units(self, coef: Floats) -> Floats:
        intercept = coef[..., :1] + coef[..., 1:] @ self.centre[:, None]
        return np.concatenate([intercept, coef[..., 1:] * self.scale], axis=-1)

    def penalty_scale(self, standardize: bool) -> Floats:
        """What turns each term's coefficient, in solver units, into the one that is penalised."""
        return self.inverse_scale[1:] * (self.moments.sd if standardize else 1.0)


def merged_pairs(left: tuple[Any, Any], right: tuple[Any, Any]) -> tuple[Any, Any]:
    """The merge for work that gives two reductions at once."""
    return merged(left[0], right[0]), merged(left[1], right[1])


def weighted_by_class(batches: Table[Batch], factors: Floats | None) -> Table[Batch]:
    return batches if factors is None else batches.map(partial(_weighted_by_class, factors))


def _weighted_by_class(factors: Floats, batch: Batch) -> Batch:
    return batch.scaled(namespace(batch.labels).take(batch.block.put(factors), batch.labels))


def _first_look(batch: Batch) -> tuple[Moments, Any]:
    return Moments.of(batch), np.array(batch.block.costs)


def _centred(centre: Floats, spread: Floats, batch: Batch) -> Batch:
    return batch.with_block(batch.block.centred(centre, spread))


def _inverted(dataset: Dataset, moments: Moments, centre: Floats, scale: Floats) -> Floats:
    if ((scale > _SMALLEST) & (scale < _LARGEST)).all():
        return 1 / scale
    if not np.isfinite(scale).all():
        dataset.refuse_non_finite()
    varies = (moments.low != centre) | (moments.high != centre)
    if (extreme := varies & ~((scale > _SMALLEST) & (scale < _LARGEST))).any():
        term = int(extreme.argmax())
        raise InputError(
            f"Column {dataset.schema.terms[term]!r} runs from {moments.low[term]:.3g} to "
            f"{moments.high[term]:.3g}. Its spread must lie between {_SMALLEST:g} and "
            f"{_LARGEST:g}: check the values, or change their unit."
        )
    return varies / np.where(varies, scale, 1.0)
