"""What stands between a fit and its predictions: a correction of the logits, and a threshold."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from logitry.arrays import Array, Floats, beside, namespace
from logitry.tables.schema import Schema


@dataclass(frozen=True, slots=True, kw_only=True)
class Decision:
    """By default the logits stay as they are, and the most probable class is predicted."""

    # One for each score, added to its logit so that the classes have the shares `base_rates`.
    shift: tuple[float, ...] = ()
    base_rates: tuple[float, ...] = ()
    # The event is predicted where its log-odds, once shifted, are at least this, and elsewhere the
    # most probable other class. A probability would not do: near 1 it has no digits left.
    cutoff: float | None = None
    reason: str = ""  # how the cutoff was chosen

    @property
    def threshold(self) -> float | None:
        """The cutoff as a probability of the event."""
        return None if self.cutoff is None else float(f"{sigmoid(self.cutoff):.15g}")

    def shifted(self, logits: Array) -> Array:
        return logits + beside(np.array(self.shift)[:, None], logits) if self.shift else logits

    def choose(self, logits: Array, event: int | None) -> Array:
        """Each row's predicted class, as its place among the classes."""
        xp, n_scores = namespace(logits), logits.shape[0]
        if self.cutoff is None or event is None:
            if n_scores == 1:
                return xp.astype(logits[0, :] > 0, xp.int64)
            return xp.argmax(logits, axis=0)
        is_event = log_odds(logits, event) >= self.cutoff
        if n_scores == 1:
            return xp.astype(is_event if event else ~is_event, xp.int64)
        return xp.where(is_event, event, xp.argmax(_without(logits, event), axis=0))

    def check(self, schema: Schema) -> None:
        """Raise ValueError if this does not fit the schema, as in a damaged file."""
        if len(self.shift) not in (0, schema.n_scores):
            raise ValueError(f"the decision's `shift` needs {schema.n_scores} values")
        if not all(map(math.isfinite, (*self.shift, self.cutoff or 0.0))):
            raise ValueError("the decision's `shift` and `cutoff` must be finite")
        if self.cutoff is not None and schema.positive is None:
            raise ValueError("the decision has a `cutoff`, but no class is the event")


def log_odds(logits: Array, place: int) -> Array:
    """Each row's log-odds of one class against all the others."""
    if logits.shape[0] == 1:
        return logits[0, :] if place else -logits[0, :]
    xp, others = namespace(logits), _without(logits, place)
    top = xp.max(others, axis=0)
    return logits[place, :] - top - xp.log(xp.sum(xp.exp(others - top), axis=0))


def sigmoid(log_odds: Floats | float) -> Floats:
    with np.errstate(over="ignore"):
        probability: Floats = 1 / (1 + np.exp(-log_odds))
    return probability


def _without(logits: Array, place: int) -> Array:
    is_left_out = beside(np.arange(logits.shape[0])[:, None] == place, logits)
    return namespace(logits).where(is_left_out, -math.inf, logits)
