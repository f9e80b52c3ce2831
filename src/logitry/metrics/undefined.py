"""How the public functions report a metric that has no value."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

from logitry.errors import UndefinedMetricWarning
from logitry.metrics.uncertainty import Undefined

P = ParamSpec("P")
R = TypeVar("R")


def warn_undefined(name: str, reason: object, outcome: str = "", stacklevel: int = 3) -> None:
    message = f"{name} is undefined, since {reason}. {outcome}".strip()
    warnings.warn(message, UndefinedMetricWarning, stacklevel=stacklevel)


def nan_if_undefined(name: str, nan: Any = math.nan) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """One fold with a single class should not end a whole search, so it warns and gives NaN."""

    def decorate(metric: Callable[P, R]) -> Callable[P, R]:
        @wraps(metric)
        def measure(*args: P.args, **kwargs: P.kwargs) -> R:
            try:
                return metric(*args, **kwargs)
            except Undefined as reason:
                warn_undefined(name, reason)
                return cast(R, nan)

        return measure

    return decorate
