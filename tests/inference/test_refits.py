"""Firth's fit, profile intervals and likelihood-ratio tests, against SciPy's plain minimiser."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

import logitry as lg
from samples import mixed, numbers

CHI2 = stats.chi2.ppf(0.95, 1)


def least_deviance(X, y, start, held=None, firth=False):
    """`start` is against the first class, and its flattened entry `held` stays as it is."""
    design, free = np.column_stack([np.ones(len(X)), X]), np.arange(start.size) != held

    def deviance(values):
        coef = start.flatten()
        coef[free] = values
        logits = np.column_stack([np.zeros(len(X)), design @ coef.reshape(-1, design.shape[1]).T])
        total = 2 * np.sum(logsumexp(logits, axis=1) - logits[np.arange(len(y)), y])
        variances = expit(logits[:, 1]) * expit(-logits[:, 1])
        return total - firth * np.linalg.slogdet(design.T * variances @ design)[1]

    return minimize(deviance, start.flatten()[free]).fun


def with_entry(coef, place, value):
    return np.where(np.arange(coef.size).reshape(coef.shape) == place, value, coef)


@pytest.mark.parametrize(("n_classes", "firth"), [(2, False), (3, False), (2, True)])
def test_a_profile_bound_is_where_the_deviance_has_risen_enough(n_classes, firth):
    X, y = numbers(40, 2, n_classes, seed=3)
    X = stats.zscore(X) + 1
    X[:, 1] = (X[:, 1] > 1.5) * y if firth else X[:, 1]
    model = lg.LogisticRegression(firth=firth).fit(X, y)
    found = model.summary(X, y, interval="profile")
    best = least_deviance(X, y, found.coef, firth=firth)
    for place in range(found.coef.size):
        for bound in (found.lower.flat[place], found.upper.flat[place]):
            start = with_entry(found.coef, place, bound)
            assert least_deviance(X, y, start, place, firth) - best == pytest.approx(CHI2, abs=1e-4)
        if firth:
            rise = least_deviance(X, y, with_entry(found.coef, place, 0.0), place, firth) - best
            assert found.p[place] == pytest.approx(stats.chi2.sf(rise, 1), rel=1e-4)


@pytest.mark.parametrize("n_rows", [12, 400])
def test_newtons_profiles_are_those_of_the_guarded_search(n_rows, monkeypatch):
    X, y = numbers(n_rows)
    model = lg.LogisticRegression(firth=True).fit(X, y)
    found = model.summary(X, y)
    monkeypatch.setattr("logitry.solvers.profiles._MOST_STEPS", 0)
    expected = model.summary(X, y)
    assert_allclose((found.lower - expected.lower) / found.se, 0, atol=1e-3)
    assert_allclose((found.upper - expected.upper) / found.se, 0, atol=1e-3)
    assert_allclose(found.p, expected.p, rtol=1e-4)


def test_firth_adds_a_half_to_each_cell_of_a_table():
    X, y, counts = np.array([[0.0], [0], [1], [1]]), [0, 1, 0, 1], np.array([9, 4, 0, 6])
    model, cells = lg.LogisticRegression(firth=True).fit(X, y, counts), np.log(counts + 0.5)
    assert_allclose(model.intercept_, cells[1] - cells[0])
    assert_allclose(model.coef_[0], cells @ [1, -1, -1, 1])


@pytest.mark.parametrize("shape", [(60, 3), (12, 30), (30_000, 5)])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_firth_solves_its_score_equation_under_separation(shape, fit_intercept):
    X, y = numbers(*shape)
    X[:, 0], offset = y * (np.arange(len(y)) < 9), np.linspace(-1, 1, len(y))
    model = lg.LogisticRegression(firth=True, fit_intercept=fit_intercept).fit(X, y, offset=offset)
    p = model.predict_proba(X, offset)[:, 1]
    design = np.column_stack([np.ones(len(X))] * fit_intercept + [X])
    axes, _ = np.linalg.qr(design * np.sqrt(p * (1 - p))[:, None])
    residuals = y - p + (axes**2).sum(axis=1) * (0.5 - p)
    assert_allclose(residuals / np.sqrt(p * (1 - p)) @ axes, 0, atol=1e-4)
    assert (model.converged_, model.separating_) == (True, [])


def test_firth_is_for_two_classes():
    with pytest.raises(ValueError, match="two classes, but there are 3"):
        lg.LogisticRegression(firth=True).fit(*numbers(n_classes=3))


@pytest.fixture(params=["ab", "abc"])
def frame(request):
    frame = pd.DataFrame(mixed(400, [*request.param]))
    return frame.assign(y=frame.outcome.map("abc".index), income=frame.income / 1e4)


def ratio_test(frame, larger, smaller):
    fits = [smf.mnlogit(f"y ~ {terms}", frame).fit(disp=0) for terms in (larger, smaller)]
    statistic, df = 2 * (fits[0].llf - fits[1].llf), fits[0].df_model - fits[1].df_model
    return statistic, df, stats.chi2.sf(statistic, df)


def fitted(frame, terms, **options):
    return lg.LogisticRegression(formula=f"y ~ {terms}", **options).fit(frame)


def test_each_term_is_tested_without_its_interactions(frame):
    found = fitted(frame, "income + age*region").term_tests(frame)
    pairs = [
        ("income + age*region", "age*region"),
        ("income + age + region", "income + region"),
        ("income + age + region", "income + age"),
        ("income + age*region", "income + age + region"),
    ]
    assert found.term == ["income", "age", "region", "age:region"]
    expected = np.transpose([ratio_test(frame, *pair) for pair in pairs])
    assert_allclose([found.statistic, found.df, found.p], expected, rtol=1e-6)


@pytest.mark.parametrize("options", [{"robust": True}, {"cluster": np.arange(400) % 40}])
def test_robust_tests_are_walds(frame, options):
    model = fitted(frame, "age + region")
    model.summary(frame, **options)
    joint = model.contrast("region[north]", "region[west]", "region[west] - region[north]")
    found = model.term_tests(frame, **options)
    assert "Wald" in found.title
    assert_allclose([found.statistic[1], found.df[1], found.p[1]], joint.joint_test[:3])
    assert_allclose(model.nested_test(fitted(frame, "age"), frame, **options).p, found.p[1])
    if len(model.classes_) == 2:
        assert found.p[0] == pytest.approx(model.summary(frame, **options).p[1])


@pytest.mark.parametrize(
    ("larger", "smaller"),
    [
        ("age*region + income", "age"),
        ("bs(age, df=5) + member", "age + member"),
        ("age + income", "I(age + income)"),
        ("age + income", "income - 1"),
    ],
)
def test_nested_models(frame, larger, smaller):
    other = fitted(frame, smaller.removesuffix("- 1"), fit_intercept="- 1" not in smaller)
    found = fitted(frame, larger).nested_test(other, frame)
    assert_allclose(
        [*found.statistic, *found.df], ratio_test(frame, larger, smaller)[:2], rtol=1e-6
    )


def test_nested_models_are_compared_on_the_same_rows(frame):
    frame.loc[::5, "income"] = np.nan
    larger = fitted(frame, "age + income", missing="drop")
    found = larger.nested_test(fitted(frame, "age"), frame)
    assert found.p[0] == pytest.approx(ratio_test(frame.dropna(), "age + income", "age")[2])
    assert "320 rows" in str(found)


def test_models_that_cannot_be_compared_are_refused(frame):
    model = fitted(frame, "age + income")
    for other, message in [
        (fitted(frame, "age + region"), "not nested.*'region'"),
        (fitted(frame, "sin(age)"), r"not nested.*'sin\(age\)'"),
        (fitted(frame, "income + age"), "same terms"),
        (fitted(frame[1:], "age"), "other rows"),
        (fitted(frame, "age", alpha=1), "not a maximum-likelihood fit"),
        (frame, "comes first"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.nested_test(other, frame)


def test_columns_of_an_array_are_not_mistaken_for_others():
    X, y = numbers()
    model, first = lg.LogisticRegression().fit(X, y), lg.LogisticRegression().fit(X[:, :3], y)
    assert_allclose(model.nested_test(first, X, y).p, model.term_tests(X, y).p[3])
    with pytest.raises(ValueError, match="use a formula"):
        model.nested_test(lg.LogisticRegression().fit(X[:, 1:], y), X, y)
