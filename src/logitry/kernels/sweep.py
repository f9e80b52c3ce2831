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
    intercept: Floats,
    labels: Ints,
    weights: Floats,
    offset: Floats | None,
) -> tuple[float, Floats]:
    """The summed loss and the intercept's gradient. The rest is added to the layout's gradient."""
    scores = len(intercept)
    gradient = np.zeros(scores)
    loss = _sweep(
        layout,
        np.array(intercept),
        read_only(labels),
        read_only(weights),
        read_only(np.empty((0, 0)) if offset is None else offset),
        np.zeros((scores, tile_rows)),
        np.empty(tile_rows),
        np.empty((3, tile_rows)) if scores > 1 else None,
        gradient,
    )
    return loss, gradient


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
    intercept: Floats,
    labels: Ints,
    weights: Floats,
    offset: Floats,
    tile: Floats,
    losses: Floats,
    softmax_scratch: Floats | None,
    gradient: Floats,
) -> float:
    scores, width = tile.shape
    loss = 0.0
    for start in range(0, len(labels), width):
        count = min(width, len(labels) - start)
        for k in range(scores):
            for i in range(count):
                tile[k, i] = intercept[k]
        for k in range(len(offset)):
            for i in range(count):
                tile[k, i] += offset[k, start + i]
        multiply(layout, start, count, tile)

        tile_labels, tile_weights = labels[start : start + count], weights[start : start + count]
        if softmax_scratch is None:
            sigmoid_residuals(tile, tile_labels, tile_weights, losses)
        else:
            softmax_residuals(tile, tile_labels, tile_weights, losses, softmax_scratch)
        loss += total(losses, count)

        for k in range(scores):
            for i in range(count, width):
                tile[k, i] = 0.0
            gradient[k] += total(tile[k], count)
        accumulate(layout, start, count, tile)
    return loss
