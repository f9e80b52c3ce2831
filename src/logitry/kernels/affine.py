"""(x - origin) / unit · width + start, held between two bounds, in one trip through memory.

The rows of `parts` are origin, unit, start and width. A NaN stays a NaN.
"""

from typing import Any

from numpy.typing import NDArray

from logitry.arrays import Floats
from logitry.kernels.compiler import kernel


@kernel()
def _mapped(value: float, parts: Floats, j: int, low: float, high: float) -> float:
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
