"""Which of the four models to use: they are cross-validated on the same folds."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from logitry import progress
from logitry.arrays import Floats
from logitry.errors import InputError, Notice
from logitry.models.gaussian import LdaModel, fit_lda, fit_naive_bayes, fit_qda
from logitry.models.logistic import LogisticOptions, fit_logistic
from logitry.selection.assumptions import Assumptions, check_assumptions
from logitry.selection.describing import NAMES, describe
from logitry.selection.evaluation import Scored
from logitry.selection.folds import Folds
from logitry.selection.validation import Fitter, held_out_scores, pooled
from logitry.tables.columns import Label
from logitry.tables.dataset import Dataset
from logitry.tables.table import Table
from logitry.text import as_html, as_text, number

_FITTERS: dict[str, Fitter] = {
    "logistic": partial(fit_logistic, options=LogisticOptions()),
    "lda": fit_lda,
    "qda": fit_qda,
    "naive-bayes": fit_naive_bayes,
}
# Past these, a model's matrices would take far longer than all the other models together.
_MOST_TERMS = {"lda": 5_000, "qda": 1_000}
# To be preferred to logistic regression, a model must save this share of its log loss, at least.
_WORTHWHILE = 0.005


@dataclass(frozen=True, slots=True)
class Result:
    """Out of fold. The standard errors come from the spread between the folds."""

    log_loss: float
    se: float
    auc: float
    accuracy: float
    # The log loss less that of logistic regression, which is far surer than either alone.
    gap: float
    gap_se: float


@dataclass(frozen=True, slots=True, eq=False)
class Coefficients:
    """Contrasts × (1 + terms), in the columns' own units."""

    terms: tuple[str, ...]
    contrasts: tuple[str, ...]
    logistic: Floats
    lda: Floats
    spreads: Floats  # each term's SD, which is 0 for the intercept
    cosine: float  # between the two, on z-scored terms: 1 where they point the same way


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Comparison:
    n_rows: int
    n_folds: int
    classes: tuple[Label, ...]
    results: dict[str, Result]  # by the models' names on the command line
    skipped: dict[str, str] = field(default_factory=dict)  # with the reasons
    assumptions: Assumptions
    coefficients: Coefficients | None
    notices: tuple[Notice, ...] = ()

    @property
    def best(self) -> str:
        """Logistic regression, which assumes the least, unless another wins by a standard error."""
        bar = _WORTHWHILE * self.results["logistic"].log_loss
        winners = [k for k, r in self.results.items() if -r.gap > max(r.gap_se, bar)]
        return min(winners, key=lambda kind: self.results[kind].log_loss, default="logistic")

    @property
    def advice(self) -> str:
        checks, best = self.assumptions, self.best
        if best != "logistic":
            own, other = (number(self.results[kind].log_loss, 3) for kind in (best, "logistic"))
            cause = ""
            if best != "lda" and checks.share_covariance is False:
                cause = "the classes differ in covariance, and "
            elif best == "lda" and checks.are_normal and checks.share_covariance:
                cause = "the classes look Gaussian with one covariance, and "
            return (
                f"Use {NAMES[best]}: {cause}its log loss is below logistic regression's "
                f"({own} against {other}) by more than a standard error of the difference."
            )
        lda = self.results.get("lda")
        if lda and checks.are_normal and checks.share_covariance and lda.gap <= lda.gap_se:
            return (
                "Use logistic regression or LDA: the classes look Gaussian with one covariance, so "
                "the two agree, and no other model does clearly better."
            )
        if all(result.gap >= 0 for result in self.results.values()):
            return "Use logistic regression: it has the lowest log loss, and it assumes the least."
        return "Use logistic regression: no other does clearly better, and it assumes the least."

    def __repr__(self) -> str:
        return as_text(describe(self))

    def _repr_html_(self) -> str:
        return as_html(describe(self))


def compare(folds: Folds) -> Comparison:
    dataset = folds.dataset
    if len(folds) < 2:
        raise InputError(
            "A comparison needs two folds at least, for its standard errors. Add some."
        )
    logistic = fit_logistic(dataset, LogisticOptions())
    scores, skipped = _scores(folds)
    losses = {
        kind: np.array([table.fold(_loss_and_weight) for table in tables])
        for kind, tables in scores.items()
    }
    results = {}
    for kind, tables in scores.items():
        together, (total, weight) = pooled(tables, folds), losses[kind].T
        gap = _ratio_and_error(total - losses["logistic"][:, 0], weight)
        auc, accuracy = (
            math.nan if each.value is None else each.value
            for each in (together.auc, together.accuracy)
        )
        results[kind] = Result(*_ratio_and_error(total, weight), auc, accuracy, *gap)
    both = _side_by_side(logistic.coef, fit_lda(dataset)) if "lda" in results else None
    return Comparison(
        n_rows=dataset.census.n_used,
        n_folds=len(folds),
        classes=dataset.schema.classes,
        results=results,
        skipped=skipped,
        assumptions=check_assumptions(dataset),
        coefficients=both,
        notices=logistic.notices,
    )


def _scores(folds: Folds) -> tuple[dict[str, list[Table[Scored]]], dict[str, str]]:
    """Each model's scores by fold, or else the reason that it has none."""
    skipped = dict(_unsuited(folds.dataset))
    scores: dict[str, list[Table[Scored]]] = {kind: [] for kind in NAMES if kind not in skipped}
    for place, fold in enumerate(folds):
        progress.report("Cross-validating", place, len(folds))
        for kind in list(scores):
            try:
                scores[kind].append(held_out_scores(_FITTERS[kind](fold.training), fold))
            except InputError as error:
                if kind == "logistic":
                    raise
                skipped[kind] = str(error)
                del scores[kind]
    progress.report("Cross-validating", len(folds), len(folds))
    return scores, skipped


def _unsuited(dataset: Dataset) -> Iterator[tuple[str, str]]:
    n_terms, census = len(dataset.schema.terms), dataset.census
    slow = f"It is slow on {n_terms:,} terms; fit it on its own to try it."
    if min(n_terms, census.n_used) > _MOST_TERMS["lda"]:
        yield "lda", slow
    if n_terms >= max(census.class_rows):
        yield "qda", f"No class has more rows than there are terms ({n_terms:,})."
    elif n_terms > _MOST_TERMS["qda"]:
        yield "qda", slow


def _loss_and_weight(part: Scored) -> Floats:
    weights = np.ones(len(part.labels)) if part.weights is None else part.weights
    return np.array([part.losses()[0] @ weights, weights.sum()])


def _ratio_and_error(totals: Floats, weights: Floats) -> tuple[float, float]:
    """The folds' total over their weight. Each is one observation, of its own weight."""
    mean, count = totals.sum() / weights.sum(), len(totals)
    spread = np.linalg.norm(totals - mean * weights) * math.sqrt(count / (count - 1))
    return float(mean), float(spread / weights.sum())


def _side_by_side(logistic: Floats, lda: LdaModel) -> Coefficients:
    schema, moments, both = lda.schema, lda.moments, np.array([logistic, lda.coef])
    spreads = np.sqrt((moments.within + moments.between) / moments.weights.sum())
    # Softmax coefficients sum to zero over the classes, so no class is singled out here.
    first, second = (both[:, :, 1:] * spreads).reshape(2, -1)
    cosine = first @ second / (np.linalg.norm(first) * np.linalg.norm(second) or math.nan)
    if len(logistic) == 1:
        names = [str(schema.classes[schema.positive or 0])]
        both = both if schema.positive else -both
    else:
        names = [f"{label} against {schema.classes[0]}" for label in schema.classes[1:]]
        both = both[:, 1:] - both[:, :1]
    terms = ("intercept", *schema.terms)
    return Coefficients(
        terms, tuple(names), both[0], both[1], np.append(0.0, spreads), float(cosine)
    )
