"""Ridge with far more terms than rows, solved exactly in the span of the rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from logitry.arrays import Floats
from logitry.blocks.batch import Batch
from logitry.blocks.dense import DenseBlock
from logitry.models.logistic.costs import pass_cost
from logitry.models.logistic.design import Rows
from logitry.models.logistic.objective import LogLoss
from logitry.tables.table import MemoryTable

_MOST_CELLS = 2**24
# About what the problem would take as it stands.
_PASSES_SAVED = 60


def in_row_span(objective: LogLoss) -> tuple[LogLoss, Callable[[Floats], Floats]] | None:
    """The same problem with a term to a row, and the way back. None where that would not pay.

    The gradient lies in the span of the rows, so with a ridge on every term the optimum does too.
    """
    rows, n_terms = objective.rows, len(objective.ridge) - 1
    cost = rows.count**2 * (n_terms / 40 + rows.count / 5)  # of X·Xᵀ, and of its eigenvectors
    is_cheap = cost < _PASSES_SAVED * pass_cost(objective)
    if 2 * rows.count > n_terms or not is_cheap or objective.free.any():
        return None
    if rows.count * n_terms > _MOST_CELLS or type(rows.batches) is not MemoryTable:
        return None
    parts = list(rows.batches)
    if type(parts[0].labels) is not np.ndarray:
        return None
    parts = [part.take(np.flatnonzero(part.weights)) if len(parts) > 1 else part for part in parts]
    # In these units every term's ridge is 1, so a rotation leaves the penalty as it is.
    whiten = 1 / np.sqrt(np.where(objective.ridge > 0, objective.ridge, np.inf))[1:]
    scale = objective.inverse_scale[1:] * whiten
    x = np.concatenate([part.block.dense() for part in parts])
    x *= scale
    spectrum, basis = np.linalg.eigh(x @ x.T)
    seen = spectrum > 1e-15 * spectrum[-1]
    # The penalty is now 1, and a term that dwarfed it would drown the rest in rounding.
    if not 0 < spectrum[-1] < 1e12:
        return None
    basis, lengths = basis[:, seen], np.sqrt(spectrum[seen])

    block = DenseBlock(basis * np.sqrt(len(x)))
    span = Rows(MemoryTable([Batch.joined(block, parts)]), rows.count, rows.weight, *block.costs)
    inverse_scale = np.append(objective.inverse_scale[0], np.ones(len(lengths)))
    ridge = np.append(0.0, len(x) / lengths**2)
    rows.passes += 2

    def widened(coef: Floats) -> Floats:
        by_row = (coef[:, 1:] * ridge[1:]) @ basis.T / np.sqrt(len(x))
        return np.column_stack([coef[:, 0], by_row @ x * whiten])

    return replace(objective, rows=span, inverse_scale=inverse_scale, ridge=ridge), widened
