"""Every kind of block gives NumPy's moments, however its rows are cut."""

from functools import reduce

import array_api_strict as strict
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from logitry.arrays import to_host
from logitry.blocks.batch import Batch
from logitry.blocks.coded import CodedBlock, Coding
from logitry.blocks.compiled import CompiledBlock
from logitry.blocks.dense import DenseBlock
from logitry.blocks.distances import scaled_distances, whitened_distances
from logitry.blocks.sparse import SparseBlock
from logitry.reductions.class_moments import ClassMoments

RNG = np.random.default_rng(0)
LABELS = np.sort(RNG.integers(0, 3, 90)).astype(np.int32)[np.r_[:45, RNG.permutation(45) + 45]]
COUNTS = RNG.integers(0, 4, 90)
LEVELS = np.where(LABELS == 2, 1, RNG.integers(0, 3, 90))
# A timestamp, a column that only the class moves, a mostly empty one, and two dummies.
X = np.column_stack(
    [
        1.7e9 + RNG.normal(size=90),
        0.1 + 7.3 * LABELS,
        RNG.normal(size=90) * (RNG.random(90) < 0.3),
        LEVELS == 1,
        LEVELS == 2,
    ]
)
CODING = Coding.of([None, None, None, (0.2, 0.5, 0.3)])
BLOCKS = {
    "dense": DenseBlock(X),
    "device": DenseBlock(strict.asarray(X, device=strict.Device("device1"))),
    "compiled by rows": CompiledBlock(X),
    "compiled by columns": CompiledBlock(np.asfortranarray(X)),
    "sparse": SparseBlock(csr_array(X)),
    "sparse, compiled": SparseBlock(csr_array(X), compiled=True),
    "coded": CodedBlock(DenseBlock(X[:, :3]), LEVELS[None].astype(np.uint32), CODING),
    "coded, compiled": CodedBlock(CompiledBlock(X[:, :3]), LEVELS[None].astype(np.uint32), CODING),
}
every_block = pytest.mark.parametrize("block", BLOCKS.values(), ids=BLOCKS)
every_form = pytest.mark.parametrize("form", ["diagonal", "separate", "pooled", "factor"])


def merged(block, form, cuts):
    batches = [
        Batch(block.take(rows), 0, block.put(LABELS[rows]), block.put(COUNTS[rows] * 1.0))
        for rows in map(slice, [0, *cuts], [*cuts, 90])
    ]
    parts = (ClassMoments.of(batch, 3, form) for batch in batches)
    return reduce(ClassMoments.merge, parts).multiplied_out()


@every_block
@every_form
@pytest.mark.parametrize("cuts", [[], [0, 1, 7, 7, 50]])
def test_merged_moments_equal_those_of_one_pass(block, form, cuts):
    found = merged(block, form, cuts)

    groups = [np.repeat(X, COUNTS * (k == LABELS), axis=0) for k in range(3)]
    scatters = np.stack([np.cov((rows - rows[0]).T, ddof=0) * len(rows) for rows in groups])
    expected = {"diagonal": scatters.diagonal(0, 1, 2), "separate": scatters}
    assert_array_equal(found.weights, [len(rows) for rows in groups])
    assert_allclose(found.means, [rows.mean(axis=0) for rows in groups], rtol=1e-14, atol=1e-15)
    assert_allclose(found.scatter, expected.get(form, scatters.sum(axis=0)), rtol=1e-6, atol=1e-5)
    assert found.within[1] == 0


@every_form
@pytest.mark.parametrize("kind", [DenseBlock, CompiledBlock, lambda x: SparseBlock(csr_array(x))])
@pytest.mark.parametrize("weights", [[1.0, 1, 0, 1], [1.0, 1, 0, 0]])
def test_a_nan_shows_even_where_it_has_no_weight(kind, form, weights):
    x = np.array([[1.0, 2], [3, 4], [5, np.nan], [7, 8]])
    batch = Batch(kind(x), 0, np.array([0, 0, 1, 1], np.int32), np.array(weights))
    assert np.isnan(ClassMoments.of(batch, 2, form).means[1, 1])


@every_block
@pytest.mark.parametrize("n_classes", [2, 5])
def test_distances_are_those_of_the_formula(block, n_classes):
    rng = np.random.default_rng(1)
    means, whitening = X[:n_classes] + 0.5, rng.normal(size=(n_classes, 4, 5))
    gaps, scales = X - means[:, None, :], np.abs(whitening[:, 0])
    expected = np.square(gaps @ whitening.mT).sum(axis=2)
    assert_allclose(to_host(whitened_distances(block, means, whitening)), expected, rtol=1e-9)
    expected = np.square(gaps * scales[:, None, :]).sum(axis=2)
    assert_allclose(to_host(scaled_distances(block, means, scales)), expected, rtol=1e-9)
