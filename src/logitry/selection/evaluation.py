"""How well a model does on some rows. Each figure is computed when it is first asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np

from logitry.arrays import Floats, Ints, to_host
from logitry.blocks.batch import Batch
from logitry.errors import InputError, Notice, check_choice
from logitry.metrics.calibration import Bins
from logitry.metrics.confusion import F1, PRECISION, RECALL, Outcomes, Rate, cross_table
from logitry.metrics.discrimination import Curve, Discrimination, quantile_edges
from logitry.metrics.of_probabilities import squared_errors
from logitry.metrics.ranking import Ranking, Scores
from logitry.metrics.uncertainty import Estimate, Mean, Noise, Undefined, WeightKind
from logitry.models.classifier import Classifier
from logitry.models.decision import Decision, sigmoid
from logitry.models.scoring import checked_logits
from logitry.reductions.likelihood import log_probabilities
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
HISTOGRAM_EDGES = np.linspace(0, 1, 41)
_CURVE_RESOLUTION = 200
_CALIBRATION_BINS = 10


@dataclass(frozen=True, slots=True, eq=False)
class Scored:
    """Rows that have weight. With more than two classes, the logits are log-probabilities."""

    labels: Ints
    logits: Floats
    weights: Floats | None

    @classmethod
    def of(cls, model: Classifier, locate: Callable[[int], str], batch: Batch) -> Scored:
        labels, logits = to_host(batch.labels), to_host(checked_logits(model, locate, batch))
        weights = None if batch.given_weights is None else to_host(batch.given_weights)
        if weights is not None:
            if len(used := weights.nonzero()[0]) < len(weights):
                labels, logits, weights = labels[used], logits.take(used, axis=1), weights[used]
            weights = None if (weights == 1).all() else weights
        return cls(labels, logits if len(logits) == 1 else log_probabilities(logits), weights)

    def reweighted(self, factors: Floats) -> Scored:
        weights = factors[self.labels]
        return replace(self, weights=weights if self.weights is None else weights * self.weights)

    def against_rest(self, place: int) -> Scores:
        """One class's log-odds."""
        if len(self.logits) == 1:
            log_odds = self.logits[0] if place else -self.logits[0]
        else:
            with np.errstate(divide="ignore"):
                log_odds = self.logits[place] - np.log(-np.expm1(self.logits[place]))
        return Scores(log_odds, self.labels == place, self.weights)

    def of_likeliest(self) -> Scores:
        top = self.logits.max(axis=0)
        with np.errstate(divide="ignore"):
            log_odds = top - np.log(-np.expm1(top))
        return Scores(log_odds, self.labels == self.logits.argmax(axis=0), self.weights)

    def losses(self) -> tuple[Floats, Floats]:
        """Each row's log loss and squared error."""
        if len(self.logits) == 1:
            against = (1 - 2 * self.labels) * self.logits[0]
            losses = np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))
            return losses, np.expm1(-losses) ** 2
        own = self.logits[self.labels, np.arange(len(self.labels))]
        return -own, squared_errors(self.labels, np.exp(self.logits).T)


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
        hits, variance = float(self.confusion.trace()), float(self._tally.variances.trace())
        totals = float(self.confusion.sum()), float(self._tally.variances.sum())
        return _share(self.noise, (hits, variance), (totals[0] - hits, totals[1] - variance))

    @cached_property
    def auc(self) -> Estimate:
        """The event's, or if there is none the mean over the classes that occur."""
        return self._of_event(lambda view: view.discrimination.auc)

    @cached_property
    def metrics(self) -> dict[str, Estimate]:
        """By the keys of `TITLES`. Those of one class against the rest are as for `auc`."""
        return {name: self.metric(name) for name in TITLES}

    def metric(self, name: str) -> Estimate:
        if name == "brier":
            return self._tally.brier.estimate(self.noise, 1 if len(self.classes) == 2 else 2)
        if name in ("log_loss", "accuracy"):
            return self.log_loss if name == "log_loss" else self.accuracy
        return self._of_event(partial(ClassView.metric, name=name))

    def remarks(self) -> Iterator[str]:
        """What must be said under a table of `metrics`."""
        if self.shares is not None:
            yield "The classes are weighted to their true shares, here and in what follows."
        if len(self.classes) > 2:
            how = self.event and f"for {self.event.label!r} against the rest"
            how = how or "means over the classes present"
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
        cells = np.array(outcomes).T  # classes × (tp, fp, fn, tn) × (weight, variance)
        return tuple(
            ClassView(
                label, self.scored.map(partial(Scored.against_rest, place=k)), own, self.noise
            )
            for k, (label, own) in enumerate(zip(self.classes, cells, strict=True))
        )

    @property
    def event(self) -> ClassView | None:
        return None if self.positive is None else self.views[self.positive]

    @cached_property
    def likeliest(self) -> ClassView:
        """For more than two classes: the event is that a row's most probable class is its own."""
        return ClassView("", self.scored.map(Scored.of_likeliest), np.zeros((4, 2)), self.noise)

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


@dataclass(frozen=True, eq=False)
class ClassView:
    """One class as the event, and all the others together."""

    label: Label
    log_odds: Table[Scores]
    _cells: Floats
    _noise: Noise

    @property
    def weight(self) -> float:
        return float(self._cells[0, 0] + self._cells[2, 0])

    def metric(self, name: str) -> Estimate:
        """Any of `TITLES` but the log loss, the Brier score and the accuracy."""
        if name in Discrimination._fields:
            found: Estimate = getattr(self.discrimination, name)
            return found
        if name == "specificity":
            _, fp, _, tn = self._cells
            return _share(self._noise, tn, fp, f"every row is {self.label!r}")
        return self._rate({"precision": PRECISION, "recall": RECALL, "f1": F1}[name])

    @cached_property
    def discrimination(self) -> Discrimination:
        try:
            return Discrimination.of(Ranking(self.log_odds), self._noise)
        except Undefined:
            reason = f"{'every' if self.weight else 'no'} row is {self.label!r}"
            return Discrimination(*[Estimate(None, reason=reason)] * 3)

    @property
    def curve(self) -> Curve:
        """The ROC, precision-recall and gains curves, thinned. Thresholds are probabilities."""
        return self._ranked[0]

    @cached_property
    def calibration(self) -> Bins:
        """Up to ten bins of equal weight, so that rare events get their share of them."""
        edges = self._ranked[1]
        return self.log_odds.fold(
            lambda part: Bins.of(part, edges, sigmoid(part.values))
        ).occupied()

    @cached_property
    def histogram(self) -> Bins:
        """The events and the others by their probability, between `HISTOGRAM_EDGES`."""

        def count(part: Scores) -> Bins:
            values = sigmoid(part.values)
            return Bins.of(part._replace(values=values), HISTOGRAM_EDGES[1:-1], values)

        return self.log_odds.fold(count)

    @cached_property
    def _ranked(self) -> tuple[Curve, Floats]:
        """A ranking is as large as the rows, so it is read at once and not kept."""
        ranking = Ranking(self.log_odds)
        curve = Curve.thinned(ranking, _CURVE_RESOLUTION)
        edges = quantile_edges(ranking, _CALIBRATION_BINS)
        return replace(curve, thresholds=sigmoid(curve.thresholds)), edges

    def _rate(self, rate: Rate) -> Estimate:
        tp, fp, fn, _ = self._cells
        misses = bool(rate.fp_share) * fp + bool(rate.fn_share) * fn
        share = _share(self._noise, tp, misses, rate.undefined.format(repr(self.label)))
        if rate is not F1:
            return share
        # F1 rises with tp / (tp + fp + fn), which is a plain share and so has an interval.
        shares = share.value, share.lower, share.upper
        value, lower, upper = (each and 2 * each / (1 + each) for each in shares)
        return Estimate(value, lower, upper, share.reason)


def _share(noise: Noise, hits: Any, misses: Any, undefined: str = "") -> Estimate:
    """Each side is its weight, and then its sum of `Noise.power` of the weights."""
    if not (weight := float(hits[0] + misses[0])):
        return Estimate(None, reason=undefined)
    return noise.wilson(float(hits[0]) / weight, weight, float(hits[1]), float(misses[1]))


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
