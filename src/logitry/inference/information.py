"""The inverse of the Hessian, as accurate as a QR factorisation of the rows would make it."""

from __future__ import annotations

from functools import partial

import numpy as np

from logitry.arrays import Floats, Ints
from logitry.blocks.batch import Batch
from logitry.blocks.dense import DenseBlock
from logitry.models.logistic.objective import LogLoss
from logitry.reductions import curvature
from logitry.reductions.likelihood import linear_logits
from logitry.reductions.stacked import tiles

# A Gram matrix squares the columns' condition. Past this inflation, that costs digits that show.
_MOST_INFLATION = 1e9


def inverse_hessian(objective: LogLoss, coef: Floats) -> Floats | None:
    """Zero along whatever cannot move, or None if rounding hides some curvature."""
    n_scores, width = coef.shape
    used = np.flatnonzero(objective.inverse_scale)
    hessian = objective.hessian(coef)
    inverse = _inverted(hessian, n_scores, used)
    if inverse is not None and (inverse.diagonal() * hessian.diagonal()).max() < _MOST_INFLATION:
        return inverse
    # Sum it again, over combinations of the terms that the first sum shows to be nearly orthogonal.
    gram = np.einsum("kikj->ij", hessian.reshape(n_scores, width, n_scores, width))
    sizes, axes = np.linalg.eigh(gram[np.ix_(used, used)])
    basis = np.zeros((len(used), width))
    basis[:, used] = (axes / np.sqrt(np.maximum(sizes, 1e-16 * sizes[-1]))).T
    scale = objective.inverse_scale
    grams = objective.rows.fold(partial(_pair_grams, coef * scale, basis * scale))
    hessian = curvature.assemble_hessian(grams / objective.rows.weight, n_scores)
    hessian += np.kron(np.eye(n_scores), basis * objective.ridge @ basis.T)
    inverse, back = (
        _inverted(hessian, n_scores, np.arange(len(used))),
        np.kron(np.eye(n_scores), basis),
    )
    return None if inverse is None else back.T @ inverse @ back


def _pair_grams(coef: Floats, basis: Floats, batch: Batch) -> Floats:
    total = np.zeros((max(len(coef) * (len(coef) - 1) // 2, 1), len(basis), len(basis)))
    for tile in tiles(batch, len(basis)):
        combined = DenseBlock((tile.block.times(basis[:, 1:]) + tile.block.put(basis[:, :1])).T)
        grams = curvature.pair_grams(tile.with_block(combined), linear_logits(tile, coef))
        total += grams[:, 1:, 1:]
    return total


def _inverted(hessian: Floats, n_scores: int, used: Ints) -> Floats | None:
    """Softmax coefficients sum to zero over the classes, so they move in one dimension fewer."""
    width = len(hessian) // n_scores
    moves = free_scores(n_scores)
    blocks = hessian.reshape(n_scores, width, n_scores, width)[:, used][..., used]
    size = len(moves) * len(used)
    free = np.einsum("ak,kilj,bl->aibj", moves, blocks, moves, optimize=n_scores > 1)
    try:
        root = np.linalg.inv(np.linalg.cholesky(free.reshape(size, size)))
    except np.linalg.LinAlgError:
        return None
    spread = np.zeros((size, n_scores, width))
    spread[..., used] = moves.T @ root.reshape(size, len(moves), len(used))
    flat = spread.reshape(size, len(hessian))
    return flat.T @ flat


def in_every_score(scores: Floats, terms: Floats) -> Floats:
    """Weights on the flattened coefficients, for each row of `scores` with each of `terms`."""
    return np.asarray(np.kron(scores, terms))


def free_scores(n_scores: int) -> Floats:
    """Orthonormal rows that span the changes in the scores that change a probability."""
    return np.ones((1, 1)) if n_scores == 1 else np.linalg.svd(np.ones((1, n_scores)))[2][1:]
