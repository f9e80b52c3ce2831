"""The table of coefficients, with their errors, tests and intervals."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from logitry.arrays import Floats, Mask
from logitry.errors import InputError, check_choice, counted
from logitry.inference import estimates
from logitry.inference.analysis import Analysis
from logitry.inference.comparisons import Comparisons, coefficient_names, reference_names
from logitry.inference.distributions import critical_value, two_sided
from logitry.inference.fit_quality import FitQuality, fit_quality
from logitry.inference.information import in_every_score
from logitry.inference.refits import Refits
from logitry.inference.table import ResultTable
from logitry.inference.validity import UNSOLVED, flaw_notes
from logitry.models.logistic.covariance import Covariance
from logitry.threads import serial_blas

Interval: TypeAlias = Literal["wald", "profile"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Summary(ResultTable, FitQuality):
    """The arrays follow `terms`. With three or more classes, they have a row to each comparison.

    The table itself has a row for each reference level too.
    """

    terms: list[str]
    comparisons: list[str]
    coef: Floats
    se: Floats
    z: Floats
    p: Floats
    lower: Floats
    upper: Floats
    odds_ratio: Floats
    odds_ratio_lower: Floats
    odds_ratio_upper: Floats
    covariance: Covariance | None

    @property
    def _attributes(self) -> dict[str, Any]:
        """The table's own columns would not line up with the arrays."""
        return {}


@serial_blas
def summarise(analysis: Analysis, interval: Interval | None = None, level: float = 0.95) -> Summary:
    model = analysis.model
    check_interval(interval, is_model_based=analysis.method == "model-based")
    interval = interval or ("profile" if model.firth else "wald")
    comparisons, terms = Comparisons.of(model.schema), coefficient_names(model.schema)
    arrays = _figures(analysis, comparisons.weights, interval, level)
    labels, figures, remarks = _rows(analysis, comparisons.names, terms, arrays)
    quality, sentences = fit_quality(analysis)
    headings = {"coef": "coefficient", **estimates.wald_headings(analysis.covariance)}
    headings |= {"odds_ratio": "odds ratio", **estimates.interval_headings(level, "odds_ratio_")}
    ratios = estimates.odds_ratios(arrays["coef"], arrays["lower"], arrays["upper"])
    results: dict[str, Any] = estimates.squeezed(arrays | ratios) | vars(quality)
    return Summary(
        title=_title(analysis, comparisons),
        labels=labels,
        figures=figures,
        headings=headings,
        remarks=remarks,
        notes=sentences + _notes(analysis, interval, level) + flaw_notes(remarks),
        terms=terms,
        comparisons=comparisons.names,
        covariance=analysis.covariance,
        **results,
    )


def check_interval(interval: Interval | None, *, is_model_based: bool) -> None:
    check_choice("interval", interval, ("wald", "profile", None))
    if interval == "profile" and not is_model_based:
        raise InputError(
            "Profile intervals trust the likelihood, so they cannot be robust or clustered, or "
            "allow for sampling or class weights. Leave out `interval`."
        )


def _figures(
    analysis: Analysis, weights: Floats, interval: Interval, level: float
) -> dict[str, Floats]:
    """Each is comparisons × (1 + terms)."""
    figures = estimates.wald_coefficients(analysis.model.coef, weights, analysis.covariance, level)
    is_valid = ~np.isnan(figures["se"][0])
    if interval == "profile" and is_valid.any():
        for name, profiled in _profiled(analysis, weights, is_valid, level).items():
            figures[name][:, is_valid] = profiled.reshape(len(weights), -1)
    return figures


def _profiled(analysis: Analysis, weights: Floats, wanted: Mask, level: float) -> dict[str, Floats]:
    assert analysis.covariance is not None
    sums = in_every_score(weights, analysis.covariance.standardised(np.eye(len(wanted))[wanted]))
    refits = Refits(analysis)
    if not analysis.model.firth:
        lower, upper = refits.bounds(sums, critical_value(level))
        return {"lower": lower, "upper": upper}
    (lower, upper), statistics = refits.firth_profiles(sums, critical_value(level))
    roots = np.sqrt(statistics) * np.sign(sums @ analysis.fit.coef[0])
    return {"lower": lower, "upper": upper, "z": roots, "p": two_sided(roots)}


def _rows(
    analysis: Analysis, comparisons: list[str], terms: list[str], arrays: dict[str, Floats]
) -> tuple[dict[str, list[str]], dict[str, Floats], list[str]]:
    """The table's labels, figures and remarks: each comparison's terms and reference levels."""
    references = reference_names(analysis.model.schema)
    is_unsolved = np.isnan(arrays["lower"] + arrays["upper"] + arrays["p"]) > np.isnan(arrays["se"])
    flaws = dict.fromkeys(np.flatnonzero(is_unsolved.any(axis=0)).tolist(), UNSOLVED)
    flaws |= analysis.flaws
    rows: list[tuple[str, int, str]] = []
    for place in range(not analysis.model.fit_intercept, len(terms)):
        rows += [(references[place], -1, "reference")] if place in references else []
        remark = flaws.get(place, "")
        rows.append((terms[place], -1 if remark == "aliased" else place, remark))
    names, places, remarks = map(list, zip(*rows, strict=True))
    blank = np.full((len(comparisons), 1), np.nan)
    figures = {name: np.hstack([array, blank])[:, places] for name, array in arrays.items()}
    figures["coef"][:, np.equal(remarks, "reference")] = 0.0
    ratios = estimates.odds_ratios(figures["coef"], figures["lower"], figures["upper"])
    # An intercept gives odds, and no ratio.
    figures |= {name: np.where(np.equal(places, 0), np.nan, each) for name, each in ratios.items()}
    labels = estimates.crossed("comparison", comparisons, "term", names)
    return labels, figures, remarks * len(comparisons)


def _title(analysis: Analysis, comparisons: Comparisons) -> str:
    model, rows = analysis.model, counted(analysis.dataset.census.n_used, "row")
    kind = "Firth's logistic" if model.firth else "Logistic" if len(model.coef) == 1 else "Softmax"
    target = "" if model.schema.target is None else f" of {model.schema.target!r}"
    if analysis.assumed.weights == "counts":
        rows += f" that count as {analysis.sample_size:,.10g}"
    return f"{kind} regression{target} on {rows}: the log-odds of {comparisons.description}"


def _notes(analysis: Analysis, interval: Interval, level: float) -> tuple[str, ...]:
    model, notes = analysis.model, list(analysis.notes)
    if analysis.covariance is not None:
        kind = "Wald's" if interval == "wald" else "from the profile likelihood"
        if model.firth and interval == "profile":
            kind = "from the penalised profile likelihood, and z and p from its ratio"
        notes[0] += f" The odds ratios' {100 * level:.6g}% intervals are {kind}."
    if model.class_factors is not None:
        notes.append("Class weights move the intercept by the log of their ratio.")
    if model.decision.shift:
        notes.append("The intercept is the fit's own. Predictions shift it to other base rates.")
    return tuple(notes)
