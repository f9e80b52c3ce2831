"""The page's sections, each as a title and a run of sentences, tables and charts."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from matplotlib.axes import Axes

from logitry.errors import counted
from logitry.models.gaussian import GaussianModel
from logitry.report import tables
from logitry.report.coefficients import Coefficients
from logitry.report.plots import curves, outcomes, plane, terms
from logitry.report.review import HOW_TO_PROFILE, Review
from logitry.selection.drift import LARGE, MODERATE
from logitry.text import Grid

_HALF, _WIDE = (4.3, 3.3), 8.8  # inches
_EFFECTS_DRAWN, _COEFFICIENTS_LISTED = 25, 120
_SHIFTS_SHOWN, _NOTICES_SHOWN, _REFERENCES_SHOWN = 20, 40, 40


class Chart(NamedTuple):
    title: str
    caption: str
    draw: Callable[[Axes], None]
    size: tuple[float, float] = _HALF

    @property
    def is_wide(self) -> bool:
        return self.size[0] == _WIDE


class Heading(NamedTuple):
    text: str


Part: TypeAlias = str | Heading | Grid | list[Chart]


def sections(review: Review) -> dict[str, list[Part]]:
    """Those that have something to say."""
    makers = {
        "Rows": _rows,
        "Metrics": _metrics,
        "Ranking and calibration": _curves,
        "Predictions": _predictions,
        "Terms": _terms,
        "Penalty": _penalty,
        "Gaussian assumptions": _gaussian,
        "Drift": _drift,
        "Warnings": _warnings,
        "Coefficients": _coefficients,
    }
    found = {title: [part for part in make(review) if part] for title, make in makers.items()}
    return {title: parts for title, parts in found.items() if parts}


def _rows(review: Review) -> Iterator[Part]:
    yield tables.row_counts(review)
    yield from tables.gaps(review)


def _metrics(review: Review) -> Iterator[Part]:
    yield tables.metrics(review.evaluation)
    yield " ".join(review.evaluation.remarks())
    if len(review.evaluation.classes) > 2:
        yield Heading("Each class against the rest")
        yield from tables.by_class(review.evaluation)


def _curves(review: Review) -> Iterator[Part]:
    found, charts = review.evaluation, []

    def chart(title: str, draw: Callable[..., None], caption: str) -> Chart:
        return Chart(title, caption, partial(draw, found=found))

    if count := len(curves.rankable(found)):
        if not found.event:
            drawn = len(curves.shown(found))
            which = "each class" if drawn == count else f"each of the {drawn} weakest classes"
            yield f"The curves set {which} against the rest."
        charts += [
            chart("ROC", curves.roc, "Higher is better. The diagonal is chance."),
            chart(
                "Precision and recall",
                curves.precision_recall,
                "How many of the flagged rows are right, as more are caught.",
            ),
            chart("Gains", curves.gains, "What flagging the highest scores first catches."),
            chart("KS", curves.ks, "The gap between a class and the rest, by the share flagged."),
        ]
    bars = "" if found.noise.why_unknown else f" Bars are {100 * found.level:g}% intervals."
    caption = f"Bins should lie on the diagonal.{bars}"
    charts.append(chart("Calibration", outcomes.calibration, caption))
    if found.event or count:
        caption = "The median, the middle half and the middle 90%."
        caption = "The less the classes overlap, the better." if found.event else caption
        charts.append(chart("Scores by class", outcomes.scores, caption))
    yield charts


def _predictions(review: Review) -> Iterator[Part]:
    found, decision = review.evaluation, review.model.decision
    count = len(found.classes)
    if found.event and found.threshold is not None:
        yield (
            f"{found.event.label!r} is predicted from a probability of {found.threshold:.4g} up: "
            f"{decision.reason or 'the default, which suits equal costs for both kinds of error'}."
        )
    else:
        yield "Each row is given its most probable class."
    unit = "weight" if found.census.is_weighted or found.shares is not None else "rows"
    caption = f"In {unit}. The shade is the share of the true class."
    if count > outcomes.MOST_NAMED:
        caption = "The shade grows with the share of the true class."
    size = _HALF if count <= 3 else (_WIDE, min(2.6 + 0.2 * count, 7.5))
    has_curve = found.event and curves.rankable(found)
    charts = [Chart("Confusion matrix", caption, partial(outcomes.confusion, found=found), size)]
    if has_curve:
        caption = "A higher threshold flags fewer rows."
        charts.append(Chart("By threshold", caption, partial(curves.thresholds, found=found)))
    yield charts
    if count > 12:
        yield Heading("The commonest mistakes")
        yield tables.mistakes(found)
    if found.event and has_curve:
        yield Heading("At other thresholds")
        yield tables.thresholds(found.event)


def _terms(review: Review) -> Iterator[Part]:
    model, found = review.model, review.coefficients
    if found is None:
        assert isinstance(model, GaussianModel)
        yield "This model is not linear, so it has no odds ratios. These are its class means."
        yield from tables.class_means(model, review.moments)
        return
    if count := min(found.n_slopes, _EFFECTS_DRAWN):
        draw = partial(terms.odds_ratios, found=found, most=count)
        title, caption = f"Odds of {found.comparisons.description}", _effects_caption(found, count)
        yield [Chart(title, caption, draw, (_WIDE, 0.9 + 0.21 * count))]
    else:
        yield "Every term has the coefficient 0."
    yield found.note
    levels = [f"{name} = {each.levels[0]}" for name, each in model.schema.categories.items()]
    more = f", and {len(levels) - _REFERENCES_SHOWN:,} more" * (len(levels) > _REFERENCES_SHOWN)
    yield f"Reference levels: {', '.join(levels[:_REFERENCES_SHOWN])}{more}." * bool(levels)


def _effects_caption(found: Coefficients, count: int) -> str:
    rows, places = found.strongest(count)
    is_bare = np.isnan(found.figures["lower"][rows, places])
    sentences = {
        f"The {count} strongest of {found.n_slopes:,} coefficients.": found.n_slopes > count,
        "A level is set against its reference.": found.is_flag[places].any(),
        "A number is raised by the step in brackets.": not found.is_flag[places].all(),
        "All other terms stay fixed.": True,
        "Grey intervals include 1.": not is_bare.all(),
        "A hollow point is set by a weak prior, not by the data.": found.is_flawed(places).any(),
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def _coefficients(review: Review) -> Iterator[Part]:
    if (found := review.coefficients) is None:
        return
    yield f"The log-odds of {found.comparisons.description}, for one unit of each term."
    yield "A:B is class A against class B." * (len(found.comparisons.names) > 1)
    yield from found.listed(_COEFFICIENTS_LISTED)
    if review.model.decision.shift:
        yield "The intercept is the fit's own. Predictions shift it to other base rates."


def _penalty(review: Review) -> Iterator[Part]:
    if (tuning := getattr(review.model, "tuning", None)) is None:
        return
    rule = "the best score" if tuning.rule == "best" else "the strongest within an SE of the best"
    yield (
        f"Cross-validation in {tuning.n_folds} folds of the training rows chose the penalty, by "
        f"{rule}. It keeps {counted(int(tuning.n_kept[tuning.chosen]), 'term')}."
    )
    curve = partial(terms.cross_validation, tuning=tuning)
    path = partial(terms.tuned_path, tuning=tuning, schema=review.model.schema)
    yield [
        Chart("Cross-validation", "The band is one standard error on each side.", curve),
        Chart("Path", "The terms that matter most, as the penalty lets them in.", path),
    ]


def _gaussian(review: Review) -> Iterator[Part]:
    if not isinstance(model := review.model, GaussianModel):
        return
    yield from review.assumptions
    caption = "These rows, or a sample of them, in the directions that best part the class means."
    draw = partial(plane.plane, model=model, dataset=review.dataset)
    is_plane = min(len(model.priors) - 1, model.means.shape[1]) > 1
    title = "Discriminant plane" if is_plane else "Discriminant"
    yield [Chart(title, caption, draw, (_WIDE, 4.8 if is_plane else 3))]


def _drift(review: Review) -> Iterator[Part]:
    if (drift := review.drift) is None:
        if review.origin.kind == "training":
            yield "These are the training rows, so there is none. A report on other rows shows it."
        return
    if shifts := drift.shifts[:_SHIFTS_SHOWN]:
        caption = (
            f"From {MODERATE} a shift is moderate, and from {LARGE} large, unless chance could "
            "explain it on so few rows. Numbers are binned at their training deciles."
        )
        if len(drift.shifts) > len(shifts):
            caption = (
                f"The {len(shifts)} of {len(drift.shifts):,} columns that moved most. {caption}"
            )
        size = _WIDE, 0.9 + 0.21 * max(len(shifts), 3)
        yield [Chart("Change since training", caption, partial(terms.drift, shifts=shifts), size)]
        yield tables.shifts(shifts, review.model.schema)
    if drift.n_unknown and review.model.profile is None:
        yield HOW_TO_PROFILE
    elif drift.n_unknown:
        yield f"The model keeps no summary of its {drift.n_unknown:,} weakest columns of numbers."


def _warnings(review: Review) -> Iterator[Part]:
    sources = {"From the fit": review.model.notices}
    if review.origin.kind != "training":
        sources["From these rows"] = review.evaluation.notices
    if not any(sources.values()):
        yield "There were none."
    for title, notices in sources.items():
        ordered = sorted(dict.fromkeys(notices), key=lambda notice: notice.kind == "info")
        if ordered:
            yield Heading(title)
        for notice in ordered[:_NOTICES_SHOWN]:
            yield f"{'Note' if notice.kind == 'info' else 'Warning'}: {notice.message}"
        if len(ordered) > _NOTICES_SHOWN:
            yield f"There are {len(ordered) - _NOTICES_SHOWN:,} more."
