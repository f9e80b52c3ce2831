"""Array types, and the few moves between the host and the device that an array lives on."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided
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


def has_device(values: object) -> bool:
    """Whether it is an array of NumPy, PyTorch, CuPy or the like, which `to_host` can take."""
    return hasattr(values, "__dlpack__") and hasattr(values, "device")


def to_host(array: Array) -> NDArray[Any]:
    if isinstance(array, np.ndarray):
        return array
    if isinstance(array, np.generic):
        return np.asarray(array)
    from array_api_compat import is_cupy_array, is_torch_array

    if is_torch_array(array):
        # NumPy lacks some of PyTorch's narrow floats.
        is_narrow = array.is_floating_point() and array.itemsize < 4
        return np.asarray((array.float() if is_narrow else array).numpy(force=True))
    return np.asarray(array.get()) if is_cupy_array(array) else np.from_dlpack(array, device="cpu")


def beside(values: NDArray[Any], rows: Array) -> Array:
    """Put a host array on the device that holds the rows."""
    if isinstance(rows, np.ndarray):
        return values
    return namespace(rows).asarray(np.asarray(values, order="C"), device=rows.device, copy=True)


def slices(count: int, step: int) -> Iterator[slice]:
    """Cuts range(count) into runs. None passes the end, which the array API would not allow."""
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def diagonal_view(matrices: Floats) -> Floats:
    """Of the last two axes. Unlike `diagonal()`, it can be written to."""
    view: Floats = np.einsum("...ii->...i", matrices)
    return view


def matrix_view(columns: Sequence[NDArray[Any]]) -> NDArray[Any] | None:
    """Rows × columns without a copy, if the floats already lie so, as a pandas frame's often do."""
    if len(columns) < 2 or columns[0].base is None or columns[0].dtype not in ("f4", "f8"):
        return None
    first = columns[0]
    layout = first.dtype, first.strides
    if not all(c.base is first.base and (c.dtype, c.strides) == layout for c in columns):
        return None
    starts = [column.ctypes.data for column in columns]
    down, across = first.strides[0], starts[1] - starts[0]
    is_even = all(start == starts[0] + place * across for place, start in enumerate(starts))
    if not is_even or min(down, across) != first.itemsize or max(down, across) % first.itemsize:
        return None
    return as_strided(first, (len(first), len(columns)), (down, across), writeable=False)
