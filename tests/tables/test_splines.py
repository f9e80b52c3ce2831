"""Splines and polynomials against SciPy's, and their knots against NumPy's quantiles."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline, CubicSpline

from logitry.tables.dataset import prepare
from logitry.tables.formula.quantiles import Outline, Sample, quantiles
from logitry.tables.records import Roles
from logitry.tables.schema import ColumnOptions
from logitry.tables.table import MemoryTable

X = np.random.default_rng(0).lognormal(size=400)


def prepared(formula, x=X, weights=None, **options):
    roles = Roles(np.arange(len(x)) % 2, weights)
    return prepare(pd.DataFrame({"x": x}), roles, ColumnOptions(formula=formula, **options))


def basis(formula, *data, **options):
    return prepared(formula, *data, **options).schema.formula.variables[formula].basis


@pytest.mark.parametrize("degree", [1, 2, 3, 5])
@pytest.mark.parametrize(("origin", "unit"), [(0, 1), (1.7e9, 1e4), (0, 1e-9)])
def test_b_splines_are_scipys_inside_and_tangents_outside(degree, origin, unit):
    x = origin + unit * X
    found = basis(f"bs(x, df=7, degree={degree})", x)
    knots = np.quantile(x, np.linspace(0, 1, 9 - degree))
    spline = BSpline(np.pad(knots, degree, mode="edge"), np.eye(8)[:, 1:], degree)
    grid = origin + unit * np.linspace(-1, 40, 500)
    inside = grid.clip(knots[0], knots[-1])
    expected = spline(inside) + spline(inside, nu=1) * (grid - inside)[:, None]
    assert_allclose(found(grid).T, expected, atol=1e-9)


@pytest.mark.parametrize("formula", ["ns(x, df=1)", "ns(x, df=5)", "ns(x, knots=c(2, 1))"])
def test_natural_splines_span_scipys(formula):
    found = basis(formula)
    count = len(found.knots)
    expected = CubicSpline(found.knots, np.eye(count), bc_type="natural")(X)
    columns = np.column_stack([np.ones(len(X)), found(X).T])
    assert columns.shape[1] == count
    assert_allclose(columns @ np.linalg.lstsq(columns, expected)[0], expected, atol=1e-10)
    assert_allclose(np.diff(found(X.max() + np.array([-1e-3, 50, 100.001])), 2), 0, atol=1e-9)


@pytest.mark.parametrize("df", [3, 4, 5, 8])
def test_natural_splines_columns_do_not_depend_on_rounding(df):
    expected = basis(f"ns(x, {df})")(X)
    for unit in np.linspace(1.1, 3, 12):
        assert_allclose(basis(f"ns(x, {df})", unit * X)(unit * X), expected, atol=1e-9)


def test_polynomials_are_orthonormal_whatever_the_origin():
    q, r = np.linalg.qr(np.vander(X - X.mean(), 5, increasing=True))
    found = basis("poly(x, 4)", 1e6 + X)(1e6 + X)
    assert_allclose(found.T, (q * np.sign(np.diag(r)))[:, 1:], atol=1e-8)


@pytest.mark.parametrize("formula", ["bs(x, 6)", "ns(x, 4, boundary=[0.5, 3])", "poly(x, 3)"])
def test_weights_are_repeated_rows_and_gaps_are_absent(formula):
    counts = np.random.default_rng(1).integers(0, 4, len(X))
    expected = basis(formula, np.repeat(X, counts))(X)
    gappy = np.append(X, [np.nan] * 50), np.append(counts, [1] * 50)
    assert_allclose(basis(formula, *gappy, missing="impute")(X), expected, atol=1e-10)


def test_small_weights_are_scaled_up():
    tiny = basis("ns(x, 4)", X, np.full(len(X), 1e-7))
    assert_allclose(tiny.knots, basis("ns(x, 4)").knots)


def test_tied_knots_are_merged_with_a_notice():
    dataset = prepared("ns(x, 4)", np.maximum(X, np.quantile(X, 0.6)))
    assert len(dataset.schema.terms) == 2
    assert "knots coincide" in dataset.notices[0].message


@pytest.mark.parametrize("cuts", [[], [1], [0, 7, 7, 4000], range(0, 9000, 300)])
@pytest.mark.parametrize("shape", [lambda x: x, np.sort, np.round])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_quantiles_are_exact_however_the_rows_are_cut(cuts, shape, is_weighted):
    rng = np.random.default_rng(2)
    x = shape(rng.standard_cauchy(9000))
    counts = rng.zipf(2, 9000) if is_weighted else np.ones(9000, int)
    parts = zip(np.split(x, cuts), np.split(1.0 * counts, cuts), strict=True)
    table = MemoryTable([Sample(values, w if is_weighted else None) for values, w in parts])
    shares = np.linspace(0, 1, 14)
    expected = np.quantile(np.repeat(x, counts), shares)
    assert_allclose(quantiles(table, table.fold(Outline.of), shares), expected, rtol=1e-9)
