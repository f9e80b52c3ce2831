"""One thread pool for all of logitry, with BLAS held to one thread beside it."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ContextDecorator, contextmanager
from functools import lru_cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
U = TypeVar("U")

_worker = threading.local()


def thread_count() -> int:
    """The CPUs that this process may use, capped by OMP_NUM_THREADS."""
    allowed = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    wanted = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(allowed, int(wanted) or allowed) if wanted.isdecimal() else allowed


def ordered_map(
    work: Callable[[T], U], items: Iterable[T], most_ahead: int | None = None
) -> Iterator[U]:
    """Like `map`, in threads. Only a few results are ahead of the reader at any time."""
    threads = thread_count()
    if threads == 1 or getattr(_worker, "inside", False):
        yield from map(work, items)
        return
    pool = _pool(os.getpid(), threads)
    pending: deque[Future[U]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > min(2 * threads, most_ahead or 2 * threads):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep our work and BLAS's on this thread, where another pool already fills the cores."""
    before, _worker.inside = getattr(_worker, "inside", False), True
    try:
        with serial_blas:
            yield
    finally:
        _worker.inside = before


@lru_cache(maxsize=1)
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """Keyed by process, because threads do not survive a fork."""
    return ThreadPoolExecutor(threads, "logitry", lambda: setattr(_worker, "inside", True))


@lru_cache(maxsize=1)
def _blas_libraries(modules_loaded: int) -> list[Any]:
    """Keyed by the number of modules, because an import may bring another BLAS."""
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


class _SerialBlas(ContextDecorator):
    """Holds BLAS to one thread until the last user, in any thread, has left.

    Its threads would fight ours, and its rounding depends on how many there are.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._before: dict[str, tuple[Any, int]] = {}

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            for library in _blas_libraries(len(sys.modules)):
                if library.filepath not in self._before:
                    self._before[library.filepath] = library, library.get_num_threads()
                    library.set_num_threads(1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users = max(self._users - 1, 0)
            if not self._users:
                self._restore()

    def _restore(self) -> None:
        while self._before:
            library, threads = self._before.popitem()[1]
            library.set_num_threads(threads)

    def reset_after_fork(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._restore()


serial_blas = _SerialBlas()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=serial_blas.reset_after_fork)
