"""Variance inflation factors: how far the other terms determine each one."""

from __future__ import annotations

import numpy as np

from logitry.errors import InputError
from logitry.inference.analysis import Analysis
from logitry.inference.table import ResultTable
from logitry.inference.validity import flaw_notes
from logitry.models.aliasing import ALIASED_SQUARE, ordered_cholesky
from logitry.models.logistic.objective import MOST_DENSE
from logitry.models.logistic.start import Sketch
from logitry.threads import serial_blas


@serial_blas
def variance_inflation(analysis: Analysis) -> ResultTable:
    """1 / (1 - R²) for a single column, and Fox and Monette's generalisation for several."""
    model, design, whole = analysis.model, analysis.design, analysis.model.schema.whole_terms
    if len(model.means) > MOST_DENSE:
        raise InputError(
            f"Inflation factors take up to {MOST_DENSE:,} terms, but there are "
            f"{len(model.means):,}. Use fewer columns or levels."
        )
    gram = Sketch.of(design, design.rows).gram
    gram[list(model.aliased)] = gram[:, list(model.aliased)] = 0.0
    kept, factor = ordered_cholesky(gram, ALIASED_SQUARE)
    whitener, logs, dfs = np.linalg.inv(factor), np.full(len(whole), np.nan), np.zeros(len(whole))
    for at, term in enumerate(whole):
        own = slice(*np.searchsorted(kept, [term.places.start, term.places.stop]))
        if count := own.stop - own.start:
            products = factor[own] @ factor[own].T @ (whitener[:, own].T @ whitener[:, own])
            logs[at], dfs[at] = np.linalg.slogdet(products)[1], count
    remarks = ["" if df else "aliased" for df in dfs]
    notes = ["The error factor is vif^(1 / 2df): what collinearity multiplies a standard error by."]
    if not model.fit_intercept:
        notes.append("Without an intercept the columns are not centred, so their means count too.")
    with np.errstate(over="ignore"):
        figures = {"df": dfs, "vif": np.exp(logs), "error_factor": np.exp(logs / (2 * dfs))}
    return ResultTable(
        title="Variance inflation factors",
        labels={"term": [term.name for term in whole]},
        figures=figures,
        headings={"df": "df", "vif": "vif", "error_factor": "error factor"},
        remarks=remarks,
        notes=(*notes, *flaw_notes(remarks)),
    )
