"""Writes a run of Arrow tables as CSV or Parquet, a few rows in memory at a time."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitry.arrays import Mask
from logitry.atomic import replacing
from logitry.errors import InputError
from logitry.tables.arrow import (
    Arrow,
    from_numpy,
    from_texts,
    matches,
    text_bytes,
    text_scalar,
    where,
    whole,
)
from logitry.tables.files.pieces import Job
from logitry.tables.files.verbatim import Verbatim
from logitry.threads import ordered_map

_COMPRESSIONS = {".gz": "gzip", ".zst": "zstd", ".bz2": "bz2"}
_PARQUET = ".parquet", ".pq"
_NOT_WRITTEN = ".xlsx", ".xls", ".ods", ".json", ".jsonl", ".zip", ".xz", ".feather", ".arrow"
_BLANKS, _SIGNS = r"\s\x{a0}\x{feff}", r"\-+=@＝＋－＠"
_FORMULA = rf"(?s)[\t\r].*|[{_BLANKS}]*[{_SIGNS}].*"
# Some spreadsheets would start a new cell, and so a formula, at a semicolon or a tab.
_QUOTED = ';\t"\r\n'
_NUMBER = r" *[-+][\p{Sc}]?[.,]?\d[\d.,' \x{a0}\x{202f}]*(?:[eE][-+]?\d+)?[%\p{Sc}]? *"
_FORMATTED_AT_ONCE = 4
_CACHED_BYTES = 2**19


def check_format(path: Path) -> None:
    suffixes = _suffixes(path)
    if suffixes[-1] in _NOT_WRITTEN or (suffixes[0] in _PARQUET and suffixes[-1] in _COMPRESSIONS):
        raise InputError(
            f"Rows cannot be written as {''.join(suffixes)}. Give `output` a name that ends in "
            ".csv, .tsv or .parquet."
        )


def _suffixes(path: Path) -> list[str]:
    return [suffix.lower() for suffix in path.suffixes[-2:]] or [""]


def separator_of(path: Path) -> str | None:
    """None for Parquet."""
    suffixes = _suffixes(path)
    return None if suffixes[-1] in _PARQUET else "\t" if ".tsv" in suffixes else ","


def write_rows(tables: Iterable[Any], path: Path, n_merged: int = 0) -> None:
    """There is at least one table. The name's ending chooses the format."""
    separator = separator_of(path)
    with replacing(path) as draft, pa.OSFile(os.fsencode(draft), "w") as file:
        if separator is None:
            _write_parquet(iter(tables), file)
        else:
            with pa.output_stream(file, _COMPRESSIONS.get(path.suffix.lower())) as stream:
                for lines in csv_lines(tables, separator, n_merged):
                    stream.write(lines)


def _write_parquet(tables: Iterator[Any], file: Any) -> None:
    from pyarrow import parquet

    first = next(tables)
    # A dictionary of the values of a measurement only costs time.
    repeating = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
    with parquet.ParquetWriter(file, first.schema, use_dictionary=repeating) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def csv_lines(
    tables: Iterable[Any], separator: str = ",", n_merged: int = 0
) -> Iterator[memoryview]:
    """UTF-8, the header first. The first `n_merged` columns are as `merged` gives them."""
    tables = iter(tables)
    first = next(tables)
    yield _lines(separator, 0, [from_texts([name]) for name in first.column_names])
    columns = (table.columns for table in chain([first], tables) if len(table))
    yield from ordered_map(partial(_lines, separator, n_merged), columns, _FORMATTED_AT_ONCE)


def merged(given: Verbatim, separator: str) -> Iterator[Any]:
    """The tables with each row's cells, ready to be written, all in the first column.

    A tidy file's lines are that already, and then need not be cut up and joined again.
    """

    def work(job: Job) -> Any:
        lines, names = given.lines(job, separator), given.names
        if lines is None or not _are_safe(lines, separator):
            cells = [_cells(whole(column), separator) for column in given.table(job).columns]
            lines = pc.binary_join_element_wise(*cells, text_scalar(separator))
        return pa.Table.from_arrays([lines, *[pa.nulls(len(lines))] * (len(names) - 1)], names)

    return given.map(work)


def _are_safe(lines: Arrow, separator: str) -> bool:
    """True only if `_cells` would change no cell of them."""
    word = f"[^{_BLANKS}{_SIGNS}{_QUOTED}{separator}][^{_QUOTED}{separator}]*"
    cell = rf"(?:-\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|{word})?"
    step = len(lines) * _CACHED_BYTES // (lines.nbytes + 1) + 1
    runs = (lines[start : start + step] for start in range(0, len(lines), step))
    suspects = where(lines, np.concatenate([_not_plain_numbers(run, separator) for run in runs]))
    return bool(matches(suspects, f"{cell}(?:{separator}{cell})*").all())


def _lines(separator: str, n_merged: int, columns: list[Arrow]) -> memoryview:
    ready = [whole(columns[0])] if n_merged else []
    cells = ready + [_cells(whole(column), separator) for column in columns[n_merged:]]
    nothing = text_scalar("")
    cells[-1] = pc.binary_join_element_wise(cells[-1], text_scalar("\n"), nothing)
    return text_bytes(pc.binary_join_element_wise(*cells, text_scalar(separator)))[0].data


def _cells(column: Arrow, separator: str) -> Arrow:
    """Quoted only where they must be, and never something that a spreadsheet would run."""
    try:
        texts = column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        texts = from_texts("" if cell is None else str(cell) for cell in column.to_pylist())
    nothing, quote = text_scalar(""), text_scalar('"')
    texts = texts.fill_null(nothing) if texts.null_count else texts
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return texts
    suspects = _not_plain_numbers(texts)
    some = where(texts, suspects)
    needs_quotes = matches(some, f"(?s).*[{separator}{_QUOTED}].*")
    is_formula = matches(some, _FORMULA)
    if is_formula.any():
        is_formula &= ~matches(some, _NUMBER)
    if not (needs_quotes | is_formula).any():
        return texts
    guarded = pc.binary_join_element_wise(text_scalar("'"), some, nothing)
    some = pc.if_else(from_numpy(is_formula), guarded, some)
    quoted = pc.binary_join_element_wise(
        quote, pc.replace_substring(some, '"', '""'), quote, nothing
    )
    some = pc.if_else(from_numpy(needs_quotes), quoted, some)
    return pc.replace_with_mask(texts, from_numpy(suspects), some)


def _not_plain_numbers(texts: Arrow, separator: str | None = None) -> Mask:
    """Most cells are digits and a point after any minus sign, and need no closer look.

    With a separator, each text is a line of cells.
    """
    data, bounds = text_bytes(texts)
    is_odd = (data - np.uint8(ord("0")) > 9) & (data != ord("."))
    starts = bounds[:-1][np.diff(bounds) > 1]
    is_odd[starts] &= (data[starts] != ord("-")) | is_odd[starts + 1]
    if separator:
        is_edge = data == ord(separator)
        is_sign = is_edge[:-2] & (data[1:-1] == ord("-")) & ~is_odd[2:]
        is_odd &= ~is_edge
        is_odd[1:-1] &= ~is_sign
        is_odd[bounds[1:] - 1] |= data[bounds[1:] - 1] == ord("-")
    suspects = np.full(len(texts), np.count_nonzero(is_odd) > len(texts) // 4)
    if not suspects.all():
        suspects[np.searchsorted(bounds, np.flatnonzero(is_odd), "right") - 1] = True
    return suspects
