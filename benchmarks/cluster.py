"""A fit on Dask."""

import logging
import os
from contextlib import contextmanager
from importlib import import_module
from unittest.mock import patch

import numpy as np

import logitry as lg
from benchmarks import data
from benchmarks.harness import TOLERANCES, Contest, Peer, race
from benchmarks.logistic import Ridge


@contextmanager
def local_client(n_workers):
    """Worker processes of one thread each."""
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    # Starting workers sets OMP_NUM_THREADS here too, which would slow the races that follow.
    with (
        patch.dict(os.environ),
        LocalCluster(n_workers=n_workers, silence_logs=logging.CRITICAL, **local) as cluster,
        Client(cluster) as client,
    ):
        yield client


def persisted(values, n_partitions):
    """Copied on the workers, so that each chunk is as if made there, and not a network buffer."""
    import dask.array as da
    from distributed import default_client, wait

    pieces = np.array_split(values, n_partitions)
    stored = default_client().scatter(pieces, hash=False)
    chunks = map(da.from_delayed, stored, map(np.shape, pieces), [values.dtype] * n_partitions)
    array = da.concatenate(list(chunks)).map_blocks(np.copy).persist()
    wait(array)
    return array


@race("logistic fit on Dask, 2M × 24, data persisted", target=4)
def dask_fit(scale):
    """Without a penalty, since dask-ml's Newton solver has none."""
    plain = Ridge(*data.tabular(int(2e6 * scale), 24, seed=9), 0.0)
    n_workers = os.cpu_count()

    def dask_ml(solver):
        def fit(tol):
            own = {"normalize": False} | (
                {"reltol": tol, "abstol": tol} if solver == "admm" else {}
            )
            model = import_module("dask_ml.linear_model").LogisticRegression(
                tol=tol, C=1e12, fit_intercept=False, solver=solver, solver_kwargs=own
            )
            return model.fit(design, y).coef_

        def objective(coef):
            return np.logaddexp(0, (1 - 2 * plain.y) * (plain.scaled @ coef[1:] + coef[0])).mean()

        # Its L-BFGS compares the tolerance with a gradient that is summed, not averaged.
        factor = len(plain.y) if solver == "lbfgs" else 1
        tolerances = [tol * factor for tol in (1.0, *TOLERANCES)]
        return Peer(f"dask-ml {solver}", fit, tolerances, needs="dask_ml", objective=objective)

    with local_client(n_workers):
        with_ones = np.column_stack([np.ones(len(plain.y)), plain.scaled])
        X, design, y = (persisted(each, 4 * n_workers) for each in (plain.X, with_ones, plain.y))
        yield Contest(
            lambda: lg.LogisticRegression().fit(X, y),
            [dask_ml(solver) for solver in ("newton", "lbfgs", "admm")],
            lambda model: plain.objective(model.coef_, model.intercept_),
        )
