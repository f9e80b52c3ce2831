"""What follows from the covariance, against finite differences of the predictions."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import logit
from statsmodels.stats.outliers_influence import variance_inflation_factor

import logitry as lg
from logitry.tables.formula.derivatives import PARTIALS
from logitry.tables.formula.expressions import COMPARISONS, OPERATIONS
from samples import mixed, numbers


def delta_errors(model, function):
    """By numerical derivatives along each principal axis of the coefficients' covariance."""
    fitted, covariance = model.model_, model.model_.covariance
    sizes, axes = np.linalg.eigh(covariance.matrix)
    variances = 0.0
    for size, axis in zip(sizes[sizes > 1e-12], axes.T[sizes > 1e-12], strict=True):
        step = 1e-3 * np.sqrt(size) * axis.reshape(fitted.coef.shape) * covariance.inverse_scale
        step[:, 0] -= step[:, 1:] @ covariance.centre
        ahead, behind = (
            function(model.from_model(replace(fitted, coef=fitted.coef + side * step)))
            for side in (1, -1)
        )
        variances += ((ahead - behind) / 2e-3) ** 2
    return np.sqrt(variances)


@pytest.mark.parametrize(
    ("classes", "formula", "positive"),
    [
        ("ab", None, "a"),
        ("abc", None, None),
        ("ab", "age*region + I(age^2) + age:income + income + member", None),
        ("abc", "ns(age, df=2)*member + log(income / age) + region", None),
    ],
)
def test_marginal_effects_are_finite_differences_of_the_probabilities(classes, formula, positive):
    frame, counts = pd.DataFrame(mixed(300, [*classes])), np.arange(300) % 3
    model = lg.LogisticRegression(formula=formula, positive=positive).fit(frame, "outcome", counts)
    model.summary(frame, sample_weight=counts, weights="counts")
    found = model.marginal_effects(frame, sample_weight=counts, weights="counts")
    changes = {
        "age": (frame.assign(age=frame.age + 1e-3), frame.assign(age=frame.age - 1e-3), 2e-3),
        "income": (frame.assign(income=frame.income + 1), frame.assign(income=frame.income - 1), 2),
        "region[north]": (frame.assign(region="north"), frame.assign(region="east"), 1),
        "region[west]": (frame.assign(region="west"), frame.assign(region="east"), 1),
        "member[True]": (frame.assign(member=True), frame.assign(member=False), 1),
    }
    after, before, steps = zip(*(changes[term] for term in found.term[:5]), strict=True)
    rows = pd.concat([*after, *before])

    def effects(model):
        means = counts @ model.predict_proba(rows).reshape(2, 5, 300, -1) / counts.sum()
        each = (means[0] - means[1]).T / steps
        return each if len(classes) > 2 else each[classes.index(positive or "b")]

    assert_allclose(found.effect, effects(model), rtol=1e-6)
    assert_allclose(found.se, delta_errors(model, effects), rtol=1e-4)


@pytest.mark.parametrize("name", sorted(set(OPERATIONS) - set(COMPARISONS)))
def test_each_transform_has_its_derivative(name):
    function = OPERATIONS[name]
    point, steps = np.array([0.7, 1.9])[: function.nin], 1e-6 * np.eye(function.nin)
    expected = [(function(*point + step) - function(*point - step)) / 2e-6 for step in steps]
    assert_allclose(PARTIALS[name](*point), expected, atol=1e-8)


def test_a_jump_has_no_marginal_effect():
    frame = pd.DataFrame(mixed())
    model = lg.LogisticRegression(formula="outcome ~ I(age > 40)*income").fit(frame)
    assert model.marginal_effects(frame).remark == ["no derivative", ""]


def test_intervals_and_contrasts_are_those_of_statsmodels():
    (X, y), offset = numbers(), np.linspace(-1, 1, 300)
    model = lg.LogisticRegression().fit(X, y, offset=offset)
    model.summary(X, y, offset=offset)
    expected = sm.GLM(y, sm.add_constant(X), sm.families.Binomial(), offset=offset).fit(tol=1e-12)
    found, predicted = (
        model.predict_interval(X, offset, level=0.8),
        expected.get_prediction(sm.add_constant(X), offset=offset),
    )
    assert_allclose(np.transpose([found.lower, found.upper]), predicted.conf_int(alpha=0.2))
    found = model.contrast("x0 - 2.5*x1+1e-1 * x3", {"intercept": 1, "x2": -3})
    weights = np.array([[0, 1, -2.5, 0, 0.1], [1, 0, 0, -3, 0]])
    each = expected.t_test(weights)
    assert_allclose([found.estimate, found.se, found.p], [each.effect, each.sd, each.pvalue], 1e-6)
    assert_allclose(found.joint_test.p, expected.wald_test(weights, scalar=True).pvalue, 1e-6)
    assert found.contrast[1] == "intercept - 3*x2"


def test_softmax_intervals_follow_the_delta_method():
    X, y = numbers(n_classes=4)
    model = lg.LogisticRegression().fit(X, y)
    summary, found = model.summary(X, y), model.predict_interval(X[:5])
    errors = delta_errors(model, lambda model: logit(model.predict_proba(X[:5])))
    assert_allclose(logit(found.upper) - logit(model.predict_proba(X[:5])), 1.959964 * errors, 1e-5)
    assert_allclose(model.contrast("x1").se[:, 0], summary.se[:, 2])
    assert_allclose(found.to_frame().query("`class` == 2").lower, found.lower[:, 2])


def test_rows_that_were_filled_in_get_no_interval():
    frame = pd.DataFrame(mixed())
    model = lg.LogisticRegression(missing="impute").fit(frame, "outcome")
    model.summary(frame)
    new = frame[:3].assign(age=[np.nan, 30, 30], region=["east", "south", "east"])
    with pytest.warns(lg.DataWarning, match="south"):
        found = model.predict_interval(new)
    assert np.isnan(found.lower).tolist() == [True, True, False]
    assert "no interval for 2 rows" in str(found)


def test_a_contrast_may_name_the_reference_level():
    frame = pd.DataFrame(mixed())
    model = lg.LogisticRegression(formula="outcome ~ region").fit(frame)
    table = model.summary(frame).to_frame()
    reference, level = table.term[1:3]
    found = model.contrast(f"{reference} - {level}")
    assert_allclose([found.estimate[0], found.se[0]], [-table.coef[2], table.se[2]])
    with pytest.raises(ValueError, match="always zero"):
        model.contrast(reference)


def test_a_contrast_finds_awkward_names_and_refuses_unknown_ones():
    X, y = numbers()
    frame = pd.DataFrame(X, columns=["a", "a-b", "2*b", "b"]).assign(y=y)
    model = lg.LogisticRegression().fit(frame, "y")
    coef = model.summary(frame).coef
    found = model.contrast("a-b", "a - b", "-2*b + 3*2*b").estimate
    assert_allclose(found, [coef[2], coef[1] - coef[4], 2 * coef[3]])
    for wrong, message in [
        ("a + bb", "Did you mean"),
        ("a +", "cannot be read"),
        ("b - b", "no term"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.contrast(wrong)


def test_inflation_factors():
    frame = pd.DataFrame(mixed())
    frame["income"] += 900 * frame.age + 9000 * (frame.region == "west")
    found = lg.LogisticRegression().fit(frame, "outcome").vif(frame)
    X = pd.get_dummies(frame[["age", "income", "member", "region"]], drop_first=True).to_numpy(
        float
    )
    single = [variance_inflation_factor(sm.add_constant(X), place) for place in (1, 2, 3)]
    det, r = np.linalg.det, np.corrcoef(X.T)
    assert_allclose(found.vif, np.insert(single, 2, det(r[3:, 3:]) * det(r[:3, :3]) / det(r)))
