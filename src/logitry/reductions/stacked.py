"""Sums for a whole stack of candidate coefficients, which share one reading of the rows."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from logitry.arrays import Array, Floats, namespace, slices, to_host
from logitry.blocks.batch import Batch
from logitry.blocks.block import Block
from logitry.blocks.dense import DEVICE_CELLS, DenseBlock, suits_pair_products, upper_triangle
from logitry.reductions.likelihood import Slope, label_signs, linear_logits, softplus

_CACHED_CELLS = 2**15


def runs(block: Block, cells_to_a_row: int, least: int = 256) -> Iterator[slice]:
    """Few enough rows at a time for the work on them to stay in the cache."""
    is_here = isinstance(block.put(np.zeros(0)), np.ndarray)
    step = max((_CACHED_CELLS if is_here else DEVICE_CELLS // 8) // cells_to_a_row, least)
    return slices(block.shape[0], step)


def tiles(batch: Batch, cells_to_a_row: int, least: int = 256) -> Iterator[Batch]:
    """The batch, cut into such runs."""
    assert batch.labels is not None
    weights = batch.weights
    for rows in runs(batch.block, cells_to_a_row, least):
        offset = None if batch.offset is None else batch.offset[:, rows]
        block = batch.block.take(rows)
        if isinstance(block, DenseBlock):
            block = DenseBlock(block.dense())  # centred once, however often it is used
        yield Batch(block, batch.start, batch.labels[rows], weights[rows], offset)


def bordered(block: Block) -> Array:
    """[1, X]ᵀ, dense."""
    x = block.dense()
    xp = namespace(x)
    return xp.concat([xp.ones((1, x.shape[0]), dtype=xp.float64, device=x.device), x.T])


def stacked_slopes(batch: Batch, coefs: Floats) -> Floats:
    """For each of candidates × scores × (1 + terms): the loss, then its flattened gradient.

    `Slopes` serves a few models on many rows. This serves many, in tiles that BLAS multiplies.
    """
    if coefs.shape[1] > 1 or len(coefs) < 4:
        slopes = [Slope.of(batch, coef) for coef in coefs]
        return np.array([np.append(slope.loss, slope.gradient) for slope in slopes])
    total = np.zeros((len(coefs), 1 + coefs.shape[2]))
    for tile in tiles(batch, len(coefs)):
        xp, sign = namespace(tile.labels), label_signs(tile)
        against = linear_logits(tile, coefs[:, 0]) * sign
        losses = softplus(against)
        total[:, 0] += weighted_sums(losses, tile)
        total[:, 1:] += tile.block.bordered_times(xp.exp(against - losses) * (sign * tile.weights))
    return total


def weighted_sums(values: Array, batch: Batch) -> Floats:
    return to_host(values @ batch.weights)


def quadratic_forms(block: Block, matrices: Floats) -> Array:
    """xᵀ·M·x as matrices × rows, where x is a row with a 1 before it. Mind the block's size."""
    x = bordered(block)
    xp, (count, width, _) = namespace(x), matrices.shape
    if not suits_pair_products(count, width):
        return xp.stack([xp.sum(block.affine(each) * x, axis=0) for each in matrices])
    first, second = upper_triangle(width)
    upper = block.put(matrices[:, first, second] + matrices[:, second, first] * (first < second))
    return xp.concat([upper @ pairs for _, pairs in DenseBlock(x.T).pair_products()], axis=1)
