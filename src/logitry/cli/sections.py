"""What the command line says of a fitted model, one section to a function."""

import sys
from collections.abc import Sequence

import numpy as np

from logitry.arrays import Floats
from logitry.cli.output import Grid, Section
from logitry.errors import counted
from logitry.inference.comparisons import Comparisons, coefficient_names
from logitry.models.classifier import Classifier
from logitry.models.gaussian import GaussianModel

TERMS_ON_A_TERMINAL = 100


def rows_read(model: Classifier) -> Section:
    schema, census = model.schema, model.census
    event = None if schema.positive is None else schema.classes[schema.positive]
    facts = {
        "model": model.kind,
        "target": schema.target,
        "rows": census.n_used,
        "rows_read": census.n_read,
        "rows_unlabelled": census.n_unlabelled,
        "rows_incomplete": census.n_incomplete,
        "imputed": census.imputed,
        "features": schema.columns,
        "classes": schema.classes,
        "class_rows": census.class_rows,
        "positive": event,
        "aliased": [schema.terms[term] for term in model.aliased],
        "notices": [notice.message for notice in model.notices],
    }
    sizes = zip(schema.classes, census.class_rows, strict=True)
    lines = [
        f"Fitted {model.kind} on {census.n_used:,} of {counted(census.n_read, 'row')}, with "
        f"{counted(len(schema.columns), 'feature')}.",
        f"The target {schema.target!r} has {len(schema.classes)} classes: "
        + ", ".join(f"{label} ({rows:,})" for label, rows in sizes)
        + ("." if event is None else f". The event is {event!r}."),
    ]
    return Section(facts, lines)


def coefficients(model: Classifier) -> Section:
    """In the columns' own units. With two classes, they are for the event's log-odds."""
    schema, coef = model.schema, model.linear_form()
    if coef is None:
        return class_means(model) if isinstance(model, GaussianModel) else Section({}, [])
    terms, comparisons = coefficient_names(schema), Comparisons.of(schema)
    if len(coef) == 1:
        coef = comparisons.weights @ coef + 0.0
        ratios = _odds_ratios(coef)
        header = ["coefficient", "odds ratio"]
        facts = {"coef": _by_term(terms, coef[0]), "odds_ratio": _by_term(terms, ratios[0])}
    else:
        contrasts, ratios = comparisons.names, _odds_ratios(comparisons.weights @ coef)
        header = [*map(str, schema.classes), *(f"odds ratio {name}" for name in contrasts)]
        facts = {
            "coef": {str(k): _by_term(terms, c) for k, c in zip(schema.classes, coef, strict=True)},
            "odds_ratio": {k: _by_term(terms, r) for k, r in zip(contrasts, ratios, strict=True)},
        }
    used = [0, *np.flatnonzero(coef[:, 1:].any(axis=0)) + 1]
    cells = np.vstack([coef, ratios])[:, used]
    parts = _term_table(["term", *header], [terms[at] for at in used], cells)
    if zeros := len(terms) - len(used):
        parts.append(f"Not shown: {counted(zeros, 'term')} with coefficient 0.")
    if levels := [f"{name} = {each.levels[0]}" for name, each in schema.categories.items()]:
        parts.append(f"Reference levels: {', '.join(levels)}.")
    return Section(facts, parts)


def class_means(model: GaussianModel) -> Section:
    classes, terms = [str(label) for label in model.schema.classes], model.schema.terms
    means = {k: _by_term(terms, row) for k, row in zip(classes, model.means, strict=True)}
    facts = {"priors": _by_term(classes, model.priors), "means": means}
    header = ["term", *(f"mean in {label}" for label in classes)]
    return Section(facts, _term_table(header, terms, model.means))


def _term_table(header: list[str], terms: Sequence[str], columns: Floats) -> list[str | Grid]:
    shown = terms[:TERMS_ON_A_TERMINAL] if sys.stdout.isatty() else terms
    grid = Grid(header, ([term, *columns[:, at].tolist()] for at, term in enumerate(shown)))
    if len(shown) == len(terms):
        return [grid]
    return [grid, f"... and {len(terms) - len(shown):,} more, which a pipe or --json shows."]


def _odds_ratios(coef: Floats) -> Floats:
    with np.errstate(over="ignore"):
        ratios = np.exp(coef)
    ratios[:, 0] = np.nan  # an intercept gives odds, and no ratio
    return ratios


def _by_term(terms: Sequence[str], values: Floats) -> dict[str, object]:
    return dict(zip(terms, values.tolist(), strict=True))
