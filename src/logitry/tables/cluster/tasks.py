"""What our Dask tasks give, and the calls that run them, with a client or without."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Generic, TypeAlias, TypeVar
from uuid import uuid4

import dask.threaded
from dask.base import get_scheduler
from dask.sizeof import sizeof
from dask.task_spec import DataNode

from logitry.errors import InputError
from logitry.threads import one_thread

T = TypeVar("T")
Graph: TypeAlias = Mapping[Hashable, Any]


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


def unique_name(verb: str) -> str:
    return f"logitry-{verb}-{uuid4().hex}"


def start(
    graph: Graph, keys: Collection[Hashable], homes: Mapping[Hashable, Hashable] | None = None
) -> list[Any]:
    """A future for each key or, with no client, a node that holds its value.

    `homes` gives tasks the stored input that they should run beside. Given a task with inputs on
    two workers, the scheduler may otherwise move the larger.
    """
    client = _client()
    if client is None:
        values = (get_scheduler() or dask.threaded.get)(graph, list(keys))
        return list(map(DataNode, keys, values))
    if not homes:
        return list(client.get(graph, list(keys), sync=False))
    holders = client.who_has([graph[home] for home in homes.values()])
    workers = defaultdict(tuple, {task: holders.get(home, ()) for task, home in homes.items()})
    with dask.annotate(workers=workers.__getitem__, allow_other_workers=True):
        return start(graph, keys)


def gather(started: list[Any]) -> list[Any]:
    client = _client()
    return list(client.gather(started)) if client else [node() for node in started]


def _client() -> Any:
    """The client whose `get` is Dask's scheduler at present, if there is one."""
    return getattr(get_scheduler(), "__self__", None)
