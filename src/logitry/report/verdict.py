"""What a review comes to, in plain words. docs/report.md states each rule."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from logitry.errors import counted, listing
from logitry.metrics.uncertainty import Estimate
from logitry.report.reliability import Reliability
from logitry.report.review import Review
from logitry.selection.evaluation import TITLES, Evaluation
from logitry.tables.columns import Label
from logitry.text import number

Status: TypeAlias = Literal["pass", "note", "caution", "fail"]

_FEW_ROWS = 30
_FEW_CAUGHT = 0.1
_TOO_GOOD = 0.9999
_GRADES = ((0.9, "very well"), (0.8, "well"), (0.7, "fairly well"), (0.6, "weakly"), (0, "barely"))


class Finding(NamedTuple):
    topic: str
    status: Status
    text: str


@dataclass(frozen=True, slots=True)
class Verdict:
    status: Status
    headline: str
    findings: tuple[Finding, ...]

    @classmethod
    def of(cls, review: Review) -> Verdict:
        checks = (_rows, _ranking, _probabilities, _predictions, _drift, _fit)
        findings = tuple(finding for check in checks for finding in check(review))
        if not review.is_held_out:  # nothing can be passed on rows that the model has seen
            findings = tuple(
                each._replace(status="note") if each.status == "pass" else each for each in findings
            )
        failed, doubted = (
            [*dict.fromkeys(each.topic.lower() for each in findings if each.status == status)]
            for status in ("fail", "caution")
        )
        if review.evaluation.auc.value is None:
            return cls(
                "caution", "Not validated: these rows lack the classes to compare.", findings
            )
        if failed:
            headline = f"Do not rely on this model as it stands: see {_joined(failed)}."
            return cls("fail", headline, findings)
        if not review.is_held_out:
            verb = "are" if review.origin.kind == "training" else "may be"
            return cls("caution", f"Not yet validated: these {verb} the training rows.", findings)
        if doubted:
            headline = f"The model works on these rows, with cautions on {_joined(doubted)}."
            return cls("caution", headline, findings)
        return cls("pass", "The model holds up on these rows.", findings)


def baseline_loss(found: Evaluation) -> float:
    """The log loss of giving every row the classes' shares among these rows."""
    totals = found.confusion.sum(axis=1)
    shares = totals[totals > 0] / totals.sum()
    return float(-shares @ np.log(shares)) + 0.0


def percent(share: float) -> str:
    """With enough digits to tell it from none and from all."""
    nearest = min(abs(share), abs(1 - share))
    return f"{share:.{int(-np.log10(nearest)) if 1e-9 < nearest < 0.01 else 1}%}"


def _rows(review: Review) -> Iterator[Finding]:
    found, (kind, difference) = review.evaluation, review.origin
    census = found.census
    rows = counted(census.n_used, "row")
    if kind == "training":
        text = (
            f"These {rows} are the training rows, so every metric flatters the model, and none has "
            "an interval. Make the report again on rows that it has never seen."
        )
    elif kind == "alike":
        text = (
            f"These {rows} match the training rows, except that {difference}. They are treated as "
            "rows that the model has seen."
        )
    elif review.model.census.n_used:
        fitted = review.model.census.n_used
        why = f": {difference}" if fitted == census.n_used else f", which had {fitted:,}"
        text = (
            f"These {rows} are not the training set{why}. A model keeps no rows, so it cannot tell "
            "if the two sets share some. The findings hold only if they share none."
        )
    else:
        text = f"The model was built from known distributions, and has not seen these {rows}."
    yield Finding("Rows", "note" if kind == "other" else "caution", text)

    if found.shares is not None:
        text = (
            "The classes are mixed as in the training sample, not as in the model's base rates. "
            "So the rows are weighted to those, which they cannot confirm."
        )
        yield Finding("Base rates", "note", text)
    if kind != "other" and (tuning := getattr(review.model, "tuning", None)):
        score, error = (each[tuning.row, tuning.chosen] for each in (tuning.scores, tuning.errors))
        text = (
            f"{TITLES[tuning.scoring]} was {number(score, 3)} (SE {number(error, 2)}) when the "
            "penalty was chosen. That is the better guide, though the choice flatters it a little."
        )
        yield Finding("Out of fold", "note", text)
    sizes = census.class_weights if found.weights == "counts" else census.class_rows
    if few := [label for label, n in zip(found.classes, sizes, strict=True) if n < _FEW_ROWS]:
        text = f"There are under {_FEW_ROWS} rows of {listing(few, 5)}, so the figures are rough."
        yield Finding("Sample size", "caution", text)
    lost = census.n_unlabelled + census.n_incomplete
    if lost > 0.05 * census.n_read:
        text = f"{percent(lost / census.n_read)} of the rows were dropped, for a gap."
        yield Finding("Missing values", "caution", text)


def _ranking(review: Review) -> Iterator[Finding]:
    found = review.evaluation
    auc, event = found.auc, found.event
    if auc.value is None:
        yield Finding("Ranking", "caution", f"It cannot be measured, since {auc.reason}.")
        return
    what = f"{_named(event.label)} from the rest" if event else "each class from the rest"
    figure = f"{'AUC' if event else 'mean AUC'} {_with_interval(auc, found)}"
    if (auc.value if auc.lower is None else auc.lower) <= 0.5:
        text = f"The scores are not shown to tell {what} any better than chance: {figure}."
        yield Finding("Ranking", "fail", text)
    elif auc.value >= _TOO_GOOD:
        text = (
            f"The scores tell {what} perfectly: {figure}. Check that no column gives the label "
            "away" + ("." if review.is_held_out else ", and that the model has not just memorised.")
        )
        yield Finding("Ranking", "caution", text)
    else:
        grade = next(grade for least, grade in _GRADES if auc.value >= least)
        status: Status = "pass" if auc.value >= 0.6 else "caution"
        yield Finding("Ranking", status, f"The scores tell {what} {grade}: {figure}.")


def _probabilities(review: Review) -> Iterator[Finding]:
    found, model = review.evaluation, review.model
    loss, baseline = found.log_loss.value or 0.0, baseline_loss(found)
    if baseline > 0:
        against = f"log loss {number(loss, 3)}, against {number(baseline, 3)}"
        if loss >= baseline:
            text = f"They are no better than giving every row the classes' shares: {against}."
            yield Finding("Probabilities", "fail", text)
        else:
            text = f"They beat giving every row the classes' shares: {against}."
            yield Finding("Probabilities", "pass", text)

    reliability = Reliability.of(found)
    predicted, observed = percent(reliability.predicted), percent(reliability.observed)
    text = f"The likeliest class gets {predicted} on average, and is right {observed} of the time."
    if found.event:
        text = f"The model expects {predicted} of the rows to be {_named(found.event.label)}"
        text += f", and {observed} are."
    text += f" Bin by bin, it is off by {number(100 * reliability.gap, 2)} points on average"
    if not reliability.is_large:
        yield Finding("Calibration", "pass", f"{text}.")
    elif not reliability.is_significant:
        yield Finding("Calibration", "note", f"{text}, which chance could explain on so few rows.")
    else:
        cause = ""
        if found.shares is None and (model.decision.base_rates or model.has_own_priors):
            cause = " The model was given its base rates: do these rows have the same?"
        elif getattr(model, "class_factors", None) is not None and not model.decision.base_rates:
            cause = " Class weights distort probabilities, and `base_rate` corrects them."
        yield Finding("Calibration", "caution", f"{text}, which is too much to trust.{cause}")


def _predictions(review: Review) -> Iterator[Finding]:
    found = review.evaluation
    table, event = found.confusion, found.event
    if event is None or found.threshold is None:
        accuracy, commonest = found.accuracy.value or 0.0, table.sum(axis=1).max() / table.sum()
        text = (
            f"The likeliest class is right for {percent(accuracy)} of the rows, against "
            f"{percent(commonest)} for always naming the commonest."
        )
        yield Finding("Predictions", "note" if accuracy > commonest else "caution", text)
        return
    recall, precision = (event.metric(name).value for name in ("recall", "precision"))
    start = f"At a threshold of {found.threshold:.3g}"
    if precision is None:
        text = (
            f"{start}, no row is predicted to be {_named(event.label)}. Choose a lower threshold."
        )
        yield Finding("Predictions", "caution", text)
    elif recall is not None:
        text = (
            f"{start}, it catches {percent(recall)} of the {_named(event.label)} rows, and "
            f"{percent(precision)} of the rows that it flags are {_named(event.label)}."
        )
        if recall < _FEW_CAUGHT and review.model.decision.cutoff is None:
            yield Finding("Predictions", "caution", f"{text} Choose a lower threshold.")
        else:
            yield Finding("Predictions", "note", text)


def _drift(review: Review) -> Iterator[Finding]:
    if (drift := review.drift) is None:
        return
    count = len(drift.shifts)
    unknown = f" {drift.n_unknown:,} more could not be checked." if drift.n_unknown else ""
    if moved := [shift.column for shift in drift.shifts if shift.is_real]:
        text = f"{len(moved):,} of {counted(count, 'column')} moved since training: "
        text += f"{listing(moved, 5)}. The largest PSI is {drift.shifts[0].psi:.2f}.{unknown}"
        yield Finding("Drift", "caution", text)
    elif not count:
        yield Finding("Drift", "note", "It is unknown: the model holds no summary of its columns.")
    elif drift.shifts[0].size == "small":
        text = f"No column of the {count:,} checked has moved: the largest PSI is "
        text += f"{drift.shifts[0].psi:.3f}.{unknown}"
        yield Finding("Drift", "note" if unknown else "pass", text)
    else:
        text = f"No column of the {count:,} checked has moved more than chance could explain."
        yield Finding("Drift", "note", text + unknown)
    census = review.evaluation.census
    if census.unseen:
        share = max(census.unseen.values()) / census.n_used
        text = f"{listing([*census.unseen], 5)} had levels that the fit never saw, in up to "
        yield Finding(
            "New levels",
            "caution" if share > 0.01 else "note",
            f"{text}{percent(share)} of the rows.",
        )


def _fit(review: Review) -> Iterator[Finding]:
    kinds = [notice.kind for notice in review.model.notices]
    if "convergence" in kinds:
        yield Finding("The fit", "fail", "The solver stopped short of the optimum.")
    if "separation" in kinds:
        text = "Some terms separate the training classes, so a weak prior sets their size."
        yield Finding("The fit", "caution", text)
    if count := kinds.count("data"):
        text = f"It gave {counted(count, 'warning')} about the data, listed under Warnings."
        yield Finding("The fit", "caution", text)
    if review.unmet:
        text = f"Unlike what the model assumes, {_joined(review.unmet)}."
        yield Finding("Assumptions", "caution", f"{text} Compare it with logistic regression.")


def _with_interval(estimate: Estimate, found: Evaluation) -> str:
    if estimate.lower is None:
        return f"{estimate.value:.3f}"
    interval = f"{100 * found.level:g}% interval {estimate.lower:.3f} to {estimate.upper:.3f}"
    return f"{estimate.value:.3f} ({interval})"


def _named(label: Label) -> str:
    return repr(label) if isinstance(label, str) else f"class {label}"


def _joined(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
