"""Dataclasses to JSON's types and back, with nothing lost on the way.

Three things have no JSON form, and become objects with a tag: arrays ("$array"), infinities and
NaN ("$float"), and mappings whose keys are not plain text ("$pairs").
"""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar, get_args, get_origin

import msgspec
import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")

_DTYPES = tuple(np.dtype(code).name for code in "?bhiqBHIQefd")
_CELL_TYPES: dict[str, tuple[type, ...]] = {"b": (bool,), "f": (int, float)}
_NOT_FINITE = ("inf", "-inf", "nan")


def to_plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray):
        return _plain_array(value)
    if is_dataclass(value):
        return {field.name: to_plain(getattr(value, field.name)) for field in fields(value)}
    if not isinstance(value, Mapping):
        # Tens of thousands of levels are too many for a call each.
        return [
            item
            if type(item) is str or (type(item) is float and math.isfinite(item))
            else to_plain(item)
            for item in value
        ]
    if all(isinstance(key, str) and not key.startswith("$") for key in value):
        return {str(key): to_plain(item) for key, item in value.items()}
    return {"$pairs": to_plain(value.items())}


def _plain_array(array: NDArray[Any]) -> dict[str, Any]:
    # BLAS rounds differently in each memory order, so the order is kept too.
    order: Any = "F" if np.isfortran(np.array(array, order="K")) else "C"
    flat = array.ravel(order)
    values = flat.tolist()
    for place in np.flatnonzero(~np.isfinite(flat)):
        values[place] = str(values[place])
    return {"$array": array.dtype.name, "shape": array.shape, "order": order, "values": values}


def from_plain(plain: Any, wanted: type[T]) -> T:
    """Raises a ValueError that says what does not fit the type, and where."""
    revived = _revived(plain, "$")
    try:
        # Not strict, because an option given as 1 for True is stored as it was given.
        value = msgspec.convert(revived, wanted, strict=False, dec_hook=_as_declared_array)
    except IndexError:  # msgspec looked up a field in an array
        raise ValueError("Expected an object, got a numeric array") from None
    _refuse_unknown_fields(revived, value, "$")
    return value


def _revived(plain: Any, place: str) -> Any:
    if isinstance(plain, list):
        return [
            _revived(item, f"{place}[{index}]") if isinstance(item, list | dict) else item
            for index, item in enumerate(plain)
        ]
    if not isinstance(plain, dict):
        return plain
    if not any(key.startswith("$") for key in plain):
        return {key: _revived(item, f"{place}.{key}") for key, item in plain.items()}
    try:
        return _untagged(plain, place)
    except (ArithmeticError, TypeError, ValueError) as error:
        raise ValueError(f"{error} - at `{place}`") from None


def _untagged(plain: dict[str, Any], place: str) -> Any:
    match plain:
        case {"$float": name} if name in _NOT_FINITE:
            return float(name)
        case {"$pairs": list(pairs)}:
            return dict(_revived(pairs, place))
        case {"$array": dtype, "shape": list(shape), "order": order, "values": list(values)}:
            if dtype not in _DTYPES or order not in ("C", "F"):
                raise ValueError(f"An array cannot be of type {dtype!r} and order {order!r}")
            allowed = _CELL_TYPES.get(np.dtype(dtype).kind, (int,))
            if not all(type(item) in allowed or item in _NOT_FINITE for item in values):
                raise ValueError(f"An array of {dtype} holds something else")
            with np.errstate(over="raise"):
                return np.array(values, dtype).reshape(shape, order=order)
    raise ValueError("Expected an array, a float or pairs")


def _as_declared_array(declared: Any, value: Any) -> Any:
    """msgspec asks for this with each type that it does not know."""
    if (get_origin(declared) or declared) is not np.ndarray or not isinstance(value, np.ndarray):
        raise TypeError("Expected a numeric array")
    for dtype in get_args(declared)[1:]:
        for scalar in get_args(dtype):
            if scalar is not Any and not np.issubdtype(value.dtype, get_origin(scalar) or scalar):
                raise TypeError(f"Expected an array of {scalar.__name__}, got {value.dtype}")
    return value


def _refuse_unknown_fields(stored: Any, value: Any, place: str) -> None:
    """msgspec skips them, but to skip part of a model could change what it predicts."""
    if isinstance(stored, list) and any(isinstance(item, list | dict) for item in stored):
        for index, pair in enumerate(zip(stored, value, strict=True)):
            _refuse_unknown_fields(*pair, f"{place}[{index}]")
    elif isinstance(stored, dict):
        known: Any = value
        if is_dataclass(value):
            known = {field.name: getattr(value, field.name) for field in fields(value)}
        for key, item in stored.items():
            if key not in known:
                raise ValueError(f"Unknown field {key!r} - at `{place}`")
            _refuse_unknown_fields(item, known[key], f"{place}.{key}")
