"""Lets a command take several options as one dataclass, which Typer itself cannot."""

import inspect
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import is_dataclass
from functools import wraps
from inspect import Parameter
from typing import Any


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees each field of a dataclass parameter as a parameter of the command."""

    @wraps(command)
    def run(**given: Any) -> None:
        with ExitStack() as sessions:
            _call(command, given, sessions)

    leaves = [leaf.replace(kind=Parameter.KEYWORD_ONLY) for leaf in _leaves(command)]
    run.__signature__ = inspect.Signature(leaves)  # type: ignore[attr-defined]
    run.__annotations__ = {leaf.name: leaf.annotation for leaf in leaves}
    return run


def _parameters(function: Any) -> list[Parameter]:
    return list(inspect.signature(function, eval_str=True).parameters.values())


def _leaves(function: Any) -> list[Parameter]:
    return [
        leaf
        for each in _parameters(function)
        for leaf in (_leaves(each.annotation) if is_dataclass(each.annotation) else [each])
    ]


def _call(function: Any, given: dict[str, Any], sessions: ExitStack) -> Any:
    """A group that has a `session` holds it open until the command ends."""
    arguments = {
        each.name: _call(each.annotation, given, sessions)
        if is_dataclass(each.annotation)
        else given[each.name]
        for each in _parameters(function)
    }
    made = function(**arguments)
    if hasattr(made, "session"):
        sessions.enter_context(made.session())
    return made
