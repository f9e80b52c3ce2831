"""Lets long work say how far it is, without knowing whether anyone is watching."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias

# Called with what is being done, how much is done, and the total where that is known.
Watcher: TypeAlias = Callable[[str, float, float | None], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def report(task: str, done: float, total: float | None = None) -> None:
    if watcher := _watcher.get():
        watcher(task, done, total)


@contextmanager
def watched(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)
