"""Metrics of predicted classes."""

from __future__ import annotations

import math
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from logitry.arrays import Floats
from logitry.errors import InputError, check_choice, listing
from logitry.metrics.confusion import F1, PRECISION, RECALL, Confusion, Outcomes, Rate, f_score
from logitry.metrics.labels import as_list, event_among, two_if_implied
from logitry.metrics.rows import Rows, open_rows
from logitry.metrics.uncertainty import Undefined
from logitry.metrics.undefined import nan_if_undefined, warn_undefined
from logitry.tables.columns import Label

Average: TypeAlias = Literal["binary", "micro", "macro", "weighted"] | None


def confusion_matrix(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    sample_weight: Any = None,
    normalize: Literal["true", "pred", "all"] | None = None,
    data: Any = None,
) -> NDArray[Any]:
    """True classes down and predicted classes across, sorted or in the order of `labels`."""
    check_choice("normalize", normalize, (None, "true", "pred", "all"))
    confusion = _count(y_true, y_pred, sample_weight, data)
    table = confusion.over(confusion.classes if labels is None else _chosen(labels, confusion))
    if normalize is None:
        return table
    totals = table.sum(axis={"true": 1, "pred": 0, "all": None}[normalize], keepdims=True)
    shares: Floats = table / np.where(totals > 0, totals, 1)
    return shares


@nan_if_undefined("Accuracy")
def accuracy_score(
    y_true: Any, y_pred: Any, *, normalize: bool = True, sample_weight: Any = None, data: Any = None
) -> float:
    """The share of rows predicted rightly, or without `normalize` their number."""
    table = _count(y_true, y_pred, sample_weight, data).table
    return float(table.trace() / (_weight(table) if normalize else 1))


@nan_if_undefined("Balanced accuracy")
def balanced_accuracy_score(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, data: Any = None
) -> float:
    """The mean recall of the classes that occur."""
    table = _count(y_true, y_pred, sample_weight, data).table
    support = table.sum(axis=1) / _weight(table)
    return float(np.mean(table.diagonal()[support > 0] / table.sum(axis=1)[support > 0]))


def _scorer(rate: Rate, name: str, doc: str) -> Any:
    def score(
        y_true: Any,
        y_pred: Any,
        *,
        labels: Any = None,
        pos_label: Any = None,
        average: Average = "binary",
        sample_weight: Any = None,
        zero_division: float | Literal["warn"] = "warn",
        data: Any = None,
    ) -> Any:
        confusion = _count(y_true, y_pred, sample_weight, data)
        return _rate(rate, confusion, labels, pos_label, average, zero_division)

    score.__name__ = score.__qualname__ = name
    score.__doc__ = f"{doc}\n\nWith `average=None`, an array with a value for each class."
    return score


precision_score = _scorer(PRECISION, "precision_score", "The share of predicted events that are.")
recall_score = _scorer(RECALL, "recall_score", "The share of events that are predicted.")
f1_score = _scorer(F1, "f1_score", "The harmonic mean of precision and recall.")


def fbeta_score(
    y_true: Any,
    y_pred: Any,
    *,
    beta: float,
    labels: Any = None,
    pos_label: Any = None,
    average: Average = "binary",
    sample_weight: Any = None,
    zero_division: float | Literal["warn"] = "warn",
    data: Any = None,
) -> Any:
    """Like `f1_score`, where recall matters `beta` times as much as precision."""
    if not beta >= 0:
        raise InputError(f"`beta` cannot be {beta!r}. Give a number that is not negative.")
    confusion = _count(y_true, y_pred, sample_weight, data)
    return _rate(f_score(beta), confusion, labels, pos_label, average, zero_division)


def _count(y_true: Any, y_pred: Any, sample_weight: Any, data: Any) -> Confusion:
    def count(rows: Rows) -> Confusion:
        return Confusion.of(rows.labels("y_true"), rows.labels("y_pred"), rows.weights())

    return open_rows(data, y_true=y_true, y_pred=y_pred, sample_weight=sample_weight).fold(count)


def _weight(table: NDArray[Any]) -> float:
    if not (weight := float(table.sum())):
        raise Undefined("no row has any weight")
    return weight


def _chosen(labels: Any, confusion: Confusion) -> list[Label]:
    chosen = as_list(labels)
    if not set(chosen) & set(confusion.classes):
        raise InputError(f"No row has any of `labels`. They have {listing(confusion.classes)}.")
    return chosen


def _measured_classes(
    confusion: Confusion, labels: Any, pos_label: Any, average: Average
) -> list[Label]:
    check_choice("average", average, ("binary", "micro", "macro", "weighted", None))
    classes = confusion.classes if labels is None else _chosen(labels, confusion)
    if average != "binary":
        if pos_label is not None:
            raise InputError("`pos_label` and `average` exclude each other. Leave one out.")
        return classes
    if pos_label is None and len(classes) > 2:
        raise InputError(
            f"There are {len(classes)} classes. Name one with `pos_label`, or choose an `average`: "
            '"macro", "weighted", "micro", or None for a value for each.'
        )
    return [event_among(two_if_implied(classes), pos_label)]


def _rate(
    rate: Rate,
    confusion: Confusion,
    labels: Any,
    pos_label: Any,
    average: Average,
    zero_division: float | Literal["warn"],
) -> float | Floats:
    if zero_division == zero_division:  # NaN, which equals nothing, is a choice too
        check_choice("zero_division", zero_division, ("warn", 0, 1, math.nan))
    classes = _measured_classes(confusion, labels, pos_label, average)
    outcomes = Outcomes.of(confusion.over(list(dict.fromkeys(classes + confusion.classes))))
    hits, misses = outcomes.tp[: len(classes)], rate.misses(outcomes)[: len(classes)]
    support = hits + outcomes.fn[: len(classes)]
    if average == "micro":
        hits, misses = hits.sum(keepdims=True), misses.sum(keepdims=True)
    is_mean, totals = average in ("macro", "weighted"), hits + misses
    # Leaving a class out of a mean would reward a model for never predicting it.
    fallback = (0.0 if is_mean else math.nan) if zero_division == "warn" else zero_division
    values = np.divide(hits, totals, out=np.full(len(hits), float(fallback)), where=totals > 0)
    if zero_division == "warn" and not totals.all():
        empty = classes if average == "micro" else [classes[k] for k in np.flatnonzero(totals == 0)]
        outcome = f"It counts as {fallback:g}; `zero_division` sets another value."
        warn_undefined(rate.name, rate.undefined.format(listing(empty)), outcome, stacklevel=4)
    if not is_mean:
        return values if average is None else float(values[0])
    shares = np.where(np.isnan(values), 0.0, support if average == "weighted" else 1.0)
    return float(np.nansum(values * shares) / shares.sum()) if shares.any() else float(fallback)
