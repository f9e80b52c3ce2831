"""What the scalers do to a large matrix, each in one trip through memory."""

from typing import Any

from numpy import uint64
from numpy.typing import NDArray

from logitry.arrays import Floats
from logitry.kernels.compiler import kernel


@kernel(fastmath={"contract"})
def _with_value(totals: tuple[float, ...], value: float, weight: float) -> tuple[float, ...]:
    """Without a branch, so that a loop across columns vectorises."""
    total, origin, linear, square, low, high = totals
    counts = (value == value) & (weight > 0)
    origin = value if counts & (total == 0) else origin
    gap = value - origin if counts else 0.0
    return (
        total + (weight if counts else 0.0),
        origin,
        linear + weight * gap,
        square + weight * gap * gap,
        value if counts & (value < low) else low,
        value if counts & (value > high) else high,
    )


@kernel()
def summarise_present(
    x: NDArray[Any], down: int, across: int, weights: Floats, out: Floats
) -> None:
    """Cell (i, j) is x[i * down + j * across]. NaNs are left out.

    The rows of `out` are the weight, the first value, the sums of w·d and w·d² where d is a value
    less the first, and the lowest and highest values.
    """
    a, b, c, d, e, f = out[0], out[1], out[2], out[3], out[4], out[5]
    if across == 1:
        for i in range(len(weights)):
            first, weight = uint64(i * down), weights[i]
            for j in range(uint64(len(a))):
                totals = _with_value(
                    (a[j], b[j], c[j], d[j], e[j], f[j]), x[first + j] * 1.0, weight
                )
                a[j], b[j], c[j], d[j], e[j], f[j] = totals
        return
    for j in range(len(a)):
        totals = a[j], b[j], c[j], d[j], e[j], f[j]
        for i in range(uint64(len(weights))):
            totals = _with_value(totals, x[i + uint64(j * across)] * 1.0, weights[i])
        a[j], b[j], c[j], d[j], e[j], f[j] = totals


@kernel()
def _mapped(value: float, parts: Floats, j: int, low: float, high: float) -> float:
    """The rows of `parts` are an `Affine`'s origin, unit, start and width. A NaN stays a NaN."""
    y: float = (value - parts[0, j]) / parts[1, j] * parts[3, j] + parts[2, j]
    return low if y < low else high if y > high else y


@kernel()
def map_rows(x: NDArray[Any], parts: Floats, low: float, high: float, out: NDArray[Any]) -> None:
    for i in range(len(x)):
        for j in range(x.shape[1]):
            out[i, j] = _mapped(x[i, j], parts, j, low, high)


@kernel()
def map_columns(x: NDArray[Any], parts: Floats, low: float, high: float, out: NDArray[Any]) -> None:
    """`x` and `out` are columns × rows."""
    for j in range(len(x)):
        for i in range(x.shape[1]):
            out[j, i] = _mapped(x[j, i], parts, j, low, high)
