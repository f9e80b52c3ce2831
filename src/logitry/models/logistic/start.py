"""Where a fit starts: at linear discriminant analysis, which is close and costs one Gram matrix."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from logitry.arrays import Floats, diagonal_view, namespace
from logitry.blocks.batch import Batch
from logitry.models.logistic.design import Design, Rows
from logitry.models.logistic.objective import LogLoss
from logitry.reductions.likelihood import indicators
from logitry.solvers.objective import Point

# Of a direction's variance, the most that is put down to the classes. Beyond it, LDA overshoots.
MOST_EXPLAINED = 0.9


@dataclass(frozen=True, slots=True, eq=False)
class Sketch:
    """The terms' mean products, and their sums by class over the total weight, in solver units."""

    gram: Floats
    class_sums: Floats

    @classmethod
    def of(cls, design: Design, rows: Rows, *, rough: bool = False) -> Sketch:
        n_classes, scale = len(design.class_weights), design.inverse_scale[1:]
        sums = rows.fold(lambda batch: _products(batch, n_classes, rough)) * (scale / rows.weight)
        return cls(sums[n_classes:] * scale[:, None], sums[:n_classes])


def _products(batch: Batch, n_classes: int, rough: bool) -> Floats:
    weights, xp = batch.weights[None, :], namespace(batch.weights)
    by_class = xp.where(indicators(batch, n_classes), weights, 0.0)
    return np.concatenate(
        [batch.block.transposed_times(by_class), batch.block.grams(weights, rough=rough)[0]]
    )


def null_coef(design: Design) -> Floats:
    """The best model with nothing but intercepts, if there are no offsets."""
    coef = np.zeros((len(design.class_weights), len(design.inverse_scale)))
    coef[:, 0] = np.log(design.class_weights) * design.has_intercept
    return _as_scores(coef)


def starting_point(design: Design, objective: LogLoss, sketch: Sketch | None) -> Point:
    if sketch is not None and design.has_intercept:
        shares = design.class_weights / design.class_weights.sum()
        point = objective.at(_discriminant(sketch, shares, objective))
        null_loss = -shares @ np.log(shares)
        if point.value < null_loss:
            return point
    return objective.at(null_coef(design))


def _discriminant(sketch: Sketch, shares: Floats, objective: LogLoss) -> Floats:
    used = objective.inverse_scale[1:] > 0
    means = sketch.class_sums * used / shares[:, None]
    total = sketch.gram * used * used[:, None]
    typical_curvature = (1 - shares @ shares) / max(objective.n_scores - 1, 2)
    diagonal_view(total)[:] += objective.ridge[1:] / typical_curvature + 1e-9
    # The covariance within classes is the total less a term of low rank: Woodbury's identity.
    slopes = np.linalg.solve(total, means.T).T
    explained = slopes @ means.T * shares
    excess = max(np.linalg.eigvals(explained).real.max() / MOST_EXPLAINED, 1.0)
    slopes = np.linalg.solve(np.eye(len(shares)) - explained / excess, slopes)
    intercepts = np.log(shares) - np.vecdot(slopes, means) / 2
    return _as_scores(np.concatenate([intercepts[:, None], slopes], axis=1))


def _as_scores(by_class: Floats) -> Floats:
    """Two classes have one score, their difference. More have one each, and those sum to zero."""
    return by_class[1:] - by_class[0] if len(by_class) == 2 else by_class - by_class.mean(axis=0)
