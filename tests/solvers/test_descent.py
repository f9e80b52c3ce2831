import numpy as np
import pytest
from numpy.testing import assert_allclose
from references import with_ones
from scipy.special import expit

import logitry as lg
from samples import numbers

pytestmark = pytest.mark.filterwarnings("ignore::logitry.errors.ConvergenceWarning")


def descended(X, y, *arguments, **options):
    return lg.LogisticRegression(solver=lg.GradientDescent(*arguments), **options).fit(X, y)


def test_without_standardising_it_is_the_textbook_loop_on_the_raw_columns():
    X, y = numbers()
    coef, path = np.zeros(5), [np.zeros(5)]
    for _ in range(20):
        gradient = (expit(with_ones(X) @ coef) - y) @ with_ones(X) / len(y)
        coef = coef - 0.01 * (gradient + 0.3 * np.append(0, coef[1:]))
        path.append(coef)
    model = descended(X, y, 0.01, 20, alpha=0.3, standardize=False)
    assert_allclose(model.history_.coef[:, 0], path, atol=1e-14)
    assert model.history_.loss[0] == pytest.approx(np.log(2))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_default_rate_never_overshoots_and_arrives(n_classes):
    X, y = numbers(n_classes=n_classes)
    model = descended(X, y, None, 600)
    assert model.converged_
    assert np.diff(model.history_.loss).max() < 1e-14
    assert_allclose(model.coef_, lg.LogisticRegression().fit(X, y).coef_, atol=1e-6)


def test_too_few_steps_are_reported():
    with pytest.warns(lg.ConvergenceWarning, match="3 steps"):
        descended(*numbers(), None, 3)


@pytest.mark.parametrize("rate", [50.0, 1e300])
def test_divergence_names_the_learning_rate(rate):
    with pytest.raises(ValueError, match="diverged: the learning rate"):
        descended(*numbers(), rate, 50, standardize=False)


@pytest.mark.parametrize("arguments", [(0,), (np.nan,), ("fast",), (0.1, 0), (0.1, 2.5)])
def test_bad_settings_are_refused(arguments):
    with pytest.raises(ValueError, match=r"learning_rate|steps"):
        lg.GradientDescent(*arguments)
