"""A model's metrics over all the classes. Each is computed when it is first asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal, NamedTuple

import numpy as np

from logitry.arrays import Floats, Ints
from logitry.errors import InputError, Notice, check_choice
from logitry.metrics.confusion import Outcomes, cross_table
from logitry.metrics.uncertainty import Estimate, Mean, Noise, WeightKind
from logitry.models.classifier import Classifier
from logitry.models.decision import Decision
from logitry.selection.evaluation.class_view import Cell, ClassView, share
from logitry.selection.evaluation.scored import Scored
from logitry.tables.census import Census
from logitry.tables.columns import Label
from logitry.tables.dataset import Dataset
from logitry.tables.table import Table

TITLES = {
    "log_loss": "Log loss",
    "brier": "Brier score",
    "auc": "ROC AUC",
    "average_precision": "Average precision",
    "ks": "KS",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "specificity": "Specificity",
    "f1": "F1",
}


class _Tally(NamedTuple):
    """All that needs no sorting. `variances` is the confusion matrix of `Noise.power`."""

    n_rows: int
    is_weighted: bool
    log_loss: Mean
    brier: Mean
    confusion: Floats
    variances: Floats

    @classmethod
    def of(cls, choose: Callable[[Floats], Ints], size: int, power: int, part: Scored) -> _Tally:
        weights, count = part.weights, partial(cross_table, part.labels, choose(part.logits), size)
        log_loss, brier = (Mean.of(losses, weights, power) for losses in part.losses())
        confusion = count(weights)
        variances = confusion if weights is None or power == 1 else count(weights**power)
        return cls(len(part.labels), weights is not None, log_loss, brier, confusion, variances)

    def merge(self, other: _Tally) -> _Tally:
        return _Tally(
            self.n_rows + other.n_rows,
            self.is_weighted or other.is_weighted,
            self.log_loss.merge(other.log_loss),
            self.brier.merge(other.brier),
            self.confusion + other.confusion,
            self.variances + other.variances,
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class Evaluation:
    """Holds the rows' scores where the rows live. All that it gives is of bounded size."""

    scored: Table[Scored]
    classes: tuple[Label, ...]
    positive: int | None
    decision: Decision
    census: Census
    notices: tuple[Notice, ...] = ()
    rows: Literal["given", "training", "out-of-fold"] = "given"
    weights: WeightKind | None = None
    level: float = 0.95
    why_no_intervals: str | None = None
    shares: Floats | None = None  # those that the classes were weighted to, if any

    def __post_init__(self) -> None:
        check_choice("weights", self.weights, (None, "counts", "sampling"))

    def reweighted(self, shares: Floats) -> Evaluation:
        """As if the rows had come from a population in which the classes have these shares."""
        totals, reason = np.array(self.census.class_weights), self.why_no_intervals
        factors = shares * totals.sum() / np.where(totals > 0, totals, 1)
        if self.census.is_weighted and self.weights != "sampling":
            reason = reason or "the rows are weighted twice"
        scored = self.scored.map(partial(Scored.reweighted, factors=factors))
        return replace(
            self, scored=scored, weights="sampling", why_no_intervals=reason, shares=shares
        )

    @property
    def threshold(self) -> float | None:
        """The event's. None where the most probable of more than two classes is predicted."""
        if self.decision.cutoff is None and len(self.classes) == 2:
            return 0.5
        return self.decision.threshold

    @property
    def confusion(self) -> Floats:
        """True × predicted, in rows or else in weight."""
        return self._tally.confusion

    @property
    def log_loss(self) -> Estimate:
        return self._tally.log_loss.estimate(self.noise)

    @cached_property
    def accuracy(self) -> Estimate:
        tables = self.confusion, self._tally.variances
        hits = Cell(*(float(table.trace()) for table in tables))
        misses = Cell(*(float(table.sum() - table.trace()) for table in tables))
        return share(self.noise, hits, misses)

    @cached_property
    def auc(self) -> Estimate:
        """The event's, or if there is none the mean over the classes that occur."""
        return self._of_event(lambda view: view.discrimination.auc)

    @cached_property
    def metrics(self) -> dict[str, Estimate]:
        """By the keys of `TITLES`. Those of one class against the rest are as for `auc`."""
        return {name: self.metric(name) for name in TITLES}

    def metric(self, name: str) -> Estimate:
        match name:
            case "log_loss":
                return self.log_loss
            case "accuracy":
                return self.accuracy
            case "brier":
                worst = 1 if len(self.classes) == 2 else 2
                return self._tally.brier.estimate(self.noise, most=worst)
        return self._of_event(partial(ClassView.metric, name=name))

    def remarks(self) -> Iterator[str]:
        """What must be said under a table of `metrics`."""
        if self.shares is not None:
            yield "The classes are weighted to their true shares, here and in what follows."
        if len(self.classes) > 2:
            how = "means over the classes present"
            if self.event:
                how = f"for {self.event.label!r} against the rest"
            yield f"All but log loss, Brier score and accuracy are {how}."
        by_reason: dict[tuple[bool, str], list[str]] = {}
        for name, each in self.metrics.items():
            if each.reason:
                by_reason.setdefault((each.value is None, each.reason), []).append(TITLES[name])
        for (is_undefined, reason), titles in by_reason.items():
            lack = "Undefined" if is_undefined else "No interval"
            named = "" if reason == self.why_no_intervals else f": {', '.join(titles)}"
            yield f"{lack}, since {reason}{named}."

    @cached_property
    def views(self) -> tuple[ClassView, ...]:
        """Each class against the rest."""
        outcomes = Outcomes.of(self.confusion), Outcomes.of(self._tally.variances)
        sums = np.array(outcomes).T.tolist()  # classes × (tp, fp, fn, tn) × (weight, variance)

        def view(place: int) -> ClassView:
            log_odds = self.scored.map(partial(Scored.against_rest, place=place))
            cells = [Cell(*pair) for pair in sums[place]]
            return ClassView(self.classes[place], log_odds, cells, self.noise)

        return tuple(map(view, range(len(self.classes))))

    @property
    def event(self) -> ClassView | None:
        return None if self.positive is None else self.views[self.positive]

    @cached_property
    def likeliest(self) -> ClassView:
        """For more than two classes: the event is that a row's most probable class is its own."""
        return ClassView("", self.scored.map(Scored.of_likeliest), [Cell()] * 4, self.noise)

    @cached_property
    def noise(self) -> Noise:
        tally, reason = self._tally, self.why_no_intervals
        if tally.is_weighted and self.weights is None:
            reason = reason or "`weights` does not say if they are counts or sampling weights"
        noise = Noise.of(self.weights, tally.log_loss.weight / tally.n_rows, self.level)
        return replace(noise, why_unknown=reason)

    @cached_property
    def _tally(self) -> _Tally:
        choose = partial(self.decision.choose, event=self.positive)
        power = 2 if self.weights == "sampling" else 1
        tally = self.scored.fold(partial(_Tally.of, choose, len(self.classes), power))
        if not tally.n_rows:
            raise InputError(
                "There are no rows to evaluate: none has a label, a weight and the values that the "
                "model needs. Check the data."
            )
        return tally

    def _of_event(self, read: Callable[[ClassView], Estimate]) -> Estimate:
        if self.event:
            return read(self.event)
        estimates = [read(view) for view in self.views if view.weight]
        if undefined := [each for each in estimates if each.value is None]:
            return undefined[0]
        return Estimate(sum(each.value or 0 for each in estimates) / len(estimates))


def evaluate(
    model: Classifier,
    dataset: Dataset,
    *,
    weights: WeightKind | None = None,
    level: float = 0.95,
    rows: Literal["given", "training"] = "given",
) -> Evaluation:
    """Score labelled rows once. Weighted rows get intervals only if `weights` says their kind."""
    score, n_classes = partial(Scored.of, model, dataset.source.locate), len(model.schema.classes)
    parts = dataset.batches.map(lambda batch: (score(batch), Census.of(batch, n_classes))).keep()
    census = parts.fold(lambda part: part[1])
    return Evaluation(
        scored=parts.map(lambda part: part[0]),
        classes=model.schema.classes,
        positive=model.schema.positive,
        decision=model.decision,
        census=census,
        notices=dataset.source.notices + census.notices(),
        weights=weights,
        level=level,
        rows=rows,
        why_no_intervals="the model has seen these rows" if rows == "training" else None,
    )
