"""Logistic and softmax regression, plain and with a ridge penalty."""

from functools import cached_property
from importlib import import_module

import numpy as np
from scipy import sparse
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression

import logitry as lg
from benchmarks import data
from benchmarks.harness import TOLERANCES, Contest, Peer, race


class Ridge:
    """One objective, and each contender's way to it. Peers get their z-scores for free."""

    def __init__(self, X, y, alpha, *, standardize=True):
        self.X, self.y, self.alpha, self.standardize = X, y, alpha, standardize

    @cached_property
    def moments(self):
        """What the peers' columns are shifted and divided by. Sparse ones stay sparse."""
        X, ones = self.X, np.ones(self.X.shape[1])
        if not self.standardize:
            return 0 * ones, ones
        mean = X.mean(axis=0)
        sd = np.sqrt(np.einsum("ij,ij->j", X, X) / len(X) - mean**2)
        return mean, np.where(sd > 0, sd, 1.0)

    @cached_property
    def scaled(self):
        if not self.standardize:
            return self.X
        scaled = self.X - self.moments[0]
        scaled /= self.moments[1]
        return scaled

    @cached_property
    def by_column(self):
        X = self.scaled
        return sparse.csc_matrix(X) if sparse.issparse(X) else np.asfortranarray(X)

    def objective(self, coef, intercept):
        """For coefficients in the units of X."""
        logits = self.X @ coef.T + intercept
        if len(coef) == 1:
            losses = np.logaddexp(0, (1 - 2 * self.y) * logits[:, 0])
        else:
            losses = logsumexp(logits, axis=1) - logits[np.arange(len(logits)), self.y]
        return losses.mean() + self.alpha / 2 * np.sum((coef * self.moments[1]) ** 2)

    def peer_objective(self, model):
        mean, sd = self.moments
        coef = np.atleast_2d(model.coef_) / sd
        return self.objective(coef, model.intercept_ - coef @ mean)

    def contest(self, *peers, given=None):
        """`given` is what logitry is handed, if that is not X itself."""
        X = self.X if given is None else given
        return Contest(
            lambda: lg.LogisticRegression(self.alpha, standardize=self.standardize).fit(X, self.y),
            peers,
            lambda model: self.objective(model.coef_, model.intercept_),
            input_bytes=getattr(X, "nbytes", None),
        )

    def scikit_learn(self, solver, name="scikit-learn", module="sklearn.linear_model"):
        def fit(tol):
            C = 1 / (self.alpha * len(self.y)) if self.alpha else np.inf
            model = import_module(module).LogisticRegression
            return model(C=C, solver=solver, tol=tol, max_iter=10_000).fit(self.scaled, self.y)

        return self._peer(f"{name} {solver}", fit, module, lambda: self.scaled)

    def intelex(self, solver="lbfgs"):
        return self.scikit_learn(solver, "intelex", "sklearnex.linear_model")

    def glum(self, solver="irls-ls", frame=None):
        def fit(tol):
            model = import_module("glum").GeneralizedLinearRegressor(
                family="binomial",
                alpha=self.alpha,
                l1_ratio=0,
                solver=solver,
                gradient_tol=tol,
                drop_first=frame is not None,
            )
            return model.fit(columns(), self.y)

        def columns():
            return self.by_column if frame is None else frame

        return self._peer("glum", fit, "glum", columns)

    def _peer(self, name, fit, module, warm_up):
        objective = self.peer_objective
        return Peer(name, fit, TOLERANCES, needs=module, warm_up=warm_up, objective=objective)


def tall(X, y):
    ridge = Ridge(X, y, 1e-4)
    solvers = map(ridge.scikit_learn, ("newton-cholesky", "lbfgs", "newton-cg"))
    return ridge.contest(ridge.intelex(), ridge.glum(), *solvers)


def many_classes(X, y, alpha):
    ridge = Ridge(X, y, alpha)
    return ridge.contest(*map(ridge.scikit_learn, ("newton-cg", "lbfgs")), ridge.intelex())


@race("ridge, tabular 1M × 100", target=10)
def tabular(scale):
    return tall(*data.tabular(int(1e6 * scale), 100))


@race("ridge, independent columns 1M × 100", target=4)
def independent(scale):
    return tall(*data.independent(int(1e6 * scale), 100, seed=1))


@race("ridge, tabular 4M × 20", target=7)
def narrow(scale):
    return tall(*data.tabular(int(4e6 * scale), 20, seed=2))


@race("ridge, tabular 100k × 1000", target=3)
def wide(scale):
    return tall(*data.tabular(int(1e5 * scale), 1000, seed=3))


@race("softmax, tabular 200k × 100, 10 classes", target=4)
def softmax(scale):
    return many_classes(*data.tabular(int(2e5 * scale), 100, 10, seed=4), alpha=1e-4)


@race("softmax, Fashion-MNIST, alpha 1e-3", target=4)
def fashion_mnist(scale):
    return many_classes(*data.fashion_mnist(int(60_000 * scale)), alpha=1e-3)


@race("ridge, sparse 500k × 100k, 29M entries, Zipf columns", target=8)
def zipf_sparse(scale):
    ridge = Ridge(*data.zipf_sparse(int(5e5 * scale), 100_000, seed=5), 1e-5, standardize=False)
    return ridge.contest(*map(ridge.scikit_learn, ("newton-cg", "lbfgs")))


@race("ridge, 1M rows, 10 numbers + 8 categories with 1000 levels in all", target=3)
def categories(scale):
    return with_categories(*data.categorical(int(1e6 * scale), seed=6))


def with_categories(frame, y, *, has_hessian=True):
    """Peers get their categories as codes or as sparse dummies, prepared for free."""
    numbers = frame.select_dtypes("number").columns
    frame = frame[[*numbers, *frame.columns.drop(numbers)]].copy()  # as the peers' matrix has them
    frame[numbers] = (frame[numbers] - frame[numbers].mean()) / frame[numbers].std()
    blocks = [sparse.csr_array(frame[numbers].to_numpy())]
    for name in frame.columns.drop(numbers):
        frame[name] = frame[name].astype("category").cat.remove_unused_categories()
        dummies = sparse.eye_array(len(frame[name].cat.categories), format="csr")[:, 1:]
        blocks.append(dummies[frame[name].cat.codes.to_numpy()])
    ridge = Ridge(sparse.hstack(blocks, format="csr"), y, 1e-5, standardize=False)
    peers = [ridge.scikit_learn("newton-cg"), ridge.scikit_learn("lbfgs")]
    if has_hessian:
        peers = [ridge.glum(frame=frame), ridge.scikit_learn("newton-cholesky"), *peers]
    return ridge.contest(*peers, given=frame)


@race("one small fit, 500 × 10", target=2)
def small(scale):
    X, y = data.tabular(500, 10, seed=7)
    plain = Ridge(X, y, 0.0)
    design = np.column_stack([np.ones(len(X)), plain.scaled])
    statsmodels = Peer(
        "statsmodels",
        lambda tol: import_module("statsmodels.api").Logit(y, design).fit(disp=0, tol=tol).params,
        (1.0, *TOLERANCES),
        needs="statsmodels.api",
        objective=lambda coef: np.logaddexp(0, (1 - 2 * y) * (design @ coef)).mean(),
    )
    return Contest(
        lambda: lg.LogisticRegression().fit(X, y),
        [statsmodels, plain.glum(), *map(plain.scikit_learn, ("newton-cholesky", "lbfgs"))],
        lambda model: plain.objective(model.coef_, model.intercept_),
    )


@race("`predict_proba`, one row", target=8)
def one_row(scale):
    X, y = data.independent(500, 10, seed=8)
    ours, theirs, row = lg.LogisticRegression().fit(X, y), LogisticRegression().fit(X, y), X[:1]
    peer = Peer("scikit-learn", lambda: theirs.predict_proba(row))
    return Contest(lambda: ours.predict_proba(row), [peer])
