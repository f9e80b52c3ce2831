"""Metrics of the order that scores put the rows in."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np

from logitry.arrays import Floats, Mask
from logitry.errors import InputError, check_choice, listing
from logitry.metrics import discrimination
from logitry.metrics.discrimination import Curve, Discrimination
from logitry.metrics.ranking import Ranking
from logitry.metrics.rows import Rows, open_rows
from logitry.metrics.scored import Columns
from logitry.metrics.uncertainty import Noise, Undefined, WeightKind, check_weights
from logitry.metrics.undefined import nan_if_undefined, warn_undefined
from logitry.tables.table import Table

Average: TypeAlias = Literal["macro", "weighted"] | None
Points: TypeAlias = tuple[Floats, Floats, Floats]

_NO_POINTS = (np.broadcast_to(np.nan, 1),) * 3


@nan_if_undefined("ROC AUC")
def roc_auc_score(
    y_true: Any,
    y_score: Any,
    *,
    average: Average = "macro",
    sample_weight: Any = None,
    multi_class: Literal["ovr"] = "ovr",
    labels: Any = None,
    pos_label: Any = None,
    data: Any = None,
) -> Any:
    """The chance that an event outscores another row, with ties counted as half.

    With more than two classes, each is set against the rest, and those present are averaged.
    """
    check_choice("multi_class", multi_class, ("ovr",))
    table = open_rows(data, y_true=y_true, y_score=y_score, sample_weight=sample_weight)
    return _averaged(discrimination.auc, table, labels, pos_label, average)


@nan_if_undefined("Average precision")
def average_precision_score(
    y_true: Any,
    y_score: Any,
    *,
    average: Average = "macro",
    sample_weight: Any = None,
    labels: Any = None,
    pos_label: Any = None,
    data: Any = None,
) -> Any:
    """The mean, over the events, of the precision at each one's score."""
    table = open_rows(data, y_true=y_true, y_score=y_score, sample_weight=sample_weight)
    return _averaged(discrimination.average_precision, table, labels, pos_label, average)


@nan_if_undefined("The KS statistic")
def ks_statistic(
    y_true: Any,
    y_score: Any,
    *,
    average: Average = "macro",
    sample_weight: Any = None,
    labels: Any = None,
    pos_label: Any = None,
    data: Any = None,
) -> Any:
    """The widest gap between the distributions of the events' and the others' scores."""
    table = open_rows(data, y_true=y_true, y_score=y_score, sample_weight=sample_weight)
    return _averaged(discrimination.ks, table, labels, pos_label, average)


@nan_if_undefined("The interval of the ROC AUC", (math.nan, math.nan))
def roc_auc_interval(
    y_true: Any,
    y_score: Any,
    *,
    level: float = 0.95,
    sample_weight: Any = None,
    weights: WeightKind | None = None,
    labels: Any = None,
    pos_label: Any = None,
    data: Any = None,
) -> tuple[float, float]:
    """DeLong's interval. `weights` says if `sample_weight` holds counts or sampling weights."""
    check_weights(weights, sample_weight)
    if weights is None and sample_weight is not None:
        raise InputError(
            'An interval depends on what `sample_weight` holds. Add `weights="counts"` for '
            'repeated rows, or `weights="sampling"` where each row is one observation.'
        )
    ranking = _ranking(y_true, y_score, sample_weight, labels, pos_label, data)
    discrimination.require_both(ranking)
    noise = Noise.of(weights, (ranking.events + ranking.others) / ranking.n_rows, level)
    area = Discrimination.of(ranking, noise).auc
    if area.lower is None or area.upper is None:
        raise Undefined(area.reason)
    return area.lower, area.upper


@nan_if_undefined("The ROC curve", _NO_POINTS)
def roc_curve(
    y_true: Any,
    y_score: Any,
    *,
    pos_label: Any = None,
    sample_weight: Any = None,
    drop_intermediate: bool = True,
    labels: Any = None,
    data: Any = None,
) -> Points:
    """False positive rates, true positive rates, and their falling thresholds.

    `drop_intermediate` leaves out points that lie midway between their neighbours.
    """
    ranking = _ranking(y_true, y_score, sample_weight, labels, pos_label, data)
    discrimination.require_both(ranking)
    curve = Curve.of(ranking, _bends if drop_intermediate else None)
    return curve.false_positive_rate, curve.recall, curve.thresholds


@nan_if_undefined("The precision-recall curve", _NO_POINTS)
def precision_recall_curve(
    y_true: Any,
    y_score: Any,
    *,
    pos_label: Any = None,
    sample_weight: Any = None,
    drop_intermediate: bool = False,
    labels: Any = None,
    data: Any = None,
) -> Points:
    """Precisions, recalls, and their rising thresholds. The last point, (1, 0), has no threshold.

    `drop_intermediate` leaves out points whose recall is that of both their neighbours.
    """
    ranking = _ranking(y_true, y_score, sample_weight, labels, pos_label, data)
    discrimination.require_events(ranking)
    curve = Curve.of(ranking, _recall_changes if drop_intermediate else None)
    return curve.precision[::-1], curve.recall[::-1], curve.thresholds[:0:-1]


@nan_if_undefined("The gains curve", _NO_POINTS)
def gains_curve(
    y_true: Any,
    y_score: Any,
    *,
    pos_label: Any = None,
    sample_weight: Any = None,
    labels: Any = None,
    data: Any = None,
) -> Points:
    """The share of rows flagged, the share of events caught, and their falling thresholds."""
    ranking = _ranking(y_true, y_score, sample_weight, labels, pos_label, data)
    discrimination.require_events(ranking)
    curve = Curve.of(ranking)
    return curve.flagged, curve.recall, curve.thresholds


def _bends(tp: Floats, fp: Floats) -> Mask:
    bends: Mask = (np.diff(tp, 2) != 0) | (np.diff(fp, 2) != 0)
    return bends


def _recall_changes(tp: Floats, fp: Floats) -> Mask:
    changes: Mask = tp[2:] != tp[:-2]
    return changes


def _ranking(
    y_true: Any, y_score: Any, sample_weight: Any, labels: Any, pos_label: Any, data: Any
) -> Ranking:
    table = open_rows(data, y_true=y_true, y_score=y_score, sample_weight=sample_weight)
    columns = Columns.of(table, "y_score", labels)
    return Ranking(table.map(columns.scores(columns.event(pos_label))))


def _averaged(
    measure: Callable[[Ranking], float],
    table: Table[Rows],
    labels: Any,
    pos_label: Any,
    average: Average,
) -> float | Floats:
    check_choice("average", average, ("macro", "weighted", None))
    columns = Columns.of(table, "y_score", labels)
    if pos_label is not None or columns.n_columns <= 2:
        return measure(Ranking(table.map(columns.scores(columns.event(pos_label)))))
    values, support = np.full(columns.n_columns, np.nan), np.zeros(columns.n_columns)
    for place, label in enumerate(columns.classes):
        ranking = Ranking(table.map(columns.scores(label)))
        if ranking.events:
            values[place], support[place] = measure(ranking), ranking.events
    if not (is_present := support > 0).any():
        raise Undefined("no row has any weight")
    if average is not None:
        shares = support[is_present] if average == "weighted" else None
        return float(np.average(values[is_present], weights=shares))
    if absent := [columns.classes[place] for place in np.flatnonzero(~is_present)]:
        warn_undefined(f"The value for {listing(absent)}", "no row has that label", stacklevel=5)
    return values
