"""Standard errors, marginal effects, and Firth's fit with its profile intervals."""

from importlib import import_module
from types import SimpleNamespace

import numpy as np

import logitry as lg
from benchmarks import data
from benchmarks.harness import TOLERANCES, Contest, Peer, race
from benchmarks.logistic import Ridge


def _summarised(X, y, **options):
    model = lg.LogisticRegression(**options).fit(X, y)
    model.summary(X, y)
    return model


def _statsmodels(X, y, then=lambda fit: fit.bse, **options):
    design = np.column_stack([np.ones(len(X)), Ridge(X, y, 0.0).scaled])

    def run():
        logit = import_module("statsmodels.api").Logit(y, design, check_rank=False)
        return then(logit.fit(disp=0, tol=1e-3, **options))

    return Peer("statsmodels", run, needs="statsmodels.api")


@race("fit + standard errors, 500k × 100", target=6)
def standard_errors(scale):
    X, y = data.tabular(int(500_000 * scale), 100)
    plain = Ridge(X, y, 0.0)

    def glum(tol):
        model = import_module("glum").GeneralizedLinearRegressor(
            family="binomial", gradient_tol=tol
        )
        model.fit(plain.by_column, y).std_errors(plain.by_column, y, robust=False, dispersion=1.0)
        return model

    def statsmodels(tol):
        api = import_module("statsmodels.api")
        design = api.add_constant(plain.scaled, has_constant="add")
        fit = api.Logit(y, design, check_rank=False).fit(disp=0, tol=tol)
        return SimpleNamespace(intercept_=fit.params[0], coef_=fit.params[1:], se=fit.bse)

    shared = {"warm_up": lambda: plain.by_column, "objective": plain.peer_objective}
    peers = [
        Peer("glum", glum, TOLERANCES, needs="glum", **shared),
        Peer("statsmodels", statsmodels, TOLERANCES, needs="statsmodels.api", **shared),
    ]
    return Contest(
        lambda: _summarised(X, y),
        peers,
        lambda model: plain.objective(model.coef_, model.intercept_),
        passes=lambda _: None,
        input_bytes=X.nbytes,
    )


@race("fit + printed summary, 500 × 10")
def small_summary(scale):
    X, y = data.tabular(500, 10)
    peer = _statsmodels(X, y, lambda fit: str(fit.summary()))
    return Contest(lambda: str(lg.LogisticRegression().fit(X, y).summary(X, y)), [peer])


@race("fit + clustered errors, 300k × 30, 10k clusters")
def clustered(scale):
    X, y = data.tabular(int(300_000 * scale), 30)
    groups = np.random.default_rng(0).integers(0, len(X) // 30, len(X))
    peer = _statsmodels(X, y, cov_type="cluster", cov_kwds={"groups": groups})
    return Contest(lambda: lg.LogisticRegression().fit(X, y).summary(X, y, cluster=groups), [peer])


@race("fit + marginal effects with errors, 100k × 20")
def marginal_effects(scale):
    X, y = data.tabular(int(100_000 * scale), 20)
    peer = _statsmodels(X, y, lambda fit: fit.get_margeff().margeff_se)
    return Contest(lambda: lg.LogisticRegression().fit(X, y).marginal_effects(X, y), [peer])


def _firth(n_rows, n_columns):
    """logitry works out the likelihood-ratio p-values too. The peer is spared them."""
    X, y = data.tabular(n_rows, n_columns)
    scaled = Ridge(X, y, 0.0).scaled

    def peer(backend):
        def run(rows=slice(None)):
            model = import_module("firthmodels").FirthLogisticRegression(backend=backend)
            return model.fit(scaled[rows], y[rows]).conf_int(method="pl")

        name = f"firthmodels {backend}"
        return Peer(name, run, needs="firthmodels", warm_up=lambda: run(slice(20 * n_columns)))

    peers = [peer("numba"), peer("numpy")]
    return Contest(lambda: _summarised(X, y, firth=True), peers, passes=lambda _: None)


@race("Firth + profile intervals, 500 × 10")
def firth_small(scale):
    return _firth(500, 10)


@race("Firth + profile intervals, 20k × 30")
def firth_large(scale):
    return _firth(max(int(20_000 * scale), 1000), 30)
