"""What the scalers do to a large matrix, each in one trip through memory."""

from typing import Any

from numpy import uint64
from numpy.typing import NDArray

from logitry.arrays import Floats
from logitry.kernels.compiler import kernel


@kernel(fastmath={"contract"})
def summarise_present(
    x: NDArray[Any], down: int, across: int, weights: Floats, out: Floats
) -> None:
    """Cell (i, j) is x[i * down + j * across]. NaNs are left out.

    The rows of `out` are the weight, the first value, the sums of w·d and w·d² where d is a value
    less the first, and the lowest and highest values.
    """
    step = 64 if across == 1 else len(weights)
    for start in range(0, len(weights), step):
        for j in range(out.shape[1]):
            total, origin, linear, square, low, high = out[:, j]
            for i in range(uint64(start), uint64(min(start + step, len(weights)))):
                value, weight = x[i * uint64(down) + uint64(j * across)], weights[i]
                if value == value and weight > 0:
                    origin = origin if total else value
                    total += weight
                    linear += weight * (value - origin)
                    square += weight * (value - origin) ** 2
                    low, high = min(low, value), max(high, value)
            out[:, j] = total, origin, linear, square, low, high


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
