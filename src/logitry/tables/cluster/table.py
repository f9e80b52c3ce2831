"""A table of Dask partitions. A pass is one task for each, and a tree of merges."""

from __future__ import annotations

import pickle
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from functools import reduce
from typing import Any, Generic, TypeAlias, TypeVar
from uuid import uuid4

import cloudpickle
import dask.threaded
from dask.base import get_scheduler
from dask.sizeof import sizeof
from dask.task_spec import DataNode, Task, TaskRef

from logitry.errors import InputError
from logitry.tables.table import Table, merged
from logitry.threads import one_thread

T = TypeVar("T")
U = TypeVar("U")
Graph: TypeAlias = Mapping[Hashable, Any]

# Each level of the tree costs a round trip, and each branch a few sums held at once.
FAN_IN = 32
_GATHERED_AT_ONCE = 16


@dataclass(frozen=True, slots=True, eq=False)
class Partition(Generic[T]):
    """What every task gives: some parts, or else the user's mistake that stopped it.

    Carried as a value, the mistake is raised on the client, and is the same one in every run.
    """

    parts: Sequence[T] = ()
    mistake: InputError | None = None

    @classmethod
    def of(cls, make: Callable[..., Iterable[T]], *arguments: Any) -> Partition[T]:
        try:
            # Dask already runs a task on each of a worker's threads.
            with one_thread():
                return cls(list(make(*arguments)))
        except InputError as mistake:
            return cls((), mistake.with_traceback(None))

    def __iter__(self) -> Iterator[T]:
        if self.mistake is not None:
            raise self.mistake
        return iter(self.parts)

    def __sizeof__(self) -> int:
        """By this the scheduler knows to bring the work to the rows, and a worker when to spill."""
        return _bytes_in(self.parts)


def _bytes_in(value: Any) -> int:
    if is_dataclass(value):
        return sum(_bytes_in(getattr(value, each.name)) for each in fields(value))
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple) and value and not isinstance(value[0], str | int | float):
        return sum(map(_bytes_in, value))
    return int(sizeof(value))


@dataclass(frozen=True, eq=False)
class DaskTable(Table[T]):
    """Runs on the current client, or else on Dask's local scheduler."""

    # Each is a task or a reference that gives a `Partition`. The graph holds what they refer to.
    partitions: Sequence[Any]
    graph: Graph
    # The same work on no rows. It gives the types of lazy results, and stands in if all is empty.
    blank: Table[T]
    pending: tuple[Callable[[Any], Any], ...] = ()
    # Dask spaces its messages apart, so letting go of one pass's sums would delay the next pass.
    last_sums: list[Any] = field(default_factory=list)

    def map(self, work: Callable[[T], U]) -> DaskTable[U]:
        blank, pending = self.blank.map(work), (*self.pending, work)
        return DaskTable(self.partitions, self.graph, blank, pending, self.last_sums)

    def fold(self, work: Callable[[T], U], merge: Callable[[U, U], U] = merged) -> U:
        level = self.map(work).tasks("fold", merge)
        graph = {**self.graph, **level}
        while len(level) > FAN_IN:
            refs = [TaskRef(key) for key in level]
            branches = [refs[at : at + FAN_IN] for at in range(0, len(refs), FAN_IN)]
            level = _tasks("merge", (), merge, branches)
            graph |= level
        self.last_sums[:] = started = start(graph, level)
        sums = [part for partition in gather(started) for part in partition]
        return reduce(merge, sums) if sums else self.blank.fold(work, merge)

    def keep(self) -> DaskTable[T]:
        """Does not wait for the workers: a mistake among the rows shows when they are read."""
        if not self.pending and all(isinstance(each, TaskRef) for each in self.partitions):
            return self
        return self._kept(self.tasks("keep"))

    def keep_beside(self, homes: Sequence[Hashable]) -> DaskTable[T]:
        """Keep each partition on the worker that holds its key among `homes`.

        Given a task with inputs on two workers, the scheduler may otherwise move the larger.
        """
        if not (client := _client()):
            return self.keep()
        holders, tasks = client.who_has([self.graph[key] for key in homes]), self.tasks("keep")
        workers: dict[Hashable, Sequence[str]] = defaultdict(tuple)
        workers |= {task: holders.get(home, ()) for task, home in zip(tasks, homes, strict=True)}
        with dask.annotate(workers=workers.__getitem__, allow_other_workers=True):
            return self._kept(tasks)

    def _kept(self, tasks: Graph) -> DaskTable[T]:
        # The scheduler remembers how each was made, and makes it again if a worker is lost.
        kept = dict(zip(tasks, start({**self.graph, **tasks}, tasks), strict=True))
        return DaskTable([*map(TaskRef, kept)], kept, self.blank)

    def __iter__(self) -> Iterator[T]:
        is_empty = True
        for part in self._gathered():
            is_empty = False
            yield part
        if is_empty:
            yield from self.blank

    def _gathered(self) -> Iterator[T]:
        stored = list(self.keep().graph.values())
        for at in range(0, len(stored), _GATHERED_AT_ONCE):
            for partition in gather(stored[at : at + _GATHERED_AT_ONCE]):
                yield from partition

    def tasks(self, verb: str, merge: Callable[[Any, Any], Any] | None = None) -> Graph:
        """One for each partition: the pending work, and then any merge of its parts."""
        return _tasks(verb, self.pending, merge, [[each] for each in self.partitions])


def _tasks(verb: str, steps: Any, merge: Any, inputs: Sequence[Sequence[Any]]) -> dict[Any, Any]:
    # Pickled once, here, so that the scheduler only has bytes to pass on.
    name, plan = unique_name(verb), cloudpickle.dumps((steps, merge))
    return {
        (name, place): Task((name, place), Partition.of, _carry_out, plan, *partitions)
        for place, partitions in enumerate(inputs)
    }


def _carry_out(plan: bytes, *partitions: Partition[Any]) -> Iterable[Any]:
    steps, merge = pickle.loads(plan)
    parts: Iterator[Any] = (part for partition in partitions for part in partition)
    for step in steps:
        parts = map(step, parts)
    if merge is None:
        return parts
    # The loop runs once, unless there are no parts.
    return [reduce(merge, parts, first) for first in parts]


def unique_name(verb: str) -> str:
    return f"logitry-{verb}-{uuid4().hex}"


def start(graph: Graph, keys: Collection[Hashable]) -> list[Any]:
    """A future for each key or, with no client, a node that holds its value."""
    if client := _client():
        return list(client.get(graph, list(keys), sync=False))
    return list(map(DataNode, keys, (get_scheduler() or dask.threaded.get)(graph, list(keys))))


def gather(started: list[Any]) -> list[Any]:
    client = _client()
    return list(client.gather(started)) if client else [node() for node in started]


def _client() -> Any:
    """The client whose `get` is Dask's scheduler at present, if there is one."""
    return getattr(get_scheduler(), "__self__", None)
