"""A comparison, and its checks of the assumptions, as lines and tables."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from logitry.errors import counted
from logitry.selection.assumptions import Assumptions, Normality
from logitry.text import Grid, number

if TYPE_CHECKING:
    from logitry.selection.comparison import Coefficients, Comparison

NAMES = {
    "logistic": "logistic regression",
    "lda": "LDA",
    "qda": "QDA",
    "naive-bayes": "naive Bayes",
}
_TERMS_SHOWN, _CLASSES_SHOWN = 12, 12


def describe(found: Comparison) -> list[str | Grid]:
    both = [*_coefficients(found.coefficients), ""] if found.coefficients else []
    return [*_results(found), "", *describe_assumptions(found.assumptions), "", *both, found.advice]


def _results(found: Comparison) -> Iterator[str | Grid]:
    yield f"Out of fold, on {counted(found.n_rows, 'row')} in {found.n_folds} folds:"
    rows = []
    for kind, r in found.results.items():
        gap = ["", ""] if kind == "logistic" else [number(r.gap, 2), number(r.gap_se, 2)]
        rows.append([NAMES[kind], r.log_loss, number(r.se, 2), *gap, r.auc, r.accuracy])
    yield Grid(["model", "log loss", "SE", "less logistic", "SE", "AUC", "accuracy"], rows)
    for kind, reason in found.skipped.items():
        yield f"Left out {NAMES[kind]}. {reason}"


def _coefficients(both: Coefficients) -> list[str | Grid]:
    sizes = (np.abs(both.logistic) + np.abs(both.lda)) * both.spreads
    title, count = "Coefficients", sizes[:, 1:].size
    places = np.arange(sizes.size)
    if count > _TERMS_SHOWN:
        title = f"The {_TERMS_SHOWN} of {count:,} coefficients that matter most"
        places = np.sort(np.argsort(-sizes, axis=None, kind="stable")[:_TERMS_SHOWN])
    if not math.isnan(both.cosine):
        title += f". The two models' cosine on z-scored terms is {both.cosine:.3f}"
    cells = (divmod(place, len(both.terms)) for place in places.tolist())
    rows = [
        [both.contrasts[k], both.terms[j], both.logistic[k, j], both.lda[k, j]] for k, j in cells
    ]
    return [f"{title}:", Grid(["log-odds of", "term", "logistic", "LDA"], rows, left=2)]


def describe_assumptions(checks: Assumptions) -> Iterator[str | Grid]:
    verdicts = {True: "yes, near enough", False: "no", None: "cannot tell"}
    yield f"Gaussian within each class: {verdicts[checks.are_normal]}."
    if checks.n_discrete:
        yield f"Categories and flags never are, and they make {counted(checks.n_discrete, 'term')}."
    if checks.normality:
        worst = sorted(checks.normality, key=lambda each: -each.n_departing)[:_CLASSES_SHOWN]
        yield Grid(
            ["class", "least normal term", "skewness", "excess kurtosis", "p", "terms that depart"],
            [
                [
                    *(str(each.label), each.term, f"{each.skewness:.2f}", f"{each.kurtosis:.2f}"),
                    *(_p_value(each.p_value), _departing(each, checks.n_tested)),
                ]
                for each in worst
            ],
            left=2,
        )
    yield ""
    yield f"Equal covariances: {verdicts[checks.share_covariance]}."
    if (box := checks.box_m) is None:
        yield f"Box's M is undefined, since {checks.why_no_box_m}."
    elif math.isinf(box.m):
        yield f"Box's M is infinite: {box.label!r} has no variance in a direction where others do."
    else:
        yield (
            f"Box's M is {number(box.m)} on {counted(checks.n_rows, 'row')} (chi-square "
            f"{number(box.chi_square)}, df {box.degrees:,}, p {_p_value(box.p_value)})."
        )
        yield (
            f"Variances differ from the pooled ones by a typical factor of {box.ratio:.2f} in "
            f"the class {box.label!r}, which differs most."
        )


def _departing(found: Normality, n_tested: int) -> str:
    return "too few rows" if math.isnan(found.p_value) else f"{found.n_departing:,} of {n_tested:,}"


def _p_value(p: float) -> str:
    return "< 0.0001" if p < 1e-4 else number(p, 2)
