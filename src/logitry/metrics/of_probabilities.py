"""Metrics of the probabilities themselves."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from logitry.arrays import Floats
from logitry.errors import InputError, check_choice
from logitry.metrics.calibration import Bins
from logitry.metrics.discrimination import quantile_edges
from logitry.metrics.labels import places
from logitry.metrics.ranking import Ranking
from logitry.metrics.rows import Rows, open_rows, width
from logitry.metrics.scored import Columns
from logitry.metrics.uncertainty import Undefined
from logitry.metrics.undefined import nan_if_undefined
from logitry.tables.columns import Levels
from logitry.tables.table import Table

# Beside one column of probabilities, whether each row is an event; beside several, the place of its
# class; or else true probabilities of the same shape.
Truth: TypeAlias = NDArray[Any]
Loss: TypeAlias = Callable[[Truth, Floats], Floats]

_MOST_BINS = 1_000_000


@nan_if_undefined("Log loss")
def log_loss(
    y_true: Any,
    y_proba: Any,
    *,
    normalize: bool = True,
    sample_weight: Any = None,
    labels: Any = None,
    pos_label: Any = None,
    data: Any = None,
) -> float:
    """The cross-entropy, in nats. Nothing is clipped: a probability of 0 for the truth is infinite.

    `y_true` holds labels, or true probabilities in the shape of `y_proba`.
    """
    table = open_rows(data, y_true=y_true, y_proba=y_proba, sample_weight=sample_weight)
    return _mean(_cross_entropy, table, labels, pos_label, normalize)


@nan_if_undefined("The KL divergence")
def kl_divergence(
    y_true: Any,
    y_proba: Any,
    *,
    sample_weight: Any = None,
    labels: Any = None,
    pos_label: Any = None,
    data: Any = None,
) -> float:
    """The log loss less the entropy of `y_true`, which is zero where that holds labels."""
    table = open_rows(data, y_true=y_true, y_proba=y_proba, sample_weight=sample_weight)
    return _mean(_divergence, table, labels, pos_label)


@nan_if_undefined("The Brier score")
def brier_score_loss(
    y_true: Any,
    y_proba: Any,
    *,
    sample_weight: Any = None,
    pos_label: Any = None,
    labels: Any = None,
    data: Any = None,
) -> float:
    """The mean squared error of the event's probability; with more classes, summed over all."""
    table = open_rows(data, y_true=y_true, y_proba=y_proba, sample_weight=sample_weight)
    return _mean(squared_errors, table, labels, pos_label)


@nan_if_undefined("The calibration curve", (np.zeros(0), np.zeros(0)))
def calibration_curve(
    y_true: Any,
    y_prob: Any,
    *,
    pos_label: Any = None,
    n_bins: int = 5,
    strategy: Literal["uniform", "quantile"] = "uniform",
    sample_weight: Any = None,
    labels: Any = None,
    data: Any = None,
) -> tuple[Floats, Floats]:
    """In each bin that has rows, the share of events and the mean probability."""
    check_choice("strategy", strategy, ("uniform", "quantile"))
    if not isinstance(n_bins, int | np.integer) or not 1 <= n_bins <= _MOST_BINS:
        raise InputError(f"`n_bins` must be a whole number from 1 to {_MOST_BINS:,}.")
    table = open_rows(data, y_true=y_true, y_prob=y_prob, sample_weight=sample_weight)
    columns = Columns.of(table, "y_prob", labels)
    scores = table.map(columns.scores(columns.event(pos_label), Rows.probabilities))
    if strategy == "uniform":
        edges = np.linspace(0, 1, n_bins + 1)[1:-1]
    else:
        edges = quantile_edges(Ranking(scores), n_bins)
    bins = scores.fold(lambda part: Bins.of(part, edges, part.values)).occupied()
    return bins.observed, bins.predicted


def squared_errors(truth: Truth, given: Floats) -> Floats:
    if given.ndim == 1:
        errors = given - truth
        errors *= errors
        return errors
    if truth.ndim == 1:
        errors = given.copy()
        errors[np.arange(len(given)), truth] -= 1
    else:
        errors = given - truth
    sums: Floats = np.einsum("ij,ij->i", errors, errors)
    return sums / 2 if given.shape[1] == 2 else sums


def _cross_entropy(truth: Truth, given: Floats) -> Floats:
    if truth.dtype.kind == "f":
        if given.ndim == 1:
            truth, given = np.column_stack([1 - truth, truth]), np.column_stack([1 - given, given])
        logs = np.log(given, out=np.zeros(given.shape), where=truth > 0)
        losses: Floats = -np.einsum("ij,ij->i", truth, logs)
        return losses
    own: Floats = np.abs(given - ~truth) if given.ndim == 1 else given[np.arange(len(given)), truth]
    np.log(own, out=own)
    own *= -1
    return own


def _divergence(truth: Truth, given: Floats) -> Floats:
    losses = _cross_entropy(truth, given)
    if truth.dtype.kind == "f":
        losses -= _cross_entropy(truth, truth.astype(np.float64))
    return losses


def _mean(
    loss: Loss, table: Table[Rows], labels: Any, pos_label: Any, normalize: bool = True
) -> float:
    read = _reader(table, labels, pos_label)

    def sums(rows: Rows) -> Floats:
        with np.errstate(divide="ignore"):
            losses, weights = loss(*read(rows)), rows.weights()
        if weights is None:
            return np.array([losses.sum(), len(losses)])
        losses[weights == 0] = 0  # even an infinite one
        return np.array([(losses * weights).sum(), weights.sum()])

    total, weight = table.fold(sums).tolist()
    if normalize and not weight:
        raise Undefined("no row has any weight")
    return float(total / weight if normalize else total)


def _reader(
    table: Table[Rows], labels: Any, pos_label: Any
) -> Callable[[Rows], tuple[Any, Floats]]:
    """Reads the truth and the probabilities, as a loss takes them."""
    if table.fold(_holds_probabilities):
        if labels is not None or pos_label is not None:
            raise InputError(
                "`y_true` holds probabilities, so `labels` and `pos_label` do not apply. Leave "
                "them out, and give its columns in the order of `y_proba`."
            )
        return _both_probabilities
    columns = Columns.of(table, "y_proba", labels)
    if columns.n_columns > 1 and pos_label is None:
        return lambda rows: (
            places(rows.labels("y_true"), columns.classes),
            rows.probabilities("y_proba"),
        )
    scores = columns.scores(columns.event(pos_label), Rows.probabilities)
    return lambda rows: ((part := scores(rows)).is_event, part.values)


def _holds_probabilities(rows: Rows) -> bool:
    truth = rows.arguments["y_true"]
    if isinstance(truth, Levels):
        return any(isinstance(label, float) and 0 < label < 1 for label in truth.values)
    values = truth.values
    return width(truth) > 1 or (
        values.dtype.kind == "f" and bool(((values > 0) & (values < 1)).any())
    )


def _both_probabilities(rows: Rows) -> tuple[Floats, Floats]:
    truth, given = rows.probabilities("y_true"), rows.probabilities("y_proba")
    if truth.shape[1:] + given.shape[1:] == (2,):
        truth, given = (values if values.ndim == 1 else values[:, 1] for values in (truth, given))
    if truth.shape != given.shape:
        raise InputError("`y_true` and `y_proba` differ in their columns. Give one for each class.")
    return truth, given
