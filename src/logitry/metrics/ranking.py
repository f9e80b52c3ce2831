"""Rows in falling order of score, exact at any number of them and in bounded memory.

Each part of a table is sorted once, as a run. The runs are then cut at common scores into bands,
which are merged and measured one at a time, while they are in the cache. Equal scores always fall
in one band.

A row is one 64-bit key, so that no indices need sorting. Scores of each sign are kept apart, which
frees the sign bit: the key is the score's other 63 bits, and then a 1 if the row is an event.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from logitry.arrays import Floats, Ints, Mask
from logitry.tables.table import Table
from logitry.threads import ordered_map, serial_blas

U = TypeVar("U")
Keys: TypeAlias = NDArray[np.uint64]

_BAND_ROWS = 2**17  # few enough to stay in the cache
_ROWS_HELD = 2**24  # at once, where the runs are on disk or on other machines
_SHARE_ROWS = 2**10  # the fewest that a run should give a band, on average
_SAMPLE_STEP = 2**8  # one key in so many is read to choose the bands' edges
_SCORE_BITS = 2**64 - 2


class Scores(NamedTuple):
    """Some rows' scores for one class, and whether each is of that class. No score is NaN."""

    values: Floats
    is_event: Mask
    weights: Floats | None = None


class _Run(NamedTuple):
    """Rows whose scores have one sign."""

    keys: Keys
    weights: Floats | None

    @classmethod
    def pair_of(cls, scores: Scores) -> tuple[_Run, _Run]:
        """The sorted runs of the scores from zero up, and of those below zero."""
        values, is_event, weights = scores
        keys, is_negative = values.view(np.uint64) << np.uint64(1), values < 0
        keys |= is_event
        rows = cls(keys, weights)
        if weights is not None and not weights.all():
            rows, is_negative = rows.where(weights > 0), is_negative[weights > 0]
        upper, lower = rows.where(~is_negative), rows.where(is_negative)
        np.bitwise_xor(upper.keys, _SCORE_BITS, out=upper.keys)  # the largest comes first
        return upper.sorted(), lower.sorted()

    @classmethod
    def merged(cls, runs: list[_Run]) -> _Run:
        if len(runs) == 1:
            return runs[0]
        keys = np.concatenate([run.keys for run in runs])
        if all(run.weights is None for run in runs):
            return cls(keys, None).sorted()
        weights = [np.ones(len(keys)) if given is None else given for keys, given in runs]
        return cls(keys, np.concatenate(weights)).sorted()

    def where(self, rows: Mask) -> _Run:
        if (count := int(np.count_nonzero(rows))) in (0, len(rows)):
            return self.cut(0, count)
        at = rows.nonzero()[0]
        return _Run(self.keys.take(at), None if self.weights is None else self.weights.take(at))

    def cut(self, start: int, stop: int) -> _Run:
        weights = self.weights
        return _Run(self.keys[start:stop], None if weights is None else weights[start:stop])

    def sorted(self) -> _Run:
        """Takes over the keys."""
        if self.weights is None:
            self.keys.sort()
            return self
        order = self.keys.argsort()
        return _Run(self.keys.take(order), self.weights.take(order))


class _Outline(NamedTuple):
    """What the runs tell of themselves: their totals, and a regular sample of each sign's keys."""

    events: float
    others: float
    n_rows: int
    samples: list[tuple[Keys, ...]]

    @classmethod
    def of(cls, runs: tuple[_Run, _Run]) -> _Outline:
        events = others = 0.0
        for keys, weights in runs:
            is_event = (keys & 1).astype(bool)
            if weights is None:
                count = int(np.count_nonzero(is_event))
                events, others = events + count, others + len(keys) - count
            else:
                events += float((weights * is_event).sum())
                others += float((weights * ~is_event).sum())
        samples = tuple(keys[::_SAMPLE_STEP].copy() for keys, _ in runs)
        return cls(events, others, sum(len(keys) for keys, _ in runs), [samples])

    def merge(self, other: _Outline) -> _Outline:
        totals = self.events + other.events, self.others + other.others
        return _Outline(*totals, self.n_rows + other.n_rows, self.samples + other.samples)


@dataclass(slots=True, eq=False)
class Band:
    """A stretch of the ROC curve, with a step for each distinct score.

    `tp` and `fp` are the weights of the events and of the others that score at least as high. They
    have one more entry, at the front, for the rows of all the bands before.
    """

    tp: Floats
    fp: Floats
    _rows: _Run
    _ends: Ints | slice  # the last row of each step
    _is_negative: bool

    @classmethod
    def of(cls, runs: list[_Run], is_negative: bool) -> Band:
        """Counts from zero."""
        rows = _Run.merged(runs)
        is_last = np.ones(len(rows.keys), bool)
        np.greater(rows.keys[1:] ^ rows.keys[:-1], 1, out=is_last[:-1])
        ends = slice(None) if is_last.all() else is_last.nonzero()[0]
        tp, fp = _running_totals(rows.keys, rows.weights, ends)
        return cls(tp, fp, rows, ends, is_negative)

    @property
    def thresholds(self) -> Floats:
        keys = self._rows.keys[self._ends]
        return -(keys >> 1).view(np.float64) if self._is_negative else (~keys >> 1).view(np.float64)

    def steps(self, power: int = 1) -> tuple[Floats, Floats]:
        """The sums of a power of the weights at each step, for the events and for the others."""
        tp, fp, (keys, weights) = self.tp, self.fp, self._rows
        if power != 1 and weights is not None:
            tp, fp = _running_totals(keys, weights**power, self._ends)
        return tp[1:] - tp[:-1], fp[1:] - fp[:-1]


def _running_totals(keys: Keys, weights: Floats | None, ends: Ints | slice) -> list[Floats]:
    """Of the events and of the others, from zero. Fresh memory is slow, so sums go in place."""
    flags = (keys & 1).view(np.int64)
    events = np.zeros(len(keys) + 1)
    if weights is None:
        events[1:] = flags.cumsum(out=flags)
        others = np.arange(len(events), dtype=np.float64)
        others -= events
    else:
        others = np.zeros(len(events))
        np.subtract(weights, np.multiply(weights, flags, out=events[1:]), out=others[1:])
        events.cumsum(out=events)
        others.cumsum(out=others)
    if isinstance(ends, slice):
        return [events, others]
    return [np.append(0.0, totals[1:].take(ends)) for totals in (events, others)]


class Ranking:
    """All the rows that have weight, sorted."""

    def __init__(self, scores: Table[Scores]) -> None:
        self._runs = scores.map(_Run.pair_of).keep()
        self.events, self.others, self.n_rows, self._samples = self._runs.fold(_Outline.of)

    def sweep(self, work: Callable[[Band], U]) -> list[U]:
        """The result for each band, from the highest scores to the lowest."""
        each = ordered_map if self.n_rows > _BAND_ROWS else map
        with serial_blas:
            bands = each(lambda pieces: Band.of(*pieces), self._pieces())
            return list(each(work, _carried(bands)))

    def _pieces(self) -> Iterator[tuple[list[_Run], bool]]:
        """For each band, every run's share of it."""
        # Where runs are many, bands grow, so that a share is still worth handling.
        band_rows = min(max(_BAND_ROWS, len(self._samples) * _SHARE_ROWS), _ROWS_HELD)
        bands_held = _ROWS_HELD // band_rows
        for sign in (0, 1):
            sample = np.concatenate([samples[sign] for samples in self._samples])
            if len(sample) == 0:
                continue
            sample.sort()
            # A band ends with the last event that has its edge's score.
            ends = sample[band_rows // _SAMPLE_STEP :: band_rows // _SAMPLE_STEP].tolist()
            edges = [0, *dict.fromkeys(key | 1 for key in ends), _SCORE_BITS + 1]
            for first in range(0, len(edges) - 1, bands_held):
                held = np.array(edges[first : first + bands_held + 1], np.uint64)
                shares = self._runs.fold(partial(_shares, sign, held, self.n_rows > _ROWS_HELD))
                for pieces in zip(*shares, strict=True):
                    if filled := [piece for piece in pieces if len(piece.keys)]:
                        yield filled, bool(sign)
                del shares  # before the next are fetched


def _shares(sign: int, edges: Keys, copied: bool, runs: tuple[_Run, _Run]) -> list[list[_Run]]:
    run = runs[sign]
    cuts = np.where(edges, run.keys.searchsorted(edges, "right"), 0)
    if copied:  # so that the rest of the run can be let go
        keys, weights = run.cut(cuts[0], cuts[-1])
        run, cuts = _Run(keys.copy(), None if weights is None else weights.copy()), cuts - cuts[0]
    return [[run.cut(start, stop) for start, stop in pairwise(cuts.tolist())]]


def _carried(bands: Iterator[Band]) -> Iterator[Band]:
    tp = fp = 0.0
    for band in bands:
        band.tp += tp
        band.fp += fp
        tp, fp = band.tp[-1], band.fp[-1]
        yield band
