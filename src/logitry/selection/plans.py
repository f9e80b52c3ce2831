"""Which rows each fold trains on and holds out. No plan depends on how rows are cut into parts."""

from __future__ import annotations

import heapq
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from logitry.arrays import Floats, Ints, Mask
from logitry.errors import InputError, counted
from logitry.selection.shuffling import shuffle_keys, shuffled
from logitry.tables.cells import as_levels
from logitry.tables.columns import Column, Label, Levels
from logitry.tables.table import Table

# A row that counts for more is split by one random draw, since each copy costs a loop.
_UNITS_DEALT_SINGLY = 256
_GROUPS_DEPEND = "the rows of a group are not independent"


class Members(NamedTuple):
    """All that a plan reads of a part."""

    start: int
    labels: Ints
    weights: Floats | None
    groups: Column | None

    @property
    def used(self) -> Ints:
        """The rows that have weight."""
        return (
            np.arange(len(self.labels)) if self.weights is None else (self.weights > 0).nonzero()[0]
        )

    def group_levels(self) -> Levels:
        """Of the rows that have weight."""
        assert self.groups is not None
        groups = as_levels(self.groups)[self.used]
        if groups.gaps().any():
            raise InputError("Some rows have no group. Give each row one, or remove those rows.")
        return groups


@dataclass(frozen=True, eq=False)
class Plan(ABC):
    """Gives each row a mark, from which its part in every fold follows."""

    count: int

    @abstractmethod
    def marks(self, members: Members) -> Ints:
        """Unless the plan says otherwise, the fold that holds each row out."""

    def training(self, marks: Ints, fold: int) -> NDArray[Any]:
        """What the fold multiplies each row's weight by, to train on it."""
        times: Mask = marks != fold
        return times

    def held_out(self, marks: Ints, fold: int) -> NDArray[Any]:
        """Whether the fold holds each row out, or else what share of its weight."""
        is_out: Mask = marks == fold
        return is_out

    @property
    def why_dependent(self) -> str | None:
        """Why the rows held out are not independent observations, if they are not."""
        return None


@dataclass(frozen=True, eq=False)
class Stratified(Plan):
    """Each class is shuffled, and the classes are dealt to the folds one after another."""

    sizes: Ints
    before: dict[int, Ints]  # by a part's start, each class's units in earlier parts
    keys: Ints  # classes × rounds

    @classmethod
    def of(cls, table: Table[Members], n_classes: int, count: int, seed: int) -> Self:
        def tally(part: Members) -> list[tuple[int, Ints]]:
            units = np.bincount(part.labels, cls.units(part), n_classes).astype(np.int64)
            return [(part.start, units)] if len(part.labels) else []

        sizes: Ints = np.zeros(n_classes, np.int64)
        before = {}
        for start, units in table.fold(tally):
            before[start], sizes = sizes, sizes + units
        return cls(count, sizes, before, shuffle_keys(seed, n_classes))

    @staticmethod
    def units(members: Members) -> Ints:
        """How many of the things that are dealt each row is."""
        if members.weights is None:
            return np.ones(len(members.labels), np.int64)
        return (members.weights > 0).astype(np.int64)

    def marks(self, members: Members) -> Ints:
        marks = np.zeros(len(members.labels), np.min_scalar_type(self.count))
        for k, rows, places in self._by_class(members, self.units(members)):
            marks[rows] = self._deal(k, places)
        return marks

    def _by_class(self, members: Members, units: Ints) -> Iterator[tuple[int, Ints, Ints]]:
        """Each class, its rows, and the place of each one's first unit among all of that class."""
        used = members.used
        labels = members.labels[used]
        # NumPy sorts so narrow a type in linear time.
        order = used[labels.astype(np.uint16).argsort(kind="stable")]
        for k, rows in enumerate(np.split(order, np.bincount(labels).cumsum()[:-1])):
            if len(rows):
                own = units[rows]
                yield k, rows, self.before[members.start][k] + own.cumsum() - own

    def _deal(self, k: int, places: Ints) -> Ints:
        places = shuffled(places.view(np.uint64), int(self.sizes[k]), self.keys[k])
        return (places.view(np.int64) + int(self.sizes[:k].sum())) % self.count


class Counted(Stratified):
    """Weights are repeated rows, and those are dealt. Marks are folds × rows: the shares held out.

    To hold out all the copies of a row at once would leave a hole that no model can fill.
    """

    @staticmethod
    def units(members: Members) -> Ints:
        assert members.weights is not None
        # A whole count that rounding has raised a little is still that count.
        return np.ceil(members.weights * (1 - 1e-12)).astype(np.int64)

    def marks(self, members: Members) -> Any:
        units, dealt = self.units(members), np.zeros((self.count, len(members.labels)))
        for k, rows, places in self._by_class(members, units):
            is_many = units[rows] > _UNITS_DEALT_SINGLY
            for row, place in zip(rows[is_many], places[is_many], strict=True):
                rng = np.random.default_rng([*self.keys[k].tolist(), int(place)])
                dealt[:, row] = rng.multinomial(units[row], np.full(self.count, 1 / self.count))
            rows, places = rows[~is_many], places[~is_many]
            for unit in range(units[rows].max(initial=0)):
                has_more = units[rows] > unit
                rows, places = rows[has_more], places[has_more]
                dealt[self._deal(k, places + unit), rows] += 1
        return dealt / np.maximum(units, 1)

    def training(self, marks: Ints, fold: int) -> Floats:
        return 1 - self.held_out(marks, fold)

    def held_out(self, marks: Ints, fold: int) -> Floats:
        shares: Floats = marks[fold]
        return shares


class _Groups(NamedTuple):
    """By group, in order of first appearance: its rows, and the rank of its rarest class."""

    found: dict[Label, tuple[int, int]]

    @classmethod
    def of(cls, members: Members, rarity: Ints) -> _Groups:
        groups = members.group_levels()
        codes, firsts, places, sizes = np.unique(
            groups.codes, return_index=True, return_inverse=True, return_counts=True
        )
        rarest = np.full(len(codes), len(rarity))
        np.minimum.at(rarest, places, rarity[members.labels[members.used]])
        rows = np.column_stack([codes, sizes, rarest])[firsts.argsort()].tolist()
        return cls({groups.values[code]: (size, rank) for code, size, rank in rows})

    def merge(self, other: _Groups) -> _Groups:
        found = self.found | other.found
        for name in self.found.keys() & other.found.keys():
            (size, rank), (more, other_rank) = self.found[name], other.found[name]
            found[name] = size + more, min(rank, other_rank)
        return _Groups(found)


@dataclass(frozen=True, eq=False)
class Grouped(Plan):
    """Whole groups are dealt, those with the rarest class first, each to the emptiest fold."""

    folds: dict[Label, int]

    @classmethod
    def of(cls, table: Table[Members], sizes: tuple[int, ...], count: int, seed: int) -> Grouped:
        rarity = np.argsort(np.argsort(sizes, kind="stable"))
        found = table.fold(lambda part: _Groups.of(part, rarity)).found
        if len(found) < count:
            raise InputError(
                f"There are {counted(len(found), 'group')}, too few for {count} folds. Lower `cv`."
            )
        names = list(found)
        names = [names[at] for at in np.random.default_rng(seed).permutation(len(names)).tolist()]
        names.sort(key=lambda name: (found[name][1], -found[name][0]))
        # A heap of each fold's rows from groups of this rank, its rows in all, and its number.
        folds, loads = {}, [(0, 0, fold) for fold in range(count)]
        for _, alike in groupby(names, lambda name: found[name][1]):
            loads = sorted((0, total, fold) for _, total, fold in loads)
            for name in alike:
                (own, total, fold), size = loads[0], found[name][0]
                heapq.heapreplace(loads, (own + size, total + size, fold))
                folds[name] = fold
        return cls(count, folds)

    def marks(self, members: Members) -> Ints:
        groups = members.group_levels()
        codes, places = np.unique(groups.codes, return_inverse=True)
        folds = np.array([self.folds[groups.values[code]] for code in codes.tolist()], np.intp)
        marks = np.zeros(len(members.labels), np.min_scalar_type(self.count))
        marks[members.used] = folds[places]
        return marks

    @property
    def why_dependent(self) -> str:
        return _GROUPS_DEPEND


@dataclass(frozen=True, eq=False)
class Listed(Plan):
    """Rows as a splitter lists them. A row's mark is its place in the input."""

    trains: Sequence[Ints]  # how many times each fold trains on each row
    tests: Sequence[Mask]
    is_grouped: bool

    @classmethod
    def of(cls, table: Table[Members], cv: Any, n_rows: int) -> Listed:
        """`cv` has scikit-learn's `split`, or is itself the pairs of training and test rows."""
        parts = list(table)
        groups = None if parts[0].groups is None else np.concatenate([*map(_group_names, parts)])
        splits: Iterable[Any] = cv
        if hasattr(cv, "split"):
            labels = np.concatenate([part.labels for part in parts])
            splits = cv.split(np.zeros((n_rows, 1), bool), labels, groups)
        pairs = [_train_and_test(split, n_rows) for split in splits]
        if not pairs:
            raise InputError("`cv` gave no folds. If it is a generator, make a list of it first.")
        if groups is not None:
            used = np.concatenate([part.start + part.used for part in parts])
            for times, is_out in pairs:
                _refuse_shared_groups(groups[used], times[used] > 0, is_out[used])
        trains, tests = zip(*pairs, strict=True)
        return cls(len(pairs), trains, tests, groups is not None)

    def marks(self, members: Members) -> Ints:
        return np.arange(members.start, members.start + len(members.labels))

    def training(self, marks: Ints, fold: int) -> Ints:
        return self.trains[fold][marks]

    def held_out(self, marks: Ints, fold: int) -> Mask:
        return self.tests[fold][marks]

    @property
    def why_dependent(self) -> str | None:
        if np.sum(self.tests, axis=0).max() > 1:
            return "some rows are held out more than once"
        return _GROUPS_DEPEND if self.is_grouped else None


def _train_and_test(split: Any, n_rows: int) -> tuple[Ints, Mask]:
    everyone = np.arange(n_rows)
    try:
        train, test = (np.bincount(everyone[rows], minlength=n_rows) for rows in split)
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(
            f"`cv` must give pairs of training and test rows, among the {n_rows:,} there are "
            f"({error}). Correct it, or give a number of folds."
        ) from None
    return train.astype(np.min_scalar_type(train.max())), test > 0


def _refuse_shared_groups(groups: NDArray[Any], is_trained: Mask, is_out: Mask) -> None:
    if np.isin(groups[is_out], groups[is_trained]).any():
        raise InputError(
            "`cv` both trains on a group and holds it out. Give a number of folds, or a splitter "
            "that follows `groups`."
        )


def _group_names(members: Members) -> NDArray[Any]:
    """A row without weight may have no group, and is then put in any."""
    assert members.groups is not None
    members.group_levels()  # refuses a row that has weight and no group
    groups = as_levels(members.groups)
    return np.array(groups.values or [0])[groups.codes]
