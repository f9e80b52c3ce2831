"""Errors, intervals and fit statistics against statsmodels, and the laws that they obey."""

import pickle

import array_api_strict as strict
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import sparse, stats
from scipy.linalg import solve_triangular
from scipy.special import expit

import logitry as lg
from logitry.inference.distributions import chi2_tail
from samples import mixed, numbers


def summary_of(X, y, *rows, fit=None, **options):
    return lg.LogisticRegression(**fit or {}).fit(X, y, *rows).summary(X, y, *rows, **options)


def glm(X, y, **options):
    return sm.GLM(y, X, sm.families.Binomial(), **options)


def test_the_figures_are_those_of_statsmodels():
    X, y = numbers()
    found, expected = summary_of(X, y, level=0.9), sm.Logit(y, sm.add_constant(X)).fit(disp=0)
    assert found.terms == ["intercept", "x0", "x1", "x2", "x3"]
    names = {"coef": "params", "se": "bse", "z": "tvalues", "p": "pvalues", "aic": "aic"}
    for ours, theirs in (names | {"bic": "bic", "mcfadden": "prsquared"}).items():
        assert_allclose(getattr(found, ours), getattr(expected, theirs), rtol=1e-7)
    assert_allclose(np.transpose([found.lower, found.upper]), expected.conf_int(0.1), rtol=1e-7)
    assert_allclose(found.odds_ratio, np.exp(expected.params))
    assert_allclose(found.null_test[:3], [expected.llr, 4, expected.llr_pvalue], rtol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kind", ["nonrobust", "HC0", "cluster"])
def test_each_kind_of_error_is_that_of_statsmodels(n_classes, kind):
    (X, y), groups = numbers(n_classes=n_classes), np.arange(300) % 37
    found = summary_of(X, y, robust=kind == "HC0", cluster=groups if kind == "cluster" else None)
    more = {"cov_kwds": {"groups": groups, "use_correction": False}} if kind == "cluster" else {}
    model = (sm.Logit if n_classes == 2 else sm.MNLogit)(y, sm.add_constant(X))
    expected = model.fit(disp=0, cov_type=kind, **more)
    assert_allclose(found.coef, expected.params.T, rtol=1e-7)
    assert_allclose(found.se, expected.bse.T * np.sqrt(37 / 36 if more else 1), rtol=1e-6)
    tail = stats.t(36) if more else stats.norm
    assert_allclose(found.p, 2 * tail.sf(np.abs(found.z)))
    assert_allclose(found.upper, found.coef + tail.ppf(0.975) * found.se)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("has_offset", [True, False])
def test_the_null_model_keeps_the_offset_and_the_lack_of_an_intercept(fit_intercept, has_offset):
    (X, y), offset = numbers(), np.linspace(-3, 1, 300) if has_offset else None
    found = summary_of(X, y, None, offset, fit={"fit_intercept": fit_intercept})
    expected = glm(sm.add_constant(X) if fit_intercept else X, y, offset=offset).fit(tol=1e-12)
    null = glm(np.full((300, 1), float(fit_intercept)), y, offset=offset)
    null_deviance = null.fit().deviance if fit_intercept else -2 * null.loglike(np.zeros(1))
    assert_allclose([found.deviance, found.null_deviance], [expected.deviance, null_deviance])
    assert_allclose(found.se[not fit_intercept :], expected.bse, rtol=1e-6)
    assert found.aic == pytest.approx(expected.aic)
    assert ("intercept" in found.to_dict()["term"]) == fit_intercept


@pytest.mark.parametrize(
    ("fit", "options"),
    [
        ({}, {}),
        ({}, {"robust": True}),
        ({}, {"interval": "profile"}),
        ({"firth": True}, {}),
        ({"class_weight": {0: 1, 1: 3}}, {}),
    ],
)
def test_counts_are_repeated_rows(fit, options):
    (X, y), counts = numbers(), np.arange(300) % 4
    found = summary_of(X, y, counts, fit=fit, weights="counts", **options)
    expected = summary_of(X.repeat(counts, 0), y.repeat(counts), fit=fit, **options)
    for name in ("se", "p", "lower", "deviance", "null_deviance", "bic"):
        assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-5)


@pytest.mark.parametrize("cluster", [None, np.arange(300) % 40])
@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_scale_of_sampling_weights_does_not_matter(cluster, scale):
    (X, y), weights = numbers(), np.linspace(0.5, 4, 300)
    found, expected = (
        summary_of(X, y, each, weights="sampling", cluster=cluster)
        for each in (weights * scale, weights)
    )
    assert_allclose([*found.se, found.deviance], [*expected.se, expected.deviance], rtol=1e-7)
    assert np.isfinite(found.se).all()
    assert np.isnan([found.aic, found.bic]).all()
    assert "Wald test against the null model" in str(found)


def test_the_event_sets_the_direction():
    X, y = numbers()
    usual, turned = summary_of(X, y), summary_of(X, y, fit={"positive": 0})
    assert_allclose([turned.coef, turned.lower, turned.p], [-usual.coef, -usual.upper, usual.p])
    X, y = numbers(n_classes=3)
    usual, turned = summary_of(X, y), summary_of(X, y, fit={"positive": 2})
    assert (usual.comparisons, turned.comparisons) == (["1:0", "2:0"], ["2:0", "2:1"])
    assert_allclose(turned.se[1], summary_of(X, (y + 2) % 3).se[0])


@pytest.mark.parametrize("event", [0, 1])
def test_an_offset_is_for_the_log_odds_of_the_event(event):
    X, y = numbers()
    offset = np.linspace(-2, 1, len(X))
    model = lg.LogisticRegression(positive=event).fit(X, y, offset=offset)
    theirs = glm(sm.add_constant(X), y == event, offset=offset).fit(tol=1e-12)
    assert_allclose(model.summary(X, y, offset=offset).coef, theirs.params, rtol=1e-6)
    assert_allclose(model.predict_proba(X, offset)[:, event], theirs.fittedvalues, rtol=1e-6)


def test_units_and_origins_do_not_matter():
    X, y = numbers()
    moved = X * [1e-80, 1e80, 1, 1] + [0, 0, 1e9, 0]
    for options in ({}, {"robust": True}, {"interval": "profile"}):
        found, expected = summary_of(moved, y, **options), summary_of(X, y, **options)
        assert_allclose(found.z[1:], expected.z[1:], rtol=1e-5)
        assert_allclose(found.lower[1:] * [1e-80, 1e80, 1, 1], expected.lower[1:], rtol=1e-5)


def test_nearly_collinear_columns_are_as_accurate_as_by_qr():
    X, y = numbers(2000)
    X[:, 1] = X[:, 0] + 1e-6 * X[:, 0].std() * stats.zscore(X[:, 1])
    model = lg.LogisticRegression().fit(X, y)
    weighted = sm.add_constant(X) * np.sqrt(model.predict_proba(X).prod(axis=1))[:, None]
    root = solve_triangular(np.linalg.qr(weighted, mode="r"), np.eye(5))
    assert_allclose(model.summary(X, y).se[1:], np.linalg.norm(root, axis=1)[1:], rtol=1e-7)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "convert",
    [
        sparse.csr_array,
        lambda X: da.from_array(X, chunks=(70, -1)),
        lambda X: strict.asarray(X, device=strict.Device("device1")),
    ],
    ids=["sparse", "dask", "device"],
)
def test_every_kind_of_input_gives_the_same_figures(convert, n_classes):
    X, y = numbers(n_columns=2, n_classes=n_classes)

    def figures(X):
        model = lg.LogisticRegression().fit(X, y)
        yield model.summary(X, y, interval="profile").lower
        yield model.summary(X, y, robust=True).se
        yield model.summary(X, y, cluster=np.arange(300) % 41).se
        yield model.predict_interval(X).upper
        yield model.marginal_effects(X, y).se
        yield model.term_tests(X, y).statistic
        yield model.vif(X, y).vif
        yield model.nested_test(lg.LogisticRegression(formula="x1").fit(numbers_, y), X, y).p
        if n_classes == 2:
            yield lg.LogisticRegression(firth=True).fit(X, y).summary(X, y).lower

    numbers_ = X
    for found, expected in zip(figures(convert(X)), figures(X), strict=True):
        assert_allclose(found, expected, rtol=1e-6)


@pytest.mark.parametrize("formula", [None, "y ~ x + state", "y ~ x + C(state)"])
def test_the_cluster_may_be_a_feature_too(formula):
    X, y = numbers()
    frame = pd.DataFrame({"x": X[:, 0], "state": np.arange(300) // 10, "y": y})
    model = lg.LogisticRegression(formula=formula, alpha=0).fit(frame, "y")
    expected = model.summary(frame, cluster=frame.state.to_numpy())
    assert_allclose(model.summary(frame, cluster="state").se, expected.se)
    assert np.isfinite(expected.se[1])


def test_no_attribute_is_out_of_line_with_the_terms():
    found = summary_of(pd.DataFrame(mixed()), "outcome")
    assert len(found) > len(found.terms) == len(found.p)
    assert not hasattr(found, "term")


def test_clusters_may_span_files(tmp_path):
    frame = pd.DataFrame(mixed(900)).assign(firm=[f"firm {row * 7 % 45}" for row in range(900)])
    for part in range(3):
        frame[300 * part : 300 * part + 300].to_parquet(tmp_path / f"{part}.parquet")
    model, files = lg.LogisticRegression(formula="outcome ~ age*region"), f"{tmp_path}/*.parquet"
    expected = model.fit(frame).summary(frame, cluster=frame.firm.to_numpy())
    assert_allclose(model.fit(files).summary(files, cluster="firm").se, expected.se)


@pytest.mark.parametrize("design", ["plain", "class weights", "clusters"])
def test_95_percent_intervals_cover_95_percent(design):
    rng, truth, covered = np.random.default_rng(0), np.array([0.5, -0.3, 0.0]), []
    clusters = np.arange(500) // 10
    for _ in range(400):
        X, noise = rng.normal(size=(500, 3)), rng.normal(size=500)
        if design == "clusters":
            X = 0.6 * X + 0.8 * rng.normal(size=(50, 3))[clusters]
            noise = 0.8 * noise + 0.6 * rng.normal(size=50)[clusters]
        y = stats.norm.cdf(noise) < expit(X @ truth - 1)
        fit = {"class_weight": "balanced"} if design == "class weights" else {}
        found = summary_of(X, y, fit=fit, cluster=clusters if design == "clusters" else None)
        covered.append((found.lower[1:] < truth) & (truth < found.upper[1:]))
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("df", [1, 2, 7, 100, 3001])
def test_the_chi_squared_tail(df):
    points = stats.chi2.isf([1, 0.999, 0.3, 1e-3, 1e-200], df)
    assert_allclose([chi2_tail(x, df) for x in points], stats.chi2.sf(points, df), rtol=1e-9)


def test_the_table_shows_references_and_small_effects():
    frame = pd.DataFrame(mixed())
    found = summary_of(frame, "outcome")
    table = found.to_frame().set_index("term")
    assert table.remark["region[east]"] == "reference"
    assert np.isnan(table.odds_ratio["intercept"])
    assert_allclose(table.loc[found.terms].lower, found.lower)
    [line] = [line for line in str(found).splitlines() if line.startswith("income")]
    assert np.log(float(line.split()[5])) == pytest.approx(table.coef["income"], rel=0.01)
    assert found.to_frame("polars").shape == (len(found), 11)
    assert str(pickle.loads(pickle.dumps(found))) == str(found)


def test_names_stay_text_in_every_medium():
    X, y = numbers(n_columns=2)
    frame = pd.DataFrame(X, columns=["<script>a|b</script>", "\x1b[2J*c*\n"]).assign(y=y)
    found = summary_of(frame, "y")
    assert "\x1b" not in str(found) + found._repr_html_() + found.to_markdown()
    assert "<script>" not in found._repr_html_()
    assert r"| \<script\>a\|b\</script\> |" in found.to_markdown()
