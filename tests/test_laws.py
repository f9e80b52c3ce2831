"""The claims of docs/theory.md."""

import runpy

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import bernoulli

import logitry as lg
from samples import ROOT, numbers

FIGURES = ROOT / "docs" / "figures"


def gap_between_lda_and_logistic(n_rows, second_covariance, second_prior):
    """The distance between their coefficients, relative to the length of LDA's."""
    n_second = int(n_rows * second_prior)
    first = lg.Gaussian([0, 0], [[1, 0.5], [0.5, 1]]).sample(n_rows - n_second, random_state=1)
    second = lg.Gaussian([1.5, -0.5], second_covariance).sample(n_second, random_state=2)
    X, y = np.vstack([first, second]), np.arange(n_rows) >= len(first)
    lda, logistic = lg.LinearDiscriminantAnalysis().fit(X, y), lg.LogisticRegression().fit(X, y)
    return np.linalg.norm(lda.coef_ - logistic.coef_) / np.linalg.norm(lda.coef_)


def test_lda_and_logistic_regression_converge_under_equal_covariances():
    few, many = (gap_between_lda_and_logistic(n, [[1, 0.5], [0.5, 1]], 0.2) for n in (200, 200_000))
    assert many < min(0.005, few / 5)


def test_they_differ_under_unequal_covariances_and_priors():
    assert gap_between_lda_and_logistic(200_000, [[4, -1], [-1, 2]], 0.2) > 0.1


def test_mean_cross_entropy_is_the_negative_log_likelihood_over_n():
    X, y = numbers()
    p = lg.LogisticRegression().fit(X, y).predict_proba(X)[:, 1]
    assert_allclose(lg.metrics.log_loss(y, p), -bernoulli(p).logpmf(y).sum() / len(y))


@pytest.mark.filterwarnings("ignore::logitry.errors.ConvergenceWarning")
def test_z_scoring_cuts_the_steps_of_gradient_descent():
    X, y = numbers(n_columns=2)
    X = lg.StandardScaler().fit_transform(X) * [1, 3] + [2, 5]
    best = lg.metrics.log_loss(y, lg.LogisticRegression().fit(X, y).predict_proba(X))

    def steps(columns):
        model = lg.LogisticRegression(standardize=False, solver=lg.GradientDescent(steps=2000))
        return np.count_nonzero(model.fit(columns, y).history_.loss > best + 1e-4)

    raw, min_max = steps(X), steps(lg.MinMaxScaler().fit_transform(X))
    assert 10 * steps(lg.StandardScaler().fit_transform(X)) < min(raw, min_max)


def test_the_example_draws_the_figures_that_the_page_shows(tmp_path):
    runpy.run_path(ROOT / "examples" / "figures.py")["main"](tmp_path)
    drawn, shown = (sorted(p.name for p in at.glob("*.png")) for at in (tmp_path, FIGURES))
    assert drawn == shown
