"""What is kept of labelled rows once a model has scored them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from logitry.arrays import Floats, Ints, to_host
from logitry.blocks.batch import Batch
from logitry.metrics.of_probabilities import squared_errors
from logitry.metrics.ranking import Scores
from logitry.models.classifier import Classifier
from logitry.models.scoring import checked_logits
from logitry.reductions.likelihood import log_probabilities


@dataclass(frozen=True, slots=True, eq=False)
class Scored:
    """Rows that have weight. With more than two classes, the logits are log-probabilities."""

    labels: Ints
    logits: Floats
    weights: Floats | None

    @classmethod
    def of(cls, model: Classifier, locate: Callable[[int], str], batch: Batch) -> Scored:
        labels, logits = to_host(batch.labels), to_host(checked_logits(model, locate, batch))
        weights = None if batch.given_weights is None else to_host(batch.given_weights)
        if weights is not None:
            if len(used := weights.nonzero()[0]) < len(weights):
                labels, logits, weights = labels[used], logits.take(used, axis=1), weights[used]
            weights = None if (weights == 1).all() else weights
        return cls(labels, logits if len(logits) == 1 else log_probabilities(logits), weights)

    def reweighted(self, factors: Floats) -> Scored:
        weights = factors[self.labels]
        return replace(self, weights=weights if self.weights is None else weights * self.weights)

    def against_rest(self, place: int) -> Scores:
        """One class's log-odds."""
        if len(self.logits) == 1:
            log_odds = self.logits[0] if place else -self.logits[0]
        else:
            log_odds = _log_odds(self.logits[place])
        return Scores(log_odds, self.labels == place, self.weights)

    def of_likeliest(self) -> Scores:
        """The log-odds of each row's most probable class, and whether that is its own."""
        log_odds = _log_odds(self.logits.max(axis=0))
        return Scores(log_odds, self.labels == self.logits.argmax(axis=0), self.weights)

    def losses(self) -> tuple[Floats, Floats]:
        """Each row's log loss and squared error."""
        if len(self.logits) == 1:
            against = (1 - 2 * self.labels) * self.logits[0]
            losses = np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))
            return losses, np.expm1(-losses) ** 2
        own = self.logits[self.labels, np.arange(len(self.labels))]
        return -own, squared_errors(self.labels, np.exp(self.logits).T)


def _log_odds(logs: Floats) -> Floats:
    """From the logs of probabilities, with no loss of digits near 1."""
    with np.errstate(divide="ignore"):
        log_odds: Floats = logs - np.log(-np.expm1(logs))
    return log_odds
