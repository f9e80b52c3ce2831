"""A fitted classifier: a schema, a rule from terms to logits, and a record of its fit."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from logitry.arrays import Array, Floats
from logitry.blocks.batch import Batch, StandIns
from logitry.blocks.block import Block
from logitry.errors import Notice
from logitry.models.decision import Decision
from logitry.reductions.profile import Profile
from logitry.tables.census import Census
from logitry.tables.schema import Schema


@dataclass(frozen=True, kw_only=True, eq=False)
class Classifier(ABC):
    """Holds no training rows. Its fields are what a model file stores: they are a format."""

    kind: ClassVar[str]  # its name in a model file and on the command line

    schema: Schema
    census: Census = field(default_factory=Census)
    aliased: tuple[int, ...] = ()  # places among the terms
    notices: tuple[Notice, ...] = ()
    decision: Decision = field(default_factory=Decision)
    profile: Profile | None = None  # attached by whatever sees the training rows again

    @abstractmethod
    def block_logits(self, block: Block) -> Array:
        """Scores × rows: the log-odds of the second of two classes, or else a logit for each."""

    @abstractmethod
    def check(self) -> None:
        """Raise ValueError if the fields do not fit together, as in a damaged file."""

    def linear_form(self) -> Floats | None:
        """Scores × (1 + terms), intercept first, if the logits are linear in the terms."""
        return None

    @property
    def assumed_shares(self) -> Floats:
        """The classes' shares that the fit's probabilities take for granted."""
        return np.array(self.census.class_weights) / self.census.weight

    @property
    def has_own_priors(self) -> bool:
        """Whether those shares were stated to be the truth, whatever the rows say."""
        return False

    def logits(self, batch: Batch) -> Array:
        """What predictions come from: the fit's logits, the decision's shift and the offset."""
        logits = self.block_logits(batch.block)
        if batch.stand_ins and self.linear_form() is None:
            logits = self._over_known_levels(batch.stand_ins(), logits)
        logits = self.decision.shifted(logits)
        return logits if batch.offset is None else logits + batch.offset

    def _over_known_levels(self, stand_ins: Iterable[StandIns], logits: Floats) -> Floats:
        means: Floats = np.zeros(logits.shape)
        is_unseen = np.zeros(logits.shape[1], bool)
        for rows, shares, block in stand_ins:
            np.add.at(means.T, rows, (self.block_logits(block) * shares).T)
            is_unseen[rows] = True
        means[:, ~is_unseen] = logits[:, ~is_unseen]
        return means


def check_shape(name: str, array: Floats, *shape: int) -> None:
    if array.shape != shape:
        raise ValueError(f"`{name}` has the shape {array.shape}, but the schema needs {shape}")
