"""Each row's squared distance from each class's mean, as classes × rows, for every kind of block.

An unseen level gets the mean of the known levels' distances, weighted by their shares.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from logitry.arrays import Array, Floats, namespace
from logitry.blocks.block import Block
from logitry.blocks.coded import CodedBlock
from logitry.blocks.dense import DenseBlock

_TILE_CELLS = 2**15
# Past this many SDs from zero, expanding (x - mean)² would lose too many digits.
_FAR = 1000


def whitened_distances(block: Block, means: Floats, whitening: Floats) -> Array:
    """|whitening[k]·(x - means[k])|²."""
    n_classes, rank, n_terms = whitening.shape
    if isinstance(block, DenseBlock):
        there, turned = block.put(means[:, None, :]), block.put(whitening).mT
        return _by_tiles(block, n_classes * n_terms, lambda x: _norms((x.dense() - there) @ turned))
    spreads = 1 / np.maximum(np.abs(whitening).max(axis=1, initial=0), 1e-300)

    def of_tile(tile: Block) -> Floats:
        each = zip(means, spreads, whitening, strict=True)
        return np.stack([_norms(tile.centred(m, spread).times(w).T) for m, spread, w in each])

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
    if isinstance(block, DenseBlock):
        there, factors = block.put(means[:, None, :]), block.put(scales[:, None, :])
        return _by_tiles(block, means.size, lambda x: _norms((x.dense() - there) * factors))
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


def _norms(vectors: Array) -> Array:
    return namespace(vectors).vecdot(vectors, vectors)


def _by_tiles(block: Block, cells_a_row: int, work: Callable[[Block], Array]) -> Array:
    """Work on so few rows at once that its temporaries stay small."""
    n_rows, is_host = block.shape[0], isinstance(getattr(block, "x", np.empty(0)), np.ndarray)
    step = max((_TILE_CELLS if is_host else 2**25) // max(cells_a_row, 1), 64)
    if n_rows <= step:
        return work(block)
    parts = [work(block.take(slice(i, min(i + step, n_rows)))) for i in range(0, n_rows, step)]
    return namespace(parts[0]).concat(parts, axis=1)
