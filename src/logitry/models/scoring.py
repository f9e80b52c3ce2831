"""Runs a fitted classifier over new rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from logitry.arrays import Array, beside, namespace, to_host
from logitry.blocks.batch import Batch
from logitry.errors import InputError, Notice
from logitry.models import shortcuts
from logitry.models.classifier import Classifier
from logitry.models.results import gather
from logitry.reductions.likelihood import log_probabilities, probabilities
from logitry.tables.census import Census
from logitry.tables.dataset import check_finite, conform
from logitry.tables.encoding import Encoder
from logitry.tables.records import Records, Roles
from logitry.threads import one_thread, serial_blas

# From a model and its logits (scores × rows) to what the user asked for, rows first.
Output: TypeAlias = Callable[[Classifier, Array], Array]

_MOST_EXPONENT = 700  # a little more, and `math.exp` overflows


def score(
    model: Classifier, data: Any, output: Output, offset: Any = None
) -> tuple[Any, tuple[Notice, ...]]:
    """The output for every row, and what the user should hear about those rows."""
    if offset is None and (logits := shortcuts.few_rows(model, data)) is not None:
        return output(model, logits), ()
    dataset = conform(model.schema, data, Roles(offset=offset), lazy=True)
    is_light = shortcuts.is_light(model, dataset.source.n_rows * len(model.schema.columns))
    with one_thread() if is_light else serial_blas:
        return gather(dataset, partial(_score_part, model, dataset.encoder, output))


def _score_part(
    model: Classifier, encoder: Encoder, output: Output, records: Records
) -> tuple[list[Array], Census]:
    logits = shortcuts.numeric_columns(model, records.chunk) if records.offset is None else None
    if logits is not None:
        n_rows = records.chunk.n_rows
        return [output(model, logits)], Census(n_read=n_rows, n_used=n_rows)
    batch = encoder(records)
    return [output(model, checked_logits(model, encoder.locate, batch))], Census.of(batch)


def checked_logits(model: Classifier, locate: Callable[[int], str], batch: Batch) -> Array:
    """Finite for every row, but NaN for those dropped for a gap."""
    with np.errstate(invalid="ignore", over="ignore"):
        logits = model.logits(batch)
    xp = namespace(logits)
    finite = xp.isfinite(logits)
    if not xp.all(finite):
        check_finite(model.schema, locate, batch)
        row = int(xp.nonzero(~xp.all(finite, axis=0))[0][0])
        raise InputError(
            f"The values at {locate(batch.start + row)} are too large to score. Check them."
        )
    for remark in batch.remarks:
        if remark.kind == "dropped":
            logits[:, remark.rows] = np.nan
    return logits


def as_logits(model: Classifier, logits: Array) -> Array:
    return logits[0, :] if logits.shape[0] == 1 else logits.T


def as_probabilities(model: Classifier, logits: Array) -> Array:
    is_lone = type(logits) is np.ndarray and logits.size == 1
    if is_lone and abs(logit := logits.item()) < _MOST_EXPONENT:
        # For one row of two classes, each call of NumPy's takes longer than all of this.
        return np.array([[1 / (1 + math.exp(logit)), 1 / (1 + math.exp(-logit))]])
    return probabilities(logits).T


def as_log_probabilities(model: Classifier, logits: Array) -> Array:
    return log_probabilities(logits).T


def as_class_places(model: Classifier, logits: Array) -> Array:
    """Each row's predicted class as its place among the classes, or -1 if it has no logits."""
    places = model.decision.choose(logits, model.schema.positive)
    if model.schema.missing != "drop":
        return places
    xp = namespace(logits)
    return xp.where(xp.isnan(logits[0, :]), -1, places)


def as_labels(model: Classifier, logits: Array) -> Array:
    places, classes = as_class_places(model, logits), np.array(model.schema.classes)
    if not isinstance(places, np.ndarray) and classes.dtype.kind != "U":
        return namespace(places).take(beside(classes, places), places)
    places = to_host(places)  # no device holds text
    # The result for no rows sets the type of a lazy one, in which any row may yet be dropped.
    if model.schema.missing == "drop" and (not len(places) or places.min() < 0):
        classes = np.array([*model.schema.classes, None], dtype=object)
    return classes.take(places)
