"""A fitted model as one query in standard SQL, which gives the model's own probabilities."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from logitry import __version__
from logitry.errors import InputError, listing
from logitry.formats.sql.columns import read_number
from logitry.formats.sql.logits import scores
from logitry.formats.sql.query import Query, every, is_finite, literal, number, total
from logitry.formats.sql.variables import Variables
from logitry.models.classifier import Classifier


def to_sql(model: Classifier, table: str = "input", keep: Sequence[str] = ()) -> str:
    """Selects the columns in `keep`, then `prediction` and `p_<class>` for each class."""
    schema, query = model.schema, Query()
    keep = [keep] if isinstance(keep, str) else list(keep)
    results = ["prediction", *(f"p_{label}" for label in schema.classes)]
    offsets = [schema.offset or "offset"] * schema.has_offset
    _refuse_alike([*schema.columns, *offsets], "The model's columns", "Rename one, and fit again.")
    _refuse_alike([*keep, *results], "The query's results", "Rename a class, or change `keep`.")
    if offsets and schema.n_scores > 1:
        raise InputError(
            "A model with an offset for each class cannot be exported as SQL. Fit it without one."
        )
    kept = [query.read(query.source(name), name) for name in keep]
    variables = Variables(query, schema, _needed(model))
    sums = scores(model, variables)
    extras = [read_number(query, name) for name in offsets]
    is_scored = query.let(
        f"CASE WHEN {every(map(is_finite, variables.checked + extras))} THEN 1 END"
    )
    if schema.negates_offset:
        extras = [f"(-{each})" for each in extras]
    shifts = [[number(shift)] for shift in model.decision.shift] or [[]] * len(sums)
    logits = [
        query.let(f"CASE WHEN {is_scored} = 1 THEN {total([*parts, *shift, *extras])} END", "logit")
        for parts, shift in zip(sums, shifts, strict=True)
    ]
    choices, probabilities = (_sigmoid if len(logits) == 1 else _softmax)(query, model, logits)
    labels = (f"WHEN {test} THEN {literal(schema.classes[place])}" for test, place in choices)
    values = [*kept, f"CASE {' '.join(labels)} END", *probabilities]
    header = f"-- A {model.kind} model from logitry {__version__}. Rows it cannot score get NULL.\n"
    return header + query.select(dict(zip([*keep, *results], values, strict=True)), table)


def _needed(model: Classifier) -> set[str]:
    """The variables that can change a result. A lasso may leave the table few to hold."""
    schema, coef = model.schema, model.linear_form()
    if coef is None or not coef[:, 1:].any() or schema.missing == "drop":
        return set(schema.design.variables)
    used = (product for product, span in schema.product_spans.items() if coef[:, 1:][:, span].any())
    return {name for product in used for name in product.variables}


def _refuse_alike(names: Sequence[str], what: str, remedy: str) -> None:
    counts = Counter(name.encode(errors="replace").lower() for name in names)
    if alike := [name for name in names if counts[name.encode(errors="replace").lower()] > 1]:
        raise InputError(f"{what} {listing(alike)} would be one name in SQL. {remedy}")


# Tests in order, each with the place of the class that it predicts; and the probabilities.
_Results = tuple[list[tuple[str, int]], list[str]]


def _sigmoid(query: Query, model: Classifier, logits: list[str]) -> _Results:
    z = query.let(f"CASE WHEN {is_finite(logits[0])} THEN {logits[0]} END")
    cutoff, event = model.decision.cutoff, model.schema.positive
    if cutoff is None or event is None:
        choices = [(f"{z} > 0", 1), (f"{z} <= 0", 0)]
    else:
        log_odds = z if event else f"-{z}"
        choices = [(f"{log_odds} >= {number(cutoff)}", event), (f"{z} IS NOT NULL", 1 - event)]
    odds = query.let(_odds(f"-ABS({z})"), "the odds of the less probable class")
    return choices, [f"CASE WHEN {z} {s} 0 THEN 1 ELSE {odds} END / (1 + {odds})" for s in "<>"]


def _softmax(query: Query, model: Classifier, logits: list[str]) -> _Results:
    are_finite = every(map(is_finite, logits))
    top = query.let(f"CASE WHEN {are_finite} THEN {_greatest(query, logits)} END", "top logit")
    odds = [query.let(_odds(f"{z} - {top}")) for z in logits]
    whole = query.let(total(odds))
    choices = [(f"{z} = {top}", place) for place, z in enumerate(logits)]
    cutoff, event = model.decision.cutoff, model.schema.positive
    if cutoff is not None and event is not None:
        others = {place: z for place, z in enumerate(logits) if place != event}
        rival = query.let(f"{_greatest(query, list(others.values()))} + 0 * {top}")
        rest = total(_odds(f"{z} - {rival}") for z in others.values())
        choices = [(f"{logits[event]} - {rival} - LN({rest}) >= {number(cutoff)}", event)]
        choices += [(f"{z} = {rival}", place) for place, z in others.items()]
    return choices, [f"{each} / {whole}" for each in odds]


def _odds(logit: str) -> str:
    """Of a logit that is not positive. Some databases fail where exp underflows."""
    return f"CASE WHEN {logit} < -700 THEN 0e0 ELSE EXP({logit}) END"


def _greatest(query: Query, values: list[str]) -> str:
    """Not every database has GREATEST."""
    if len(values) > 6:
        size = -(-len(values) // 6)
        groups = (values[start : start + size] for start in range(0, len(values), size))
        values = [query.let(_greatest(query, group)) for group in groups]
    cases = [
        f"WHEN {' AND '.join(f'{value} >= {other}' for other in values[place + 1 :])} THEN {value}"
        for place, value in enumerate(values[:-1])
    ]
    return f"CASE {' '.join(cases)} ELSE {values[-1]} END" if cases else values[0]
