"""Coordinate descent down the columns of a sparse matrix, on a quadratic model of the log loss."""

import math
from typing import NamedTuple

import numpy as np
from numpy import uint64

from logitry.arrays import Floats, Ints
from logitry.kernels.compiler import REORDERED, kernel
from logitry.kernels.links import total

_MOST_SWEEPS = 200
_SWEEPS_TO_A_FULL_ONE = 5  # the others pass over coefficients that are zero
_SHARE_LEFT = 3e-3  # of the model's decrease, when it is time for a new model
_OVERSHOOT = 1.3  # anything under 2 converges, and this saves up to half the sweeps


class Curvature(NamedTuple):
    """Each has a first axis for the scores."""

    chances: Floats  # by row
    variances: Floats  # by row, and weighted
    totals: Floats  # of the variances
    sums: Floats  # of each column, under the variances
    diagonal: Floats  # by column, with the intercept following it


@kernel(fastmath=REORDERED)
def descend_columns(
    columns: tuple[Floats, Ints, Ints],
    curvature: Curvature,
    gradient: Floats,
    l1: Floats,
    l2: Floats,
    coef: Floats,
) -> None:
    """Move `coef` near to the model's minimum under the penalty."""
    chances, variances = curvature.chances, curvature.variances
    n_scores, n_rows = chances.shape
    # By row: weight × chance × the change in a score, and the sum of that over the scores.
    moved, all_moved = np.zeros((n_scores, n_rows)), np.zeros(n_rows)
    pull, gained, last_gain = np.empty(n_rows), 0.0, 0.0
    for sweep in range(_MOST_SWEEPS):
        gain, is_full = 0.0, sweep % _SWEEPS_TO_A_FULL_ONE == 0
        for k in range(n_scores):
            for i in range(n_rows):
                pull[i] = moved[k, i] - chances[k, i] * all_moved[i]
            shift, more = _sweep(columns, curvature, gradient, l1, l2, coef, k, pull, is_full)
            gain += more
            for i in range(n_rows):
                before = moved[k, i] - chances[k, i] * all_moved[i]
                change = (pull[i] - before + shift * variances[k, i]) / (1 - chances[k, i])
                moved[k, i] += change
                all_moved[i] += change
        gained += gain
        # Gains fall about geometrically, so the last two tell what the rest would add up to.
        if gain**2 <= _SHARE_LEFT * gained * (last_gain - gain) or gain < 1e-30:
            return
        last_gain = gain


@kernel(fastmath=REORDERED)
def _sweep(
    columns: tuple[Floats, Ints, Ints],
    curvature: Curvature,
    gradient: Floats,
    l1: Floats,
    l2: Floats,
    coef: Floats,
    k: int,
    pull: Floats,
    is_full: bool,
) -> tuple[float, float]:
    """Move each coefficient of score k once. Returns its intercept's shift, and the gain.

    The intercept follows every move, which centres the columns without filling them in. `pull` is
    the change in each row's residual, apart from that shift.
    """
    values, rows, starts = columns
    _, variances, totals, sums, diagonal = curvature
    slope = gradient[k, 0] + total(pull, len(pull))
    shift, gain = -slope / totals[k], slope**2 / totals[k]
    for j in range(1, len(l1)):
        old = coef[k, j]
        if old == 0 and not is_full:
            continue
        cells = range(uint64(starts[j - 1]), uint64(starts[j]))
        slope = gradient[k, j] + shift * sums[k, j - 1] + l2[j] * old
        for at in cells:
            slope += values[at] * pull[uint64(rows[at])]
        bend = (diagonal[k, j - 1] + l2[j]) / _OVERSHOOT
        wanted = old * bend - slope
        excess = abs(wanted) - l1[j]
        new = math.copysign(excess, wanted) / bend if excess > 1e-11 * l1[j] else 0.0
        if new != old:
            coef[k, j], step = new, new - old
            for at in cells:
                row = uint64(rows[at])
                pull[row] += step * values[at] * variances[k, row]
            shift -= step * sums[k, j - 1] / totals[k]
            gain += bend * step**2
    coef[k, 0] += shift
    return shift, gain
