"""The lasso: whole paths, one sparse fit, and cross-validation."""

from importlib import import_module
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

import logitry as lg
from benchmarks import data
from benchmarks.harness import Contest, race, remote_peer
from benchmarks.logistic import Ridge

REMOTE = Path(__file__).parent / "remote"
# These solvers' tolerances are of squared changes, so they run further down.
SQUARED_TOLERANCES = tuple(10.0**-power for power in range(6, 15))


class Lasso(Ridge):
    """Every contender solves the same alphas, and must come close enough at each of them."""

    def __init__(self, X, y, alphas=None, *, standardize=True):
        super().__init__(X, y, 0.0, standardize=standardize)
        self.alphas = lg.logistic_path(X, y).alphas if alphas is None else alphas

    def objectives(self, coefs, intercepts):
        sizes = np.abs(np.asarray(coefs) * self.moments[1]).sum(axis=(1, 2))
        return np.array([*map(self.objective, coefs, intercepts)]) + self.alphas * sizes

    def peer_objective(self, path):
        mean, sd = self.moments
        coefs = np.asarray(path["coefs"]) / sd
        return self.objectives(coefs, path["intercepts"] - coefs @ mean)

    def path_contest(self, *peers):
        return Contest(
            lambda: lg.logistic_path(self.X, self.y),
            peers,
            lambda path: self.objectives(path.coefs, path.intercepts),
            passes=lambda path: path.n_passes,
            input_bytes=self.X.nbytes,
        )

    def remote(self, name, **more):
        arrays = {"X": self.by_column, "y": self.y, "alphas": self.alphas, **more}
        script = REMOTE / f"{name}_path.py"
        return remote_peer(name, script, arrays, SQUARED_TOLERANCES, self.peer_objective)

    def skglm(self):
        def fit(tol, alphas=self.alphas):
            model = import_module("skglm").SparseLogisticRegression(tol=tol, warm_start=True)
            return _warm_started(
                model, [{"alpha": alpha} for alpha in alphas], self.by_column, self.y
            )

        return self._peer("skglm", fit, "skglm", lambda: fit(1e-2, self.alphas[:2]))

    def saga(self):
        def fit(tol):
            model = LogisticRegression(l1_ratio=1, solver="saga", tol=tol, warm_start=True)
            settings = [{"C": 1 / (alpha * len(self.y))} for alpha in self.alphas]
            return _warm_started(model, settings, self.scaled, self.y)

        return self._peer("scikit-learn saga", fit, "sklearn", lambda: self.scaled)


def _warm_started(model, settings, X, y):
    coefs, intercepts = [], []
    for setting in settings:
        model.set_params(**setting).fit(X, y)
        coefs.append(np.array(model.coef_, ndmin=2))
        intercepts.append(np.array(model.intercept_, ndmin=1))
    return {"coefs": coefs, "intercepts": np.array(intercepts)}


def _tall(scale):
    return Lasso(*data.tabular(int(2e5 * scale), 100, informative=30, seed=10))


@race("lasso path of 100 alphas, 200k × 100", target=4)
def tall_path(scale):
    lasso = _tall(scale)
    return lasso.path_contest(lasso.remote("adelie"), lasso.skglm())


@race("lasso path of 100 alphas, 1000 × 20k", target=2)
def wide_path(scale):
    lasso = Lasso(*data.tabular(int(1000 * scale), 20_000, informative=30, seed=11))
    return lasso.path_contest(lasso.remote("adelie"), lasso.skglm())


@race("lasso, sparse 500k × 100k, 29M entries, Zipf columns", target=2)
def sparse(scale):
    X, y = data.zipf_sparse(int(5e5 * scale), 100_000, seed=5)
    lasso = Lasso(X, y, np.array([1e-4]), standardize=False)
    return Contest(
        lambda: lg.LogisticRegression(1e-4, l1_ratio=1, standardize=False).fit(X, y),
        [lasso.skglm()],
        lambda model: lasso.objectives([model.coef_], [model.intercept_]),
    )


@race("5-fold CV of the lasso path, 200k × 100", target=5)
def cross_validation(scale):
    """Each side fits and scores five folds, then fits all the rows. That last path is checked."""
    lasso = _tall(scale)
    X, y, path = lasso.X, lasso.y, lg.logistic_path(lasso.X, lasso.y)
    splits = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
    folds = np.array([np.bincount(test, minlength=len(y)) > 0 for _, test in splits])
    return Contest(
        lambda: lg.LogisticRegressionCV(cv=splits).fit(X, y),
        [lasso.remote("adelie", folds=folds)],
        lambda _: lasso.objectives(path.coefs, path.intercepts),
        passes=lambda _: None,
        input_bytes=X.nbytes,
    )


@race("softmax lasso path of 100 alphas, 20k × 50, 5 classes", target=2)
def softmax_path(scale):
    """adelie's softmax penalty is the group lasso, which is another objective."""
    lasso = Lasso(*data.tabular(int(2e4 * scale), 50, 5, informative=20, seed=12))
    return lasso.path_contest(lasso.remote("glmnet"), lasso.saga())
