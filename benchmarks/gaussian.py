"""LDA, QDA, naive Bayes, the Gaussian density and the scalers."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import multivariate_normal
from sklearn import discriminant_analysis, naive_bayes, preprocessing

import logitry as lg
from benchmarks import data
from benchmarks.harness import Contest, Peer, race

LDA, QDA = lg.LinearDiscriminantAnalysis, lg.QuadraticDiscriminantAnalysis
# scikit-learn's quickest way to each fit. Its QDA refuses small variances unless `tol` is lowered.
PEERS = {
    LDA: partial(discriminant_analysis.LinearDiscriminantAnalysis, solver="lsqr"),
    QDA: partial(discriminant_analysis.QuadraticDiscriminantAnalysis, solver="eigen", tol=0.0),
    lg.GaussianNB: naive_bayes.GaussianNB,
    lg.StandardScaler: preprocessing.StandardScaler,
    lg.MinMaxScaler: preprocessing.MinMaxScaler,
}


def _fit(model, X, y, *, peer_X=None, **options):
    peer_X = X if peer_X is None else peer_X
    peer = Peer("scikit-learn", lambda: PEERS[model](**options).fit(peer_X, y))
    size = getattr(X, "nbytes", None)
    return Contest(lambda: model(**options).fit(X, y), [peer], input_bytes=size)


def _call(model, method, X, y, *, rows=slice(None), peer_options=None, **options):
    ours = getattr(model(**options).fit(X, y), method)
    theirs = getattr(PEERS[model](**options | (peer_options or {})).fit(X, y), method)
    later = X[rows]
    return Contest(lambda: ours(later), [Peer("scikit-learn", lambda: theirs(later))])


def _tall(scale):
    return data.tabular(int(1e6 * scale), 100)


def _many_classes(scale):
    return data.independent(int(4e5 * scale), 30, 50, seed=1)


def _frame(scale):
    X, y = data.tabular(int(2e6 * scale), 25, 3, seed=2)
    return pd.DataFrame(X).add_prefix("x"), y


def _small(scale):
    return data.independent(500, 10, 3, seed=3)


def _sparse(scale):
    return data.zipf_sparse(int(5e5 * scale), 100_000, seed=4)


@race("LDA fit, 1M × 100", target=5)
def lda_fit(scale):
    return _fit(LDA, *_tall(scale))


@race("QDA fit, 1M × 100")
def qda_fit(scale):
    return _fit(QDA, *_tall(scale))


@race("QDA `predict_proba`, 1M × 100")
def qda_predict(scale):
    return _call(QDA, "predict_proba", *_tall(scale))


@race("naive Bayes fit, 1M × 100", target=8)
def bayes_fit(scale):
    return _fit(lg.GaussianNB, *_tall(scale))


@race("naive Bayes `predict_proba`, 1M × 100")
def bayes_predict(scale):
    return _call(lg.GaussianNB, "predict_proba", *_tall(scale))


@race("LDA `transform`, 1M × 100")
def lda_transform(scale):
    return _call(LDA, "transform", *_tall(scale), peer_options={"solver": "eigen"})


@race("LDA fit, 400k × 30, 50 classes")
def lda_classes(scale):
    return _fit(LDA, *_many_classes(scale))


@race("QDA fit, 400k × 30, 50 classes")
def qda_classes(scale):
    return _fit(QDA, *_many_classes(scale))


@race("QDA `predict_proba`, 400k × 30, 50 classes")
def qda_classes_predict(scale):
    return _call(QDA, "predict_proba", *_many_classes(scale))


@race("LDA fit, pandas 2M × 25")
def lda_frame(scale):
    return _fit(LDA, *_frame(scale))


@race("naive Bayes fit, pandas 2M × 25")
def bayes_frame(scale):
    return _fit(lg.GaussianNB, *_frame(scale))


@race("LDA fit, 200k rows, 10 numbers + 5 categories with 200 levels in all")
def lda_categories(scale):
    frame, y = data.categorical(int(2e5 * scale), levels=(3, 5, 12, 30, 150), seed=5)
    return _fit(LDA, frame, y, peer_X=pd.get_dummies(frame, drop_first=True).to_numpy(float))


@race("LDA fit, 500 × 20k")
def lda_wide(scale):
    X, y = data.tabular(int(500 * scale), 20_000, 4, seed=6)
    peer = Peer("scikit-learn", lambda: PEERS[LDA](solver="svd").fit(X, y))
    return Contest(lambda: LDA().fit(X, y), [peer])


@race("naive Bayes fit, sparse 50k × 2000 (dense for the peer)")
def bayes_sparse(scale):
    X, y = data.zipf_sparse(int(5e4 * scale), 2000, seed=7)
    return _fit(lg.GaussianNB, X, y, peer_X=X.toarray())


@race("LDA fit, 500 × 10")
def lda_small(scale):
    return _fit(LDA, *_small(scale))


@race("QDA fit, 500 × 10")
def qda_small(scale):
    return _fit(QDA, *_small(scale))


@race("naive Bayes fit, 500 × 10")
def bayes_small(scale):
    return _fit(lg.GaussianNB, *_small(scale))


@race("QDA `predict_proba`, one row")
def qda_one_row(scale):
    return _call(QDA, "predict_proba", *_small(scale), rows=slice(1))


@race("Gaussian `logpdf`, 1M × 20")
def density(scale):
    X, _ = data.independent(int(1e6 * scale), 20, seed=8)
    ours, theirs = lg.Gaussian.fit(X), multivariate_normal(X.mean(axis=0), np.cov(X.T))
    return Contest(lambda: ours.logpdf(X), [Peer("SciPy", lambda: theirs.logpdf(X))])


@race("z-score fit, 1M × 100", target=8)
def z_fit(scale):
    return _fit(lg.StandardScaler, *_tall(scale))


@race("z-score `transform`, 1M × 100")
def z_transform(scale):
    return _call(lg.StandardScaler, "transform", *_tall(scale))


@race("min-max fit, 1M × 100")
def min_max_fit(scale):
    return _fit(lg.MinMaxScaler, *_tall(scale))


@race("z-score fit, pandas 2M × 25")
def z_frame(scale):
    return _fit(lg.StandardScaler, *_frame(scale))


@race("z-score fit, sparse 500k × 100k, 29M entries")
def z_sparse(scale):
    return _fit(lg.StandardScaler, *_sparse(scale), with_mean=False)


@race("z-score fit, 500 × 10")
def z_small(scale):
    return _fit(lg.StandardScaler, *_small(scale))


@race("z-score `transform`, one row")
def z_one_row(scale):
    return _call(lg.StandardScaler, "transform", *_small(scale), rows=slice(1))
