import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn.datasets import load_iris
from sklearn.model_selection import StratifiedKFold, cross_validate

import logitry as lg
from logitry.selection import assumptions
from logitry.selection.assumptions import check_assumptions
from logitry.tables import table
from logitry.tables.dataset import prepare
from logitry.tables.records import Roles
from logitry.tables.schema import ColumnOptions
from samples import mixed, numbers


def gaussians(n_rows=2000, spread=1.0, n_columns=3):
    rng = np.random.default_rng(0)
    y, z = np.arange(n_rows) % 2, rng.normal(size=(n_rows, n_columns))
    z += 0.7 * rng.normal(size=(n_rows, 1))
    return z * np.where(y, spread, 1)[:, None] + y[:, None], y


def checked(X, y, sample_weight=None, **options):
    return check_assumptions(prepare(X, Roles(y, sample_weight), ColumnOptions(**options)))


def test_each_model_scores_as_it_does_alone():
    (X, y), cv = numbers(), StratifiedKFold(4)
    found = lg.compare(X, y, cv=cv)
    models = {
        "logistic": lg.LogisticRegression(),
        "lda": lg.LinearDiscriminantAnalysis(),
        "qda": lg.QuadraticDiscriminantAnalysis(),
        "naive-bayes": lg.GaussianNB(),
    }
    losses = {}
    for kind, model in models.items():
        scores = cross_validate(model, X, y, cv=cv, scoring=["neg_log_loss", "accuracy"])
        own = losses[kind] = -scores["test_neg_log_loss"]
        result, gaps = found.results[kind], own - losses["logistic"]
        assert_allclose([result.log_loss, result.se], [own.mean(), stats.sem(own)])
        assert_allclose([result.gap, result.gap_se], [gaps.mean(), stats.sem(gaps)], atol=1e-9)
        assert_allclose(result.accuracy, scores["test_accuracy"].mean())
    for kind in ("logistic", "lda"):
        assert_allclose(getattr(found.coefficients, kind)[:, 1:], models[kind].fit(X, y).coef_)


def test_gaussians_with_one_covariance():
    found = lg.compare(*gaussians())
    assert found.advice.startswith("Use logistic regression or LDA")
    assert found.coefficients.cosine > 0.999
    assert str(found).endswith(found.advice)


def test_unequal_covariances_call_for_qda():
    found = lg.compare(*gaussians(spread=2))
    assert found.advice.startswith("Use QDA: the classes differ in covariance")
    assert (found.assumptions.are_normal, found.assumptions.share_covariance) == (True, False)


def test_skewed_columns_call_for_logistic_regression():
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(3000, 2))
    found = lg.compare(X, X @ [2, -1] + rng.logistic(size=3000) > 1)
    assert (found.best, found.assumptions.are_normal) == ("logistic", False)


def test_more_columns_than_rows():
    with pytest.warns(lg.SeparationWarning):
        found = lg.compare(*gaussians(30, n_columns=200))
    assert list(found.skipped) == ["qda"]
    assert found.assumptions.share_covariance is None
    assert len(str(found).splitlines()) < 40


def test_names_stay_text():
    columns = mixed(classes=("<b>", "\x1b[2J", "是"))
    found = lg.compare(pd.DataFrame(columns).rename(columns={"age": "<i>"}), "outcome")
    assert (found.assumptions.n_tested, found.assumptions.n_discrete) == (2, 3)
    assert "\x1b" not in str(found)
    assert "&lt;i&gt;" in found._repr_html_()
    assert "<b>" not in found._repr_html_()


def test_box_m_on_iris_is_the_published_one():
    box = checked(*load_iris(return_X_y=True)).box_m
    assert (round(box.chi_square, 2), box.degrees) == (140.94, 20)


def test_normality_is_scipys_test():
    X, y = load_iris(return_X_y=True)
    for k, found in enumerate(checked(X, y).normality):
        x = X[y == k, int(found.term[1:])]
        expected = stats.skew(x), stats.kurtosis(x), min(12 * stats.normaltest(x).pvalue, 1)
        assert_allclose([found.skewness, found.kurtosis, found.p_value], expected)


def test_a_tiny_departure_is_significant_but_harmless():
    found = checked(*gaussians(100_000, spread=1.03))
    assert found.box_m.p_value < 1e-6
    assert found.box_m.ratio == pytest.approx(1.03, abs=0.01)
    assert found.share_covariance


def test_chance_alone_gives_no_effect():
    assert checked(*gaussians(200, n_columns=60)).box_m.ratio < 1.2


def test_units_copies_layout_and_counts_change_nothing():
    X, y = gaussians(200, spread=2)
    counts = np.arange(200) % 3
    expected = checked(X.repeat(counts, axis=0), y.repeat(counts)).box_m.m
    for same in (X * [1e-8, 1, 1e8] + [0, 1e6, 0], np.c_[X, X, 0 * y], sparse.csr_array(X)):
        assert checked(same, y, counts, weights="counts").box_m.m == pytest.approx(expected)


def test_large_classes_are_sampled_alike_however_they_are_cut(monkeypatch):
    monkeypatch.setattr(assumptions, "_SAMPLE_CELLS", 1800)
    found = checked(*gaussians())
    monkeypatch.setattr(table, "_MOST_ROWS", 300)
    assert 500 < found.n_rows < 700
    assert checked(*gaussians()) == found


def test_a_class_that_does_not_vary():
    X, y = gaussians(200)
    X[y == 1, 0] = 3
    found = checked(X, y)
    assert (found.box_m.m, found.box_m.label, found.share_covariance) == (np.inf, 1, False)
