"""The few columns of a sparse row that can be among its strongest reasons.

A column that the row does not store contributes what it does to a row of zeros. So those that
matter are the stored ones, and the first few in that row's ranking.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from logitry.arrays import Floats, Ints


def candidates(csr: Any, ranking: Ints, count: int) -> tuple[Ints, Floats]:
    """Rows × candidates: their columns, in rising order, and their values. A repeat's is NaN."""
    lengths = np.diff(csr.indptr)
    longest = int(lengths.max(initial=0))
    first: Ints = np.concatenate([ranking[:longest], ranking[: longest + count]])
    columns = np.tile(first, (len(lengths), 1))
    values: Floats = np.zeros(columns.shape)
    is_stored = np.arange(columns.shape[1]) < lengths[:, None]
    columns[is_stored], values[is_stored] = csr.indices, csr.data
    # A stable sort keeps a stored value ahead of the zero that repeats its column.
    order = columns.argsort(axis=1, kind="stable")
    columns = np.take_along_axis(columns, order, axis=1)
    values = np.take_along_axis(values, order, axis=1)
    values[:, 1:][columns[:, 1:] == columns[:, :-1]] = np.nan
    return columns, values
