"""Weighted products of columns, where BLAS has nothing to offer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from logitry.arrays import Floats, Ints
from logitry.kernels.compiler import kernel, read_only


@kernel(fastmath={"contract"})
def slot_products(
    slots: Ints, weights: Floats, numbers: Floats, by_slot: Floats, by_number: Floats
) -> None:
    """Add the upper triangle of slots × slots, and slots × numbers, for dummies held as slots."""
    for first in range(len(slots)):
        for second in range(first, len(slots)):
            for i in range(len(weights)):
                by_slot[slots[first, i], slots[second, i]] += weights[i]
    for i in range(len(weights)):
        for category in range(len(slots)):
            slot, weight = slots[category, i], weights[i]
            for j in range(numbers.shape[1]):
                by_number[slot, j] += weight * numbers[i, j]


@kernel(fastmath={"contract"})
def stored_powers(
    values: NDArray[Any], columns: Ints, row_starts: Ints, weights: Floats, out: Floats
) -> None:
    """Add each column's sums of w·x and of w·x² to its row of `out`, for a CSR matrix."""
    for i in range(len(weights)):
        weight = weights[i]
        for at in range(uint64(row_starts[i]), uint64(row_starts[i + 1])):
            j, weighted = uint64(columns[at]), weight * values[at]
            out[j, 0] += weighted
            out[j, 1] += weighted * values[at]


def weighted_columns(columns: Sequence[NDArray[Any]], coef: Floats) -> Floats:
    """coef[0] + Σ coef[1 + j]·columns[j], for columns that lie apart in memory."""
    total = np.full(len(columns[0]), coef[0])
    slopes = [*coef[1:].tolist(), 0.0, 0.0, 0.0]
    for j in range(0, len(columns), 4):
        some = [read_only(np.ascontiguousarray(each, np.float64)) for each in columns[j : j + 4]]
        _add_four(tuple((some * 4)[:4]), tuple(slopes[j : j + 4]), total)
    return total


@kernel(fastmath={"contract"})
def _add_four(columns: tuple[Floats, ...], slopes: tuple[float, ...], total: Floats) -> None:
    (a, b, c, d), (wa, wb, wc, wd) = columns, slopes
    for i in range(len(total)):
        total[i] += a[i] * wa + b[i] * wb + c[i] * wc + d[i] * wd
