"""The pieces of all the files in order, and where in the files a row of the whole is."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

from logitry import progress
from logitry.errors import Notice
from logitry.tables.files.sheet import Piece, Sheet
from logitry.tables.table import Table

_NEAR_THE_END = 0.64, 0.76, 0.83, 0.89, 0.95


class Job(NamedTuple):
    """Some columns of one piece. It is picklable, so another machine can read it."""

    number: int
    piece: Piece
    columns: Sequence[int]

    def load(self) -> Any:
        return self.piece.load(self.columns)


# Makes a lazy table of the jobs, on the machines that are to read them.
Placing: TypeAlias = Callable[[Iterable[Job]], Table[Job]]


class Jobs:
    """Cuts the files afresh for each reader, and remembers the cuts."""

    def __init__(
        self, sheets: Sequence[Sheet], columns: Sequence[Sequence[int]], task: str, *, loaded: bool
    ) -> None:
        self._sheets, self._columns, self._task, self._loaded = sheets, columns, task, loaded
        self.pieces: list[Piece] = []
        self.share = 0.0  # of the files' bytes, up to the end of the last piece

    def __iter__(self) -> Iterator[Job]:
        self.pieces, done = [], 0
        total = sum(sheet.file.size for sheet in self._sheets)
        for sheet, columns in zip(self._sheets, self._columns, strict=True):
            for piece in sheet.pieces(columns, loaded=self._loaded):
                self.pieces.append(piece.unloaded())
                before, self.share = self.share, (done + piece.share * sheet.file.size) / total
                if any(before < mark <= self.share for mark in _NEAR_THE_END):
                    # Arrow's pool grows to twice what it uses, and the peak is at the last rows.
                    pa.default_memory_pool().release_unused()
                yield Job(len(self.pieces) - 1, piece, columns)
                progress.report(self._task, self.share, 1)
            done += sheet.file.size

    def notices(self) -> tuple[Notice, ...]:
        """Where many files would each say the same, the first speaks for them."""
        found: dict[str, Notice] = {}
        for piece in self.pieces:
            for notice in piece.sheet.notices:
                found.setdefault(notice.message.replace(piece.sheet.file.name, ""), notice)
        return tuple(found.values())


@dataclass(frozen=True, slots=True)
class Locator:
    pieces: Sequence[Piece]
    starts: Sequence[int]

    def __call__(self, row: int) -> str:
        number = bisect_right(self.starts, row, hi=len(self.pieces)) - 1
        return self.within(number, int(row) - self.starts[number])

    def within(self, number: int, row: int) -> str:
        piece = self.pieces[number]
        piece.sheet.file.check_unchanged()
        return piece.sheet.place(piece, row)
