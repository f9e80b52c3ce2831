"""Brings a small table of batches to this process."""

from __future__ import annotations

import numpy as np

from logitry.blocks.batch import Batch
from logitry.tables.table import MemoryTable, Table


def gathered(batches: Table[Batch], least_rows: float) -> Table[Batch]:
    """A sample of a large table comes in crumbs, each too small to be worth a call. Join them."""
    parts: list[Batch] = []
    crumbs: list[Batch] = []
    for batch in batches:
        crumbs.append(batch)
        if sum(map(len, crumbs)) >= least_rows:
            parts, crumbs = parts + _joined(crumbs), []
    parts += _joined(crumbs)
    return MemoryTable(parts, threaded=isinstance(parts[0].weights, np.ndarray))


def _joined(crumbs: list[Batch]) -> list[Batch]:
    if len(crumbs) < 2:
        return crumbs
    block = crumbs[0].block.above([other.block for other in crumbs[1:]])
    return crumbs if block is None else [Batch.joined(block, crumbs)]
