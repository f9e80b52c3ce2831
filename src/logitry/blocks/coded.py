"""Numbers beside categories. A category's dummies are held as one code to a row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np

from logitry.arrays import Floats, Ints, diagonal_view
from logitry.blocks.block import Block, ColumnSummary, Fused
from logitry.blocks.compiled import CompiledBlock
from logitry.blocks.dense import DenseBlock
from logitry.blocks.shifted import Shifted


@dataclass(frozen=True, slots=True, eq=False)
class Coding:
    """Where the numbers and the dummies stand among the terms.

    The levels of all categories are numbered together, as slots. Each category has a slot for
    each level, the reference first, and a last one for unseen levels, in which every dummy takes
    its share of the training rows.
    """

    first_slots: Ints  # of each category, and then the number of slots
    number_terms: Ints
    dummy_terms: Ints
    dummy_slots: Ints
    unseen_slots: Ints  # for each dummy, its category's
    dummy_shares: Floats

    @classmethod
    def of(cls, columns: Sequence[Sequence[float] | None]) -> Coding:
        """From the columns in order: None for a number, and for a category its levels' shares."""
        first_slots, numbers, n_terms = [0], [], 0
        terms: list[int] = []
        slots: list[int] = []
        unseen: list[int] = []
        shares: list[float] = []
        for levels in columns:
            if levels is None:
                numbers.append(n_terms)
                n_terms += 1
                continue
            first, n_dummies = first_slots[-1], len(levels) - 1
            terms += range(n_terms, n_terms + n_dummies)
            slots += range(first + 1, first + 1 + n_dummies)
            unseen += [first + len(levels)] * n_dummies
            shares += levels[1:]
            first_slots.append(first + len(levels) + 1)
            n_terms += n_dummies
        return cls(
            first_slots=np.array(first_slots, np.intp),
            number_terms=np.array(numbers, np.intp),
            dummy_terms=np.array(terms, np.intp),
            dummy_slots=np.array(slots, np.intp),
            unseen_slots=np.array(unseen, np.intp),
            dummy_shares=np.array(shares, np.float64),
        )

    @property
    def n_slots(self) -> int:
        return int(self.first_slots[-1])

    @property
    def n_terms(self) -> int:
        return len(self.number_terms) + len(self.dummy_terms)

    def slot_effects(self, coef: Floats) -> Floats:
        """What each slot adds to each score."""
        dummies = coef[:, self.dummy_terms]
        effects = np.stack(
            [
                np.bincount(self.unseen_slots, row * self.dummy_shares, self.n_slots)
                for row in dummies
            ]
        ).astype(np.float64, copy=False)
        effects[:, self.dummy_slots] = dummies
        return effects

    def by_dummy(self, by_slot: Floats, power: int = 1) -> Floats:
        """Turn sums over each slot's rows, on the last axis, into sums of each dummy's power."""
        found: Floats = by_slot.take(self.dummy_slots, axis=-1)
        if by_slot[..., self.first_slots[1:] - 1].any():
            found += by_slot.take(self.unseen_slots, axis=-1) * self.dummy_shares**power
        return found

    def joined(self, numbers: Floats, dummies: Floats) -> Floats:
        """Interleave two arrays along their last axis, into the order of the terms."""
        whole = np.empty((*numbers.shape[:-1], self.n_terms))
        whole[..., self.number_terms], whole[..., self.dummy_terms] = numbers, dummies
        return whole


@dataclass(frozen=True, slots=True, eq=False)
class CodedBlock(Block):
    """`slots` is categories × rows, of uint32."""

    numbers: DenseBlock
    slots: Ints
    coding: Coding

    @property
    def shape(self) -> tuple[int, int]:
        return self.slots.shape[1], self.coding.n_terms

    @property
    def costs(self) -> tuple[float, float]:
        products, gram = self.numbers.costs
        per_cell = 8 + len(self.slots) + self.numbers.shape[1]
        gram += self.slots.size * per_cell + 20 * self.coding.n_slots**2
        return products + 2 * self.slots.size, gram

    def times(self, coef: Floats) -> Floats:
        logits: Floats = self.numbers.times(coef[:, self.coding.number_terms])
        effects = self.coding.slot_effects(coef)
        for category in self.slots:
            logits += effects.take(category, axis=1)
        return logits

    def transposed_times(self, values: Floats) -> Floats:
        dummies = self.coding.by_dummy(self._tally(values))
        return self.coding.joined(self.numbers.transposed_times(values), dummies)

    def powers(self, weights: Floats) -> tuple[Floats, Floats]:
        coding, tally = self.coding, self._tally(weights)
        sums, squares = self.numbers.powers(weights)
        return (
            coding.joined(sums, coding.by_dummy(tally)),
            coding.joined(squares, coding.by_dummy(tally, 2)),
        )

    def grams(self, weights: Floats, *, rough: bool = False) -> Floats:
        coding, numbers = self.coding, np.ascontiguousarray(self.numbers.dense())
        grams = np.empty((len(weights), coding.n_terms, coding.n_terms))
        among_numbers = DenseBlock(numbers).grams(weights)
        for gram, row, corner in zip(grams, weights, among_numbers, strict=True):
            by_slot, by_number = self._slot_products(row, numbers)
            # Halving the diagonal lets the triangle and its mirror add up to the whole.
            diagonal_view(by_slot)[:] /= 2
            triangle = coding.by_dummy(coding.by_dummy(by_slot).T)
            across = coding.by_dummy(by_number.T)
            gram[coding.number_terms] = coding.joined(corner, across)
            gram[coding.dummy_terms] = coding.joined(across.T, triangle + triangle.T)
        return grams

    def _slot_products(self, weights: Floats, numbers: Floats) -> tuple[Floats, Floats]:
        n_slots = self.coding.n_slots
        by_slot = np.zeros((n_slots, n_slots))
        if isinstance(self.numbers, CompiledBlock):
            from logitry.kernels.compiler import read_only
            from logitry.kernels.products import slot_products

            by_number = np.zeros((n_slots, numbers.shape[1]))
            slots, weights = read_only(self.slots), read_only(np.ascontiguousarray(weights))
            slot_products(slots, weights, read_only(numbers), by_slot, by_number)
            return by_slot, by_number
        for first, second in combinations_with_replacement(self.slots.astype(np.intp), 2):
            np.add.at(by_slot.reshape(-1), first * n_slots + second, weights)
        return by_slot, self._tally(np.multiply(numbers.T, weights, order="C")).T

    def _tally(self, values: Floats) -> Floats:
        """Sum each row of `values` by slot."""
        tally = np.zeros((len(values), self.coding.n_slots))
        for category in self.slots:
            slots = category.astype(np.intp)
            for totals, row in zip(tally, values, strict=True):
                totals += np.bincount(slots, row, len(totals))
        return tally

    def summarise(self, weights: Floats) -> ColumnSummary:
        """Rows with an unseen level must have no weight, as is so in training."""
        coding, [tally] = self.coding, self._tally(weights[None])
        totals = np.add.reduceat(tally, coding.first_slots[:-1])
        total = np.repeat(totals, np.diff(coding.first_slots))[coding.dummy_slots]
        share = tally[coding.dummy_slots] / total
        dummies = share, total * share * (1 - share), np.floor(share), np.ceil(share)
        return ColumnSummary(*map(coding.joined, self.numbers.summarise(weights), dummies))

    def centred(self, centre: Floats, spread: Floats) -> Block:
        terms = self.coding.number_terms
        numbers = self.numbers.centred(centre[terms], spread[terms])
        assert isinstance(numbers, DenseBlock)
        rest = centre.copy()
        rest[terms] = 0.0
        return Shifted(replace(self, numbers=numbers), rest)

    def take(self, rows: Ints | slice) -> CodedBlock:
        slots = np.ascontiguousarray(self.slots[:, rows])
        return CodedBlock(self.numbers.take(rows), slots, self.coding)

    def select(self, terms: Ints) -> CodedBlock:
        old = self.coding
        numbers, dummies = np.isin(old.number_terms, terms), np.isin(old.dummy_terms, terms)
        # Slots that no term uses any more close up into one, so that the tallies stay small.
        used = np.zeros(old.n_slots, bool)
        used[old.first_slots[:-1]] = used[old.first_slots[1:] - 1] = True
        used[old.dummy_slots[dummies]] = True
        renumbered = np.cumsum(used) - 1
        first_slots = np.append(renumbered[old.first_slots[:-1]], used.sum())
        references = np.repeat(first_slots[:-1], np.diff(old.first_slots))
        coding = Coding(
            first_slots,
            np.searchsorted(terms, old.number_terms[numbers]),
            np.searchsorted(terms, old.dummy_terms[dummies]),
            renumbered[old.dummy_slots[dummies]],
            renumbered[old.unseen_slots[dummies]],
            old.dummy_shares[dummies],
        )
        slots = np.where(used, renumbered, references).astype(np.uint32)[self.slots]
        return CodedBlock(self.numbers.select(np.flatnonzero(numbers)), slots, coding)

    def dense(self) -> Floats:
        n_rows = self.shape[0]
        indicators = np.zeros((n_rows, self.coding.n_slots))
        indicators[np.arange(n_rows), self.slots] = 1.0
        return self.coding.joined(self.numbers.dense(), self.coding.by_dummy(indicators))

    def above(self, others: Sequence[Block]) -> CodedBlock | None:
        alike = [
            other
            for other in others
            if isinstance(other, CodedBlock)
            and np.array_equal(other.coding.dummy_terms, self.coding.dummy_terms)
        ]
        if len(alike) < len(others):
            return None
        numbers = self.numbers.above([other.numbers for other in alike])
        slots = np.concatenate([part.slots for part in (self, *alike)], axis=1)
        return None if numbers is None else CodedBlock(numbers, slots, self.coding)

    def first_non_finite(self) -> tuple[int, int, float] | None:
        found = self.numbers.first_non_finite()
        return found and (found[0], int(self.coding.number_terms[found[1]]), found[2])

    def fused(self, coef: Floats) -> Fused | None:
        coding = self.coding
        numbers = self.numbers.fused(coef[:, coding.number_terms])
        if numbers is None:
            return None
        from logitry.kernels.compiler import read_only
        from logitry.kernels.layouts import Coded

        tally = np.zeros((len(coef), coding.n_slots))
        layout = Coded(numbers.layout, read_only(self.slots), coding.slot_effects(coef), tally)
        return Fused(
            layout,
            numbers.tile_rows,
            lambda: coding.joined(numbers.gradient(), coding.by_dummy(tally)),
        )
