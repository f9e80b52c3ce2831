"""A linear model's coefficients as a report shows them: the strongest, with any valid errors."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from logitry.arrays import Floats, Ints, Mask
from logitry.errors import counted
from logitry.inference import estimates
from logitry.inference.comparisons import Comparisons, coefficient_names
from logitry.inference.summary import Summary
from logitry.inference.table import ResultTable
from logitry.inference.validity import WITHHELD, flaw_notes, obstacle
from logitry.models.classifier import Classifier
from logitry.models.logistic import LogisticModel
from logitry.reductions.moments import Moments
from logitry.tables.columns import Label
from logitry.text import Grid, number

_FIGURES = ("coef", "se", "z", "p", "lower", "upper")
_COMPARISONS_ACROSS = 11
_NO_COVARIANCE = (
    "the model does not hold its coefficients' covariance, which only the training rows can give. "
    "Call its `summary` on those in Python, and save it again."
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Coefficients:
    """Arrays by term have the intercept first, and `figures` are comparisons × those."""

    terms: list[str]
    classes: tuple[Label, ...]
    comparisons: Comparisons
    figures: dict[str, Floats]
    level: float
    sd: Floats
    steps: Floats  # a round change of about one SD, or 1 where that is the natural step
    is_flag: Mask
    flaws: dict[int, str]
    note: str  # what the errors are, or why there are none

    @classmethod
    def of(cls, model: Classifier, moments: Moments | None, level: float) -> Coefficients:
        """With Wald's intervals, if the model holds a covariance. `moments` give the steps."""
        schema = model.schema
        covariance = model.covariance if isinstance(model, LogisticModel) else None
        comparisons, coef = Comparisons.of(schema), model.linear_form()
        assert coef is not None
        if covariance is None:
            blank = np.broadcast_to(np.nan, (len(comparisons.names), coef.shape[1]))
            figures = dict.fromkeys(_FIGURES, blank) | {"coef": comparisons.weights @ coef + 0.0}
            flaws = {1 + term: "separating" for term in getattr(model, "separating", ())}
            note = WITHHELD + _why_no_errors(model)
        else:
            figures = estimates.wald_coefficients(coef, comparisons.weights, covariance, level)
            flaws = dict(covariance.flawed)
            note = f"{estimates.describe(covariance)} Intervals are Wald's."
        sd, steps, is_flag = _scales(model, moments)
        return cls(
            terms=coefficient_names(schema),
            classes=schema.classes,
            comparisons=comparisons,
            figures=figures,
            level=level,
            sd=np.append(0.0, sd),
            steps=np.append(1.0, steps),
            is_flag=np.append(True, is_flag),
            flaws=flaws,
            note=note,
        )

    def with_figures_of(self, summary: Summary) -> Coefficients:
        figures = {name: np.atleast_2d(getattr(summary, name)) for name in _FIGURES}
        note = next(note for note in summary.notes if note.startswith("Standard errors"))
        return replace(self, figures=figures, note=note)

    @property
    def n_slopes(self) -> int:
        return int(np.count_nonzero(self.figures["coef"][:, 1:]))

    def is_flawed(self, places: Ints) -> Mask:
        return np.isin(places, [*self.flaws])

    def strongest(self, most: int) -> tuple[Ints, Ints]:
        """The comparisons and the places of those that one SD moves most. None is zero."""
        coef = self.figures["coef"]
        cells = np.flatnonzero((coef != 0) & (np.arange(coef.shape[1]) > 0))
        sizes = (np.abs(coef) * self.sd).ravel()[cells]
        if len(cells) > most:
            cells = np.sort(cells[np.argpartition(-sizes, most)[:most]])
        rows, places = np.divmod(cells, coef.shape[1])
        return rows, places

    def listed(self, most: int) -> list[str | Grid]:
        """A table in the model's order and the columns' own units, and the notes on it."""
        coef, names = self.figures["coef"], self.comparisons.names
        is_small = 1 < len(names) <= _COMPARISONS_ACROSS and len(self.terms) <= most
        if is_small and np.isnan(self.figures["se"]).all():
            pairs = zip(self.terms, coef.T.tolist(), strict=True)
            rows = [[term, *(number(value, 3) for value in values)] for term, values in pairs]
            return [Grid(["term", *names], rows)]
        table = self._table(most)
        return [*([table.grid()] if len(table) else []), " ".join(table.notes)]

    def _table(self, most: int) -> ResultTable:
        (count, width), (rows, places) = self.figures["coef"].shape, self.strongest(most)
        if self.n_slopes <= most and count <= most:
            intercepts = np.flatnonzero(self.figures["coef"][:, 0]) * width
            rows, places = np.divmod(np.union1d(rows * width + places, intercepts), width)
        figures = {name: each[rows, places] for name, each in self.figures.items()}
        ratios = estimates.odds_ratios(figures["coef"], figures["lower"], figures["upper"])
        figures |= {name: np.where(places > 0, each, np.nan) for name, each in ratios.items()}
        labels = {"comparison": [self.comparisons.names[row] for row in rows]} if count > 1 else {}
        remarks = [self.flaws.get(place, "") for place in places.tolist()]
        headings = {"coef": "coefficient", "se": "std. error", "p": "p", "odds_ratio": "odds ratio"}
        notes = []
        if self.n_slopes > most:
            notes.append(f"These are the {most} of {self.n_slopes:,} that one SD moves most.")
        if zeros := count * (width - 1) - self.n_slopes:
            notes.append(f"Not shown: {counted(zeros, 'coefficient')} of zero.")
        return ResultTable(
            title="",
            labels=labels | {"term": [self.terms[place] for place in places]},
            figures=figures,
            headings=headings | estimates.interval_headings(self.level, "odds_ratio_"),
            remarks=remarks,
            notes=(*notes, *flaw_notes(remarks)),
        )


def _why_no_errors(model: Classifier) -> str:
    if not isinstance(model, LogisticModel):
        return "LDA's coefficients come from class means. For inference, fit a logistic regression."
    return obstacle(model) or _NO_COVARIANCE


def _scales(model: Classifier, moments: Moments | None) -> tuple[Floats, Floats, Mask]:
    schema = model.schema
    ones = np.ones(len(schema.terms))
    is_flag = np.zeros(len(ones), bool)
    for term in schema.whole_terms if schema.categories else ():
        is_flag[term.places.start : term.places.stop] = schema.categories.keys() >= {*term.columns}
    if moments is None:
        return ones, ones, is_flag
    is_flag |= moments.is_two_valued & (moments.low == 0) & (moments.high <= 1)
    sd = np.where(moments.is_constant, 0.0, moments.sd)
    # A count that is nearly always zero has a tiny SD, but it still goes up by whole steps.
    is_count = (moments.low == 0) & (moments.high % 1 == 0) & (moments.mean < sd) & (sd < 1)
    decade, rest = np.divmod(np.log10(np.where(is_flag | is_count | (sd == 0), 1.0, sd)), 1)
    steps = 10**decade * np.array([1, 2, 5, 10])[np.searchsorted([0.15, 0.5, 0.85], rest)]
    return sd, steps, is_flag
