"""Why a row has its logits: what each input column adds to those of the average training row.

The contributions are Shapley values, found by integrating slopes along the straight line from the
average row. That is exact for products of variables, and for the squares of QDA and naive Bayes.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from logitry.arrays import Floats, Ints, to_host
from logitry.blocks.batch import Batch
from logitry.blocks.block import Block
from logitry.blocks.dense import DenseBlock
from logitry.errors import InputError, Notice
from logitry.models.candidates import candidates
from logitry.models.classifier import Classifier
from logitry.models.fingerprint import training_means
from logitry.models.gaussian import NaiveBayesModel, QdaModel
from logitry.models.gaussian.base import as_scores
from logitry.models.results import gather
from logitry.models.scoring import as_class_places, checked_logits
from logitry.models.shapley import shares
from logitry.tables.census import Census
from logitry.tables.columns import Label
from logitry.tables.dataset import conform
from logitry.tables.encoding import Encoder
from logitry.tables.formula.design import Dummies, Factor, Inputs, factors_of, multiply
from logitry.tables.formula.terms import Product
from logitry.tables.records import Records, Roles
from logitry.threads import serial_blas

# Work that goes column by column needs the larger tiles.
_CACHED_CELLS, _TILE_CELLS = 2**17, 2**19
MOST_CELLS = 2**30


@dataclass(frozen=True, eq=False)
class Explanation:
    """`baseline + contributions.sum(axis=-1)` is the event's log-odds, or each class's logit."""

    columns: tuple[str, ...]  # the model's, and then its offset if it has one
    classes: tuple[Label, ...]  # whose logits these are: of two classes, just the event
    baseline: float | Floats
    contributions: Any  # rows × columns, or rows × classes × columns


def explain(
    model: Classifier, data: Any, offset: Any = None
) -> tuple[Explanation, tuple[Notice, ...]]:
    schema = model.schema
    dataset = conform(schema, data, Roles(offset=offset), lazy=True)
    explainer = Explainer.of(model, dataset.encoder, offset)
    source, cells_a_row = dataset.source, len(explainer.columns) * schema.n_scores
    if not source.defer and source.n_rows * cells_a_row > MOST_CELLS:
        raise InputError(
            f"These rows have {source.n_rows * cells_a_row:,} contributions, and the limit is "
            f"{MOST_CELLS:,}. Give fewer at a time, or stream them by logitry predict --reasons."
        )
    with serial_blas:
        contributions, notices = gather(dataset, partial(_explain_part, explainer))
    columns, baseline = explainer.columns, explainer.baseline
    if schema.n_scores > 1:
        return Explanation(columns, schema.classes, baseline, contributions), notices
    event = schema.classes[schema.positive != 0]
    return Explanation(columns, (event,), float(baseline[0]), contributions), notices


def _explain_part(explainer: Explainer, records: Records) -> tuple[Iterator[Floats], Census]:
    batch = explainer.encoder(records)
    logits = checked_logits(explainer.model, explainer.encoder.locate, batch)
    tiles = (tile for _, tile in explainer.tiles(records, batch, to_host(logits)))
    runs = (tile[0] if len(tile) == 1 else tile.transpose(1, 0, 2) for tile in tiles)
    return runs, Census.of(batch)


@dataclass(frozen=True, eq=False)
class Explainer:
    model: Classifier
    encoder: Encoder
    columns: tuple[str, ...]  # the model's, and then any offset

    @classmethod
    def of(cls, model: Classifier, encoder: Encoder, offset: Any = None) -> Explainer:
        schema = model.schema
        if offset is None and not schema.has_offset:
            return cls(model, encoder, schema.columns)
        name = offset if isinstance(offset, str) else schema.offset or "offset"
        return cls(model, encoder, (*schema.columns, name))

    @cached_property
    def baseline(self) -> Floats:
        """Each score of the average row."""
        model, schema = self.model, self.model.schema
        logits: Floats = model.decision.shifted(model.block_logits(DenseBlock(self._average[None])))
        if isinstance(model, NaiveBayesModel) and schema.categories:
            # The average row has the levels' mean logit, as an unseen level does.
            for product, span in schema.product_spans.items():
                if schema.categories.keys() >= set(product.variables):
                    variances = self._average[span, None] * (1 - self._average[span, None])
                    logits = logits - as_scores(model.scales[:, span] ** 2 @ variances) / 2
        return self._sign * logits[:, 0]

    def strongest(self, records: Records, count: int) -> tuple[Ints, Floats]:
        """Rows × count: the columns that matter most, and their contributions.

        Those are to the event's log-odds, or to the predicted class's against its closest rival.
        """
        batch = self.encoder(records)
        logits = checked_logits(self.model, self.encoder.locate, batch)
        chosen = as_class_places(self.model, logits)
        others = np.where(np.arange(len(logits))[:, None] == chosen, -np.inf, logits)
        pairs = np.stack([chosen, others.argmax(axis=0)]) * (len(logits) > 1)
        count = min(count, len(self.columns))
        places, sizes = np.empty((len(batch), count), np.intp), np.empty((len(batch), count))
        is_separable = not isinstance(self.model, QdaModel) and batch.offset is None
        if hasattr(batch.block, "csr") and is_separable:
            runs = self._sparse_effects(batch.block, pairs, count)
        else:
            tiles = self.tiles(records, batch, logits)
            runs = ((rows, None, _contrast(tile, *pairs[:, rows])) for rows, tile in tiles)
        for rows, columns, effects in runs:
            best = _largest(np.fmax(np.abs(effects), -0.5), count)  # a NaN comes last
            places[rows] = best if columns is None else np.take_along_axis(columns, best, axis=1)
            sizes[rows] = np.take_along_axis(effects, best, axis=1)
        return places, sizes

    def _sparse_effects(
        self, block: Any, pairs: Ints, count: int
    ) -> Iterator[tuple[Any, Ints | None, Floats]]:
        """Runs of rows, with their candidate columns and those columns' contributions."""
        zeros, lengths = np.zeros((1, block.shape[1])), np.diff(block.csr.indptr)
        at_rest = self._of_terms(zeros.T, slice(None))[:, :, 0]
        for own, rival in np.unique(pairs, axis=1).T:
            resting = at_rest[own] - at_rest[rival] * (own != rival)
            ranking = np.argsort(-np.abs(resting), kind="stable")
            rows = np.flatnonzero((pairs[0] == own) & (pairs[1] == rival))
            rows = rows[lengths[rows].argsort()]  # so that few rows are padded to a long one
            n_runs = -(-int((lengths[rows] + count).sum()) * len(at_rest) // _CACHED_CELLS)
            for run in np.array_split(rows, min(n_runs, len(rows))):
                columns, x = candidates(block.csr[run], ranking, count)
                tile = self._of_terms(x.reshape(-1, 1), columns.ravel()).reshape(-1, *x.shape)
                yield run, columns, self._sign * _contrast(tile, *pairs[:, run])

    def tiles(
        self, records: Records, batch: Batch, logits: Floats
    ) -> Iterator[tuple[slice, Floats]]:
        """Runs of rows, with their contributions as scores × rows × columns."""
        schema, inputs, variables = self.model.schema, None, {}
        if not schema.terms_are_columns:
            inputs = self.encoder.inputs(records, [])
            variables = self.encoder.variables(records, inputs)
        is_wide = schema.crosses_categories or isinstance(self.model, QdaModel)
        width = len(schema.terms if is_wide else schema.columns) * len(logits)
        step = max((_TILE_CELLS if inputs else _CACHED_CELLS) // max(width, 1), 16)
        for start in range(0, max(len(batch), 1), step):
            rows = slice(start, min(start + step, len(batch)))
            block = batch.block.take(rows)
            if inputs is None:
                x = to_host(block.dense()).T
                tile = self._of_terms(x, slice(None))
            else:
                values = {name: whole[:, rows] for name, whole in variables.items()}
                tile = self._by_column(block, inputs[rows], values)
            if len(self.columns) > len(schema.columns):
                offset = 0.0 if batch.offset is None else to_host(batch.offset)[:, None, rows]
                tile = np.concatenate([tile, np.zeros_like(tile[:, :1]) + offset], axis=1)
            if inputs and self.model.linear_form() is None:
                self._settle_unseen(tile, inputs[rows], logits[:, rows])
            tile[:, :, np.isnan(logits[0, rows])] = np.nan
            # Unlike a negation, the subtraction makes no -0.0.
            yield rows, (tile if self._sign > 0 else 0.0 - tile).transpose(0, 2, 1)

    def _of_terms(self, x: Floats, span: slice | Ints) -> Floats:
        """Scores × terms × rows, where each term is a column."""
        slopes, gaps = self._slopes(x, span), (x - self._average[span, None])[None]
        return np.multiply(slopes, gaps, out=gaps if len(slopes) == 1 else None)

    def _by_column(self, block: Block, inputs: Inputs, variables: dict[str, Floats]) -> Floats:
        schema = self.model.schema
        tile = np.zeros((schema.n_scores, len(schema.columns), inputs.n_rows))
        is_coupled = isinstance(self.model, QdaModel)
        coupled = self._slopes(block.dense().T, slice(None)) if is_coupled else None
        for product, span in schema.product_spans.items():
            factors = factors_of(schema, product, variables, inputs.codes)
            slopes = self._own_slopes(product, factors) if coupled is None else coupled[:, span]
            slopes = schema.by_variable(product, slopes)
            for column, share in shares(schema, product, slopes, factors, self._means, inputs):
                tile[:, self._places[column]] += share
        return tile

    def _slopes(self, x: Floats, span: slice | Ints) -> Floats:
        """Scores × terms × rows: each score's slopes halfway from the average row to `x`."""
        model, coef = self.model, self.model.linear_form()
        if coef is not None:
            return coef[:, 1:][:, span, None]
        assert isinstance(model, QdaModel | NaiveBayesModel)
        gaps = (model.means[:, span, None] - x / 2) - self._average[span, None] / 2
        if isinstance(model, NaiveBayesModel):
            return np.asarray(as_scores(model.scales[:, span, None] ** 2 * gaps))
        return np.asarray(as_scores(model.whitening.mT @ (model.whitening @ gaps)))

    def _own_slopes(self, product: Product, factors: list[Factor]) -> Floats:
        """For a model in which no term's slope depends on another term."""
        model, span = self.model, self.model.schema.product_spans[product]
        if not isinstance(model, NaiveBayesModel):
            return self._slopes(np.zeros(0), span)
        numbers = [factor for factor in factors if not isinstance(factor, Dummies)]
        if not numbers:
            return model.dummy_slopes(span)[:, :, None]
        x = np.empty((span.stop - span.start, numbers[0].shape[1]))
        multiply(factors, out=x)
        return self._slopes(x, span)

    def _settle_unseen(self, tile: Floats, inputs: Inputs, logits: Floats) -> None:
        """The known levels' mean logit is not that of their mean. The unseen ones take the rest."""
        categories = self.model.schema.categories
        unseen = {name: inputs.codes[name] == len(categories[name].levels) for name in categories}
        if np.any(count := sum(unseen.values())):
            rest = logits - self._sign * self.baseline[:, None] - tile.sum(axis=1)
            for name, rows in unseen.items():
                tile[:, self._places[name]] += rest * (rows / np.maximum(count, 1))

    @property
    def _sign(self) -> int:
        """A lone score is the second class's, so it is turned round if the first is the event."""
        schema = self.model.schema
        return -1 if schema.n_scores == 1 and schema.positive == 0 else 1

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.model.schema.columns)}

    @cached_property
    def _term_means(self) -> Floats:
        return training_means(self.model)

    @cached_property
    def _means(self) -> dict[str, Floats]:
        """Of each variable's columns, and of all of a category's levels."""
        schema = self.model.schema
        means = {
            product.name: self._term_means[span] for product, span in schema.product_spans.items()
        }
        means |= {n: np.array(v.means) for n, v in schema.design.variables.items() if v.means}
        return means | {name: np.array(each.shares) for name, each in schema.categories.items()}

    @cached_property
    def _average(self) -> Floats:
        """The terms of a row in which each variable is at its mean."""
        schema = self.model.schema
        if schema.terms_are_columns:
            return self._term_means
        terms = []
        for product in schema.product_spans:
            sized = zip(product.variables, schema.widths(product), strict=True)
            means = [self._means[name][len(self._means[name]) - width :] for name, width in sized]
            terms.append(reduce(np.multiply.outer, means).ravel("F"))
        return np.concatenate(terms)


def _contrast(tile: Floats, own: Ints, rival: Ints) -> Floats:
    """Rows × columns: to the only score, or to each row's own class against its rival."""
    rows = np.arange(tile.shape[1])
    return np.asarray(tile[0] if len(tile) == 1 else tile[own, rows] - tile[rival, rows])


def _largest(sizes: Floats, count: int) -> Ints:
    """Each row's places of its largest values, in falling order. It spoils `sizes`."""
    places, rows = np.empty((len(sizes), count), np.intp), np.arange(len(sizes))
    for rank in range(count):
        places[:, rank] = sizes.argmax(axis=1)
        sizes[rows, places[:, rank]] = -1.0
    return places
