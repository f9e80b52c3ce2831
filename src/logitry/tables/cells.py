"""From NumPy and Arrow arrays to columns, and between the two kinds of column."""

from __future__ import annotations

import datetime
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitry.arrays import Ints
from logitry.errors import CellTypeError, InputError
from logitry.tables.columns import Column, Label, Levels, Numbers

_DAY = np.timedelta64(1, "D")
_EPOCH = np.datetime64(0, "D")
_SMALL_INTEGER = 2**16


def from_numpy(values: NDArray[Any], name: str) -> Column:
    match values.dtype.kind:
        case "f" | "i" | "u":
            return Numbers(values)
        case "b":
            return Levels(values.view(np.int8), (False, True))
        case "M":
            return Numbers((values - _EPOCH) / _DAY, is_time=True)
        case "m":
            return Numbers(values / _DAY)
        case "U" | "S":
            return _from_text(values.astype(str, copy=False))
        case "O" | "T":
            return _from_objects(values.tolist(), name)
    raise InputError(
        f"Complex data not supported: {name!r} holds {values.dtype}. Give numbers or categories."
    )


def from_arrow(array: Any, name: str) -> Column:
    """Takes an array or a chunked one."""
    import pyarrow as pa

    from logitry.tables.arrow import is_text, to_numpy, whole

    kind = pa.types
    if is_text(array.type):
        array = array.dictionary_encode()
    array = whole(array)
    if kind.is_dictionary(array.type):
        indices = array.indices
        codes = to_numpy(
            indices if kind.is_signed_integer(indices.type) else indices.cast("i4"), -1
        )
        levels = array.dictionary.to_pylist()
        if not is_text(array.dictionary.type):
            levels = [_label(value, name) for value in levels]
        return _without_gap_levels(codes, levels, array.type.ordered)
    if kind.is_boolean(array.type):
        return Levels(to_numpy(array.cast(pa.int8()), -1), (False, True))
    if kind.is_decimal(array.type) or kind.is_null(array.type):
        array = array.cast(pa.float64())
    if kind.is_integer(array.type) or kind.is_floating(array.type):
        return Numbers(to_numpy(array))
    if kind.is_date(array.type) or kind.is_timestamp(array.type):
        array = array.cast(pa.timestamp("s")) if kind.is_date(array.type) else array
        ticks_a_day = _DAY / np.timedelta64(1, array.type.unit)
        return Numbers(to_numpy(array.cast(pa.int64())) / ticks_a_day, is_time=True)
    return from_numpy(array.to_numpy(zero_copy_only=False), name)


def _from_text(values: NDArray[np.str_]) -> Levels:
    # Sorting all of a long column is slow, and a sample of it mostly holds every level.
    levels = np.unique(values[:: max(len(values) // 1000, 1)])
    codes = np.searchsorted(levels, values)
    if not np.array_equal(levels.take(codes, mode="clip"), values):
        levels, codes = np.unique(values, return_inverse=True)
    return Levels(codes, levels.tolist())


def _from_objects(cells: list[Any], name: str) -> Column:
    try:
        distinct = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    except TypeError:
        raise _wrong_type(next(cell for cell in cells if cell.__hash__ is None), name) from None
    codes = np.fromiter(map(distinct.__getitem__, cells), np.int32, len(cells))
    labels = [_label(cell, name) for cell in distinct]
    present = [cell for cell, label in zip(distinct, labels, strict=True) if label is not None]
    if present and all(isinstance(cell, datetime.date) for cell in present):
        import pyarrow as pa

        times = [cell if label else None for cell, label in zip(distinct, labels, strict=True)]
        return from_arrow(pa.array(times), name)[codes]
    if any(isinstance(label, str | bool) for label in labels):
        return _without_gap_levels(codes, labels, False)
    return Numbers(np.array([np.nan if label is None else label for label in labels])[codes])


def _label(cell: Any, name: str) -> Label | None:
    """A cell as a plain Python value, or None for any library's mark of a gap."""
    if type(cell) is str:
        return cell
    if isinstance(cell, np.generic):
        cell = cell.item()
    if isinstance(cell, Decimal):
        cell = float(cell)
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(cell, int | float):
        return None if cell != cell else cell
    if isinstance(cell, bytes):
        return cell.decode()
    if isinstance(cell, list | tuple | dict | set | complex | np.ndarray):
        raise _wrong_type(cell, name)
    return str(cell)


def _wrong_type(cell: object, name: str) -> CellTypeError:
    return CellTypeError(
        f"Column {name!r} holds a {type(cell).__name__}, but each cell of the argument must be "
        "a string or a number. Convert the column, or leave it out."
    )


def _without_gap_levels(codes: Ints, labels: list[Label | None], declared: bool) -> Levels:
    present = [label for label in labels if label is not None]
    if len(present) < len(labels):
        is_level = np.array([label is not None for label in labels] + [False])
        codes = np.where(is_level, np.cumsum(is_level) - 1, -1)[codes]
    return Levels(codes, present, declared)


def as_levels(column: Column) -> Levels:
    """Read each distinct number as a level."""
    if isinstance(column, Levels):
        return column
    values = column.values
    if len(values):
        low, high = values.min(), values.max()
        # Whole numbers in a short range are their own codes, which spares a sort.
        if -_SMALL_INTEGER < low <= high < _SMALL_INTEGER and int(high) - int(low) < len(values):
            levels = np.arange(int(low), int(high) + 1).astype(values.dtype).tolist()
            codes = values.astype(np.int32, copy=False)
            if values.dtype.kind != "f" or np.array_equal(codes, values):
                return Levels(codes - int(low) if low else codes, levels)
    distinct, places = np.unique(values, return_inverse=True)
    labels = [None if value != value else value for value in distinct.tolist()]
    return _without_gap_levels(places, labels, False)


def as_numbers(column: Column, name: str) -> NDArray[Any]:
    """Read booleans, and text that spells numbers, as numbers."""
    if isinstance(column, Numbers):
        return column.values
    numbers = np.full(len(column.values) + 1, np.nan)
    for code in used_codes(column):
        try:
            numbers[code] = float(column.values[code])
        except ValueError:
            raise InputError(
                f"Column {name!r} must hold numbers, but it holds {column.values[code]!r}. "
                "Correct that value, or leave it empty."
            ) from None
    return numbers[column.codes]


def used_codes(column: Levels) -> list[int]:
    used = np.zeros(len(column.values) + 1, bool)
    used[column.codes] = True
    codes: list[int] = np.flatnonzero(used[:-1]).tolist()
    return codes


def folded(text: str) -> str:
    """Without its padding, its letter case, or the width of its letters."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


class LevelIndex:
    """Finds a known level as it is, or else however another file or library would spell it."""

    def __init__(self, known: Sequence[Label | None]) -> None:
        self._known = known
        self._exact = {level: code for code, level in enumerate(known)}
        self._loose: dict[Label, int] | None = None

    def find(self, value: Label | None) -> int:
        """The level's place, or -1."""
        code = self._exact.get(value, -1)
        if code >= 0 or value is None:
            return code
        if self._loose is None:
            loose: dict[Label, int] = {}
            for place, level in enumerate(self._known):
                for key in () if level is None else self._spellings(level):
                    loose[key] = place if loose.get(key, place) == place else -1
            self._loose = loose
        for key in self._spellings(value):
            code = self._loose.get(key, -1)
            # Two texts differ even where they spell one number, as "007" and "7" do.
            both_text = isinstance(value, str) and isinstance(self._known[code], str)
            if code >= 0 and (isinstance(key, str) or not both_text):
                return code
        return -1

    def find_all(self, values: Sequence[Label]) -> NDArray[np.int32]:
        places = np.fromiter(map(self._exact.get, values, repeat(-1)), np.int32, len(values))
        for miss in np.flatnonzero(places < 0).tolist():
            places[miss] = self.find(values[miss])
        return places

    @staticmethod
    def _spellings(value: Label) -> list[Label]:
        text = folded(str(value))
        try:
            return [text, float(value)]
        except ValueError:
            return [text]
