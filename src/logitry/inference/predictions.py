"""Confidence intervals for predicted probabilities, from the covariance that a model holds."""

from __future__ import annotations

from functools import partial, reduce
from typing import Any

import numpy as np

from logitry.arrays import Floats, Mask, to_host
from logitry.blocks.batch import Batch
from logitry.blocks.block import Block
from logitry.errors import Notice, counted
from logitry.inference import estimates
from logitry.inference.distributions import critical_value
from logitry.inference.table import ResultTable
from logitry.inference.validity import has_any
from logitry.models.decision import log_odds, sigmoid
from logitry.models.logistic import LogisticModel
from logitry.models.logistic.covariance import Covariance
from logitry.models.scoring import checked_logits
from logitry.reductions.likelihood import probabilities
from logitry.reductions.stacked import quadratic_forms, runs
from logitry.tables.census import Census
from logitry.tables.dataset import conform
from logitry.tables.encoding import Encoder
from logitry.tables.records import Records, Roles
from logitry.threads import serial_blas


@serial_blas
def predict_interval(
    model: LogisticModel, data: Any, offset: Any = None, level: float = 0.95
) -> tuple[ResultTable, tuple[Notice, ...]]:
    """Wald's intervals for each class's log-odds against the rest, turned into probabilities."""
    covariance, schema = estimates.kept_covariance(model), model.schema
    critical = critical_value(level, covariance.df)
    dataset = conform(schema, data, Roles(offset=offset))
    parts = list(dataset.records.map(partial(_log_odds, model, dataset.encoder)))
    centres, se = np.concatenate([values for values, _ in parts], axis=-1)
    ends = {
        "probability": centres,
        "lower": centres - critical * se,
        "upper": centres + critical * se,
    }
    with np.errstate(invalid="ignore"):
        figures = {name: sigmoid(each) for name, each in ends.items()}
    classes = [schema.classes[place] for place in estimates.reported_classes(schema)]
    labels: dict[str, Any] = {"row": np.arange(se.shape[1]).repeat(len(classes))}
    if len(classes) > 1:
        labels["class"] = classes * se.shape[1]
    notes = [estimates.describe(covariance)]
    if withheld := int(np.isnan(se[0]).sum()):
        notes.append(
            f"There is no interval for {counted(withheld, 'row')} with a missing value, an unseen "
            "level, or a term that has no valid error."
        )
    if model.class_factors is not None:
        notes.append("Class weights make these hold for other base rates than the rows'.")
    if model.decision.shift:
        notes.append("The shift to other base rates is taken to be exact.")
    table = ResultTable(
        title=f"The probability of {repr(classes[0]) if len(classes) == 1 else 'each class'}",
        labels=labels,
        figures={name: each.T for name, each in estimates.squeezed(figures).items()},
        headings={"probability": "probability"} | estimates.interval_headings(level),
        notes=tuple(notes),
    )
    census = reduce(Census.merge, (census for _, census in parts))
    return table, dataset.source.notices + census.notices()


def _log_odds(model: LogisticModel, encoder: Encoder, records: Records) -> tuple[Floats, Census]:
    """The log-odds and their standard errors, as 2 × reported classes × rows."""
    batch, covariance = encoder(records), estimates.kept_covariance(model)
    logits = to_host(checked_logits(model, encoder.locate, batch))
    classes, scale = estimates.reported_classes(model.schema), covariance.inverse_scale
    spread = np.divide(1.0, scale[1:], out=np.ones(len(scale) - 1), where=scale[1:] > 0)
    block = batch.block.centred(covariance.centre, spread)
    found = np.empty((2, len(classes), len(batch)))
    with np.errstate(invalid="ignore"):
        found[0] = [log_odds(logits, place) for place in classes]
        found[1] = np.sqrt(_variances(covariance, block, logits))
    found[1][:, _is_doubtful(model, covariance, batch)] = np.nan
    return found, Census.of(batch, 0)


def _variances(covariance: Covariance, block: Block, logits: Floats) -> Floats:
    n_scores, scale = len(logits), covariance.inverse_scale
    pairs = covariance.blocks.transpose(0, 2, 1, 3) * np.outer(scale, scale)
    pairs, variances = pairs.reshape(-1, len(scale), len(scale)), np.empty(logits.shape)
    for rows in runs(block, max(len(pairs), len(scale))):
        among = to_host(quadratic_forms(block.take(rows), pairs)).reshape(n_scores, n_scores, -1)
        for place in range(n_scores):
            # The derivative of one class's log-odds by each logit.
            slopes = np.ones((1, among.shape[2]))
            if n_scores > 1:
                own = np.arange(n_scores)[:, None] == place
                slopes = own - probabilities(np.where(own, -np.inf, logits[:, rows]))
            variances[place, rows] = np.einsum("kr,klr,lr->r", slopes, among, slopes)
    return np.maximum(variances, 0.0)


def _is_doubtful(model: LogisticModel, covariance: Covariance, batch: Batch) -> Mask:
    """The rows whose uncertainty the covariance does not hold."""
    # An aliased term does no harm, unless the fit only ever saw it at zero.
    places = [at for at, flaw in covariance.flawed if flaw != "aliased" or not model.means[at - 1]]
    found = np.full(len(batch), 0 in places)
    if places and 0 not in places:
        found |= to_host(has_any(batch.block, np.sort(places) - 1))
    for remark in batch.remarks:
        found[remark.rows] = True
    return found
