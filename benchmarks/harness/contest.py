"""How a race is described."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

TOLERANCES = tuple(10.0**-power for power in range(1, 11))

# From a contender's result to the value that it minimised, or to an array of them for a path.
Objective = Callable[[Any], Any]


class Timed(NamedTuple):
    """A contender that keeps its own time returns one of these."""

    seconds: float
    result: Any
    resident_bytes: int | None = None  # the peak, for a whole process


@dataclass(frozen=True)
class Peer:
    """`run` takes a tolerance if there are `tolerances` (loosest first), and else nothing."""

    name: str
    run: Callable[..., Any]
    tolerances: Sequence[float] = ()
    _: KW_ONLY
    needs: str | None = None  # a module to import before the clock starts
    warm_up: Callable[[], Any] | None = None  # copies or compiles, also before the clock starts
    objective: Objective | None = None  # where the contest's own cannot read this peer's result
    overhead: float = 1.0  # seconds that a call may take beyond those that it reports


@dataclass(frozen=True)
class Contest:
    """List the likeliest winner first: the others are stopped once they have lost to it."""

    ours: Callable[[], Any]
    peers: Sequence[Peer]
    objective: Objective | None = None
    _: KW_ONLY
    passes: Callable[[Any], int | None] = lambda result: getattr(result, "n_passes_", None)
    input_bytes: int | None = None  # to show the extra memory as a share of it


@dataclass(frozen=True)
class Race:
    name: str
    title: str
    target: float
    contest: Callable[[float], AbstractContextManager[Contest]]


def race(title: str, target: float = 2) -> Callable[[Callable[[float], Any]], Race]:
    """Decorates a function from a scale to a contest. One that must clean up yields it instead."""

    def describe(build: Callable[[float], Any]) -> Race:
        name = f"{build.__module__.rpartition('.')[2]}.{build.__name__}"
        if inspect.isgeneratorfunction(build):
            return Race(name, title, target, contextmanager(build))
        return Race(name, title, target, lambda scale: nullcontext(build(scale)))

    return describe
