"""What the cells of a column say about how it is to be read. Clues merge, so order is nothing."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from logitry.tables.arrow import Arrow, where
from logitry.tables.screening import N_FOLLOWED, Repeats
from logitry.tables.text.shapes import NUMBERS, STRAYS, Parsed, Shape

_SAMPLE = 256


class Sighting(NamedTuple):
    piece: int
    row: int  # within the piece
    text: str


@dataclass(frozen=True, slots=True)
class Clues:
    counts: dict[Shape, int] = field(default_factory=dict)
    first: dict[Shape, Sighting] = field(default_factory=dict)
    # Lower bounds on how many distinct numbers there are, and how many texts that spell nothing.
    n_numbers: int = 0
    n_strays: int = 0
    repeats: Repeats = field(default_factory=Repeats)  # counted only in a suspected identifier

    @classmethod
    def of(cls, texts: Arrow, parsed: Parsed, piece: int) -> Clues:
        shapes = parsed.shapes
        if len(shapes) == 0:
            return cls()
        if shapes.min() == shapes.max():
            counts = {Shape(shapes[0]): len(shapes)}
        else:
            counts = {Shape(shape): int(n) for shape, n in enumerate(np.bincount(shapes)) if n}
        rows = {shape: int((shapes == int(shape)).argmax()) for shape in counts}
        first = {shape: Sighting(piece, row, texts[row].as_py()) for shape, row in rows.items()}
        some = parsed.take(np.arange(0, len(shapes), -(-len(shapes) // (4 * _SAMPLE))))
        n_numbers = len(np.unique(some.values[some.has(NUMBERS)]))
        n_strays = 0
        if counts.keys() & STRAYS:
            n_strays = len(where(texts, parsed.has(STRAYS))[: 64 * _SAMPLE].unique())
        return cls(counts, first, n_numbers, n_strays)

    def merge(self, other: Clues) -> Clues:
        return Clues(
            {shape: self.count(shape) + other.count(shape) for shape in self.counts | other.counts},
            other.first | self.first,
            max(self.n_numbers, other.n_numbers),
            max(self.n_strays, other.n_strays),
            self.repeats.merge(other.repeats),
        )

    def count(self, *shapes: Shape) -> int:
        return sum([count for shape, count in self.counts.items() if shape in shapes])

    def sighting(self, *shapes: Shape) -> Sighting | None:
        return min([seen for shape, seen in self.first.items() if shape in shapes], default=None)

    @property
    def n_present(self) -> int:
        return sum(self.counts.values()) - self.count(Shape.GAP)


def count_repeats(values: Arrow) -> Clues:
    """`values` has no gaps."""
    if len(values) == 0:
        return Clues()
    distinct, counts = values.value_counts().flatten()
    at = pc.bottom_k_unstable(distinct, N_FOLLOWED)
    lowest = zip(map(str, distinct.take(at).to_pylist()), counts.take(at).to_pylist(), strict=True)
    return Clues(repeats=Repeats(len(values), len(distinct), dict(lowest)))
