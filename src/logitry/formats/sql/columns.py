"""Reads a table's columns in SQL as numbers, days and levels, whatever types they are stored in."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping

from logitry.formats.sql.query import INVALID, Query, literal, number
from logitry.tables.columns import Label
from logitry.tables.schema import Category, Missing

_GAPS = "('', 'na', 'n/a', '#n/a', '<na>', 'null', 'nan')"
# A database may have made a boolean of these words, or store its booleans as 1 and 0.
_BOOLEANS = {"true": ("true", "yes", "t", "y", "1"), "false": ("false", "no", "f", "n", "0")}


def read_number(query: Query, name: str) -> str:
    return query.read(_as_number(query.source(name)), name)


def _as_number(cell: str) -> str:
    """SQLite would cast any text to 0. A NaN fails the second test where it exists at all."""
    value = f"CAST({cell} AS DOUBLE PRECISION)"
    is_number = f"{cell} = {value} AND -ABS({value}) <= 0"
    return f"CASE WHEN {is_number}\n      THEN {value}\n      {_unless_gap(cell)} END"


def _unless_gap(cell: str) -> str:
    return f"WHEN {_folded(cell)} NOT IN {_GAPS} THEN {INVALID}"


def _as_text(cell: str) -> str:
    return f"CAST({cell} AS VARCHAR)"


def _folded(cell: str) -> str:
    return f"LOWER(TRIM({_as_text(cell)}))"


def read_time(query: Query, name: str) -> str:
    """Days since 1970 in UTC. Databases share no date functions, but all can write ISO 8601."""
    cell = query.source(name)
    is_iso = f"{_as_text(cell)} LIKE '____-__-__%'"
    text = query.read(f"CASE WHEN {is_iso} THEN REPLACE({_as_text(cell)}, 'Z', '') END", name)
    otherwise = query.read(f"CASE {_unless_gap(cell)} END", name)
    zones = (
        f"WHEN {text} LIKE '%:%{sign}{zone}' THEN {1 + len(zone)}"
        for zone in ("__:__", "____", "__")
        for sign in "+-"
    )
    end = f"LENGTH({text}) - CASE {' '.join(zones)} ELSE 0 END"
    local = query.let(f"SUBSTR({text}, 1, {end})")
    zone = query.let(f"REPLACE(SUBSTR({text}, {end} + 1), ':', '')")

    def part(of: str, start: int, length: int = 2) -> str:
        return f"CAST('0' || SUBSTR({of}, {start}, {length}) AS DOUBLE PRECISION)"

    # With years that start in March, the leap day comes last.
    months = query.let(f"12 * {part(local, 1, 4)} + {part(local, 6)} - 3")
    year = f"FLOOR({months} / 12)"
    days = (
        f"365 * {year} + FLOOR({months} / 48) - FLOOR({months} / 1200) + FLOOR({months} / 4800)"
        f" + FLOOR((153 * ({months} - 12 * {year}) + 2) / 5) + {part(local, 9)} - 719469"
    )
    ahead = (
        f"CASE WHEN {zone} LIKE '-%' THEN -1 ELSE 1 END * (60 * {part(zone, 2)} + {part(zone, 4)})"
    )
    seconds = f"60 * (60 * {part(local, 12)} + {part(local, 15)} - {ahead}) + {part(local, 18, 12)}"
    return query.let(f"COALESCE({days} + ({seconds}) / 86400, {otherwise})", f"{name} in days")


def read_code(query: Query, name: str, category: Category, missing: Missing) -> str:
    """A row's place among the levels, or one past the last if it has none. NULL is no score."""
    cell, unseen = query.source(name), len(category.levels)
    gap = str(unseen - (category.levels[-1] is None)) if missing == "impute" else "NULL"
    known = {level: str(code) for code, level in enumerate(category.levels) if level is not None}
    if known and all(type(level) in (int, float) and abs(float(level)) < 2**53 for level in known):
        value = read_number(query, name)
        codes = _case(value, {number(float(level)): code for level, code in known.items()}, unseen)
        return query.let(f"CASE WHEN {value} IS NULL THEN {gap} ELSE {codes} END", name)
    exact = {literal(level): code for level, code in known.items() if isinstance(level, str)}
    rest = f"CASE WHEN {_folded(cell)} IN {_GAPS} THEN {gap} ELSE {unseen} END"
    codes = _case(_as_text(cell), exact, _case(_folded(cell), _spellings(known, unseen), rest))
    return query.read(f"CASE WHEN {cell} IS NULL THEN {gap} ELSE {codes} END", name)


def _case(value: str, results: Mapping[str, str], otherwise: object) -> str:
    cases = "".join(f"\n      WHEN {key} THEN {result}" for key, result in results.items())
    return f"CASE {value}{cases}\n      ELSE {otherwise} END" if results else str(otherwise)


def _spellings(known: Mapping[Label, str], unseen: int) -> dict[str, str]:
    """Other ways to write each level, as scoring allows. One that fits two levels fits neither."""
    found: dict[str, set[str]] = defaultdict(set)
    own = {str(level).strip().lower() for level in known}
    for level, code in known.items():
        text = str(level).strip().lower()
        for spelling in (text, *(other for other in _stored_forms(level) if other not in own)):
            found[spelling].add(code)
    return {
        literal(text): min(codes) if len(codes) == 1 else str(unseen)
        for text, codes in found.items()
    }


def _stored_forms(level: Label) -> Iterator[str]:
    """The level as text, after a database has stored it as a boolean or a number."""
    text = str(level).strip().lower()
    for truth, words in _BOOLEANS.items():
        if text in words:
            yield from (truth, words[-1]) if text == truth else (truth,)
    if (whole := text.removesuffix(".0")).removeprefix("-").isdecimal():
        yield from (whole, f"{whole}.0")
    # SQLite lowers only ASCII.
    yield str(level).strip().encode().lower().decode()
