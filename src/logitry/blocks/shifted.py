"""Centring that never touches the rows, for blocks whose zeros must stay unstored."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from logitry.arrays import Array, Floats, Ints
from logitry.blocks.block import Block, ColumnSummary, Fused, totals


@dataclass(frozen=True, slots=True, eq=False)
class Shifted(Block):
    """`inner` less `centre`. It loses digits on a column that is many SDs from zero."""

    inner: Block
    centre: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return self.inner.shape

    @property
    def costs(self) -> tuple[float, float]:
        return self.inner.costs

    def times(self, coef: Floats) -> Array:
        return self.inner.times(coef) - self.put((coef @ self.centre)[:, None])

    def transposed_times(self, values: Array) -> Floats:
        return self.inner.transposed_times(values) - totals(values) * self.centre

    def grams(self, weights: Array, *, rough: bool = False) -> Floats:
        return self.bordered_grams(weights)[:, 1:, 1:]

    def bordered_grams(self, weights: Array, *, rough: bool = False) -> Floats:
        grams, centre = self.inner.bordered_grams(weights), np.append(0.0, self.centre)
        for gram in grams:
            # With s the sums and w their weight, G - s·cᵀ - c·sᵀ + w·c·cᵀ as one update of rank 2.
            half = gram[0] - gram[0, 0] * centre / 2
            gram -= np.column_stack([half, centre]) @ np.vstack([centre, half])
        return grams

    def powers(self, weights: Array) -> tuple[Floats, Floats]:
        sums, squares = self.inner.powers(weights)
        centred = sums - totals(weights) * self.centre
        return centred, np.maximum(squares - (sums + centred) * self.centre, 0.0)

    def summarise(self, weights: Array) -> ColumnSummary:
        raise TypeError("Summarise a block before centring it.")

    def centred(self, centre: Floats, spread: Floats) -> Block:
        raise TypeError("A block is centred once.")

    def take(self, rows: Ints | slice) -> Block:
        return Shifted(self.inner.take(rows), self.centre)

    def select(self, terms: Ints) -> Block:
        return Shifted(self.inner.select(terms), self.centre[terms])

    def dense(self) -> Array:
        return self.inner.dense() - self.put(self.centre)

    def first_non_finite(self) -> tuple[int, int, float] | None:
        return self.inner.first_non_finite()

    def above(self, others: Sequence[Block]) -> Block | None:
        inner = self.inner.above([getattr(other, "inner", other) for other in others])
        return inner and Shifted(inner, self.centre)

    def compressed(self) -> tuple[Any, Floats] | None:
        inner = self.inner.compressed()
        return inner and (inner[0], inner[1] + self.centre)

    def put(self, values: Array) -> Array:
        return self.inner.put(values)

    def fused(self, coef: Floats) -> Fused | None:
        fused = self.inner.fused(coef)
        return fused and fused._replace(centre=self.centre)
