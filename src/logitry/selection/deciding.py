"""From what the user wants of the predictions to a model's decision."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from logitry.arrays import Floats
from logitry.errors import InputError, listing
from logitry.models.classifier import Classifier
from logitry.models.decision import Decision
from logitry.selection import thresholds
from logitry.selection.evaluation import Evaluation
from logitry.selection.folds import Folds
from logitry.selection.validation import Fitter, cross_validate
from logitry.tables.columns import Label
from logitry.tables.schema import Schema

_RULES = ("threshold", "cost", "precision", "recall")


@dataclass(frozen=True, slots=True, kw_only=True)
class Wanted:
    """At most one rule for the threshold, and perhaps the classes' true shares."""

    threshold: float | None = None
    cost: Mapping[str, float] | None = None  # of a false negative, "fn", and a false positive, "fp"
    precision: float | None = None
    recall: float | None = None
    base_rate: float | Mapping[Any, float] | None = None  # the event's, or every class's

    def __post_init__(self) -> None:
        if len(rules := [name for name in _RULES if getattr(self, name) is not None]) > 1:
            raise InputError(f"`{rules[0]}` and `{rules[1]}` each set the threshold. Give one.")
        _check_share("threshold", self.threshold)
        _check_share("precision", self.precision, may_be_one=True)
        _check_share("recall", self.recall, may_be_one=True)
        rates = self.base_rate
        for rate in rates.values() if isinstance(rates, Mapping) else [rates]:
            _check_share("base_rate", rate)
        if self.cost is not None and not (
            isinstance(self.cost, Mapping)
            and set(self.cost) == {"fn", "fp"}
            and all(isinstance(cost, Real) and 0 < cost < math.inf for cost in self.cost.values())
        ):
            raise InputError(
                f"`cost` cannot be {self.cost!r}. Give a positive number for fn, a missed event, "
                "and one for fp, a false alarm."
            )

    @property
    def rule(self) -> str | None:
        return next((name for name in _RULES if getattr(self, name) is not None), None)

    @property
    def uses_scores(self) -> bool:
        return self.rule in ("cost", "precision", "recall")

    def check(self, schema: Schema) -> None:
        """Quick, so call it before the fit."""
        needs_event = self.rule or ("base_rate" if isinstance(self.base_rate, Real) else None)
        if needs_event and schema.positive is None:
            raise InputError(
                f"`{needs_event}` is about the event, and with {len(schema.classes)} classes there "
                "is none by default. Name one with `positive`."
            )
        if isinstance(rates := self.base_rate, Mapping) and (
            sorted(map(schema.class_index.find, rates)) != [*range(len(schema.classes))]
            or abs(sum(rates.values()) - 1) > 1e-5
        ):
            raise InputError(
                f"`base_rate` must give a share to each of {listing(schema.classes)}, and they "
                f"must add up to 1, but it is {rates!r}."
            )


def decide(
    model: Classifier, wanted: Wanted, judge: Callable[[Classifier], Evaluation] | None = None
) -> tuple[Classifier, Evaluation | None]:
    """The model with its new decision, and how it does on the rows that `judge` scores.

    The threshold is chosen on those rows, so they must be ones that the scoring model never saw.
    """
    wanted.check(model.schema)
    model, scores = corrected(model, wanted.base_rate), None
    if judge:
        scores = judge(model)
        if wanted.base_rate is not None or (wanted.uses_scores and model.has_own_priors):
            scores = scores.reweighted(_true_shares(model))
    decision = model.decision
    if wanted.rule:
        cutoff, reason = _cutoff(model, wanted, scores)
        decision = replace(decision, cutoff=cutoff, reason=reason)
    return replace(model, decision=decision), scores and replace(scores, decision=decision)


def out_of_fold(fit: Fitter, folds: Folds, wanted: Wanted) -> Callable[[Classifier], Evaluation]:
    """A judge for `decide`, which refits the model in each fold."""
    return lambda _: cross_validate(
        lambda training: corrected(fit(training), wanted.base_rate), folds
    )


def corrected(model: Classifier, base_rate: float | Mapping[Label, float] | None) -> Classifier:
    """By Bayes' rule, new priors multiply each class's odds by its new share over its old one."""
    if base_rate is None:
        return replace(model, decision=Decision())
    schema = model.schema
    if isinstance(base_rate, Mapping):
        rates = np.array([base_rate[key] for key in sorted(base_rate, key=schema.class_index.find)])
    else:
        rates = _true_shares(replace(model, decision=Decision())).copy()
        rates[schema.positive] = 0
        rates *= (1 - base_rate) / rates.sum()
        rates[schema.positive] = base_rate
    shift = np.log(rates / model.assumed_shares)
    shift = np.diff(shift) if len(shift) == 2 else shift - shift.mean()
    decision = Decision(shift=tuple(shift.tolist()), base_rates=tuple(rates.tolist()))
    return replace(model, decision=decision)


def _true_shares(model: Classifier) -> Floats:
    """Those of the classes where the model will be used, as far as it has been told."""
    if model.decision.base_rates:
        return np.array(model.decision.base_rates)
    if model.has_own_priors:
        return model.assumed_shares
    return np.divide(model.census.class_weights, model.census.weight)


def _cutoff(model: Classifier, wanted: Wanted, scores: Evaluation | None) -> tuple[float, str]:
    if wanted.threshold is not None:
        return _logit(wanted.threshold), "as given"
    event = scores and scores.event
    if scores and event and not 0 < event.weight < scores.confusion.sum() * (1 - 1e-12):
        raise InputError(
            f"A threshold is chosen on rows that are {event.label!r} and rows that are not, but "
            "these are all of one kind. Give rows of both."
        )
    if wanted.cost is not None:
        fn, fp = float(wanted.cost["fn"]), float(wanted.cost["fp"])
        cutoff = bayes = math.log(fp / fn) + _bias(model)
        if scores and event:
            power = 1 if scores.weights == "counts" else 2
            cutoff = thresholds.for_costs(event.log_odds, fn, fp, bayes, power)
        how = "by Bayes' rule" if cutoff == bayes else "the cheapest on held-out rows"
        return cutoff, f"{how}, where a missed event costs {fn:g} and a false alarm {fp:g}"
    if not event:
        raise InputError(f"`{wanted.rule}` is measured on labelled rows. Give X and y.")
    choose = thresholds.for_precision if wanted.precision else thresholds.for_recall
    share = wanted.precision or wanted.recall or 0.0
    return choose(event.log_odds, share), f"for a {wanted.rule} of {share:g} on held-out rows"


def _bias(model: Classifier) -> float:
    """What class weights have added to the event's log-odds."""
    if model.decision.base_rates:
        return 0.0
    event = model.schema.positive
    return round(_logit(model.assumed_shares[event]) - _logit(_true_shares(model)[event]), 12)


def _logit(probability: Any) -> float:
    return math.log(probability) - math.log1p(-probability)


def _check_share(name: str, value: object, *, may_be_one: bool = False) -> None:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if value is not None and not (is_number and (0 < value < 1 or (may_be_one and value == 1))):  # type: ignore[operator]
        raise InputError(f"`{name}` cannot be {value!r}. Give a share between 0 and 1, as in 0.2.")
