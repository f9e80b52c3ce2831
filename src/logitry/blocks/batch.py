"""A block together with what else is known of its rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from logitry.arrays import Array, Floats, Ints, namespace
from logitry.blocks.block import Block

# Unweighted batches share these, so that a pass allocates nothing for its weights.
_ONES = np.ones(2**17)
_ONES.flags.writeable = False


class Remark(NamedTuple):
    """Rows of a batch whose value in one column was not used as it came."""

    kind: Literal["unseen", "imputed", "dropped", "unlabelled"]
    column: str
    rows: Ints
    levels: tuple[Any, ...] = ()  # the unseen ones


class StandIns(NamedTuple):
    """Rows with known levels, each of which counts for a share of a row with unseen ones."""

    rows: Ints
    shares: Floats
    block: Block


@dataclass(frozen=True, slots=True, eq=False)
class Batch:
    """Rows are never taken out of a table. One that is dropped or held out has weight zero."""

    block: Block
    start: int = 0  # the first row's place in the input
    labels: Array | None = None  # int32 indices into the classes
    given_weights: Array | None = None
    offset: Array | None = None  # scores × rows
    groups: Any = None  # a column of cluster or fold names, as it was read
    remarks: tuple[Remark, ...] = ()
    # Where levels are unseen in an interaction, their mean terms serve only a linear model.
    stand_ins: Callable[[], Iterable[StandIns]] | None = None

    @classmethod
    def joined(cls, block: Block, parts: Sequence[Batch]) -> Batch:
        """The parts' labels, weights and offsets, for a block that stands for all their rows."""
        xp = namespace(parts[0].labels)
        offset = None
        if height := max(0 if part.offset is None else part.offset.shape[0] for part in parts):
            offsets = [
                block.put(np.zeros((height, len(part)))) if part.offset is None else part.offset
                for part in parts
            ]
            offset = xp.concat(offsets, axis=1)
        labels = xp.concat([part.labels for part in parts])
        return cls(
            block, parts[0].start, labels, xp.concat([part.weights for part in parts]), offset
        )

    def __len__(self) -> int:
        return self.block.shape[0]

    @property
    def weights(self) -> Array:
        if self.given_weights is not None:
            return self.given_weights
        n_rows, there = len(self), self.block.put(_ONES[:0])
        if isinstance(there, np.ndarray) and n_rows <= len(_ONES):
            return _ONES[:n_rows]
        return namespace(there).ones(n_rows, dtype=there.dtype, device=there.device)

    def with_block(self, block: Block) -> Batch:
        return Batch(block, self.start, self.labels, self.given_weights, self.offset, self.groups)

    def select(self, terms: Ints) -> Batch:
        """The same rows with some of the columns, given in rising order."""
        return self.with_block(self.block.select(terms))

    def scaled(self, factors: Array) -> Batch:
        """The same rows, each with its weight multiplied."""
        weights = self.weights * factors
        return Batch(self.block, self.start, self.labels, weights, self.offset, self.groups)

    def take(self, rows: Ints) -> Batch:
        there = self.block.put(rows)
        labels, weights, offset = (
            None if values is None else namespace(values).take(values, there, axis=values.ndim - 1)
            for values in (self.labels, self.given_weights, self.offset)
        )
        groups = None if self.groups is None else self.groups[rows]
        return Batch(self.block.take(rows), self.start, labels, weights, offset, groups)
