"""Weighted products of columns, where BLAS has nothing to offer."""

from typing import Any

from numpy import uint64
from numpy.typing import NDArray

from logitry.arrays import Floats, Ints
from logitry.kernels.compiler import kernel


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
