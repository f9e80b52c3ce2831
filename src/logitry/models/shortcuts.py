"""Quicker ways to the logits of rows that hold nothing but numbers.

Each gives up, with None, at anything unusual: a gap, an infinity, a column of another type. The
general way then deals with those rows, and so remains the only one that checks or complains.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_polars_dataframe
from numpy.typing import NDArray

from logitry.arrays import Floats, matrix_view
from logitry.blocks.dense import DenseBlock
from logitry.models.classifier import Classifier
from logitry.tables.columns import Chunk, Numbers
from logitry.tables.schema import Schema
from logitry.threads import serial_blas

_FEW_CELLS = 2**17
_TOO_SMALL_FOR_BLAS_THREADS = 2**11


def few_rows(model: Classifier, data: Any) -> Floats | None:
    """For a small array or frame, on which opening a table would take far longer than the sums."""
    schema = model.schema
    if not _terms_are_columns(schema):
        return None
    x = data if type(data) is np.ndarray else _as_matrix(schema, data)
    if x is None or x.shape[1:] != (len(schema.columns),) or x.dtype.kind not in "fiu":
        return None
    return _of_matrix(model, x) if 0 < x.size <= _FEW_CELLS else None


@np.errstate(invalid="ignore", over="ignore")
def _of_matrix(model: Classifier, x: NDArray[Any]) -> Floats | None:
    x, coef = x.astype(np.float64, copy=False), model.linear_form()
    if coef is not None and x.size * len(coef) <= _TOO_SMALL_FOR_BLAS_THREADS:
        return _finished(model, coef[:, 1:] @ x.T + coef[:, :1])
    # A model may never read an aliased column, and yet a gap there counts.
    if model.schema.missing != "error" and not np.isfinite(x).all():
        return None
    with serial_blas:
        return _finished(model, model.block_logits(DenseBlock(x)))


def _as_matrix(schema: Schema, data: Any) -> NDArray[Any] | None:
    """A one-row list's or a small frame's values, in the order of the model's columns."""
    if type(data) is list and len(data) == 1 and type(data[0]) is list:
        return np.array(data) if {*map(type, data[0])} <= {float, int} else None
    if is_polars_dataframe(data):
        # Polars would turn dates and durations into numbers, in units of its own.
        if not all(dtype.is_float() or dtype.is_integer() for dtype in data.dtypes):
            return None
    elif not is_pandas_dataframe(data):
        return None
    if math.prod(data.shape) > _FEW_CELLS:
        return None
    names = data.columns if isinstance(data.columns, list) else data.columns.tolist()
    if not schema.is_named or tuple(names) == schema.columns:
        return np.asarray(data.to_numpy())
    places = {name: place for place, name in enumerate(names)}
    if len(places) < len(names) or not places.keys() >= set(schema.columns):
        return None
    return np.asarray(data.to_numpy())[:, [places[name] for name in schema.columns]]


def numeric_columns(model: Classifier, chunk: Chunk) -> Floats | None:
    """For a linear model, which need not copy a frame's columns into a matrix, or scan them."""
    schema, coef = model.schema, model.linear_form()
    if chunk.matrix or coef is None or not _terms_are_columns(schema):
        return None
    given = (chunk.columns[name] for name in schema.columns)
    columns = [each.values for each in given if isinstance(each, Numbers) and not each.is_time]
    if len(columns) < len(schema.columns):
        return None
    with np.errstate(invalid="ignore", over="ignore"):
        if (matrix := matrix_view(columns)) is not None:
            return _finished(model, model.block_logits(DenseBlock(matrix)))
        if len(coef) > 1:
            return None
        logits, product = np.full(chunk.n_rows, coef[0, 0]), np.empty(chunk.n_rows)
        for column, slope in zip(columns, coef[0, 1:], strict=True):
            logits += np.multiply(column, slope, out=product)
        return _finished(model, logits[None, :])


def _terms_are_columns(schema: Schema) -> bool:
    return not (
        schema.categories or schema.flagged or schema.times or schema.formula or schema.has_offset
    )


def _finished(model: Classifier, logits: Floats) -> Floats | None:
    flat = logits.ravel("K")
    return model.decision.shifted(logits) if math.isfinite(flat.dot(flat)) else None
