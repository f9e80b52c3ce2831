"""Exact solves with a Gram matrix that one category of many levels makes mostly diagonal."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from logitry.arrays import Floats
from logitry.blocks.batch import Batch
from logitry.blocks.levels import WidestCategory
from logitry.models.logistic.design import Rows
from logitry.solvers.inverses import Arrow

Weigh = Callable[[Batch], Floats]


def arrows(rows: Rows, weigh: Weigh, scale: Floats, ridge: Floats) -> list[Arrow]:
    """For each row of weights, the inverse of the scaled mean of w·[1, x]ᵀ[1, x] plus a ridge."""
    levels = rows.levels
    assert levels is not None
    places, rest = 1 + levels.terms, np.append(0, 1 + levels.others)
    sums = rows.fold(partial(_sums, levels, weigh)) / rows.weight
    diagonals = sums[:, : len(places), 0] * scale[places] ** 2 + ridge[places]
    sums *= scale[np.append(places, rest), None] * scale[rest]
    borders, corners = sums[:, : len(places)], sums[:, len(places) :] + np.diag(ridge[rest])
    shift = levels.centre * scale[places]
    return [Arrow(places, shift, *each) for each in zip(diagonals, borders, corners, strict=True)]


def _sums(levels: WidestCategory, weigh: Weigh, batch: Batch) -> Floats:
    weights = weigh(batch)
    corners = batch.block.select(levels.others).bordered_grams(weights)
    return np.hstack([[levels.sums(batch.block, row) for row in weights], corners])
