"""Brings a small table of batches to this process."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from logitry.arrays import Array, namespace
from logitry.blocks.batch import Batch
from logitry.blocks.dense import DenseBlock
from logitry.tables.table import MemoryTable, Table

_CELLS_WORTH_A_CALL = 2**18


def gathered(batches: Table[Batch]) -> Table[Batch]:
    """A sample of a large table comes in crumbs, a few rows to a part. Dense ones are joined."""
    runs: list[list[Batch]] = []
    cells = _CELLS_WORTH_A_CALL
    for batch in batches:
        if cells >= _CELLS_WORTH_A_CALL or not _alike(runs[-1][0], batch):
            runs.append([])
            cells = 0
        runs[-1].append(batch)
        cells += len(batch) * batch.block.shape[1]
    return MemoryTable([*map(_joined, runs)], threaded=isinstance(batch.weights, np.ndarray))


def _alike(first: Batch, other: Batch) -> bool:
    """Batches of one table share their centre, but may differ in having an offset."""
    is_dense = isinstance(first.block, DenseBlock) and type(other.block) is type(first.block)
    return is_dense and (first.offset is None) == (other.offset is None)


def _joined(run: list[Batch]) -> Batch:
    if len(run) == 1:
        return run[0]

    def join(arrays: list[Array], axis: int = -1) -> Array:
        return None if arrays[0] is None else namespace(arrays[0]).concat(arrays, axis=axis)

    blocks = [batch.block for batch in run if isinstance(batch.block, DenseBlock)]
    return Batch(
        replace(blocks[0], x=join([block.x for block in blocks], axis=0)),
        run[0].start,
        join([batch.labels for batch in run]),
        join([batch.weights for batch in run]),
        join([batch.offset for batch in run]),
    )
