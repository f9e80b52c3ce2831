"""Solves a run of penalties on the columns that look likely to matter, then checks all the rest."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np

from logitry.arrays import Floats, Ints, Mask
from logitry.solvers.lockstep import run_together
from logitry.solvers.objective import Point, Solution, Status, Stop
from logitry.solvers.penalty import ElasticNet
from logitry.solvers.proximal import Loss, Walker

# Penalties that share a working set, and the pass over all columns that checks them.
_RUN = 6
# A column joins the working set once it is expected to pull this hard.
_LIKELY = 0.95
# If one that found no room pulls harder than this, the working set is sure to be too small.
_FAR = 2.0
_ROUGHLY = Stop(relative=1e-3, absolute=np.inf, max_iter=20)
# A column that is left out may pull this much harder than its penalty, for the solver's error.
_SLACK = 1 + 1e-7
# A lane starts cold, which pays only if it has a few penalties to follow.
_PENALTIES_TO_A_LANE = 4
# The room for newcomers to the working set, however few columns are in use.
LEAST_ROOM = 40


def solve_each(
    loss: Loss, here: Point, penalties: Sequence[ElasticNet], stop: Stop, room: int = LEAST_ROOM
) -> Iterator[Solution]:
    """The optimum under each penalty. They must fall, and the start must be sparse."""
    columns: Ints = np.zeros(1, np.intp)  # the working set, which always has the intercept
    done = 0
    values: list[float] = []  # so far, of a penalty that has been begun but not solved
    pulls: deque[Floats] = deque(maxlen=_RUN + 1)  # at the latest solutions
    while done < len(penalties):
        run = penalties[done : done + _RUN]
        is_used = here.coef.any(axis=0) | ((run[0].l1 == 0) & here.gradient.any(axis=0))
        # Columns stay for as long as one penalty is unsolved, so that the search cannot go round.
        is_used[columns if values else 0] = True
        pull = _pull(here, run[-1])
        if len(pulls) > _RUN:
            # Pulls grow over the next run about as they did over the last.
            expected = 2 * pulls[-1] - pulls[0]
            pull = np.maximum(expected, _pull(here, run[0])) if values else expected
        columns = _with_newcomers(is_used, pull, room)
        if len(columns) > loss.most_selected:
            yield from _in_lanes(loss, here.coef, penalties[done:], stop)
            return
        excess = np.delete(_pull(here, run[0]), columns).max(initial=0) / _FAR
        if excess > 1 and len(values) < stop.max_iter:
            # Too few columns would overfit under so weak a penalty, so come part of the way first.
            stronger = ElasticNet(run[0].l1 * excess, run[0].l2)
            [(_, here)] = _among(columns, loss, here.coef, [stronger], _ROUGHLY)
            values.append(here.value + run[0](here.coef))
            continue
        found = _among(columns, loss, here.coef, run, stop)
        for penalty, (solution, here) in zip(run, found, strict=True):
            values, pull = values[:-1] + solution.values, _pull(here, penalty)
            lacks_column = np.delete(pull, columns).max(initial=0) > _SLACK
            if lacks_column and len(values) <= stop.max_iter:
                break  # and try this penalty again, with more columns
            status = Status.ITERATION_LIMIT if lacks_column else solution.status
            yield replace(solution, status=status, coef=here.coef, values=values)
            done, values = done + 1, []
            pulls.append(pull)


def _among(
    columns: Ints, loss: Loss, start: Floats, penalties: Sequence[ElasticNet], stop: Stop
) -> Iterator[tuple[Solution, Point]]:
    """Each solution on those columns alone, and its point among them all."""
    narrowed = [penalty.select(columns) for penalty in penalties]
    found = _in_lanes(loss.select(columns), start[:, columns], narrowed, stop)
    coefs = np.zeros((len(found), *start.shape))
    coefs[:, :, columns] = [solution.coef for solution in found]
    return zip(found, loss.at_each(coefs), strict=True)


def _in_lanes(
    loss: Loss, start: Floats, penalties: Sequence[ElasticNet], stop: Stop
) -> list[Solution]:
    """Cut the path into stretches that share their passes over the rows."""
    count, ladder = min(loss.lanes, math.ceil(len(penalties) / _PENALTIES_TO_A_LANE)), loss.ladder()
    cuts = pairwise(len(penalties) * lane // count for lane in range(count + 1))
    searches = (Walker(ladder, stop).follow(start, penalties[first:last]) for first, last in cuts)
    return list(chain(*run_together(searches, loss.at_each, count)))


def _pull(here: Point, penalty: ElasticNet) -> Floats:
    """Each column's steepest slope over its penalty. Past 1, it cannot stay at zero."""
    pull: Floats = np.abs(here.gradient).max(axis=0) / np.maximum(penalty.l1, 1e-100)
    return pull


def _with_newcomers(is_used: Mask, pull: Floats, room: int) -> Ints:
    """The columns in use, and up to as many again that pull hardest to join them."""
    newcomers = np.flatnonzero(~is_used & (pull > _LIKELY))
    most = max(room, int(is_used.sum()))
    if len(newcomers) > most:
        newcomers = newcomers[np.argpartition(-pull[newcomers], most)[:most]]
    return np.union1d(np.flatnonzero(is_used), newcomers)
