"""A Dask collection as a run of pieces, each some consecutive rows, and ways to cut it anew."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any

import dask
import numpy as np
from dask.core import flatten
from dask.task_spec import Alias, Task, TaskRef
from dask.utils import get_default_shuffle_method, key_split
from distributed import Future

from logitry.errors import InputError
from logitry.tables.cluster.tasks import Graph, gather, start, unique_name

# Reading few columns, Dask would join partitions, and results would no longer match the frame's.
_SAME_PARTITIONS = {"optimization.tune.active": False}
_DISK_SHUFFLE = "zpartd"  # how Dask names the task that holds such a shuffle's files


def require_fixed_order(collection: Any) -> None:
    """Dask's other shuffles are repeatable, but the one through disk keeps the order of arrival."""
    if any(key_split(key) == _DISK_SHUFFLE for key in Pieces.of(collection).graph):
        raise InputError(
            "These rows come from a Dask shuffle (a merge, sort, set_index or the like), which "
            "puts them in another order each time, so labels or predictions would meet the wrong "
            "rows. Call `frame = frame.persist()` first, and take all columns from that."
        )


def in_whole_rows(collection: Any) -> Any:
    """Join the chunks of an array that is also cut between its columns."""
    if max(getattr(collection, "numblocks", ())[1:], default=1) == 1:
        return collection
    return collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))


@dataclass(frozen=True, slots=True, eq=False)
class Pieces:
    graph: Graph
    keys: Sequence[Hashable]
    lengths: Sequence[int] | None  # None until they are counted

    @classmethod
    def of(cls, collection: Any) -> Pieces:
        if hasattr(collection, "optimize"):
            with dask.config.set(_SAME_PARTITIONS):
                collection = collection.optimize()
        graph = dict(collection.__dask_graph__())
        # A stored frame only refers to its partitions, and workers know them by their own keys.
        keys = [
            graph[key].target if isinstance(graph[key], Alias) else key
            for key in flatten(collection.__dask_keys__())
        ]
        lengths = getattr(collection, "chunks", [[math.nan]])[0]
        known = not any(map(math.isnan, lengths))
        return cls(graph, keys, lengths if known else None)

    @property
    def is_ready(self) -> bool:
        """Whether the pieces are counted, and on their workers already."""
        nodes = (self.graph[key] for key in self.keys)
        return self.lengths is not None and all(isinstance(n, Future) and n.done() for n in nodes)

    @property
    def bounds(self) -> list[int]:
        """Where each piece starts, and then the number of rows."""
        assert self.lengths is not None
        return [0, *accumulate(map(int, self.lengths))]

    def recut(self, bounds: Sequence[int]) -> Pieces:
        """The same rows, cut at other places. Each piece is sliced where it lives."""
        own = self.bounds
        if own == bounds:
            return self
        graph, slicing, joining = dict(self.graph), unique_name("slice"), unique_name("join")
        for place, (first, stop) in enumerate(pairwise(bounds)):
            slices = []
            for at in range(np.searchsorted(own, first, "right") - 1, np.searchsorted(own, stop)):
                key, rows = (slicing, place, at), slice(max(first - own[at], 0), stop - own[at])
                graph[key] = Task(key, rows_of, TaskRef(self.keys[at]), rows)
                slices.append(TaskRef(key))
            graph[joining, place] = Task((joining, place), _joined, *slices)
        keys = [(joining, place) for place in range(len(bounds) - 1)]
        return Pieces(graph, keys, np.diff(bounds).tolist())


def rows_of(piece: Any, rows: slice) -> Any:
    return getattr(piece, "iloc", piece)[rows]


def _joined(*slices: Any) -> Any:
    return slices[0] if len(slices) == 1 else np.concatenate(slices or [[]])


def stored(collections: Sequence[Any]) -> list[Pieces]:
    """Compute the collections where they will stay, and count their rows, in one round.

    Computed together they share their work, and a shuffle leaves them all in the same order.
    """
    # Dask optimises arrays and frames apart, and warns if it is given both.
    arrays = [in_whole_rows(each) if hasattr(each, "numblocks") else None for each in collections]
    frames = [None if hasattr(each, "numblocks") else each for each in collections]
    # Dask may give each frame a shuffle of its own, so it must be one that is repeatable.
    method = get_default_shuffle_method()
    if method == "disk" and len(collections) > 1:
        method = "tasks"
    with dask.config.set(_SAME_PARTITIONS | {"dataframe.shuffle.method": method}):
        pairs = zip(dask.persist(*arrays), dask.persist(*frames), strict=True)
    kept = [Pieces.of(frame if array is None else array) for array, frame in pairs]

    if all(pieces.is_ready for pieces in kept):
        return kept
    name, graph = unique_name("count"), {k: v for each in kept for k, v in each.graph.items()}
    counts = {key: (name, at) for at, key in enumerate(k for each in kept for k in each.keys)}
    graph |= {count: Task(count, _length, TaskRef(key)) for key, count in counts.items()}
    lengths = dict(zip(counts, gather(start(graph, counts.values())), strict=True))
    return [replace(pieces, lengths=[lengths[key] for key in pieces.keys]) for pieces in kept]


def _length(piece: Any) -> int:
    return int(piece.shape[0])
