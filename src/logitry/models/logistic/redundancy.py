"""Which terms are aliased, decided on all the rows at the cost of a sample's Gram matrix."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from logitry.arrays import Floats, Ints, Mask, slices, to_host
from logitry.blocks.batch import Batch
from logitry.models.aliasing import ALIASED_SQUARE, SUSPECT_SQUARE, ordered_cholesky
from logitry.models.logistic.arrows import arrows
from logitry.models.logistic.costs import arrow_cost
from logitry.models.logistic.design import Design
from logitry.models.logistic.objective import MOST_DENSE
from logitry.solvers.inverses import ConjugateGradient, Linear

_CELLS_AT_ONCE = 2**20
# A guide that came nearer to the singular matrix would magnify the rounding of its null space.
_GUIDE_RIDGE = 1e-4
# What is left of a probe's entry, which starts near 1, is only the solver's error below this.
_TRACE = 1e-6
_MOST_PROBES = 128


def aliased_terms(design: Design, among: Mask, gram: Floats | None) -> Mask:
    """`gram` is of all the terms, in solver units, on any of the rows; None if it is too large."""
    aliased, terms = np.zeros(len(among), bool), np.flatnonzero(among)
    if not len(terms):
        return aliased
    if gram is None:
        aliased[_by_probing(design, terms)] = True
    else:
        gram = gram if len(terms) == len(gram) else gram[np.ix_(terms, terms)]
        aliased[_by_gram(design, terms, gram)] = True
    return aliased


def _by_gram(design: Design, terms: Ints, gram: Floats) -> Ints:
    kept, factor = ordered_cholesky(gram, SUSPECT_SQUARE / np.clip(gram.diagonal(), 1e-30, 1))
    if len(kept) == len(terms):
        return terms[:0]
    # Regress each suspect on the kept terms before it. One pass then measures what is left.
    suspects = np.setdiff1d(np.arange(len(terms)), kept)
    shared = np.linalg.solve(factor, gram[np.ix_(kept, suspects)]) * (kept[:, None] < suspects)
    leftovers = np.zeros((len(suspects), len(design.centre)))
    leftovers[:, terms[kept]] = -np.linalg.solve(factor.T, shared).T
    leftovers[np.arange(len(suspects)), terms[suspects]] = 1.0
    leftovers *= design.inverse_scale[1:]
    left = design.rows.fold(partial(_gram_of_combinations, leftovers)) / design.rows.weight
    floors = ALIASED_SQUARE / np.maximum(left.diagonal(), 1e-30)
    cleared, _ = ordered_cholesky(left, np.maximum(floors, SUSPECT_SQUARE / 10))
    return terms[np.delete(suspects, cleared)]


def _gram_of_combinations(combinations: Floats, batch: Batch) -> Floats:
    total = np.zeros((len(combinations), len(combinations)))
    step = max(_CELLS_AT_ONCE // len(combinations), 1024)
    for rows in slices(len(batch), step):
        values = batch.block.take(rows).times(combinations)
        total += to_host((values * batch.weights[rows]) @ values.T)
    return total


def _by_probing(design: Design, terms: Ints) -> list[int]:
    """Random combinations that vanish on every row show which terms take part in a dependency."""
    rng, count = np.random.default_rng(0), 2
    found: list[int] = []
    while len(terms):
        null = _vanishing(design, terms, rng.standard_normal((count, len(terms))))
        involved = np.abs(null).max(axis=0) > _TRACE
        terms, null = terms[involved], null[:, involved]
        if 0 < len(terms) <= MOST_DENSE:
            scale = design.inverse_scale[1 + terms]
            gram = design.rows.fold(partial(_gram_of_terms, terms)) / design.rows.weight
            return [*found, *_by_gram(design, terms, gram * np.outer(scale, scale)).tolist()]
        last = _last_places(null)
        found += terms[last].tolist()
        if len(last) < count:  # there were probes to spare, so no dependency is left
            break
        terms, count = np.delete(terms, last), min(4 * count, _MOST_PROBES)
    return found


def _vanishing(design: Design, terms: Ints, probes: Floats) -> Floats:
    """What is left of each probe once all that the rows can see is taken out."""
    scale, places = np.zeros_like(design.inverse_scale), np.append(0, 1 + terms)
    scale[places] = design.inverse_scale[places]

    def times(directions: Floats) -> Floats:
        sums = design.rows.fold(partial(_gram_times, (directions * scale)[:, 1:]))
        return np.insert(sums, 0, 0.0, axis=1) * scale / design.rows.weight

    guide: Linear = np.copy
    if math.isfinite(arrow_cost(design.rows, 1)):
        [guide] = arrows(design.rows, _weights, scale, np.where(scale > 0, _GUIDE_RIDGE, 1.0))
    whole = np.zeros((len(probes), len(scale)))
    whole[:, 1 + terms] = probes
    return probes - ConjugateGradient(times, guide, 1e-12)(times(whole))[:, 1 + terms]


def _last_places(null: Floats) -> list[int]:
    """Eliminating from the right finds the last term of each dependency."""
    places = []
    while len(null) and (sizes := np.abs(null).max(axis=0)).max(initial=0) > _TRACE:
        place = int(np.flatnonzero(sizes > _TRACE)[-1])
        pivot = int(np.abs(null[:, place]).argmax())
        rest = np.delete(null, pivot, axis=0)[:, :place]
        shares = np.delete(null[:, place], pivot) / null[pivot, place]
        null = rest - np.outer(shares, null[pivot, :place])
        places.append(place)
    return places


def _weights(batch: Batch) -> Floats:
    return batch.weights[None, :]


def _gram_times(directions: Floats, batch: Batch) -> Floats:
    return batch.block.transposed_times(batch.block.times(directions) * batch.weights)


def _gram_of_terms(terms: Ints, batch: Batch) -> Floats:
    gram: Floats = batch.block.select(terms).grams(batch.weights[None, :])[0]
    return gram
