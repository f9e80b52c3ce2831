"""From what a notebook has at hand to what the plots draw."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from logitry.errors import InputError, warn
from logitry.metrics.labels import is_label, places
from logitry.metrics.rows import Rows, open_rows
from logitry.metrics.scored import Columns
from logitry.models.classifier import Classifier
from logitry.models.decision import Decision
from logitry.report.review import labelled
from logitry.selection.evaluation import Evaluation, Scored, evaluate
from logitry.tables.census import Census
from logitry.tables.columns import Label
from logitry.tables.records import Roles


def is_model(given: Any) -> bool:
    return isinstance(given, Classifier) or hasattr(type(given), "fit")


def fitted(given: Any) -> Classifier:
    model = getattr(given, "_model", given) if is_model(given) else given
    if not isinstance(model, Classifier):
        raise InputError(
            f"A {type(given).__name__} is not one of logitry's classifiers. Give one that is "
            "fitted, or where the plot takes them, the labels and the probabilities."
        )
    return model


def from_model(given: Any, data: Any, roles: Roles, pos_label: Any) -> Evaluation:
    model = fitted(given)
    found = evaluate(model, labelled(model, data, roles))
    warn(found.notices, stacklevel=4)
    if pos_label is None:
        return found
    classes = list(found.classes)
    event = classes.index(Columns("y", classes, len(classes)).event(pos_label))
    if event == found.positive:
        return found
    return Evaluation(
        scored=found.scored,
        classes=found.classes,
        positive=event,
        decision=Decision(),
        census=found.census,
    )


def from_probabilities(
    y_true: Any, y_proba: Any, sample_weight: Any, labels: Any, pos_label: Any
) -> Evaluation:
    """The arguments are as for `lg.metrics.log_loss`."""
    table = open_rows(None, y_true=y_true, y_proba=y_proba, sample_weight=sample_weight)
    columns = Columns.of(table, "y_proba", labels)
    classes = columns.classes
    event: Any = None if columns.n_columns > 2 and pos_label is None else columns.event(pos_label)
    if columns.n_columns <= 2:
        others = [label for label in classes if label != event]
        classes = [others[0] if len(others) == 1 else "other classes", event]
    return Evaluation(
        scored=table.map(partial(_scored, columns, event)).keep(),
        classes=tuple(classes),
        positive=None if event is None else classes.index(event),
        decision=Decision(),
        census=Census(),
    )


def _scored(columns: Columns, event: Label, rows: Rows) -> Scored:
    truth, given, weights = rows.labels("y_true"), rows.probabilities("y_proba"), rows.weights()
    used = slice(None) if weights is None else weights > 0
    with np.errstate(divide="ignore"):
        if columns.n_columns > 2:
            labels, logits = places(truth, columns.classes), np.log(given.T)
        else:
            own = given if given.ndim == 1 else given[:, columns.classes.index(event)]
            labels = is_label(truth, event, columns.classes).astype(np.int32)
            logits = (np.log(own) - np.log1p(-own))[None]
    # A certain mistake is just very costly, so that no sum becomes NaN.
    logits = np.clip(logits[:, used], -750, 750)
    return Scored(labels[used], logits, None if weights is None else weights[used])
