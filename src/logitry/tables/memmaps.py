"""Opens a NumPy memmap that is too large to stay in memory."""

from __future__ import annotations

import mmap
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitry.tables.columns import Chunk
from logitry.tables.files.options import Files, bytes_in
from logitry.tables.mapped import owner
from logitry.tables.spill import Store
from logitry.tables.table import Table, row_ranges

BUDGET = bytes_in(Files.memory)


def is_large_memmap(x: NDArray[Any]) -> bool:
    """A copy-on-write map may hold changes that are nowhere else, so its pages must stay."""
    if x.nbytes <= BUDGET:
        return False
    home = owner(x)
    return isinstance(home, np.memmap) and isinstance(home.base, mmap.mmap) and home.mode != "c"


def mapped_chunks(x: NDArray[Any], chunk_of: Callable[[NDArray[Any]], Chunk]) -> Table[Chunk]:
    """Any rows that have to be converted are converted a part at a time, and spilled."""
    store = Store(BUDGET)
    mapping: Any = owner(x).base
    store.adopt(x, mapping)
    cuts = store.lazy(row_ranges(len(x), x.size))
    return cuts.map(lambda rows: replace(chunk_of(x[rows]), start=rows.start))
