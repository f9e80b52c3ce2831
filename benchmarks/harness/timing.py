"""Runs a contest: times logitry, then looks for the fastest peer that reaches the same optimum."""

import gc
import math
import signal
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from benchmarks.harness.contest import Contest, Objective, Peer, Timed

ACCURACY = 1e-6
_SETTLING = 0.15  # seconds for which idle BLAS and OpenMP threads may go on spinning
_SHORTEST_TIMING = 0.05  # seconds; a quicker call is timed in a loop
_REPEATS_BUDGET = 6.0  # seconds; a peer that has used them is not run again


@dataclass(frozen=True)
class Ours:
    seconds: float
    objective: Any
    passes: int | None
    memory_bytes: int
    is_resident: bool  # the whole process's peak, rather than what the call added


@dataclass(frozen=True)
class Finish:
    """How one peer did. If it did not finish, `seconds` is a lower bound on its time."""

    name: str
    seconds: float = math.inf
    finished: bool = False
    remark: str = ""
    resident_bytes: int | None = None
    gap: float = 0.0  # how far its objective is above ours, relatively


class _Overtime(BaseException):
    """Not an Exception, which a peer might catch."""


@contextmanager
def _deadline(seconds: float) -> Iterator[None]:
    """Native code is interrupted when it next returns to Python."""

    def interrupt(*_: object) -> None:
        raise _Overtime

    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _clock(run: Callable[[], Any], calls: int = 1) -> Timed:
    start = time.perf_counter()
    for _ in range(calls):
        result = run()
    seconds = (time.perf_counter() - start) / calls
    return result if isinstance(result, Timed) else Timed(seconds, result)


def _best_of_three(run: Callable[[], Any], first: Timed, budget: float = math.inf) -> Timed:
    timings = [first]
    while len(timings) < 3 and sum(timing.seconds for timing in timings) < budget:
        timings.append(_clock(run))
    seconds = min(timing.seconds for timing in timings)
    if seconds < _SHORTEST_TIMING / 2:
        seconds = min(_clock(run, int(_SHORTEST_TIMING / seconds)).seconds for _ in range(3))
    return first._replace(seconds=seconds)


def time_ours(contest: Contest) -> Ours:
    contest.ours()  # loads and compiles
    time.sleep(_SETTLING)
    timed = _best_of_three(contest.ours, _clock(contest.ours))
    return Ours(
        timed.seconds,
        contest.objective and contest.objective(timed.result),
        contest.passes(timed.result),
        timed.resident_bytes or _peak_allocation(contest.ours),
        timed.resident_bytes is not None,
    )


def _peak_allocation(run: Callable[[], Any]) -> int:
    """Python, NumPy and Numba all report to tracemalloc."""
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def time_peers(contest: Contest, ours: Ours, cap: float) -> Iterator[Finish]:
    """No peer runs for much longer than `cap`, or than the fastest before it."""
    for peer in contest.peers:
        gc.collect()
        try:
            with warnings.catch_warnings(action="ignore"):
                finish = _time_peer(peer, peer.objective or contest.objective, ours.objective, cap)
        except ImportError as error:
            finish = Finish(peer.name, remark=f"absent: {error}")
        except Exception as error:
            finish = Finish(peer.name, remark=f"failed: {error!r}")
        if finish.finished:
            cap = min(cap, finish.seconds)
        yield finish


def _time_peer(peer: Peer, objective: Objective | None, optimum: Any, cap: float) -> Finish:
    if peer.needs:
        import_module(peer.needs)
    if peer.warm_up:
        peer.warm_up()
    time.sleep(_SETTLING)
    for tolerance in peer.tolerances or [None]:
        run = peer.run if tolerance is None else partial(peer.run, tolerance)
        setting = "" if tolerance is None else f"tolerance {tolerance:g}"
        try:
            with _deadline(1.25 * cap + peer.overhead):
                timed = _clock(run)
        except _Overtime:
            return Finish(peer.name, 1.25 * cap, remark=f"stopped {setting}")
        gap = float(np.max(objective(timed.result) / optimum - 1)) if objective else 0.0
        # A first call may be cold, so a quick one gets more chances before it has lost.
        has_lost = timed.seconds > max(1.25 * cap, 0.5)
        if gap <= ACCURACY:
            timed = _best_of_three(run, timed, 0.0 if has_lost else _REPEATS_BUDGET)
            return Finish(peer.name, timed.seconds, True, setting, timed.resident_bytes, gap)
        if has_lost:
            return Finish(peer.name, timed.seconds, remark=f"still {gap:.0e} away at {setting}")
    return Finish(peer.name, remark=f"never closer than {gap:.0e}")
