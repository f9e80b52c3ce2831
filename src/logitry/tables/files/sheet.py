"""What every format of table is settled into: a sheet, which is cut into pieces to be read."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from logitry.errors import Notice
from logitry.tables.files.paths import InputFile

SAMPLE_ROWS = 1000


@dataclass(frozen=True, kw_only=True)
class Sheet(ABC):
    """One file, with all that must be known to read any piece of it."""

    is_all_text: ClassVar[bool] = True

    file: InputFile
    header: tuple[str, ...]
    notices: tuple[Notice, ...] = ()

    @abstractmethod
    def pieces(self, columns: Sequence[int], *, loaded: bool) -> Iterator[Piece]:
        """At least one, in order. Loaded pieces bring their data, and the others find it again."""

    @abstractmethod
    def sample(self, columns: Sequence[int]) -> Piece:
        """The first rows."""

    @abstractmethod
    def load(self, piece: Piece, columns: Sequence[int]) -> Any:
        """An Arrow table of those columns, in that order."""

    @abstractmethod
    def place(self, piece: Piece, row: int) -> str:
        """Where one of the piece's rows is, for a message."""


@dataclass(frozen=True, slots=True)
class Piece:
    sheet: Sheet
    start: int  # in bytes or in rows, as suits the sheet
    stop: int
    share: float = 1.0  # of the file, up to the end of this piece
    data: Any = None

    def load(self, columns: Sequence[int]) -> Any:
        with self.sheet.file.reading():
            return self.sheet.load(self, columns)

    def unloaded(self) -> Piece:
        return replace(self, data=None)


def rows_per_piece(n_columns: int) -> int:
    """Few enough to pass through in a small share of the budget, and enough to be worth a call."""
    rows = 2**20 // max(n_columns, 1)
    # Each column of each piece costs some calls, so a wide table's pieces are larger.
    return min(rows, 2**17) if rows >= 2**14 else max(min(2 * rows, 2**14), 256)
