"""CSV and its relatives. Arrow cuts the cells; a piece that it cannot take is first tidied."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from logitry.errors import InputError, Notice, counted
from logitry.tables.arrow import among, from_lines
from logitry.tables.files.dialect import SEPARATORS, Dialect, find_dialect
from logitry.tables.files.header import ROWS_SEARCHED, find_header, is_blank, wanted_keys
from logitry.tables.files.lines import Bytes, Lines, count_lines, guess_encoding, is_wide
from logitry.tables.files.options import Files
from logitry.tables.files.paths import InputFile
from logitry.tables.files.sheet import SAMPLE_ROWS, Piece, Sheet, rows_per_piece
from logitry.tables.source import Request
from logitry.tables.text.parsing import trimmed

_HEAD_BYTES = 2**17
_MOST_BYTES = 2**24
_CACHED_BYTES = 2**20


def open_delimited(file: InputFile, files: Files, request: Request) -> DelimitedSheet:
    encoding, notices = files.encoding, []
    if encoding is None:
        start = Lines(file).between(0, _HEAD_BYTES)
        if b"\0" in start and is_wide(guess := guess_encoding(start[:4096], file.name)):
            encoding, notices = guess, [*_encoding_notices(guess, file)]
    text = Lines(file, encoding if is_wide(encoding) else None)
    head = _head(text)
    if encoding is None:
        encoding = guess_encoding(b"".join(head), file.name)
        notices += _encoding_notices(encoding, file)
    encoding = "utf-8" if is_wide(encoding) else encoding
    lines = [line.decode(encoding or "ascii", "replace").lstrip("\ufeff") for line in head]

    dialect = find_dialect(lines, wanted_keys(request), files.delimiter)
    reader = dialect.reader(lines)
    rows, ends = [], [0]
    for row in islice(reader, 2 * ROWS_SEARCHED):
        rows.append(row)
        ends.append(reader.line_num)
    header = find_header(rows, request, files.header, file.name)
    if not files.separator and dialect.separator != "," and header.width > 1:
        separators = SEPARATORS[dialect.separator]
        notices.append(Notice("info", f"Read {file.name} as separated by {separators}."))
    return DelimitedSheet(
        file=file,
        header=header.names,
        notices=(*notices, *header.notices),
        text=text,
        encoding=encoding,
        dialect=dialect,
        width=header.width,
        has_header=files.header,
        start=sum(map(len, head[: ends[header.n_above]])),
        line_bytes=sum(map(len, head)) // len(head) + 1,
    )


def _head(text: Lines) -> list[Bytes]:
    lines: list[Bytes] = []
    for start, data, _ in text.runs(0, _HEAD_BYTES):
        lines += data.splitlines(keepends=True)
        if len(lines) >= 20 or (len(lines) >= 3 and start > _CACHED_BYTES):
            break
    return lines


def _encoding_notices(encoding: str | None, file: InputFile) -> tuple[Notice, ...]:
    if encoding in (None, "utf-8"):
        return ()
    name = {"cp1252": "Windows-1252", "gb18030": "GBK"}.get(encoding or "", "UTF-16")
    return (Notice("info", f"Read {file.name} as {name}. If that is wrong, give its `encoding`."),)


@dataclass(frozen=True, kw_only=True)
class DelimitedSheet(Sheet):
    text: Lines
    encoding: str | None  # None as long as there has been only ASCII
    dialect: Dialect
    width: int
    has_header: bool
    start: int
    line_bytes: int

    def pieces(self, columns: Sequence[int], *, loaded: bool) -> Iterator[Piece]:
        size = min(rows_per_piece(self.width) * self.line_bytes, _MOST_BYTES)
        size = min(size, max(8 * self.file.size, _HEAD_BYTES))
        return (piece if loaded else piece.unloaded() for piece in self._pieces(size))

    def sample(self, columns: Sequence[int]) -> Piece:
        return next(self._pieces(min(SAMPLE_ROWS * self.line_bytes, _CACHED_BYTES)))

    def _pieces(self, size: int) -> Iterator[Piece]:
        sheet = self
        for start, data, share in self.text.runs(self.start, size, self.dialect.last_row_end):
            if sheet.encoding is None and not data.isascii():
                encoding = guess_encoding(data, self.file.name)
                notices = self.notices + _encoding_notices(encoding, self.file)
                sheet = replace(self, encoding=encoding, notices=notices)
            yield Piece(sheet, start, start + len(data), share, data)

    def load(self, piece: Piece, columns: Sequence[int]) -> Any:
        data = self._utf8(piece)
        if not self.dialect.skips_spaces:
            try:
                table = _parse(data, self.dialect, self.width, columns, _CACHED_BYTES)
                if self._is_tidy(table, columns, data):
                    return table
            except pa.ArrowInvalid:
                pass
        tidy = io.StringIO()
        # A first line keeps Arrow from calling the piece empty.
        tidy.write("\n")
        csv.writer(tidy, quoting=csv.QUOTE_ALL).writerows(row for _, row in self._rows(piece, data))
        data = tidy.getvalue().encode()
        return _parse(data, Dialect(","), len(self.header), columns, len(data) + 1)

    def lines(self, piece: Piece, separator: str, n_rows: int) -> Any:
        """Its `n_rows` rows as texts, if they are only bare cells between such separators."""
        data = self._utf8(piece)
        if self.dialect.separator != separator or self.dialect.skips_spaces or b'"' in data:
            return None
        lines = from_lines(data)
        # No row has too few cells, so none has too many if the sum is right.
        n_cells = len(lines) + int(
            np.count_nonzero(np.frombuffer(data, np.uint8) == ord(separator))
        )
        return lines if (len(lines), n_cells) == (n_rows, n_rows * len(self.header)) else None

    def place(self, piece: Piece, row: int) -> str:
        line, _ = next(islice(self._rows(piece, self._utf8(piece)), row, None))
        return self._line(piece, line)

    def _line(self, piece: Piece, line: int) -> str:
        return f"line {self.text.number_at(piece.start) + line:,} of {self.file.name}"

    def _utf8(self, piece: Piece) -> Bytes:
        data: Bytes = piece.data
        if data is None:
            data = self.text.between(piece.start, piece.stop)
        if self.encoding is None or (self.encoding == "utf-8" and data.isascii()):
            return data
        try:
            return data.decode(self.encoding).removeprefix("\ufeff").encode()
        except UnicodeDecodeError as error:
            line = self._line(piece, count_lines(data[: error.start]))
            raise InputError(
                f"The text at {line} is not valid {self.encoding}. Give the right `encoding`, or "
                "save the file as UTF-8."
            ) from None

    def _is_tidy(self, table: Any, columns: Sequence[int], data: Bytes) -> bool:
        """False if some row may be empty or the header again, or a quote may have run on."""
        suspects = np.ones(len(table), bool)
        for column, place in zip(table.columns, columns, strict=True):
            suspects &= among(trimmed(column), ("", self.header[place]))
            if not suspects.any():
                break
        if suspects.any():
            return False
        if not self.dialect.has_quotes or b'"' not in data:
            return True
        n_lines = count_lines(data) + (not data.endswith((b"\n", b"\r")))
        return n_lines == len(table) and data.count(b'"') % 2 == 0

    def _rows(self, piece: Piece, data: Bytes) -> Iterator[tuple[int, list[str]]]:
        """Each row of data, with its first line's place in the piece."""
        lines = io.StringIO(data.decode(), newline="").readlines()
        reader, width, names = self.dialect.reader(lines), len(self.header), list(self.header)
        last = 0
        for row in reader:
            first, last = last, reader.line_num
            is_closed = last - first == 1 and last < len(lines)
            if not is_closed and not self._closes(lines[first:last]):
                raise InputError(
                    f"A quote at {self._line(piece, first)} is never closed. Close it or remove "
                    "it. If the file ends there, it is truncated."
                )
            is_header = self.has_header and row and row[0].strip(" \ufeff") == names[0]
            if is_blank(row) or (is_header and [c.strip(" \ufeff") for c in row[:width]] == names):
                continue
            if len(row) < width or (
                len(row) not in (width, self.width) and not is_blank(row[width:])
            ):
                raise self._ragged(piece, first, len(row), is_last=last == len(lines))
            yield first, row[:width]

    def _closes(self, lines: list[str]) -> bool:
        if len(lines) > 1:
            return self.dialect.is_well_quoted(lines)
        # An open quote would take in the next line too.
        return len(list(self.dialect.reader([*lines, "x"]))) == 2

    def _ragged(self, piece: Piece, line: int, n_cells: int, is_last: bool) -> InputError:
        if n_cells > len(self.header):
            remedy = "Put quotes around any cell that holds the separator, or give the `separator`."
        elif is_last and piece.share == 1:
            remedy = "The file may be truncated. If that line is a footer, remove it."
        else:
            remedy = "Complete that row, or remove it."
        return InputError(
            f"The row at {self._line(piece, line)} has {counted(n_cells, 'cell')}, but the table "
            f"has {counted(len(self.header), 'column')}. {remedy}"
        )


def _parse(data: Bytes, dialect: Dialect, width: int, columns: Sequence[int], block: int) -> Any:
    """Every cell as the text that it is."""
    wanted, has_quotes = [str(place) for place in columns], dialect.has_quotes and b'"' in data
    return arrow_csv.read_csv(
        pa.BufferReader(pa.py_buffer(data)),
        arrow_csv.ReadOptions(
            use_threads=False, block_size=block, column_names=list(map(str, range(width)))
        ),
        arrow_csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=has_quotes and '"',
            newlines_in_values=has_quotes,
        ),
        arrow_csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(wanted, pa.string()),
            include_columns=wanted,
        ),
    )
