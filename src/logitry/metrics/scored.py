"""Settles which class each column of scores or probabilities belongs to."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from logitry.arrays import Floats
from logitry.errors import InputError, counted, listing
from logitry.metrics.labels import (
    as_list,
    checked,
    event_among,
    in_order,
    is_label,
    present,
    two_if_implied,
)
from logitry.metrics.ranking import Scores
from logitry.metrics.rows import Rows, width
from logitry.metrics.uncertainty import Undefined
from logitry.tables.cells import LevelIndex
from logitry.tables.columns import Label
from logitry.tables.table import Table


class _Seen(NamedTuple):
    labels: set[Label]
    n_columns: int

    def merge(self, other: _Seen) -> _Seen:
        return _Seen(checked(self.labels | other.labels), self.n_columns)


@dataclass(frozen=True, slots=True)
class Columns:
    """The classes in the order of the columns. A lone column is the event's."""

    name: str  # of the argument that holds them
    classes: list[Label]
    n_columns: int

    @classmethod
    def of(cls, table: Table[Rows], name: str, labels: Any) -> Columns:
        found, n_columns = table.fold(
            lambda rows: _Seen(present(rows.labels("y_true")), width(rows.arguments[name]))
        )
        classes = two_if_implied(in_order(found)) if labels is None else as_list(labels)
        if unknown := [label for label in found if LevelIndex(classes).find(label) < 0]:
            raise InputError(f"`y_true` has {listing(unknown)}, which `labels` lacks. Add them.")
        if n_columns not in (1, len(classes)):
            raise InputError(
                f"`{name}` has {n_columns} columns, but the labels are of "
                f"{counted(len(classes), 'class', 'classes')}, {listing(classes)}. Give `labels`, "
                "with the class of each column, such as a model's `classes_`."
            )
        return cls(name, classes, n_columns)

    def event(self, pos_label: Any) -> Label:
        if pos_label is None and len(self.classes) == 1:
            raise Undefined(f"every row is {self.classes[0]!r}, and `pos_label` names no event")
        if pos_label is None and self.n_columns == 1 and len(self.classes) > 2:
            raise InputError(
                f"`{self.name}` has one column, but there are {len(self.classes)} classes. Give a "
                "column for each, or name the class that it is for with `pos_label`."
            )
        return event_among(self.classes, pos_label)

    def scores(
        self, event: Label, read: Callable[[Rows, str], Floats] = Rows.scores
    ) -> Callable[[Rows], Scores]:
        """Reads one class against the rest."""

        def scores(rows: Rows) -> Scores:
            values = read(rows, self.name)
            own = values if values.ndim == 1 else values[:, self.classes.index(event)]
            return Scores(own, is_label(rows.labels("y_true"), event, self.classes), rows.weights())

        return scores
