"""Each class's weight, means and scatter: all that a Gaussian model needs to know of its rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from logitry.arrays import Floats, to_host
from logitry.blocks.batch import Batch
from logitry.blocks.by_class import Classes, Form, means_and_scatter


@dataclass(frozen=True, eq=False)
class ClassMoments:
    """`scatter` holds weighted sums of products about the class means, in the given `form`."""

    form: Form
    weights: Floats
    means: Floats  # classes × terms
    scatter: Floats

    @classmethod
    def of(cls, batch: Batch, n_classes: int, form: Form) -> ClassMoments:
        """Rows without labels are one class."""
        labels = np.zeros(len(batch), np.int32) if batch.labels is None else to_host(batch.labels)
        classes = Classes(labels, to_host(batch.weights), n_classes)
        with np.errstate(invalid="ignore", over="ignore"):
            means, scatter = means_and_scatter(batch.block, classes, form)
        means[classes.totals == 0] *= 0.0
        return cls(form, classes.totals, means, scatter)

    def merge(self, other: ClassMoments) -> ClassMoments:
        weights = self.weights + other.weights
        shares = other.weights / np.where(weights > 0, weights, 1.0)
        with np.errstate(invalid="ignore", over="ignore"):
            gaps = other.means - self.means
            means = self.means + shares[:, None] * gaps
            # What each class's scatter gains from the distance between its two parts.
            gaps *= np.sqrt(self.weights * shares)[:, None]
            if self.form == "factor":
                scatter = np.vstack([self.scatter, other.scatter, gaps[gaps.any(axis=1)]])
                return ClassMoments(self.form, weights, means, scatter)
            if self.form == "separate":
                scatter = np.einsum("ki,kj->kij", gaps, gaps)
            else:
                scatter = gaps.T @ gaps if self.form == "pooled" else gaps * gaps
            scatter += self.scatter
            scatter += other.scatter
        return ClassMoments(self.form, weights, means, scatter)

    def multiplied_out(self) -> ClassMoments:
        """With the pooled matrix in place of a factor."""
        if self.form != "factor":
            return self
        return replace(self, form="pooled", scatter=self.scatter.T @ self.scatter)

    @property
    def shares(self) -> Floats:
        return self.weights / float(self.weights.sum())

    @cached_property
    def spread_of_means(self) -> Floats:
        """Classes × terms: a B for which BᵀB is the scatter between the classes."""
        gaps = self.means - self.means[0]
        centred: Floats = gaps - self.shares @ gaps
        return centred * np.sqrt(self.weights)[:, None]

    @cached_property
    def within(self) -> Floats:
        """Each term's sum of squares about the class means."""
        subscripts = {"diagonal": "kj->j", "separate": "kjj->j", "pooled": "jj->j"}
        squares: Floats = (
            np.einsum("ij,ij->j", self.scatter, self.scatter)
            if self.form == "factor"
            else np.einsum(subscripts[self.form], self.scatter)
        )
        return squares

    @cached_property
    def between(self) -> Floats:
        """What the class means add to each term's sum of squares."""
        squares: Floats = np.square(self.spread_of_means).sum(axis=0)
        return squares

    @property
    def total(self) -> Floats:
        return self.within + self.between
