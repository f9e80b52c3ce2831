"""The loss's derivatives against finite differences, and the compiled sweep against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from logitry.blocks.batch import Batch
from logitry.blocks.compiled import CompiledBlock
from logitry.blocks.dense import DenseBlock
from logitry.reductions import curvature
from logitry.reductions.likelihood import Slope, linear_logits


def problem(n_classes, n_rows=301, n_terms=5):
    rng, n_scores = np.random.default_rng(0), 1 if n_classes == 2 else n_classes
    X, offset = rng.normal(size=(n_rows, n_terms)), rng.normal(size=(n_scores, n_rows))
    labels = rng.integers(0, n_classes, n_rows, dtype=np.int32)
    batch = Batch(DenseBlock(X), 0, labels, rng.integers(0, 3, n_rows) / 2, offset)
    return batch, rng.normal(size=(n_scores, 1 + n_terms))


def differences(function, coef):
    steps = 1e-5 * np.eye(coef.size).reshape(-1, *coef.shape)
    return (
        np.array([np.ravel(function(coef + step) - function(coef - step)) for step in steps]) / 2e-5
    )


@pytest.mark.parametrize("n_classes", [2, 4])
def test_derivatives(n_classes):
    batch, coef = problem(n_classes)
    logits = linear_logits(batch, coef)
    gradient = differences(lambda at: Slope.of(batch, at).loss, coef)
    hessian = differences(lambda at: Slope.of(batch, at).gradient, coef)
    for ours, expected in [
        (Slope.of(batch, coef).gradient, gradient),
        (curvature.assemble_hessian(curvature.pair_grams(batch, logits), len(coef)), hessian),
        (curvature.hessian_diagonal(batch, logits), hessian.diagonal()),
        (curvature.hessian_times(batch, logits, coef), hessian @ coef.ravel()),
    ]:
        assert_allclose(ours.ravel(), expected.ravel(), atol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("size", [0.0, 1.0, 40.0, 1000.0])
def test_the_sweep_keeps_its_digits_at_any_logit(n_classes, size):
    batch, coef = problem(n_classes)
    plain = Slope.of(batch, size * coef)
    swept = Slope.of(batch.with_block(CompiledBlock(batch.block.x)), size * coef)
    assert_allclose(swept.loss, plain.loss, rtol=1e-14)
    assert_allclose(swept.gradient, plain.gradient, atol=1e-11)
