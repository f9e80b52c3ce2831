"""The lasso, the elastic net and their paths, judged by the optimality conditions."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression as Reference

import logitry as lg
from samples import draw_labels, mixed, numbers


def violation(X, y, coef, intercept, alpha, l1_ratio=1.0, **more):
    """The largest slope that the penalty leaves unbalanced, per SD of a column."""
    X = X.toarray() if sparse.issparse(X) else np.asarray(X, float)
    share = more.get("sample_weight", np.ones(len(y)))
    share = share / share.sum()
    logits = X @ coef.T + intercept + np.c_[more.get("offset", 0.0)]
    if len(coef) == 1:
        logits = np.column_stack([0 * logits, logits])
    residuals = (softmax(logits, axis=1) - np.eye(logits.shape[1])[y])[:, -len(coef) :].T * share
    sd = np.sqrt(share @ (X - share @ X) ** 2)
    has_intercept = more.get("fit_intercept", True)
    slopes = residuals @ (X - share @ X * has_intercept)
    unit, strength = sd ** more.get("standardize", True), alpha * more.get("penalty_factor", 1.0)
    slopes += strength * (1 - l1_ratio) * unit**2 * coef
    l1 = strength * l1_ratio * unit
    left = np.where(coef == 0, np.abs(slopes) - l1, np.abs(slopes + l1 * np.sign(coef)))
    of_intercept = np.abs(residuals.sum(axis=1)).max() * has_intercept
    return max((left / np.where(sd > 0, sd, 1)).max(), of_intercept)


def path_violation(X, y, path, **more):
    points = zip(path.coefs, path.intercepts, path.alphas, strict=True)
    return max(violation(X, y, *point, path.l1_ratio, **more) for point in points)


def counts(n_rows, n_columns, n_classes=2, words=12):
    rng = np.random.default_rng(0)
    columns = (n_columns ** rng.random(n_rows * words) - 1).astype(int)
    rows = np.repeat(np.arange(n_rows), words)
    X = sparse.csr_array((np.ones(len(rows)), (rows, columns)), (n_rows, n_columns))
    return X, draw_labels(X @ rng.normal(0, 0.5, (n_columns, n_classes)), rng)


@pytest.mark.parametrize("n_classes", [2, 3, 4])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.3])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"standardize": False},
        {"fit_intercept": False},
        {"penalty_factor": np.array([0, 1, 0, 0.5, 4, 1, 1, 1])},
    ],
    ids=lambda options: "".join(options),
)
def test_small_fits_are_optimal_to_rounding(n_classes, l1_ratio, options):
    X, y = numbers(200, 8, n_classes)
    rng = np.random.default_rng(1)
    offset = rng.normal(size=200 if n_classes == 2 else (200, n_classes))
    rows = {"sample_weight": rng.integers(0, 4, 200) / 7, "offset": offset}
    model = lg.LogisticRegression(0.07, l1_ratio=l1_ratio, **options).fit(X, y, **rows)
    assert violation(X, y, model.coef_, model.intercept_, 0.07, l1_ratio, **options, **rows) < 1e-9
    assert model.converged_
    assert l1_ratio < 1 or (model.coef_ == 0).any()


def test_agrees_with_scikit_learn():
    X, y = numbers(150, 6, 3)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    theirs = Reference(C=0.2, l1_ratio=0.7, solver="saga", tol=1e-12, max_iter=10**5).fit(X, y)
    ours = lg.LogisticRegression(C=0.2, l1_ratio=0.7).fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-7)
    assert_allclose(ours.model_.loss, lg.metrics.log_loss(y, theirs.predict_proba(X)), rtol=1e-7)


SHAPES = {
    "small": lambda: numbers(300, 10),
    "small softmax": lambda: numbers(300, 6, 4),
    "tall": lambda: numbers(60_000, 20),
    "tall softmax": lambda: numbers(15_000, 6, 3),
    "wide": lambda: numbers(60, 1500),
    "wide softmax": lambda: numbers(60, 600, 3),
    "sparse": lambda: counts(400, 2000),
    "sparse softmax": lambda: counts(300, 1500, 3),
}


@pytest.mark.parametrize("l1_ratio", [1.0, 0.1, 0.0])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_point_of_a_path_is_optimal(shape, l1_ratio):
    X, y = SHAPES[shape]()
    path = lg.logistic_path(X, y, alphas=12, l1_ratio=l1_ratio)
    assert path.converged.all()
    assert path_violation(X, y, path) < 2e-6


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_descent_down_sparse_columns_is_optimal(n_classes, fit_intercept):
    X, y = counts(900, 2000, n_classes)
    rng = np.random.default_rng(4)
    far = 1e3 * fit_intercept + rng.normal(size=(900, 1))
    X = sparse.hstack([X, X[:, :30], far], format="csr", dtype=np.float32)
    offset = rng.normal(size=900 if n_classes == 2 else (900, n_classes))
    more = {"sample_weight": rng.integers(0, 4, 900), "offset": offset}
    more["fit_intercept"] = fit_intercept
    path = lg.logistic_path(X, y, alphas=[0.02, 0.01, 0.002], **more)
    assert path.converged.all()
    assert path.n_kept[-1] > 200
    assert path_violation(X, y, path, **more) < 1e-7


def test_a_sparse_softmax_converges_among_empty_and_nearly_alike_columns():
    X, y = counts(300, 3000, 4, words=3)
    more = {"standardize": False, "offset": np.random.default_rng(5).normal(size=(300, 4))}
    path = lg.logistic_path(X, y, alphas=[1e-3], max_iter=200, **more)
    assert path.converged.all()
    assert path_violation(X, y, path, **more) < 1e-7


@pytest.mark.parametrize("shape", ["small", "small softmax", "wide"])
def test_a_path_starts_where_the_first_term_enters(shape):
    X, y = SHAPES[shape]()
    path = lg.logistic_path(X, y, alphas=3, l1_ratio=0.5)
    assert path.n_kept[0] == 0
    assert lg.LogisticRegression(0.999 * path.alphas[0], l1_ratio=0.5).fit(X, y).coef_.any()


def test_given_alphas_keep_their_order():
    X, y = numbers()
    alphas = [0.01, 5.0, 1e-7, 0.1, 0.01]
    path = lg.logistic_path(X, y, alphas=alphas)
    assert_array_equal(path.alphas, alphas)
    for alpha, coef in zip(alphas, path.coefs, strict=True):
        assert_allclose(coef, lg.LogisticRegression(alpha, l1_ratio=1).fit(X, y).coef_, atol=1e-9)


def test_tall_paths_share_passes_and_take_weights_and_offsets():
    X, y = SHAPES["tall"]()
    rng = np.random.default_rng(2)
    rows = {"sample_weight": rng.random(len(y)), "offset": rng.normal(size=len(y))}
    path = lg.logistic_path(X, y, **rows)
    assert path.n_passes < len(path.alphas)
    assert violation(X, y, path.coefs[37], path.intercepts[37], path.alphas[37], **rows) < 2e-6


def test_a_column_that_matters_only_beside_another_is_found():
    X, _ = numbers(300, 400)
    rng = np.random.default_rng(3)
    signal, noise = rng.normal(size=(2, 300))
    X[:, 0], X[:, 399] = signal + 2 * noise, noise
    y = draw_labels(np.outer(signal, [0, 4]), rng)
    model = lg.LogisticRegression(0.03, l1_ratio=1).fit(X, y)
    assert model.coef_[0, 399] < 0
    assert violation(X, y, model.coef_, model.intercept_, 0.03) < 1e-8


@pytest.mark.parametrize("n_classes", [2, 3])
def test_separable_and_duplicated_columns_need_no_warning(n_classes):
    X, y = numbers(100, 3, n_classes)
    X = np.column_stack([X, X, y, -2.0 * y, np.ones(100)])
    model = lg.LogisticRegression(1e-6, l1_ratio=1).fit(X, y)
    assert violation(X, y, model.coef_, model.intercept_, 1e-6) < 1e-10
    assert model.aliased_ == ["x8"]


def test_free_columns_are_treated_as_without_a_penalty():
    X, y = numbers(200, 3)
    flag = np.arange(200) == np.flatnonzero(y)[0]
    X = np.column_stack([X, 2 * X[:, 0], flag])
    with pytest.warns(lg.SeparationWarning, match="x4"):
        model = lg.LogisticRegression(10, l1_ratio=1, penalty_factor=[0, 1, 1, 0, 0]).fit(X, y)
    with pytest.warns(lg.SeparationWarning):
        alone = lg.LogisticRegression().fit(X[:, [0, 4]], y)
    assert (model.aliased_, model.separating_) == (["x3"], ["x4"])
    assert_allclose(model.coef_[0], np.insert(alone.coef_[0], 1, [0, 0, 0]), atol=1e-9)


def test_class_weights_are_row_weights():
    X, y = numbers()
    by_class = lg.logistic_path(X, y, alphas=5, class_weight={1: 3})
    assert_allclose(by_class.coef, lg.logistic_path(X, y, alphas=5, sample_weight=1 + 2 * y).coef)


def test_categories_are_penalised_as_their_dummies():
    frame = pd.DataFrame(mixed(600)).assign(town=[f"t{row % 150:03}" for row in range(600)])
    y, _ = frame.pop("outcome"), frame.pop("member")
    dummies = pd.get_dummies(frame, drop_first=True, dtype=float).astype(float)
    coded, plain = (lg.logistic_path(X, y, alphas=[0.03, 0.01]) for X in (frame, dummies))
    assert_allclose(coded.coef, plain.coef, atol=1e-8)


@pytest.mark.parametrize("shape", ["small softmax", "wide"])
@pytest.mark.parametrize("home", ["dask", "device", "file"])
def test_rows_may_live_anywhere(shape, home, tmp_path):
    X, y = SHAPES[shape]()
    X, given = X[:, :200], (tmp_path / "rows.parquet", "y")
    if home == "dask":
        given = pytest.importorskip("dask.array").from_array(X, chunks=(len(X) // 2, -1)), y
    elif home == "device":
        xp = pytest.importorskip("array_api_strict")
        given = xp.asarray(X, device=xp.Device("device1")), y
    else:
        pd.DataFrame(X).add_prefix("x").assign(y=y).to_parquet(given[0])
    expected = lg.logistic_path(X, y, alphas=[0.1, 0.05]).coef
    assert_allclose(lg.logistic_path(*given, alphas=[0.1, 0.05]).coef, expected, atol=1e-7)


@pytest.mark.parametrize("shape", ["small", "wide"])
def test_stopping_short_is_reported(shape):
    X, y = SHAPES[shape]()
    with pytest.warns(lg.ConvergenceWarning, match="max_iter"):
        assert not lg.LogisticRegression(1e-3, l1_ratio=1, max_iter=1).fit(X, y).converged_
    with pytest.warns(lg.ConvergenceWarning, match="did not converge at"):
        assert not lg.logistic_path(X, y, alphas=4, max_iter=1).converged.all()


@pytest.mark.parametrize(
    "wrong",
    [
        *({"alphas": each} for each in (0, -3, 0.1, [], [0.1, np.nan], [-1], [0], "many", True)),
        *({"l1_ratio": each} for each in (-0.1, 2, [0.5])),
        *({"penalty_factor": each} for each in ([1, 1], [1, 1, 1, -1], [1, 1, 1, np.nan])),
    ],
    ids=str,
)
def test_a_wrong_penalty_is_refused_by_name(wrong):
    with pytest.raises(lg.InputError, match=next(iter(wrong))):
        lg.logistic_path(*numbers(), **wrong)


def test_a_small_path_does_not_wait_for_the_compiler():
    script = (
        "import sys, numpy, logitry; X = numpy.random.default_rng(0).normal(size=(40, 500));"
        "logitry.logistic_path(X, X[:, 0] > X[:, 1], alphas=9); assert 'numba' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
