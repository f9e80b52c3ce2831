"""Sums and residuals by class. Cell (i, j) is x[i * stride + j] by rows, else x[j * stride + i].

Sums are of w·d and w·d², where d is a value less its class's `origins`. Rows without weight count
too, so that a NaN in one shows.
"""

from typing import Any

from numpy import uint64
from numpy.typing import NDArray

from logitry.arrays import Floats, Ints
from logitry.kernels.compiler import (
    CELLS_AHEAD,
    LINE_BYTES,
    LONG_ROW,
    REORDERED,
    centred,
    kernel,
    prefetch,
)


@kernel()
def find_heaviest(labels: Ints, weights: Floats, rows: Ints, most: Floats) -> None:
    """For each class: its first row of the greatest weight, and that weight."""
    for i in range(len(labels)):
        k = uint64(labels[i])
        if weights[i] > most[k]:
            rows[k], most[k] = i, weights[i]


@kernel(fastmath={"contract"})
def sum_rows(
    x: NDArray[Any], stride: int, labels: Ints, weights: Floats, origins: Floats, out: Floats
) -> None:
    for i in range(len(labels)):
        a, k, weight = uint64(i * stride), uint64(labels[i]), weights[i]
        for ahead in range(0, stride if stride < LONG_ROW else 0, LINE_BYTES // x.itemsize):
            prefetch(x, i * stride + CELLS_AHEAD + ahead)
        for j in range(uint64(origins.shape[1])):
            gap = x[a + j] - origins[k, j]
            out[0, k, j] += weight * gap
            out[1, k, j] += weight * gap * gap


@kernel(fastmath=REORDERED)
def sum_columns(
    x: NDArray[Any],
    stride: int,
    order: Ints,
    bounds: Ints,
    weights: Floats,
    origins: Floats,
    out: Floats,
) -> None:
    """Class k has the rows order[bounds[k]:bounds[k + 1]], and `weights` is in that order too."""
    for j in range(origins.shape[1]):
        a = uint64(j * stride)
        for k in range(len(origins)):
            origin, linear, square = origins[k, j], 0.0, 0.0
            for i in range(uint64(bounds[k]), uint64(bounds[k + 1])):
                gap = centred(x[a + uint64(order[i])], origin)
                linear += weights[i] * gap
                square += weights[i] * gap * gap
            out[0, k, j], out[1, k, j] = linear, square


@kernel()
def gather_residuals(
    x: NDArray[Any],
    stride: int,
    by_rows: bool,
    rows: Ints,
    labels: Ints,
    roots: Floats,
    means: Floats,
    out: Floats,
) -> None:
    """Fill `out`, which lies as x does, with root·(row - its class's mean) for the given rows."""
    n_terms = means.shape[1]
    if by_rows:
        for i in range(len(rows)):
            a, k, root = uint64(rows[i] * stride), uint64(labels[i]), roots[i]
            for ahead in range(0, n_terms if n_terms < LONG_ROW else 0, LINE_BYTES // x.itemsize):
                prefetch(x, rows[min(i + 8, len(rows) - 1)] * stride + ahead)
            for j in range(uint64(n_terms)):
                out[i, j] = (x[a + j] - means[k, j]) * root
    else:
        for column in range(n_terms):
            a = uint64(column * stride)
            for row in range(uint64(len(rows))):
                gap = x[a + uint64(rows[row])] - means[uint64(labels[row]), column]
                out[column, row] = gap * roots[row]
