"""All that a command shows. Results go to stdout; notices, errors and progress go to stderr.

Every string here is plain text: markup and terminal controls in a user's data have no effect.
"""

from __future__ import annotations

import io
import json
import math
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from typing import Any, NamedTuple

from rich.console import Console

from logitry import progress
from logitry.cli.bars import Bars
from logitry.cli.flags import respelt
from logitry.errors import Notice
from logitry.text import Grid as Grid
from logitry.text import number as number
from logitry.text import printable

_bars = Bars()


class Section(NamedTuple):
    """One part of a command's result: its keys in the JSON object, and its lines and tables."""

    facts: Mapping[str, Any]
    parts: Sequence[str | Grid]


def present(sections: Sequence[Section], as_json: bool) -> None:
    if as_json:
        print_json({key: fact for section in sections for key, fact in section.facts.items()})
        return
    for place, section in enumerate(section for section in sections if section.parts):
        for part in [""] * bool(place) + list(section.parts):
            line(part) if isinstance(part, str) else table(*part)


def line(text: str = "", style: str | None = None) -> None:
    _write(printable(text), style)


def table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    first, *others = Grid(header, rows, left).lines()
    _write(first, "bold")
    _write("\n".join(others))


def print_json(value: Any) -> None:
    """Takes dataclasses and NumPy values too. JSON has no NaN or infinity, so they become null."""
    _write(json.dumps(_jsonable(value), indent=2))


def _jsonable(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        return {str(key): _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def notices(items: Iterable[Notice]) -> None:
    for notice in dict.fromkeys(items):
        if notice.kind == "info":
            _remark(f"Note: {notice.message}", "dim")
        else:
            _remark(f"Warning: {notice.message}", "yellow")


def error(message: str) -> None:
    _remark(f"Error: {message}", "red")


def _remark(message: str, style: str) -> None:
    _write("\n".join(map(printable, respelt(message).split("\n"))), style, stderr=True)


def _write(text: str, style: str | None = None, *, stderr: bool = False) -> None:
    _bars.clear()
    stream = sys.stderr if stderr else sys.stdout
    if style and stream.isatty():
        Console(file=stream).out(text, style=style, highlight=False)
    else:
        print(text, file=stream, flush=True)


@contextmanager
def session() -> Iterator[None]:
    """Around a command: show its progress on a terminal, and its Python warnings as notices."""
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings(), progress.watched(_bars.update):
        warnings.showwarning = lambda message, *_: notices([Notice("data", str(message))])
        try:
            yield
        finally:
            _bars.clear()
