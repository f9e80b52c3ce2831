"""Products of a few rows with a cached tile. On such thin shapes BLAS runs at half this speed.

Both keep three rows of `thin` and four of `tile` in registers, so those counts must divide theirs.
"""

from typing import Any

from numpy import uint64
from numpy.typing import NDArray

from logitry.arrays import Floats
from logitry.kernels.compiler import REORDERED, centred, kernel


@kernel(fastmath=REORDERED)
def add_dots(thin: Floats, tile: Floats, out: Floats) -> None:
    """out += thin · tileᵀ."""
    for k in range(0, len(thin), 3):
        for i in range(0, len(tile), 4):
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = 0.0
            for j in range(uint64(tile.shape[1])):
                x0, x1, x2, x3 = tile[i, j], tile[i + 1, j], tile[i + 2, j], tile[i + 3, j]
                a, b, c = thin[k, j], thin[k + 1, j], thin[k + 2, j]
                a0, a1, a2, a3 = a0 + a * x0, a1 + a * x1, a2 + a * x2, a3 + a * x3
                b0, b1, b2, b3 = b0 + b * x0, b1 + b * x1, b2 + b * x2, b3 + b * x3
                c0, c1, c2, c3 = c0 + c * x0, c1 + c * x1, c2 + c * x2, c3 + c * x3
            for row, sums in enumerate(((a0, a1, a2, a3), (b0, b1, b2, b3), (c0, c1, c2, c3))):
                for column in range(4):
                    out[k + row, i + column] += sums[column]


@kernel(fastmath=REORDERED)
def add_combinations(thin: Floats, tile: Floats, out: Floats) -> None:
    """out += thin · tile."""
    for k in range(0, len(thin), 3):
        for i in range(0, len(tile), 4):
            a0, a1, a2, a3 = thin[k, i], thin[k, i + 1], thin[k, i + 2], thin[k, i + 3]
            b0, b1 = thin[k + 1, i], thin[k + 1, i + 1]
            b2, b3 = thin[k + 1, i + 2], thin[k + 1, i + 3]
            c0, c1 = thin[k + 2, i], thin[k + 2, i + 1]
            c2, c3 = thin[k + 2, i + 2], thin[k + 2, i + 3]
            for j in range(uint64(tile.shape[1])):
                x0, x1, x2, x3 = tile[i, j], tile[i + 1, j], tile[i + 2, j], tile[i + 3, j]
                out[k, j] += a0 * x0 + a1 * x1 + a2 * x2 + a3 * x3
                out[k + 1, j] += b0 * x0 + b1 * x1 + b2 * x2 + b3 * x3
                out[k + 2, j] += c0 * x0 + c1 * x1 + c2 * x2 + c3 * x3


@kernel(fastmath=REORDERED)
def add_centred_combinations(
    thin: Floats, x: NDArray[Any], stride: int, n_rows: int, centre: Floats, out: Floats
) -> None:
    """out += thin · (X - centre), where cell (i, j) is x[i * stride + j], in a single reading."""
    for start in range(0, len(centre), 1024):
        columns = range(uint64(start), uint64(min(start + 1024, len(centre))))
        for i in range(0, n_rows, 4):
            r0, r1 = uint64(i * stride), uint64(min(i + 1, n_rows - 1) * stride)
            r2 = uint64(min(i + 2, n_rows - 1) * stride)
            r3 = uint64(min(i + 3, n_rows - 1) * stride)
            for k in range(0, len(thin), 3):
                a0, a1, a2, a3 = thin[k, i : i + 4]
                b0, b1, b2, b3 = thin[k + 1, i : i + 4]
                c0, c1, c2, c3 = thin[k + 2, i : i + 4]
                for j in columns:
                    x0, x1 = centred(x[r0 + j], centre[j]), centred(x[r1 + j], centre[j])
                    x2, x3 = centred(x[r2 + j], centre[j]), centred(x[r3 + j], centre[j])
                    out[k, j] += a0 * x0 + a1 * x1 + a2 * x2 + a3 * x3
                    out[k + 1, j] += b0 * x0 + b1 * x1 + b2 * x2 + b3 * x3
                    out[k + 2, j] += c0 * x0 + c1 * x1 + c2 * x2 + c3 * x3
