import math

import numpy as np
from scipy.special import expit

from logitry.solvers.inverses import Cholesky
from logitry.solvers.objective import Approximation, Point, Stop
from logitry.solvers.quasi_newton import quasi_newton


class Basin:
    """The loss of two rows, which is nearly flat from 10 to 50."""

    def at(self, coef):
        value = np.logaddexp(0, -coef) + np.logaddexp(0, coef - 60)
        return Point(coef, value.item(), expit(coef - 60) - expit(-coef))


def test_a_long_last_step_is_not_taken_on_trust():
    too_flat = Approximation(1, lambda _: Cholesky(np.array([[1e-13]])))
    start = Basin().at(np.array([[25.0]]))
    found = quasi_newton(Basin(), start, Stop(math.inf, 1e-6, 10), [too_flat])
    assert found.values[-1] == Basin().at(found.coef).value <= start.value
