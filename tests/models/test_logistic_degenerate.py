"""Separation and aliasing are found and named, at every size."""

import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from references import by_class, is_separated, newton_step
from sklearn.datasets import load_iris

import logitry as lg
from samples import draw_labels, numbers


def fit_quietly(X, y, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lg.SeparationWarning)
        return lg.LogisticRegression(**options).fit(X, y)


def borderline(seed):
    """Small tables of flags, counts and skewed numbers, about half of which are separated."""
    rng = np.random.default_rng(seed)
    n_rows, n_columns, n_classes = rng.integers(12, 90), rng.integers(1, 7), rng.integers(2, 5)
    X = rng.normal(size=(n_rows, n_columns))
    for column in X.T:
        column[:] = [column, column > 1, np.round(column), np.exp(2 * column)][rng.integers(4)]
    y = draw_labels(X @ rng.normal(size=(n_columns, n_classes)) * rng.uniform(0, 2), rng)
    y[:2] = 0, 1
    return X * 10.0 ** rng.integers(-4, 5, n_columns), np.unique(y, return_inverse=True)[1]


def test_separation_is_what_linear_programming_finds():
    verdicts = []
    for seed in range(150):
        X, y = borderline(seed)
        model = fit_quietly(X, y)
        verdicts.append(bool(model.separating_))
        assert verdicts[-1] == is_separated(X, y), seed
        assert model.converged_, seed
    assert 30 < sum(verdicts) < 120


@pytest.mark.parametrize("n_rows", [200, 100_000])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_only_the_flag_gets_the_prior(n_rows, n_classes):
    X, y = numbers(n_rows, 3, n_classes)
    flag = np.isin(np.arange(n_rows), np.flatnonzero(y == 1)[:3])
    X = np.column_stack([X, 10.0 * flag])
    with pytest.warns(
        lg.SeparationWarning, match="'x3' separates.*no row with x3 > 0 is of class 0"
    ):
        model = lg.LogisticRegression().fit(X, y)
    variance = 2.5**2 / (1 if n_classes == 2 else 2)
    ridge = np.array([0, 0, 0, 10**2 / variance / n_rows])
    assert model.separating_ == ["x3"]
    assert newton_step(by_class(model), X, y, ridge)[0] < 1e-10


@pytest.mark.parametrize("n_rows", [300, 100_000])
def test_two_columns_that_separate_only_together(n_rows):
    X, y = numbers(n_rows, 3)
    X[:, 1] = X[:, 2]
    X[np.flatnonzero(y)[: n_rows // 10], 1] += 1.0
    assert fit_quietly(X, y).separating_ == ["x1", "x2"]


@pytest.mark.parametrize("n_rows", [100, 60_000])
def test_complete_separation_pins_down_no_coefficient(n_rows):
    X, _ = numbers(n_rows, 3)
    y = (X - X.mean(axis=0)) @ (1 / X.std(axis=0)) > 0
    model = fit_quietly(X, y)
    assert model.separating_ == ["x0", "x1", "x2"]
    assert model.score(X, y) > 0.97


def test_the_level_and_the_class_are_named():
    frame = pd.DataFrame({"ward": list("aaabbbccc") * 3, "died": list("ynnyynnnn") * 3})
    with pytest.warns(
        lg.SeparationWarning, match=r"no row with ward\[c\] is of class 'y'.*firth=True"
    ):
        lg.LogisticRegression().fit(frame, "died")
    with pytest.raises(lg.SeparationError, match=r"ward\[c\]"):
        lg.LogisticRegression(0).fit(frame, "died")


def test_a_pure_reference_level_takes_all_its_dummies_with_it():
    X, y = numbers(600, 1)
    ward = np.where(np.arange(600) % 2, "b", "c")
    ward[np.flatnonzero(y)[:5]] = "a"
    model = fit_quietly(pd.DataFrame({"age": X[:, 0], "ward": ward}), y)
    assert model.separating_ == ["ward[b]", "ward[c]"]


def test_iris_names_setosa():
    iris = load_iris()
    with pytest.warns(lg.SeparationWarning, match="setosa"):
        lg.LogisticRegression().fit(iris.data, iris.target_names[iris.target])


def test_more_columns_than_rows():
    with pytest.warns(lg.SeparationWarning, match="80 terms .* only 20 rows"):
        model = lg.LogisticRegression().fit(*numbers(20, 80))
    assert np.all(model.coef_ != 0)


@pytest.mark.parametrize("outlier", [1e3, 1e6, 1e7])
def test_an_outlier_is_not_separation(outlier):
    X, y = numbers()
    slope = lg.LogisticRegression().fit(X, y).coef_
    row = np.flatnonzero(y == (slope[0, 0] > 0))[0]
    X[row, 0] = outlier * X[:, 0].std()
    rest = lg.LogisticRegression().fit(np.delete(X, row, axis=0), np.delete(y, row))
    assert_allclose(lg.LogisticRegression().fit(X, y).coef_, rest.coef_, rtol=1e-5)


@pytest.mark.parametrize("n_rows", [300, 100_000])
def test_the_later_of_dependent_columns_is_aliased(n_rows):
    X, y = numbers(n_rows, 3)
    a, b, c = X.T
    wider = np.column_stack([a, np.full(n_rows, 0.1), b, 1e6 * (a - 3 * b) + 5, c, -c])
    model = lg.LogisticRegression().fit(wider, y)
    assert model.aliased_ == ["x1", "x3", "x5"]
    assert not model.coef_[0, 1::2].any()
    assert_allclose(model.coef_[:, ::2], lg.LogisticRegression().fit(X, y).coef_, rtol=1e-4)
    assert lg.LogisticRegression(0.1).fit(wider, y).aliased_ == model.aliased_


@pytest.mark.parametrize("n_rows", [300, 100_000])
@pytest.mark.parametrize(("leftover", "is_aliased"), [(1e-8, True), (1e-6, False)])
def test_the_bound_is_1e_7_of_the_norm(n_rows, leftover, is_aliased):
    X, y = numbers(n_rows, 3)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    near = np.column_stack([X[:, :2], X[:, 0] + leftover * X[:, 2]])
    model = lg.LogisticRegression().fit(near, y)
    assert bool(model.aliased_) == is_aliased
    same = X[:, :2] if is_aliased else X
    expected = lg.LogisticRegression().fit(same, y).predict_proba(same)
    assert_allclose(model.predict_proba(near), expected, atol=1e-4)


def test_columns_that_differ_in_rows_outside_the_sample_are_not_aliased():
    X, y = numbers(100_000, 3)
    X[:, 2] = X[:, 1]
    X[[*np.flatnonzero(y)[:2], *np.flatnonzero(1 - y)[:2]], 2] += X[:, 1].std()
    model = lg.LogisticRegression().fit(X, y)
    assert not model.aliased_
    assert newton_step(by_class(model), X, y)[0] < 1e-9


def test_a_cubic_in_the_year_is_fitted():
    rng = np.random.default_rng(0)
    year = rng.integers(1990, 2021, 2000).astype(float)
    y = rng.random(2000) < 0.5 + 0.4 * np.sin(year / 4)
    raw, centred = (np.vander(values, 4)[:, 2::-1] for values in (year, year - 2005))
    expected = lg.LogisticRegression().fit(centred, y).predict_proba(centred)
    assert_allclose(lg.LogisticRegression().fit(raw, y).predict_proba(raw), expected, atol=1e-6)


def many_levels(n_levels=4200, rows_to_a_level=12):
    rng = np.random.default_rng(0)
    zone = np.repeat(np.arange(n_levels), rows_to_a_level)
    y = (rng.random(len(zone)) < 0.5).astype(int)
    y[::rows_to_a_level], y[1::rows_to_a_level] = 0, 1
    return zone, y


def test_too_many_terms_for_a_hessian_still_names_the_pure_level_and_the_twin():
    zone, y = many_levels()
    y[zone == 7] = 1
    dummies = sp.eye_array(zone.max() + 1, format="csr")[zone][:, 1:]
    model = fit_quietly(sp.hstack([dummies, dummies[:, [20]] + dummies[:, [30]]]), y)
    assert (model.separating_, model.aliased_) == (["x6"], ["x4199"])
    rates = np.bincount(zone, y) / np.bincount(zone)
    expected = np.log(rates[8:] / (1 - rates[8:]))
    assert_allclose(model.coef_[0, 7:-1] + model.intercept_, expected, atol=1e-4)


def test_too_many_terms_for_a_hessian_with_nested_categories():
    zone, y = many_levels()
    frame = pd.DataFrame({"zone": zone, "state": zone % 6})
    model = lg.LogisticRegression(categorical=["zone", "state"]).fit(frame, y)
    assert model.aliased_ == [f"state[{state}]" for state in range(1, 6)]


@pytest.mark.parametrize("seed", range(12))
def test_an_aliased_column_is_found_beside_one_that_is_nearly_so(seed):
    x, y = numbers(n_columns=3, seed=seed)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    columns = x[:, 0], x[:, 1], 3 * x[:, 0] - x[:, 1], x[:, 0] + 3e-6 * x[:, 2]
    assert lg.LogisticRegression().fit(np.column_stack(columns), y).aliased_ == ["x2"]
