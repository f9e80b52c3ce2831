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
    for i in range(len(weights)):
        first, weight = uint64(i * down), weights[i]
        for j in range(uint64(out.shape[1] if weight > 0 else 0)):
            value = x[first + j * uint64(across)]
            counts = value == value
            origin = value if counts & (out[0, j] == 0) else out[1, j]
            gap = value - origin if counts else 0.0
            out[0, j] += weight if counts else 0.0
            out[1, j] = origin
            out[2, j] += weight * gap
            out[3, j] += weight * gap * gap
            out[4, j] = value if value < out[4, j] else out[4, j]
            out[5, j] = value if value > out[5, j] else out[5, j]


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
