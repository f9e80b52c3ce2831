"""No figure that is not valid is given, and the table says why."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import logitry as lg
from logitry.models.decision import Decision
from samples import mixed, numbers

pytestmark = pytest.mark.filterwarnings("ignore::logitry.errors.LogitryWarning")


def words(table):
    return " ".join(table.notes)


def gappy():
    X, y = numbers()
    X[::9, 0] = np.nan
    return X, y


@pytest.mark.parametrize(
    ("model", "rows", "reason"),
    [
        (lg.LogisticRegression(0.01), numbers, "penalty"),
        (lg.LogisticRegression(0.01, l1_ratio=1), numbers, "penalty"),
        (lg.LogisticRegressionCV(5, cv=2), numbers, "penalty"),
        (lg.LogisticRegression(missing="impute"), gappy, 'missing="drop"'),
        (lg.LogisticRegression(max_iter=1), numbers, "did not converge"),
        (lg.LogisticRegression(solver=lg.GradientDescent(steps=2)), numbers, "did not converge"),
        (lg.LogisticRegression(solver=lg.GradientDescent(steps=2), tol=0.5), numbers, "short of"),
        (lg.LogisticRegression(firth=True, class_weight="balanced"), numbers, "Firth's"),
        (lg.LinearDiscriminantAnalysis(), numbers, "maximum likelihood"),
    ],
)
def test_all_uncertainty_is_withheld(model, rows, reason):
    X, y = rows()
    model = model.fit(X, y)
    model = model.to_logistic() if hasattr(model, "to_logistic") else model
    summary, effects = model.summary(X, y), model.marginal_effects(X, y)
    assert_allclose(summary.coef[1:], model.coef_[0])
    assert np.isfinite([*effects.effect, summary.deviance, *model.vif(X, y).vif]).all()
    assert np.isnan([summary.se, summary.z, summary.lower, summary.upper]).all()
    assert (summary.null_test, "std. error" in str(summary)) == (None, False)
    for table in (summary, effects, model.term_tests(X, y)):
        assert np.isnan(table.p).all()
        assert reason in words(table)
    for use in (lambda: model.contrast("x0"), lambda: model.predict_interval(X)):
        with pytest.raises(ValueError, match=r"no valid standard errors|Call `summary`"):
            use()


def test_descent_that_reaches_the_optimum_keeps_its_inference():
    X, y = numbers()
    descended = lg.LogisticRegression(solver=lg.GradientDescent()).fit(X, y).summary(X, y)
    assert_allclose(descended.se, lg.LogisticRegression().fit(X, y).summary(X, y).se, rtol=1e-6)


def test_too_many_coefficients_get_no_covariance(monkeypatch):
    monkeypatch.setattr("logitry.inference.validity.MOST_DENSE", 4)
    X, y = numbers()
    assert "up to 4 coefficients" in words(lg.LogisticRegression().fit(X, y).summary(X, y))


@pytest.mark.parametrize("options", [{}, {"robust": True}, {"cluster": np.arange(300) % 40}])
@pytest.mark.parametrize(
    ("level", "withheld"),
    [
        ("zeta", {"region[zeta]"}),
        ("alpha", {"intercept", "region[east]", "region[north]", "region[west]"}),
    ],
)
def test_only_what_a_separating_level_touches_is_withheld(level, withheld, options):
    frame = pd.DataFrame(mixed())
    frame.loc[0, "region"] = level
    model = lg.LogisticRegression().fit(frame, "outcome")
    summary = model.summary(frame, **options)
    assert set(np.array(summary.terms)[np.isnan(summary.p)]) == withheld
    assert np.isnan([summary.aic, summary.null_test.p]).all()
    assert "weak prior" in words(summary)
    assert model.term_tests(frame, **options).remark == ["", "", "separating", ""]
    assert np.isnan(model.contrast(sorted(withheld)[-1], "age").p).tolist() == [True, False]
    assert np.isnan(model.predict_interval(frame[:2]).lower).tolist() == [True, level == "alpha"]
    effects = model.marginal_effects(frame, **options)
    assert set(np.array(effects.term)[np.isnan(effects.p)]) == withheld - {"intercept"}


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("options", [{"interval": "profile"}, {"cluster": np.arange(12) % 4}])
def test_wide_data_get_no_p_value(n_classes, options):
    X, y = numbers(12, 30, n_classes)
    assert np.isnan(lg.LogisticRegression().fit(X, y).summary(X, y, **options).p).all()


@pytest.mark.parametrize("firth", [False, True])
def test_aliased_terms_leave_the_others_alone(firth):
    X, y = numbers()
    wider = np.column_stack([X, X[:, 0] - X[:, 1], np.full(300, 7.0)])
    model = lg.LogisticRegression(firth=firth)
    expected, found = model.fit(X, y).summary(X, y), model.fit(wider, y).summary(wider, y)
    assert_allclose(found.lower, [*expected.lower, np.nan, np.nan], rtol=1e-6)
    assert_allclose([found.aic, found.null_test.p], [expected.aic, expected.null_test.p], rtol=1e-5)
    for table in (found, model.term_tests(wider, y), model.vif(wider, y)):
        assert table.remarks[-3:] == ["", "aliased", "aliased"]


@pytest.mark.parametrize("classes", ["ab", "abc"])
@pytest.mark.parametrize("n_clusters", [6, 30])
@pytest.mark.parametrize("level", ["alpha", "zeta"])
def test_a_level_with_one_subject_gets_no_clustered_error(level, n_clusters, classes):
    frame, subject = pd.DataFrame(mixed(900, [*classes])), np.arange(900) % n_clusters
    frame.loc[subject == 3, "region"] = level
    model = lg.LogisticRegression().fit(frame, "outcome")
    found = model.summary(frame, cluster=subject)
    lone = {
        term
        for term, why in zip(found.labels["term"], found.remarks, strict=True)
        if why == "one cluster"
    }
    regions = {term for term in found.terms if term.startswith("region")}
    assert not model.separating_
    assert lone - {"intercept"} == (regions if level == "alpha" else {"region[zeta]"})
    assert np.isnan(model.term_tests(frame, cluster=subject).p).tolist() == [0, 0, 1, 0]


def test_few_clusters_warn_and_limit_the_tests():
    X, y = numbers()
    with pytest.warns(lg.DataWarning, match="only 4 clusters"):
        found = lg.LogisticRegression().fit(X, y).summary(X, y, cluster=np.arange(300) % 4)
    assert found.null_test.remark == "too few clusters"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: (X[1:], y[1:]), "it used 300 rows, and these are 299"),
        (lambda X, y: (X, 1 - y), "classes have other sizes"),
        (lambda X, y: (X, y[::-1]), "labels or the offset"),
        (lambda X, y: (X, y, None, X[:, 0]), "labels or the offset"),
        (lambda X, y: (X + 1e-4 * np.eye(4)[1], y), "'x1' has another mean"),
        (lambda X, y: (X, y, np.full(300, 2.0)), "weights differ"),
    ],
)
def test_other_rows_are_refused(change, message):
    X, y = numbers()
    model = lg.LogisticRegression().fit(X, y)
    with pytest.raises(ValueError, match=message):
        model.summary(*change(X, y))
    assert_allclose(model.summary(X[::-1], y[::-1]).se, model.summary(X, y).se)


def test_dropped_rows_may_be_given_or_not():
    X, y = gappy()
    model, whole = lg.LogisticRegression(missing="drop").fit(X, y), ~np.isnan(X[:, 0])
    clusters = np.where(whole, np.arange(300) % 40, np.nan)
    expected = model.summary(X[whole], y[whole], cluster=clusters[whole])
    assert_allclose(model.summary(X, y, cluster=clusters).se, expected.se)


@pytest.mark.parametrize(
    ("weights", "options", "message"),
    [
        (np.arange(300.0), {}, "say what the weights are"),
        (np.arange(300.0), {"weights": "frequency"}, "The choices are"),
        (np.arange(300.0), {"weights": "sampling", "interval": "profile"}, "trust the likelihood"),
        (None, {"weights": "counts"}, "there is none"),
        (None, {"level": 95}, "between 0 and 1"),
        (None, {"interval": "exact"}, "The choices are"),
        (None, {"cluster": np.zeros(300)}, "one cluster"),
        (None, {"cluster": [None, *range(299)]}, "no value at row 0"),
        (None, {"cluster": [1, 2]}, "has 2 values"),
    ],
)
def test_a_mistake_is_named(weights, options, message):
    X, y = numbers()
    model = lg.LogisticRegression().fit(X, y, weights)
    with pytest.raises(ValueError, match=message):
        model.summary(X, y, weights, **options)


def test_a_base_rate_moves_predictions_but_not_the_summary():
    X, y = numbers()
    model = lg.LogisticRegression().fit(X, y)
    before = model.summary(X, y)
    model.model_ = replace(model.model_, decision=Decision(shift=(-2.0,)))
    after, chances = model.summary(X, y), model.predict_proba(X)
    assert_allclose(after.lower, before.lower)
    assert "base rates" in words(after)
    assert_allclose(model.predict_interval(X).probability, chances[:, 1])
    assert_allclose(model.marginal_effects(X, y).effect, model.coef_[0] * chances.prod(1).mean())


def test_the_covariance_is_saved_and_checked_but_does_not_outlive_its_fit(tmp_path):
    (X, y), path = numbers(n_classes=3), tmp_path / "model.json"
    model = lg.LogisticRegression().fit(X, y)
    model.summary(X, y, cluster=np.arange(300) % 40)
    model.save(path)
    assert_allclose(lg.load(path).predict_interval(X).lower, model.predict_interval(X).lower)
    assert str(lg.load(path).contrast("x0 - x1")) == str(model.contrast("x0 - x1"))
    document = json.loads(path.read_text())
    document["model"]["covariance"]["flawed"] = [[9, "aliased"]]
    path.write_text(json.dumps(document))
    with pytest.raises(lg.ModelFileError, match="flawed"):
        lg.load(path)
    with pytest.raises(ValueError, match="Call `summary`"):
        model.fit(X, y).predict_interval(X)
