"""`predict_proba` of a logistic model, on each kind of input."""

import pandas as pd
import polars as pl
from sklearn.linear_model import LogisticRegression

import logitry as lg
from benchmarks import data
from benchmarks.harness import Contest, Peer, race

_TRAINING_ROWS = 5000


def _contest(X, y, n_rows=None):
    training, rows = (X[:_TRAINING_ROWS], y[:_TRAINING_ROWS]), X[:n_rows]
    ours, theirs = lg.LogisticRegression(0.01).fit(*training), LogisticRegression().fit(*training)
    peer = Peer("scikit-learn", lambda: theirs.predict_proba(rows))
    return Contest(lambda: ours.predict_proba(rows), [peer])


def _as_pandas(X, y):
    return pd.DataFrame(X).add_prefix("column"), y


@race("`predict_proba`, one row of a pandas frame")
def one_row_frame(scale):
    return _contest(*_as_pandas(*data.independent(500, 10)), n_rows=1)


@race("`predict_proba`, array 1M × 100")
def array(scale):
    return _contest(*data.independent(int(1e6 * scale), 100))


@race("`predict_proba`, pandas frame 1M × 100")
def pandas_frame(scale):
    return _contest(*_as_pandas(*data.independent(int(1e6 * scale), 100)))


@race("`predict_proba`, Polars frame 2M × 20")
def polars_frame(scale):
    X, y = data.independent(int(2e6 * scale), 20)
    return _contest(pl.DataFrame(X, orient="row"), y)


@race("`predict_proba`, sparse 500k × 100k")
def sparse(scale):
    return _contest(*data.zipf_sparse(int(5e5 * scale), 100_000))
