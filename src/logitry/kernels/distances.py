"""Squared distances from class means, added to `out` (classes × rows).

Cell (i, j) is x[i * down + j * across]. Rows are turned into a tile of terms × rows, so that the
inner loops run along the rows and vectorise however few the terms are.
"""

from typing import Any

from numpy import uint64
from numpy.typing import NDArray

from logitry.arrays import Floats, Ints
from logitry.kernels.compiler import kernel, prefetch

TILE_ROWS = 64


@kernel()
def _load(x: NDArray[Any], down: int, across: int, start: int, count: int, tile: Floats) -> None:
    for j in range(len(tile)):
        first = uint64(start * down + j * across)
        ahead = (start + TILE_ROWS) * down + j * (TILE_ROWS if across == 1 else across)
        for line in range(0, TILE_ROWS, 64 // x.itemsize):
            prefetch(x, ahead + line)
        for i in range(uint64(count)):
            tile[j, i] = x[first + i * uint64(down)]


@kernel(fastmath={"contract"})
def add_scaled(
    x: NDArray[Any],
    down: int,
    across: int,
    means: Floats,
    scales: Floats,
    work: Floats,
    out: Floats,
) -> None:
    """`work` has a row for each term, and one more."""
    tile, total = work[:-1], work[-1]
    for start in range(0, out.shape[1], TILE_ROWS):
        count = min(TILE_ROWS, out.shape[1] - start)
        _load(x, down, across, start, count, tile)
        for k in range(len(means)):
            total[:] = 0.0
            for j in range(len(tile)):
                mean, scale = means[k, j], scales[k, j]
                for i in range(len(total)):
                    total[i] += ((tile[j, i] - mean) * scale) ** 2
            for i in range(count):
                out[k, start + i] = total[i]


@kernel(fastmath={"contract"})
def add_whitened(
    x: NDArray[Any],
    down: int,
    across: int,
    means: Floats,
    squares: Floats,
    reaches: Ints,
    tile: Floats,
    gaps: Floats,
    band: Floats,
    out: Floats,
) -> None:
    """The whitening matrices come as 4 × 4 `squares`: classes × down × across × 16.

    Band b is zero past square reaches[b], which spares half the work on a triangle.
    """
    for start in range(0, out.shape[1], TILE_ROWS):
        count = min(TILE_ROWS, out.shape[1] - start)
        _load(x, down, across, start, count, tile)
        for k in range(len(means)):
            for j in range(len(tile)):
                mean = means[k, j]
                for i in range(uint64(TILE_ROWS)):
                    gaps[uint64(j * TILE_ROWS) + i] = tile[j, i] - mean
            for b in range(len(reaches)):
                band[:] = 0.0
                for c in range(reaches[b]):
                    _add_product(squares[k, b, c], gaps[4 * TILE_ROWS * c :], band)
                for i in range(uint64(count)):
                    p, q, r, s = _column(band, i)
                    out[k, uint64(start) + i] += p * p + q * q + r * r + s * s


@kernel()
def _column(rows: Floats, i: Any) -> tuple[float, float, float, float]:
    step = uint64(TILE_ROWS)
    return rows[i], rows[i + step], rows[i + step + step], rows[i + step + step + step]


@kernel(fastmath={"contract"})
def _add_product(square: Floats, gaps: Floats, band: Floats) -> None:
    """Constant steps between the rows let the compiler see that they do not overlap."""
    a0, a1, a2, a3 = square[0], square[1], square[2], square[3]
    b0, b1, b2, b3 = square[4], square[5], square[6], square[7]
    c0, c1, c2, c3 = square[8], square[9], square[10], square[11]
    d0, d1, d2, d3 = square[12], square[13], square[14], square[15]
    step = uint64(TILE_ROWS)
    for i in range(step):
        p, q, r, s = _column(gaps, i)
        a, b, c, d = _column(band, i)
        band[i] = a + a0 * p + a1 * q + a2 * r + a3 * s
        band[i + step] = b + b0 * p + b1 * q + b2 * r + b3 * s
        band[i + step + step] = c + c0 * p + c1 * q + c2 * r + c3 * s
        band[i + step + step + step] = d + d0 * p + d1 * q + d2 * r + d3 * s
