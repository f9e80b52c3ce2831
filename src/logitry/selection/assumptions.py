"""The two conditions under which LDA and logistic regression agree.

With enough rows any test rejects, so a condition fails only if its departure is large as well.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, digamma

from logitry.arrays import Floats, Ints, to_host
from logitry.blocks.batch import Batch
from logitry.metrics.uncertainty import WeightKind
from logitry.models.gaussian.covariance import ROUNDING, among, whiten
from logitry.selection.shuffling import shuffle_keys, shuffled
from logitry.tables.columns import Label
from logitry.tables.dataset import Dataset
from logitry.threads import serial_blas

SIGNIFICANT = 0.01
# A t distribution with 7 degrees of freedom, and a uniform one, are just past these.
LARGE_SKEW, LOW_KURTOSIS, HIGH_KURTOSIS = 0.75, -1.0, 1.9
LARGE_RATIO = 1.25

_MOST_TERMS = 5_000  # of more, every so many are tested
_SAMPLE_CELLS = 2**22
_SAMPLE_ROWS = 200, 50_000  # the fewest and the most to take of a large class
_FEWEST_FOR_NORMALITY = 20
_NO_TERMS = "no term is a number with more than two values"
[_SHUFFLE] = shuffle_keys(seed=0, count=1)


@dataclass(frozen=True, slots=True)
class Normality:
    """One class's least normal term. Both measures are zero for a Gaussian."""

    label: Label
    term: str
    skewness: float
    kurtosis: float
    p_value: float  # by D'Agostino and Pearson's K², times the number of tests; NaN for few rows
    n_departing: int  # terms whose departure is both significant and large


@dataclass(frozen=True, slots=True)
class BoxM:
    m: float
    chi_square: float
    degrees: int
    p_value: float
    # The typical factor, over all directions, between a class's variance and the pooled one, less
    # what chance would give. It is for the class where that is largest.
    ratio: float
    label: Label


@dataclass(frozen=True, slots=True, kw_only=True)
class Assumptions:
    """Terms of categories and flags are never Gaussian, so they are counted and not tested."""

    n_rows: int  # all of them, or a sample of each large class
    n_tested: int
    n_discrete: int
    normality: tuple[Normality, ...] = ()
    box_m: BoxM | None = None
    why_no_box_m: str | None = None

    @property
    def are_normal(self) -> bool | None:
        """Whether each term is near enough to Gaussian within each class. None if unknown."""
        if self.n_discrete or any(each.n_departing for each in self.normality):
            return False
        tested = [not math.isnan(each.p_value) for each in self.normality]
        return True if tested and all(tested) else None

    @property
    def share_covariance(self) -> bool | None:
        if (box := self.box_m) is None:
            return None
        return not (box.p_value < SIGNIFICANT and box.ratio > LARGE_RATIO)


class _Class(NamedTuple):
    label: Label
    size: float  # the number of observations that its rows are worth
    centred: Floats  # rows × terms
    shares: Floats  # of its weight


@serial_blas
def check_assumptions(dataset: Dataset) -> Assumptions:
    """Weights are taken for sampling weights, unless they are said to be counts."""
    schema = dataset.schema
    is_numeric = np.ones(len(schema.terms), bool)
    for term in schema.whole_terms:
        is_numeric[term.places.start : term.places.stop] = (
            not schema.categories.keys() & term.columns
        )
    terms = is_numeric.nonzero()[0]
    terms = terms[:: math.ceil(len(terms) / _MOST_TERMS) or 1]
    if len(terms) == 0:
        return Assumptions(n_rows=0, n_tested=0, n_discrete=len(is_numeric), why_no_box_m=_NO_TERMS)
    x, labels, sampled = _sample(dataset, terms)
    low, high = x.min(axis=0), x.max(axis=0)
    # A term with only two values is a flag, whatever its type.
    is_spread = ((x > low) & (x < high)).any(axis=0)
    n_discrete = np.count_nonzero(~is_numeric) + np.count_nonzero(~is_spread & (low < high))
    counts = {"n_rows": len(x), "n_tested": int(is_spread.sum()), "n_discrete": int(n_discrete)}
    if not is_spread.any():
        return Assumptions(**counts, normality=(), box_m=None, why_no_box_m=_NO_TERMS)
    x = (x[:, is_spread] - low[is_spread]) / (high - low)[is_spread]
    classes = [
        _class(label, x[labels == k], sampled[labels == k], dataset.options.weights)
        for k, label in enumerate(schema.classes)
    ]
    names = [schema.terms[term] for term in terms[is_spread]]
    normality = tuple(_normality(each, names, len(names) * len(classes)) for each in classes)
    box = _box_m(classes)
    box_m, reason = (None, box) if isinstance(box, str) else (box, None)
    return Assumptions(**counts, normality=normality, box_m=box_m, why_no_box_m=reason)


def _sample(dataset: Dataset, terms: Ints) -> tuple[Floats, Ints, Floats]:
    """A bounded random sample of each class, which is the same for any cut into parts."""
    sizes, n_rows = np.array(dataset.census.class_rows), dataset.source.n_rows
    most = np.clip(_SAMPLE_CELLS // (len(sizes) * len(terms)), *_SAMPLE_ROWS)
    limits = n_rows * np.minimum(most / sizes, 1)
    parts = dataset.batches.fold(partial(_sampled_rows, terms, limits, n_rows))
    x, labels, weights = map(np.concatenate, zip(*parts, strict=True))
    return x, labels, weights


def _sampled_rows(
    terms: Ints, limits: Floats, n_rows: int, batch: Batch
) -> list[tuple[Floats, Ints, Floats]]:
    labels, weights = to_host(batch.labels), to_host(batch.weights)
    places = np.arange(batch.start, batch.start + len(batch), dtype=np.uint64)
    rows = ((shuffled(places, n_rows, _SHUFFLE) < limits[labels]) & (weights > 0)).nonzero()[0]
    return [(to_host(batch.block.take(rows).select(terms).dense()), labels[rows], weights[rows])]


def _class(label: Label, x: Floats, weights: Floats, kind: WeightKind | None) -> _Class:
    shares = weights / weights.sum()
    size = max(weights.sum(), len(x)) if kind == "counts" else round(1 / (shares @ shares), 6)
    return _Class(label, float(size), x - shares @ x, shares)


def _normality(rows: _Class, names: list[str], n_tests: int) -> Normality:
    squares, n = rows.centred**2, rows.size
    variance = rows.shares @ squares
    variance[variance <= ROUNDING] = np.inf
    skewness = rows.shares @ (squares * rows.centred) / variance**1.5
    kurtosis = np.where(np.isinf(variance), 0, rows.shares @ squares**2 / variance**2 - 3)
    p_values = np.full(len(names), np.nan)
    if n >= _FEWEST_FOR_NORMALITY:
        p_values = np.minimum(np.exp(-_k_squared(skewness, kurtosis, n) / 2) * n_tests, 1)
    limits = np.where(kurtosis < 0, LOW_KURTOSIS, HIGH_KURTOSIS)
    departures = np.maximum(np.abs(skewness) / LARGE_SKEW, kurtosis / limits)
    departs = (p_values < SIGNIFICANT) & (departures > 1)
    worst = int(np.lexsort((departures, departs))[-1])
    measures = float(skewness[worst]), float(kurtosis[worst]), float(p_values[worst])
    return Normality(rows.label, names[worst], *measures, int(departs.sum()))


def _k_squared(skewness: Floats, kurtosis: Floats, n: float) -> Floats:
    """Each is made a z-score: by D'Agostino's transform, and by Anscombe and Glynn's."""
    scaled = skewness * math.sqrt((n + 1) * (n + 3) / (6 * (n - 2)))
    tails = 3 * (n * n + 27 * n - 70) * (n + 1) * (n + 3) / ((n - 2) * (n + 5) * (n + 7) * (n + 9))
    w = math.sqrt(2 * (tails - 1)) - 1
    z_skewness = np.arcsinh(scaled * math.sqrt((w - 1) / 2)) / math.sqrt(math.log(w) / 2)

    variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    standard = (kurtosis + 6 / (n + 1)) / math.sqrt(variance)
    lean = 6 * (n * n - 5 * n + 2) / ((n + 7) * (n + 9))
    lean *= math.sqrt(6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3)))
    a = 6 + 8 / lean * (2 / lean + math.sqrt(1 + 4 / lean**2))
    base = np.maximum(1 + standard * math.sqrt(2 / (a - 4)), 1e-9)
    z_kurtosis = (1 - 2 / (9 * a) - np.cbrt((1 - 2 / a) / base)) / math.sqrt(2 / (9 * a))
    squares: Floats = z_skewness**2 + z_kurtosis**2
    return squares


def _box_m(classes: list[_Class]) -> BoxM | str:
    """The test, or the reason that there is none."""
    smallest = min(classes, key=lambda each: min(each.size, len(each.shares)))
    if min(smallest.size, len(smallest.shares)) <= smallest.centred.shape[1]:
        return f"the class {smallest.label!r} has too few rows for a covariance of its own"
    scatters = [(each.centred.T * (each.shares * each.size)) @ each.centred for each in classes]
    own = np.array([each.size - 1 for each in classes])
    kept, whitening = whiten(sum(scatters[1:], scatters[0]) / own.sum())
    if (p := len(kept)) == 0:
        return "no term varies within the classes"
    relative = [whitening @ among(scatter, kept) @ whitening.T for scatter in scatters]
    # Classes × directions: each variance as a multiple of the pooled one.
    ratios = np.linalg.eigvalsh(np.array(relative) / own[:, None, None])
    degrees = p * (p + 1) // 2 * (len(classes) - 1)
    if ratios.min() < 1e-10:
        flattest = classes[int(ratios.min(axis=1).argmin())].label
        return BoxM(math.inf, math.inf, degrees, 0.0, math.inf, flattest)
    gaps = (ratios - 1 - np.log(ratios)).sum(axis=1)
    m = float(own @ gaps)
    excess = (1 / own).sum() - 1 / own.sum()
    chi_square = m * (1 - excess * (2 * p * p + 3 * p - 1) / (6 * (p + 1) * (len(classes) - 1)))
    by_chance = np.array([_log_det_bias(own.sum(), p) - _log_det_bias(each, p) for each in own])
    # A variance that is off by a factor of exp(d) adds about d²/2 to a gap.
    factors = np.exp(np.sqrt(2 * np.maximum(gaps - by_chance, 0) / p))
    p_value, worst = float(chdtrc(degrees, chi_square)), int(factors.argmax())
    return BoxM(m, float(chi_square), degrees, p_value, float(factors[worst]), classes[worst].label)


def _log_det_bias(degrees: float, p: int) -> float:
    """What the log-determinant of a sample covariance exceeds the true one by, on average."""
    return float(np.sum(digamma((degrees - np.arange(p)) / 2) - math.log(degrees / 2)))
