"""Turns records into batches, as a schema prescribes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitry.arrays import Floats, Ints, Mask, matrix_view, to_host
from logitry.blocks.batch import Batch, Remark, StandIns
from logitry.blocks.block import Block
from logitry.blocks.coded import CodedBlock
from logitry.blocks.compiled import numpy_block
from logitry.blocks.sparing import SparingBlock
from logitry.errors import InputError, listing
from logitry.tables.cells import as_levels, as_numbers
from logitry.tables.columns import Label, Levels, Numbers
from logitry.tables.formula.design import Inputs, design_block, evaluate_variables, known_stand_ins
from logitry.tables.records import Records
from logitry.tables.schema import Schema

_GAP, _UNSEEN = -2, -1


def non_finite_error(schema: Schema, column: str, value: float, place: str) -> InputError:
    if np.isnan(value):
        # Only a classifier has the option.
        option = 'fit with `missing="impute"` or `missing="drop"`'
        return InputError(
            f"Column {column!r} has a missing value (NaN) at {place}. Fill it in, or "
            f"{option if schema.classes else 'remove the row'}."
        )
    return InputError(
        f"Column {column!r} is infinite ({value}) at {place}. Correct it, or remove the row."
    )


@dataclass(frozen=True, slots=True)
class Encoder:
    """A numeric array passes through unread: its NaNs show in the first sums taken over it."""

    schema: Schema
    locate: Callable[[int], str]
    compiled: bool  # whether the input is large enough to repay loading the kernels
    sparing: bool = False  # whether one fit is quicker without them even so
    # By category: the levels last met and their places, since a frame's parts share one list.
    _met: dict[str, tuple[Sequence[Label], Ints]] = field(default_factory=dict, init=False)

    def __call__(self, records: Records) -> Batch:
        remarks = list(records.remarks)
        if self.schema.formula:
            block, stand_ins = self._by_formula(records, remarks)
        else:
            block, stand_ins = records.chunk.matrix or self._block(records, remarks), None
        labels = None if records.labels is None else self._labels(records.labels, records)
        labels, weights, offset = (
            None if values is None else block.put(values)
            for values in (labels, records.weights, self._offset(records))
        )
        start = records.chunk.start
        return Batch(block, start, labels, weights, offset, records.groups, (*remarks,), stand_ins)

    def by_column(self, records: Records) -> Records:
        """With any matrix taken apart into named columns."""
        chunk = records.chunk
        if chunk.matrix is None:
            return records
        columns = map(Numbers, to_host(chunk.matrix.dense()).T)
        chunk = chunk.with_columns(dict(zip(self.schema.columns, columns, strict=True)))
        return replace(records, chunk=replace(chunk, matrix=None))

    def inputs(self, records: Records, remarks: list[Remark]) -> Inputs:
        """Each column as filled numbers or as codes. What was not as it came joins `remarks`."""
        numbers, gaps, codes = {}, {}, {}
        for name in self.schema.columns:
            if name in self.schema.categories:
                codes[name] = self._codes(name, records, remarks)
            else:
                numbers[name], gaps[name] = self._numbers(name, records, remarks)
        return Inputs(records.chunk.n_rows, numbers, gaps, codes)

    def variables(self, records: Records, inputs: Inputs) -> dict[str, Floats]:
        start = records.chunk.start
        return evaluate_variables(
            self.schema, inputs, records.weights, lambda row: self.locate(start + row)
        )

    def _by_formula(
        self, records: Records, remarks: list[Remark]
    ) -> tuple[Block, Callable[[], Iterable[StandIns]] | None]:
        schema, inputs = self.schema, self.inputs(records, remarks)
        parts = schema, self.variables(records, inputs), inputs.codes
        has_unseen = schema.crosses_categories and any(
            codes.max(initial=0) == len(schema.categories[name].levels)
            for name, codes in inputs.codes.items()
        )
        stand_ins = partial(known_stand_ins, *parts) if has_unseen else None
        return design_block(*parts, self.compiled), stand_ins

    def _block(self, records: Records, remarks: list[Remark]) -> Block:
        schema, n_rows = self.schema, records.chunk.n_rows
        columns: list[NDArray[Any]] = []
        for name in schema.columns:
            if name not in schema.categories:
                values, gaps = self._numbers(name, records, remarks)
                columns += [values, gaps] if name in schema.flagged else [values]
        if not self.compiled or (matrix := matrix_view(columns)) is None:
            single = bool(columns) and all(column.dtype == np.float32 for column in columns)
            stacked = np.array(columns, np.float32 if single else np.float64)
            matrix = stacked.reshape(len(columns), n_rows).T
        if self.sparing:
            return SparingBlock(matrix)
        numbers = numpy_block(matrix, compiled=self.compiled)
        if not schema.categories:
            return numbers
        slots = np.empty((len(schema.categories), n_rows), np.uint32)
        names = (name for name in schema.columns if name in schema.categories)
        for row, name, first in zip(slots, names, schema.coding.first_slots, strict=False):
            np.add(self._codes(name, records, remarks), first, out=row, casting="unsafe")
        return CodedBlock(numbers, slots, schema.coding)

    def _numbers(
        self, name: str, records: Records, remarks: list[Remark]
    ) -> tuple[NDArray[Any], Mask]:
        """The column with its gaps filled, and where they were."""
        schema, column = self.schema, records.chunk.columns[name]
        is_time = isinstance(column, Numbers) and column.is_time
        if is_time != (name in schema.times) and not column.gaps().all():
            wanted = "numbers, not dates" if is_time else "dates"
            raise InputError(f"Column {name!r} must hold {wanted}, as in the fit. Convert it.")
        values = as_numbers(column, name)
        gaps = ~np.isfinite(values)
        if gaps.any():
            refused = gaps if schema.missing == "error" else np.isinf(values)
            if refused.any():
                row = int(refused.argmax())
                place = self.locate(records.chunk.start + row)
                raise non_finite_error(schema, name, values[row], place)
            values = np.where(gaps, np.float64(schema.means[name]), values)
            if schema.missing == "impute":
                remarks.append(Remark("imputed", name, np.flatnonzero(gaps)))
        return values, gaps

    def _codes(self, name: str, records: Records, remarks: list[Remark]) -> Ints:
        """Each row's place among the levels, or one past the last where it has none."""
        category, column = self.schema.categories[name], as_levels(records.chunk.columns[name])
        met, places = self._met.get(name, (None, None))
        if places is None or met is not column.values:
            places = np.append(category.index.find_all(column.values), np.int32(_GAP))
            self._met[name] = column.values, places
        codes = places[column.codes]
        if codes.min(initial=0) >= 0:
            return codes
        gaps, unseen = np.flatnonzero(codes == _GAP), np.flatnonzero(codes == _UNSEEN)
        if len(gaps) and self.schema.missing == "error":
            place = self.locate(records.chunk.start + gaps[0])
            raise non_finite_error(self.schema, name, np.nan, place)
        if len(gaps) and self.schema.missing == "impute":
            remarks.append(Remark("imputed", name, gaps))
        codes[unseen] = len(category.levels)
        # A gap goes to its own level, the last, if the fit saw any. Otherwise it is as if unseen.
        codes[gaps] = len(category.levels) - (category.levels[-1] is None)
        if records.weights is not None:
            unseen = unseen[records.weights[unseen] > 0]
        if len(unseen):
            levels = tuple(column.values[code] for code in np.unique(column.codes[unseen]))
            remarks.append(Remark("unseen", name, unseen, levels))
        return codes

    def _labels(self, labels: Levels, records: Records) -> Ints:
        places = [*map(self.schema.class_index.find, labels.values)]
        if places == [*range(len(places))] and records.weights is None:
            return np.ascontiguousarray(labels.codes, np.int32)
        codes = np.array([*places, 0], np.int32)[labels.codes]
        unknown = codes < 0 if records.weights is None else (codes < 0) & (records.weights > 0)
        if unknown.any():
            row = int(unknown.argmax())
            raise InputError(
                f"The label {labels.values[labels.codes[row]]!r} at "
                f"{self.locate(records.chunk.start + row)} is not one of the model's classes, "
                f"{listing(self.schema.classes)}. Correct it, or remove the row."
            )
        return np.maximum(codes, 0, out=codes)

    def _offset(self, records: Records) -> Floats | None:
        offset, n_scores = records.offset, self.schema.n_scores
        if offset is not None and len(offset) == n_scores:
            return -offset if self.schema.negates_offset else offset
        if offset is None or not offset.any():
            return None
        raise InputError(
            f"The offset has {len(offset)} value(s) to a row, but {len(self.schema.classes)} "
            f"classes need {n_scores}: one for two classes, and otherwise one for each class."
        )
