"""Which terms separate the classes, and the weak prior that they get."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from logitry.arrays import Floats, Ints, Mask, namespace
from logitry.blocks.batch import Batch
from logitry.models.logistic.design import Design
from logitry.reductions.moments import Moments
from logitry.solvers.inverses import Cholesky
from logitry.solvers.newton import SAFE_REACH
from logitry.solvers.objective import Solution
from logitry.tables.dataset import Dataset

PRIOR_SD = 2.5
# A term runs away once its variance is so many times what the other terms alone would make it.
_RUNAWAY_VARIANCE = 1e7


def weak_prior(design: Design) -> Floats:
    """Each term's ridge for N(0, 2.5²) on the effect of its step, or else of two SDs."""
    moments = design.moments
    span = np.where(moments.is_two_valued, moments.high - moments.low, 2 * moments.sd)
    span = np.where(moments.is_constant, design.scale, span)
    # A log-odds is the difference of two softmax coefficients, so each has half the variance.
    variance = PRIOR_SD**2 / min(design.n_scores, 2)
    return (span * design.inverse_scale[1:]) ** 2 / (variance * design.sample_size)


@dataclass(frozen=True, slots=True, eq=False)
class ClassRanges:
    """The lowest and highest values of some terms, as classes × terms."""

    low: Floats
    high: Floats

    @classmethod
    def of(cls, dataset: Dataset, terms: Ints) -> ClassRanges:
        wanted = None if len(terms) == len(dataset.schema.terms) else terms
        return dataset.batches.fold(partial(cls._of_batch, len(dataset.schema.classes), wanted))

    @classmethod
    def _of_batch(cls, n_classes: int, terms: Ints | None, batch: Batch) -> ClassRanges:
        batch = batch if terms is None else batch.select(terms)
        xp = namespace(batch.labels)
        each = [
            Moments.of(batch.scaled(xp.astype(batch.labels == label, xp.float64)))
            for label in range(n_classes)
        ]
        return cls(np.array([part.low for part in each]), np.array([part.high for part in each]))

    def merge(self, other: ClassRanges) -> ClassRanges:
        return ClassRanges(np.minimum(self.low, other.low), np.maximum(self.high, other.high))

    def cuts(self, has_intercept: bool) -> Floats:
        """For each term, a value that no class straddles and some lie either side of, or NaN."""
        found = np.full(self.low.shape[1], np.nan)
        for cut in self.high if has_intercept else np.zeros_like(self.high[:1]):
            below, above = self.high <= cut, self.low >= cut
            splits = (below | above).all(axis=0) & below.any(axis=0) & above.any(axis=0)
            found = np.where(splits & (np.isnan(found) | (cut < found)), cut, found)
        return found


def lone_separators(dataset: Dataset, design: Design, among: Mask) -> Mask:
    """The terms that separate some classes with no help from other terms."""
    found = np.zeros(len(among), bool)
    if among.any():
        design.rows.passes += 1
        ranges = ClassRanges.of(dataset, np.flatnonzero(among))
        found[among] = ~np.isnan(ranges.cuts(design.has_intercept))
    return found


def runaway_terms(design: Design, free: Mask, diverged: Solution, gram: Floats | None) -> Mask:
    """The free terms that a solver was taking to infinity when it gave up."""
    assert diverged.step is not None
    inverse = diverged.inverse
    # The most that each term's part of the last step changes any row's log-odds.
    effects = np.abs(diverged.step[:, 1:]).max(axis=0) * design.farthest * free
    if not (isinstance(inverse, Cholesky) and inverse.is_singular and gram is not None):
        return effects >= 1e-4 * min(effects.max(), 1.0)
    # Rounding has cut the step short, but the terms' variances show how far it would have gone.
    variances = inverse.solve(np.eye(diverged.step.size)).diagonal().reshape(diverged.step.shape)
    inflation = Cholesky(gram[np.ix_(free, free)]).solve(np.eye(free.sum())).diagonal()
    found = np.zeros(len(free), bool)
    found[free] = variances[:, 1:].max(axis=0)[free] > _RUNAWAY_VARIANCE * inflation
    return found | ((effects >= SAFE_REACH) & found.any())
