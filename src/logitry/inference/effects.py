"""Average marginal effects: how much each input column moves the predicted probabilities."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from logitry.arrays import Array, Floats, namespace
from logitry.blocks.batch import Batch
from logitry.errors import InputError
from logitry.inference import estimates
from logitry.inference.analysis import Analysis
from logitry.inference.distributions import check_level
from logitry.inference.table import ResultTable
from logitry.inference.validity import flaw_among, flaw_notes
from logitry.models.logistic import LogisticModel
from logitry.models.logistic.objective import MOST_DENSE
from logitry.reductions.likelihood import probabilities
from logitry.reductions.stacked import weighted_sums
from logitry.tables.encoding import Encoder
from logitry.tables.formula.derivatives import term_derivatives
from logitry.tables.formula.design import design_block
from logitry.tables.records import Records
from logitry.tables.schema import Schema, level_term
from logitry.threads import serial_blas


class Effect(NamedTuple):
    name: str
    places: list[int]  # of the coefficients through which it acts
    # For each reported class: the effect, and then its gradient by the flattened coefficients.
    sums: Floats


@serial_blas
def marginal_effects(analysis: Analysis, level: float = 0.95) -> ResultTable:
    """With the delta method's errors, which take the rows' own values as given."""
    check_level(level)
    model, covariance = analysis.model, analysis.covariance
    if model.coef.size > MOST_DENSE:
        raise InputError(
            f"Marginal effects take up to {MOST_DENSE:,} coefficients, but there are "
            f"{model.coef.size:,}. Use fewer columns or levels."
        )
    effects = list(_effects(analysis))
    sums = np.stack([each.sums for each in effects], axis=1) / analysis.dataset.census.weight
    values, se = sums[..., 0], np.full(sums.shape[:2], np.nan)
    remarks = np.array([flaw_among(analysis.flaws, each.places) for each in effects], object)
    remarks[np.isnan(values[0])] = "no derivative"
    values[:, remarks == "aliased"] = np.nan
    if covariance is not None:
        gradients = sums[:, remarks == "", 1:].reshape(-1, *model.coef.shape)
        se[:, remarks == ""] = np.sqrt(covariance.variances(gradients)).reshape(len(se), -1)
    figures = {"effect": values} | estimates.wald_figures(values, se, covariance, level)
    classes = [model.schema.classes[place] for place in estimates.reported_classes(model.schema)]
    notes = ["Each is per unit of a number, or for the change from a category's reference level."]
    if model.decision.shift or model.class_factors is not None:
        notes.append("The probabilities are as predicted, so for other base rates than the rows'.")
    subject = repr(classes[0]) if len(classes) == 1 else "each class"
    return ResultTable(
        title=f"Average marginal effects on the probability of {subject}",
        labels=estimates.crossed("class", [*map(str, classes)], "term", [e.name for e in effects]),
        figures=estimates.squeezed(figures),
        headings={"effect": "effect"}
        | estimates.wald_headings(covariance)
        | estimates.interval_headings(level),
        remarks=remarks.tolist() * len(classes),
        notes=(*notes, *analysis.notes, *flaw_notes(remarks)),
    )


def _effects(analysis: Analysis) -> Iterator[Effect]:
    dataset, model = analysis.dataset, replace(analysis.model, covariance=None)
    schema, found = model.schema, iter(np.empty((0, 0)))
    if schema.formula or schema.categories:
        found = iter(dataset.records.fold(partial(_by_column, model, dataset.encoder)))
    units = None if schema.formula else dataset.batches.fold(partial(_by_score, model))
    for column, places in _places(schema).items():
        if category := schema.categories.get(column):
            reference, is_alone = next(found), len(places) == len(category.levels) - 1
            for at, level in enumerate(category.levels[1:]):
                own = [places[at]] if is_alone else places
                yield Effect(level_term(column, level), own, next(found) - reference)
        elif units is None:
            yield Effect(column, places, next(found))
        else:
            # A plain column moves each logit by its coefficient, in every row alike.
            sums = np.tensordot(model.coef[:, places[0]], units, 1)
            sums[:, 1 + places[0] :: model.coef.shape[1]] += units[..., 0].T
            yield Effect(column, places[:1], sums)


def _places(schema: Schema) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {column: [] for column in schema.columns}
    for term in schema.whole_terms:
        for column in term.columns:
            places[column] += [1 + place for place in term.places]
    return places


def _by_score(model: LogisticModel, batch: Batch) -> Floats:
    """The effect of a unit rise in each logit."""
    rows, units = _Response(model, batch), np.eye(len(model.coef))[..., None]
    return np.array([rows.slope(batch.block.put(unit)) for unit in units])


def _by_column(model: LogisticModel, encoder: Encoder, records: Records) -> Floats:
    """In order: the probabilities at each level, and the effect of each number in a formula."""
    schema, batch, inputs = model.schema, encoder(records), encoder.inputs(records, [])
    variables, rows, found = encoder.variables(records, inputs), _Response(model, batch), []
    for column in schema.columns:
        if column in schema.categories:
            for code in range(len(schema.categories[column].levels)):
                codes = {**inputs.codes, column: np.full(len(batch), code, np.int32)}
                block = design_block(schema, variables, codes, encoder.compiled)
                found.append(_Response(model, batch.with_block(block)).level())
        elif schema.formula:
            parts = [*term_derivatives(schema, column, inputs, variables, batch.weights)]
            moves = [block.times(model.coef[:, 1 + terms]) for terms, block in parts]
            sums = rows.slope(sum(moves, np.zeros((len(model.coef), 1))))
            for own, (_, pull) in zip(sums, rows.pulls(), strict=True):
                for terms, block in parts:
                    direct = block.transposed_times(pull * batch.weights)
                    own[1:].reshape(model.coef.shape)[:, 1 + terms] += direct
            found.append(sums)
    return np.array(found)


class _Response:
    """How the reported classes' probabilities answer to the logits, in one batch."""

    def __init__(self, model: LogisticModel, batch: Batch) -> None:
        self._batch, self._classes = batch, estimates.reported_classes(model.schema)
        self._chances = probabilities(model.logits(batch))
        self._scored = self._chances[-len(model.coef) :, :]
        self._owns = np.eye(len(model.schema.classes))[:, -len(model.coef) :, None]

    def _each(self) -> Iterator[tuple[Array, Array]]:
        """Each class's probability, and the derivative of its log by the logits."""
        for place in self._classes:
            yield self._chances[place, :], self._batch.block.put(self._owns[place]) - self._scored

    def pulls(self) -> Iterator[tuple[Array, Array]]:
        """Each class's probability, and its derivative by the logits."""
        return ((chance, chance * lean) for chance, lean in self._each())

    def level(self) -> Floats:
        return np.array([self._summed(*each) for each in self.pulls()])

    def slope(self, moves: Array) -> Floats:
        """The probabilities' rate of change as the logits move, with its gradient through them."""
        xp, found = namespace(moves), []
        flows = self._scored * (moves - xp.sum(self._scored * moves, axis=0))
        for chance, lean in self._each():
            rate = chance * xp.sum(lean * moves, axis=0)
            found.append(self._summed(rate, rate * lean - chance * flows))
        return np.array(found)

    def _summed(self, values: Array, by_logit: Array) -> Floats:
        gradient = self._batch.block.bordered_times(by_logit * self._batch.weights)
        return np.append(weighted_sums(values[None, :], self._batch), gradient)
