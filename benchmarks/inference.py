"""Standard errors, and Firth's fit with its profile intervals."""

from importlib import import_module
from types import SimpleNamespace

import logitry as lg
from benchmarks import data
from benchmarks.harness import TOLERANCES, Contest, Peer, race
from benchmarks.logistic import Ridge


def _summarised(X, y, **options):
    model = lg.LogisticRegression(**options).fit(X, y)
    model.summary(X, y)
    return model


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
