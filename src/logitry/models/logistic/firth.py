"""Firth's estimate: the mode under Jeffreys' prior, which is finite and has less bias."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from logitry.arrays import Floats, namespace
from logitry.blocks.batch import Batch
from logitry.errors import InputError
from logitry.models.logistic.design import Design, merged_pairs
from logitry.models.logistic.objective import MOST_DENSE, LogLoss
from logitry.models.logistic.redundancy import aliased_terms
from logitry.models.logistic.sampling import draw_sample
from logitry.models.logistic.separation import weak_prior
from logitry.models.logistic.smooth import Fit
from logitry.models.logistic.solving import minimise
from logitry.models.logistic.start import Sketch, starting_point
from logitry.reductions.likelihood import label_signs, linear_logits, softplus
from logitry.reductions.stacked import quadratic_forms, tiles, weighted_sums
from logitry.solvers.inverses import Cholesky
from logitry.solvers.objective import Approximation, Inverse, Point, Solution, Stop
from logitry.solvers.quasi_newton import quasi_newton


@dataclass(frozen=True, eq=False, slots=True)
class FirthLoss:
    """The mean log loss less half the log determinant of its Hessian, over the sample size."""

    loss: LogLoss
    sample_size: float

    def at(self, coef: Floats) -> Point:
        [value], [gradient], _ = self.at_each(coef)
        return Point(coef, float(value), gradient[None])

    def at_each(self, coefs: Floats) -> tuple[Floats, Floats, Floats]:
        """Values, gradients and covariances of candidates × (1 + terms), in two passes for all."""
        rows, scale = self.loss.rows, self.loss.inverse_scale
        coefs, scales = coefs * scale, np.outer(scale, scale)
        losses, grams = rows.fold(partial(_losses_and_grams, coefs), merged_pairs)
        hessians = grams * (scales / rows.weight) + np.diag(scale == 0)
        with np.errstate(divide="ignore"):
            signs, log_determinants = np.linalg.slogdet(hessians)
        # So far out that the rows have no curvature left, the penalty is infinite.
        is_lost = (signs <= 0) | ~np.isfinite(log_determinants)
        hessians[is_lost], log_determinants[is_lost] = np.eye(len(scale)), -np.inf
        covariances = np.linalg.inv(hessians) * ((scales > 0) / self.sample_size)
        gradients = rows.fold(partial(_gradients, coefs, covariances * scales))
        values = losses / rows.weight - log_determinants / (2 * self.sample_size)
        return values, gradients * (scale / rows.weight), covariances

    def curvature(self, coef: Floats) -> Inverse:
        """The penalty's own is left out: it is dear, and secants soon make up for it."""
        return Cholesky(self.loss.hessian(coef))

    def reach(self, step: Floats) -> float:
        return self.loss.reach(step)


def fit_firth(design: Design, stop: Stop) -> Fit:
    objective = LogLoss(design.rows, 1, design.inverse_scale, np.zeros_like(design.inverse_scale))
    _check_shape(design)
    sample = draw_sample(design)
    sketch = Sketch.of(design, sample or design.rows)
    aliased = ~objective.free | aliased_terms(design, objective.free, sketch.gram)
    objective = objective.without(aliased)
    firth, prior = FirthLoss(objective, design.sample_size), np.append(0.0, weak_prior(design))
    ladder = [Approximation(0.5, firth.curvature)]  # one pass, where an evaluation takes two
    roughly = Stop(relative=1.0, absolute=0.01 / design.sample_size, max_iter=100)
    # The determinant rounds more coarsely than the loss does.
    stop = replace(stop, negligible=1e-13 / design.sample_size)

    def solved(strength: float) -> Solution:
        """A weak prior has a finite mode close to Firth's, and its passes cost far less."""
        near = replace(objective, ridge=strength * prior, sample=sample)
        guess = minimise(near, partial(starting_point, design, sketch=sketch), roughly)
        return quasi_newton(firth, firth.at(guess.coef), stop, ladder)

    # Starts from farther out and nearer in find any other peak. On a tie, the first one stands.
    strengths = (1.0, 1e-4, 1e4) if _has_outliers(design) else (1.0,)
    solution = min(map(solved, strengths), key=lambda each: round(each.values[-1], 9))
    penalty = solution.values[-1] - objective.at(solution.coef).value
    return Fit(objective, solution, aliased, np.zeros_like(aliased), jeffreys=penalty)


def _check_shape(design: Design) -> None:
    if design.n_scores > 1:
        raise InputError(
            f"`firth=True` is for two classes, but there are {design.n_scores}. Leave it out: any "
            "term that separates the classes then gets a weak prior."
        )
    if (size := len(design.inverse_scale)) > MOST_DENSE:
        raise InputError(
            f"`firth=True` takes up to {MOST_DENSE:,} coefficients, but there are "
            f"{size:,}. Use fewer columns, or a penalty (`alpha`) instead."
        )


def _has_outliers(design: Design) -> bool:
    """One row that holds much of a column's spread can give the penalty a second peak."""
    shares = design.farthest**2 / design.rows.count
    return bool((shares[~design.moments.is_two_valued] > 0.25).any())


def _tiles(batch: Batch, coefs: Floats) -> Iterator[Batch]:
    """Each costs a pass over every candidate's matrix, so wide ones must be long too."""
    return tiles(batch, max(coefs.shape), least=min(32 * coefs.shape[1], 2048))


def _losses_and_grams(coefs: Floats, batch: Batch) -> tuple[Floats, Floats]:
    losses, grams = np.zeros(len(coefs)), np.zeros((*coefs.shape, coefs.shape[1]))
    for tile in _tiles(batch, coefs):
        xp = namespace(tile.labels)
        against = linear_logits(tile, coefs) * label_signs(tile)
        each = softplus(against)
        losses += weighted_sums(each, tile)
        variances = xp.exp(against - 2.0 * each)  # p·(1 - p)
        grams += tile.block.bordered_grams(variances * tile.weights)
    return losses, grams


def _gradients(coefs: Floats, inverses: Floats, batch: Batch) -> Floats:
    """It is as if each row's leverage were shared between two more rows, one of each class."""
    total = np.zeros(coefs.shape)
    for tile in _tiles(batch, coefs):
        xp = namespace(tile.labels)
        logits = linear_logits(tile, coefs)
        odds = xp.exp(-xp.abs(logits))
        likelier = 1.0 / (1.0 + odds)
        leverages = odds * likelier * likelier * quadratic_forms(tile.block, inverses)
        lean = xp.copysign(likelier - 0.5, logits)  # p - ½
        residuals = lean * (1.0 + leverages) + (0.5 - xp.astype(tile.labels, xp.float64))
        total += tile.block.bordered_times(residuals * tile.weights)
    return total
