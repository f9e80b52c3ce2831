"""Cuts a data set into folds. A fold trains on all the rows, with no weight on those held out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from logitry.arrays import Ints, to_host
from logitry.blocks.batch import Batch
from logitry.errors import InputError, counted, listing
from logitry.selection.plans import Counted, Grouped, Listed, Members, Plan, Stratified
from logitry.tables.dataset import Dataset
from logitry.tables.records import Records
from logitry.tables.schema import Schema
from logitry.tables.table import Table


class Fold(NamedTuple):
    """Both are in the terms of a schema that was learnt from the training rows alone."""

    training: Dataset
    held_out: Table[Batch]  # those rows and no others


@dataclass(frozen=True, eq=False)
class Folds:
    dataset: Dataset
    plan: Plan

    @classmethod
    def of(cls, dataset: Dataset, cv: Any = 5, seed: int = 0) -> Folds:
        """`cv` is a number, a scikit-learn splitter, or pairs of training and test rows.

        A number gives stratified folds, or folds of whole groups if the rows have groups. A row
        whose weight is a count is split between folds, as its copies would be.
        """
        check_cv(cv, seed)
        dataset.require_classes()
        members, sizes = dataset.batches.map(_members), dataset.census.class_rows
        if not isinstance(cv, Integral):
            return cls(dataset, Listed.of(members, cv, dataset.source.n_rows))
        count, census, is_grouped = int(cv), dataset.census, dataset.roles.groups is not None
        is_counted = dataset.options.weights == "counts" and census.is_weighted and not is_grouped
        if is_counted:
            sizes = tuple(map(max, sizes, map(round, census.class_weights)))
        if min(sizes) < count:
            label, size = dataset.schema.classes[int(np.argmin(sizes))], min(sizes)
            remedy = "Lower `cv`, or merge" if size > 1 else "Merge"
            raise InputError(
                f"The class {label!r} has only {counted(size, 'row')}, too few for {count:,} "
                f"folds. {remedy} it with another class or leave it out."
            )
        if is_grouped:
            return cls(dataset, Grouped.of(members, sizes, count, seed))
        plan = Counted if is_counted else Stratified
        return cls(dataset, plan.of(members, len(sizes), count, seed))

    def __len__(self) -> int:
        return self.plan.count

    def __iter__(self) -> Iterator[Fold]:
        """Each is made when it is asked for, so one at a time need be held."""
        return map(self._fold, range(len(self)))

    @contextmanager
    def naming(self, fold: int) -> Iterator[None]:
        """A fault in one fold's rows need not be one of the whole, so its message says which."""
        try:
            yield
        except InputError as error:
            raise type(error)(f"In fold {fold + 1} of {len(self)}: {error}") from None

    @cached_property
    def marked(self) -> Table[tuple[Batch, Ints]]:
        """Each batch with its rows' marks, for `plan.training` and `plan.held_out` to read."""
        plan = self.plan
        return self.dataset.batches.map(lambda batch: (batch, plan.marks(_members(batch)))).keep()

    def _fold(self, fold: int) -> Fold:
        dataset, plan, schema = self.dataset, self.plan, self.dataset.schema
        marked = dataset.records.map(partial(_marked_records, plan, schema))
        training = replace(
            dataset,
            batches=self.marked.map(partial(_training_batch, plan, fold)),
            records=marked.map(partial(_training_records, plan, fold)),
            column_notices=(),
        )
        _require_every_class(training, fold)
        held_out = partial(_held_out, plan, fold)
        # Plain numbers are the same in any schema. Their scaling is up to each fit.
        if schema.categories or schema.flagged or schema.formula:
            own = training.relearnt()
            if not _encode_alike(own.schema, schema):
                encoder = own.encoder
                encoded = marked.map(lambda part: (encoder(part[0]), part[1]))
                return Fold(own.with_batches(own.batches.keep()), encoded.map(held_out))
        return Fold(training, self.marked.map(held_out))


def check_cv(cv: Any, seed: int = 0) -> None:
    if isinstance(cv, Integral):
        is_usable = int(cv) >= 2
    else:
        is_usable = not isinstance(cv, str) and (hasattr(cv, "split") or isinstance(cv, Iterable))
    if not is_usable:
        raise InputError(f"`cv` cannot be {cv!r}. Give a number of folds, from 2 up.")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"`seed` cannot be {seed!r}. Give a whole number, from 0 up.")


def _members(batch: Batch) -> Members:
    weights = None if batch.given_weights is None else to_host(batch.given_weights)
    return Members(batch.start, to_host(batch.labels), weights, batch.groups)


def _marked_records(plan: Plan, schema: Schema, records: Records) -> tuple[Records, Ints]:
    assert records.labels is not None
    places = np.array([*map(schema.class_index.find, records.labels.values), 0])
    chunk, labels = records.chunk, places[records.labels.codes]
    members = Members(chunk.start, labels, records.weights, records.groups)
    return records, plan.marks(members)


def _training_batch(plan: Plan, fold: int, part: tuple[Batch, Ints]) -> Batch:
    batch, marks = part
    return batch.scaled(batch.block.put(plan.training(marks, fold).astype(np.float64)))


def _training_records(plan: Plan, fold: int, part: tuple[Records, Ints]) -> Records:
    records, marks = part
    weights = 1.0 if records.weights is None else records.weights
    return replace(records, weights=plan.training(marks, fold).astype(np.float64) * weights)


def _held_out(plan: Plan, fold: int, part: tuple[Batch, Ints]) -> Batch:
    batch, marks = part
    shares = plan.held_out(marks, fold)
    rows = shares.nonzero()[0]
    batch = batch.take(rows)
    return batch if shares.dtype == bool else batch.scaled(batch.block.put(shares[rows]))


def _require_every_class(training: Dataset, fold: int) -> None:
    sizes = zip(training.schema.classes, training.census.class_rows, strict=True)
    if absent := [label for label, size in sizes if not size]:
        raise InputError(
            f"The training rows of fold {fold + 1} have no {listing(absent)}. Choose folds or "
            "groups that spread each class, or leave that class out."
        )


def _encode_alike(own: Schema, whole: Schema) -> bool:
    """Whether nothing that the held-out rows could have changed enters the terms."""
    levels = [{name: c.levels for name, c in each.categories.items()} for each in (own, whole)]
    is_learnt = whole.flagged or whole.formula
    return not is_learnt and own.columns == whole.columns and levels[0] == levels[1]
