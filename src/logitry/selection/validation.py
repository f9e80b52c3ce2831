"""Scores every row with a model that never saw it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

from logitry import progress
from logitry.errors import Notice
from logitry.models.classifier import Classifier
from logitry.models.decision import Decision
from logitry.selection.evaluation import Evaluation, Scored
from logitry.selection.folds import Fold, Folds
from logitry.tables.dataset import Dataset
from logitry.tables.table import ChainedTable, Table

Fitter: TypeAlias = Callable[[Dataset], Classifier]


def cross_validate(fit: Fitter, folds: Folds) -> Evaluation:
    """The out-of-fold scores of all the folds, judged together."""
    scores, stalled = [], 0
    for place, fold in enumerate(folds):
        progress.report("Cross-validating", place, len(folds))
        with folds.naming(place):
            model = fit(fold.training)
        scores.append(held_out_scores(model, fold))
        stalled += any(notice.kind == "convergence" for notice in model.notices)
    progress.report("Cross-validating", len(folds), len(folds))
    message = f"The solver stopped short of the optimum in {stalled} of {len(folds)} folds."
    return pooled(scores, folds, (Notice("convergence", message),) if stalled else ())


def held_out_scores(model: Classifier, fold: Fold) -> Table[Scored]:
    return fold.held_out.map(partial(Scored.of, model, _somewhere)).keep()


def pooled(
    scores: Sequence[Table[Scored]], folds: Folds, notices: tuple[Notice, ...] = ()
) -> Evaluation:
    schema = folds.dataset.schema
    return Evaluation(
        scored=ChainedTable(scores),
        classes=schema.classes,
        positive=schema.positive,
        decision=Decision(),
        census=folds.dataset.census,
        notices=notices,
        rows="out-of-fold",
        weights=folds.dataset.options.weights,
        why_no_intervals=folds.plan.why_dependent,
    )


def _somewhere(row: int) -> str:
    """Held-out rows have lost their places in the input."""
    return "a held-out row"
