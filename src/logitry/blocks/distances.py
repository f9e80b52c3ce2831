"""Each row's squared distance from each class's mean, as classes × rows, for every kind of block.

An unseen level gets the mean of the known levels' distances, weighted by their shares.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from logitry.arrays import Array, Floats, Ints, Mask, namespace, slices
from logitry.blocks.block import Block
from logitry.blocks.coded import CodedBlock
from logitry.blocks.compiled import CompiledBlock
from logitry.blocks.dense import DEVICE_CELLS, DenseBlock

_TILE_CELLS = 2**16
# Past this many SDs from zero, expanding (x - mean)² would lose too many digits.
_FAR = 1000
# On more than two bands of this many terms, BLAS outruns our kernel.
_BAND = 96


def whitened_distances(block: Block, means: Floats, whitening: Floats) -> Array:
    """|whitening[k]·(x - means[k])|²."""
    n_classes, rank, n_terms = whitening.shape
    if not rank:
        return scaled_distances(block, means, np.zeros(means.shape))
    if isinstance(block, CompiledBlock) and rank > 2 * _BAND:
        return _by_bands(block, means, whitening)
    if isinstance(block, CompiledBlock) and block.centre is None:
        return _compiled_whitened(block, means, whitening)
    if isinstance(block, DenseBlock):
        there, roots = block.put(means[:, :, None]), block.put(whitening)
        return _by_tiles(block, n_classes * n_terms, lambda x: _norms(roots @ _gaps(x, there)))
    spreads = 1 / np.maximum(np.abs(whitening).max(axis=1, initial=0), 1e-300)

    def of_tile(tile: Block) -> Floats:
        each = zip(means, spreads, whitening, strict=True)
        return np.stack([_norms(tile.centred(m, spread).times(w)) for m, spread, w in each])

    distances = _by_tiles(block, rank // 8, of_tile)
    if isinstance(block, CodedBlock):
        _add_spread_of_unseen(block, whitening, distances)
    return distances


def _add_spread_of_unseen(block: CodedBlock, whitening: Floats, distances: Floats) -> None:
    """The levels' mean distance exceeds the distance of their mean by their own variance."""
    coding = block.coding
    for slots, unseen in zip(block.slots, coding.first_slots[1:] - 1, strict=True):
        if (rows := slots == unseen).any():
            own = coding.unseen_slots == unseen
            steps, shares = whitening[:, :, coding.dummy_terms[own]], coding.dummy_shares[own]
            distances[:, rows] += (steps**2 @ shares - (steps @ shares) ** 2).sum(axis=1)[:, None]


def scaled_distances(block: Block, means: Floats, scales: Floats) -> Array:
    """The sum over the terms of (scales[k]·(x - means[k]))²."""
    if isinstance(block, CompiledBlock) and block.centre is None:
        return _compiled_scaled(block, means, scales)
    if isinstance(block, DenseBlock):
        there, precisions = block.put(means[:, :, None]), block.put(scales[:, None, :] ** 2)

        def of_tile(tile: Block) -> Array:
            gaps = _gaps(tile, there)
            gaps *= gaps
            return (precisions @ gaps)[:, 0, :]

        return _by_tiles(block, means.size, of_tile)
    if not isinstance(block, CodedBlock):
        return _of_sparse(block, means, scales)
    coding = block.coding
    numbers, dummies = coding.number_terms, coding.dummy_terms
    distances = scaled_distances(block.numbers, means[:, numbers], scales[:, numbers])
    # A dummy is its own square, so its distance is linear in it.
    distances += np.square(means * scales)[:, dummies].sum(axis=1, keepdims=True)
    effects = coding.slot_effects((1 - 2 * means) * scales**2)
    for slots in block.slots:
        distances += effects.take(slots, axis=1)
    return distances


def _of_sparse(block: Any, means: Floats, scales: Floats) -> Floats:
    is_far = (np.abs(means) * scales > _FAR).any(axis=0)
    precisions = np.where(is_far, 0.0, scales**2)
    distances: Floats = block.times(-2 * means * precisions)
    distances += (block.csr.power(2, dtype=np.float64) @ precisions.T).T
    distances += (means**2 * precisions).sum(axis=1, keepdims=True)
    if len(far := np.flatnonzero(is_far)):
        distances += _by_tiles(
            block.select(far),
            len(far) // 8,
            lambda x: scaled_distances(DenseBlock(x.dense()), means[:, far], scales[:, far]),
        )
    return distances


def _reaches(is_used: Mask) -> Ints:
    """For each band, how many of its first columns hold all that are used."""
    reaches: Ints = (is_used * np.arange(1, is_used.shape[1] + 1)).max(axis=1)
    reaches[-1] = is_used.shape[1]  # so that a NaN shows even in a term that has no effect
    return reaches


def _by_bands(block: Block, means: Floats, whitening: Floats) -> Floats:
    """A few of the whitening's rows at a time, which spares nearly half the work on a triangle."""
    starts = range(0, whitening.shape[1], _BAND)
    reaches = _reaches(np.logical_or.reduceat(whitening.any(axis=0), starts))

    def of_tile(tile: Block) -> Floats:
        x, distances = tile.dense(), np.zeros((len(means), tile.shape[0]))
        for total, mean, root in zip(distances, means, whitening, strict=True):
            gaps = (x - mean).T
            for start, reach in zip(starts, reaches, strict=True):
                total += _norms(root[start : start + _BAND, :reach] @ gaps[:reach])
        return distances

    return np.asarray(_by_tiles(block, 2 * _BAND, of_tile))


def _compiled_whitened(block: CompiledBlock, means: Floats, whitening: Floats) -> Floats:
    from logitry.kernels.distances import TILE_ROWS, add_whitened

    n_classes, rank, n_terms = whitening.shape
    n_down, n_across = (rank + 3) // 4, (n_terms + 3) // 4
    padded = np.zeros((n_classes, n_down, 4, n_across, 4))
    padded.reshape(n_classes, 4 * n_down, -1)[:, :rank, :n_terms] = whitening
    squares = padded.swapaxes(2, 3).reshape(n_classes, n_down, n_across, 16).copy()
    reaches = _reaches(np.asarray(squares.any(axis=(0, 3))))
    work = np.zeros((n_terms, TILE_ROWS)), np.zeros(4 * n_across * TILE_ROWS)
    out = np.zeros((n_classes, block.shape[0]))
    add_whitened(
        *block.steps(), means.copy(), squares, reaches, *work, np.empty(4 * TILE_ROWS), out
    )
    return out


def _compiled_scaled(block: CompiledBlock, means: Floats, scales: Floats) -> Floats:
    from logitry.kernels.distances import TILE_ROWS, add_scaled

    out, work = np.zeros((len(means), block.shape[0])), np.zeros((block.shape[1] + 1, TILE_ROWS))
    add_scaled(*block.steps(), means.copy(), scales.copy(), work, out)
    return out


def _norms(vectors: Array) -> Array:
    """Squared, of vectors whose entries run down the last axis but one."""
    if isinstance(vectors, np.ndarray):
        return np.einsum("...ji,...ji->...i", vectors, vectors)
    return namespace(vectors).sum(vectors * vectors, axis=-2)


def _gaps(tile: Block, means: Array) -> Array:
    """Classes × terms × rows, which lets NumPy's loops run along the rows."""
    columns = tile.dense().T
    return (np.ascontiguousarray(columns) if isinstance(columns, np.ndarray) else columns) - means


def _by_tiles(block: Block, cells_a_row: int, work: Callable[[Block], Array]) -> Array:
    """Work on so few rows at once that its temporaries stay small."""
    n_rows, is_host = block.shape[0], isinstance(getattr(block, "x", np.empty(0)), np.ndarray)
    step = max((_TILE_CELLS if is_host else DEVICE_CELLS) // max(cells_a_row, 1), 128)
    if n_rows <= step:
        return work(block)
    parts = [work(block.take(rows)) for rows in slices(n_rows, step)]
    return namespace(parts[0]).concat(parts, axis=1)
