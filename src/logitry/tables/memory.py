"""Opens arrays, sparse matrices and data frames, without copying their numbers."""

from __future__ import annotations

import re
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitry.blocks.block import CELLS_WORTH_COMPILING, Block
from logitry.blocks.compiled import numpy_block
from logitry.errors import InputError, Notice, listing
from logitry.tables.cells import from_numpy
from logitry.tables.columns import Chunk, Column, Kind, Levels
from logitry.tables.frames import collected, frame_columns, header_of, numeric_matrix
from logitry.tables.limits import check_columns
from logitry.tables.memmaps import is_large_memmap, mapped_chunks
from logitry.tables.source import Request, Source, position
from logitry.tables.table import MemoryTable, row_ranges

NO_COMPLEX = "Complex data not supported. Give the real and imaginary parts apart."
LEVELS_GLANCED_AT = 8
# Text that starts with a digit, after any signs, or with the name of a month or a day.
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
            chunks = _cut(Chunk(0, len(x), {}, _block_of(x)), x.size, request)
            return Source(chunks, len(x), names, is_named=False)
    if np.ma.is_masked(x):
        x = np.ma.filled(x.astype(float if x.dtype.kind in "fiub" else object), np.nan)
    return _open_columns(len(x), _array_columns(x, names), names, request, is_named=False)


def _block_of(x: NDArray[Any]) -> Block:
    return numpy_block(as_floats(x), compiled=x.size >= CELLS_WORTH_COMPILING)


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
    # In a fit every part sends back a sum for each column, so it should hold many more values.
    n_cells = csr.nnz if request.lazy else min(csr.nnz, csr.nnz**2 // (256 * len(names)))
    whole = Chunk(0, csr.shape[0], {}, block)
    return Source(_cut(whole, n_cells, request), whole.n_rows, names, is_named=False)


def as_floats(x: NDArray[Any]) -> NDArray[Any]:
    """Float32 and float64 as they are; anything else as the smaller that holds it exactly."""
    if x.dtype.kind == "c":
        raise InputError(NO_COMPLEX)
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
    frame = collected(native)
    header = header_of(frame)
    is_named = not request.by_position and any(isinstance(name, str) for name in header)
    if is_named:
        given = {str(name): name for name in header}
        features, spelling = request.resolve([str(name) for name in header])
        keys = {name: given[text] for name, text in spelling.items()}
    else:
        features = names_by_position(frame.shape, request)
        keys = dict(zip(features, header, strict=True))
    x = _features_as_matrix(frame, header, [keys[name] for name in features], features, request)
    if x is None:
        columns, block = frame_columns(frame, keys), None
    else:
        columns = frame_columns(frame, {name: keys[name] for name in request.roles})
        block = _block_of(x)
    return _open_columns(len(frame), columns, features, request, block, is_named=is_named)


def _features_as_matrix(
    frame: Any, header: list[Any], keys: list[Any], features: tuple[str, ...], request: Request
) -> NDArray[Any] | None:
    """Spares a frame of numbers the cost of each column, in every step that follows."""
    if request.by_column or request.is_partition or not len(frame) or not keys:
        return None
    if request.kinds and {*map(request.kinds.get, features)} - {None, "number"}:
        return None
    x = numeric_matrix(frame, header, keys)
    # A column that starts with a gap may be empty, and is then to be left out.
    return None if x is None or np.isnan(x[0]).any() else x


def _open_columns(
    n_rows: int,
    columns: dict[str, Column],
    features: tuple[str, ...],
    request: Request,
    matrix: Block | None = None,
    *,
    is_named: bool,
) -> Source:
    n_columns = len(columns) + (len(features) if matrix else 0)
    check_columns(n_columns if is_named else 0, "the frame")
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
    chunks = _cut(Chunk(0, n_rows, columns, matrix), n_rows * n_columns, request)
    return Source(chunks, n_rows, features, is_named, notices)


def may_spell_values(column: Levels, kind: Kind | None) -> bool:
    """A glance, which spares ordinary categories the look at every level."""
    if kind == "category" or (column.order_is_declared and kind is None):
        return False
    if kind is not None:
        return any(isinstance(level, str) for level in column.values)
    some = column.values[:LEVELS_GLANCED_AT]
    return 2 * sum(bool(_NUMBER_OR_DATE.match(str(level))) for level in some) > len(some)


def _cut(whole: Chunk, n_cells: int, request: Request) -> MemoryTable[Chunk]:
    cuts = row_ranges(whole.n_rows, n_cells, request.most_rows)
    return MemoryTable([whole] if len(cuts) == 1 else [whole.take(cut) for cut in cuts])
