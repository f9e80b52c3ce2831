"""Per-row results as a lazy Dask array, with a chunk for each partition of the input."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import dask.array as da
from dask.task_spec import Task
from distributed import warn as warn_client

from logitry.arrays import Array
from logitry.errors import warn
from logitry.tables.census import Census
from logitry.tables.cluster.table import DaskTable
from logitry.tables.cluster.tasks import Partition, unique_name
from logitry.tables.source import stack_rows
from logitry.tables.table import MemoryTable, Table


def lazy_array(lengths: Sequence[int] | None, results: Table[Array]) -> Any:
    [blank] = _remote(results).blank
    return _array(lengths, _remote(results), blank, _stacked)


def lazy_scores(lengths: Sequence[int] | None, scores: Table[tuple[Array, Census]]) -> Any:
    """What there is to say of a partition's rows is said on the client, as it is computed."""
    [(blank, _)] = _remote(scores).blank
    return _array(lengths, _remote(scores), blank, _stacked_with_warnings)


def _remote(table: Table[Any]) -> DaskTable[Any]:
    assert isinstance(table, DaskTable)
    return table


def _array(
    lengths: Sequence[int] | None, table: DaskTable[Any], blank: Array, finish: Callable[..., Array]
) -> Any:
    tasks, shared = table.layer("map")
    name, graph = unique_name("result"), {**table.graph, **shared}
    for place, task in enumerate(tasks.values()):
        key = (name, place, *[0] * (blank.ndim - 1))
        graph[key] = Task(key, finish, task, blank)
    rows = tuple(lengths or [math.nan] * len(table.partitions))
    return da.Array(graph, name, (rows, *((size,) for size in blank.shape[1:])), meta=blank)


def _stacked(partition: Partition[Array], blank: Array) -> Array:
    rows = stack_rows(MemoryTable(list(partition) or [blank]))
    return rows.astype(blank.dtype, copy=False)


def _stacked_with_warnings(partition: Partition[tuple[Array, Census]], blank: Array) -> Array:
    census = reduce(Census.merge, (census for _, census in partition), Census())
    warn(census.notices(), issue=warn_client)
    return _stacked(Partition([values for values, _ in partition]), blank)
