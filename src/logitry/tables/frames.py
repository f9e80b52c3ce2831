"""Takes the values out of a data frame: as one matrix where that is cheaper, else by column."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import (
    get_polars,
    is_into_series,
    is_pandas_dataframe,
    is_pandas_series,
    is_polars_dataframe,
)
from numpy.typing import NDArray

from logitry.tables.cells import from_arrow, from_numpy
from logitry.tables.columns import Column, Levels, Numbers
from logitry.tables.source import repeated_column_error
from logitry.threads import ordered_map

_ROWS_WORTH_FACTORISING = 2_000
_ROWS_WORTH_THREADS = 50_000
# Copying a column of this many rows takes about as long as asking a library for it.
_ROWS_WORTH_COPYING = 2**13


def _is_read_directly(native: Any) -> bool:
    """Wrapping one of these in narwhals takes as long as a small fit does."""
    return is_pandas_dataframe(native) or is_polars_dataframe(native)


def is_frame(data: Any) -> bool:
    return _is_read_directly(data) or (hasattr(type(data), "columns") and not is_into_series(data))


def collected(native: Any) -> Any:
    if _is_read_directly(native):
        return native
    frame = nw.from_native(native)
    return frame.collect().to_native() if isinstance(frame, nw.LazyFrame) else native


def header_of(native: Any) -> list[Any]:
    """The names of any frame's columns. A lazy one is not computed."""
    if not _is_read_directly(native):
        return list(nw.from_native(native).collect_schema())
    names = native.columns if is_polars_dataframe(native) else native.columns.tolist()
    if len(set(names)) < len(names):
        [(name, _)] = Counter(names).most_common(1)
        raise repeated_column_error(name)
    return list(names)


def numeric_matrix(
    native: Any, header: list[Any], keys: list[Any], most_copied: int = _ROWS_WORTH_COPYING
) -> NDArray[Any] | None:
    """Rows × keys, if those columns hold plain numbers and are short or are one matrix already."""
    if is_polars_dataframe(native) and len(native) <= most_copied:
        chosen = native if keys == header else native[keys]
        return chosen.to_numpy() if _polars_numbers().issuperset(chosen.dtypes) else None
    if not is_pandas_dataframe(native):
        return None
    types = native.dtypes.tolist()
    places = None if keys == header else list(map(_places(header).__getitem__, keys))
    types = set(types if places is None else map(types.__getitem__, places))
    if not all(map(_is_plain, types)):
        return None
    if len(native) <= most_copied:
        return np.asarray((native if places is None else native.take(places, axis=1)).to_numpy())
    if places is None and len(types) == 1:
        # If asking twice gives the same memory, pandas holds one matrix and will not copy it.
        head = native[:1]
        if np.may_share_memory(head.to_numpy(), head.to_numpy()):
            return np.asarray(native.to_numpy())
    return None


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiu"


def _places(header: list[Any]) -> dict[Any, int]:
    return {name: place for place, name in enumerate(header)}


@cache
def _polars_numbers() -> frozenset[Any]:
    """The types that any two of have a NumPy type in common."""
    pl = get_polars()
    integers = pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32
    return frozenset(kind() for kind in (pl.Float32, pl.Float64, *integers))


def frame_columns(native: Any, keys: dict[str, Any]) -> dict[str, Column]:
    """Columns that need converting, such as text, are converted in threads."""
    views = dict(zip(keys, _numbers_in_place(native, keys.values()), strict=True))
    converted: dict[str, Column] = {}
    if rest := [name for name, view in views.items() if view is None]:
        frame = nw.from_native(native, eager_only=True)
        each = ordered_map if len(frame) > _ROWS_WORTH_THREADS else map
        columns = each(lambda name: from_series(frame.get_column(keys[name]), name), rest)
        converted = dict(zip(rest, columns, strict=True))
    return {name: converted[name] if v is None else Numbers(v) for name, v in views.items()}


def _numbers_in_place(native: Any, keys: Collection[Any]) -> list[NDArray[Any] | None]:
    """Asks the library itself, since narwhals takes three times as long over each column."""
    if is_pandas_dataframe(native):
        return [s.values if _is_plain(s.dtype) else None for s in map(native.__getitem__, keys)]
    if is_polars_dataframe(native):
        series = map(native.get_column, keys)
        return [s.to_numpy() if s.dtype.is_float() and s.n_chunks() == 1 else None for s in series]
    return [None] * len(keys)


def from_series(series: nw.Series[Any], name: str) -> Column:
    native = series.to_native()
    stored = getattr(native, "dtype", None)
    holds_objects = isinstance(stored, np.dtype) and stored.kind == "O"
    if holds_objects and len(series) > _ROWS_WORTH_FACTORISING:
        with suppress(TypeError):  # a cell that cannot be hashed is reported below
            codes, distinct = native.factorize()
            cells = np.append(np.asarray(distinct, object), np.array([None]))  # -1 is a gap's code
            return from_numpy(cells, name)[codes]
    if isinstance(stored, np.dtype) or stored == "Object":
        return from_numpy(series.to_numpy(), name)
    if is_pandas_series(native) and (plain := _without_ranges(native)) is not native:
        return from_series(nw.from_native(plain, series_only=True), name)
    column = from_arrow(series.to_arrow(), name)
    # Like a factor in R, a pandas categorical declares its order even when it is not `ordered`.
    if isinstance(column, Levels) and (series.dtype == nw.Enum or hasattr(stored, "ordered")):
        return Levels(column.codes, column.values, order_is_declared=True)
    return column


def _without_ranges(series: Any) -> Any:
    """Arrow would make records of the intervals of `pd.cut`, and mere counts of periods."""
    if series.dtype.name.startswith("period"):
        return series.dt.to_timestamp()
    if series.dtype.name.startswith("interval"):
        series = series.astype("category")
    levels = getattr(series.dtype, "categories", None)
    if levels is not None and levels.dtype.name.startswith(("interval", "period")):
        return series.cat.rename_categories(list(map(str, levels)))
    return series
