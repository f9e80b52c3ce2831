"""How far each column has moved since training, by the population stability index (PSI)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from logitry.arrays import Floats
from logitry.errors import InputError
from logitry.inference.distributions import chi2_tail
from logitry.metrics.uncertainty import WeightKind
from logitry.models.classifier import Classifier
from logitry.reductions.profile import Counts, Profile, number_places
from logitry.tables.dataset import Dataset
from logitry.tables.schema import Schema

# The customary limits. Few rows pass them by chance, so a shift must be significant as well.
MODERATE, LARGE = 0.1, 0.25
_SIGNIFICANT = 0.01


@dataclass(frozen=True, slots=True, eq=False)
class Shift:
    """One column's shares by bin or level, in training and now."""

    column: str
    before: Floats
    after: Floats
    edges: Floats | None  # None for a category
    psi: float
    size: Literal["small", "within chance", "moderate", "large"]

    @property
    def is_real(self) -> bool:
        return self.size in ("moderate", "large")

    @property
    def widest(self) -> int:
        """The bin or level whose share has changed most."""
        return int(np.abs(self.after - self.before).argmax())

    def name_of(self, place: int, schema: Schema) -> str:
        if self.edges is None:
            levels = (*schema.categories[self.column].levels, "a new level")
            return "missing" if levels[place] is None else str(levels[place])
        if place > len(self.edges):
            return "missing"
        is_time = self.column in schema.times
        # The two edges of a bin that holds one value differ only in their last digits.
        ends = [_written(edge, is_time, 6) for edge in self.edges.tolist()]
        if place == 0:
            return f"{'under' if ends[0] == ends[1] else 'up to'} {ends[0]}"
        if place == len(ends) or ends[place - 1] == ends[place]:
            return f"over {ends[-1]}" if place == len(ends) else ends[place]
        low, high = (_written(self.edges[at], is_time, 4) for at in (place - 1, place))
        return f"{low} to {high}" if low != high else f"{ends[place - 1]} to {ends[place]}"


@dataclass(frozen=True, slots=True)
class Drift:
    shifts: tuple[Shift, ...]  # the real ones first, and then by falling PSI
    n_unknown: int  # columns of numbers for which the model has no summary


def measure_drift(model: Classifier, dataset: Dataset, weights: WeightKind | None = None) -> Drift:
    """The rows need no labels. Categories need no profile, since the schema has their shares."""
    schema, census = model.schema, model.census
    profile = model.profile or Profile.of(dataset, np.zeros(0, np.intp))
    found = dataset.records.fold(partial(Counts.of, dataset.encoder, profile.places, profile.edges))
    if not found.weight:
        raise InputError("There are no rows to compare with the training rows. Check the data.")
    # The number of equal rows that would measure a share as well, now and in training.
    n_now, n_then = found.weight**2 / found.squares, float(census.n_used)
    if weights == "counts":
        n_now, n_then = max(found.weight, found.n_rows), census.sample_size
    elif census.is_weighted:
        n_then *= n_now / found.n_rows
    n_counted = n_then if profile.n_rows == census.n_used else min(n_then, profile.n_rows)

    count = len(profile.places) + len(schema.categories)
    shift = partial(_shift, level=_SIGNIFICANT / max(count, 1))
    numbers = zip(profile.places.tolist(), profile.edges, profile.shares, found.bins, strict=True)
    shifts = [
        shift(schema.columns[place], edges, before, totals / found.weight, n_counted, n_now)
        for place, edges, before, totals in numbers
    ]
    shifts += [
        shift(name, None, np.append(category.shares, 0.0), totals / found.weight, n_then, n_now)
        for (name, category), totals in zip(schema.categories.items(), found.levels, strict=True)
    ]
    shifts.sort(key=lambda each: (not each.is_real, -each.psi))
    return Drift(tuple(shifts), len(number_places(schema)) - len(profile.places))


def _shift(
    column: str,
    edges: Floats | None,
    before: Floats,
    after: Floats,
    n_before: float,
    n_after: float,
    level: float,
) -> Shift:
    is_used = before + after > 0
    p, q = before[is_used], after[is_used]
    # A bin that is empty on one side gets half a row there, or else the index would be infinite.
    filled_p = np.where(p > 0, p, np.minimum(0.5 / n_before, q))
    filled_q = np.where(q > 0, q, np.minimum(0.5 / n_after, p))
    psi = float((filled_q - filled_p) @ np.log(filled_q / filled_p))
    if psi < MODERATE:
        return Shift(column, before, after, edges, psi, "small")
    pearson = n_before * n_after * float(((p - q) ** 2 / (n_before * p + n_after * q)).sum())
    if chi2_tail(pearson, len(p) - 1) > level:
        return Shift(column, before, after, edges, psi, "within chance")
    return Shift(column, before, after, edges, psi, "large" if psi >= LARGE else "moderate")


def _written(edge: float, is_time: bool, digits: int) -> str:
    if is_time:
        return str(np.datetime64(int(edge + 0.01), "D"))
    return f"{float(f'{edge:.{digits}g}') if abs(edge) > 1e-300 else 0:,.10g}"
