"""Lines up the truth, the predictions and the weights as a table, wherever they live."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from logitry.arrays import Floats, to_host
from logitry.errors import InputError
from logitry.tables.cells import as_levels, as_numbers
from logitry.tables.columns import Chunk, Column, Kind, Levels, Numbers
from logitry.tables.opening import open_source
from logitry.tables.records import as_column
from logitry.tables.source import Request, position
from logitry.tables.table import MemoryTable, Table, row_ranges


@dataclass(frozen=True, slots=True, eq=False)
class Rows:
    """Some rows of a metric's arguments, by the arguments' names. Each is checked as it is read."""

    arguments: dict[str, Column]
    start: int = 0
    locate: Callable[[int], str] = position

    def labels(self, name: str) -> Levels:
        column = self.arguments[name]
        if isinstance(column, Numbers) and column.values.ndim > 1:
            raise InputError(
                f"`{name}` must hold one label to a row, but it has {column.values.shape[1]} "
                "columns. Give the labels themselves."
            )
        labels = as_levels(column)
        if labels.codes.min(initial=0) < 0:
            raise self.error(name, labels.gaps(), "has no label", "Fill it in, or remove the row")
        return labels

    def numbers(self, name: str) -> Floats:
        return as_numbers(self.arguments[name], name).astype(np.float64, copy=False)

    def scores(self, name: str) -> Floats:
        scores = self.numbers(name)
        if np.isnan(scores.min(initial=0)):
            raise self.error(name, np.isnan(scores), "is missing (NaN)", "Remove that row")
        return scores

    def probabilities(self, name: str) -> Floats:
        """One value to a row, or one for each class."""
        values = self.numbers(name)
        if not 0 <= values.min(initial=0) <= values.max(initial=0) <= 1:
            wrong = ~((values >= 0) & (values <= 1))
            remedy = "Give probabilities, as from `predict_proba`, each from 0 to 1"
            raise self.error(name, wrong, f"is {values[wrong][0]}", remedy)
        if values.ndim == 2:
            sums = values @ np.ones(values.shape[1])
            # Probabilities that were printed to two decimals still pass.
            wrong = np.abs(sums - 1) > min(0.0051 * values.shape[1], 0.05)
            if wrong.any():
                remedy = "Give a column for every class"
                raise self.error(name, wrong, f"sums to {sums[wrong][0]:.4g}, not 1,", remedy)
        return values

    def weights(self) -> Floats | None:
        if "sample_weight" not in self.arguments:
            return None
        weights = self.numbers("sample_weight")
        if weights.ndim > 1:
            raise InputError("`sample_weight` has several columns. Give one weight to a row.")
        if not 0 <= weights.min(initial=0) <= weights.max(initial=0) < np.inf:
            wrong = ~np.isfinite(weights) | (weights < 0)
            remedy = "A weight must be finite and not negative"
            raise self.error("sample_weight", wrong, f"is {weights[wrong][0]}", remedy)
        return weights

    def error(self, name: str, wrong: Any, fault: str, remedy: str) -> InputError:
        place = self.locate(self.start + int(np.nonzero(wrong)[0][0]))
        return InputError(f"`{name}` {fault} at {place}. {remedy}.")


def open_rows(data: Any, **arguments: Any) -> Table[Rows]:
    """The arguments are values, or with `data` the names of its columns.

    They are the truth, the predictions and `sample_weight`, in that order.
    """
    if arguments["sample_weight"] is None:
        del arguments["sample_weight"]
    if data is not None:
        return _from_source(data, arguments)
    if hasattr(type(list(arguments.values())[1]), "__dask_graph__"):
        return _from_dask(arguments)
    columns = {name: _column(values, name) for name, values in arguments.items()}
    n_rows = _common_length({name: len(column) for name, column in columns.items()})
    cuts = row_ranges(n_rows, n_rows * max(map(width, columns.values())))
    if len(cuts) == 1:
        return MemoryTable([Rows(columns)])
    return MemoryTable(
        [Rows({name: column[cut] for name, column in columns.items()}, cut.start) for cut in cuts]
    )


def _common_length(lengths: dict[str, int]) -> int:
    (first, n_rows), *others = lengths.items()
    for name, length in others:
        if length != n_rows:
            raise InputError(
                f"`{first}` has {n_rows:,} rows but `{name}` has {length:,}. Give one to each row."
            )
    if n_rows == 0:
        raise InputError("There are no rows to measure. Check that the data were read.")
    return n_rows


def width(column: Column) -> int:
    return column.values.shape[1] if isinstance(column, Numbers) and column.values.ndim > 1 else 1


def _column(values: Any, name: str) -> Column:
    """A column of labels or numbers, or a matrix of numbers."""
    if isinstance(values, str):
        raise InputError(f"`{name}` is the text {values!r}. To name a column, give `data` too.")
    if isinstance(values, list | tuple) and values and np.ndim(values[0]):
        try:
            values = np.asarray(values)
        except ValueError:
            raise InputError(f"The rows of `{name}` differ in length. Make them equal.") from None
    shape: Sequence[int] = getattr(values, "shape", ())
    if len(shape) != 2 or shape[1] == 1:
        return as_column(values, name)
    matrix = to_host(values) if hasattr(values, "__dlpack__") else np.asarray(values)
    try:
        return Numbers(matrix if matrix.dtype.kind in "fiu" else matrix.astype(np.float64))
    except (TypeError, ValueError):
        raise InputError(f"`{name}` has several columns, so they must hold numbers.") from None


def _from_source(data: Any, arguments: dict[str, Any]) -> Table[Rows]:
    names = {role: _column_names(given, role) for role, given in arguments.items()}
    kinds: dict[str, Kind] = {
        name: "category" if role in ("y_true", "y_pred") and len(own) == 1 else "number"
        for role, own in names.items()
        for name in own
    }
    target, *others = kinds
    source = open_source(data, Request(others, [target], kinds=kinds, by_column=True))
    _common_length({"data": source.n_rows})
    locate = source.locate

    def rows(chunk: Chunk) -> Rows:
        columns = {role: _joined(chunk, own) for role, own in names.items()}
        return Rows(columns, chunk.start, locate)

    return source.chunks.map(rows)


def _from_dask(arguments: dict[str, Any]) -> Table[Rows]:
    """The predictions stay where they are, and the other arguments join them there."""
    truth, guess, *weights = arguments
    values = arguments[guess]
    if values.ndim == 1:
        values = values.to_frame() if hasattr(values, "to_frame") else values[:, None]
    roles = {truth: "y"} | {name: name for name in weights}
    given = {role: arguments[name] for name, role in roles.items()}
    source = open_source(values, Request(by_column=True, given=given))
    _common_length({guess: source.n_rows})
    features, locate = source.features, source.locate

    def rows(chunk: Chunk) -> Rows:
        columns = {name: chunk.given[role] for name, role in roles.items()}
        return Rows(columns | {guess: _joined(chunk, features)}, chunk.start, locate)

    return source.chunks.map(rows)


def _column_names(given: Any, role: str) -> list[str]:
    names = list(given) if isinstance(given, list | tuple) else [given]
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"With `data`, `{role}` must name a column of it. Give the name.")
    return names


def _joined(chunk: Chunk, names: Sequence[str]) -> Column:
    if len(names) == 1:
        return chunk.columns[names[0]]
    return Numbers(np.array([as_numbers(chunk.columns[name], name) for name in names]).T)
