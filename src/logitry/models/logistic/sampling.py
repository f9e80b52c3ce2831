"""A sample of the rows, on which curvature is cheap. It sets the speed, never the answer."""

from __future__ import annotations

from functools import partial

import numpy as np

from logitry.arrays import Floats, Ints, Mask, to_host
from logitry.blocks.batch import Batch
from logitry.models.logistic.design import Design, Rows
from logitry.models.logistic.objective import MOST_DENSE
from logitry.tables.gathering import gathered

_FEWEST_ROWS = 2000
_ROWS_TO_A_RARE_TERM = 100
# A sample larger than this share of the rows is drawn again for each use, rather than held.
_SHARE_HELD = 0.05
_PART_COST = 3e5  # nanoseconds of products that make a part worth a thread


def sample_size(design: Design) -> int:
    """Each pass shrinks the gap by about the sample's number of rows to a coefficient."""
    rows, n_coefficients = design.rows, design.n_scores * len(design.inverse_scale)
    cheap = min(rows.count / 25, 1000 * n_coefficients)
    return int(max(cheap, 20 * n_coefficients, _FEWEST_ROWS))


def rare_terms(design: Design) -> Mask:
    """Those whose spread lies in so few rows that a plain sample would misjudge it."""
    # A term's spread is at least that of count / farthest² rows, and the sample gets its share.
    rows_needed = np.where(design.moments.is_two_valued, 50, 4)
    found: Mask = design.farthest**2 * rows_needed > sample_size(design)
    return found


def draw_sample(design: Design) -> Rows | None:
    """None where it would save little. Each class gets an equal part, and rare terms their own."""
    rows, size = design.rows, sample_size(design)
    # The dearer a Gram matrix of all the rows is, the larger a sample still pays.
    most = rows.count / (4 if rows.gram_cost > 20 * rows.product_cost else 9)
    if size > most or design.n_scores * len(design.inverse_scale) > MOST_DENSE:
        return None
    rare = np.flatnonzero(rare_terms(design))
    share = (size + _ROWS_TO_A_RARE_TERM * len(rare)) / rows.count
    if share > (2 * _SHARE_HELD if len(rare) else 1):
        return None
    # With random signs, one product gives each row's size in all the rare terms at once.
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (1, len(rare)))
    probe = signs * design.inverse_scale[1 + rare] * np.sqrt(_ROWS_TO_A_RARE_TERM / rows.weight)
    rates = size / len(design.class_weights) / design.class_weights
    batches = rows.batches.map(partial(_drawn, rates, rare, probe))
    parts_worth = share * rows.product_cost / _PART_COST
    if share <= _SHARE_HELD or len(rare) or parts_worth < 0.5:
        # Even numbers of parts share out well, and a draw may come out a little short.
        n_parts = max(2 * round(parts_worth / 2), 2 if len(rare) else 1)
        batches = gathered(batches, 0.95 * share * rows.count / n_parts)
    count, weight = batches.fold(lambda batch: np.array([len(batch), to_host(batch.weights).sum()]))
    share = count / rows.count
    return Rows(batches, int(count), weight, rows.product_cost * share, rows.gram_cost * share)


def _drawn(rates: Floats, rare: Ints, probe: Floats, batch: Batch) -> Batch:
    """A row's weight is divided by its chance of being drawn, so sums stay unbiased."""
    assert batch.labels is not None
    chances = rates.take(to_host(batch.labels))
    if len(rare):
        chances += to_host(batch.block.select(rare).times(probe))[0] ** 2
    if batch.given_weights is not None:
        chances *= to_host(batch.given_weights)
    dice = np.random.default_rng(batch.start).random(len(batch), np.float32)
    drawn = np.flatnonzero(dice < chances)
    return batch.take(drawn).scaled(batch.block.put(1 / np.minimum(chances[drawn], 1.0)))
