"""One look at all the rows, from which the schema is settled before any fitting starts."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from logitry.arrays import Floats
from logitry.errors import InputError, Notice, listing, suggestion
from logitry.tables.cells import LevelIndex, as_levels, folded
from logitry.tables.columns import Column, Label, Levels
from logitry.tables.limits import MOST_CLASSES, MOST_LEVELS, continuous_target
from logitry.tables.records import Records, Roles
from logitry.tables.schema import Category, ColumnOptions, Schema
from logitry.tables.source import Source
from logitry.tables.spellings import respelt
from logitry.tables.table import Table

_TOTALS = "total", "totals", "grand total", "sum", "合计", "总计"


@dataclass(frozen=True, slots=True)
class LevelTally:
    """The weight of each level that has any. None stands for a gap."""

    name: str
    weights: dict[Label | None, float]
    declared: tuple[Label, ...]

    @classmethod
    def of(cls, name: str, column: Levels, weights: Floats | None) -> LevelTally:
        totals = np.bincount(np.add(column.codes, 1, dtype=np.intp), weights)
        used = np.flatnonzero(totals)
        found: dict[Label | None, float] = {}
        for code, total in zip(used.tolist(), totals[used].tolist(), strict=True):
            value = column.values[code - 1] if code else None
            found[value] = found.get(value, 0) + total
        _check_levels(name, len(found))
        return cls(name, found, tuple(column.values) if column.order_is_declared else ())

    def merge(self, other: LevelTally) -> LevelTally:
        weights = dict(self.weights)
        for level, weight in other.weights.items():
            weights[level] = weights.get(level, 0) + weight
        _check_levels(self.name, len(weights))
        declared = self.declared
        if other.declared != declared:
            declared = tuple(dict.fromkeys(declared + other.declared))
        return LevelTally(self.name, weights, declared)

    def ordered(self) -> list[Label]:
        """In the declared order, else numbers by value and then text by code point."""
        levels = [level for level in self.weights if level is not None]
        levels.sort(key=lambda level: (isinstance(level, str), level))
        places = {level: place for place, level in enumerate(self.declared)}
        return sorted(levels, key=lambda level: places.get(level, len(places)))


def _check_levels(name: str, count: int) -> None:
    if count > MOST_LEVELS:
        raise InputError(
            f"Column {name!r} has more than {MOST_LEVELS:,} distinct values, which is the limit. "
            "Group them, or leave the column out."
        )


@dataclass(frozen=True, slots=True)
class NumberTally:
    """The weighted mean and the weight of the values present, and whether any is absent."""

    mean: float = 0.0
    weight: float = 0.0
    has_gaps: bool = False
    is_time: bool = False
    # The rows' weight, if they hold only gaps and so may yet belong to a column of text.
    blank: float | None = None

    def merge(self, other: NumberTally) -> NumberTally:
        weight = self.weight + other.weight
        return NumberTally(
            self.mean + (other.mean - self.mean) * (other.weight / (weight or 1)),
            weight,
            self.has_gaps or other.has_gaps,
            self.is_time or other.is_time,
            None if self.blank is None or other.blank is None else self.blank + other.blank,
        )


@dataclass(frozen=True, slots=True)
class Survey:
    """Rows without weight leave no trace in it."""

    n_used: int
    labels: LevelTally | None
    columns: dict[str, LevelTally | NumberTally]

    @classmethod
    def of(
        cls,
        records: Records,
        features: Collection[str],
        categorical: Collection[str],
        means: bool,
        target: str = "y",
    ) -> Survey:
        chunk, weights = records.chunk, records.weights
        columns = {
            name: _tally(name, chunk.columns[name], weights, name in categorical, means)
            for name in (features if chunk.matrix is None else ())
        }
        labels = None if records.labels is None else LevelTally.of(target, records.labels, weights)
        n_used = chunk.n_rows if weights is None else int(np.count_nonzero(weights))
        if labels and len(labels.weights) > MOST_CLASSES:
            raise continuous_target(target, len(labels.weights), n_used, labels.ordered()[0])
        return cls(n_used, labels, columns)

    def merge(self, other: Survey) -> Survey:
        labels = self.labels and other.labels and self.labels.merge(other.labels)
        columns = {
            name: _merge(name, self.columns[name], other.columns[name]) for name in self.columns
        }
        return Survey(self.n_used + other.n_used, labels, columns)


def _tally(
    name: str, column: Column, weights: Floats | None, is_category: bool, wants_mean: bool
) -> LevelTally | NumberTally:
    if is_category or isinstance(column, Levels):
        return LevelTally.of(name, as_levels(column), weights)
    if len(column) and column.values[0] != column.values[0] and column.gaps().all():
        blank = len(column) if weights is None else float(weights.sum())
        return NumberTally(0.0, 0.0, wants_mean and blank > 0, column.is_time, blank)
    if not wants_mean:
        return NumberTally(is_time=column.is_time)
    values, has_gaps = column.values, False
    if not (present := np.isfinite(values)).all():
        has_gaps = weights is None or bool(weights[~present].any())
        values, weights = values[present], None if weights is None else weights[present]
    weight = len(values) if weights is None else float(weights.sum())
    return NumberTally(_mean(values, weights, weight), weight, has_gaps, column.is_time)


def _mean(values: Floats, weights: Floats | None, weight: float) -> float:
    """Exact for a constant column, whose filled gaps would otherwise be its only variation."""
    if not weight:
        return 0.0
    origin = float(values[0 if weights is None else weights.argmax()])
    gaps = np.subtract(values, origin, dtype=float)
    return origin + float(gaps.sum() if weights is None else weights @ gaps) / weight


def _merge(
    name: str, left: LevelTally | NumberTally, right: LevelTally | NumberTally
) -> LevelTally | NumberTally:
    if isinstance(left, NumberTally) and isinstance(right, NumberTally):
        return left.merge(right)
    return _as_level_tally(name, left).merge(_as_level_tally(name, right))


def _as_level_tally(name: str, tally: LevelTally | NumberTally) -> LevelTally:
    if isinstance(tally, LevelTally):
        return tally
    if tally.blank is not None:
        return LevelTally(name, {None: tally.blank} if tally.blank else {}, ())
    raise InputError(
        f"Column {name!r} holds numbers in one part of the data and text in another. Give it "
        "one type throughout, or name it in `categorical`."
    )


def reference_levels(options: ColumnOptions) -> Mapping[str | int, Label | None]:
    """The columns that `categorical` names or numbers, each with its reference level if given."""
    given = options.categorical
    if isinstance(given, Mapping):
        return given
    return dict.fromkeys([given] if isinstance(given, str) else () if given is None else given)


def learn_schema(
    records: Table[Records], source: Source, roles: Roles, options: ColumnOptions
) -> tuple[Schema, tuple[Notice, ...]]:
    features, missing = source.features, options.missing
    references = {
        _feature(key, features): level for key, level in reference_levels(options).items()
    }
    target = roles.y if isinstance(roles.y, str) else None
    survey = records.fold(
        lambda part: Survey.of(part, features, references, missing != "error", target or "y")
    )
    if survey.n_used == 0:
        raise InputError(
            "There are no rows to fit: each has a missing value or a weight of zero. Check the "
            "target and the weights, and leave out any column that is empty."
            if source.n_rows
            else "There are no rows to fit (0 samples). Check that the data were read."
        )
    if features and not survey.columns:
        missing = "error"  # A matrix that was not read by column has no gaps to deal with.
    # What is typed into a file is joined. What a program has put in a frame is taken as meant.
    survey, notices = _respelt(survey, references, joins=source.verbatim is not None)
    if survey.labels and source.verbatim is not None:
        _refuse_totals(survey.labels)
    numbers = {name: t for name, t in survey.columns.items() if isinstance(t, NumberTally)}
    labels, n_used = survey.labels, survey.n_used
    classes = () if labels is None else classes_of(labels, n_used, options.is_partial)
    schema = Schema(
        columns=features,
        is_named=source.is_named,
        categories={
            name: category_of(tally, references.get(name), missing == "impute")
            for name, tally in survey.columns.items()
            if isinstance(tally, LevelTally)
        },
        times=tuple(name for name, tally in numbers.items() if tally.is_time),
        missing=missing,
        means={name: tally.mean for name, tally in numbers.items() if missing != "error"},
        flagged=tuple(name for name, tally in numbers.items() if tally.has_gaps),
        classes=classes,
        positive=event_of(options.positive, classes),
        target=target,
        has_offset=roles.offset is not None,
        offset=roles.offset if isinstance(roles.offset, str) else None,
    )
    return schema, notices


def _respelt(
    survey: Survey, as_written: Collection[str], *, joins: bool
) -> tuple[Survey, tuple[Notice, ...]]:
    notices: list[Notice] = []

    def tidied(tally: LevelTally) -> LevelTally:
        weights, more = respelt(tally.name, tally.weights, joins=joins)
        notices.extend(more)
        return LevelTally(tally.name, weights, tally.declared)

    columns = {
        name: tidied(tally) if isinstance(tally, LevelTally) and name not in as_written else tally
        for name, tally in survey.columns.items()
    }
    return Survey(survey.n_used, survey.labels and tidied(survey.labels), columns), tuple(notices)


def _refuse_totals(labels: LevelTally) -> None:
    """The row of totals under a spreadsheet's table would be a class of its own."""
    weights = {label: n for label, n in labels.weights.items() if label is not None}
    lone = [label for label, weight in weights.items() if weight == 1]
    if len(lone) != 1 or len(weights) < 3:
        return
    [label] = lone
    if isinstance(label, str):
        is_total = folded(label).rstrip(":") in _TOTALS
    else:
        total = sum(each * n for each, n in weights.items() if not isinstance(each, str)) - label
        is_total = label == total and abs(total) >= 10  # a small one may be chance
    if is_total:
        raise InputError(
            f"The target {labels.name!r} is {label!r} in one row, which looks like a row of "
            "totals. Remove that row, or leave its label blank."
        )


def _feature(key: str | int, features: tuple[str, ...]) -> str:
    if not isinstance(key, str) and -len(features) <= key < len(features):
        return features[key]
    if key not in features:
        raise InputError(
            f"`categorical` names {key!r}, which is not a feature. {suggestion(key, features)}"
        )
    return str(key)


def category_of(tally: LevelTally, reference: Label | None, imputes: bool) -> Category:
    levels: list[Label | None] = [
        int(level) if isinstance(level, float) and level.is_integer() else level
        for level in tally.ordered()
    ]
    if reference is not None:
        place = LevelIndex(levels).find(reference)
        if place < 0:
            raise InputError(
                f"Column {tally.name!r} has no level {reference!r} to be its reference. "
                + suggestion(reference, levels)
            )
        levels.insert(0, levels.pop(place))
    if None in tally.weights and (imputes or not levels):
        levels.append(None)
    total = sum(tally.weights[level] for level in levels)
    return Category(tuple(levels), tuple(tally.weights[level] / total for level in levels))


def classes_of(tally: LevelTally, n_rows: int, is_partial: bool) -> tuple[Label, ...]:
    name, most = tally.name, MOST_CLASSES if is_partial else min(max(n_rows // 2, 30), MOST_CLASSES)
    classes = LevelTally(name, tally.weights, ()).ordered()
    fractions = [label for label in classes if isinstance(label, float) and not label.is_integer()]
    if fractions or len(classes) > most:
        raise continuous_target(name, len(classes), n_rows, (fractions or classes)[0])
    if len({isinstance(label, str) for label in classes}) > 1:
        raise InputError(
            f"The target {name!r} mixes numbers and text: {listing(classes)}. Give it one type."
        )
    return tuple(classes)


def event_of(positive: Label | None, classes: tuple[Label, ...]) -> int | None:
    if positive is None:
        return 1 if len(classes) == 2 else None
    place = LevelIndex(classes).find(positive)
    if place < 0:
        raise InputError(
            f"`positive` is {positive!r}, which is not a class. {suggestion(positive, classes)}"
        )
    return place
