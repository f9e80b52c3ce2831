"""Every route through the solvers ends at the optimum."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from references import by_class, newton_step, objective
from sklearn.linear_model import LogisticRegression as Peer

import logitry as lg
from logitry.models.logistic import fitting
from samples import draw_labels, numbers


def assert_at_optimum(model, X, y, ridge=0.0, **rows):
    coef = by_class(model)
    gap, _ = newton_step(coef, X, y, ridge, **rows)
    assert model.converged_
    assert gap < 1e-10 * objective(coef, X, y, ridge, **rows)
    assert np.sqrt(2 * gap * len(y)) < 0.01  # standard errors
    assert_allclose(model.history_.loss[-1], objective(coef, X, y, ridge, **rows), rtol=1e-9)


def test_maximum_likelihood_is_statsmodels():
    X, y = numbers()
    counts = np.random.default_rng(0).integers(1, 4, len(y))
    offset = np.linspace(-2, 5, len(y))
    family = sm.families.Binomial()
    peer = sm.GLM(y, sm.add_constant(X), family, offset=offset, freq_weights=counts).fit(tol=1e-13)
    model = lg.LogisticRegression().fit(X, y, sample_weight=counts, offset=offset)
    assert_allclose(by_class(model)[1], peer.params, rtol=1e-9)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3.0}])
def test_c_is_scikit_learns(n_classes, fit_intercept, class_weight):
    X, y = numbers(n_classes=n_classes)
    options = {"C": 0.3, "fit_intercept": fit_intercept, "class_weight": class_weight}
    peer = Peer(solver="newton-cholesky", tol=1e-13, **options).fit(X, y)
    model = lg.LogisticRegression(standardize=False, **options).fit(X, y)
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_the_shortcut_is_the_general_path(seed, monkeypatch):
    X, y = numbers(seed=seed)
    weights = np.random.default_rng(seed).integers(0, 3, len(y)) if seed % 2 else None
    model = lg.LogisticRegression([None, 0.1, 1e-3][seed % 3], standardize=seed < 3)
    quick = model.fit(X, y, weights).model_
    monkeypatch.setattr(fitting, "small_fit", lambda *_: None)
    general = model.fit(X, y, weights).model_
    assert quick.n_passes < general.n_passes
    for field in ("coef", "means", "loss"):
        assert_allclose(getattr(quick, field), getattr(general, field), rtol=1e-9)


def awkward(kind, n_rows=60_000, n_columns=20, n_classes=2):
    """What a sample of the rows gets wrong."""
    rng = np.random.default_rng(3)
    X = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1))
    if kind == "heavy tails":
        X[:, :5] = rng.standard_cauchy((n_rows, 5))
    if kind == "rare flags":
        X[:, :5] = rng.random((n_rows, 5)) < 60 / n_rows
    if kind == "nearly collinear":
        X[:, 1] = X[:, 0] + 1e-4 * X[:, 1]
    logits = X @ rng.normal(size=(n_columns, n_classes)) / np.sqrt(n_columns)
    logits *= 8 if kind == "nearly separated" else 1
    logits[:, 0] += 8 if kind == "rare events" else 0
    y = draw_labels(logits, rng)
    if kind == "timestamps":
        X[:, 0] = 1.7e9 + 1e4 * X[:, 0]
    if kind == "sorted":
        order = np.lexsort([X[:, 0], y])
        X, y = X[order], y[order]
    return X, y


KINDS = ["heavy tails", "rare flags", "nearly collinear", "nearly separated", "rare events"]


@pytest.mark.parametrize("kind", [*KINDS, "timestamps", "sorted"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_tall_data_reach_the_optimum(kind, n_classes):
    X, y = awkward(kind, n_classes=n_classes)
    assert_at_optimum(lg.LogisticRegression().fit(X, y), X, y)


def test_uneven_weights_and_offsets_on_tall_data():
    X, y = awkward("plain")
    rng = np.random.default_rng(0)
    weights, offset = rng.lognormal(0, 2, len(y)) * (rng.random(len(y)) < 0.7), 4 + X[:, 0] ** 2
    model = lg.LogisticRegression().fit(X, y, weights, offset)
    assert_at_optimum(model, X, y, weights=weights, offset=np.column_stack([0 * offset, offset]))


def test_a_tall_fit_takes_a_handful_of_passes():
    assert lg.LogisticRegression().fit(*awkward("sorted")).n_passes_ <= 8


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_single_precision_curvature_never_sees_extreme_units(unit):
    X, y = awkward("plain")
    model, plain = (lg.LogisticRegression(1e-4).fit(X * scale, y) for scale in (unit, 1))
    assert_allclose(model.coef_ * unit, plain.coef_, atol=1e-6)


@pytest.mark.parametrize("shape", [(40, 600, 2), (60, 300, 3), (1500, 150, 6), (400, 30, 25)])
def test_ridge_on_wide_data_and_many_classes(shape):
    X, y = numbers(*shape)
    y = np.unique(y, return_inverse=True)[1]
    model = lg.LogisticRegression(1e-3).fit(X, y)
    assert_at_optimum(model, X, y, 1e-3 * X.var(axis=0))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_ridge_on_sparse_data_too_wide_for_a_hessian(n_classes):
    rng = np.random.default_rng(0)
    X = sp.random_array((3000, 5000), density=0.004, rng=rng, format="csr")
    y = draw_labels(X @ rng.normal(size=(5000, n_classes)), rng)
    model = lg.LogisticRegression(C=10, standardize=False).fit(X, y)
    peer = Peer(C=10, solver="newton-cg", tol=1e-12).fit(X, y)
    ours, best = (objective(by_class(each), X, y, 1 / 30_000) for each in (model, peer))
    assert ours / best - 1 < 1e-10


def test_unpenalised_softmax_coefficients_sum_to_zero():
    model = lg.LogisticRegression().fit(*numbers(n_classes=4))
    assert_allclose(by_class(model).sum(axis=0), 0, atol=1e-10)


def test_a_zero_penalty_factor_frees_a_whole_column():
    X, y = numbers()
    frame = pd.DataFrame(X[:, :3], columns=list("abc")).assign(d=np.digitize(X[:, 3], [-1, 0, 1]))
    frame["d"] = np.array(list("wxyz"))[np.arange(len(y)) % 4]
    model = lg.LogisticRegression(0.5, penalty_factor={"d": 0, "a": 2}).fit(frame, y)
    dense = pd.get_dummies(frame, drop_first=True).to_numpy(float)
    assert_at_optimum(model, dense, y, 0.5 * dense.var(axis=0) * [2, 1, 1, 0, 0, 0])


def test_without_an_intercept_a_column_of_ones_is_one():
    X, y = numbers()
    model = lg.LogisticRegression(fit_intercept=False).fit(sm.add_constant(X), y)
    assert model.intercept_ == 0
    assert_allclose(model.coef_[0], by_class(lg.LogisticRegression().fit(X, y))[1], rtol=1e-8)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_bits_do_not_depend_on_the_threads(n_classes, monkeypatch):
    X, y = awkward("heavy tails", n_classes=n_classes)
    many = lg.LogisticRegression().fit(X, y)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert_array_equal(lg.LogisticRegression().fit(X, y).coef_, many.coef_)


@pytest.mark.parametrize("n_rows", [300, 60_000])
def test_a_fit_that_runs_out_of_iterations_says_so(n_rows):
    with pytest.warns(lg.ConvergenceWarning, match="1 iteration"):
        model = lg.LogisticRegression(max_iter=1).fit(*awkward("nearly separated", n_rows, 4))
    assert not model.converged_


def test_a_looser_tolerance_is_met_sooner():
    X, y = numbers(1500, 150, 6)
    loose, exact = (lg.LogisticRegression(1e-3, tol=tol).fit(X, y) for tol in (1e-4, None))
    assert loose.n_passes_ < exact.n_passes_
    assert objective(by_class(loose), X, y, 1e-3 * X.var(axis=0)) < exact.history_.loss[-1] * 1.0001
