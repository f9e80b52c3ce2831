"""Which log-odds are reported, and what their coefficients are called."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from logitry.arrays import Floats
from logitry.tables.schema import Schema, level_term


class Comparisons(NamedTuple):
    """The event against each other class, or if there is none each class against the first."""

    names: list[str]
    weights: Floats  # comparisons × scores
    description: str

    @classmethod
    def of(cls, schema: Schema) -> Comparisons:
        classes, event = schema.classes, schema.positive
        others = [place for place in range(len(classes)) if place != (event or 0)]
        pairs = [(other, 0) if event is None else (event, other) for other in others]
        # The first of two classes has no score of its own.
        scores = np.eye(len(classes))[:, -schema.n_scores :]
        top, bottom = (repr(classes[place]) for place in pairs[0])
        if len(pairs) > 1:
            top, bottom = ("each class", bottom) if event is None else (top, "each other class")
        return cls(
            [f"{classes[a]}:{classes[b]}" for a, b in pairs],
            np.array([scores[a] - scores[b] for a, b in pairs]),
            f"{top} against {bottom}",
        )


def coefficient_names(schema: Schema) -> list[str]:
    """A column may itself be named "intercept"."""
    return ["(intercept)" if "intercept" in schema.terms else "intercept", *schema.terms]


def reference_names(schema: Schema) -> dict[int, str]:
    """Each reference level's name, by the place of the coefficient that follows it."""
    categories = schema.categories
    return {
        1 + term.places.start: level_term(term.name, categories[term.name].levels[0])
        for term in schema.whole_terms
        if term.name in categories and 0 < len(term.places) < len(categories[term.name].levels)
    }
