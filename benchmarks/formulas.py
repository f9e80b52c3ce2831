"""From a frame and a formula to a fitted model. The peers' columns are formulaic's."""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import log_loss

import logitry as lg
from benchmarks.harness import TOLERANCES, Contest, Peer, race

FORMULA = "bs(age, df=6) + log(income) * region + region * plan + debt + I(debt ** 2) + shop"


def _frame(n_rows, n_shops):
    rng = np.random.default_rng(0)
    age, debt, income = rng.uniform(18, 80, n_rows), *rng.normal(size=(2, n_rows))
    codes = {
        name: rng.integers(0, count, n_rows)
        for name, count in {"region": 5, "plan": 3, "shop": n_shops}.items()
    }
    logits = np.sin(age / 12) + income * (codes["region"] - 2) / 4 + debt**2 / 4 - 1
    logits += (codes["plan"] == codes["region"]) / 2 + np.cos(codes["shop"]) / 3
    frame = pd.DataFrame({"age": age, "income": np.exp(10 + income), "debt": debt})
    for name, values in codes.items():
        frame[name] = pd.Categorical(values).rename_categories(f"{name}{{}}".format)
    return frame, (rng.random(n_rows) < expit(logits)).astype(int)


def _contest(frame, y):
    def scikit_learn(tol):
        from formulaic import model_matrix
        from sklearn.linear_model import LogisticRegression

        X = np.asarray(model_matrix(FORMULA, frame, output="numpy"))[:, 1:]
        model = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=tol).fit(X, y)
        return lambda: model.predict_proba(X)

    def glum(tol):
        from glum import GeneralizedLinearRegressor

        options = {"family": "binomial", "alpha": 0, "drop_first": True, "gradient_tol": tol}
        model = GeneralizedLinearRegressor(formula=FORMULA, **options).fit(frame, y)
        return lambda: model.predict(frame)

    def ours():
        model = lg.LogisticRegression(formula=FORMULA).fit(frame, y)
        return lambda: model.predict_proba(frame)

    peers = [
        Peer("glum with its formulas", glum, TOLERANCES[1:], needs="glum"),
        Peer("formulaic + scikit-learn", scikit_learn, TOLERANCES[1:]),
    ]
    return Contest(ours, peers, lambda predict: log_loss(y, predict()))


@race("formula with a spline and interactions, 1M rows, 76 terms")
def tall(scale):
    return _contest(*_frame(int(1e6 * scale), 50))


@race("the same formula, 2,000 rows, 31 terms")
def small(scale):
    return _contest(*_frame(2000, 5))
