"""Solves a run of penalties on the columns that look likely to matter, then checks all the rest."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from logitry.arrays import Floats, Ints
from logitry.solvers.objective import Point, Solution, Status, Stop
from logitry.solvers.penalty import ElasticNet
from logitry.solvers.proximal import Loss, Walker, together

# With so few columns, leaving some out would save nothing.
_FEW_COLUMNS = 128
_FEWEST_NEWCOMERS = 40
_RUN = 6
# A column that is left out may pull this much harder than its penalty, for the solver's error.
_SLACK = 1 + 1e-7


def solve_each(
    loss: Loss, start: Point, penalties: Sequence[ElasticNet], stop: Stop
) -> Iterator[Solution]:
    """The optimum under each penalty. They must fall, and `start` must be sparse."""
    if start.coef.shape[1] <= _FEW_COLUMNS or not penalties[0].l1.any():
        yield from _in_lanes(loss, start, penalties, stop)
        return
    here, done, columns = start, 0, np.zeros(1, np.intp)
    values: list[float] = []
    while done < len(penalties):
        run = penalties[done : done + _RUN]
        columns = np.union1d(columns if values else columns[:1], _likely(here, run[-1]))
        part = Point(here.coef[:, columns], here.value, here.gradient[:, columns])
        walker = Walker((working := loss.select(columns)).ladder(), part, stop)
        [found] = together(working, [walker.follow([each.select(columns) for each in run])])
        points = loss.at_each([_widened(each.coef, columns, here.coef) for each in found])
        for penalty, solution, here in zip(run, found, points, strict=True):
            values = values[:-1] + solution.values
            is_short = np.delete(_pull(here, penalty), columns).max(initial=0) > _SLACK
            if is_short and len(values) <= stop.max_iter:
                break
            status = Status.ITERATION_LIMIT if is_short else solution.status
            yield replace(solution, status=status, coef=here.coef, values=values)
            done, values = done + 1, []


def _in_lanes(
    loss: Loss, start: Point, penalties: Sequence[ElasticNet], stop: Stop
) -> Iterator[Solution]:
    """Cut the path into stretches that share their passes over the rows."""
    count, ladder = min(loss.lanes, -(-len(penalties) // 4)), loss.ladder()
    cuts = [len(penalties) * lane // count for lane in range(count + 1)]
    solvers = [
        Walker(ladder, start, stop).follow(penalties[first:last]) for first, last in pairwise(cuts)
    ]
    for stretch in together(loss, solvers):
        yield from stretch


def _pull(here: Point, penalty: ElasticNet) -> Floats:
    """Each column's steepest slope over its penalty. At an optimum, none is above 1."""
    slopes = np.abs(here.gradient).max(axis=0)
    pull: Floats = np.divide(
        slopes, penalty.l1, np.where(slopes, np.inf, 0.0), where=penalty.l1 > 0
    )
    return pull


def _likely(here: Point, penalty: ElasticNet) -> Ints:
    """The columns in use, and those that pull hardest to join them."""
    is_used, pull = here.coef.any(axis=0), _pull(here, penalty)
    is_used |= pull == np.inf
    newcomers = np.flatnonzero(~is_used & (pull > 0.9))
    most = max(_FEWEST_NEWCOMERS, int(is_used.sum()))
    if len(newcomers) > most:
        newcomers = newcomers[np.argpartition(-pull[newcomers], most)[:most]]
    return np.append(np.flatnonzero(is_used), newcomers)


def _widened(coef: Floats, columns: Ints, like: Floats) -> Floats:
    whole = np.zeros_like(like)
    whole[:, columns] = coef
    return whole
