"""Learns the centre and spread of each column of numbers, from any input."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from narwhals.dependencies import is_dask_dataframe

from logitry.blocks.batch import Batch
from logitry.blocks.block import CELLS_WORTH_COMPILING, Block
from logitry.blocks.compiled import numpy_block
from logitry.errors import InputError, Notice, listing
from logitry.reductions.spread import Spread
from logitry.tables.cells import as_numbers
from logitry.tables.columns import Chunk, Column, Kind, Levels
from logitry.tables.frames import header_of
from logitry.tables.opening import open_source
from logitry.tables.records import Records, Roles, read_records
from logitry.tables.source import Request


@dataclass(frozen=True, slots=True, eq=False)
class Scaling:
    """What a scaler knows. Of named columns, it leaves out text, dates, the target and weights."""

    columns: tuple[str, ...]
    is_named: bool
    spread: Spread
    header: tuple[str, ...] = ()  # all that `transform` gives back for an input like the first

    def merge(self, other: Scaling) -> Scaling:
        if self.columns != other.columns:
            raise InputError(
                f"{listing(sorted({*self.columns} ^ {*other.columns}))} held numbers in one part "
                "of the data and text in another. Give each column one type throughout."
            )
        return replace(self, spread=self.spread.merge(other.spread))

    @property
    def request(self) -> Request:
        """Asks any later input for the same columns."""
        return Request(
            features=self.columns,
            kinds=dict.fromkeys(self.columns, "number") if self.is_named else {},
            positions=self.columns,
            by_position=not self.is_named,
        )


def fit_scaling(
    data: Any, target: Any = None, weights: Any = None, past: Scaling | None = None
) -> tuple[Scaling, tuple[Notice, ...]]:
    """`target` matters only if it names a column. The rows are added to any in `past`."""
    roles = Roles(sample_weight=weights)
    request = past.request if past else Request(ignore=[target] if isinstance(target, str) else [])
    kinds: dict[str, Kind] = {**request.kinds, **dict.fromkeys(roles.columns, "number")}
    source = open_source(
        data, replace(request, roles=roles.columns, kinds=kinds, given=roles.given)
    )
    summarise = partial(
        _summarise,
        features=source.features,
        is_named=source.is_named,
        chooses=source.is_named and not past,
        compiled=source.n_rows * len(source.features) >= CELLS_WORTH_COMPILING,
    )
    scaling = read_records(source, roles, "error").fold(summarise)
    scaling = past.merge(scaling) if past else replace(scaling, header=_header(data, scaling))
    _check(scaling, source.n_rows)
    return scaling, source.notices


def _header(data: Any, scaling: Scaling) -> tuple[str, ...]:
    if not (scaling.is_named and hasattr(type(data), "columns")):
        return scaling.columns
    return tuple(map(str, data.columns if is_dask_dataframe(data) else header_of(data)))


def _summarise(
    records: Records, features: tuple[str, ...], is_named: bool, chooses: bool, compiled: bool
) -> Scaling:
    chunk = records.chunk
    if chooses and chunk.matrix is None:
        features = tuple(name for name in features if _holds_numbers(chunk.columns[name]))
    if not features:
        raise InputError("There is no column of numbers to scale. Check the columns' types.")
    block = numbers_of(chunk, features, compiled)
    weights = None if records.weights is None else block.put(records.weights)
    return Scaling(features, is_named, Spread.of(Batch(block, given_weights=weights)))


def _holds_numbers(column: Column) -> bool:
    if isinstance(column, Levels):
        return {type(level) for level in column.values} == {bool}
    return not column.is_time


def numbers_of(chunk: Chunk, names: tuple[str, ...], compiled: bool = False) -> Block:
    if chunk.matrix is not None:
        return chunk.matrix
    columns = [as_numbers(chunk.columns[name], name) for name in names]
    return numpy_block(np.array(columns, np.float64).T, compiled=compiled)


def _check(scaling: Scaling, n_rows: int) -> None:
    spread = scaling.spread
    if not spread.weight.any():
        raise InputError(
            "There are no rows to fit: each has only missing values, or a weight of zero."
            if n_rows
            else "There are no rows to fit (0 samples). Check that the data were read."
        )
    with np.errstate(invalid="ignore", over="ignore"):
        is_endless = (spread.weight > 0) & ~np.isfinite(spread.high - spread.low)
    if is_endless.any():
        raise InputError(
            f"Column {scaling.columns[is_endless.argmax()]!r} holds infinity, or values too far "
            "apart for float64. Correct them, or make them NaN."
        )
