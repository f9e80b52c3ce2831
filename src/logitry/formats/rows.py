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
from logitry.threads import ordered_map

_COMPRESSIONS = {".gz": "gzip", ".zst": "zstd", ".bz2": "bz2"}
_PARQUET = ".parquet", ".pq"
_NOT_WRITTEN = ".xlsx", ".xls", ".ods", ".json", ".jsonl", ".zip", ".xz", ".feather", ".arrow"
_FORMULA = r"(?s)[\t\r].*|[\s\x{a0}\x{feff}]*[-+=@＝＋－＠].*"
_NUMBER = r" *[-+][\p{Sc}]?[.,]?\d[\d.,' \x{a0}\x{202f}]*(?:[eE][-+]?\d+)?[%\p{Sc}]? *"
_FORMATTED_AT_ONCE = 4


def check_format(path: Path) -> None:
    suffixes = [suffix.lower() for suffix in path.suffixes[-2:]] or [""]
    if suffixes[-1] in _NOT_WRITTEN or (suffixes[0] in _PARQUET and suffixes[-1] in _COMPRESSIONS):
        raise InputError(
            f"Rows cannot be written as {''.join(suffixes)}. Give `output` a name that ends in "
            ".csv, .tsv or .parquet."
        )


def write_rows(tables: Iterable[Any], path: Path) -> None:
    """There is at least one table. The name's ending chooses the format."""
    suffixes = [suffix.lower() for suffix in path.suffixes[-2:]] or [""]
    with replacing(path) as draft, pa.OSFile(os.fsencode(draft), "w") as file:
        if suffixes[-1] in _PARQUET:
            _write_parquet(iter(tables), file)
        else:
            with pa.output_stream(file, _COMPRESSIONS.get(suffixes[-1])) as stream:
                for lines in csv_lines(tables, "\t" if ".tsv" in suffixes else ","):
                    stream.write(lines)


def _write_parquet(tables: Iterator[Any], file: Any) -> None:
    from pyarrow import parquet

    first = next(tables)
    # A dictionary of the values of a measurement only costs time.
    repeating = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
    with parquet.ParquetWriter(file, first.schema, use_dictionary=repeating) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def csv_lines(tables: Iterable[Any], separator: str = ",") -> Iterator[memoryview]:
    """UTF-8, the header first."""
    tables = iter(tables)
    first = next(tables)
    yield _lines([from_texts([name]) for name in first.column_names], separator)
    columns = (table.columns for table in chain([first], tables) if len(table))
    yield from ordered_map(partial(_lines, separator=separator), columns, _FORMATTED_AT_ONCE)


def _lines(columns: list[Arrow], separator: str) -> memoryview:
    cells = [_cells(whole(column), separator) for column in columns]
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
    # Some spreadsheets would start a new cell, and so a formula, at a semicolon or a tab.
    needs_quotes = matches(some, f'(?s).*[{separator};\t"\r\n].*')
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


def _not_plain_numbers(texts: Arrow) -> Mask:
    """Most cells are digits and a point after any minus sign, and need no closer look."""
    data, bounds = text_bytes(texts)
    is_odd = (data - np.uint8(ord("0")) > 9) & (data != ord("."))
    starts = bounds[:-1][np.diff(bounds) > 1]
    is_odd[starts] &= data[starts] != ord("-")
    suspects = np.full(len(texts), np.count_nonzero(is_odd) > len(texts) // 4)
    if not suspects.all():
        suspects[np.searchsorted(bounds, np.flatnonzero(is_odd), "right") - 1] = True
    return suspects
