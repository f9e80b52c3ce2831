"""What every kind of input is opened into, and what the opener is asked for."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from logitry.arrays import Array, namespace
from logitry.errors import InputError, Notice, listing, suggestion
from logitry.tables.columns import Chunk, Kind
from logitry.tables.table import Table

# Marks that make no difference to a name. Those between digits do: x1_1 is not x11.
_WORD_BREAKS = re.compile(r"^# |(?<!\d)[\s_.()\[\]\ufeff]+|[\s_.()\[\]]+(?!\d)")


@dataclass(frozen=True, slots=True)
class Request:
    """Which columns to read. Chunks key them by these names, however the input spells them."""

    # None asks for every column that has no role and is not ignored.
    features: Sequence[str] | None = None
    # Columns that hold the labels, weights, offsets or groups; the target comes first.
    roles: Sequence[str] = ()
    ignore: Sequence[str] = ()
    # Kinds that are already settled: by a fitted model, by `categorical`, or by a role.
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    # In scoring: the names to give, in order, to the columns of an input that has none,
    positions: Sequence[str] | None = None
    # or to those of any input, where the model was fitted without names.
    by_position: bool = False
    # In scoring: the categories and the target whose known levels are all numbers.
    numbered: Collection[str] = ()
    # True where even a numeric array must come as columns, to be imputed or transformed.
    by_column: bool = False
    # For a source on other machines: each role that was given as a value for each row,
    given: Mapping[str, Any] = field(default_factory=dict)
    # and whether nothing may be computed yet. If so, `n_rows` may be unknown, and is then 0.
    lazy: bool = False
    # True for a part of a larger input, whose text stays text until the whole has been seen.
    is_partition: bool = False
    # A limit on the parts that rows in memory are cut into, where each row has many results.
    most_rows: int | None = None
    # In a fit: features that stay even if they look useless, beside those in `kinds`. None is all.
    insisted: Collection[str] | None = None

    def optional(self, features: Sequence[str]) -> tuple[str, ...]:
        """Those that may be left out, because the user did not name them."""
        if self.insisted is None or self.features is not None:
            return ()
        return tuple(n for n in features if n not in self.insisted and n not in self.kinds)

    def resolve(self, header: Sequence[str]) -> tuple[tuple[str, ...], dict[str, str]]:
        """The features' names, and each wanted column's name in the header."""
        find = _finder(header)
        spelling = {name: find(name) for name in (*self.roles, *self.kinds)}
        if self.features is not None:
            features = tuple(self.features)
            spelling |= {name: find(name) for name in features}
            taken = {spelling[name] for name in self.roles}
            if clash := [name for name in features if spelling[name] in taken]:
                raise InputError(
                    f"{listing(clash)} cannot be a feature and also the target, the weights or "
                    "the offset. Take it out of one."
                )
        else:
            taken = {find(name) for name in (*self.roles, *self.ignore)}
            asked_as = {found: name for name, found in spelling.items()}
            free = {asked_as.get(name, name): find(name) for name in header if name not in taken}
            features = tuple(free)
            spelling |= free
        return features, {name: spelling[name] for name in (*features, *self.roles)}


def name_key(name: str) -> str:
    """The same for "Body Mass (g)" and "body_mass_g"."""
    return _WORD_BREAKS.sub("", unicodedata.normalize("NFKC", name).casefold()) or name.strip()


def _finder(header: Sequence[str]) -> Callable[[str], str]:
    """Finds a name as it is, or else by the one header that differs only in case or spacing."""
    counts = Counter(header)
    loose: dict[str, list[str]] = {}

    def find(name: str) -> str:
        if name not in counts:
            for other in () if loose else counts:
                loose.setdefault(name_key(other), []).append(other)
            alike = loose.get(name_key(name), [])
            if len(alike) > 1:
                alike = [each for each in alike if each.strip().lower() == name.strip().lower()]
            if len(alike) != 1:
                raise InputError(f"There is no column {name!r}. {suggestion(name, header)}")
            [name] = alike
        if counts[name] > 1:
            raise repeated_column_error(name)
        return name

    return find


def repeated_column_error(name: object) -> InputError:
    return InputError(f"More than one column is named {name!r}. Rename them.")


def position(row: int) -> str:
    """Where a row is, for an input that has no lines."""
    return f"row {row} (counting from 0)"


def stack_rows(parts: Table[Array]) -> Any:
    """Join per-row results into one array, on the device that they are on."""
    arrays = list(parts)
    if len(arrays) == 1:
        return arrays[0]
    if isinstance(arrays[0], np.ndarray):
        return np.concatenate(arrays)
    return namespace(arrays[0]).concat(arrays)


@dataclass(frozen=True, slots=True, eq=False)
class Source:
    """An opened input."""

    chunks: Table[Chunk]
    n_rows: int
    features: tuple[str, ...]
    # False where the names are made up (x0, x1, ...) and columns go by position.
    is_named: bool
    notices: tuple[Notice, ...] = ()
    # Says where a row is, for a message: "row 7 (counting from 0)" or "line 9 of a.csv".
    locate: Callable[[int], str] = position
    # Turns per-row results into what the user gets back.
    collect: Callable[[Table[Array]], Any] = stack_rows
    # Where results are lazy: `collect` for pairs of results and their census, which warns later.
    defer: Callable[[Table[Any]], Any] | None = None
    # The roles of `Request.given` whose values are in the chunks, so that none need be sent there.
    carried: tuple[str, ...] = ()
    # For files: the same rows as Arrow tables, with every column and each cell as it was written.
    verbatim: Iterable[Any] | None = None
