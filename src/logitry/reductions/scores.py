"""The spread of the rows' own gradients: the middle of a sandwich covariance."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from logitry.arrays import Array, Floats, Ints, namespace, slices, to_host
from logitry.blocks.batch import Batch
from logitry.errors import InputError, counted
from logitry.reductions.likelihood import linear_logits, losses_and_residuals
from logitry.reductions.stacked import bordered, runs
from logitry.tables.cells import as_levels
from logitry.tables.columns import Label

_MOST_CLUSTER_CELLS = 2**27
_DENSE_CELLS = 2**19


def score_gram(batch: Batch, coef: Floats) -> Floats:
    """The weighted sum of each row's gradient times itself."""
    _, residuals = losses_and_residuals(batch, linear_logits(batch, coef))
    if len(coef) == 1:
        only: Floats = batch.block.bordered_grams(residuals**2 * batch.weights)[0]
        return only
    residuals = residuals * namespace(residuals).sqrt(batch.weights)
    total = np.zeros((coef.size, coef.size))
    # The result is added to once a run, so a run has about four rows to each coefficient.
    for rows in runs(batch.block, 1 + 2**15 // (4 * coef.size)):
        scores = _scores(residuals[:, rows], bordered(batch.block.take(rows)))
        total += to_host(scores @ scores.T)
    return total


def _scores(residuals: Array, x: Array) -> Array:
    """Coefficients × rows."""
    return namespace(x).reshape(residuals[:, None, :] * x, (-1, x.shape[1]))


@dataclass(frozen=True, slots=True, eq=False)
class ClusterScores:
    """The gradient summed by cluster. Pieces may share clusters, and are joined as they pile up."""

    pieces: tuple[tuple[Sequence[Label], Floats], ...] = ()
    first_gap: int | None = None  # a row that has weight but no cluster

    @classmethod
    def of(cls, batch: Batch, coef: Floats) -> ClusterScores:
        clusters, used = as_levels(batch.groups), np.flatnonzero(to_host(batch.weights))
        if len(gaps := used[clusters.codes[used] < 0]):
            return cls(first_gap=batch.start + int(gaps[0]))
        if not len(used):
            return cls()
        present, places = _renumbered(clusters.codes[used])
        _, residuals = losses_and_residuals(batch, linear_logits(batch, coef))
        residuals, block = to_host(residuals * batch.weights)[:, used], batch.block
        block = block if len(used) == len(batch) else block.take(used)
        sums, step = _zeros(len(present), coef.size), max(_DENSE_CELLS // coef.size, 256)
        for rows in slices(len(used), step):
            touched, own = _renumbered(places[rows])
            sums[touched] += _by_cluster(own, residuals[:, rows], to_host(block.take(rows).dense()))
        return cls((([clusters.values[code] for code in present.tolist()], sums),))

    def merge(self, other: ClusterScores) -> ClusterScores:
        if self.first_gap is not None or other.first_gap is not None:
            return other if self.first_gap is None else self
        both = ClusterScores(self.pieces + other.pieces)
        sizes = [len(names) for names, _ in both.pieces]
        return ClusterScores((both.joined(),)) if sum(sizes) > 2 * max(sizes, default=0) else both

    def joined(self) -> tuple[Sequence[Label], Floats]:
        """The clusters' names, and clusters × coefficients."""
        names = dict.fromkeys(chain.from_iterable(names for names, _ in self.pieces))
        place_of = {name: place for place, name in enumerate(names)}
        total = _zeros(len(names), self.pieces[0][1].shape[1])
        for some, sums in self.pieces:
            total[[place_of[name] for name in some]] += sums
        return list(names), total


def _renumbered(codes: Ints) -> tuple[Ints, Ints]:
    """As `np.unique` with its inverse, without the sort."""
    is_present = np.bincount(codes) > 0
    return np.flatnonzero(is_present), (is_present.cumsum() - 1)[codes]


def _by_cluster(places: Ints, residuals: Floats, x: Floats) -> Floats:
    """Clusters × coefficients."""
    from scipy.sparse import csc_array

    parts, starts = [], np.arange(len(places) + 1)
    for each in residuals:
        parts += [np.bincount(places, each)[:, None], csc_array((each, places, starts)) @ x]
    return np.hstack(parts)


def _zeros(n_clusters: int, size: int) -> Floats:
    if n_clusters * size > _MOST_CLUSTER_CELLS:
        raise InputError(
            f"Sums for {counted(n_clusters, 'cluster')} and {counted(size, 'coefficient')} would "
            "take over 1 GB. Give `cluster` a coarser grouping, or use fewer terms."
        )
    return np.zeros((n_clusters, size))
