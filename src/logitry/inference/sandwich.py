"""Covariances that do not trust the model's own variance: HC0, and HC0 by cluster."""

from __future__ import annotations

from functools import partial

import numpy as np

from logitry.arrays import Floats, Ints, namespace
from logitry.blocks.batch import Batch
from logitry.errors import InputError
from logitry.models.logistic.covariance import Covariance
from logitry.models.logistic.objective import LogLoss
from logitry.reductions.scores import ClusterScores, score_gram
from logitry.tables.dataset import Dataset
from logitry.tables.schema import Schema

# A ratio of the clusters' variance to the model's that only rounding tells from zero.
_NO_VARIANCE = 1e-6


def row_spread(objective: LogLoss, coef: Floats, class_factors: Floats | None) -> Floats:
    """The variance of the objective's gradient, if each row is one observation.

    With `class_factors`, the rest of a row's weight is a count of such observations.
    """
    work = partial(_row_gram, coef * objective.inverse_scale, class_factors)
    scale = _scale(objective)
    return objective.rows.fold(work) * np.outer(scale, scale)


def _row_gram(coef: Floats, class_factors: Floats | None, batch: Batch) -> Floats:
    again = batch.weights
    if class_factors is not None:
        again = namespace(again).take(batch.block.put(class_factors), batch.labels)
    return score_gram(batch.scaled(again), coef)


def cluster_spread(objective: LogLoss, coef: Floats, dataset: Dataset) -> tuple[Floats, int]:
    """The variance of the objective's gradient, and the number of clusters."""
    found = objective.rows.fold(partial(ClusterScores.of, coef=coef * objective.inverse_scale))
    if found.first_gap is not None:
        raise InputError(
            f"`cluster` has no value at {dataset.source.locate(found.first_gap)}. Fill it in, or "
            "fit without the row."
        )
    _, sums = found.joined()
    if (count := len(sums)) < 2:
        raise InputError(
            "All the rows are in one cluster, so there is no spread between clusters. Check "
            "`cluster`, or leave it out."
        )
    # They sum to zero at the optimum, but for the pull of a weak prior.
    sums -= sums.mean(axis=0)
    sums *= _scale(objective)
    return sums.T @ sums * (count / (count - 1)), count


def _scale(objective: LogLoss) -> Floats:
    return np.tile(objective.inverse_scale, objective.n_scores) / objective.rows.weight


def lone_cluster_terms(schema: Schema, plain: Covariance, spread: Floats, count: int) -> Ints:
    """The coefficients that rest on one cluster, as a level that only one subject has does.

    That cluster's residuals sum to zero by the fit itself, so the clusters show no variance at all
    in some direction. `plain` is model-based, and `spread` is the variance of the total gradient.
    """
    width = len(plain.inverse_scale)
    used = np.flatnonzero(plain.inverse_scale)
    # Every score's residuals vanish together, so the first one's will show it.
    inverse, spread = plain.blocks[0, used[:, None], 0, used], spread[np.ix_(used, used)]
    root = np.linalg.cholesky(inverse)
    whitened = root.T @ spread @ root
    if count > 2 * len(used):
        directions = np.linalg.eigh(whitened)[1]
    else:
        # So few clusters miss most directions by chance. Try each term, and each reference level.
        references = np.zeros((len(schema.whole_terms), width))
        for row, term in zip(references, schema.whole_terms, strict=True):
            row[0], row[1:][term.places] = 1.0, -1.0
        candidates = np.vstack([np.eye(width)[1:], references])
        candidates[:, 0] += candidates[:, 1:] @ plain.centre
        directions = np.linalg.solve(root, (candidates[:, used] / plain.inverse_scale[used]).T)
        directions /= np.maximum(np.linalg.norm(directions, axis=0), 1e-300)
    variances = (directions * (whitened @ directions)).sum(axis=0)
    blind = directions[:, variances < _NO_VARIANCE]
    each = plain.standardised(np.eye(width))[:, used] @ root
    return np.flatnonzero(((each @ blind) ** 2).sum(axis=1) > 0.05 * (each**2).sum(axis=1))
