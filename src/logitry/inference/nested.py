"""Tests a model against a smaller one, as constraints on the larger and so on its very rows."""

from __future__ import annotations

from functools import partial

import numpy as np

from logitry.arrays import Floats, to_host
from logitry.blocks.batch import Batch
from logitry.errors import InputError, listing
from logitry.inference.analysis import Analysis
from logitry.inference.comparisons import coefficient_names
from logitry.inference.hypotheses import Hypothesis, table_of_tests
from logitry.inference.table import ResultTable
from logitry.inference.validity import matches_loss
from logitry.models.logistic import LogisticModel
from logitry.reductions.stacked import bordered, runs
from logitry.tables.encoding import Encoder
from logitry.tables.records import Records
from logitry.threads import serial_blas


@serial_blas
def nested_test(analysis: Analysis, smaller: LogisticModel) -> ResultTable:
    """`smaller` is nested if its terms are sums of the model's, as a line is of a spline."""
    model, notes = analysis.model, []
    _check_alike(model, smaller)
    labels = {"added": [_added(model, smaller)]}
    hypothesis = Hypothesis.of(analysis, ())
    if analysis.covariance is not None:
        terms = _in_terms_of(analysis, smaller)
        ours, theirs = model.census, smaller.census
        if theirs.n_read == ours.n_read and theirs.n_used > ours.n_used:
            notes.append(f"Both are fitted on the larger model's {ours.n_used:,} rows.")
        elif not matches_loss(
            smaller, analysis.loss_of(analysis.objective.at(smaller.coef @ terms))
        ):
            raise InputError(
                "The smaller model was fitted on other rows, weights or columns. Fit it on the "
                'same data; to choose columns of an array, use a formula such as "x0 + x2".'
            )
        hypothesis = hypothesis._replace(tested=_constraints(analysis, smaller, terms))
    return table_of_tests(analysis, "test against a smaller model", labels, [hypothesis], (*notes,))


def _added(model: LogisticModel, smaller: LogisticModel) -> str:
    added = ["intercept"] * (model.fit_intercept > smaller.fit_intercept)
    added += [name for name in model.schema.spans if name not in smaller.schema.spans]
    return ", ".join(added[:6] + ["..."] * (len(added) > 6)) or "levels"


def _check_alike(model: LogisticModel, smaller: LogisticModel) -> None:
    ours, theirs = model.schema, smaller.schema
    faults = {
        "is not a maximum-likelihood fit": smaller.loss is None or smaller.alpha,
        "differs in `firth`": smaller.firth != model.firth,
        "differs in `class_weight`": (smaller.class_factors is None)
        != (model.class_factors is None),
        "differs in having an offset": theirs.has_offset != ours.has_offset,
        "has another target": theirs.classes != ours.classes
        or len({ours.target, theirs.target} - {None}) > 1,
    }
    for fault in (fault for fault, holds in faults.items() if holds):
        raise InputError(f"The smaller model {fault}. Fit the two alike, but for their terms.")
    if extra := [name for name in theirs.columns if name not in ours.columns]:
        raise _not_nested(extra)


def _in_terms_of(analysis: Analysis, smaller: LogisticModel) -> Floats:
    """The coefficients, in the solver's units, that make each of the smaller model's terms."""
    model, design, dataset = analysis.model, analysis.design, analysis.dataset
    names, theirs = coefficient_names(model.schema), coefficient_names(smaller.schema)
    is_coded = any(each.schema.formula or each.schema.categories for each in (model, smaller))
    if not (is_coded or model.aliased or smaller.fit_intercept > model.fit_intercept):
        return design.in_solver_units(np.equal.outer([names[0], *theirs[1:]], names) * 1.0)
    centre = np.append(0.0, smaller.means * smaller.fit_intercept)
    encoders = dataset.encoder, Encoder(smaller.schema, dataset.source.locate, False)
    sums = dataset.records.fold(partial(_products, *encoders, design.centre, design.scale, centre))
    scale = analysis.objective.inverse_scale
    squares, across = sums[:, 0], sums[:, 1:] * scale
    gram = dataset.batches.fold(partial(_gram, design.centre, design.scale)) * np.outer(
        scale, scale
    )
    terms = np.linalg.solve(gram + np.diag(scale == 0), across.T).T
    is_outside = squares - (terms * across).sum(axis=1) > 1e-9 * squares
    if outside := [theirs[at] for at in np.flatnonzero(is_outside) if at or smaller.fit_intercept]:
        raise _not_nested(outside)
    return np.asarray(terms + np.outer(centre, terms[0]))


def _gram(centre: Floats, spread: Floats, batch: Batch) -> Floats:
    gram: Floats = batch.block.centred(centre, spread).bordered_grams(batch.weights[None, :])[0]
    return gram


def _products(
    ours: Encoder,
    theirs: Encoder,
    centre: Floats,
    spread: Floats,
    their_centre: Floats,
    records: Records,
) -> Floats:
    """For each of their terms, its sum of squares and then its products with ours."""
    batch, other = ours(records), theirs(ours.by_column(records)).block
    block, weights = batch.block.centred(centre, spread), to_host(batch.weights)
    total = np.zeros((len(their_centre), 2 + len(centre)))
    for rows in runs(other, len(their_centre)):
        values = bordered(other.take(rows)) - their_centre[:, None]
        total[:, 0] += values**2 @ weights[rows]
        total[:, 1:] += block.take(rows).bordered_times(block.put(values * weights[rows]))
    return total


def _constraints(analysis: Analysis, smaller: LogisticModel, terms: Floats) -> Floats:
    """Rows that vanish on every coefficient that the smaller model can express."""
    used = np.flatnonzero(analysis.objective.inverse_scale)
    spanning = np.delete(terms, [1 + term for term in smaller.aliased], axis=0)[:, used]
    if smaller.fit_intercept:
        # Taking out the intercept keeps a term with a far origin from looking like it.
        one = spanning[0] / np.linalg.norm(spanning[0])
        spanning[1:] -= np.outer(spanning[1:] @ one, one)
    spanning = spanning[not smaller.fit_intercept :]
    lengths = np.linalg.norm(spanning, axis=1, keepdims=True)
    _, sizes, axes = np.linalg.svd(spanning / np.where(lengths > 0, lengths, 1.0))
    rank = int(np.count_nonzero(sizes > 1e-8))
    if rank == len(used):
        raise InputError("The two models have the same terms in effect. Leave some out of one.")
    constraints = np.zeros((len(used) - rank, terms.shape[1]))
    constraints[:, used] = axes[rank:]
    return constraints


def _not_nested(names: list[str]) -> InputError:
    return InputError(
        f"The models are not nested: this one's terms cannot make the other's {listing(names)}. "
        "Call the method of the larger one, or compare them by AIC or cross-validation."
    )
