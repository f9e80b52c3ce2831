"""Opens arrays, sparse matrices and data frames, without copying their numbers."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_polars_dataframe
from numpy.typing import NDArray

from logitry.blocks.block import CELLS_WORTH_COMPILING, Block
from logitry.blocks.compiled import numpy_block
from logitry.errors import InputError, Notice, listing
from logitry.tables.cells import from_arrow, from_numpy
from logitry.tables.columns import Chunk, Column, Kind, Levels, Numbers
from logitry.tables.limits import check_columns
from logitry.tables.memmaps import is_large_memmap, mapped_chunks
from logitry.tables.source import Request, Source, position
from logitry.tables.table import MemoryTable, row_ranges
from logitry.threads import ordered_map

_WORTH_FACTORISING = 2_000
LEVELS_GLANCED_AT = 8
_NUMBER_OR_DATE = re.compile(r"\W*\d|[A-Za-z]{3,9}\W+(?:[A-Za-z]{3,9}\W+)?\d+\D+\d\d")


@lru_cache(maxsize=8)
def positional_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{index}" for index in range(count))


def open_array(x: NDArray[Any], request: Request) -> Source:
    if x.dtype.names:
        features, spelling = request.resolve(x.dtype.names)
        fields = {name: from_numpy(x[field], field) for name, field in spelling.items()}
        return _open_columns(len(x), fields, features, request, is_named=True)
    names = names_by_position(x.shape, request)
    if x.dtype.kind in "fiub" and not np.ma.is_masked(x):
        x = np.asarray(x)
        if is_large_memmap(x):
            chunks = mapped_chunks(x, partial(_numeric_chunk, names, request.by_column))
            return Source(chunks, len(x), names, is_named=False)
        if not request.by_column:
            block = numpy_block(as_floats(x), compiled=x.size >= CELLS_WORTH_COMPILING)
            return open_block(block, x.size, names)
    if np.ma.is_masked(x):
        x = np.ma.filled(x.astype(float if x.dtype.kind in "fiub" else object), np.nan)
    return _open_columns(len(x), _array_columns(x, names), names, request, is_named=False)


def _array_columns(x: NDArray[Any], names: tuple[str, ...]) -> dict[str, Column]:
    # Flags in a numeric array are numbers, whichever way the array is read.
    x = np.asarray(x).view(np.uint8) if x.dtype.kind == "b" else np.asarray(x)
    return {name: from_numpy(x[:, index], name) for index, name in enumerate(names)}


def _numeric_chunk(names: tuple[str, ...], by_column: bool, x: NDArray[Any]) -> Chunk:
    if by_column:
        return Chunk(0, len(x), _array_columns(x, names))
    return Chunk(0, len(x), {}, numpy_block(as_floats(x), compiled=True))


def open_sparse(x: Any, request: Request) -> Source:
    from scipy.sparse import csr_array

    from logitry.blocks.sparse import SparseBlock

    names = names_by_position(x.shape, request)
    if request.by_column:
        raise InputError(
            "A sparse matrix cannot be used with `categorical`, `formula`, or a `missing` other "
            'than "error". Give a data frame, or leave that option out.'
        )
    csr = x.tocsr()
    if not csr.has_canonical_format:
        csr = csr.copy()
        csr.sum_duplicates()
    csr = csr_array((as_floats(csr.data), csr.indices, csr.indptr), shape=csr.shape)
    block = SparseBlock(csr, compiled=csr.nnz >= CELLS_WORTH_COMPILING)
    # Every part sends back a sum for each column, so it should hold many more values than that.
    return open_block(block, min(csr.nnz, csr.nnz**2 // (256 * len(names))), names)


def open_block(block: Block, n_cells: int, names: tuple[str, ...]) -> Source:
    n_rows = block.shape[0]
    cuts = row_ranges(n_rows, n_cells)
    blocks = [block] if len(cuts) == 1 else map(block.take, cuts)
    chunks = [
        Chunk(cut.start, part.shape[0], {}, part) for cut, part in zip(cuts, blocks, strict=True)
    ]
    return Source(MemoryTable(chunks), n_rows, names, is_named=False)


def as_floats(x: NDArray[Any]) -> NDArray[Any]:
    """Float32 and float64 as they are; anything else as the smaller that holds it exactly."""
    if x.dtype.kind == "c":
        raise InputError("Complex data not supported. Give the real and imaginary parts apart.")
    return x.astype(np.float32 if np.can_cast(x.dtype, np.float32) else np.float64, copy=False)


def names_by_position(shape: tuple[int, ...], request: Request) -> tuple[str, ...]:
    """Name the columns of an input that has no names of its own."""
    if len(shape) != 2:
        raise InputError(
            f"X must have two dimensions, rows and columns, but its shape is {shape}. Reshape your "
            "data with X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    if request.roles:
        raise InputError(
            f"X has no column names, so it has no {listing(request.roles)}. Give the values "
            "themselves, or give a data frame."
        )
    if shape[1] == 0:
        raise InputError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    if request.positions is None:
        names = positional_names(shape[1])
        if request.features is not None or request.kinds:
            request.resolve(names)
        return names
    if len(request.positions) != shape[1]:
        raise InputError(
            f"X has {shape[1]} features, but logitry is expecting {len(request.positions)} "
            f"features as input: {listing(request.positions)}. Give the columns of the fit."
        )
    return tuple(request.positions)


def open_frame(native: Any, request: Request) -> Source:
    frame = nw.from_native(native)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    header = frame.columns
    if request.by_position or not any(isinstance(name, str) for name in header):
        names = names_by_position(frame.shape, request)
        columns = _frame_columns(frame, dict(zip(names, header, strict=True)))
        return _open_columns(len(frame), columns, names, request, is_named=False)
    given = {str(name): name for name in header}
    features, spelling = request.resolve([str(name) for name in header])
    columns = _frame_columns(frame, {name: given[text] for name, text in spelling.items()})
    return _open_columns(len(frame), columns, features, request, is_named=True)


def _frame_columns(frame: nw.DataFrame[Any], keys: dict[str, Any]) -> dict[str, Column]:
    """Columns that need converting, such as text, are converted in threads."""
    native = frame.to_native()
    views = {name: _numbers_in_place(native, key) for name, key in keys.items()}
    rest = [name for name, view in views.items() if view is None]
    each = ordered_map if len(frame) > 50_000 else map
    converted = iter(each(lambda name: from_series(frame.get_column(keys[name]), name), rest))
    return {name: next(converted) if v is None else Numbers(v) for name, v in views.items()}


def _numbers_in_place(native: Any, key: Any) -> NDArray[Any] | None:
    """Asks the library itself, since narwhals takes three times as long over each column."""
    if is_pandas_dataframe(native):
        values = native[key].values
        return values if type(values) is np.ndarray and values.dtype.kind in "fiu" else None
    if is_polars_dataframe(native):
        series = native.get_column(key)
        if series.dtype.is_float() and series.n_chunks() == 1:
            return series.to_numpy()
    return None


def from_series(series: nw.Series[Any], name: str) -> Column:
    native = series.to_native()
    stored = getattr(native, "dtype", None)
    if isinstance(stored, np.dtype) and stored.kind == "O" and len(series) > _WORTH_FACTORISING:
        with suppress(TypeError):  # a cell that cannot be hashed is reported below
            codes, distinct = native.factorize()
            return from_numpy(np.append(np.asarray(distinct, object), np.array([None])), name)[
                codes
            ]
    if isinstance(stored, np.dtype) or stored == "Object":
        return from_numpy(series.to_numpy(), name)
    column = from_arrow(series.to_arrow(), name)
    # Like a factor in R, a pandas categorical declares its order even when it is not `ordered`.
    if isinstance(column, Levels) and (series.dtype == nw.Enum or hasattr(stored, "ordered")):
        return Levels(column.codes, column.values, order_is_declared=True)
    return column


def _open_columns(
    n_rows: int,
    columns: dict[str, Column],
    features: tuple[str, ...],
    request: Request,
    *,
    is_named: bool,
) -> Source:
    check_columns(len(columns) if is_named else 0, "the frame")
    texts = {
        name: column
        for name, column in columns.items()
        if isinstance(column, Levels) and may_spell_values(column, request.kinds.get(name))
    }
    notices: tuple[Notice, ...] = ()
    if texts and not request.is_partition:
        from logitry.tables.text.conversion import reread_text

        numbers, notices = reread_text(texts, request.kinds, position)
        columns = columns | numbers
    return Source(_cut(n_rows, columns), n_rows, features, is_named, notices)


def may_spell_values(column: Levels, kind: Kind | None) -> bool:
    """A glance, which spares ordinary categories the look at every level."""
    if kind == "category" or (column.order_is_declared and kind is None):
        return False
    if kind is not None:
        return any(isinstance(level, str) for level in column.values)
    some = column.values[:LEVELS_GLANCED_AT]
    return 2 * sum(bool(_NUMBER_OR_DATE.match(str(level))) for level in some) > len(some)


def _cut(n_rows: int, columns: dict[str, Column]) -> MemoryTable[Chunk]:
    cuts = row_ranges(n_rows, n_rows * len(columns))
    if len(cuts) == 1:
        return MemoryTable([Chunk(0, n_rows, columns)])
    return MemoryTable(
        [
            Chunk(cut.start, cut.stop - cut.start, {name: c[cut] for name, c in columns.items()})
            for cut in cuts
        ]
    )
