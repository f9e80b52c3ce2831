"""Each column's weighted sums and range, in one trip through memory.

`out` has four rows: the sums of w·d and of w·d², where d is a value less its column's `origin`,
then the lowest and highest values. Rows without weight count in the sums, so that a NaN in one
shows, but not in the range.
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


@kernel(fastmath={"contract"})
def summarise_rows(
    x: NDArray[Any], stride: int, weights: Floats, origin: Floats, out: Floats
) -> None:
    """Cell (i, j) is x[i * stride + j]. Two rows share each load and store of the totals."""
    last = len(weights) - 1
    for i in range(0, len(weights), 2):
        a, b = uint64(i * stride), uint64(min(i + 1, last) * stride)
        wa, wb = weights[i], weights[i + 1] if i < last else 0.0
        for ahead in range(0, 2 * stride if stride < LONG_ROW else 0, LINE_BYTES // x.itemsize):
            prefetch(x, i * stride + CELLS_AHEAD + ahead)
        for j in range(uint64(len(origin))):
            da, db = x[a + j] - origin[j], x[b + j] - origin[j]
            out[0, j] += wa * da + wb * db
            out[1, j] += wa * da * da + wb * db * db
            xa, xb = x[a + j] if wa > 0 else origin[j], x[b + j] if wb > 0 else origin[j]
            out[2, j] = min(out[2, j], min(xa, xb))
            out[3, j] = max(out[3, j], max(xa, xb))


@kernel(fastmath=REORDERED)
def summarise_columns(
    x: NDArray[Any], stride: int, weights: Floats, origin: Floats, out: Floats, lanes: Floats
) -> None:
    """Cell (i, j) is x[j * stride + i]. `lanes` holds running ranges, which then vectorise."""
    width = lanes.shape[1]
    for j in range(len(origin)):
        first, linear, square = origin[j], 0.0, 0.0
        for i in range(width):
            lanes[0, i] = lanes[1, i] = first
        for start in range(0, len(weights), width):
            a, row = uint64(j * stride + start), uint64(start)
            for i in range(uint64(min(width, len(weights) - start))):
                value, weight = x[a + i], weights[row + i]
                gap = centred(value, first)
                linear += weight * gap
                square += weight * gap * gap
                counted = value if weight > 0 else first
                lanes[0, i], lanes[1, i] = min(lanes[0, i], counted), max(lanes[1, i], counted)
        out[0, j], out[1, j] = linear, square
        for i in range(width):
            out[2, j], out[3, j] = min(out[2, j], lanes[0, i]), max(out[3, j], lanes[1, i])


@kernel()
def summarise_stored(
    values: NDArray[Any], columns: Ints, row_starts: Ints, weights: Floats, out: Floats
) -> None:
    """The same over a CSR matrix's stored values, with a row of `out` to a column.

    The origin is the column's first value. It comes after the four totals, and then the weight
    and the number of the values seen.
    """
    last = uint64(max(len(columns) - 1, 0))
    for i in range(len(weights)):
        weight = weights[i]
        for at in range(uint64(row_starts[i]), uint64(row_starts[i + 1])):
            prefetch(out, uint64(columns[min(at + uint64(48), last)]) * uint64(8))
            j, value = uint64(columns[at]), values[at]
            if weight == 0:
                out[j, 0] += 0.0 * value
                continue
            if out[j, 6] == 0:
                out[j, 2] = out[j, 3] = out[j, 4] = value
            gap = value - out[j, 4]
            out[j, 0] += weight * gap
            out[j, 1] += weight * gap * gap
            out[j, 2], out[j, 3] = min(out[j, 2], value), max(out[j, 3], value)
            out[j, 5] += weight
            out[j, 6] += 1
