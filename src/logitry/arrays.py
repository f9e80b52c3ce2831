"""Array types, and the few moves between the host and the device that an array lives on."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
# One value a row. It lives where the rows do, so only the array API may touch it.
Array: TypeAlias = Any


def namespace(array: Array) -> Any:
    """The array-API functions for an array."""
    if isinstance(array, np.ndarray):
        return np
    from array_api_compat import array_namespace

    return array_namespace(array)


def to_host(array: Array) -> NDArray[Any]:
    if isinstance(array, np.ndarray):
        return array
    if isinstance(array, np.generic):
        return np.asarray(array)
    return np.from_dlpack(array, device="cpu")


def beside(values: NDArray[Any], rows: Array) -> Array:
    """Put a host array on the device that holds the rows."""
    if isinstance(rows, np.ndarray):
        return values
    return namespace(rows).asarray(values, device=rows.device, copy=True)
