"""Tests that several coefficients are all zero: by likelihood ratio where that is valid."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from logitry.arrays import Floats
from logitry.inference.analysis import Analysis
from logitry.inference.distributions import chi2_tail, f_tail
from logitry.inference.information import free_scores, in_every_score
from logitry.inference.refits import Refits
from logitry.inference.table import ResultTable, p_value
from logitry.inference.validity import UNSOLVED, flaw_among, flaw_notes
from logitry.threads import serial_blas

_TOO_FEW = "too few clusters"


class Test(NamedTuple):
    """The statistic is χ², or F where there is a `denominator_df`."""

    statistic: float
    df: int
    p: float
    denominator_df: int | None = None
    remark: str = ""  # why it is withheld

    @classmethod
    def withheld(cls, df: int, remark: str) -> Test:
        return cls(math.nan, df, math.nan, None, remark)

    @classmethod
    def of(cls, chi2: float, df: int, cluster_df: int | None = None) -> Test:
        if cluster_df is not None and df > cluster_df:
            return cls.withheld(df, _TOO_FEW)
        if math.isnan(chi2):
            return cls.withheld(df, UNSOLVED if cluster_df is None else _TOO_FEW)
        if cluster_df is None:
            return cls(chi2, df, chi2_tail(chi2, df))
        # Hotelling's T², since the covariance is itself a sample's. For one sum it is t².
        denominator_df = cluster_df - df + 1
        f = max(chi2, 0.0) * denominator_df / (cluster_df * df)
        return cls(f, df, f_tail(f, df, denominator_df), denominator_df)

    def __str__(self) -> str:
        if self.remark:
            return f"withheld ({self.remark})"
        name = f"F({self.df}, {self.denominator_df})" if self.denominator_df else f"χ²({self.df})"
        return f"{name} = {self.statistic:,.2f}, p = {p_value(self.p)}".replace("= <", "< ")


class Hypothesis(NamedTuple):
    """That some sums of a score's coefficients are zero in every score, given that others are.

    Each is a matrix of independent rows, with a weight for each coefficient in the solver's units.
    """

    tested: Floats
    given: Floats

    @classmethod
    def of(cls, analysis: Analysis, tested: Sequence[int], given: Sequence[int] = ()) -> Hypothesis:
        """From places among the terms. An aliased one is zero already."""
        scale = analysis.objective.inverse_scale
        places = ([1 + term for term in terms if scale[1 + term]] for terms in (tested, given))
        return cls(*(np.equal.outer(some, range(len(scale))).astype(float) for some in places))


def kind_of_test(analysis: Analysis) -> str:
    if analysis.method != "model-based":
        return f"{analysis.method} Wald"
    return "penalised likelihood-ratio" if analysis.model.firth else "likelihood-ratio"


@serial_blas
def run_tests(analysis: Analysis, hypotheses: Sequence[Hypothesis]) -> list[Test]:
    covariance = analysis.covariance
    assert covariance is not None
    scores = free_scores(analysis.objective.n_scores)
    remarks = [_flaw(analysis, each) for each in hypotheses]
    valid = [each for each, remark in zip(hypotheses, remarks, strict=True) if not remark]
    # A hypothesis's statistic is that of all its constraints, less that of the given ones.
    sets = [rows for each in valid for rows in (np.vstack(each), each.given)]
    constraints = (in_every_score(scores, rows) for rows in sets if len(rows))
    statistics = np.zeros(len(sets))
    statistics[[len(rows) > 0 for rows in sets]] = (
        Refits(analysis).statistics(constraints)
        if analysis.method == "model-based"
        else [
            wald(rows @ analysis.fit.coef.reshape(-1), rows @ covariance.matrix @ rows.T)
            for rows in constraints
        ]
    )
    chi2 = iter(np.maximum(statistics[::2] - statistics[1::2], 0.0).tolist())
    dfs = (len(scores) * len(tested) for tested, _ in hypotheses)
    return [
        Test.withheld(df, remark) if remark else Test.of(next(chi2), df, covariance.df)
        for df, remark in zip(dfs, remarks, strict=True)
    ]


def _flaw(analysis: Analysis, hypothesis: Hypothesis) -> str:
    if not len(hypothesis.tested):
        return "aliased"
    # Wald's test leans on the errors of the given coefficients too.
    rows = hypothesis.tested if analysis.method == "model-based" else np.vstack(hypothesis)
    return flaw_among(analysis.flaws, np.flatnonzero(np.abs(rows).max(axis=0) > 1e-6).tolist())


def wald(estimates: Floats, covariance: Floats) -> float:
    """NaN if the covariance is singular."""
    errors = np.sqrt(covariance.diagonal())
    sizes, axes = np.linalg.eigh(covariance / np.outer(errors, errors))
    if sizes[0] <= 1e-14 * sizes[-1]:
        return math.nan
    return float(np.sum((estimates / errors @ axes) ** 2 / sizes))


def table_of_tests(
    analysis: Analysis,
    title: str,
    labels: dict[str, list[str]],
    hypotheses: Sequence[Hypothesis],
    notes: tuple[str, ...] = (),
) -> ResultTable:
    if analysis.covariance is None:
        tests = [Test.withheld(0, "")] * len(hypotheses)
    else:
        tests = run_tests(analysis, hypotheses)
    statistics, dfs, ps = (np.array([test[at] for test in tests], float) for at in range(3))
    kind, remarks = kind_of_test(analysis), [test.remark for test in tests]
    if analysis.covariance is None or analysis.method != "model-based":
        notes += analysis.notes
    if _TOO_FEW in remarks:
        notes += ("A test needs more clusters than it has degrees of freedom.",)
    return ResultTable(
        title=f"{kind[0].upper()}{kind[1:]} {title}",
        labels=labels,
        figures={"df": np.where(dfs > 0, dfs, np.nan), "statistic": statistics, "p": ps},
        headings={"df": "df", "statistic": "F" if analysis.assumed.clustered else "χ²", "p": "p"},
        remarks=remarks,
        notes=notes + flaw_notes(remarks),
    )


def term_tests(analysis: Analysis) -> ResultTable:
    """Each whole term, in the model that lacks the interactions that contain it (type II)."""
    schema = analysis.model.schema
    whole = schema.whole_terms
    containing: list[list[int]] = [[] for _ in whole]
    if schema.formula:
        variables = [set(product.variables) for product in schema.formula.products]
        for places, own in zip(containing, variables, strict=True):
            others = (term for term, more in zip(whole, variables, strict=True) if own < more)
            places += [place for term in others for place in term.places]
    hypotheses = [
        Hypothesis.of(analysis, term.places, given)
        for term, given in zip(whole, containing, strict=True)
    ]
    note = "Each term is tested in the model without the interactions that contain it."
    labels = {"term": [term.name for term in whole]}
    return table_of_tests(analysis, "tests of terms", labels, hypotheses, (note,) * any(containing))
