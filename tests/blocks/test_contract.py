"""Every kind of block, as it comes and after each change, does the algebra of one NumPy matrix."""

import pickle
from functools import partial
from importlib.util import find_spec

import array_api_strict as strict
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.special import log_softmax

from logitry.arrays import to_host
from logitry.blocks.batch import Batch
from logitry.blocks.coded import CodedBlock, Coding
from logitry.blocks.compiled import CompiledBlock
from logitry.blocks.dense import DenseBlock
from logitry.blocks.sparing import SparingBlock
from logitry.blocks.sparse import SparseBlock
from logitry.reductions.likelihood import Slope

N_ROWS = 531  # several tiles, and a ragged last one


def matrix(n_rows=N_ROWS, n_columns=7):
    """Small whole numbers, which every type holds exactly, and many zeros."""
    rng = np.random.default_rng(0)
    return rng.integers(-3, 9, (n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < 0.6) + 0.0


def on_strict_device(x, dtype=strict.float64):
    there = strict.asarray(x, device=strict.Device("device1"))
    return DenseBlock(strict.astype(there, dtype))


def in_torch(x, dtype):
    import torch

    return DenseBlock(torch.asarray(x).to(getattr(torch, dtype)))


def among_others(x):
    """As a view of part of a wider array."""
    return CompiledBlock(np.pad(x, 2, constant_values=np.nan)[2:-2, 2:-2])


NUMERIC = {
    "dense": DenseBlock,
    "dense-float32": lambda x: DenseBlock(x.astype(np.float32)),
    "compiled-rows": CompiledBlock,
    "compiled-columns": lambda x: CompiledBlock(np.asfortranarray(x)),
    "compiled-rows-float32": lambda x: CompiledBlock(x.astype(np.float32)),
    "compiled-columns-float32": lambda x: CompiledBlock(np.asfortranarray(x, np.float32)),
    "sparing": lambda x: SparingBlock(np.asfortranarray(x)),
    "sparing-float32": lambda x: SparingBlock(np.asfortranarray(x, np.float32)),
    "compiled-view": among_others,
    "compiled-reversed": lambda x: CompiledBlock(x[::-1].copy()[::-1]),
    "sparse": lambda x: SparseBlock(csr_array(x)),
    "sparse-compiled": lambda x: SparseBlock(csr_array(x), compiled=True),
    "strict": on_strict_device,
    "strict-float32": partial(on_strict_device, dtype=strict.float32),
    "strict-int8": partial(on_strict_device, dtype=strict.int8),
}
if find_spec("torch"):
    NUMERIC |= {
        f"torch-{dtype}": partial(in_torch, dtype=dtype)
        for dtype in ("float64", "float32", "bfloat16", "int64")
    }


def coded(numbers_block):
    """A category, four numbers, another category and a number, with the dummies written out."""
    rng, x = np.random.default_rng(1), matrix(n_columns=5)
    first, second = rng.integers(0, 3, N_ROWS), rng.integers(0, 4, N_ROWS)
    coding = Coding.of([[0.5, 0.3, 0.2], *[None] * 4, [0.25] * 4, None])
    slots = np.array([first, second + coding.first_slots[1]], np.uint32)
    written = np.column_stack([np.eye(3)[first, 1:], x[:, :4], np.eye(4)[second, 1:], x[:, 4]])
    return CodedBlock(numbers_block(x), slots, coding), written


KINDS = {name: lambda make=make: (make(matrix()), matrix()) for name, make in NUMERIC.items()} | {
    "coded": partial(coded, DenseBlock),
    "coded-compiled": partial(coded, NUMERIC["compiled-columns"]),
}


def centred(block, x):
    return block.centred(x.mean(axis=0), x.std(axis=0)), x - x.mean(axis=0)


def selected(block, x):
    terms = np.array([1, 2, 5, 6])
    return block.select(terms), x[:, terms]


def sampled(block, x):
    rows = np.array([0, 3, 3, 77, 200, 201, 530])
    return block.take(rows), x[rows]


def sliced(block, x):
    return block.take(slice(100, 600)), x[100:]


CHANGES = {
    "whole": [],
    "centred": [centred],
    "selected": [selected],
    "sampled": [sampled],
    "centred-selected-sliced": [centred, selected, sliced],
    "selected-centred-sampled": [selected, centred, sampled],
}


@pytest.fixture(params=KINDS)
def plain(request):
    return KINDS[request.param]()


@pytest.fixture(params=CHANGES)
def changed(request, plain):
    for change in CHANGES[request.param]:
        plain = change(*plain)
    return plain


def weights_for(x, count):
    rng = np.random.default_rng(2)
    return rng.random((count, len(x))) * (rng.random(len(x)) < 0.8)


def assert_close(actual, expected, tolerance=1e-12):
    assert actual.dtype == np.float64
    assert_allclose(actual, expected, rtol=0, atol=tolerance * max(np.abs(expected).max(), 1))


def test_products_agree(changed):
    block, x = changed
    assert block.shape == x.shape
    assert_close(to_host(block.dense()), x)
    # One row of weights and many take different routes.
    for count in (1, 5):
        coef = np.random.default_rng(3).normal(size=(count, x.shape[1]))
        weights = weights_for(x, count)
        there, grams = block.put(weights), np.einsum("mi,ij,ik->mjk", weights, x, x)
        assert_close(to_host(block.times(coef)), coef @ x.T)
        assert_close(block.transposed_times(there), weights @ x)
        assert_close(np.array(block.powers(there)), [weights @ x, weights @ x**2])
        assert_close(block.grams(there), grams)
        assert_close(block.grams(there, rough=True), grams, 1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_loss_and_its_gradient_agree(changed, n_classes):
    block, x = changed
    rng, n_scores = np.random.default_rng(4), 1 if n_classes == 2 else n_classes
    labels, [weights] = rng.integers(0, n_classes, len(x), np.int32), weights_for(x, 1)
    offset = rng.normal(size=(n_scores, len(x)))
    coef = rng.normal(size=(n_scores, 1 + x.shape[1]))

    slope = Slope.of(Batch(block, 0, *map(block.put, (labels, weights, offset))), coef)

    design = np.column_stack([np.ones(len(x)), x])
    logits = np.pad(coef @ design.T + offset, [(n_classes - n_scores, 0), (0, 0)])
    logs, own = log_softmax(logits, axis=0), np.eye(n_classes)[labels].T
    assert slope.loss == pytest.approx(-(logs * own).sum(axis=0) @ weights, rel=1e-12)
    assert_close(slope.gradient, ((np.exp(logs) - own) * weights)[-n_scores:] @ design)


def test_a_summary_leaves_out_the_rows_without_weight(plain):
    block, x = plain
    weights = weights_for(x, 1)[0] * (x[:, 2] < 6) * (x[:, 3] > 0)
    mean, used = np.average(x, 0, weights), x[weights > 0]
    expected = mean, weights @ (x - mean) ** 2, used.min(axis=0), used.max(axis=0)
    for found, wanted in zip(block.summarise(block.put(weights)), expected, strict=True):
        assert_close(found, wanted)


def test_no_rows_give_sums_of_zero(plain):
    block, x = plain
    none, coef = block.take(slice(0, 0)), np.ones((1, x.shape[1]))
    weights = none.put(np.zeros((1, 0)))
    assert tuple(none.times(coef).shape) == (1, 0)
    assert_array_equal(none.transposed_times(weights), 0 * coef)
    assert_array_equal(none.grams(weights), [0 * coef.T @ coef])
    assert none.first_non_finite() is None


def test_a_block_survives_being_sent_to_a_worker(plain):
    block, x = centred(*plain)
    coef = np.ones((1, x.shape[1]))
    assert_close(to_host(pickle.loads(pickle.dumps(block)).times(coef)), coef @ x.T)


@pytest.mark.parametrize("kind", [kind for kind in NUMERIC if "int" not in kind])
def test_the_first_infinity_is_found(kind):
    x = matrix()
    assert NUMERIC[kind](x).first_non_finite() is None
    x[40, 3], x[90, 1] = -np.inf, np.nan
    assert NUMERIC[kind](x).first_non_finite() == (40, 3, -np.inf)


@pytest.mark.parametrize(
    "kind", ["dense", "compiled-rows", "compiled-columns", "sparse", "sparse-compiled", "strict"]
)
def test_a_timestamp_keeps_its_digits(kind):
    near, [weights] = matrix(), weights_for(matrix(), 1)
    origin = np.array([1.7e12, 0, 0, 0, 0, 0, 0])
    block = NUMERIC[kind](near + origin)
    scatter = weights @ (near - np.average(near, 0, weights)) ** 2
    assert_close(block.summarise(block.put(weights)).scatter, scatter)

    block = block.centred(origin, near.std(axis=0))
    assert_close(block.grams(block.put(weights[None])), [near.T * weights @ near])
    labels, coef = np.arange(N_ROWS, dtype=np.int32) % 2, np.full((1, 8), 0.1)
    expected = Slope.of(Batch(DenseBlock(near), 0, labels), coef)
    assert_close(Slope.of(Batch(block, 0, block.put(labels)), coef).gradient, expected.gradient)


@pytest.mark.parametrize("kind", ["dense-float32", "compiled-columns", "sparse", "strict-float32"])
def test_a_block_of_many_tiles_agrees(kind, monkeypatch):
    monkeypatch.setattr("logitry.blocks.dense.DEVICE_CELLS", 2**20)
    x = matrix(4_001, 40)
    block, x = centred(NUMERIC[kind](x), x)
    for count in (1, 12):
        weights, coef = weights_for(x, count), np.ones((count, 40))
        grams = [x.T * row @ x for row in weights]
        assert_close(to_host(block.times(coef)), coef @ x.T)
        assert_close(block.transposed_times(block.put(weights)), weights @ x, 1e-11)
        assert_close(block.grams(block.put(weights)), grams)
        assert_close(block.grams(block.put(weights), rough=True), grams, 1e-5)
