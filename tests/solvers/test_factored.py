"""A factor that is kept up to date solves as a matrix does that starts afresh each time."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from logitry.solvers.factored import Factored
from logitry.solvers.quadratic import Matrix


@pytest.mark.parametrize(("rounding", "tolerance"), [(0.0, 1e-7), (1e-7, 1e-3)])
def test_corrections_follow_the_face_and_what_is_learnt(rounding, tolerance):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(300, 80))
    hessian = rows.T @ rows / 300
    kept, afresh = (kind(hessian.copy(), rounding) for kind in (Factored, Matrix))
    face, ridge = rng.random(80) < 0.7, np.full(80, 0.01)
    for _ in range(40):
        face = face ^ (rng.random(80) < 0.03)
        slope = rng.normal(size=80)
        step = afresh.solve(face, ridge, slope)
        assert_allclose(kept.solve(face, ridge, slope), step, atol=tolerance)
        change = rows.T @ (rng.uniform(0.5, 1.5, 300) * (rows @ step)) / 300
        kept.learn(step, change)
        afresh.learn(step, change)
        assert_allclose(kept.times(step), change, atol=tolerance)
