"""From files to a fitted model and to scored files, whole process against whole process."""

import json
import pickle
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression

import logitry as lg
from benchmarks import data
from benchmarks.harness import TOLERANCES, Contest, Peer, process, race
from benchmarks.logistic import Ridge

ALPHA = 1e-4
N_PARTS = 8

LOAD_AND_FIT = """
import importlib, json, sys
import numpy as np, polars as pl
pattern, module, solver, alpha, tol = sys.argv[1:]
frame = (pl.read_csv if pattern.endswith(".csv") else pl.read_parquet)(pattern)
y, X = frame["y"].to_numpy(), frame.drop("y").to_numpy(writable=True)
del frame
mean = X.mean(axis=0)
X -= mean
sd = np.sqrt(np.einsum("ij,ij->j", X, X) / len(X))
X /= sd
make = importlib.import_module(module).LogisticRegression
model = make(C=1 / (float(alpha) * len(y)), solver=solver, tol=float(tol), max_iter=1000).fit(X, y)
coef = model.coef_[0] / sd
print(json.dumps({"coef": dict(enumerate([model.intercept_[0] - coef @ mean, *coef]))}))
"""


LOAD_AND_SCORE = """
import pickle, sys
import polars as pl
pattern, model, output = sys.argv[1:]
suffix = pattern.rpartition(".")[2]
frame = getattr(pl, f"read_{suffix}")(pattern)
with open(model, "rb") as file:
    p = pickle.load(file).predict_proba(frame.drop("y").to_numpy())
frame = frame.with_columns(prediction=p.argmax(axis=1), p_0=p[:, 0], p_1=p[:, 1])
getattr(frame, f"write_{suffix}")(output)
"""


def _rows(n_rows):
    X, y = data.tabular(n_rows, 24, seed=20)
    return X.round(6), y


def _write_parts(X, y, folder, suffix):
    frame = pl.DataFrame(X).with_columns(y=y)
    for number, part in enumerate(frame.iter_slices(-(-len(y) // N_PARTS))):
        getattr(part, f"write_{suffix}")(Path(folder, f"part-{number}.{suffix}"))
    return f"{folder}/part-*.{suffix}"


def _contest(n_rows, suffix):
    X, y = _rows(n_rows)
    ridge = Ridge(X, y, ALPHA)

    def objective(printed):
        intercept, *coef = json.loads(printed)["coef"].values()
        return ridge.objective(np.array([coef]), intercept)

    with tempfile.TemporaryDirectory() as folder:
        pattern = _write_parts(X, y, folder, suffix)

        def peer(name, module, solver):
            command = sys.executable, "-c", LOAD_AND_FIT, pattern, module, solver, str(ALPHA)
            return Peer(
                f"Polars + {name}", lambda tol: process(*command, str(tol))(), TOLERANCES[2:]
            )

        options = "--target", "y", "--alpha", str(ALPHA), "--json"
        peers = [
            peer("scikit-learn lbfgs", "sklearn.linear_model", "lbfgs"),
            peer("scikit-learn newton-cholesky", "sklearn.linear_model", "newton-cholesky"),
            peer("intelex", "sklearnex.linear_model", "lbfgs"),
        ]
        ours = process(sys.executable, "-m", "logitry", "fit", pattern, *options)
        yield Contest(ours, peers, objective)


def _scoring(n_rows, suffix):
    X, y = _rows(n_rows)
    with tempfile.TemporaryDirectory() as folder:
        pattern, output = _write_parts(X, y, folder, suffix), f"{folder}/scored.{suffix}"
        model, pickled = Path(folder, "model.json"), Path(folder, "model.pickle")
        X, y = X[:5000], y[:5000]
        lg.LogisticRegression(alpha=ALPHA).fit(pl.DataFrame(X), y).save(model)
        pickled.write_bytes(pickle.dumps(LogisticRegression(solver="newton-cholesky").fit(X, y)))
        peer = process(sys.executable, "-c", LOAD_AND_SCORE, pattern, pickled, output)
        ours = process(sys.executable, "-m", "logitry", "predict", model, pattern, "-o", output)
        yield Contest(ours, [Peer("Polars + scikit-learn", peer)])


@race("Parquet parts to fitted model, 2M × 24", target=2)
def parquet(scale):
    yield from _contest(int(2e6 * scale), "parquet")


@race("CSV parts to fitted model, 2M × 24", target=2)
def csv(scale):
    yield from _contest(int(2e6 * scale), "csv")


@race("Parquet parts to scored file, 2M × 24", target=2)
def scored_parquet(scale):
    yield from _scoring(int(2e6 * scale), "parquet")


@race("CSV parts to scored file, 2M × 24", target=2)
def scored_csv(scale):
    yield from _scoring(int(2e6 * scale), "csv")
