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
from logitry.blocks.block import CELLS_WORTH_COMPILING
from logitry.blocks.compiled import numpy_block
from logitry.models.classifier import Classifier
from logitry.tables.columns import Chunk, Numbers
from logitry.tables.frames import header_of, numeric_matrix
from logitry.tables.schema import Schema
from logitry.threads import serial_blas

# Up to these, a second thread would take longer to wake than it saves.
_FEW_CELLS, _FEW_PRODUCTS = 2**17, 2**21
_FEW_CELLS_FOR_ANY_MODEL = 2**11
_TOO_SMALL_FOR_BLAS_THREADS = 2**11


def is_light(model: Classifier, n_cells: int) -> bool:
    """Whether scoring so many cells is too little work to share among threads."""
    if n_cells <= _FEW_CELLS_FOR_ANY_MODEL:
        return True
    coef, n_columns = model.linear_form(), len(model.schema.columns)
    if coef is None:
        return n_cells <= _FEW_CELLS
    # A logit takes about as long to turn into a probability as sixteen products do.
    return n_cells * len(coef) * (1 + 16 / n_columns) <= _FEW_PRODUCTS


def few_rows(model: Classifier, data: Any) -> Floats | None:
    """For a small array or frame, on which opening a table would take far longer than the sums."""
    schema = model.schema
    if not _takes_only_numbers(schema):
        return None
    x = data if type(data) is np.ndarray else _as_matrix(model, data)
    if x is None or x.shape[1:] != (len(schema.columns),) or x.dtype.kind not in "fiu":
        return None
    return _of_matrix(model, x) if x.size and is_light(model, x.size) else None


@np.errstate(invalid="ignore", over="ignore")
def _of_matrix(model: Classifier, x: NDArray[Any]) -> Floats | None:
    coef = model.linear_form()
    if coef is not None and x.size * len(coef) <= _TOO_SMALL_FOR_BLAS_THREADS:
        return _finished(model, coef[:, 1:] @ x.T + coef[:, :1])
    # A model may never read an aliased column, and yet a gap there counts.
    if coef is None and model.schema.missing != "error" and not np.isfinite(x).all():
        return None
    compiled = x.size >= CELLS_WORTH_COMPILING and x.dtype == np.float32
    with serial_blas:
        return _finished(model, model.block_logits(numpy_block(x, compiled=compiled)))


def _as_matrix(model: Classifier, data: Any) -> NDArray[Any] | None:
    """A one-row list's or a frame's values, in the order of the model's columns."""
    if type(data) is list and len(data) == 1 and type(data[0]) is list:
        return np.array(data) if {*map(type, data[0])} <= {float, int} else None
    if not (is_pandas_dataframe(data) or is_polars_dataframe(data)):
        return None
    header = header_of(data)
    keys = list(model.schema.columns) if model.schema.is_named else header
    if not is_light(model, len(data) * len(keys)) or not {*header}.issuperset(keys):
        return None
    return numeric_matrix(data, header, keys)


@np.errstate(invalid="ignore", over="ignore")
def numeric_columns(model: Classifier, chunk: Chunk) -> Floats | None:
    """For a linear model, which need not copy a frame's columns into a matrix, or scan them."""
    schema, coef = model.schema, model.linear_form()
    if chunk.matrix or coef is None or not _takes_only_numbers(schema):
        return None
    given = (chunk.columns[name] for name in schema.columns)
    columns = [each.values for each in given if isinstance(each, Numbers) and not each.is_time]
    if len(columns) < len(schema.columns):
        return None
    compiled = chunk.n_rows * len(columns) >= CELLS_WORTH_COMPILING
    if (matrix := matrix_view(columns)) is not None:
        return _finished(model, model.block_logits(numpy_block(matrix, compiled=compiled)))
    if len(coef) > 1 or not compiled:
        return None
    from logitry.kernels.products import weighted_columns

    return _finished(model, weighted_columns(columns, coef[0])[None, :])


def _takes_only_numbers(schema: Schema) -> bool:
    return schema.terms_are_columns and not schema.times and not schema.has_offset


def _finished(model: Classifier, logits: Floats) -> Floats | None:
    """None unless all are finite, which their sum of squares shows in one call."""
    flat = logits.ravel("K")
    return model.decision.shifted(logits) if math.isfinite(flat.dot(flat)) else None
