"""The log loss of a linear model, and its derivatives, summed over a batch.

Coefficients are scores × (1 + terms), with the intercept first.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from logitry.arrays import Array, Floats, namespace
from logitry.blocks.batch import Batch
from logitry.blocks.block import Fused


def linear_logits(batch: Batch, coef: Floats) -> Array:
    """Scores × rows, with the offset."""
    logits = batch.block.affine(coef)
    return logits if batch.offset is None else logits + batch.offset


def log_probabilities(logits: Array) -> Array:
    """Classes × rows, accurate at any logit."""
    xp = namespace(logits)
    if logits.shape[0] == 1:
        logits = xp.concat([xp.zeros_like(logits), logits])
    below = logits - xp.max(logits, axis=0)
    # Leaving the top class's 1 out of the sum keeps the digits of a probability near 1.
    is_top = xp.astype(below == 0, xp.float64)
    rest = xp.sum(xp.exp(below) - is_top, axis=0) + (xp.sum(is_top, axis=0) - 1.0)
    return below - xp.log1p(rest)


def probabilities(logits: Array) -> Array:
    """Classes × rows."""
    xp = namespace(logits)
    if logits.shape[0] == 1:
        with np.errstate(over="ignore", divide="ignore"):
            if xp is np:  # fresh memory costs more than the arithmetic does
                odds = np.empty((2, logits.shape[1]))
                np.reciprocal(np.exp(logits[0], out=odds[0]), out=odds[1])
            else:
                odds = xp.exp(xp.concat([logits, -logits]))
        odds += 1.0
        odds **= -1
        return odds
    odds = logits - xp.max(logits, axis=0)
    odds = np.exp(odds, out=odds) if xp is np else xp.exp(odds)
    odds /= xp.sum(odds, axis=0)
    return odds


def indicators(batch: Batch, n_classes: int) -> Array:
    """Classes × rows: whether the row is of the class."""
    return batch.labels == batch.block.put(np.arange(n_classes, dtype=np.int32)[:, None])


def label_signs(batch: Batch) -> Array:
    """-1 for an event and 1 for the rest: times a logit, the log-odds against the row's class."""
    xp = namespace(batch.labels)
    return 1.0 - 2.0 * xp.astype(batch.labels, xp.float64)


def softplus(against: Array) -> Array:
    """log(1 + exp(x)): the loss of a row that has the log-odds x against its class."""
    xp = namespace(against)
    return xp.maximum(against, xp.zeros_like(against)) + xp.log1p(xp.exp(-xp.abs(against)))


def losses_and_residuals(batch: Batch, logits: Array) -> tuple[Array, Array]:
    """Each row's loss, and its derivative p - y by each score. Neither is weighted."""
    xp = namespace(logits)
    if logits.shape[0] == 1:
        sign = label_signs(batch)
        against = sign * logits[0, :]
        losses = softplus(against)
        return losses, (sign * xp.exp(against - losses))[None, :]
    logs, own = log_probabilities(logits), indicators(batch, logits.shape[0])
    losses = -xp.sum(xp.where(own, logs, 0.0), axis=0)
    return losses, xp.where(own, xp.expm1(-losses), xp.exp(logs))


@dataclass(frozen=True, slots=True, eq=False)
class Slope:
    """The weighted sums of the loss and of its gradient."""

    loss: float
    gradient: Floats

    @classmethod
    def of(cls, batch: Batch, coef: Floats) -> Slope:
        if fused := batch.block.fused(coef[:, 1:]):
            [loss], gradient = swept(batch, coef, fused, is_softmax=len(coef) > 1)
            return cls(float(loss), gradient)
        losses, residuals = losses_and_residuals(batch, linear_logits(batch, coef))
        weights = batch.weights
        return cls(float(losses @ weights), batch.block.bordered_times(residuals * weights))

    def merge(self, other: Slope) -> Slope:
        return Slope(self.loss + other.loss, self.gradient + other.gradient)


def swept(batch: Batch, coef: Floats, fused: Fused, *, is_softmax: bool) -> tuple[Floats, Floats]:
    """Losses and gradient from the kernel. Unless it is softmax, each row of `coef` is a model."""
    from logitry.kernels.sweep import sweep

    assert batch.labels is not None
    # Centring that the layout leaves undone moves the intercepts, and then the gradient.
    centre, by_row = fused.centre, (batch.labels, batch.weights, batch.offset)
    intercepts = coef[:, 0] if centre is None else coef[:, 0] - coef[:, 1:] @ centre
    losses, totals = sweep(
        fused.layout, fused.tile_rows, intercepts, *by_row, is_softmax=is_softmax
    )
    gradient = np.column_stack([totals, fused.gradient()])
    if centre is not None:
        gradient[:, 1:] -= totals[:, None] * centre
    return losses, gradient
