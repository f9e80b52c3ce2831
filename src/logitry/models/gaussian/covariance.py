"""From scatters to whitening matrices, whatever their rank. All is on the correlation scale.

A matrix W whitens a covariance Σ if W·Σ·Wᵀ = I, so that the squared Mahalanobis distance of d is
|W·d|².
"""

from __future__ import annotations

import os
import sys
from typing import Any, NamedTuple

import numpy as np

from logitry.arrays import Floats, Ints, Mask
from logitry.errors import InputError
from logitry.models.aliasing import ALIASED_SQUARE, SUSPECT_SQUARE, ordered_cholesky
from logitry.reductions.class_moments import ClassMoments

# The variance given to a direction that has none within the classes, as a share of that between
# them: so little that it decides alone, yet classes that it cannot tell apart keep seven digits.
FLOOR = 1e-9
# A spread that is under this share of a column's whole variance is only rounding.
ROUNDING = 1e-24
_LEAST_EIGENVALUE = 10 * ALIASED_SQUARE
# Partial sums in flight, the correlations, their factor and its inverse.
_COPIES = 8
_SMALLEST_HALF = 12  # below this, halving a matrix costs more in calls than it saves

NO_TERMS = np.empty(0, np.intp)


def require_memory(n_cells: int, what: str, remedy: str) -> None:
    """Refuse at once if matrices of so many cells, and the copies made of them, cannot fit."""
    if sys.platform != "win32":
        needed = 8 * _COPIES * n_cells
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        if needed > memory:
            raise InputError(
                f"{what} would take about {needed / 1e9:,.0f} GB, and this machine has "
                f"{memory / 1e9:,.0f} GB of memory. {remedy}"
            )


def reciprocal(values: Floats) -> Floats:
    """1/values, but 0 for 0."""
    return np.divide(1.0, values, out=np.zeros(values.shape), where=values > 0)


def rounding_noise(moments: ClassMoments) -> Floats:
    """For each term, the share of its variance that rounding may pass off as a dependency's.

    Sums over a level's rows add one equal weight after another, so their errors do not cancel.
    """
    mean = moments.shares @ moments.means
    is_dummy = abs(moments.total / moments.weights.sum() - mean * (1 - mean)) < 1e-9 * mean
    return np.where(is_dummy, SUSPECT_SQUARE, _LEAST_EIGENVALUE)


def whiten(
    scatter: Floats, most: int | None = None, noise: Floats | float = _LEAST_EIGENVALUE
) -> tuple[Ints, Floats]:
    """The first `most` columns that no earlier ones determine, and their lower whitening."""
    scales = reciprocal(np.sqrt(np.maximum(scatter.diagonal(), 0.0)))
    correlation = scatter * scales
    correlation *= scales[:, None]
    while True:
        kept, factor = ordered_cholesky(correlation, ALIASED_SQUARE)
        kept, inverse = kept[:most], _inverted(factor[:most, :most])
        # Rounding grows with the size of a dependency, which shows in its row of the inverse.
        suspects = kept[np.square(inverse) @ np.broadcast_to(noise, len(scatter))[kept] > 1]
        if not len(suspects):
            inverse *= scales[kept]
            return kept, inverse
        correlation[suspects[0], :] = correlation[:, suspects[0]] = 0.0


def whiten_if_regular(scatters: Floats, squares: Floats, noise: Floats) -> Floats | None:
    """For one scatter or a stack, unless any is near singular beside the terms' `squares`."""
    scales = reciprocal(np.sqrt(squares))
    try:
        factors: Any = np.linalg.cholesky(scatters * scales * scales[:, None])
    except np.linalg.LinAlgError:
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        inverses = _inverted(factors)
        is_regular = (np.square(inverses) @ noise).max(initial=0) < 1
    return np.multiply(inverses, scales, order="C") if is_regular else None


def _inverted(lower: Floats) -> Floats:
    """By halves, which is mostly matrix products, and needs no SciPy."""
    half = lower.shape[-1] // 2
    if half < _SMALLEST_HALF:
        # An upper triangle is not pivoted, so its zeros stay zeros.
        return np.asarray(np.linalg.inv(lower.mT).mT, np.float64)
    inverse = np.zeros(lower.shape)
    top = inverse[..., :half, :half] = _inverted(lower[..., :half, :half])
    bottom = inverse[..., half:, half:] = _inverted(lower[..., half:, half:])
    inverse[..., half:, :half] = -bottom @ (lower[..., half:, :half] @ top)
    return inverse


def shrunk(scatter: Floats, shrinkage: float) -> Floats:
    """Every correlation times 1 - shrinkage, and the variances as they were."""
    if not shrinkage:
        return scatter
    result = scatter * (1 - shrinkage)
    np.fill_diagonal(result, scatter.diagonal())
    return result


def oracle_shrinkage(squares: float, n_terms: int, degrees: float) -> float:
    """The OAS rule of Chen, Wiesel, Eldar and Hero, from the sum of the squared correlations."""
    excess = (degrees + 1) * (squares - n_terms)
    return min((squares + n_terms**2) / excess, 1.0) if excess > 0 else 1.0


def best_shrinkage(scatter: Floats, degrees: float) -> float:
    weights = reciprocal(scatter.diagonal())
    correlations = scatter * weights
    squares = float(np.einsum("ij,ji->", correlations, correlations))
    return oracle_shrinkage(squares, int(np.count_nonzero(weights)), degrees)


def is_flat(moments: ClassMoments) -> Mask:
    """Whether each term is constant within every class."""
    return moments.within <= ROUNDING * moments.between


class Pooled(NamedTuple):
    """The terms, sorted by what the pooled covariance makes of them."""

    regular: Ints
    whitening: Floats  # of the scatter among the regular terms
    floored: Ints  # each ends a direction that varies only between the classes
    floors: Floats  # floored × terms: those directions, in units of their floors
    aliased: Ints

    @classmethod
    def of(cls, moments: ClassMoments, scatter: Floats, n_rows: int | None) -> Pooled:
        """`scatter` is the pooled one, perhaps shrunk. If not, `n_rows` limits its rank."""
        spread, n_terms = moments.spread_of_means, len(scatter)
        has_room = not n_rows or n_rows - len(spread) >= n_terms
        noise = rounding_noise(moments)
        whitening = whiten_if_regular(scatter, moments.total, noise) if has_room else None
        if whitening is not None:
            return cls(np.arange(n_terms), whitening, NO_TERMS, np.empty((0, n_terms)), NO_TERMS)
        kept, _ = whiten(scatter + spread.T @ spread, n_rows and n_rows - 1, noise)
        free = kept[~is_flat(moments)[kept]]
        places, whitening = whiten(
            among(scatter, free), n_rows and n_rows - len(spread), noise[free]
        )
        regular = free[places]
        floored = np.setdiff1d(kept, regular)
        floors = np.zeros((len(floored), n_terms))
        floors[np.arange(len(floored)), floored] = 1.0
        floors[:, regular] = -scatter[np.ix_(floored, regular)] @ whitening.T @ whitening
        between = np.square(spread @ floors.T).sum(axis=0)
        is_real = between > np.square(floors) @ (noise * scatter.diagonal())
        floors = floors[is_real] / np.sqrt(FLOOR * between[is_real, None] / moments.weights.sum())
        aliased = np.setdiff1d(np.arange(n_terms), np.append(regular, floored[is_real]))
        return cls(regular, whitening, floored[is_real], floors, aliased)

    def completed(self, whitening: Floats) -> Floats:
        """From a whitening of the regular terms to one of all terms, with the floors below it."""
        if len(self.regular) == self.floors.shape[1]:
            return whitening
        rows = np.zeros((len(whitening), self.floors.shape[1]))
        rows[:, self.regular] = whitening
        return np.vstack([rows, self.floors])


def among(matrix: Floats, terms: Ints) -> Floats:
    return matrix if len(terms) == len(matrix) else matrix[np.ix_(terms, terms)]
