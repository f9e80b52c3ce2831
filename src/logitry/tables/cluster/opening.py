"""Opens Dask arrays and data frames. A worker opens each partition as it would any other input."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import dask
import numpy as np
from dask.task_spec import Task, TaskRef

from logitry.blocks.block import CELLS_WORTH_COMPILING, Block
from logitry.blocks.compiled import CompiledBlock
from logitry.blocks.dense import DenseBlock
from logitry.errors import InputError
from logitry.tables.cells import as_levels
from logitry.tables.cluster.pieces import Pieces, in_whole_rows, require_fixed_order, stored
from logitry.tables.cluster.results import lazy_array, lazy_scores
from logitry.tables.cluster.table import DaskTable
from logitry.tables.cluster.tasks import Partition
from logitry.tables.columns import Chunk, Column, Levels
from logitry.tables.opening import open_source
from logitry.tables.records import as_column, check_length
from logitry.tables.source import Request, Source
from logitry.tables.table import MemoryTable, Table

# Partitions that have not been counted are numbered as if each had this many rows.
_UNCOUNTED = 2**40
# What Dask lists as the level of a categorical column whose partitions each have their own.
_UNKNOWN = "__UNKNOWN_CATEGORIES__"


def open_dask(data: Any, request: Request) -> Source:
    given, request = request.given, replace(request, given={}, is_partition=True)
    source = open_source(_no_rows(data), request)
    texts = _texts(data, source, request)
    # A column that will be a category whatever it spells needs no look before its rows are used.
    doubtful = [name for name in texts if request.kinds.get(name) != "category"]
    if source.is_named:
        data, request = _narrowed(data, request)
    for collection in _paired_by_position(data, given, request.lazy):
        require_fixed_order(collection)
    is_lazy = request.lazy and not given and not doubtful
    x, beside = (Pieces.of(in_whole_rows(data)), {}) if is_lazy else _aligned(data, given)
    if x.lengths is None:
        starts: Sequence[int] = range(0, len(x.keys) * _UNCOUNTED, _UNCOUNTED)
        source = replace(source, locate=_in_partition)
    else:
        starts = x.bounds
        source = replace(source, n_rows=starts[-1])
    compiled = source.n_rows * len(source.features) >= CELLS_WORTH_COMPILING
    undeclared = tuple(name for name, is_declared in texts.items() if not is_declared)
    opener = _Opener(request, tuple(beside), undeclared, compiled)
    tasks = [
        Task(None, Partition.of, opener, TaskRef(key), start, *values)
        for key, start, *values in zip(x.keys, starts, *beside.values(), strict=False)
    ]
    nothing = {role: as_column(np.zeros(0), role) for role in given}
    blank: Table[Chunk] = MemoryTable([replace(chunk, given=nothing) for chunk in source.chunks])
    chunks: Table[Chunk] = DaskTable(tasks, x.graph, blank, () if is_lazy else x.keys)
    source = replace(
        source,
        chunks=chunks if is_lazy else chunks.keep(),
        carried=tuple(given),
        collect=partial(lazy_array, x.lengths),
        defer=partial(lazy_scores, x.lengths),
    )
    if not doubtful:
        return source
    from logitry.tables.cluster.text import with_text_reread

    return with_text_reread(source, doubtful, request.kinds)


def _no_rows(data: Any) -> Any:
    """A stand-in, from which the names are settled and checked before any work starts."""
    if hasattr(data, "columns"):
        return data._meta
    if np.isnan(data.shape[1:]).any():
        raise InputError(
            "Dask does not know how many columns X has. Call X.compute_chunk_sizes() first."
        )
    return np.zeros((0, *data.shape[1:]), data.dtype)


def _narrowed(frame: Any, request: Request) -> tuple[Any, Request]:
    """Only the columns that are wanted, so that Dask need not read the others."""
    by_text = {str(name): name for name in frame.columns}
    features, spelling = request.resolve(list(by_text))
    wanted = [by_text[name] for name in dict.fromkeys(spelling.values())]
    kinds = {name: kind for name, kind in request.kinds.items() if name in spelling}
    narrow = frame if len(wanted) == len(by_text) else frame[wanted]
    return narrow, replace(request, features=features, ignore=(), kinds=kinds)


def _texts(data: Any, source: Source, request: Request) -> dict[str, bool]:
    """The columns that may hold text, and whether all partitions know one order of the levels."""
    if not hasattr(data, "columns"):
        return dict.fromkeys(source.features if data.dtype.kind in "OUST" else (), False)
    dtypes = dict(zip(source.features, data.dtypes, strict=False))
    if source.is_named:
        by_text = {str(name): dtype for name, dtype in data.dtypes.items()}
        dtypes = {name: by_text[text] for name, text in request.resolve([*by_text])[1].items()}
    return {
        name: _UNKNOWN not in getattr(dtype, "categories", [_UNKNOWN])
        for name, dtype in dtypes.items()
        if dtype.kind in "OUST"
    }


def _paired_by_position(data: Any, given: Mapping[str, Any], has_results: bool) -> list[Any]:
    """The collections whose rows must meet values that are computed at another time."""
    paired = [data, *given.values()]
    collections = [*filter(dask.is_dask_collection, paired)]
    frames = [each for each in collections if not hasattr(each, "numblocks")]
    is_one_computation = len(paired) in (1, len(frames))
    return collections if has_results or not is_one_computation else []


def _aligned(data: Any, given: Mapping[str, Any]) -> tuple[Pieces, dict[str, list[Any]]]:
    """The rows, stored and counted, and each role's values for each piece of them."""
    remote = {role: values for role, values in given.items() if dask.is_dask_collection(values)}
    x, *others = stored([data, *remote.values()])
    graph, bounds, beside = dict(x.graph), x.bounds, {}
    for role, pieces in zip(remote, others, strict=True):
        check_length(role, pieces.bounds[-1], bounds[-1])
        pieces = pieces.recut(bounds)
        graph |= pieces.graph
        beside[role] = [TaskRef(key) for key in pieces.keys]
    for role in given.keys() - remote:
        column = _column(given[role], role)
        check_length(role, len(column), bounds[-1])
        beside[role] = [column[start:stop] for start, stop in pairwise(bounds)]
    return replace(x, graph=graph), beside


def _column(values: Any, role: str) -> Column:
    """Labels are coded once, mostly in a byte each."""
    column = as_column(values, role)
    if role != "y":
        return column
    labels = as_levels(column)
    codes = labels.codes.astype(np.min_scalar_type(-len(labels.values) - 1))
    return replace(labels, codes=codes)


def _in_partition(row: int) -> str:
    return f"row {row % _UNCOUNTED} of partition {row // _UNCOUNTED} (counting from 0)"


@dataclass(frozen=True, slots=True)
class _Opener:
    request: Request
    roles: tuple[str, ...]
    undeclared: tuple[str, ...]
    compiled: bool

    def __call__(self, rows: Any, start: int, *values: Any) -> Iterator[Chunk]:
        """An empty partition gives no chunk, since its columns may not be of the right types."""
        if rows.shape[0] == 0:
            return
        given = {
            role: piece if isinstance(piece, Column) else _column(piece, role)
            for role, piece in zip(self.roles, values, strict=True)
        }
        for role, column in given.items():
            check_length(role, len(column), rows.shape[0])  # a Dask array's chunks may be wrong
        if isinstance(rows, np.ndarray) and not rows.flags.aligned:
            rows = rows.copy("K")  # as it came off the network, it would be copied in every pass
        for chunk in open_source(rows, self.request).chunks:
            cut = slice(chunk.start, chunk.start + chunk.n_rows)
            yield Chunk(
                start + chunk.start,
                chunk.n_rows,
                {name: self._in_order(name, column) for name, column in chunk.columns.items()},
                chunk.matrix and self._block(chunk.matrix),
                {role: column[cut] for role, column in given.items()},
            )

    def _in_order(self, name: str, column: Column) -> Column:
        if name in self.undeclared and isinstance(column, Levels):
            return replace(column, order_is_declared=False)
        return column

    def _block(self, block: Block) -> Block:
        """The size of the whole, and not of a partition, says whether the kernels pay."""
        if self.compiled and type(block) is DenseBlock and isinstance(block.x, np.ndarray):
            return CompiledBlock(block.x)
        return block
