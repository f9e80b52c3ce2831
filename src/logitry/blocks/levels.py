"""The category with the most levels. No two of its dummies share a row, which makes them cheap."""

from __future__ import annotations

from itertools import chain
from typing import NamedTuple

import numpy as np

from logitry.arrays import Floats, Ints
from logitry.blocks.block import Block
from logitry.blocks.coded import CodedBlock
from logitry.blocks.shifted import Shifted


class WidestCategory(NamedTuple):
    """The category's dummies, what has been subtracted from each, and the other terms."""

    terms: Ints
    centre: Floats
    others: Ints

    @classmethod
    def of(cls, block: Block) -> WidestCategory | None:
        """None unless the block is centred, and holds a category as codes."""
        if not (isinstance(block, Shifted) and isinstance(block.inner, CodedBlock)):
            return None
        coding = block.inner.coding
        is_level = coding.unseen_slots == coding.first_slots[_widest(block.inner) + 1] - 1
        terms = coding.dummy_terms[is_level]
        return cls(terms, block.centre[terms], np.delete(np.arange(coding.n_terms), terms))

    def sums(self, block: Block, weights: Floats) -> Floats:
        """Of w·[1, the other terms] over each level's rows, as levels × (1 + others)."""
        assert isinstance(block, Shifted)
        assert isinstance(block.inner, CodedBlock)
        coded, rest = block.inner, block.inner.select(self.others)
        # The reference level, and any that is unseen, go to a spare last place.
        places = np.full(coded.coding.n_slots, len(self.terms))
        is_level = np.isin(coded.coding.dummy_terms, self.terms, kind="table")
        places[coded.coding.dummy_slots[is_level]] = np.arange(len(self.terms))
        level, count = places[coded.slots[_widest(coded)]], len(self.terms) + 1

        numbers = (weights * column for column in rest.numbers.dense().T)
        tallies = [np.bincount(level, each, count) for each in chain([weights], numbers)]
        by_number = np.array(tallies, np.float64).T
        by_slot, cells = np.zeros((count, rest.coding.n_slots)), level * rest.coding.n_slots
        for category in np.delete(rest.slots, _widest(coded), axis=0):
            np.add.at(by_slot.reshape(-1), cells + category, weights)
        totals = by_number[:, :1]
        sums = rest.coding.joined(by_number[:, 1:], rest.coding.by_dummy(by_slot))
        return np.hstack([totals, sums - totals * block.centre[self.others]])[:-1]


def _widest(block: CodedBlock) -> int:
    return int(np.diff(block.coding.first_slots).argmax())
