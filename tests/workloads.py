"""One call of each feature, for the tests that run them all on a cluster and on a device.

Each takes X, labels of two classes or more, and whole-number weights, and gives some numbers.
"""

import numpy as np
import pytest

import logitry as lg
from logitry.arrays import to_host

MODELS = {
    "logistic": lg.LogisticRegression,
    "lda": lg.LinearDiscriminantAnalysis,
    "qda": lg.QuadraticDiscriminantAnalysis,
    "naive_bayes": lg.GaussianNB,
}


def here(result):
    """As NumPy values, from wherever they are."""
    if hasattr(result, "compute"):
        return result.compute()
    return to_host(result) if hasattr(result, "__dlpack__") else np.asarray(result)


def _chances(make):
    return lambda X, y, w: make().fit(X, y, w).predict_proba(X)


def _summary(options=None, **how):
    def work(X, y, w):
        summary = lg.LogisticRegression(**options or {}).fit(X, y, w).summary(X, y, w, **how)
        return summary.se, summary.p, summary.lower

    return work


def _clustered(X, y, w):
    return lg.LogisticRegression().fit(X, y).summary(X, y, cluster=np.arange(X.shape[0]) % 40).se


def _metrics(X, y, w):
    model = lg.GaussianNB().fit(X, y)
    chances, found = model.predict_proba(X), [model.score(X, y, w)]
    measures = lg.metrics.roc_auc_score, lg.metrics.log_loss, lg.metrics.brier_score_loss
    return found + [measure(y, chances, sample_weight=w) for measure in measures]


def _cross_validated(X, y, w):
    return lg.LogisticRegressionCV([0.1, 0.01], cv=2).fit(X, y, w).scores_


def _compared(X, y, w):
    return [result.log_loss for result in lg.compare(X, y, cv=2).results.values()]


def _tests_and_intervals(X, y, w):
    model = lg.LogisticRegression().fit(X, y)
    model.summary(X, y)
    return [*model.term_tests(X, y).p, *model.predict_interval(X).lower]


def _partial_fits(X, y, w):
    return lg.QuadraticDiscriminantAnalysis().partial_fit(X, y).partial_fit(X, y).predict_proba(X)


WORKLOADS = {
    **{name: _chances(make) for name, make in MODELS.items()},
    "ridge": _chances(lambda: lg.LogisticRegression(0.01, class_weight="balanced")),
    "lasso": _chances(lambda: lg.LogisticRegression(0.01, l1_ratio=0.7)),
    "path": lambda X, y, w: lg.logistic_path(X, y, alphas=3).coefs,
    "cross-validation": _cross_validated,
    "summary": _summary(weights="counts"),
    "effects": lambda X, y, w: lg.LogisticRegression().fit(X, y).marginal_effects(X, y).se,
    "robust summary": _summary(weights="sampling"),
    "clustered summary": _clustered,
    "explain": lambda X, y, w: lg.LogisticRegression().fit(X, y).explain(X).contributions,
    "discriminants": lambda X, y, w: lg.LinearDiscriminantAnalysis().fit(X, y).transform(X),
    "partial fits": _partial_fits,
    "density": lambda X, y, w: lg.Gaussian.fit(X).logpdf(X),
    "z-scores": lambda X, y, w: lg.StandardScaler().fit(X, sample_weight=w).transform(X),
    "min-max": lambda X, y, w: lg.MinMaxScaler().fit_transform(X),
    "metrics": _metrics,
}
FOR_TWO_CLASSES = {
    "summary": WORKLOADS["robust summary"],
    "lda": WORKLOADS["lda"],
    "compare": _compared,
    "tests and intervals": _tests_and_intervals,
    "firth": _summary({"firth": True}, weights="counts"),
    "threshold": lambda X, y, w: lg.GaussianNB().fit(X, y).decide(X, y, recall=0.8).threshold_,
}
every_model = pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)
every_workload = pytest.mark.parametrize(
    ("work", "n_classes"),
    [pytest.param(work, 3, id=name) for name, work in WORKLOADS.items()]
    + [pytest.param(work, 2, id=f"binary {name}") for name, work in FOR_TWO_CLASSES.items()],
)
