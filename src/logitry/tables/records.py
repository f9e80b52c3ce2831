"""Joins each chunk to its labels, weights, offsets and groups, checking them on the way."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_into_dataframe, is_into_series

from logitry.arrays import Floats, Mask, has_device, to_host
from logitry.blocks.batch import Remark
from logitry.errors import InputError
from logitry.tables.cells import as_levels, as_numbers, from_numpy
from logitry.tables.columns import Chunk, Column, Levels, Numbers
from logitry.tables.frames import from_series
from logitry.tables.schema import Missing
from logitry.tables.source import Source
from logitry.tables.table import Table


class Roles(NamedTuple):
    """Each is the name of a column, a value for each row, or None."""

    y: Any = None
    sample_weight: Any = None
    offset: Any = None
    groups: Any = None

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(role for role in self if isinstance(role, str))

    def has_groups_among(self, features: Collection[str]) -> bool:
        """Whether the groups are read as a feature anyway, as a cluster with fixed effects is."""
        return isinstance(self.groups, str) and self.groups in features

    @property
    def given(self) -> dict[str, Any]:
        """The roles that have a value for each row."""
        return {
            name: role
            for name, role in zip(self._fields, self, strict=True)
            if role is not None and not isinstance(role, str) and not _is_constant(name, role)
        }


def spoken(role: str) -> str:
    """Inference takes its clusters in the role of groups."""
    return "cluster (or groups)" if role == "groups" else role


def _is_constant(name: str, role: Any) -> bool:
    return isinstance(role, int | float) and name != "y"


@dataclass(frozen=True, slots=True, eq=False)
class Records:
    """Rows before they are encoded. Those that are dropped have weight zero."""

    chunk: Chunk
    labels: Levels | None = None
    weights: Floats | None = None
    offset: Floats | None = None  # scores × rows
    groups: Column | None = None
    remarks: tuple[Remark, ...] = ()

    def without(self, rows: Mask) -> Records:
        weights = 1.0 if self.weights is None else self.weights
        return replace(self, weights=np.where(rows, 0.0, weights))


def read_records(source: Source, roles: Roles, missing: Missing) -> Table[Records]:
    given = [_per_row(name, role, source) for name, role in zip(Roles._fields, roles, strict=True)]
    return source.chunks.map(_Reader(Roles(*given), source.features, missing, source.locate))


def as_column(values: Any, name: str) -> Column:
    """A column from a series, an array or a list. Only an offset has two dimensions."""
    if type(values) is not np.ndarray:
        if is_into_dataframe(values) and len(values.columns) == 1:
            return from_series(nw.from_native(values, eager_only=True)[:, 0], name)
        if is_into_series(values):
            return from_series(nw.from_native(values, series_only=True), name)
        array = to_host(values) if has_device(values) else np.asarray(values)
        # NumPy would turn a NaN among text into the text "nan".
        values = np.asarray(values, dtype=object) if array.dtype.kind == "U" else array
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1 and (name != "offset" or values.ndim != 2):
        raise InputError(
            f"{spoken(name)} should be a 1d array, one value to a row, but its shape is "
            f"{values.shape}."
        )
    return from_numpy(values, name)


def check_length(name: str, length: int, n_rows: int) -> None:
    if length != n_rows:
        raise InputError(
            f"X has {n_rows:,} rows but {spoken(name)} has {length:,} values. Give one to each row."
        )


def _per_row(name: str, role: Any, source: Source) -> str | float | Column | None:
    if role is None or isinstance(role, str):
        return role
    if _is_constant(name, role):
        return float(role)
    if name in source.carried:
        return None
    column = as_column(role, name)
    check_length(name, len(column), source.n_rows)
    return column


def _in_chunk(chunk: Chunk, name: str, role: str | float | Column | None) -> Column | None:
    """A role's values for the rows of one chunk."""
    if role is None:
        return chunk.given.get(name)
    if isinstance(role, str):
        return chunk.columns[role]
    if isinstance(role, float):
        return Numbers(np.broadcast_to(role, chunk.n_rows))
    return role[chunk.start : chunk.start + chunk.n_rows]


@dataclass(frozen=True, slots=True)
class _Reader:
    roles: Roles
    features: tuple[str, ...]
    missing: Missing
    locate: Callable[[int], str]

    def __call__(self, chunk: Chunk) -> Records:
        y, given_weights, given_offset, groups = map(
            _in_chunk, repeat(chunk), Roles._fields, self.roles
        )
        labels = None if y is None else as_levels(y)
        remarks = [] if labels is None else self._unlabelled(labels, chunk)
        if self.missing == "drop" and chunk.matrix is None:
            gaps = ((name, chunk.columns[name].gaps()) for name in self.features)
            remarks += [
                Remark("dropped", name, np.flatnonzero(at)) for name, at in gaps if at.any()
            ]
        dropped = None
        if remarks:
            dropped = np.zeros(chunk.n_rows, bool)
            dropped[np.concatenate([remark.rows for remark in remarks])] = True
        weights = self._numbers(given_weights, "sample_weight", chunk, dropped)
        offset = self._numbers(given_offset, "offset", chunk, dropped)
        offset = None if offset is None else np.atleast_2d(offset)
        records = Records(chunk, labels, weights, offset, groups, tuple(remarks))
        return records if dropped is None else records.without(dropped)

    def _unlabelled(self, labels: Levels, chunk: Chunk) -> list[Remark]:
        if labels.codes.min(initial=0) >= 0:
            return []
        rows, name = np.flatnonzero(labels.gaps()), self._name("y")
        if self.missing == "error":
            raise InputError(
                f"The target {name!r} has no label (NaN) at {self.locate(chunk.start + rows[0])}. "
                'Fill it in, or use `missing="drop"` to leave such rows out.'
            )
        return [Remark("unlabelled", name, rows)]

    def _numbers(
        self, column: Column | None, role: str, chunk: Chunk, dropped: Mask | None
    ) -> Floats | None:
        if column is None:
            return None
        name = self._name(role)
        values = np.ascontiguousarray(as_numbers(column, name).T, np.float64)
        if dropped is not None:
            values = np.where(dropped, 0.0, values)
        is_weight = role == "sample_weight"
        wrong = ~np.isfinite(values) | (values < 0) if is_weight else ~np.isfinite(values)
        if wrong.any():
            at = tuple(np.argwhere(wrong)[0])
            rule = "A weight must be finite and not negative" if is_weight else "It must be finite"
            raise InputError(
                f"{name!r} is {values[at]} at {self.locate(chunk.start + at[-1])}. {rule}: "
                "correct that value, or remove the row."
            )
        return values

    def _name(self, role: str) -> str:
        given = getattr(self.roles, role)
        return given if isinstance(given, str) else role
