"""A small, well-behaved binary fit, in as few NumPy calls as it takes.

At this size the general path spends its time between its layers. This is the same LDA start and
the same Newton steps on one array. At any sign of trouble it gives up, and the general path
finds out what the trouble is. Products are written with `dot`, whose call costs half that of `@`.
"""

from __future__ import annotations

import math

import numpy as np

from logitry.arrays import Array, Floats
from logitry.blocks.batch import Batch
from logitry.blocks.block import CELLS_WORTH_COMPILING
from logitry.models.logistic.model import History, LogisticModel
from logitry.models.logistic.options import LogisticOptions
from logitry.models.logistic.solving import ROUNDING_GAP
from logitry.models.logistic.start import MOST_EXPLAINED
from logitry.solvers.line_search import VALUE_ROUNDING
from logitry.solvers.newton import SAFE_REACH
from logitry.tables.dataset import Dataset
from logitry.tables.table import MemoryTable

_MOST_TERMS = 64
_MOST_STEPS = 10
_MOST_INFLATION = 1e8
_SIGNS = np.array([1.0, -1.0])


def small_fit(dataset: Dataset, options: LogisticOptions) -> LogisticModel | None:
    schema, n_terms = dataset.schema, len(dataset.schema.terms)
    if not (
        dataset.source.n_rows * n_terms < CELLS_WORTH_COMPILING
        and n_terms <= _MOST_TERMS
        and schema.n_scores == 1
        and not schema.has_offset
        and options.is_plain
        and type(dataset.batches) is MemoryTable
    ):
        return None
    batch, *others = dataset.batches
    if others or type(batch.labels) is not np.ndarray:
        return None
    with np.errstate(all="ignore"):
        try:
            return _fit(dataset, batch, options)
        except np.linalg.LinAlgError:
            return None


def _fit(dataset: Dataset, batch: Batch, options: LogisticOptions) -> LogisticModel | None:
    census, x = dataset.census, batch.block.dense()
    alpha, shares = options.strength(census.weight), batch.weights / census.weight
    means = shares.dot(x)
    centred = np.empty((1 + len(means), len(x)))
    centred[0] = 1.0
    np.subtract(x.T, means[:, None], out=centred[1:])
    weighted = centred * shares
    gram = weighted.dot(centred.T)
    inverse = np.linalg.inv(gram)
    if not _is_well_posed(gram, inverse):
        return None
    ridge = None
    if alpha:
        ridge = alpha * (gram.diagonal() if options.standardize else np.ones(len(gram)))
        ridge[0] = 0.0

    signs = _SIGNS.take(np.asarray(batch.labels))
    start = _discriminant(inverse, weighted.dot(signs))
    centred *= signs
    found = _newton(centred, weighted, shares, ridge, start)
    if found is None:
        return None
    coef, values = found
    penalty = 0.0 if ridge is None else float(coef.dot(coef * ridge)) / 2
    coef[0] -= coef[1:].dot(means)
    return LogisticModel(
        schema=dataset.schema,
        census=census,
        notices=dataset.notices,
        coef=coef[None],
        means=means,
        alpha=alpha,
        standardize=bool(options.standardize),
        loss=values[-1] - penalty,
        n_passes=len(values),
        history=History(np.array(values)),
    )


def _is_well_posed(matrix: Floats, inverse: Array) -> bool:
    """Whether no column is nearly a combination of the others. A NaN fails too."""
    inflation = (matrix.diagonal() * inverse.diagonal()).tolist()
    return sum(inflation) < _MOST_INFLATION and min(inflation) > 0.5


def _discriminant(inverse: Floats, products: Floats) -> Floats:
    """For two classes, LDA is a multiple of least squares. `products` are with +1 and -1."""
    events = (1 - float(products[0])) / 2
    variance = events * (1 - events)
    products[0] = 0.0
    coef = inverse.dot(products)
    explained = float(coef.dot(products)) / (4 * variance)
    gain = 1 / (1 - min(explained, MOST_EXPLAINED))
    coef *= -gain / (2 * variance)
    coef[0] = math.log(events / (1 - events)) - gain * explained * (1 - 2 * events) / (2 * variance)
    return coef


def _newton(
    signed: Floats, scratch: Floats, shares: Floats, ridge: Floats | None, coef: Floats
) -> tuple[Floats, list[float]] | None:
    """`signed` is terms × rows, with events negated: it gives the log-odds against the truth."""
    values = [math.inf]
    for _ in range(_MOST_STEPS):
        odds = np.exp(coef.dot(signed))
        value, totals = float(np.log1p(odds).dot(shares)), odds + 1.0
        odds *= shares
        odds /= totals  # now each row's weighted chance of the wrong class
        gradient = signed.dot(odds)
        odds /= totals  # now each row's weighted p·(1 - p)
        hessian = np.multiply(signed, np.sqrt(odds), out=scratch).dot(scratch.T)
        if ridge is not None:
            pull = coef * ridge
            value += float(pull.dot(coef)) / 2
            gradient += pull
            hessian.flat[:: len(coef) + 1] += ridge
        if not value < values[-1] * (1 + VALUE_ROUNDING):
            return None
        values.append(value)
        inverse = np.linalg.inv(hessian)
        step = inverse.dot(gradient)
        coef = coef - step
        decrease, gap = float(step.dot(gradient)) / 2, ROUNDING_GAP * value
        if decrease**2 <= gap:  # the stopping rule of `solvers.newton`
            reach = float(np.abs(step.dot(signed)).max())
            if reach < SAFE_REACH and decrease * (reach / 2) ** 2 <= gap:
                values.append(value - decrease)
                return (coef, values[1:]) if _is_well_posed(hessian, inverse) else None
    return None
