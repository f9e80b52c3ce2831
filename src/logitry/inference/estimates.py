"""What every table of estimates shares: Wald's figures, their headings and their labels."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from logitry.arrays import Floats
from logitry.errors import InputError, counted
from logitry.inference.distributions import critical_value, two_sided
from logitry.inference.validity import obstacle
from logitry.models.logistic import LogisticModel
from logitry.models.logistic.covariance import Covariance
from logitry.tables.schema import Schema


def wald_figures(
    estimates: Floats, se: Floats, covariance: Covariance | None, level: float
) -> dict[str, Floats]:
    df = covariance.df if covariance else None
    z, margin = estimates / se, critical_value(level, df) * se
    lower, upper = estimates - margin, estimates + margin
    return {"se": se, "z": z, "p": two_sided(z, df), "lower": lower, "upper": upper}


def wald_coefficients(
    coef: Floats, weights: Floats, covariance: Covariance | None, level: float
) -> dict[str, Floats]:
    """Each is comparisons × (1 + terms), for the comparisons that `weights` make of the scores."""
    compared = weights @ coef + 0.0
    se = np.full(compared.shape, np.nan)
    if covariance is not None:
        is_valid = covariance.inverse_scale > 0
        is_valid[[place for place, _ in covariance.flawed]] = False
        se[:, is_valid] = [covariance.errors(scores)[is_valid] for scores in weights]
    return {"coef": compared} | wald_figures(compared, se, covariance, level)


def wald_headings(covariance: Covariance | None) -> dict[str, str]:
    return {"se": "std. error", "z": "t" if covariance and covariance.df else "z", "p": "p"}


def interval_headings(level: float, prefix: str = "") -> dict[str, str]:
    tail = 50 * (1 - level)
    return {f"{prefix}lower": f"{tail:.6g}%", f"{prefix}upper": f"{100 - tail:.6g}%"}


def odds_ratios(log_odds: Floats, lower: Floats, upper: Floats) -> dict[str, Floats]:
    with np.errstate(over="ignore"):
        ends = {"odds_ratio_lower": np.exp(lower), "odds_ratio_upper": np.exp(upper)}
        return {"odds_ratio": np.exp(log_odds), **ends}


def crossed(
    outer: str, outers: Sequence[str], inner: str, inners: Sequence[str]
) -> dict[str, list[str]]:
    """The labels of figures that are outers × inners. A lone outer needs none."""
    labels = {inner: [*inners] * len(outers)}
    return labels if len(outers) == 1 else {outer: [a for a in outers for _ in inners]} | labels


def squeezed(figures: dict[str, Floats]) -> dict[str, Floats]:
    """Without the first axis, if it is for the one comparison or class of a binary model."""
    return {name: each[0] if len(each) == 1 else each for name, each in figures.items()}


def reported_classes(schema: Schema) -> list[int]:
    """Those whose probabilities are given: of two classes, the event alone."""
    if schema.n_scores > 1:
        return [*range(schema.n_scores)]
    return [1 if schema.positive is None else schema.positive]


def kept_covariance(model: LogisticModel) -> Covariance:
    if model.covariance is not None:
        return model.covariance
    if why := obstacle(model):
        raise InputError(f"This model has no valid standard errors: {why}")
    raise InputError(
        "The model does not hold its coefficients' covariance. Call `summary` on the rows of the "
        "fit first: it works that out, or says why it cannot."
    )


def describe(covariance: Covariance) -> str:
    if covariance.df is None:
        kind = "robust (HC0)" if covariance.method == "robust" else covariance.method
        return f"Standard errors are {kind}."
    return (
        f"Standard errors allow for {counted(covariance.df + 1, 'cluster')}, and tests and "
        f"intervals use t({covariance.df:,})."
    )
