"""adelie's side of the lasso races, which runs in adelie's own environment."""

import os

import adelie
import numpy as np


def fit(tolerance, X, y, alphas, folds=()):
    """X is z-scored and column-major. Folds are fitted by weights and scored, as adelie does."""

    def path(weights):
        state = adelie.grpnet(
            X,
            adelie.glm.binomial(y.astype(float), weights=weights / weights.sum()),
            lmda_path=alphas,
            tol=tolerance,
            irls_tol=tolerance,
            early_exit=False,
            progress_bar=False,
            n_threads=len(os.sched_getaffinity(0)),
        )
        return state.betas.toarray(), state.intercepts

    losses = []
    for is_out in folds:
        coefs, intercepts = path(1.0 - is_out)
        logits = coefs @ X[is_out].T + intercepts[:, None]
        losses.append(np.logaddexp(0, (1 - 2 * y[is_out]) * logits).mean(axis=1))
    coefs, intercepts = path(np.ones(len(y)))
    return {"coefs": coefs[:, None], "intercepts": intercepts[:, None], "losses": losses}
