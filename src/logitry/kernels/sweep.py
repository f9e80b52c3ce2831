"""Loss and gradient in one trip through memory: each tile is used twice while it is cached."""

from typing import Any

import numpy as np

from logitry.arrays import Floats, Ints
from logitry.kernels.compiler import kernel, read_only
from logitry.kernels.layouts import accumulate, multiply
from logitry.kernels.links import sigmoid_residuals, softmax_residuals, total


def sweep(
    layout: Any,
    tile_rows: int,
    intercepts: Floats,
    labels: Ints,
    weights: Floats,
    offset: Floats | None,
    *,
    is_softmax: bool,
) -> tuple[Floats, Floats]:
    """Each model's summed loss, and the intercepts' gradient. The rest is added to the layout's.

    The layout's scores are the classes of one softmax model, or else a binary model each.
    """
    scores = len(intercepts)
    losses, gradient = np.zeros(1 if is_softmax else scores), np.zeros(scores)
    _sweep(
        layout,
        np.array(intercepts),
        read_only(labels),
        read_only(weights),
        read_only(np.empty((0, 0)) if offset is None else offset),
        np.zeros((scores, tile_rows)),
        np.empty(tile_rows),
        np.empty((3, tile_rows)) if is_softmax else None,
        losses,
        gradient,
    )
    return losses, gradient


@kernel()
def multiply_all(layout: Any, tile: Floats, logits: Floats) -> None:
    """Fill `logits` (scores × rows) with the layout's product alone."""
    scores, width = tile.shape
    for start in range(0, logits.shape[1], width):
        count = min(width, logits.shape[1] - start)
        for k in range(scores):
            for i in range(width):
                tile[k, i] = 0.0
        multiply(layout, start, count, tile)
        for k in range(scores):
            for i in range(count):
                logits[k, start + i] = tile[k, i]


@kernel()
def _sweep(
    layout: Any,
    intercepts: Floats,
    labels: Ints,
    weights: Floats,
    offset: Floats,
    tile: Floats,
    row_losses: Floats,
    softmax_scratch: Floats | None,
    losses: Floats,
    gradient: Floats,
) -> None:
    """Numba compiles it apart for a scratch of None, so binary fits never compile softmax."""
    scores, width = tile.shape
    for start in range(0, len(labels), width):
        count = min(width, len(labels) - start)
        for k in range(scores):
            for i in range(count):
                tile[k, i] = intercepts[k]
        for k in range(scores if len(offset) else 0):
            own = 0 if softmax_scratch is None else k  # binary models share one offset
            for i in range(count):
                tile[k, i] += offset[own, start + i]
        multiply(layout, start, count, tile)

        tile_labels, tile_weights = labels[start : start + count], weights[start : start + count]
        if softmax_scratch is None:
            for k in range(scores):
                sigmoid_residuals(tile, k, tile_labels, tile_weights, row_losses)
                losses[k] += total(row_losses, count)
        else:
            softmax_residuals(tile, tile_labels, tile_weights, row_losses, softmax_scratch)
            losses[0] += total(row_losses, count)

        for k in range(scores):
            for i in range(count, width):
                tile[k, i] = 0.0
            gradient[k] += total(tile[k], count)
        accumulate(layout, start, count, tile)
