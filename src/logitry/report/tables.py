"""The page's tables. None grows without limit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from logitry.errors import counted
from logitry.metrics.uncertainty import Estimate
from logitry.models.classifier import Classifier
from logitry.models.gaussian import GaussianModel, LdaModel
from logitry.models.logistic import LogisticModel
from logitry.models.profiling import influence
from logitry.reductions.moments import Moments
from logitry.report.review import Review
from logitry.report.verdict import baseline_loss, percent
from logitry.selection.drift import Shift
from logitry.selection.evaluation import TITLES, ClassView, Evaluation
from logitry.tables.census import Census
from logitry.tables.schema import Schema
from logitry.text import Grid, number

_MOST_ROWS, _MOST_CLASSES, _CLASSES_ACROSS = 30, 100, 11
_BY_CLASS = ("auc", "average_precision", "ks", "precision", "recall", "f1")
_SHARES_FLAGGED = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
_GAUSSIAN_NAMES = {
    "lda": "Linear discriminant analysis",
    "qda": "Quadratic discriminant analysis",
    "naive-bayes": "Gaussian naive Bayes",
}
_MEANINGS = {
    "log_loss": "How surprising the labels are to the model. Lower is better.",
    "brier": "The probabilities' mean squared error. Lower is better.",
    "auc": "The chance that an event outscores another row.",
    "average_precision": "The mean precision, over the events' scores.",
    "ks": "The widest gap between the events' scores and the others'.",
    "accuracy": "The share of predictions that are right.",
    "precision": "The share of flagged rows that are events.",
    "recall": "The share of events that are flagged.",
    "specificity": "The share of other rows that are not flagged.",
    "f1": "The harmonic mean of precision and recall.",
}


def model_name(model: Classifier) -> str:
    if not isinstance(model, LogisticModel):
        return _GAUSSIAN_NAMES[model.kind]
    return f"{'Logistic' if model.schema.n_scores == 1 else 'Softmax'} regression"


def model_facts(model: Classifier) -> dict[str, str]:
    schema = model.schema
    facts = {"Inputs": counted(len(schema.columns), "column")}
    if len(schema.terms) != len(schema.columns):
        facts["Inputs"] += f", as {counted(len(schema.terms), 'term')}"
    facts["Classes"] = f"{len(schema.classes):,}"
    if schema.positive is not None:
        facts["Classes"] += f", and the event is {schema.classes[schema.positive]!r}"
    facts["Missing values"] = {"error": "refused", "impute": "imputed", "drop": "rows dropped"}[
        schema.missing
    ]
    if schema.formula:
        facts["Formula"] = schema.formula.text
    if schema.has_offset:
        facts["Offset"] = schema.offset or "given with the rows"
    facts |= _options(model)
    if model.decision.base_rates:
        facts["Base rates"] = _by_class(schema, model.decision.base_rates)
    return facts


def _options(model: Classifier) -> Iterator[tuple[str, str]]:
    if isinstance(model, LogisticModel):
        kind = {0.0: "ridge", 1.0: "lasso"}.get(model.l1_ratio, f"l1_ratio {model.l1_ratio:g}")
        prior = f"a weak prior on {counted(len(model.separating), 'separating term')}"
        penalty = prior if len(model.separating) else "none"
        penalty = f"alpha {model.alpha:.4g}, {kind}" if model.alpha else penalty
        yield "Penalty", "Firth's" if model.firth else penalty
        if model.class_factors is not None:
            yield "Class weights", _by_class(model.schema, model.class_factors.tolist())
    if isinstance(model, GaussianModel) and model.has_own_priors:
        yield "Priors", _by_class(model.schema, model.priors.tolist())
    if isinstance(model, LdaModel) and model.shrinkage:
        yield "Shrinkage", f"{model.shrinkage:.3g}"


def _by_class(schema: Schema, values: Sequence[float]) -> str:
    return ", ".join(f"{k} {value:.3g}" for k, value in zip(schema.classes, values, strict=True))


def _censuses(review: Review) -> dict[str, Census]:
    found = {"these rows": review.evaluation.census}
    if review.origin.kind != "training" and review.model.census.n_used:
        found["training"] = review.model.census
    return found


def row_counts(review: Review) -> Grid:
    classes = review.model.schema.classes
    shown = range(len(classes) if len(classes) <= _CLASSES_ACROSS else 0)

    def cells(census: Census) -> dict[str, tuple[object, str]]:
        lost = {
            "Dropped: no label": census.n_unlabelled,
            "Dropped: a missing value": census.n_incomplete,
        }
        lost["Dropped: zero weight"] = census.n_read - census.n_used - sum(lost.values())
        counts = {"Read": census.n_read, **lost, "Used": census.n_used}
        found: dict[str, tuple[object, str]] = {
            name: (count, percent(count / census.n_read) * (name != "Read"))
            for name, count in counts.items()
        }
        for k in shown:
            share = percent(census.class_weights[k] / census.weight)
            found[f"Class {classes[k]!r}"] = census.class_rows[k], share
        return found

    censuses = _censuses(review)
    columns = [cells(census) for census in censuses.values()]
    header = ["", *(heading for name in censuses for heading in (name, "share"))]
    rows = [[name, *(cell for column in columns for cell in column[name])] for name in columns[0]]
    return Grid(header, [row for row in rows if any(row[1::2]) or "zero weight" not in str(row[0])])


def gaps(review: Review) -> Iterator[str | Grid]:
    censuses = _censuses(review)
    if any(census.is_weighted for census in censuses.values()):
        totals = (f"{number(each.weight)} in {name}" for name, each in censuses.items())
        yield f"The weights add up to {' and '.join(totals)}. The classes' shares are of weight."
    names = [*dict.fromkeys(name for census in censuses.values() for name in census.imputed)]
    if not names:
        yield "No values were imputed."
        return
    names.sort(key=lambda name: -review.evaluation.census.imputed.get(name, 0))
    rows: list[list[object]] = [[name] for name in names[:_MOST_ROWS]]
    for census in censuses.values():
        for name, row in zip(names, rows, strict=False):
            count = census.imputed.get(name, 0)
            row += [count, percent(count / census.n_used)]
    yield Grid(["imputed in", *(each for name in censuses for each in (name, "share"))], rows)
    yield f"There are {len(names) - _MOST_ROWS:,} more such columns." * (len(names) > _MOST_ROWS)


def metrics(found: Evaluation) -> Grid:
    """Beside each is what a model would get that gave every row the classes' shares."""
    shares = found.confusion.sum(axis=1) / found.confusion.sum()
    rate = shares[found.positive] if found.event else shares[shares > 0].mean()
    naive = {
        "log_loss": baseline_loss(found),
        "brier": (1 - shares @ shares) / (2 if len(shares) == 2 else 1),
        "auc": 0.5,
        "average_precision": rate,
        "ks": 0.0,
        "accuracy": shares.max(),
    }
    has_intervals = any(each.lower is not None for each in found.metrics.values())
    header = ["metric", "meaning", "value", f"{100 * found.level:g}% interval", "no model"]
    rows = [
        [TITLES[name], _MEANINGS[name], _value(each), _interval(each), _fixed(naive.get(name))]
        for name, each in found.metrics.items()
    ]
    kept = [0, 1, 2, *[3] * has_intervals, 4]
    return Grid([header[at] for at in kept], [[row[at] for at in kept] for row in rows], left=2)


def by_class(found: Evaluation) -> Iterator[str | Grid]:
    pairs = [*zip(found.views, found.census.class_rows, strict=True)]
    if len(pairs) > _MOST_CLASSES:
        yield f"These are the {_MOST_CLASSES} of {len(pairs):,} classes with the lowest recall."
        pairs.sort(key=lambda pair: pair[0].metric("recall").value or 2 * (not pair[1]))
    rows = [
        [str(view.label), count, *(_value(view.metric(name)) for name in _BY_CLASS)]
        for view, count in pairs[:_MOST_CLASSES]
    ]
    header = ["class", "rows", *(TITLES[name] for name in _BY_CLASS)]
    if not found.noise.why_unknown:
        header.insert(3, f"{100 * found.level:g}% interval")
        for row, (view, _) in zip(rows, pairs, strict=False):
            row.insert(3, _interval(view.metric("auc")))
    yield Grid(header, rows)


def thresholds(event: ClassView) -> Grid:
    """Points of the curve itself, so each row is exact."""
    curve = event.curve
    flagged, precision = curve.flagged, curve.precision
    points = np.unique([1 + np.abs(flagged[1:] - share).argmin() for share in _SHARES_FLAGGED])
    rows = [
        [
            f"{curve.thresholds[at]:.4g}",
            *(percent(each[at]) for each in (flagged, precision, curve.recall)),
            percent(curve.false_positive_rate[at]),
            f"{precision[at] / precision[-1]:.2f}",
        ]
        for at in points
    ]
    header = ["threshold", "rows flagged", "precision", "recall", "false positive rate", "lift"]
    return Grid(header, rows)


def mistakes(found: Evaluation) -> Grid:
    table, classes = found.confusion, found.classes
    errors = table - np.diag(table.diagonal())
    worst = np.argsort(-errors, axis=None, kind="stable")[: min(10, np.count_nonzero(errors))]
    rows = [
        [
            str(classes[i]),
            str(classes[j]),
            f"{table[i, j]:,.6g}",
            percent(table[i, j] / table[i].sum()),
        ]
        for i, j in zip(*np.divmod(worst, len(table)), strict=True)
    ]
    return Grid(["true", "predicted", "count", "share of the true class"], rows, left=2)


def class_means(model: GaussianModel, moments: Moments) -> Iterator[str | Grid]:
    schema = model.schema
    terms = np.sort(np.argsort(-influence(model, moments.sd), kind="stable")[:_MOST_ROWS])
    classes = np.sort(np.argsort(-model.priors, kind="stable")[:_CLASSES_ACROSS])
    rows = [[schema.terms[at], *(number(x, 3) for x in model.means[classes, at])] for at in terms]
    yield Grid(["term", *(str(schema.classes[k]) for k in classes)], rows)
    if len(terms) < len(schema.terms):
        yield f"These are the {len(terms)} of {len(schema.terms):,} terms that differ most."
    if len(classes) < len(schema.classes):
        yield f"These are the {len(classes)} commonest of {len(schema.classes):,} classes."


def shifts(found: Sequence[Shift], schema: Schema) -> Grid:
    rows = [
        [
            *(each.column, each.size, each.name_of(each.widest, schema)),
            *(percent(each.before[each.widest]), percent(each.after[each.widest])),
            f"{each.psi:.3f}",
        ]
        for each in found
    ]
    return Grid(["column", "shift", "changed most", "training", "these rows", "PSI"], rows, left=3)


def _fixed(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.4f}" if value == 0 or 0.001 <= value < 1000 else number(value, 2)


def _value(estimate: Estimate) -> str:
    return _fixed(estimate.value) or "-"


def _interval(estimate: Estimate) -> str:
    return "" if estimate.lower is None else f"{_fixed(estimate.lower)} to {_fixed(estimate.upper)}"
