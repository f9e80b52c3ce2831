"""The sweep for several binary models at once, so that they share one trip through memory."""

from typing import Any

from logitry.arrays import Floats, Ints
from logitry.kernels.compiler import kernel
from logitry.kernels.layouts import accumulate, multiply
from logitry.kernels.links import sigmoid_residuals, total


@kernel()
def sweep_lanes(
    layout: Any,
    intercepts: Floats,
    labels: Ints,
    weights: Floats,
    offset: Floats,
    tile: Floats,
    losses: Floats,
    sums: Floats,
) -> None:
    """Each of the layout's scores is a model. Adds its loss and its intercept's slope to `sums`."""
    lanes, width = tile.shape
    for start in range(0, len(labels), width):
        count = min(width, len(labels) - start)
        for lane in range(lanes):
            for i in range(count):
                tile[lane, i] = intercepts[lane] + (offset[0, start + i] if len(offset) else 0.0)
        multiply(layout, start, count, tile)
        tile_labels, tile_weights = labels[start : start + count], weights[start : start + count]
        for lane in range(lanes):
            sigmoid_residuals(tile[lane : lane + 1], tile_labels, tile_weights, losses)
            for i in range(count, width):
                tile[lane, i] = 0.0
            sums[0, lane] += total(losses, count)
            sums[1, lane] += total(tile[lane], count)
        accumulate(layout, start, count, tile)
