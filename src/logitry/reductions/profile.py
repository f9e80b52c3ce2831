"""How each input column is spread: numbers over bins at their deciles, and categories by level."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from logitry.arrays import Floats, Ints, to_host
from logitry.blocks.block import Block
from logitry.tables.cells import as_numbers
from logitry.tables.dataset import Dataset
from logitry.tables.encoding import Encoder
from logitry.tables.records import Records
from logitry.tables.schema import Schema

N_BINS = 10
# A sample of this size adds about 0.0002 to a population stability index.
_ROWS_COUNTED = 50_000
_CELLS_SORTED, _TILE_CELLS = 2**19, 2**16
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, kw_only=True, eq=False)
class Profile:
    """Columns of numbers as they were in training. The schema has the categories' shares."""

    places: Ints  # among the schema's columns, rising
    edges: Floats  # columns × 9. A value equal to an edge is in the bin below it.
    shares: Floats  # columns × 11: of the weight in each bin, and then of that with a gap
    n_rows: int  # those counted: all, or a sample

    @classmethod
    def of(cls, dataset: Dataset, places: Ints) -> Profile:
        if not len(places):
            edges, shares = np.zeros((0, N_BINS - 1)), np.zeros((0, N_BINS + 1))
            return cls(places=places, edges=edges, shares=shares, n_rows=0)
        n_sorted = min(max(_CELLS_SORTED // len(places), 200), 5000)
        sample = partial(_sample, dataset.schema, places, sampling_unit(dataset, n_sorted))
        edges = _edges(*map(np.concatenate, zip(*dataset.records.fold(sample), strict=True)))
        unit = sampling_unit(dataset, _ROWS_COUNTED)
        found = dataset.records.fold(
            partial(Counts.of_numbers, dataset.schema, places, edges, unit)
        )
        shares = found.bins / found.weight
        return cls(places=places, edges=edges, shares=shares, n_rows=found.n_rows)

    def check(self, schema: Schema) -> None:
        """Raise ValueError if this does not fit the schema, as in a damaged file."""
        count, numbers = self.places.size, set(number_places(schema).tolist())
        shapes = self.places.shape, self.edges.shape, self.shares.shape
        if shapes != ((count,), (count, N_BINS - 1), (count, N_BINS + 1)):
            raise ValueError("the arrays of `profile` do not fit together")
        if not numbers.issuperset(self.places.tolist()) or (np.diff(self.places) <= 0).any():
            raise ValueError("`profile` names a column of numbers that the schema does not have")
        is_sound = (self.shares >= 0).all() and np.allclose(self.shares.sum(axis=1), 1)
        if not is_sound or not (np.diff(self.edges) >= 0).all() or self.n_rows < min(count, 1):
            raise ValueError("`profile` has impossible edges or shares")


@dataclass(frozen=True, slots=True, eq=False)
class Counts:
    """The weight in each of a profile's bins, and at each category's levels and then any other."""

    n_rows: int
    weight: float
    squares: float  # of the weights
    bins: Floats
    levels: tuple[Floats, ...] = ()

    @classmethod
    def of(cls, encoder: Encoder, places: Ints, edges: Floats, records: Records) -> Counts:
        categories, levels = encoder.schema.categories, []
        if categories:
            codes = encoder.inputs(records, []).codes
            for name, category in categories.items():
                counts = np.bincount(codes[name], records.weights, len(category.levels) + 1)
                levels.append(counts.astype(np.float64))
        found = cls.of_numbers(encoder.schema, places, edges, 0.0, records)
        return cls(found.n_rows, found.weight, found.squares, found.bins, tuple(levels))

    @classmethod
    def of_numbers(
        cls, schema: Schema, places: Ints, edges: Floats, unit: float, records: Records
    ) -> Counts:
        """Counts the rows that `sampled` picks."""
        rows, weights = sampled(records.chunk.start, _weights(records), unit)
        if hasattr(block := records.chunk.matrix, "csr"):
            sparse: Any = block
            bins = _binned_sparse(sparse.take(rows).select(places).csr, edges, weights)
        else:
            bins = _binned(_values(schema, places, records, rows), edges, weights)
        return cls(len(rows), float(weights.sum()), float(weights @ weights), bins)

    def merge(self, other: Counts) -> Counts:
        return Counts(
            self.n_rows + other.n_rows,
            self.weight + other.weight,
            self.squares + other.squares,
            self.bins + other.bins,
            tuple(a + b for a, b in zip(self.levels, other.levels, strict=True)),
        )


def number_places(schema: Schema) -> Ints:
    return np.flatnonzero([name not in schema.categories for name in schema.columns])


def sampling_unit(dataset: Dataset, n_rows: int) -> float:
    """The weight that one row stands for in a sample of about that many. Zero takes every row."""
    census = dataset.census
    return (census.weight or census.n_used) / n_rows if census.n_used > n_rows else 0.0


def sampled(start: int, weights: Floats, unit: Floats | float) -> tuple[Ints, Floats]:
    """Rows picked in proportion to their weights, and the weights that make up for the others.

    A row's luck depends on its place alone, so the sample is the same for any cut into parts.
    """
    luck = np.arange(start, start + len(weights)) * _GOLDEN
    rows = np.flatnonzero((luck - np.floor(luck)) * unit < weights)
    return rows, np.maximum(weights, unit)[rows]


def _weights(records: Records) -> Floats:
    return np.ones(records.chunk.n_rows) if records.weights is None else records.weights


def _values(schema: Schema, places: Ints, records: Records, rows: Ints) -> Floats:
    """Rows × columns, with NaN for a gap."""
    chunk = records.chunk
    if not len(rows) or not len(places):
        return np.zeros((len(rows), len(places)))
    if chunk.matrix is None:
        names = (schema.columns[place] for place in places.tolist())
        return np.array([as_numbers(chunk.columns[name], name)[rows] for name in names], float).T
    block: Block = chunk.matrix if len(rows) == chunk.n_rows else chunk.matrix.take(rows)
    return to_host((block if len(places) == block.shape[1] else block.select(places)).dense())


def _sample(
    schema: Schema, places: Ints, unit: float, records: Records
) -> list[tuple[Floats, Floats]]:
    rows, weights = sampled(records.chunk.start, _weights(records), unit)
    return [(_values(schema, places, records, rows), weights)]


def _edges(values: Floats, weights: Floats) -> Floats:
    """The deciles. A value that takes up several of them gets a bin to itself."""
    reached, count = weights.cumsum(), len(weights)
    evenly = reached.searchsorted((np.arange(count) + 0.5) * (reached[-1] / count))
    ordered = np.sort(np.ascontiguousarray(values[evenly].T))
    last = np.isfinite(ordered).sum(axis=1, keepdims=True) - 1
    ranks = last * np.arange(N_BINS + 1) // N_BINS
    marks = np.nan_to_num(np.take_along_axis(ordered, ranks, axis=1))
    deciles, spread = marks[:, 1:-1], marks[:, -1:] - marks[:, :1]
    # A value must stay in its bin whether it comes in single or double precision.
    slack = np.minimum(np.abs(deciles) * 2**-22, np.where(spread > 0, spread * 1e-4, np.inf))
    starts_run = (np.diff(deciles, append=np.nan) == 0) & (np.diff(deciles, prepend=np.nan) != 0)
    return np.sort(np.where(starts_run, np.nextafter(deciles - slack, -np.inf), deciles + slack))


def _bin_of(values: Floats, edges: Any) -> Ints:
    """`edges` gives each of the nine in turn, shaped to meet the values."""
    bins = np.isnan(values).view(np.uint8) * np.uint8(N_BINS)
    for edge in edges:
        bins += (values > edge).view(np.uint8)
    return bins


def _binned(values: Floats, edges: Floats, weights: Floats) -> Floats:
    totals, by_edge = np.zeros(len(edges) * (N_BINS + 1)), np.ascontiguousarray(edges.T)
    firsts, step = np.arange(0, len(totals), N_BINS + 1), max(_TILE_CELLS // (len(edges) or 1), 64)
    is_even = bool((weights == weights[:1]).all())
    for start in range(0, len(values), step):
        # NumPy compares twice as fast down the columns as along short rows.
        tile = np.asarray(values[start : start + step], order="F" if len(edges) < 50 else "K")
        cells = _bin_of(tile, by_edge) + firsts
        if is_even:
            totals += np.bincount(cells.ravel("K"), None, len(totals)) * weights[0]
        else:
            each = weights[start : start + step].repeat(len(edges))
            totals += np.bincount(cells.ravel(), each, len(totals))
    return totals.reshape(-1, N_BINS + 1)


def _binned_sparse(csr: Any, edges: Floats, weights: Floats) -> Floats:
    columns, size = csr.indices.astype(np.intp), len(edges) * (N_BINS + 1)
    cells = _bin_of(csr.data, (edge[columns] for edge in edges.T)) + columns * (N_BINS + 1)
    stored = np.bincount(cells, weights.repeat(np.diff(csr.indptr)), size)
    totals = stored.astype(np.float64).reshape(-1, N_BINS + 1)
    zeros = np.maximum(weights.sum() - totals.sum(axis=1), 0.0)
    totals[np.arange(len(edges)), (edges < 0).sum(axis=1)] += zeros
    return totals
