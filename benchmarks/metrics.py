"""A metric of each kind, and the comparison of the four models."""

from functools import partial

import numpy as np
from scipy import special
from sklearn import discriminant_analysis, linear_model, model_selection, naive_bayes
from sklearn import metrics as sklearn_metrics

import logitry as lg
from benchmarks import data
from benchmarks.harness import Contest, Peer, race


def rows(n_rows):
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=n_rows) - 1
    p = special.expit(logits)
    y = (rng.random(n_rows) < p).astype(int)
    return {"y": y, "p": p, "guess": (p > 0.5).astype(int), "w": 2 * p[::-1]}


def rapidstats(name):
    def run(*arguments, **options):
        from rapidstats import metrics

        return getattr(metrics, name)(*arguments, **options)

    return "rapidstats", run


def scikit_learn(name):
    return "scikit-learn", getattr(sklearn_metrics, name)


def contest(n_rows, metric, column, *peers, weighted=False):
    """Only the faster peer is listed where the other is several times slower."""
    given = rows(max(int(n_rows), 1000))
    options = {"sample_weight": given["w"]} if weighted else {}

    def timed(function):
        return partial(function, given["y"], given[column], **options)

    needs = {"rapidstats": "rapidstats.metrics"}
    others = [Peer(peer, timed(function), needs=needs.get(peer)) for peer, function in peers]
    return Contest(timed(getattr(lg.metrics, metric)), others)


@race("ROC AUC, 10M rows", target=4)
def auc(scale):
    return contest(1e7 * scale, "roc_auc_score", "p", rapidstats("roc_auc"))


@race("ROC AUC, 1k rows")
def auc_small(scale):
    return contest(1000, "roc_auc_score", "p", rapidstats("roc_auc"))


@race("weighted ROC AUC, 10M rows")
def auc_weighted(scale):
    return contest(1e7 * scale, "roc_auc_score", "p", rapidstats("roc_auc"), weighted=True)


@race("average precision, 10M rows")
def average_precision(scale):
    return contest(1e7 * scale, "average_precision_score", "p", rapidstats("average_precision"))


@race("ROC curve, 2M rows")
def roc_curve(scale):
    return contest(2e6 * scale, "roc_curve", "p", scikit_learn("roc_curve"))


@race("log loss, 2M rows")
def log_loss(scale):
    return contest(2e6 * scale, "log_loss", "p", scikit_learn("log_loss"))


@race("Brier score, 10M rows")
def brier(scale):
    return contest(1e7 * scale, "brier_score_loss", "p", rapidstats("brier_loss"))


@race("F1, 10M rows")
def f1(scale):
    return contest(1e7 * scale, "f1_score", "guess", rapidstats("confusion_matrix"))


@race("four models compared in 5 folds, 200k × 50")
def compare(scale):
    X, y = data.tabular(int(2e5 * scale), 50)
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    models = [
        linear_model.LogisticRegression(C=np.inf),
        discriminant_analysis.LinearDiscriminantAnalysis(solver="lsqr"),
        discriminant_analysis.QuadraticDiscriminantAnalysis(),
        naive_bayes.GaussianNB(),
    ]

    def peer():
        predict = partial(model_selection.cross_val_predict, X=scaled, y=y, method="predict_proba")
        scores = [predict(model)[:, 1] for model in models]
        return [
            (sklearn_metrics.log_loss(y, p), sklearn_metrics.roc_auc_score(y, p)) for p in scores
        ]

    return Contest(lambda: lg.compare(X, y), [Peer("scikit-learn", peer)])
