"""Each class's means, and its scatter about them, for every kind of block.

Values are centred on their class before they are multiplied, so a timestamp keeps its digits and
a column that is constant in a class has a scatter of exactly zero.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, TypeAlias

import numpy as np

from logitry.arrays import Array, Floats, Ints, namespace, to_host
from logitry.blocks.block import Block
from logitry.blocks.coded import CodedBlock
from logitry.blocks.compiled import CompiledBlock
from logitry.blocks.dense import DenseBlock

# How a scatter is held:
#   diagonal  classes × terms: each class's sums of squares
#   separate  classes × terms × terms
#   pooled    terms × terms: the sum of the separate ones
#   factor    any number of rows × terms: an F for which FᵀF is the pooled one
Form: TypeAlias = Literal["diagonal", "separate", "pooled", "factor"]

_TILE_CELLS = 2**16


@dataclass(frozen=True, eq=False)
class Classes:
    """Each row's class and weight, on the host."""

    labels: Ints
    weights: Floats
    count: int

    @cached_property
    def totals(self) -> Floats:
        return np.bincount(self.labels, self.weights, self.count).astype(np.float64)

    @cached_property
    def order(self) -> Ints:
        """The rows, class by class. NumPy sorts 16-bit keys in linear time."""
        return self.labels.astype(np.uint16).argsort(kind="stable")

    @cached_property
    def bounds(self) -> Ints:
        return np.append(0, np.bincount(self.labels, None, self.count).cumsum())

    def __iter__(self) -> Iterator[tuple[int, Ints]]:
        """Each class that has rows, and those rows."""
        bounds = self.bounds.tolist()
        for k in range(self.count):
            if bounds[k] < bounds[k + 1]:
                yield k, self.order[bounds[k] : bounds[k + 1]]

    def averaged(self, sums: Floats) -> Floats:
        return sums / np.where(self.totals > 0, self.totals, 1.0)[:, None]


def means_and_scatter(block: Block, classes: Classes, form: Form) -> tuple[Floats, Floats]:
    """For a block that is not centred. A NaN shows in the result even if its row has no weight."""
    if form == "factor":
        means, _ = means_and_scatter(block, classes, "diagonal")
        used = np.flatnonzero(classes.weights)
        residuals = to_host(block.take(used).dense()) - means[classes.labels[used]]
        residuals *= np.sqrt(classes.weights[used, None])
        return means, residuals
    if not isinstance(block, DenseBlock):
        return _of_sparse_or_coded(block, classes, form)
    if isinstance(block, CompiledBlock) and block.x.size:
        means, squares = _compiled_squares(block, classes)
        if form == "diagonal":
            return means, squares
        return means, _compiled_grams(block, classes, means, form)
    return _of_any_array(block, classes, form)


def _zeros(form: Form, n_classes: int, n_terms: int) -> Floats:
    if form == "pooled":
        return np.zeros((n_terms, n_terms))
    return np.zeros((n_classes, n_terms) if form == "diagonal" else (n_classes, n_terms, n_terms))


def _of_any_array(block: DenseBlock, classes: Classes, form: Form) -> tuple[Floats, Floats]:
    n_terms = block.shape[1]
    means, scatter = np.zeros((classes.count, n_terms)), _zeros(form, classes.count, n_terms)
    for k, rows in classes:
        weights, gaps = classes.weights[rows], block.take(rows).dense()
        there, xp = block.put(weights), namespace(gaps)
        origin = xp.asarray(gaps[int(weights.argmax()), :], copy=True)
        gaps -= origin
        shift = (there @ gaps) / (float(classes.totals[k]) or 1.0)
        gaps -= shift
        means[k] = to_host(origin + shift)
        if form == "diagonal":
            gaps *= gaps
            scatter[k] = to_host(there @ gaps)
            continue
        if (weights != 1).any():
            gaps *= xp.sqrt(there)[:, None]
        scatter[k if form == "separate" else ...] += to_host(gaps.T @ gaps)
    return means, scatter


def _compiled_squares(block: CompiledBlock, classes: Classes) -> tuple[Floats, Floats]:
    from logitry.kernels.classes import find_heaviest, sum_columns, sum_rows
    from logitry.kernels.compiler import read_only

    flat, stride, by_rows = block.flattened()
    labels, weights = read_only(classes.labels), read_only(classes.weights)
    heaviest = np.zeros(classes.count, np.intp)
    find_heaviest(labels, weights, heaviest, np.zeros(classes.count))
    origins = np.array(block.x[heaviest], np.float64, order="C")
    out = np.zeros((2, *origins.shape))
    if by_rows:
        sum_rows(flat, stride, labels, weights, origins, out)
    else:
        order = classes.order
        sum_columns(flat, stride, order, classes.bounds, weights[order], origins, out)
    shifts = classes.averaged(out[0])
    return origins + shifts, np.maximum(out[1] - shifts * out[0], 0.0)


def _compiled_grams(block: CompiledBlock, classes: Classes, means: Floats, form: Form) -> Floats:
    """Tiles of residuals go to BLAS while they are cached."""
    from logitry.kernels.classes import gather_residuals

    (n_rows, n_terms), layout = block.shape, block.flattened()
    by_rows = layout[2]
    # Each tile costs a pass over the result too, so it must be the larger of the two.
    step = min(max(_TILE_CELLS // n_terms, 4 * n_terms), n_rows)
    buffer = np.empty((step, n_terms) if by_rows else (n_terms, step))
    tile = buffer if by_rows else buffer.T
    scatter = _zeros(form, classes.count, n_terms)
    rows = classes.order if form == "separate" else np.arange(n_rows)
    rows = rows[classes.weights[rows] > 0]
    labels, roots = classes.labels[rows], np.sqrt(classes.weights[rows])
    for start in range(0, len(rows), step):
        some = slice(start, start + step)
        gather_residuals(*layout, rows[some], labels[some], roots[some], means, buffer)
        residuals = tile[: len(rows) - start]
        if form == "pooled":
            scatter += residuals.T @ residuals
            continue
        present = range(labels[start], labels[some][-1] + 1)
        bounds = labels[some].searchsorted([*present, classes.count]).tolist()
        for k, (first, last) in zip(present, pairwise(bounds), strict=True):
            run = residuals[first:last]
            scatter[k] += run.T @ run
    return scatter


def _of_sparse_or_coded(block: Block, classes: Classes, form: Form) -> tuple[Floats, Floats]:
    """Zeros must stay unstored, so what is near zero is centred by algebra afterwards."""
    means, squares = _squares(block, classes)
    if form == "diagonal":
        return means, squares
    block = _less_far_means(block, classes, means, squares)
    rest = _squares(block, classes)[0] * np.sqrt(classes.totals)[:, None]
    if form == "pooled":
        return means, _gram(block, classes.weights, rest, squares.sum(axis=0))
    scatter = _zeros(form, classes.count, block.shape[1])
    for k, rows in classes:
        scatter[k] = _gram(block.take(rows), classes.weights[rows], rest[k : k + 1], squares[k])
    return means, scatter


def _gram(block: Block, weights: Floats, rest: Floats, squares: Floats) -> Floats:
    gram: Floats = block.grams(weights[None])[0]
    gram -= rest.T @ rest
    gram[squares == 0, :] = gram[:, squares == 0] = 0.0
    return gram


def _squares(block: Block, classes: Classes) -> tuple[Floats, Floats]:
    if isinstance(block, CodedBlock):
        return _coded_squares(block, classes)
    means, squares = np.zeros((2, classes.count, block.shape[1]))
    for k, rows in classes:
        part = block.take(rows)
        if classes.totals[k]:
            means[k], squares[k], _, _ = part.summarise(classes.weights[rows])
        elif part.first_non_finite():
            means[k] = np.nan
    return means, squares


def _coded_squares(block: CodedBlock, classes: Classes) -> tuple[Floats, Floats]:
    """Rows with an unseen level must have no weight, as is so in training."""
    coding = block.coding
    firsts = np.multiply(classes.labels, coding.n_slots, dtype=np.intp)
    tally = np.zeros(classes.count * coding.n_slots)
    for slots in block.slots:
        tally += np.bincount(firsts + slots, classes.weights, len(tally))
    shares = classes.averaged(tally.reshape(classes.count, -1)[:, coding.dummy_slots])
    means, squares = means_and_scatter(block.numbers, classes, "diagonal")
    spreads = classes.totals[:, None] * shares * (1 - shares)
    return coding.joined(means, shares), coding.joined(squares, spreads)


def _less_far_means(block: Any, classes: Classes, means: Floats, squares: Floats) -> Array:
    if isinstance(block, CodedBlock):
        gaps = means[:, block.coding.number_terms].take(classes.labels, axis=0)
        np.subtract(block.numbers.x, gaps, out=gaps)
        return replace(block, numbers=replace(block.numbers, x=gaps))
    from scipy.sparse import csr_array

    # A column that is three SDs from zero has few zeros, so centring it adds few cells.
    far = means**2 > 9 * classes.averaged(squares)
    if not far.any():
        return block
    return replace(block, csr=block.csr - csr_array(np.where(far, means, 0.0))[classes.labels])
