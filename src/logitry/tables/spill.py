"""Holds the tables that fit within a budget, and spills the others to a temporary file.

The file has no name, so the system removes it however the process ends. A spilled part comes back
with views of the file for arrays, and a table that is made of those views is not spilled again.
"""

from __future__ import annotations

import io
import mmap
import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from logitry.errors import InputError
from logitry.tables.mapped import MappedTable, owner, release
from logitry.tables.table import Table

T = TypeVar("T")

_ALIGNMENT = 64
# Python's objects take about this many times the room of their pickle.
_SWELLING = 4


@contextmanager
def room_checked() -> Iterator[None]:
    """For writes to a temporary file."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"The rows cannot be written to a temporary file in {tempfile.gettempdir()}: "
            f"{error.strerror}. Free some room, point TMPDIR at a larger disk, or raise `memory`."
        ) from error


def append(file: IO[bytes], data: Any) -> None:
    """An unbuffered file may take only part of what it is given."""
    rest = memoryview(data).cast("B")
    with room_checked():
        while rest:
            rest = rest[file.write(rest) :]


class Store:
    """The room that all the tables of one input share."""

    def __init__(self, budget: int, check: Callable[[], None] = lambda: None) -> None:
        self.check = check
        # How much of the input has been read, by which a table that will not fit is told early.
        self.share_read: Callable[[], float] = lambda: 1.0
        self._room = budget
        # The memory that is already paid for, and the files.
        self._known: weakref.WeakValueDictionary[int, NDArray[Any]] = weakref.WeakValueDictionary()
        self._mappings: list[weakref.ref[mmap.mmap]] = []

    def adopt(self, array: NDArray[Any], mapping: mmap.mmap) -> None:
        """Take an array that is mapped from a file as stored already."""
        self._known[id(owner(array))] = owner(array)
        self._mappings = [*(ref for ref in self._mappings if ref()), weakref.ref(mapping)]

    def lazy(self, parts: Iterable[T]) -> Table[T]:
        return MappedTable(parts, lambda part: part, self)

    def keep(self, parts: Iterable[T]) -> Table[T]:
        with _Spill() as spill:
            stored: list[_Held | _Spilled] = []
            room = self._room
            for part in parts:
                was_spilling = spill.is_in_use
                stored.append(self._stored(part, spill, room * (1 - self.share_read())))
                if spill.is_in_use and not was_spilling:
                    # Holding some of the rows would save little time, and leave no room for more.
                    for place in range(len(stored) - 1):
                        stored[place] = self._stored(self._let_go(stored[place]), spill)
            if mapping := spill.finish():
                self.adopt(spill.bytes, mapping)
                # Else the scores of rows that are on disk would come to fill the budget.
                self._room = min(self._room, room // 8)
        return MappedTable(stored, lambda part: part.load(), self)

    def release(self) -> None:
        for reference in self._mappings:
            if (mapping := reference()) is not None:
                release(mapping)

    def _stored(self, part: Any, spill: _Spill, reserved: float = 0) -> _Held | _Spilled:
        skeleton, arrays = _taken_apart(part)
        owners = {id(each): each for each in map(owner, arrays) if id(each) not in self._known}
        size = sum(each.nbytes for each in owners.values()) + _SWELLING * len(skeleton)
        # A view costs next to nothing, even where there is no room.
        is_view = not owners and len(skeleton) < 2**14
        if is_view or (size <= self._room - reserved and not spill.is_in_use):
            held = _Held(part, tuple(owners))
            self._known.update(owners)
            self._room -= size
            weakref.finalize(held, self._give_back, size)
            return held
        places = [spill.add(array) if id(owner(array)) in owners else array for array in arrays]
        return _Spilled(spill, spill.add(np.frombuffer(skeleton, np.uint8)), places)

    def _let_go(self, stored: _Held | _Spilled) -> Any:
        assert isinstance(stored, _Held)
        for key in stored.paid_for:
            del self._known[key]
        return stored.part

    def _give_back(self, size: int) -> None:
        self._room += size


@dataclass(frozen=True, eq=False)
class _Held:
    part: Any
    paid_for: tuple[int, ...]

    def load(self) -> Any:
        return self.part


@dataclass(frozen=True, slots=True)
class _Place:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    offset: int
    is_transposed: bool

    def view(self, file: NDArray[np.uint8]) -> NDArray[Any]:
        array: NDArray[Any] = np.ndarray(self.shape, self.dtype, file, self.offset)
        return array.T if self.is_transposed else array


@dataclass(frozen=True, slots=True, eq=False)
class _Spilled:
    spill: _Spill
    skeleton: _Place
    arrays: Sequence[_Place | NDArray[Any]]

    def load(self) -> Any:
        # The pickle is this process's own, in a file that no other can open by name.
        file = self.spill.bytes
        arrays = [each.view(file) if isinstance(each, _Place) else each for each in self.arrays]
        return _Unpickler(self.skeleton.view(file).tobytes(), arrays).load()


class _Spill:
    """Written from start to end, and then mapped. There is no file until one is needed."""

    bytes: NDArray[np.uint8]

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._size = 0

    @property
    def is_in_use(self) -> bool:
        return self._file is not None

    def add(self, array: NDArray[Any]) -> _Place:
        if self._file is None:
            with room_checked():
                self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        is_transposed = array.ndim == 2 and array.strides[0] < array.strides[1]
        data = np.asarray(array.T if is_transposed else array, order="C")
        if padding := -self._size % _ALIGNMENT:
            append(self._file, bytes(padding))
        place = _Place(data.shape, data.dtype, self._size + padding, is_transposed)
        append(self._file, data.reshape(-1).view(np.uint8))
        self._size = place.offset + data.nbytes
        return place

    def finish(self) -> mmap.mmap | None:
        if self._file is None:
            return None
        mapping = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        self.bytes = np.frombuffer(mapping, np.uint8)
        return mapping

    def __enter__(self) -> _Spill:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file is not None:
            self._file.close()


def _taken_apart(part: Any) -> tuple[bytes, list[NDArray[Any]]]:
    """The pickle of all but the arrays, and the arrays."""
    skeleton = io.BytesIO()
    pickler = _Pickler(skeleton)
    pickler.dump(part)
    return skeleton.getvalue(), pickler.arrays


class _Pickler(pickle.Pickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.arrays: list[NDArray[Any]] = []

    def persistent_id(self, value: Any) -> int | None:
        if not isinstance(value, np.ndarray) or value.dtype.hasobject:
            return None
        self.arrays.append(value)
        return len(self.arrays) - 1


class _Unpickler(pickle.Unpickler):
    def __init__(self, skeleton: bytes, arrays: Sequence[NDArray[Any]]) -> None:
        super().__init__(io.BytesIO(skeleton))
        self._arrays = arrays

    def persistent_load(self, place: int) -> NDArray[Any]:
        return self._arrays[place]
