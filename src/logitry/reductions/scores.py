"""The spread of the rows' own gradients: the middle of a sandwich covariance."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from logitry.arrays import Array, Floats, namespace, to_host
from logitry.blocks.batch import Batch
from logitry.errors import InputError, counted
from logitry.reductions.likelihood import linear_logits, losses_and_residuals
from logitry.reductions.stacked import bordered, runs
from logitry.tables.cells import as_levels
from logitry.tables.columns import Label

_MOST_CLUSTER_CELLS = 2**27


def score_gram(batch: Batch, coef: Floats) -> Floats:
    """The weighted sum of each row's gradient times itself."""
    _, residuals = losses_and_residuals(batch, linear_logits(batch, coef))
    if len(coef) == 1:
        only: Floats = batch.block.bordered_grams(residuals**2 * batch.weights)[0]
        return only
    residuals = residuals * namespace(residuals).sqrt(batch.weights)
    total = np.zeros((coef.size, coef.size))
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
        order = used[np.argsort(clusters.codes[used], kind="stable")]
        present, places = np.unique(clusters.codes[order], return_inverse=True)
        _, residuals = losses_and_residuals(batch, linear_logits(batch, coef))
        xp, block, residuals = namespace(residuals), batch.block, residuals * batch.weights
        sums = _zeros(len(present), coef.size)
        for run in runs(block, coef.size):
            if not len(rows := order[run]):
                break
            picked = xp.take(residuals, block.put(rows), axis=1)
            # The array API has no sum by group, but the rows are in order of cluster.
            running = xp.cumulative_sum(_scores(picked, bordered(block.take(rows))), axis=1)
            ends = np.flatnonzero(np.diff(places[run], append=-1))
            at_ends = to_host(xp.take(running, block.put(ends), axis=1))
            sums[places[run][ends]] += np.diff(at_ends, prepend=0.0).T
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


def _zeros(n_clusters: int, size: int) -> Floats:
    if n_clusters * size > _MOST_CLUSTER_CELLS:
        raise InputError(
            f"Sums for {counted(n_clusters, 'cluster')} and {counted(size, 'coefficient')} would "
            "take over 1 GB. Give `cluster` a coarser grouping, or use fewer terms."
        )
    return np.zeros((n_clusters, size))
