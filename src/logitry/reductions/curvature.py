"""The Hessian of the log loss, summed over a batch: whole, in part, or times a vector.

With K classes it is a sum over their pairs, of p_k·p_l·(e_k - e_l)(e_k - e_l)ᵀ ⊗ xxᵀ. Every term
of that is positive, so nothing cancels where a probability is near 1.
"""

import numpy as np

from logitry.arrays import Array, Floats, namespace, slices, to_host
from logitry.blocks.batch import Batch
from logitry.blocks.block import totals
from logitry.reductions.likelihood import probabilities

_PAIR_WEIGHTS_AT_ONCE = 2**18


def variances(logits: Array) -> Array:
    """p·(1 - p), as scores × rows."""
    xp = namespace(logits)
    if logits.shape[0] == 1:
        odds = xp.exp(-xp.abs(logits))
        return odds / (1.0 + odds) ** 2
    chances = probabilities(logits)
    return chances * (1.0 - chances)


def pair_grams(batch: Batch, logits: Array, *, rough: bool = False) -> Floats:
    """A Gram matrix for each pair of classes, in the order of `np.triu_indices`."""
    xp, n_scores, block = namespace(logits), logits.shape[0], batch.block
    if n_scores == 1:
        return block.bordered_grams(variances(logits) * batch.weights, rough=rough)
    chances = probabilities(logits)
    weighted = chances * batch.weights
    first, second = map(block.put, np.triu_indices(n_scores, 1))
    step = max(_PAIR_WEIGHTS_AT_ONCE // first.shape[0], 256)
    width = 1 + block.shape[1]
    total = np.zeros((first.shape[0], width, width))
    for rows in slices(len(batch), step):
        pairs = xp.take(weighted[:, rows], first, axis=0)
        pairs *= xp.take(chances[:, rows], second, axis=0)
        total += block.take(rows).bordered_grams(pairs, rough=rough)
    return total


def assemble_hessian(grams: Floats, n_scores: int) -> Floats:
    """From merged `pair_grams` to the Hessian by the flattened coefficients."""
    if n_scores == 1:
        only: Floats = grams[0]
        return only
    width = grams.shape[1]
    first, second = np.triu_indices(n_scores, 1)
    hessian = np.empty((n_scores, width, n_scores, width))
    hessian[first, :, second, :] = hessian[second, :, first, :] = -grams
    each = np.arange(n_scores)
    is_in_pair = (each[:, None] == first) | (each[:, None] == second)
    hessian[each, :, each, :] = np.tensordot(is_in_pair.astype(float), grams, 1)
    return hessian.reshape(n_scores * width, -1)


def hessian_diagonal(batch: Batch, logits: Array) -> Floats:
    """Shaped like the coefficients."""
    weights = variances(logits) * batch.weights
    _, squares = batch.block.powers(weights)
    return np.concatenate([totals(weights), squares], axis=1)


def hessian_times(batch: Batch, logits: Array, direction: Floats) -> Floats:
    xp, block = namespace(logits), batch.block
    change = block.affine(direction)
    if logits.shape[0] == 1:
        return block.bordered_times(change * variances(logits) * batch.weights)
    chances = probabilities(logits)
    relative = change - xp.sum(chances * change, axis=0)
    return block.bordered_times(relative * chances * batch.weights)


def class_grams(batch: Batch, logits: Array, *, rough: bool) -> Floats:
    """Near each class's own block of the Hessian, from the rows that matter most to it."""
    xp, weights = namespace(logits), variances(logits) * batch.weights
    # A row under half the mean weight is kept now and then, and counts for those left out.
    least = xp.sum(weights, axis=1, keepdims=True) / (2 * max(len(batch), 1)) + 1e-300
    chances = xp.minimum(weights, least) / least
    # No dice: a row is kept where the running total of the chances passes a whole number.
    n_kept = xp.floor(xp.cumulative_sum(chances, axis=1, include_initial=True))
    thinned = xp.where(n_kept[:, 1:] > n_kept[:, :-1], xp.maximum(weights, least), 0.0)
    return batch.block.bordered_grams(thinned, rough=rough)


def kronecker_factors(batch: Batch, logits: Array, *, rough: bool) -> tuple[Floats, Floats]:
    """The Hessian by the intercepts alone, and a Gram matrix weighted by each row's part in it."""
    xp, chances = namespace(logits), probabilities(logits)
    shared = to_host((chances * batch.weights) @ chances.T)
    doubt = xp.sum(chances * (1.0 - chances), axis=0, keepdims=True) * batch.weights
    return np.diag(shared.sum(axis=1)) - shared, batch.block.bordered_grams(doubt, rough=rough)[0]
