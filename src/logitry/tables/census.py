"""How many rows were used, and what became of the rest."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from logitry.arrays import Array, to_host
from logitry.blocks.batch import Batch
from logitry.errors import Notice, counted, listing

_UNSEEN_LEVELS_NAMED = 20


@dataclass(frozen=True, slots=True)
class Census:
    n_read: int = 0
    n_used: int = 0  # rows with some weight
    n_unlabelled: int = 0
    n_incomplete: int = 0  # labelled, but dropped for a gap
    is_weighted: bool = False
    class_rows: tuple[int, ...] = ()
    class_weights: tuple[float, ...] = ()
    imputed: dict[str, int] = field(default_factory=dict)  # rows, by column
    unseen: dict[str, int] = field(default_factory=dict)
    unseen_levels: dict[str, tuple[Any, ...]] = field(default_factory=dict)

    @classmethod
    def of(cls, batch: Batch, n_classes: int = 0) -> Census:
        """Rows without labels, as in scoring, have no classes to count."""
        weights = None if batch.given_weights is None else to_host(batch.given_weights)
        rows: Array = np.zeros(0, np.intp)
        totals = rows
        if batch.labels is not None:
            labels = to_host(batch.labels)
            rows = np.bincount(labels if weights is None else labels[weights > 0], None, n_classes)
            totals = rows if weights is None else np.bincount(labels, weights, n_classes)
        unlabelled, dropped = 0, []
        imputed, unseen, levels = {}, {}, {}
        for kind, column, at, names in batch.remarks:
            if kind == "unseen":
                unseen[column], levels[column] = len(at), names[:_UNSEEN_LEVELS_NAMED]
            elif kind != "imputed":
                dropped.append(at)
                unlabelled += len(at) if kind == "unlabelled" else 0
            elif used := len(at) if weights is None else int(np.count_nonzero(weights[at])):
                imputed[column] = used
        return cls(
            n_read=len(batch),
            n_used=len(batch) if weights is None else int(np.count_nonzero(weights)),
            n_unlabelled=unlabelled,
            n_incomplete=len(np.unique(np.concatenate(dropped))) - unlabelled if dropped else 0,
            is_weighted=weights is not None and bool(((weights != 0) & (weights != 1)).any()),
            class_rows=tuple(rows.tolist()),
            class_weights=tuple(map(float, totals)),
            imputed=imputed,
            unseen=unseen,
            unseen_levels=levels,
        )

    def merge(self, other: Census) -> Census:
        levels = dict(self.unseen_levels)
        for name, more in other.unseen_levels.items():
            levels[name] = tuple(dict.fromkeys(levels.get(name, ()) + more))[:_UNSEEN_LEVELS_NAMED]
        return Census(
            self.n_read + other.n_read,
            self.n_used + other.n_used,
            self.n_unlabelled + other.n_unlabelled,
            self.n_incomplete + other.n_incomplete,
            self.is_weighted or other.is_weighted,
            tuple(a + b for a, b in zip(self.class_rows, other.class_rows, strict=True)),
            tuple(a + b for a, b in zip(self.class_weights, other.class_weights, strict=True)),
            dict(Counter(self.imputed) + Counter(other.imputed)),
            dict(Counter(self.unseen) + Counter(other.unseen)),
            levels,
        )

    @property
    def weight(self) -> float:
        return sum(self.class_weights)

    @property
    def sample_size(self) -> float:
        """The sum of the weights, once any that average under 1 are scaled up to average 1."""
        return max(self.weight, self.n_used)

    def notices(self) -> tuple[Notice, ...]:
        notices = []
        if self.n_unlabelled:
            notices.append(
                Notice("info", f"Left out {counted(self.n_unlabelled, 'row')} with no label.")
            )
        if self.n_incomplete:
            rows = counted(self.n_incomplete, "row")
            notices.append(Notice("info", f"Left out {rows} with a missing value."))
        if self.imputed:
            columns = ", ".join(f"{name!r} ({count:,})" for name, count in self.imputed.items())
            notices.append(Notice("info", f"Imputed missing values in {columns}."))
        for name, count in self.unseen.items():
            message = (
                f"Column {name!r} has levels that the fit never saw in {counted(count, 'row')}: "
                f"{listing(self.unseen_levels[name])}. They get the known levels' mean effect."
            )
            notices.append(Notice("data", message))
        return tuple(notices)
