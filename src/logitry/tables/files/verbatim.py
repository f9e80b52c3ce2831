"""The files' rows once more, with all their columns and each cell as it was written."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from logitry.tables.files.pieces import Job, Jobs
from logitry.tables.files.sheet import Sheet
from logitry.tables.source import name_key
from logitry.tables.spill import Store


@dataclass(frozen=True)
class Verbatim:
    """Yields Arrow tables of one schema. A column that only some files have is null in the rest."""

    sheets: Sequence[Sheet]
    store: Store

    def __iter__(self) -> Iterator[Any]:
        schema = self._schema
        jobs = Jobs(self.sheets, list(map(_all_columns, self.sheets)), "Writing", loaded=True)
        yield from self.store.lazy(jobs).map(lambda job: self._conformed(job, schema))
        self.store.check()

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

    @staticmethod
    def _conformed(job: Job, schema: dict[tuple[str, int], Any]) -> Any:
        table = job.load()
        own = dict(zip(_keys(job.piece.sheet), table.columns, strict=True))
        columns = [
            own[key].cast(field.type, safe=False)
            if key in own
            else pa.nulls(len(table), field.type)
            for key, field in schema.items()
        ]
        return pa.Table.from_arrays(columns, [field.name for field in schema.values()])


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
