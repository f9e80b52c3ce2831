"""Builds a query in steps, each of which adds columns to the one before."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, SupportsInt

from logitry.errors import InputError
from logitry.tables.columns import Label

# Stands for a cell that holds neither a value nor a gap. Not every database has infinity.
INVALID = "1e308"

_NAME = re.compile(r"\bv[0-9]+\b")
_WIDEST = 32
_LONGEST = 2**24  # characters in all


class _Column(NamedTuple):
    text: str
    remark: str
    step: int
    needs: frozenset[str]


class Query:
    """Values are SQL text. Those that are used more than once become columns v1, v2, ..."""

    def __init__(self) -> None:
        self._columns: dict[str, _Column] = {}
        self._names: dict[str, str] = {}

    @staticmethod
    def source(name: str) -> str:
        """A column of the table. SQLite would take an unknown name on its own for a text."""
        return f"t.{identifier(name)}"

    def read(self, text: str, remark: str) -> str:
        """A column of the first step: the only one whose text may hold users' words."""
        return self._add(_Column(text, remark, 0, frozenset()))

    def let(self, text: str, remark: str = "") -> str:
        """A short name for a value."""
        needs = frozenset(_NAME.findall(text))
        if text in needs or not needs:
            return text
        step = 1 + max(self._columns[name].step for name in needs)
        return self._add(_Column(text, remark, step, needs))

    def _add(self, column: _Column) -> str:
        name = self._names.setdefault(column.text, f"v{len(self._columns) + 1}")
        self._columns.setdefault(name, column)
        return name

    def select(self, results: Mapping[str, str], table: str) -> str:
        """The whole query. Each step passes on only the columns that a later one needs."""
        code = re.sub(r"'[^']*'", "", " ".join(results.values()))
        live = set(_NAME.findall(code))
        steps: list[str] = []
        for step in range(max(self._columns[name].step for name in live), -1, -1):
            names = sorted(live, key=lambda name: int(name[1:]))
            made = {name: self._columns[name] for name in names if self._columns[name].step == step}
            lines = [
                f"{column.text} AS {name}," + (column.remark and f"  -- {column.remark!r}")
                for name, column in made.items()
            ]
            live -= made.keys()
            if live:
                lines.insert(0, "".join(f"{name}, " for name in names if name in live).rstrip())
            live = live.union(*(column.needs for column in made.values()))
            # Without this, SQLite would merge the steps and work a value out at each use.
            lines.append("ROW_NUMBER() OVER () AS place")
            origin = f"logitry_{step}" if step else f"{_table(table)} AS t"
            body = "".join(f"    {line}\n" for line in lines)
            steps.insert(0, f"logitry_{step + 1} AS (\n  SELECT\n{body}  FROM {origin}\n)")
        last = ",\n".join(f"  {text} AS {identifier(name)}" for name, text in results.items())
        query = "WITH " + ", ".join(steps) + f"\nSELECT\n{last}\nFROM logitry_{len(steps)}\n"
        check_length(len(query))
        return query


def check_length(characters: SupportsInt) -> None:
    if int(characters) > _LONGEST:
        raise InputError(
            f"As SQL this model would take over {_LONGEST >> 20} MB, which is the limit. Fit it "
            "with fewer terms, or score with logitry predict."
        )


def _table(name: str) -> str:
    return ".".join(map(identifier, name.split(".")))


def identifier(name: str) -> str:
    if not name:
        raise InputError("SQL cannot have an empty name. Name the table and every column.")
    return _quoted(name, '"')


def literal(value: Label) -> str:
    if isinstance(value, str):
        return _quoted(value, "'")
    return number(value) if isinstance(value, float) else str(value).upper()


def _quoted(text: str, mark: str) -> str:
    if re.search("[\0\ud800-\udfff]", text):
        raise InputError(f"{text!r} has a character that SQL cannot hold. Rename it.")
    return mark + text.replace(mark, mark * 2) + mark


def number(value: float) -> str:
    """With an exponent, or a database would take it for an integer or a decimal."""
    text = repr(float(value))
    text = text if "e" in text else text.removesuffix(".0") + "e0"
    return f"({text})" if text.startswith("-") else text


def is_finite(value: str) -> str:
    """False or NULL for a gap, an infinity, a NaN or `INVALID`."""
    return f"ABS({value}) < {INVALID}"


def total(parts: Iterable[str]) -> str:
    return _joined([part for part in parts if part != "0e0"] or ["0e0"], "+")


def every(tests: Iterable[str]) -> str:
    return _joined(list(tests) or ["1 = 1"], "AND")


def _joined(parts: list[str], sign: str) -> str:
    """In brackets of a few dozen, since databases limit an expression's depth."""
    if len(parts) > _WIDEST:
        starts = range(0, len(parts), _WIDEST)
        return _joined([_joined(parts[at : at + _WIDEST], sign) for at in starts], sign)
    space = "\n      " if sum(map(len, parts)) > 80 else " "
    return parts[0] if len(parts) == 1 else "(" + f"{space}{sign} ".join(parts) + ")"


def lookup(code: str, values: Sequence[str], first: int = 0) -> str:
    """The value at a place. A long list is searched as a tree."""
    if len(set(values)) == 1:
        return values[0]
    if len(values) <= _WIDEST:
        cases = (f"WHEN {at} THEN {v}" for at, v in enumerate(values, first) if v != "0e0")
        return f"CASE {code} {' '.join(cases)} ELSE 0e0 END"
    size = -(-len(values) // 8)
    cases = (
        f"WHEN {code} < {first + at + size} THEN {lookup(code, values[at : at + size], first + at)}"
        for at in range(0, len(values), size)
    )
    return "CASE " + "\n      ".join(cases) + " END"
