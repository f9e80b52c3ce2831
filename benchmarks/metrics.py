"""Each metric at a thousand rows and at ten million, and the comparison of the four models."""

from functools import lru_cache, partial

import numpy as np
from scipy import special, stats
from sklearn import calibration, discriminant_analysis, linear_model, model_selection, naive_bayes
from sklearn import metrics as sklearn_metrics

import logitry as lg
from benchmarks import data
from benchmarks.harness import Contest, Peer, race

SIZES = {"1k": 1_000, "10M": 10_000_000}


@lru_cache(maxsize=1)
def rows(n_rows):
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=n_rows) - 1
    p = special.expit(logits)
    y = (rng.random(n_rows) < p).astype(int)
    return {"y": y, "p": p, "logits": logits, "guess": (p > 0.5).astype(int), "w": 2 * p[::-1]}


def rapidstats(name):
    def run(*arguments, **options):
        from rapidstats import metrics

        return getattr(metrics, name)(*arguments, **options)

    return "rapidstats", run


def scikit_learn(name):
    return "scikit-learn", getattr(sklearn_metrics, name, None) or getattr(calibration, name)


def races(name, metric, column, *peers, weighted=False, target=2):
    """One for each size. Only the faster peer is listed where the other is several times slower."""

    def contest(n_rows, scale):
        given = rows(max(int(n_rows * scale), 1000))
        options = {"sample_weight": given["w"]} if weighted else {}

        def timed(function):
            return partial(function, given["y"], given[column], **options)

        needs = {"rapidstats": "rapidstats.metrics"}
        others = [Peer(peer, timed(function), needs=needs.get(peer)) for peer, function in peers]
        return Contest(timed(getattr(lg.metrics, metric)), others)

    for size, n_rows in SIZES.items():

        def build(scale, n_rows=n_rows):
            return contest(n_rows, scale)

        build.__name__ = f"{name.lower().replace(' ', '_')}_{size}"
        globals()[build.__name__] = race(f"{name}, {size} rows", target if n_rows > 1000 else 2)(
            build
        )


def two_samples(y, p):
    return stats.ks_2samp(p[y == 1], p[y == 0], method="asymp")


races("ROC AUC", "roc_auc_score", "p", rapidstats("roc_auc"), target=4)
races("ROC AUC of logits", "roc_auc_score", "logits", rapidstats("roc_auc"), target=4)
races("weighted ROC AUC", "roc_auc_score", "p", rapidstats("roc_auc"), weighted=True)
races("KS", "ks_statistic", "p", rapidstats("max_ks"), ("SciPy", two_samples))
races(
    "average precision",
    "average_precision_score",
    "p",
    rapidstats("average_precision"),
    scikit_learn("average_precision_score"),
)
races("ROC curve", "roc_curve", "p", scikit_learn("roc_curve"))
races("PR curve", "precision_recall_curve", "p", scikit_learn("precision_recall_curve"))
races("calibration curve", "calibration_curve", "p", scikit_learn("calibration_curve"))
races("log loss", "log_loss", "p", scikit_learn("log_loss"))
races(
    "Brier score",
    "brier_score_loss",
    "p",
    rapidstats("brier_loss"),
    scikit_learn("brier_score_loss"),
)
for title, metric in [
    ("confusion matrix", "confusion_matrix"),
    ("accuracy", "accuracy_score"),
    ("F1", "f1_score"),
]:
    races(title, metric, "guess", rapidstats("confusion_matrix"), scikit_learn(metric))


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
