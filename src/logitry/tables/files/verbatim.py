"""The files' rows once more, with all their columns and each cell as it was written."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from logitry.tables.files.delimited import DelimitedSheet
from logitry.tables.files.pieces import Job, Jobs
from logitry.tables.files.sheet import Sheet
from logitry.tables.source import name_key
from logitry.tables.spill import Store


@dataclass(frozen=True)
class Verbatim:
    """Yields Arrow tables of one schema. A column that only some files have is null in the rest."""

    sheets: Sequence[Sheet]
    store: Store
    lengths: Sequence[int] = ()  # the rows that the first reading found in each piece

    def __iter__(self) -> Iterator[Any]:
        return self.map(self.table)

    def map(self, work: Callable[[Job], Any]) -> Iterator[Any]:
        jobs = Jobs(self.sheets, list(map(_all_columns, self.sheets)), "Writing", loaded=True)
        yield from self.store.lazy(jobs).map(work)
        self.store.check()

    @property
    def names(self) -> list[str]:
        return [field.name for field in self._schema.values()]

    def lines(self, job: Job, separator: str) -> Any:
        """The rows of `table(job)` with their cells joined, or None if they are not stored so."""
        sheet = job.piece.sheet
        if not isinstance(sheet, DelimitedSheet) or list(_keys(sheet)) != list(self._schema):
            return None
        return sheet.lines(job.piece, separator, self.lengths[job.number])

    @cached_property
    def _schema(self) -> dict[tuple[str, int], Any]:
        fields: dict[tuple[str, int], list[Any]] = {}
        for sheet in self.sheets:
            columns = _all_columns(sheet)
            types = [pa.string()] * len(columns)
            if not sheet.is_all_text:
                types = sheet.sample(columns).load(columns).schema.types
            for key, name, kind in zip(_keys(sheet), sheet.header, types, strict=True):
                fields.setdefault(key, []).append(pa.field(name, kind))
        return {key: _common(alike) for key, alike in fields.items()}

    def table(self, job: Job) -> Any:
        table, schema = job.load(), self._schema
        own = dict(zip(_keys(job.piece.sheet), table.columns, strict=True))
        columns = [
            own[key].cast(field.type, safe=False)
            if key in own
            else pa.nulls(len(table), field.type)
            for key, field in schema.items()
        ]
        return pa.Table.from_arrays(columns, self.names)


def _all_columns(sheet: Sheet) -> range:
    return range(len(sheet.header))


def _keys(sheet: Sheet) -> Iterator[tuple[str, int]]:
    """Columns of one name are told apart by their order."""
    seen: Counter[str] = Counter()
    for key in map(name_key, sheet.header):
        seen[key] += 1
        yield key, seen[key]


def _common(fields: list[Any]) -> Any:
    name = fields[0].name
    schemas = [pa.schema([field.with_name(name)]) for field in fields]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").field(0)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return pa.field(name, pa.string())
