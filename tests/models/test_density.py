"""The Gaussian against SciPy's, and Bayes' rule over known Gaussians."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal, norm

import logitry as lg
from samples import numbers

MEAN, COVARIANCE = [1.0, -2.0], [[2.0, 0.9], [0.9, 0.5]]


@pytest.mark.parametrize("x", [170, [150, 170.5], np.arange(6.0).reshape(2, 3), pd.Series([1, 2])])
def test_in_one_dimension_each_number_has_a_density(x):
    found = lg.Gaussian(175, 49).logpdf(x)
    assert np.shape(found) == np.shape(x)
    assert_allclose(found, norm(175, 7).logpdf(x))


@pytest.mark.parametrize("x", [[0.5, -1], [[0.5, -1]], numbers(9, 2)[0]])
def test_in_many_dimensions_each_row_has_one(x):
    found = lg.Gaussian(MEAN, COVARIANCE).pdf(x)
    assert np.shape(found) == np.shape(x)[:-1]
    assert_allclose(found, multivariate_normal(MEAN, COVARIANCE).pdf(x))


@pytest.mark.parametrize("unbiased", [False, True])
def test_the_fit_is_the_weighted_mean_and_covariance(unbiased):
    X, counts = numbers()[0], np.arange(300) % 4
    many, one = (lg.Gaussian.fit(rows, counts, unbiased=unbiased) for rows in (X, list(X[:, 0])))
    assert_allclose(many.mean, np.average(X, axis=0, weights=counts))
    assert_allclose(many.covariance, np.cov(X.T, fweights=counts, ddof=unbiased))
    assert (one.mean, one.covariance) == pytest.approx((many.mean[0], many.covariance[0, 0]))


def test_a_frames_columns_are_matched_by_name():
    frame = pd.DataFrame(numbers()[0], columns=[*"abcd"])
    fitted, turned = lg.Gaussian.fit(frame), frame[[*"dcba"]]
    assert_allclose(fitted.logpdf(turned), fitted.logpdf(frame.to_numpy()))
    assert_allclose(fitted.logpdf(turned.iloc[3]), fitted.logpdf(frame)[3])


def test_samples_have_the_distribution():
    again = lg.Gaussian.fit(lg.Gaussian(MEAN, COVARIANCE).sample(100_000, random_state=0))
    assert_allclose(again.mean, MEAN, atol=0.02)
    assert_allclose(again.covariance, COVARIANCE, atol=0.02)
    assert lg.Gaussian(0, 1).sample(5, random_state=0).shape == (5,)


@pytest.mark.parametrize("covariance", [0, -1, [[1, 2], [2, 1]], [[1, 0], [0.5, 1]], [1], np.nan])
def test_an_impossible_covariance_is_refused(covariance):
    with pytest.raises(lg.InputError, match="covariance"):
        lg.Gaussian(MEAN, covariance)


def test_rows_without_a_density_are_refused_by_column():
    X = numbers()[0]
    with pytest.raises(lg.InputError, match="'x4'"):
        lg.Gaussian.fit(np.column_stack([X, X[:, 0] - X[:, 1]]))


@pytest.mark.parametrize("priors", [[0.3, 0.7], {"man": 0.7, "woman": 0.3}])
def test_known_gaussians_classify_by_bayes_rule(priors, tmp_path):
    known = {"woman": lg.Gaussian(162, 36), "man": lg.Gaussian(175, 49)}
    lg.bayes_classifier(known, priors).save(tmp_path / "model.json")
    model = lg.load(tmp_path / "model.json")
    joint = np.array([0.7 * norm(175, 7).pdf(170), 0.3 * norm(162, 6).pdf(170)])
    assert model.classes_.tolist() == ["man", "woman"]
    assert_allclose(model.predict_proba([[170]]), [joint / joint.sum()])
    assert_allclose(model.covariance_.ravel(), [49, 36])
    with pytest.raises(lg.InputError, match="not rows"):
        model.partial_fit([[170]], ["man"])


def test_a_gap_is_not_met_with_an_option_that_a_gaussian_lacks():
    with pytest.raises(ValueError, match=r"row 2 .* Fill it in, or remove the row"):
        lg.Gaussian.fit([1, 2, np.nan, 4])
