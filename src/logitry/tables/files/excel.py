"""Workbooks. A sheet is loaded whole, as text, and then read as a CSV file would be."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import fastexcel
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitry.arrays import Ints
from logitry.errors import InputError, Notice, suggestion
from logitry.tables.arrow import among, from_numpy, matches, text_scalar, to_numpy, where
from logitry.tables.files.header import (
    ROWS_SEARCHED,
    best_header,
    find_header,
    is_blank,
    wanted_keys,
)
from logitry.tables.files.options import Files
from logitry.tables.files.paths import InputFile
from logitry.tables.files.sheet import Piece, Sheet, rows_per_piece
from logitry.tables.source import Request
from logitry.tables.text.parsing import trimmed


def open_excel(file: InputFile, files: Files, request: Request) -> ExcelSheet:
    with file.reading(), file.open() as raw:
        content = raw.read()
    try:
        book = fastexcel.read_excel(content)
        name, cells = _chosen(book, files.sheet, wanted_keys(request), file)
        numbers = _load(book, name, "float")
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"{file.name} is not a workbook that can be read ({str(error).splitlines()[0]}). If it "
            "is a ZIP archive, unpack it. If it is truncated or has a password, save it again."
        ) from error
    title = f"sheet {name!r} of {file.name}"
    header = find_header(_first_rows(cells), request, files.header, title)
    columns = [
        _exact(text, number)[header.n_above :]
        for text, number in zip(cells[: len(header.names)], numbers, strict=False)
    ]
    has_data = reduce(np.logical_or, (~among(trimmed(column), [""]) for column in columns))
    table = pa.Table.from_arrays(columns, [str(place) for place in range(len(columns))])
    is_a_choice = files.sheet is None and len(book.sheet_names) > 1
    chosen = Notice("info", f"Read {title}. To read another, give its name as `sheet`.")
    return ExcelSheet(
        file=file,
        header=header.names,
        notices=(chosen,) * is_a_choice + header.notices,
        title=title,
        table=where(table, has_data),
        row_numbers=np.flatnonzero(has_data) + header.n_above + 1,
    )


def _chosen(
    book: Any, given: str | None, wanted: set[str], file: InputFile
) -> tuple[str, list[Any]]:
    """The sheet that was named, or else the first of those that hold most of the names."""
    if given is not None and given not in book.sheet_names:
        raise InputError(
            f"{file.name} has no sheet {given!r}. {suggestion(given, book.sheet_names)}"
        )
    best, most = None, -2
    for name in book.sheet_names if given is None else [given]:
        cells = [column.fill_null(text_scalar("")) for column in _load(book, name, "string")]
        rows = _first_rows(cells)[:ROWS_SEARCHED]
        held = -1 if all(map(is_blank, rows)) else best_header(rows, wanted)[1]
        if held > most:
            best, most = (name, cells), held
        if most == len(wanted):
            break
    assert best is not None
    return best


def _load(book: Any, name: str, dtype: str) -> list[Any]:
    options = {"header_row": None, "skip_rows": 0, "schema_sample_rows": None}
    return list(book.load_sheet(name, dtypes=dtype, eager=True, **options).columns)


def _first_rows(columns: list[Any]) -> list[tuple[str, ...]]:
    return list(zip(*(column[: 2 * ROWS_SEARCHED].to_pylist() for column in columns), strict=True))


def _exact(texts: Any, numbers: Any) -> Any:
    """As text, a number has nine decimals at most, and a date a time of day."""
    texts = pc.replace_substring_regex(texts, r"^(\d{4}-\d\d-\d\d) 00:00:00$", r"\1")
    is_number = matches(texts, r"-?\d+(\.\d+)?")
    is_cut = np.zeros(len(texts), bool)
    shown = to_numpy(where(texts, is_number).cast(pa.float64()))
    is_cut[is_number] = shown != to_numpy(numbers)[is_number]
    return pc.if_else(from_numpy(is_cut), numbers.cast(pa.string()), texts)


@dataclass(frozen=True, kw_only=True, eq=False)
class ExcelSheet(Sheet):
    title: str
    table: Any
    row_numbers: Ints

    def pieces(self, columns: Sequence[int], *, loaded: bool) -> Iterator[Piece]:
        """Each piece has a sheet of its own rows, so that it can be sent on its own."""
        n_rows, size = len(self.table), rows_per_piece(len(self.header))
        for start in range(0, max(n_rows, 1), size):
            rows = slice(start, start + size)
            part = replace(self, table=self.table[rows], row_numbers=self.row_numbers[rows])
            yield Piece(part, start, start + len(part.table), min(rows.stop / max(n_rows, 1), 1))

    def sample(self, columns: Sequence[int]) -> Piece:
        return next(self.pieces(columns, loaded=True))

    def load(self, piece: Piece, columns: Sequence[int]) -> Any:
        return self.table.select(columns)

    def place(self, piece: Piece, row: int) -> str:
        return f"row {self.row_numbers[row]:,} of {self.title}"
