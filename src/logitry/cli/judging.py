"""What the command line says of how well a model does."""

from logitry.cli.flags import respelt
from logitry.cli.output import Section
from logitry.errors import counted
from logitry.metrics.uncertainty import Estimate
from logitry.models.classifier import Classifier
from logitry.selection.evaluation import TITLES, Evaluation
from logitry.text import Grid, number

_BY_CLASS = ("auc", "precision", "recall", "f1")
_CLASSES_IN_A_MATRIX = 30


def metrics(evaluation: Evaluation, where: str) -> list[Section]:
    """`where` completes "Metrics ...", as in "on the training rows"."""
    return [_overall(evaluation, where), _by_class(evaluation), _confusion(evaluation)]


def _overall(evaluation: Evaluation, where: str) -> Section:
    found = evaluation.metrics
    facts = {
        "metrics_on": evaluation.rows,
        "metrics": {name: each.value for name, each in found.items()},
        "intervals": {n: [e.lower, e.upper] for n, e in found.items() if e.lower is not None},
        "undefined": {name: each.reason for name, each in found.items() if each.value is None},
    }
    rows = [[TITLES[name], _value(each), _interval(each)] for name, each in found.items()]
    level = f"{evaluation.level * 100:g}% interval" if facts["intervals"] else ""
    table = Grid(["metric", "value", level], rows)
    return Section(facts, [f"Metrics {where}:", table, *map(respelt, evaluation.remarks())])


def _by_class(evaluation: Evaluation) -> Section:
    if len(evaluation.classes) == 2:
        return Section({}, [])
    views, counts = evaluation.views, evaluation.census.class_rows
    found = {str(view.label): {name: view.metric(name) for name in _BY_CLASS} for view in views}
    facts = {
        label: {name: each.value for name, each in own.items()} for label, own in found.items()
    }
    rows = [
        [label, count, *map(_value, own.values())]
        for count, (label, own) in zip(counts, found.items(), strict=True)
    ]
    return Section(
        {"by_class": facts}, [Grid(["class", "rows", *map(TITLES.__getitem__, _BY_CLASS)], rows)]
    )


def _confusion(evaluation: Evaluation) -> Section:
    labels, table = [str(label) for label in evaluation.classes], evaluation.confusion
    facts = {"threshold": evaluation.threshold, "confusion": table}
    if len(labels) > _CLASSES_IN_A_MATRIX:
        return Section(facts, [f"--json has the confusion matrix of the {len(labels):,} classes."])
    title = "Confusion matrix"
    if evaluation.event and evaluation.threshold is not None:
        title += f", at a threshold of {evaluation.threshold:.4g} for {evaluation.event.label!r}"
    cells = table.astype(int) if (table % 1 == 0).all() else table
    rows = [[label, *row] for label, row in zip(labels, cells.tolist(), strict=True)]
    return Section(facts, [f"{title}:", Grid(["true \\ predicted", *labels], rows)])


def decision(model: Classifier) -> Section:
    classes, event, chosen = model.schema.classes, model.schema.positive, model.decision
    rates = dict(zip(classes, chosen.base_rates, strict=False))
    facts = {"threshold": chosen.threshold, "reason": chosen.reason, "base_rates": rates}
    lines = []
    if rates:
        shares = ", ".join(f"{label} {rate:.4g}" for label, rate in rates.items())
        lines.append(f"Probabilities are corrected to the base rates {shares}.")
    if chosen.threshold is not None and event is not None:
        lines.append(
            f"{classes[event]!r} is predicted from a probability of {chosen.threshold:.4g} up: "
            f"{chosen.reason}."
        )
    return Section({"decision": facts} if lines else {}, lines)


def rows_scored(evaluation: Evaluation) -> Section:
    census, event = evaluation.census, evaluation.event
    facts = {
        "rows": census.n_used,
        "rows_read": census.n_read,
        "classes": evaluation.classes,
        "class_rows": census.class_rows,
        "positive": event and event.label,
        "notices": [notice.message for notice in evaluation.notices],
    }
    sizes = zip(evaluation.classes, census.class_rows, strict=True)
    line = (
        f"Scored {census.n_used:,} of {counted(census.n_read, 'row')}: "
        + ", ".join(f"{label} ({rows:,})" for label, rows in sizes)
        + (f". The event is {event.label!r}." if event else ".")
    )
    return Section(facts, [line])


def _value(estimate: Estimate) -> str:
    return "-" if estimate.value is None else number(estimate.value)


def _interval(estimate: Estimate) -> str:
    if estimate.lower is None or estimate.upper is None:
        return ""
    return f"{number(estimate.lower)} to {number(estimate.upper)}"
