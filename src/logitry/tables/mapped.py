"""Tables whose arrays are mapped from a file, of which only the parts in use stay in memory."""

from __future__ import annotations

import mmap
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from logitry.tables.table import Table, merged
from logitry.threads import ordered_map, serial_blas

T = TypeVar("T")
U = TypeVar("U")

# Parts that are being stored hold their rows twice over, however many threads there are.
_STORED_AT_ONCE = 8


def owner(array: NDArray[Any]) -> NDArray[Any]:
    """The array of which this one is a view, or else itself."""
    found, base = array, array.base
    while base is not None:
        found = base if isinstance(base, np.ndarray) else found
        base = getattr(base, "base", None)
    return found


def release(mapping: mmap.mmap) -> None:
    """Give up the pages that were read. The system caches them while it has room."""
    if hasattr(mapping, "madvise"):
        mapping.madvise(mmap.MADV_DONTNEED)


class Backing(Protocol):
    def keep(self, parts: Iterable[T]) -> Table[T]: ...
    def release(self) -> None: ...
    def check(self) -> None: ...


class MappedTable(Table[T]):
    """`parts` may be lazy, provided that it can be iterated again."""

    def __init__(self, parts: Iterable[Any], pending: Callable[[Any], T], backing: Backing) -> None:
        self._parts = parts
        self._pending = pending
        self._backing = backing

    def map(self, work: Callable[[T], U]) -> MappedTable[U]:
        pending = self._pending
        return MappedTable(self._parts, lambda part: work(pending(part)), self._backing)

    def fold(self, work: Callable[[T], U], merge: Callable[[U, U], U] = merged) -> U:
        return reduce(merge, self.map(work)._results(None))

    def keep(self) -> Table[T]:
        return self._backing.keep(self)

    def __iter__(self) -> Iterator[T]:
        return self._results(_STORED_AT_ONCE)

    def _results(self, most_ahead: int | None) -> Iterator[T]:
        self._backing.check()
        results: Iterator[T] = map(self._pending, self._parts)
        if not isinstance(self._parts, list) or len(self._parts) > 1:
            results = ordered_map(self._pending, self._parts, most_ahead)
        with serial_blas:
            for result in results:
                yield result
                self._backing.release()
