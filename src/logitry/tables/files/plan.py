"""Which columns are read from each file, and the function that reads one piece into a chunk."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from logitry.errors import InputError, listing
from logitry.tables.cells import used_codes
from logitry.tables.columns import Chunk, Column, Levels, Numbers
from logitry.tables.files.delimited import DelimitedSheet
from logitry.tables.files.pieces import Job
from logitry.tables.files.sheet import Sheet
from logitry.tables.limits import MOST_CLASSES, continuous_target
from logitry.tables.memory import names_by_position
from logitry.tables.source import Request, name_key
from logitry.tables.text.clues import Clues
from logitry.tables.text.conversion import convert
from logitry.tables.text.styles import Style

# Names that say that a column only numbers the rows: id, user_id, PassengerId, Unnamed: 0.
_IDENTIFYING = re.compile(
    r"(?i:(?:.*[_ .-])?(?:id|uuid|key)|id[_ .-].*|idx|index|row[_ .]?(?:names?|num|number|no)?"
    r"|(?:s\.?|sr\.?|serial)? ?n[or]\.?|#|unnamed: 0|__index_level_\d+__|.*[编序]号)"
    r"|.*[a-z]I[dD]"
)


def names_rows(column: str) -> bool:
    return bool(_IDENTIFYING.fullmatch(column))


class Selection(NamedTuple):
    features: tuple[str, ...]
    names: tuple[str, ...]  # the features, and then the columns that have roles
    places: list[list[int]]  # of the names, in each file


def select(sheets: Sequence[Sheet], request: Request) -> Selection:
    first = sheets[0]
    if request.by_position:
        request = _named_by_position(first, request)
    features, spelling = _resolve(first, request, len(sheets) > 1)
    places = []
    for sheet in sheets:
        own = spelling
        if sheet.header != first.header:
            if request.features is None:
                _refuse_other_columns(first, sheet, request)
            own = _resolve(sheet, Request(tuple(spelling.values())), True)[1]
            own = {name: own[found] for name, found in spelling.items()}
        index = {name: place for place, name in enumerate(sheet.header)}
        places.append([index[found] for found in own.values()])
    names = tuple(spelling)
    if request.by_position:
        features = tuple(request.positions or ())
        names = features + names[len(features) :]
    return Selection(features, names, places)


def _named_by_position(sheet: Sheet, request: Request) -> Request:
    """A model without names takes the columns that have no role, in order."""
    features, _ = _resolve(sheet, Request(None, request.roles), False)
    names_by_position((0, len(features)), replace(request, roles=()))
    return replace(request, features=features, kinds={})


def _resolve(
    sheet: Sheet, request: Request, is_one_of_many: bool
) -> tuple[tuple[str, ...], dict[str, str]]:
    try:
        return request.resolve(sheet.header)
    except InputError as error:
        if len(sheet.header) == 1 and isinstance(sheet, DelimitedSheet):
            raise InputError(
                f"{sheet.file.name} was read as one column, {listing(sheet.header)}. Give its "
                "`separator`, and check that whole lines are not in quotes."
            ) from None
        if not is_one_of_many:
            raise
        raise InputError(f"In {sheet.file.name}: {error}") from None


def _refuse_other_columns(first: Sheet, other: Sheet, request: Request) -> None:
    ignored = set(map(name_key, request.ignore))
    for has, lacks in ((first, other), (other, first)):
        known = ignored.union(map(name_key, lacks.header))
        if extra := [name for name in has.header if name_key(name) not in known]:
            raise InputError(
                f"The files disagree: {has.file.name} has {listing(extra)}, but {lacks.file.name} "
                "does not. Give them the same columns, or name those to use in `features`."
            )


@dataclass(frozen=True, slots=True)
class Findings:
    """What reading some pieces showed."""

    lengths: tuple[int, ...]
    clues: dict[str, Clues]

    def merge(self, other: Findings) -> Findings:
        clues = {name: mine.merge(other.clues[name]) for name, mine in self.clues.items()}
        return Findings(self.lengths + other.lengths, clues)


class Read(NamedTuple):
    """The chunk's start is not known until the pieces before it have been read."""

    number: int
    chunk: Chunk
    findings: Findings


@dataclass(frozen=True, slots=True)
class PieceReader:
    styles: Mapping[str, Style]  # in the order of each job's columns
    gaps: tuple[str, ...]
    target: str | None = None

    def __call__(self, job: Job) -> Read:
        table = job.load()
        gaps = self.gaps if job.piece.sheet.is_all_text else None
        columns, clues = {}, {}
        for (name, style), array in zip(self.styles.items(), table.columns, strict=True):
            column, clues[name] = convert(array, name, style, gaps, job.number)
            if column is not None:
                columns[name] = column
        labels = columns.get(self.target or "")
        if isinstance(labels, Levels) and len(used := used_codes(labels)) > MOST_CLASSES:
            raise continuous_target(self.target or "", len(used), len(table), labels.values[0])
        chunk = Chunk(0, len(table), self._side_by_side(columns, len(table)))
        return Read(job.number, chunk, Findings((len(table),), clues))

    def _side_by_side(self, columns: dict[str, Column], n_rows: int) -> dict[str, Column]:
        """Numbers as the rows of one array, which a design matrix can then be a view of."""
        numbers = {
            name: column
            for name, column in columns.items()
            if isinstance(column, Numbers) and self.styles[name].kind != "category"
        }
        single = all(column.values.dtype == np.float32 for column in numbers.values())
        together = np.empty((len(numbers), n_rows), np.float32 if single else np.float64)
        for row, (name, column) in zip(together, numbers.items(), strict=True):
            row[:] = column.values
            numbers[name] = Numbers(row, column.is_time)
        levels = {name: _narrowed(c) for name, c in columns.items() if name not in numbers}
        return {**numbers, **levels}


def _narrowed(column: Column) -> Column:
    """Stored labels are mostly small integers, and a view of them would pin Arrow's memory."""
    if isinstance(column, Levels):
        return column
    values = column.values
    is_small = (
        values.dtype.kind in "iu" and 0 <= values.min(initial=0) <= values.max(initial=0) < 2**7
    )
    return Numbers(values.astype(np.int8 if is_small else values.dtype), column.is_time)
