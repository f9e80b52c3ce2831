"""Applies a scaler's map to any input, and gives back the same kind of thing."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import (
    get_pandas,
    get_polars,
    is_dask_dataframe,
    is_pandas_dataframe,
    is_polars_dataframe,
)
from numpy.typing import NDArray

from logitry.arrays import Array, Floats, beside, namespace
from logitry.blocks.block import CELLS_WORTH_COMPILING
from logitry.blocks.dense import DenseBlock
from logitry.errors import InputError, listing, warn
from logitry.models.scaling import Scaling, numbers_of
from logitry.tables.cells import as_numbers
from logitry.tables.columns import Chunk
from logitry.tables.frames import frame_columns, header_of, is_frame, numeric_matrix
from logitry.tables.memory import names_by_position
from logitry.tables.opening import open_source
from logitry.tables.table import row_ranges
from logitry.threads import ordered_map

_ROWS_WORTH_EXPRESSIONS = 2**16


@dataclass(frozen=True, eq=False)
class Affine:
    """x → (x - origin) / unit · width + start, by column. Dividing makes a range end exactly."""

    origin: Floats
    unit: Floats
    start: Floats
    width: Floats
    bounds: tuple[float, float] | None = None

    @cached_property
    def parts(self) -> Floats:
        return np.stack([self.origin, self.unit, self.start, self.width])

    @property
    def inverse(self) -> Affine:
        return Affine(self.start, self.width, self.origin, self.unit)

    def __call__(self, x: Array) -> Array:
        """For any array. The work is in float64, and a float32 result is rounded once."""
        xp = namespace(x)
        y = xp.astype(x, xp.float64, copy=False) - beside(self.origin, x)
        y /= beside(self.unit, x)
        if self.start.any() or (self.width != 1).any():
            y *= beside(self.width, x)
            y += beside(self.start, x)
        y = xp.clip(y, *self.bounds) if self.bounds else y
        return xp.astype(y, xp.float32) if x.dtype == xp.float32 else y

    def expression(self, name: str, place: int, dtype: Any) -> nw.Expr:
        origin, unit, start, width = self.parts[:, place].tolist()
        y: nw.Expr = (nw.col(name).cast(nw.Float64) - origin) / unit
        y = y * width + start if (start, width) != (0, 1) else y
        if self.bounds:  # Arrow would clip a gap to a bound
            y = nw.when(y.is_null() | y.is_nan()).then(y).otherwise(y.clip(*self.bounds))
        return y.cast(nw.Float32) if dtype == nw.Float32 else y


def rescale(scaling: Scaling, affine: Affine, data: Any, *, in_place: bool = False) -> Any:
    """NaNs stay NaNs. `in_place` holds for writable NumPy arrays of floats."""
    if type(data) is np.ndarray and data.dtype.kind in "fiub":
        names_by_position(data.shape, scaling.request)
        x = data if data.dtype == np.float32 else np.asarray(data, np.float64)
        may_overwrite = x is not data or (in_place and x.flags.writeable)
        return _of_matrix(affine, x, x if may_overwrite else None)
    if hasattr(type(data), "tocsr"):
        return _of_sparse(scaling, affine, data)
    if is_dask_dataframe(data):
        return data.map_partitions(partial(rescale, scaling, affine))
    if is_frame(data):
        return _of_frame(scaling, affine, data)
    source, columns = open_source(data, replace(scaling.request, lazy=True)), scaling.columns
    warn(source.notices, stacklevel=5)

    def of_chunk(chunk: Chunk) -> Array:
        block = numbers_of(chunk, columns)
        x = block.x if isinstance(block, DenseBlock) else block.dense()
        return _of_matrix(affine, x) if isinstance(x, np.ndarray) else affine(x)

    return source.collect(source.chunks.map(of_chunk))


def _of_matrix(affine: Affine, x: NDArray[Any], out: NDArray[Any] | None = None) -> NDArray[Any]:
    """`out` may be `x` itself."""
    if x.size < CELLS_WORTH_COMPILING or not x.flags.forc:
        if out is None:
            return np.asarray(affine(x))
        out[...] = affine(x)
        return out
    from logitry.kernels.scaling import map_columns, map_rows

    result = np.empty_like(x) if out is None else out
    low, high = affine.bounds or (-np.inf, np.inf)

    def of_part(some: slice) -> None:
        if x.flags.c_contiguous:
            map_rows(x[some], affine.parts, low, high, result[some])
        else:
            map_columns(x.T[some], affine.parts[:, some].copy(), low, high, result.T[some])

    n_lines = x.shape[0] if x.flags.c_contiguous else x.shape[1]
    list(ordered_map(of_part, row_ranges(n_lines, x.size)))
    return result


def _of_sparse(scaling: Scaling, affine: Affine, x: Any) -> Any:
    """For a map that only multiplies."""
    names_by_position(x.shape, scaling.request)
    x, factors = x if x.format in ("csr", "csc") else x.tocsr(), affine.width / affine.unit
    values = np.empty(len(x.data), np.float32 if x.dtype == np.float32 else np.float64)
    if x.format == "csc":
        np.multiply(x.data, np.repeat(factors, np.diff(x.indptr)), out=values)
    else:
        parts = row_ranges(len(values), len(values))
        list(ordered_map(lambda i: np.multiply(x.data[i], factors[x.indices[i]], values[i]), parts))
    return type(x)((values, x.indices.copy(), x.indptr.copy()), shape=x.shape)


def _of_frame(scaling: Scaling, affine: Affine, native: Any) -> Any:
    """Columns come back in the order of the fit, and any new ones after them."""
    header = header_of(native)
    if scaling.is_named and any(isinstance(name, str) for name in header):
        given = {str(name): name for name in header}
        spelling = scaling.request.resolve([*map(str, header)])[1]
        names = [given[spelling[name]] for name in scaling.columns]
    else:
        names_by_position((0, len(header)), scaling.request)
        names = header
    order = header if tuple(header) == scaling.header else _as_fitted(scaling, header, names)
    if is_pandas_dataframe(native):
        return _of_pandas(affine, native if names == header else native[names], native, order)
    if is_polars_dataframe(native):
        x = numeric_matrix(native, header, names, _ROWS_WORTH_EXPRESSIONS)
        # One matrix would lose the nulls, and the type of a float32 column.
        if x is not None and get_polars().Float32 not in {*native.dtypes} and not np.isnan(x).any():
            values = _of_matrix(affine, x.astype(np.float64, copy=False))
            scaled = type(native)(values, schema=names, orient="row")
            return scaled if names == order else native.with_columns(scaled)[order]
    return _by_expressions(affine, nw.from_native(native), names, order)


def _as_fitted(scaling: Scaling, header: list[Any], names: list[Any]) -> list[Any]:
    places = {name: place for place, name in enumerate(scaling.header)}
    ranks = {name: places.get(str(name), len(places)) for name in header}
    ranks |= {name: places[column] for name, column in zip(names, scaling.columns, strict=True)}
    return sorted(header, key=ranks.__getitem__)


def _by_expressions(affine: Affine, frame: Any, names: list[Any], order: list[Any]) -> Any:
    types = frame.collect_schema()
    if wrong := [n for n in names if not (types[n].is_numeric() or types[n] == nw.Boolean)]:
        raise InputError(f"{listing(wrong)} must hold numbers, as in the fit. Convert them.")
    scaled = (affine.expression(name, place, types[name]) for place, name in enumerate(names))
    return frame.with_columns(*scaled).select(order).to_native()


def _of_pandas(affine: Affine, chosen: Any, native: Any, order: list[Any]) -> Any:
    """As one matrix, since pandas spends longer on each column than its values take."""
    types = set(chosen.dtypes.tolist())
    if all(isinstance(each, np.dtype) and each.kind in "fiub" for each in types):
        x = chosen.to_numpy(np.float32 if types == {np.dtype(np.float32)} else np.float64)
    else:
        columns = frame_columns(chosen, {name: name for name in chosen.columns})
        x = np.array([as_numbers(column, name) for name, column in columns.items()], float).T
    values = _of_matrix(affine, x)
    result = type(native)(values, index=native.index, columns=chosen.columns, copy=False)
    if chosen.shape[1] == len(order):
        return result
    return get_pandas().concat([result, native.drop(columns=chosen.columns)], axis=1)[order]
