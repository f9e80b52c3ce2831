"""Many levels, classes or terms take their own routes to the same answer."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from references import by_class, newton_step
from scipy.optimize import minimize_scalar

import logitry as lg
from samples import draw_labels, numbers

pytestmark = pytest.mark.filterwarnings("ignore::logitry.SeparationWarning")


def shops(n_rows, n_shops, n_classes=2):
    """Each shop lies in one region, and some have too few rows to see every class."""
    rng = np.random.default_rng(0)
    shop, day = rng.integers(n_shops, size=n_rows), rng.integers(3, size=n_rows)
    shop[:n_shops] = np.arange(n_shops)
    price = rng.normal(size=n_rows)
    logits = rng.normal(size=(n_shops, n_classes))[shop] / 2
    logits[:, 0] += price + day / 2
    columns = {"region": shop % 4, "shop": shop, "day": day}
    frame = pd.DataFrame({name: pd.Categorical(codes) for name, codes in columns.items()})
    return frame.assign(price=1e6 + price), draw_labels(logits, rng)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("options", [{}, {"alpha": 1e-4}, {"fit_intercept": False}], ids=str)
def test_many_levels_fit_as_their_dummies_do(n_classes, options):
    frame, y = shops(4000, 260, n_classes)
    if "fit_intercept" in options:
        frame["price"] -= 1e6
    dummies = pd.get_dummies(frame.drop(columns="price"), drop_first=True, dtype=float)
    dummies["price"] = frame["price"]
    weights = np.random.default_rng(1).integers(1, 4, len(y))
    coded = lg.LogisticRegression(**options, tol=1e-14).fit(frame, y, weights)
    dense = lg.LogisticRegression(**options, tol=1e-14).fit(dummies, y, weights)
    assert coded.converged_
    assert coded.model_.aliased == dense.model_.aliased
    assert coded.model_.separating == dense.model_.separating
    assert_allclose(coded.coef_, dense.coef_, atol=1e-4)


def test_thousands_of_nested_levels_converge_and_name_the_aliased():
    frame, y = shops(60_000, 4500)
    model = lg.LogisticRegression().fit(frame, y)
    assert model.converged_
    assert model.aliased_ == ["shop[4497]", "shop[4498]", "shop[4499]"]
    # At the optimum, the residuals of each level without a prior add up to zero.
    residuals = pd.Series(model.predict_proba(frame)[:, 1] - y).groupby(frame["shop"]).sum()
    held = {*model.separating_, *model.aliased_}
    free = [shop for shop in range(1, 4500) if f"shop[{shop}]" not in held]
    assert len(free) > 4000
    assert np.abs(residuals[free]).max() < 1e-4


def test_many_classes_reach_the_optimum():
    X, y = numbers(6000, 11, 60)
    model = lg.LogisticRegression().fit(X, y)
    assert not model.separating_
    assert newton_step(by_class(model), X, y)[0] < 1e-10


def test_two_columns_that_separate_one_of_many_classes_are_found():
    X, y = numbers(6000, 11, 60)
    X[:, 1] = X[:, 0]
    X[np.flatnonzero(y == 7)[:3], 1] += X[:, 0].std()
    assert lg.LogisticRegression().fit(X, y).separating_ == ["x0", "x1"]


def test_the_null_model_of_many_levels_keeps_its_offset():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"shop": [f"s{row % 250}" for row in range(6000)]})
    y, offset = rng.integers(2, size=6000), rng.normal(size=6000)
    summary = lg.LogisticRegression().fit(frame, y, offset=offset).summary(frame, y, offset=offset)

    def deviance(intercept):
        return 2 * np.logaddexp(0, (1 - 2 * y) * (intercept + offset)).sum()

    assert_allclose(summary.null_deviance, minimize_scalar(deviance).fun, rtol=1e-10)


def test_a_category_that_determines_the_class_is_named():
    rng = np.random.default_rng(0)
    country = rng.integers(190, size=3300)
    frame = pd.DataFrame(rng.lognormal(size=(190, 3))[country] + rng.random((3300, 3)) / 10)
    frame = frame.add_prefix("x").assign(country=pd.Categorical(country))
    model = lg.LogisticRegression().fit(frame, country % 6)
    assert model.converged_
    assert len(model.separating_) >= 189
    assert model.n_iter_ < 100


def test_separation_by_a_gap_that_is_tiny_beside_the_spread_is_found():
    rng = np.random.default_rng(0)
    y = np.arange(450) % 3
    sizes = np.exp(np.array([24.0, 0.0, 8.0])[y] + 2 * rng.normal(size=450))
    frame = pd.DataFrame(sizes[:, None] * rng.lognormal(0, 0.3, (450, 6))).add_prefix("x")
    model = lg.LogisticRegression().fit(frame.assign(place=pd.Categorical(np.arange(450) // 3)), y)
    assert model.converged_
    assert "x0" in model.separating_


@pytest.mark.parametrize("rank", [3, 1500])
def test_ridge_on_many_correlated_terms_reaches_the_optimum_in_few_passes(rank):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 5)) @ rng.normal(size=(5, 1500))
    X += rng.normal(size=(900, rank)) @ rng.normal(size=(rank, 1500)) / np.sqrt(rank)
    y = draw_labels(X[:, :2], rng)
    model = lg.LogisticRegression(0.01).fit(X, y)
    assert newton_step(by_class(model), X, y, 0.01 * X.var(axis=0))[0] < 1e-10
    assert model.n_passes_ < 70
