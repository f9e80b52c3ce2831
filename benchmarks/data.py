"""Seeded inputs for the races. Each maker returns X and y."""

import gzip
import os
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

FASHION_MNIST = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
_ROWS_AT_ONCE = 2**12


def tabular(n_rows, n_columns, n_classes=2, *, informative=None, seed=0):
    """Columns that share a few factors. A third are skewed, a fifth binary, and units differ."""
    rng = np.random.default_rng(seed)
    loadings = rng.normal(size=(5, n_columns)) * rng.uniform(0.2, 0.8, n_columns)
    noise = 1 / np.sqrt(1 + np.sum(loadings**2, axis=0))
    loadings *= noise  # so that every column starts with variance 1
    n_skewed, n_binary = n_columns // 3, n_columns // 5
    skewed, binary = slice(0, n_skewed), slice(n_skewed, n_skewed + n_binary)
    cuts = rng.uniform(-0.5, 1.5, n_binary)
    units = rng.lognormal(0, 2, n_columns)
    units[binary] = 1.0
    X = np.empty((n_rows, n_columns))
    for start in range(0, n_rows, _ROWS_AT_ONCE):
        rows = X[start : start + _ROWS_AT_ONCE]
        rng.standard_normal(out=rows)
        rows *= noise
        rows += rng.normal(size=(len(rows), len(loadings))) @ loadings
        rows[:, skewed] = np.exp(0.7 * rows[:, skewed])
        rows[:, binary] = rows[:, binary] > cuts
        rows *= units
    coef = rng.normal(size=(n_columns, n_classes)) / units[:, None]
    if informative is not None:
        coef[rng.permutation(n_columns)[informative:]] = 0.0
    return X, _labels(X @ coef, rng)


def independent(n_rows, n_columns, n_classes=2, *, seed=0):
    """Standard normal columns: the easiest case for a first-order solver."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_columns))
    return X, _labels(X @ rng.normal(size=(n_columns, n_classes)), rng)


def zipf_sparse(n_rows, n_columns, *, draws=67, informative=None, seed=0):
    """Word counts in CSR: each row draws its words with probability about 1 / rank."""
    rng = np.random.default_rng(seed)
    words = np.empty((n_rows, draws), np.int32)
    for start in range(0, n_rows, _ROWS_AT_ONCE):
        rows = words[start : start + _ROWS_AT_ONCE]
        rows[:] = np.sort((n_columns + 1.0) ** rng.random(rows.shape) - 1)
    starts = np.arange(0, words.size + 1, draws, dtype=np.int32)
    X = csr_array((np.ones(words.size), words.ravel(), starts), shape=(n_rows, n_columns))
    X.sum_duplicates()
    coef = rng.normal(size=(n_columns, 2))
    if informative is not None:
        coef[rng.permutation(min(10 * informative, n_columns))[informative:]] = 0.0
        coef[10 * informative :] = 0.0
    return X, _labels(X @ coef, rng)


def categorical(n_rows, n_numbers=10, levels=(3, 5, 12, 30, 50, 100, 300, 500), *, seed=0):
    """A pandas frame of tabular numbers, and of categories whose levels are unequally common."""
    import pandas as pd

    rng = np.random.default_rng(seed)
    numbers, _ = tabular(n_rows, n_numbers, seed=seed)
    frame = pd.DataFrame(numbers, columns=[f"number{index}" for index in range(n_numbers)])
    logits = numbers @ (rng.normal(size=(n_numbers, 2)) / numbers.std(axis=0)[:, None])
    for index, count in enumerate(levels):
        shares = 1 / (np.arange(count) + 3.0)
        codes = rng.choice(count, n_rows, p=shares / shares.sum())
        names = [f"level{level:03}" for level in range(count)]
        frame[f"category{index}"] = pd.Categorical.from_codes(codes, names)
        logits += rng.normal(size=(count, 2))[codes]
    return frame, _labels(logits, rng)


def fashion_mnist(n_rows=60_000):
    """Zalando Research's images of clothing, as Debian's dataset-fashion-mnist installs them."""

    def read(name, header):
        return np.frombuffer(gzip.decompress((FASHION_MNIST / name).read_bytes())[header:], "u1")

    images = read("train-images-idx3-ubyte.gz", 16).reshape(-1, 784)
    return images[:n_rows] / 255, read("train-labels-idx1-ubyte.gz", 8)[:n_rows].astype(int)


def _labels(logits, rng):
    """Draw from a softmax, scaled so that the log-odds between two classes have an SD near 2."""
    logits = logits - logits.mean(axis=0)
    logits -= logits.mean(axis=1, keepdims=True)
    logits *= np.sqrt(2 * (1 - 1 / logits.shape[1])) / logits.std()
    return np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)
