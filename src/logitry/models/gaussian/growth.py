"""Adds rows to the evidence of earlier ones, with the result of one fit on them all.

New rows may bring classes, levels and gaps, and they move the means that fill gaps. Each of those
changes the earlier rows' terms linearly, so their moments can be restated without the rows.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from logitry.arrays import Floats, Ints
from logitry.errors import InputError, listing
from logitry.models.gaussian.base import Evidence, GaussianModel, GaussianOptions, gather_moments
from logitry.reductions.class_moments import ClassMoments
from logitry.tables.cells import LevelIndex
from logitry.tables.census import Census
from logitry.tables.dataset import conform
from logitry.tables.formula.learning import formula_roles
from logitry.tables.records import Roles
from logitry.tables.schema import Category, Schema, level_term
from logitry.tables.survey import LevelTally, NumberTally, Survey, category_of, classes_of


def with_rows(
    model_type: type[GaussianModel],
    past: Evidence,
    data: Any,
    roles: Roles,
    options: GaussianOptions,
    fixed_references: Collection[str],
) -> Evidence:
    old = past.schema
    if not past.census.n_used:
        raise InputError("This model was given its distributions, not rows. Use `fit`.")
    check_incremental(old)
    opened = conform(old, data, formula_roles(old.formula.text, roles) if old.formula else roles)
    survey = opened.records.fold(
        partial(Survey.of, features=old.columns, categorical=old.categories, means=bool(old.means))
    )
    schema = _grown(past, survey, fixed_references)
    encoder = replace(opened.encoder, schema=schema)
    dataset = replace(opened, schema=schema, batches=opened.records.map(encoder).keep())
    places = np.array([*map(schema.class_index.find, old.classes)])
    census = _census_with_classes(past.census, places, len(schema.classes)).merge(dataset.census)
    is_factor = past.moments.form == "factor"
    wanted = options if is_factor else replace(options, shrinkage=0)
    moments = gather_moments(dataset, model_type.form_for(schema, census, wanted))
    earlier = _moments_with_classes(
        _restated(past.moments, old, schema), places, len(schema.classes)
    )
    if earlier.form != moments.form:
        earlier = earlier.multiplied_out()
    notices = tuple(dict.fromkeys(past.notices + dataset.source.notices))
    return Evidence(schema, census, earlier.merge(moments), notices)


def _grown(past: Evidence, survey: Survey, fixed_references: Collection[str]) -> Schema:
    old, total = past.schema, past.census.weight
    assert survey.labels is not None
    labels = _joined(old.classes, past.census.class_weights, survey.labels)
    labels = replace(labels, name=old.target or "y")
    classes = classes_of(labels, past.census.n_used + survey.n_used, is_partial=True)
    categories, means, flagged = {}, dict(old.means), set(old.flagged)
    for name, tally in survey.columns.items():
        if isinstance(tally, LevelTally) and name in old.categories:
            known = old.categories[name]
            levels = _joined(known.levels, [share * total for share in known.shares], tally)
            reference = known.levels[0] if name in fixed_references else None
            categories[name] = _ordered(known, levels, reference, old.missing == "impute")
        elif isinstance(tally, NumberTally) and name in means:
            present = total - _weight_of_gaps(past, name)
            share = tally.weight / (present + tally.weight or 1)
            means[name] += (tally.mean - means[name]) * share
            flagged |= {name} if tally.has_gaps else set()
    if classes == old.classes and not categories and not means:
        return old
    new = replace(
        old,
        classes=classes,
        positive=None,
        categories=categories,
        means=means,
        flagged=tuple(name for name in old.columns if name in flagged),
    )
    _check_formula(old, new)
    return new


def _joined(known: Sequence[Any], weights: Sequence[float], tally: LevelTally) -> LevelTally:
    """A tally of all rows, in which a known level keeps its spelling."""
    index, totals = LevelIndex(known), dict(zip(known, weights, strict=True))
    for level, weight in tally.weights.items():
        place = index.find(level)
        name = known[place] if place >= 0 else level
        totals[name] = totals.get(name, 0) + weight
    return replace(tally, weights=totals)


def _ordered(known: Category, tally: LevelTally, reference: Any, imputes: bool) -> Category:
    """The levels keep their order unless there are new ones."""
    if len(tally.weights) == len(known.levels):
        tally = replace(tally, declared=tuple(level for level in known.levels if level is not None))
    return category_of(tally, reference, imputes)


def _weight_of_gaps(past: Evidence, name: str) -> float:
    if name not in past.schema.flagged:
        return 0.0
    flag = past.schema.terms.index(level_term(name, None))
    return float(past.moments.weights @ past.moments.means[:, flag])


def check_incremental(schema: Schema) -> None:
    variables = schema.formula.variables if schema.formula else {}
    if learned := [name for name, variable in variables.items() if variable.basis]:
        raise InputError(
            f"The formula learns {listing(learned)} from all the rows at once, so it cannot take "
            "them in parts. Use `fit`, which also reads files larger than memory."
        )


def _check_formula(old: Schema, new: Schema) -> None:
    if not old.formula:
        return
    changed = [n for n, each in new.categories.items() if each.levels != old.categories[n].levels]
    if changed or new.flagged:
        raise InputError(
            f"New levels or imputed values in {listing(changed or new.flagged)} would change the "
            "formula's terms for the earlier rows. Use `fit`, or put every level in the first "
            'part and use `missing="drop"`.'
        )


def _restated(moments: ClassMoments, old: Schema, new: Schema) -> ClassMoments:
    """The moments that the earlier rows would have had in the new schema's terms."""
    if old.terms == new.terms and not old.flagged:
        return moments
    restate = partial(_in_new_terms, old, new)
    means, weights = restate(moments.means, 1.0), moments.weights[:, None]
    is_dummy = np.array([term not in new.kinds for term in new.terms])
    # A former reference level is 1 less the others, which can miss 0 and 1 by rounding.
    is_constant = is_dummy & (np.abs(means - 0.5) > 0.5 - 1e-13)
    means[is_constant] = means[is_constant].round()
    if moments.form == "diagonal":
        scatter = np.where(is_dummy, weights * means * (1 - means), restate(moments.scatter, None))
        # The filled gaps move with the mean. There are no cross products here to carry that.
        for name in old.flagged:
            term, gaps = new.spans[name].start, means[:, new.spans[name].start + 1]
            move, lead = new.means[name] - old.means[name], moments.means[:, old.spans[name].start]
            gain = move * gaps * (2 * (old.means[name] - lead) + move * (1 - gaps))
            scatter[:, term] = np.maximum(scatter[:, term] + moments.weights * gain, 0.0)
        return replace(moments, means=means, scatter=scatter)
    varies = ~is_constant[:, None, :] if moments.form == "separate" else ~is_constant.all(axis=0)
    scatter = restate(moments.scatter, 0.0) * varies
    if moments.form != "factor":
        scatter = restate(scatter.mT, 0.0) * varies
    return replace(moments, means=means, scatter=scatter)


def _in_new_terms(old: Schema, new: Schema, values: Floats, one: float | None) -> Floats:
    """Along the last axis. `one` is what the constant 1 stands for; None only moves the values."""
    places = {term: place for place, term in enumerate(new.terms)}
    targets = np.array([places.get(term, -1) for term in old.terms], np.intp)
    result = np.zeros((*values.shape[:-1], len(places)))
    result[..., targets[targets >= 0]] = values[..., targets >= 0]
    if one is None:
        return result
    for name, category in old.categories.items():
        if (place := places.get(level_term(name, category.levels[0]))) is not None:
            result[..., place] = one - values[..., old.spans[name]].sum(axis=-1)
    for name in old.flagged:
        term = new.spans[name].start
        result[..., term] += (new.means[name] - old.means[name]) * result[..., term + 1]
    return result


def _moments_with_classes(moments: ClassMoments, places: Ints, count: int) -> ClassMoments:
    """With empty classes added, so that the present ones stand at `places`."""
    padded = partial(_padded, places=places, count=count)
    is_shared = moments.form in ("pooled", "factor")
    scatter = moments.scatter if is_shared else padded(moments.scatter)
    return ClassMoments(moments.form, padded(moments.weights), padded(moments.means), scatter)


def _census_with_classes(census: Census, places: Ints, count: int) -> Census:
    rows, weights = (
        tuple(_padded(np.array(values), places, count).tolist())
        for values in (census.class_rows, census.class_weights)
    )
    return replace(census, class_rows=rows, class_weights=weights)


def _padded(values: Floats, places: Ints, count: int) -> Floats:
    if len(values) == count:
        return values
    result = np.zeros((count, *values.shape[1:]), values.dtype)
    result[places] = values
    return result
