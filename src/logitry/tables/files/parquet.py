"""Parquet files, streamed in flat memory however large their row groups are."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from logitry.tables.arrow import text_scalar
from logitry.tables.files.paths import InputFile
from logitry.tables.files.sheet import SAMPLE_ROWS, Piece, Sheet, rows_per_piece
from logitry.tables.limits import check_columns

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def open_parquet(file: InputFile) -> ParquetSheet:
    with _opened(file) as reader:
        stored, footer = reader.schema_arrow.names, reader.metadata
        lengths = [footer.row_group(group).num_rows for group in range(footer.num_row_groups)]
    check_columns(len(stored), file.name)
    header = (*stored, *(name for name, _ in file.partitions if name not in stored))
    return ParquetSheet(
        file=file, header=header, n_stored=len(stored), bounds=(0, *accumulate(lengths))
    )


@contextmanager
def _opened(file: InputFile) -> Iterator[Any]:
    with file.reading(), file.open() as raw:
        yield parquet.ParquetFile(
            raw, buffer_size=2**16, pre_buffer=False, page_checksum_verification=True
        )


@dataclass(frozen=True, kw_only=True)
class ParquetSheet(Sheet):
    is_all_text = False

    n_stored: int  # the other columns come from the folders' names
    bounds: tuple[int, ...]  # each row group's first row, and then the number of rows

    def pieces(self, columns: Sequence[int], *, loaded: bool) -> Iterator[Piece]:
        n_rows = self.bounds[-1]
        if n_rows == 0:
            return iter([Piece(self, 0, 0)])
        if not loaded:
            return (Piece(self, *rows, rows[1] / n_rows) for rows in pairwise(self.bounds))
        n_pieces = -(-n_rows // rows_per_piece(len(columns)))
        return self._batches(columns, -(-n_rows // n_pieces))

    def sample(self, columns: Sequence[int]) -> Piece:
        return next(self._batches(columns, SAMPLE_ROWS), Piece(self, 0, 0))

    def _batches(self, columns: Sequence[int], size: int) -> Iterator[Piece]:
        with _opened(self.file) as reader:
            start = 0
            for batch in reader.iter_batches(size, columns=self._stored(columns)):
                stop = start + len(batch)
                yield Piece(self, start, stop, stop / self.bounds[-1], batch)
                start = stop

    def load(self, piece: Piece, columns: Sequence[int]) -> Any:
        table = piece.data
        if table is None:
            spans = enumerate(pairwise(self.bounds))
            groups = [at for at, (low, high) in spans if low < piece.stop and piece.start < high]
            with _opened(self.file) as reader:
                table = reader.read_row_groups(groups, self._stored(columns), use_threads=False)
            skipped = piece.start - self.bounds[groups[0]] if groups else 0
            table = table.slice(skipped, piece.stop - piece.start)
        arrays = [self._column(table, place, piece.stop - piece.start) for place in columns]
        return pa.Table.from_arrays(arrays, [str(place) for place in columns])

    def place(self, piece: Piece, row: int) -> str:
        return f"row {piece.start + row + 1:,} of {self.file.name}"

    def _stored(self, columns: Sequence[int]) -> list[str]:
        return [self.header[place] for place in columns if place < self.n_stored]

    def _column(self, table: Any, place: int, n_rows: int) -> Any:
        if place < self.n_stored:
            return table.column(self.header[place])
        value = dict(self.file.partitions)[self.header[place]]
        if value == _NULL_PARTITION:
            return pa.nulls(n_rows, pa.string())
        return pa.repeat(text_scalar(value), n_rows)
