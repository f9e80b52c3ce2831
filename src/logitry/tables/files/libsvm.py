"""LIBSVM files: a label, and then index:value for each cell that is not zero."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from logitry.arrays import Floats, Ints
from logitry.blocks.block import FILE_CELLS_WORTH_COMPILING
from logitry.blocks.sparse import SparseBlock
from logitry.errors import InputError, Notice, listing
from logitry.tables.arrow import from_texts, matches, to_numpy
from logitry.tables.columns import Chunk, Numbers
from logitry.tables.files.lines import Lines
from logitry.tables.files.options import Format
from logitry.tables.files.paths import InputFile
from logitry.tables.files.pieces import Job, Jobs, Locator, Placing
from logitry.tables.files.sheet import Piece, Sheet
from logitry.tables.files.verbatim import Verbatim
from logitry.tables.limits import MOST_LIBSVM_COLUMNS
from logitry.tables.source import Request, Source
from logitry.tables.spill import Store

_PIECE_BYTES = 2**23
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_ROW = rf"{_NUMBER}(?:\s+\d{{1,18}}:{_NUMBER})*"


@dataclass(frozen=True, kw_only=True)
class LibsvmSheet(Sheet):
    """As a table it has one column, the label."""

    def pieces(self, columns: Sequence[int], *, loaded: bool) -> Iterator[Piece]:
        for start, data, share in Lines(self.file).runs(0, _PIECE_BYTES):
            yield Piece(self, start, start + len(data), share, data if loaded else None)

    def sample(self, columns: Sequence[int]) -> Piece:
        return next(self.pieces(columns, loaded=True))

    def load(self, piece: Piece, columns: Sequence[int]) -> Any:
        labels = pc.extract_regex(self.rows(piece), r"(?P<label>\S+)").field("label")
        return pa.Table.from_arrays([labels], ["label"])

    def place(self, piece: Piece, row: int) -> str:
        filled = (at for at, line in enumerate(self._lines(piece)) if line)
        line = Lines(self.file).number_at(piece.start) + next(islice(filled, row, None))
        return f"line {line:,} of {self.file.name}"

    def rows(self, piece: Piece) -> Any:
        return from_texts(filter(None, self._lines(piece)))

    def _lines(self, piece: Piece) -> Iterator[str]:
        data = piece.data or Lines(self.file).between(piece.start, piece.stop)
        if b"#" in data or b"qid:" in data:
            data = re.sub(rb"#[^\r\n]*|qid:\d+", b" ", data)
        return (line.decode("utf-8-sig", "replace").strip() for line in data.splitlines())


class _Parsed(NamedTuple):
    number: int
    labels: Floats
    values: Floats
    indices: Ints
    row_starts: Ints


def read_libsvm(
    inputs: Sequence[InputFile],
    formats: Sequence[Format],
    request: Request,
    store: Store,
    placing: Placing | None,
) -> Source:
    _check_request(inputs, formats, request)
    sheets = [LibsvmSheet(file=file, header=("label",)) for file in inputs]
    jobs = Jobs(sheets, [[0]] * len(sheets), "Reading", loaded=placing is None)
    store.share_read = lambda: jobs.share
    parts = (placing or store.lazy)(jobs).map(_parse).keep()
    sizes = parts.fold(_sizes)
    store.check()
    lengths, stored, lows, highs = zip(*sizes, strict=True)
    # Indices count from 1, unless the file shows that they count from 0.
    first, last, notices = min(*lows, 1), max(highs), []
    if request.positions is None:
        features = tuple(map(str, range(first, last + 1)))
    else:
        features = tuple(request.positions)
        first = first if request.by_position else int(features[0])
        if min(lows) < first or last >= first + len(features):
            message = "Some indices are not among the model's columns. They were left out."
            notices.append(Notice("data", message))
    starts = [0, *accumulate(lengths)]
    compiled = sum(stored) >= FILE_CELLS_WORTH_COMPILING
    return Source(
        parts.map(
            partial(_chunk, starts, range(first, first + len(features)), request.roles, compiled)
        ),
        starts[-1],
        features,
        is_named=not request.by_position,
        notices=tuple(notices),
        locate=Locator(jobs.pieces, starts),
        verbatim=Verbatim(sheets, store),
    )


def _check_request(
    inputs: Sequence[InputFile], formats: Sequence[Format], request: Request
) -> None:
    name = inputs[formats.index("libsvm")].name
    if others := [
        file.name for file, kind in zip(inputs, formats, strict=True) if kind != "libsvm"
    ]:
        raise InputError(f"{name} is a LIBSVM file, but {others[0]} is not. Give one kind only.")
    if unknown := [role for role in request.roles if role != "label"]:
        raise InputError(
            f"There is no column {listing(unknown)} in {name}. In a LIBSVM file the target is "
            "called 'label'."
        )
    if request.positions is None:
        if request.features is not None or request.ignore or request.kinds.keys() - {"label"}:
            raise InputError(
                f"{name} is read as a sparse matrix, so `features`, `ignore`, `categorical` and "
                "`formula` cannot be used with it. Leave them out."
            )
    elif not request.by_position and not _are_indices(request.positions):
        raise InputError(
            f"{name} is a LIBSVM file, but the model needs {listing(request.positions)} by name. "
            "Give a table that has them."
        )


def _are_indices(names: Sequence[str]) -> bool:
    return any(tuple(names) == tuple(map(str, range(at, at + len(names)))) for at in (1, 0))


def _parse(job: Job) -> _Parsed:
    sheet = job.piece.sheet
    assert isinstance(sheet, LibsvmSheet)
    rows = sheet.rows(job.piece)
    if not (is_right := matches(rows, _ROW)).all():
        raise InputError(
            f"The row at {sheet.place(job.piece, int(is_right.argmin()))} is not a number and then "
            "index:value pairs, as in '1 3:0.5 7:2'. Correct it, or give the file's `format`."
        )
    cells = pc.ascii_split_whitespace(pc.replace_substring(rows, ":", " "))
    numbers, bounds = to_numpy(cells.flatten().cast(pa.float64())), to_numpy(cells.offsets)
    indices, values = np.delete(numbers, bounds[:-1]).reshape(-1, 2).T
    row_starts = ((bounds - np.arange(len(bounds))) // 2).astype(np.int32)
    if indices.max(initial=0) > MOST_LIBSVM_COLUMNS:
        row = int(np.searchsorted(row_starts, indices.argmax(), "right")) - 1
        raise InputError(
            f"The index at {sheet.place(job.piece, row)} is {indices.max():,.0f}, and the limit is "
            f"{MOST_LIBSVM_COLUMNS:,}. Number the columns that are in use from 1."
        )
    csr = csr_array((values.copy(), indices.astype(np.int32), row_starts), (len(rows), 2**31 - 1))
    csr.sum_duplicates()
    labels = numbers[bounds[:-1]]
    is_whole = (labels % 1 == 0).all() and abs(labels).max(initial=0) < 2**53
    labels = labels.astype(np.int64) if is_whole else labels
    return _Parsed(job.number, labels, csr.data, csr.indices, csr.indptr)


def _sizes(part: _Parsed) -> list[tuple[int, int, int, int]]:
    low, high = part.indices.min(initial=1), part.indices.max(initial=0)
    return [(len(part.labels), len(part.values), int(low), int(high))]


def _chunk(
    starts: Sequence[int], columns: range, roles: Sequence[str], compiled: bool, part: _Parsed
) -> Chunk:
    n_rows = len(part.labels)
    width = max(columns.stop, int(part.indices.max(initial=0)) + 1)
    csr = csr_array((part.values, part.indices, part.row_starts), (n_rows, width))
    if width > columns.stop or part.indices.min(initial=1) < columns.start:
        csr = csr[:, columns.start : columns.stop]
    else:
        indices = part.indices - columns.start
        csr = csr_array((part.values, indices, part.row_starts), (n_rows, len(columns)))
    labels = dict.fromkeys(roles, Numbers(part.labels))
    return Chunk(starts[part.number], n_rows, labels, SparseBlock(csr, compiled))
