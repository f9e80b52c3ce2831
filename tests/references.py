"""Textbook computations on dense matrices, which share no code with logitry."""

import numpy as np
from scipy.optimize import linprog
from scipy.special import logsumexp, softmax


def with_ones(X):
    return np.column_stack([np.ones(len(X)), X])


def by_class(model):
    """Classes × (1 + terms), with zeros for the first of two classes."""
    coef = np.column_stack([model.intercept_, model.coef_])
    return coef if len(coef) > 1 else np.vstack([np.zeros_like(coef), coef])


def objective(coef, X, y, ridge=0.0, weights=None, offset=0.0):
    """`ridge` is on the coefficients in the columns' own units."""
    logits = coef[:, 0] + X @ coef[:, 1:].T + offset
    losses = logsumexp(logits, axis=1) - logits[np.arange(len(y)), y]
    return np.average(losses, weights=weights) + np.sum(ridge * coef[:, 1:] ** 2) / 2


def newton_step(coef, X, y, ridge=0.0, weights=None, offset=0.0):
    """From `coef`: the gap to the optimum, and the most that it moves any row's logit."""
    shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    sd = np.where(X.std(axis=0) > 0, X.std(axis=0), 1.0)
    Z = with_ones((X - X.mean(axis=0)) / sd)
    ridge = np.append(0.0, ridge / sd**2)
    chances = softmax(coef[:, 0] + X @ coef[:, 1:].T + offset, axis=1)
    residuals = (chances - np.eye(len(coef))[y]) * shares[:, None]
    moving = range(len(coef) == 2, len(coef))
    gradient = (residuals.T @ Z + ridge * coef * np.append(1.0, sd))[moving].ravel()
    hessian = np.block(
        [
            [(Z.T * (shares * chances[:, k] * ((k == m) - chances[:, m]))) @ Z for m in moving]
            for k in moving
        ]
    ) + np.diag(np.tile(ridge, len(moving)))
    step = np.linalg.lstsq(hessian, gradient, rcond=1e-13)[0]
    return gradient @ step / 2, np.abs(Z @ step.reshape(len(moving), -1).T).max()


def is_separated(X, y):
    """By linear programming: can some row be helped while none is harmed?"""
    Z, eye = with_ones((X - X.mean(axis=0)) / (X.std(axis=0) + 1e-300)), np.eye(y.max() + 1)
    margins = np.array(
        [np.kron(eye[k] - eye[m], z) for z, k in zip(Z, y, strict=True) for m in range(len(eye))]
    )
    best = linprog(-margins.sum(axis=0), -margins, np.zeros(len(margins)), bounds=(-1, 1))
    return -best.fun > 1e-6
