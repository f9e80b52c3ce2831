"""Joins the results for each part's rows into one array."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from logitry.arrays import Array
from logitry.errors import Notice
from logitry.tables.census import Census
from logitry.tables.dataset import Dataset
from logitry.tables.records import Records
from logitry.tables.source import stack_rows
from logitry.tables.table import MemoryTable

# From a part's rows to their results, in one run of rows or several, and their census.
Work: TypeAlias = Callable[[Records], tuple[Iterable[Array], Census]]


def gather(dataset: Dataset, work: Work) -> tuple[Any, tuple[Notice, ...]]:
    """Every row's result, and what there is to say of the rows. It is lazy if the input is."""
    source = dataset.source
    if source.defer:
        return source.defer(dataset.records.map(partial(_joined, work))), source.notices
    results = _Results(source.n_rows)

    def store(records: Records) -> Census:
        start, (runs, census) = records.chunk.start, work(records)
        for values in runs:
            results.put(start, values)
            start += values.shape[0]
        return census

    notices = source.notices + dataset.records.fold(store).notices()
    return source.collect(MemoryTable(results.parts)), notices


def _joined(work: Work, records: Records) -> tuple[Array, Census]:
    runs, census = work(records)
    return stack_rows(MemoryTable(list(runs))), census


class _Results:
    """Each thread copies its part into place while it is cached, so nothing is held twice.

    That is for floats on the host. Labels may differ in type between parts, and are joined later.
    """

    def __init__(self, n_rows: int) -> None:
        self._n_rows, self._lock = n_rows, threading.Lock()
        self._by_start: dict[int, Array] = {}

    def put(self, start: int, values: Array) -> None:
        is_floats = type(values) is np.ndarray and values.dtype.kind == "f"
        if not is_floats or len(values) >= self._n_rows:
            if values.shape[0] or not self._n_rows:
                self._by_start[start] = values
            return
        with self._lock:
            if not self._by_start:  # the first run shows the shape, and the order in memory
                self._by_start[0] = np.empty_like(values, shape=(self._n_rows, *values.shape[1:]))
        self._by_start[0][start : start + len(values)] = values

    @property
    def parts(self) -> list[Array]:
        return [self._by_start[start] for start in sorted(self._by_start)]
