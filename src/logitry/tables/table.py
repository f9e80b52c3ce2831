"""A table is an ordered run of parts, wherever they live. Algorithms only map and fold it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any, Generic, TypeVar

from logitry.threads import ordered_map, serial_blas

T = TypeVar("T")
U = TypeVar("U")

# The most that a part holds.
_MOST_CELLS = 2**22
_MOST_ROWS = 2**17
# A smaller input is cut too, to share it among threads, but only into a few parts.
_CELLS_WORTH_A_THREAD = 2**19
_MOST_SMALL_PARTS = 8


def merged(left: Any, right: Any) -> Any:
    """Merge two reductions by their own rule; numbers and arrays add."""
    return left.merge(right) if hasattr(left, "merge") else left + right


class Table(ABC, Generic[T]):
    """Has at least one part. Work given to a table must be pure, and may run on another machine."""

    @abstractmethod
    def map(self, work: Callable[[T], U]) -> Table[U]:
        """Transform each part lazily: the work runs again whenever the result is read."""

    @abstractmethod
    def fold(self, work: Callable[[T], U], merge: Callable[[U, U], U] = merged) -> U:
        """Reduce each part, and merge the results in an order that timing cannot change."""

    @abstractmethod
    def keep(self) -> Table[T]:
        """Run the pending work once, and store its results where the parts live."""

    @abstractmethod
    def __iter__(self) -> Iterator[T]:
        """Bring the parts here, in order, a few at a time."""


class MemoryTable(Table[T]):
    """Parts in this process, worked on by its threads."""

    def __init__(
        self,
        parts: Sequence[Any],
        pending: Callable[[Any], T] | None = None,
        threaded: bool = True,
    ) -> None:
        self._parts = parts
        self._pending = pending
        self._threaded = threaded

    def map(self, work: Callable[[T], U]) -> Table[U]:
        return MemoryTable(self._parts, self._then(work), self._threaded)

    def fold(self, work: Callable[[T], U], merge: Callable[[U, U], U] = merged) -> U:
        if len(self._parts) == 1:
            return self._then(work)(self._parts[0])
        with serial_blas:
            return reduce(merge, self._each(self._then(work)))

    def keep(self) -> Table[T]:
        return MemoryTable(list(self), None, self._threaded)

    def __iter__(self) -> Iterator[T]:
        if self._pending is None:
            yield from self._parts
        elif len(self._parts) == 1:
            yield self._pending(self._parts[0])
        else:
            with serial_blas:
                yield from self._each(self._pending)

    def _each(self, work: Callable[[Any], U]) -> Iterator[U]:
        return ordered_map(work, self._parts) if self._threaded else map(work, self._parts)

    def _then(self, work: Callable[[T], U]) -> Callable[[Any], U]:
        pending = self._pending
        return work if pending is None else lambda part: work(pending(part))


class ChainedTable(Table[T]):
    """The parts of several tables, one table after another."""

    def __init__(self, tables: Sequence[Table[T]]) -> None:
        self._tables = tables

    def map(self, work: Callable[[T], U]) -> Table[U]:
        return ChainedTable([table.map(work) for table in self._tables])

    def fold(self, work: Callable[[T], U], merge: Callable[[U, U], U] = merged) -> U:
        return reduce(merge, (table.fold(work, merge) for table in self._tables))

    def keep(self) -> Table[T]:
        return ChainedTable([table.keep() for table in self._tables])

    def __iter__(self) -> Iterator[T]:
        for table in self._tables:
            yield from table


def row_ranges(n_rows: int, n_cells: int, most_rows: int | None = None) -> list[slice]:
    """Cut rows into parts. The cuts depend on the shape alone, so threads cannot change a sum."""
    count = max(
        -(-n_cells // _MOST_CELLS),
        -(-n_rows // min(most_rows or _MOST_ROWS, _MOST_ROWS)),
        min(round(n_cells / _CELLS_WORTH_A_THREAD), _MOST_SMALL_PARTS),
    )
    if count <= 1:
        return [slice(0, n_rows)]
    count = min(count + count % 2, n_rows)  # even, so that two threads end together
    return [slice(n_rows * i // count, n_rows * (i + 1) // count) for i in range(count)]
