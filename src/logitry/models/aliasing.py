"""Finds the columns that earlier columns already determine, in column order, as R does."""

from __future__ import annotations

import numpy as np

from logitry.arrays import Floats, Ints

# A column is aliased if the earlier ones leave under 1e-7 of its norm.
ALIASED_SQUARE = 1e-14
# A Gram matrix rounds at 1e-16 times the size of a dependency, so it can only raise suspicion.
SUSPECT_SQUARE = 1e-10


def ordered_cholesky(gram: Floats, tolerance: float | Floats) -> tuple[Ints, Floats]:
    """The places of the columns that are kept, and the lower Cholesky factor of their Gram matrix.

    A column is dropped if the earlier ones leave at most `tolerance` of its squared norm.
    """
    return _factor(gram, tolerance * gram.diagonal())


def _factor(gram: Floats, floors: Floats) -> tuple[Ints, Floats]:
    if not (gram.diagonal() > np.maximum(floors, 0.0)).any():
        return np.empty(0, np.intp), np.empty((0, 0))
    try:
        factor = np.asarray(np.linalg.cholesky(gram), np.float64)
        if len(gram) == 1 or (factor.diagonal() ** 2 > floors).all():
            return np.arange(len(gram)), factor
    except np.linalg.LinAlgError:
        pass
    half = len(gram) // 2
    early, top = _factor(gram[:half, :half], floors[:half])
    shared = np.linalg.solve(top, gram[early, half:])
    late, bottom = _factor(gram[half:, half:] - shared.T @ shared, floors[half:])
    corner = np.zeros((len(early), len(late)))
    return np.append(early, half + late), np.block([[top, corner], [shared[:, late].T, bottom]])
