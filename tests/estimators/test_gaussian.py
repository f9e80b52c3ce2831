"""LDA, QDA and naive Bayes against Bayes' rule written out with SciPy, and against their laws."""

import array_api_strict as strict
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn import discriminant_analysis
from sklearn.covariance import oas
from sklearn.utils.estimator_checks import check_estimator

import logitry as lg
from logitry.arrays import to_host
from samples import mixed, numbers

LDA, QDA, NB = lg.LinearDiscriminantAnalysis, lg.QuadraticDiscriminantAnalysis, lg.GaussianNB
every_model = pytest.mark.parametrize("model", [LDA, QDA, NB])
ignore_data_warnings = pytest.mark.filterwarnings("ignore::logitry.errors.DataWarning")


def bayes_rule(X, means, covariances, priors):
    logs = [multivariate_normal(*each).logpdf(X) for each in zip(means, covariances, strict=True)]
    return softmax(np.transpose(logs) + np.log(priors), axis=1)


def textbook(model, X, y, *, priors=None, unbiased=False, shrinkage=0.0):
    groups = [X[y == label] for label in np.unique(y)]
    sizes = np.array([len(rows) for rows in groups])
    covariances = np.stack([np.cov(rows.T, ddof=unbiased) for rows in groups])
    if model is LDA:
        covariances[:] = np.average(covariances, axis=0, weights=sizes - unbiased)
    covariances *= np.where(np.eye(X.shape[1]), 1, 0 if model is NB else 1 - shrinkage)
    means = [rows.mean(axis=0) for rows in groups]
    return bayes_rule(X, means, covariances, priors or sizes / len(X)), covariances


def covariances_of(fitted):
    if isinstance(fitted, NB):
        return np.stack([np.diag(row) for row in fitted.var_])
    return np.broadcast_to(fitted.covariance_, (*fitted.means_.shape, fitted.n_features_in_))


@every_model
@pytest.mark.parametrize("options", [{}, {"unbiased": True}, {"priors": [0.7, 0.1, 0.2]}])
def test_probabilities_are_those_of_bayes_rule(model, options):
    X, y = numbers(n_classes=3)
    fitted, (expected, covariances) = model(**options).fit(X, y), textbook(model, X, y, **options)
    assert_allclose(fitted.predict_proba(X), expected, atol=1e-11)
    assert_allclose(covariances_of(fitted), covariances, rtol=1e-11)


@pytest.mark.parametrize("model", [LDA, QDA])
@pytest.mark.parametrize("shrinkage", [0.3, 1.0])
def test_shrinkage_scales_the_correlations(model, shrinkage):
    X, y = numbers()
    fitted = model(shrinkage=shrinkage).fit(X, y)
    expected, covariances = textbook(model, X, y, shrinkage=shrinkage)
    assert_allclose(fitted.predict_proba(X), expected, atol=1e-11)
    assert_allclose(covariances_of(fitted), covariances, rtol=1e-11)


@pytest.mark.parametrize("n_columns", [5, 30, 90])
def test_automatic_shrinkage_is_oas_whatever_the_units(n_columns):
    X, y = numbers(40, n_columns, 3)
    residuals = X - np.stack([X[y == k].mean(axis=0) for k in range(3)])[y]
    best = oas(residuals / residuals.std(axis=0), assume_centered=True)[1] * 41 / (41 - 3)
    units = np.logspace(-8, 8, n_columns)
    fitted = LDA(shrinkage="auto" if n_columns == 5 else None).fit(X * units, y)
    assert_allclose(fitted.shrinkage_, best)
    expected, _ = textbook(LDA, X, y, shrinkage=best)
    assert_allclose(fitted.predict_proba(X * units), expected, atol=1e-9)


def test_wide_lda_keeps_neither_a_square_matrix_nor_its_rows():
    X, y = numbers(30, 100_000)
    fitted = LDA().fit(X, y)
    factor, residuals = fitted.model_.moments.scatter, X - fitted.means_[y]
    assert factor.shape == (28, 100_000)
    assert not np.isin(factor[:, 0].round(9), residuals[:, 0].round(9)).any()
    assert_array_equal(fitted.predict(X), y)
    with pytest.raises(lg.InputError, match="GB of memory"):
        LDA(shrinkage=0).fit(X, y)
    with pytest.raises(lg.InputError, match="GB of memory"):
        QDA().fit(X, y)


INPUTS = {
    "float32": lambda X: X.astype(np.float32),
    "sparse": csr_array,
    "frame": lambda X: pd.DataFrame(X).add_prefix("c"),
    "dask": lambda X: da.from_array(X, (70, -1)),
    "device": lambda X: strict.asarray(X, device=strict.Device("device1")),
}


@every_model
@pytest.mark.parametrize("convert", INPUTS.values(), ids=INPUTS)
def test_every_input_gives_one_answer(model, convert):
    X, y = numbers(n_classes=3)
    X = X.astype(np.float32).astype(float)
    found = model().fit(convert(X), y).predict_proba(convert(X))
    found = found.compute() if isinstance(found, da.Array) else to_host(found)
    assert_allclose(found, textbook(model, X, y)[0], atol=1e-10)


@every_model
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("n_classes", [2, 3])
def test_large_inputs_agree_with_small_ones(model, order, n_classes):
    X, y = numbers(500, 21, n_classes)
    X[:, 0] = 1.7e9 + 1e5 * X[:, 0]
    large = np.asarray(np.tile(X, (101, 1)), order=order)
    found = model().fit(large, np.tile(y, 101)).predict_proba(large)
    assert_allclose(found, np.tile(model().fit(X, y).predict_proba(X), (101, 1)), atol=1e-9)


@every_model
def test_categories_act_as_their_dummies(model):
    frame = pd.DataFrame(mixed(classes=[*"abc"]))
    dummies = pd.get_dummies(frame.drop(columns="outcome"), drop_first=True).to_numpy(float)
    dummies[:, :2] /= 1e4
    expected, _ = textbook(model, dummies, frame.outcome.to_numpy())
    assert_allclose(model().fit(frame, "outcome").predict_proba(frame), expected, atol=1e-9)


@every_model
def test_an_unseen_level_gets_the_mean_of_the_levels_logits(model):
    frame = pd.DataFrame(mixed(classes=[*"abc"]))
    fitted, shares = model().fit(frame, "outcome"), frame.region.value_counts(normalize=True)
    each = [w * fitted.decision_function(frame.assign(region=name)) for name, w in shares.items()]
    with pytest.warns(lg.DataWarning, match="south"):
        assert_allclose(fitted.decision_function(frame.assign(region="south")), sum(each))


@every_model
def test_small_weights_count_as_the_rows_that_they_are(model):
    X, y = numbers()
    weighted = model(unbiased=True).fit(X, y, np.full(len(X), 1e-4))
    assert_allclose(weighted.predict_proba(X), model(unbiased=True).fit(X, y).predict_proba(X))


@pytest.mark.parametrize("model", [LDA, QDA])
@pytest.mark.parametrize("seed", range(5))
def test_a_difference_of_close_columns_is_aliased(model, seed):
    X, y = numbers(seed=seed)
    X[:, 1] = X[:, 0] + 1e-3 * X[:, 1]
    fitted = model().fit(wider := np.column_stack([X, X[:, 1] - X[:, 0], 0 * y + 7.3]), y)
    assert fitted.aliased_ == ["x4", "x5"]
    assert_allclose(fitted.predict_proba(wider), model().fit(X, y).predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("model", [LDA, QDA])
def test_a_nested_category_is_aliased_under_many_uneven_weights(model):
    rng = np.random.default_rng(0)
    town = rng.integers(0, 12, 100_000)
    frame = pd.DataFrame({"town": town, "county": town // 4, "height": town**1.5})
    fitted = model(categorical=["town", "county"])
    fitted.fit(frame, rng.integers(0, 2, len(town)), rng.choice([0.1, 1 / 3], len(town)))
    assert fitted.aliased_ == ["county[1]", "county[2]", "height"]


@every_model
def test_a_direction_that_varies_only_between_classes_decides_only_between_those(model):
    X, y = numbers(n_classes=3)
    leak = 0.1 * (y == 2) + (0 if model is NB else X[:, 0])
    with pytest.warns(lg.DataWarning, match="'x4'.*leaked"):
        fitted = model().fit(wider := np.column_stack([X, leak]), y)
    found, plain = fitted.predict_proba(wider), textbook(model, X, y)[0][y < 2, :2]
    assert_array_equal(found[:, 2], y == 2)
    assert_allclose(found[y < 2, :2], plain / plain.sum(axis=1, keepdims=True), atol=1e-5)


@pytest.mark.parametrize(("model", "rows"), [(QDA, 4), (NB, 1)])
def test_a_singular_class_borrows_from_the_pooled_covariance(model, rows):
    X, y = numbers()
    X[y == 1, 2] = 0.3
    with pytest.warns(lg.DataWarning, match=r"class \(?1\b.*borrowed"):
        fitted = model().fit(X, y)
    expected, size = np.stack([np.cov(X[y == k].T, ddof=0) for k in (0, 1)]), y.sum()
    pooled = np.average(expected, axis=0, weights=np.bincount(y))
    where = np.s_[1] if model is QDA else np.s_[1, 2, 2]
    expected[where] = ((size * expected + rows * pooled) / (size + rows))[where]
    expected *= np.eye(4) if model is NB else 1
    assert_allclose(covariances_of(fitted), expected, atol=1e-12)
    chances = bayes_rule(X, fitted.means_, expected, fitted.priors_)
    assert_allclose(fitted.predict_proba(X), chances, atol=1e-12)


@every_model
@ignore_data_warnings
@pytest.mark.parametrize("unbiased", [False, True])
@pytest.mark.parametrize("y", [[0, 1], [0, 0, 1], [0, 0, 0, 0, 1, 2]])
def test_classes_of_one_row_are_fitted(model, unbiased, y):
    X = np.random.default_rng(0).normal(size=(len(y), 3)) + 9 * np.array(y)[:, None]
    assert_array_equal(model(unbiased=unbiased).fit(X, y).predict(X), y)


@every_model
def test_constant_columns_alone_give_the_priors(model):
    for X in (np.full((4, 2), 7.3), pd.DataFrame({"level": ["only"] * 4})):
        assert_allclose(model().fit(X, [0, 0, 0, 1]).predict_proba(X[:1]), [[0.75, 0.25]])


def test_transform_gives_fishers_discriminants():
    X, y = numbers(n_classes=4)
    ours = LDA(n_components=2, unbiased=True).fit(X, y)
    theirs = discriminant_analysis.LinearDiscriminantAnalysis(n_components=2).fit(X, y)
    found, expected = ours.transform(X), theirs.transform(X)
    assert_allclose(np.abs(np.corrcoef(found.T, expected.T)[:2, 2:]), np.eye(2), atol=1e-9)
    assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)
    assert_allclose(ours.scalings_.T @ ours.covariance_ @ ours.scalings_, np.eye(2), atol=1e-12)
    assert_allclose(found.mean(axis=0), 0, atol=1e-12)


@pytest.mark.parametrize("classes", [[0, 1], [0, 1, 2]])
def test_to_logistic_keeps_the_probabilities(classes):
    frame = pd.DataFrame(mixed(classes=classes))
    lda = LDA().fit(frame, "outcome")
    logistic = lda.to_logistic()
    assert type(logistic) is lg.LogisticRegression
    assert_allclose(logistic.predict_proba(frame), lda.predict_proba(frame), rtol=1e-14)


@every_model
def test_a_saved_model_is_the_same_model(model, tmp_path):
    frame = pd.DataFrame(mixed())
    fitted = model(priors={"yes": 0.2, "no": 0.8}, unbiased=True).fit(frame, "outcome")
    fitted.save(tmp_path / "model.json")
    loaded = lg.load(tmp_path / "model.json")
    assert (type(loaded), loaded.priors, loaded.unbiased) == (model, (0.8, 0.2), True)
    assert_array_equal(loaded.predict_proba(frame), fitted.predict_proba(frame))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"priors": [0.5, 0.6]}, "add up to 1"),
        ({"priors": [1, 0]}, "positive"),
        ({"priors": [1.0]}, "one number to each"),
        ({"priors": {0: 0.5, 2: 0.5}}, "one to each"),
        ({"shrinkage": 2}, "from 0 to 1"),
        ({"shrinkage": "oas"}, "from 0 to 1"),
        ({"n_components": 2}, "at most 1"),
    ],
)
def test_a_bad_option_is_refused(options, message):
    with pytest.raises(lg.InputError, match=message):
        LDA(**options).fit(*numbers())


@every_model
@pytest.mark.parametrize(("unit", "word"), [(1e200, "large"), (1e-200, "small")])
def test_values_that_cannot_be_squared_are_refused(model, unit, word):
    X, y = numbers()
    with pytest.raises(lg.InputError, match=f"'x1' are too {word}"):
        model().fit(X * [1, unit, 1, 1], y)


@every_model
@ignore_data_warnings
def test_scikit_learns_checks_pass(model):
    results = check_estimator(model(), on_skip=None)
    assert {result["status"] for result in results} <= {"passed", "skipped"}
