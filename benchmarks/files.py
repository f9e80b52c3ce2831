"""From files to a fitted model, whole process against whole process."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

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


def _contest(n_rows, suffix):
    X, y = data.tabular(n_rows, 24, seed=20)
    X = X.round(6)
    ridge = Ridge(X, y, ALPHA)

    def objective(printed):
        intercept, *coef = json.loads(printed)["coef"].values()
        return ridge.objective(np.array([coef]), intercept)

    with tempfile.TemporaryDirectory() as folder:
        frame, pattern = pl.DataFrame(X).with_columns(y=y), f"{folder}/*.{suffix}"
        for number, part in enumerate(frame.iter_slices(-(-n_rows // N_PARTS))):
            getattr(part, f"write_{suffix}")(Path(folder, f"part-{number}.{suffix}"))
        del frame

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


@race("Parquet parts to fitted model, 2M × 24", target=2)
def parquet(scale):
    yield from _contest(int(2e6 * scale), "parquet")


@race("CSV parts to fitted model, 2M × 24", target=2)
def csv(scale):
    yield from _contest(int(2e6 * scale), "csv")
