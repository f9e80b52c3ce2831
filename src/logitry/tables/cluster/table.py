"""A table of Dask partitions. A pass is one task for each, and a tree of merges."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, NamedTuple, TypeVar

import cloudpickle
from dask.task_spec import DataNode, Task, TaskRef

from logitry.tables.cluster.tasks import Graph, Partition, gather, start, unique_name
from logitry.tables.table import Table, merged

T = TypeVar("T")
U = TypeVar("U")

# Each level of the tree costs a round trip, and each branch a few sums held at once.
FAN_IN = 32
# The first few partitions to be gathered show how many can come at once.
_FIRST_GATHERED, _BYTES_GATHERED = 16, 2**27
# Work that pickles to more is sent to each worker once, rather than with each of its tasks.
_BYTES_IN_A_TASK = 2**16


class Layer(NamedTuple):
    """Tasks that all do the same work, and that work itself if they share one copy of it."""

    tasks: Graph
    shared: Graph

    @classmethod
    def of(cls, verb: str, steps: Any, merge: Any, inputs: Sequence[Sequence[Any]]) -> Layer:
        # Pickled once, here, so that the scheduler only has bytes to pass on.
        name, plan = unique_name(verb), cloudpickle.dumps((steps, merge))
        shared: dict[Hashable, Any] = {}
        if len(plan) > _BYTES_IN_A_TASK:
            key = unique_name("plan")
            shared[key], plan = DataNode(key, plan), TaskRef(key)
        tasks: Graph = {
            (name, place): Task((name, place), Partition.of, _carry_out, plan, *partitions)
            for place, partitions in enumerate(inputs)
        }
        return cls(tasks, shared)


def _carry_out(plan: bytes, *partitions: Partition[Any]) -> Iterable[Any]:
    steps, merge = pickle.loads(plan)
    parts: Iterator[Any] = (part for partition in partitions for part in partition)
    for step in steps:
        parts = map(step, parts)
    if merge is None:
        return parts
    # The loop runs once, unless there are no parts.
    return [reduce(merge, parts, first) for first in parts]


@dataclass(frozen=True, eq=False)
class DaskTable(Table[T]):
    """Runs on the current client, or else on Dask's local scheduler."""

    # Each is a task or a reference that gives a `Partition`. The graph holds what they refer to.
    partitions: Sequence[Any]
    graph: Graph
    # The same work on no rows. It gives the types of lazy results, and stands in if all is empty.
    blank: Table[Any]
    # Where the rows are on the workers already: the key of each partition's.
    homes: Sequence[Hashable] = ()
    pending: tuple[Callable[[Any], Any], ...] = ()
    # Dask spaces its messages apart, so letting go of one pass's sums would delay the next pass.
    last_sums: list[Any] = field(default_factory=list)

    def map(self, work: Callable[[T], U]) -> DaskTable[Any]:
        return replace(self, blank=self.blank.map(work), pending=(*self.pending, work))

    def fold(self, work: Callable[[T], U], merge: Callable[[U, U], U] = merged) -> U:
        leaves = level = self.map(work).layer("fold", merge)
        graph = {**self.graph, **level.tasks, **level.shared}
        while len(level.tasks) > FAN_IN:
            refs = [TaskRef(key) for key in level.tasks]
            branches = [refs[at : at + FAN_IN] for at in range(0, len(refs), FAN_IN)]
            level = Layer.of("merge", (), merge, branches)
            graph |= {**level.tasks, **level.shared}
        self.last_sums[:] = started = start(graph, level.tasks, self._homes_of(leaves))
        sums: list[U] = [part for partition in gather(started) for part in partition]
        return reduce(merge, sums) if sums else self.blank.fold(work, merge)

    def keep(self) -> DaskTable[T]:
        """Does not wait for the workers: a mistake among the rows shows when they are read.

        The scheduler remembers how each partition was made, and remakes any whose worker is lost.
        """
        if self._is_stored and not self.pending:
            return self
        tasks, shared = layer = self.layer("keep")
        started = start({**self.graph, **tasks, **shared}, tasks, self._homes_of(layer))
        kept = dict(zip(tasks, started, strict=True))
        return DaskTable([*map(TaskRef, kept)], kept, self.blank, list(kept))

    def __iter__(self) -> Iterator[T]:
        waiting, count, is_empty = list(self.keep().graph.values()), _FIRST_GATHERED, True
        while waiting:
            partitions, waiting = gather(waiting[:count]), waiting[count:]
            count = max(_BYTES_GATHERED // max(map(sys.getsizeof, partitions)), 1)
            for partition in partitions:
                yield from partition
                is_empty = is_empty and not partition.parts
        if is_empty:
            yield from self.blank

    def layer(self, verb: str, merge: Callable[[Any, Any], Any] | None = None) -> Layer:
        """A task for each partition: the pending work, and then any merge of its parts."""
        return Layer.of(verb, self.pending, merge, [[each] for each in self.partitions])

    @property
    def _is_stored(self) -> bool:
        return isinstance(self.partitions[0], TaskRef)

    def _homes_of(self, layer: Layer) -> dict[Hashable, Hashable]:
        """A task whose only input is its partition goes to it unasked."""
        if self._is_stored and not layer.shared:
            return {}
        return dict(zip(layer.tasks, self.homes, strict=False))
