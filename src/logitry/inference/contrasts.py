"""Weighted sums of the coefficients, from the covariance that a model holds."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TypeAlias

import numpy as np

from logitry.arrays import Floats
from logitry.errors import CellTypeError, InputError, suggestion
from logitry.inference import estimates
from logitry.inference.comparisons import Comparisons, coefficient_names, reference_names
from logitry.inference.hypotheses import Test, wald
from logitry.inference.table import ResultTable
from logitry.inference.validity import flaw_among, flaw_notes
from logitry.models.aliasing import SUSPECT_SQUARE, ordered_cholesky
from logitry.models.logistic import LogisticModel
from logitry.models.logistic.covariance import Covariance

# Text such as "race[b] - race[c]" or "10*age", or else weights by term.
Contrast: TypeAlias = str | Mapping[str, float]

_FACTOR = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Contrasts(ResultTable):
    joint_test: Test  # that all of them are zero


def contrast(model: LogisticModel, wanted: Sequence[Contrast], level: float = 0.95) -> Contrasts:
    if not wanted:
        raise InputError('There is no contrast. Give one such as "race[b] - race[c]" or "10*age".')
    covariance, comparisons = estimates.kept_covariance(model), Comparisons.of(model.schema)
    names, flaws = coefficient_names(model.schema), dict(covariance.flawed)
    places = {name: at for at, name in enumerate(names) if at or model.fit_intercept}
    # A reference level's coefficient is zero, so its weight goes to a spare place.
    places |= dict.fromkeys(reference_names(model.schema).values(), len(names))
    weights = np.array([_weights(each, places, len(names)) for each in wanted])
    remarks = [flaw_among(flaws, np.flatnonzero(row).tolist()) for row in weights]
    values = comparisons.weights @ model.coef @ weights.T
    sums = np.einsum("cs,wt->cwst", comparisons.weights, weights).reshape(-1, *model.coef.shape)
    se = np.sqrt(covariance.variances(sums)).reshape(values.shape)
    se[:, np.not_equal(remarks, "")] = values[:, np.equal(remarks, "aliased")] = np.nan
    figures = {"estimate": values} | estimates.wald_figures(values, se, covariance, level)
    figures |= estimates.odds_ratios(values, figures["lower"], figures["upper"])
    joint = _joint_test(values.reshape(-1), sums, covariance, max(remarks))
    notes = (f"The joint Wald test: {joint}.",) if values.size > 1 else ()
    return Contrasts(
        title=f"Contrasts in the log-odds of {comparisons.description}",
        labels=estimates.crossed(
            "comparison", comparisons.names, "contrast", [*map(_name, wanted)]
        ),
        figures=estimates.squeezed(figures),
        headings={"estimate": "estimate", **estimates.wald_headings(covariance)}
        | {"odds_ratio": "odds ratio", **estimates.interval_headings(level, "odds_ratio_")},
        remarks=remarks * len(values),
        notes=(*notes, estimates.describe(covariance), *flaw_notes(remarks)),
        joint_test=joint,
    )


def _joint_test(values: Floats, sums: Floats, covariance: Covariance, flaw: str) -> Test:
    """Contrasts that follow from earlier ones add nothing to it."""
    flat = covariance.standardised(sums).reshape(len(sums), -1)
    kept, _ = ordered_cholesky(flat @ flat.T, SUSPECT_SQUARE)
    if flaw:
        return Test.withheld(len(kept), flaw)
    spread = flat[kept] @ covariance.matrix @ flat[kept].T
    return Test.of(wald(values[kept], spread), len(kept), covariance.df)


def _weights(wanted: Contrast, places: Mapping[str, int], width: int) -> Floats:
    if not isinstance(wanted, str | Mapping):
        raise CellTypeError(f"A contrast is text or a dict of weights by term, not {wanted!r}.")
    weights = np.zeros(width + 1)
    for name, weight in _parsed(wanted, [*places]) if isinstance(wanted, str) else wanted.items():
        if name not in places:
            raise InputError(f"The model has no term {name!r}. {suggestion(name, [*places])}")
        if not (isinstance(weight, Real) and math.isfinite(weight)):
            raise InputError(f"The weight of {name!r} is {weight!r}. Give a finite number.")
        weights[places[name]] += weight
    if not weights[:width].any():
        raise InputError(
            f"The contrast {wanted!r} is always zero, since no term but a reference level has "
            "weight in it. Compare with another term."
        )
    return weights[:width]


def _parsed(text: str, names: Sequence[str]) -> list[tuple[str, float]]:
    """A term's name may hold any sign, so the known ones are tried first, longest first."""
    known = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    part = re.compile(
        rf"\s*([-+]?)\s*(?:({_FACTOR})\s*\*\s*)??({known}|(?!{_FACTOR}\s*\*)[^-+]*[^-+\s])\s*(?=[-+]|\Z)"
    )
    found, at = [], 0
    while at < len(text):
        if not (match := part.match(text, at)):
            raise InputError(
                f"The contrast {text!r} cannot be read from {text[at:]!r} on. Write a sum of "
                'terms, each with any factor before it, as in "a - 0.5*b - 0.5*c".'
            )
        found.append((match[3], float(match[1] + (match[2] or "1"))))
        at = match.end()
    return found


def _name(wanted: Contrast) -> str:
    if isinstance(wanted, str):
        return wanted.strip()
    parts = (
        f"{'-' if weight < 0 else '+'} {'' if abs(weight) == 1 else f'{abs(weight):g}*'}{name}"
        for name, weight in wanted.items()
    )
    return " ".join(parts).removeprefix("+ ")
