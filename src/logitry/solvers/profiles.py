"""Venzon and Moolgavkar's Newton steps to points on a profile, for a stack of them at once.

They need an objective whose Hessian comes free with its value, and give up unless they shrink.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from logitry.arrays import Floats
from logitry.solvers.objective import Point

# From a stack of coefficients to their values, gradients and inverse Hessians.
Models = Callable[[Floats], tuple[Floats, Floats, Floats]]

_MOST_STEPS = 8
# The squared length of a last step, in standard errors. What it leaves is smaller still.
_SHORT = 1e-5


def profile_points(
    models: Models, best: Point, inverse: Floats, sums: Floats, z: Floats
) -> tuple[Floats, Floats]:
    """Each of `sums @ coef`, and its rise over the best value. Both are NaN where the steps stray.

    A point's rise is z²/2, on the side that z's sign gives. Where z is 0, its sum is held at 0.
    """
    found, left = np.full((2, len(sums)), np.nan), np.arange(len(sums))
    coefs, values, gradients, inverses = best.coef, np.array(best.value), 0.0 * sums, inverse
    longest = np.array(np.inf)
    for count in range(_MOST_STEPS):
        if count:
            values, gradients, inverses = models(coefs)
        with np.errstate(all="ignore"):
            down, along = (np.vecdot(inverses, each[:, None]) for each in (gradients, sums))
            variances, pulls = np.vecdot(along, sums), np.vecdot(down, sums)
            floors = values - best.value - np.vecdot(down, gradients) / 2
            to_bound = np.sign(z) * np.sqrt((z**2 - 2 * floors) / variances)
            moves = np.where(z, to_bound, (pulls - np.vecdot(coefs, sums)) / variances)
            steps = moves[:, None] * along - down
            lengths = np.vecdot(steps, moves[:, None] * sums - gradients)
            coefs, rises = coefs + steps, floors + moves**2 * variances / 2
            # A value under the best one shows a second peak.
            is_sound = (lengths < longest) & np.isfinite(rises) & (values >= best.value)
        is_done = is_sound & (lengths < _SHORT * np.minimum(rises, 1.0))
        found[:, left[is_done]] = np.vecdot(coefs[is_done], sums[is_done]), rises[is_done]
        if not (goes_on := is_sound & ~is_done).any():
            break
        left, coefs, sums, z, longest = (each[goes_on] for each in (left, coefs, sums, z, lengths))
    return found[0], found[1]
