"""What the Gaussian classifiers share: one pass gathers the evidence, and algebra does the rest."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from logitry.arrays import Array, Floats, Ints
from logitry.blocks.by_class import Form
from logitry.errors import InputError, Notice, listing
from logitry.models.classifier import Classifier, check_shape
from logitry.reductions.class_moments import ClassMoments
from logitry.tables.census import Census
from logitry.tables.dataset import Dataset
from logitry.tables.schema import Schema
from logitry.threads import serial_blas


@dataclass(frozen=True, slots=True)
class GaussianOptions:
    priors: tuple[float, ...] | None = None  # in the order of the classes
    shrinkage: float | Literal["auto"] | None = None
    unbiased: bool = False
    n_components: int | None = None

    def __post_init__(self) -> None:
        shrinkage, count = self.shrinkage, self.n_components
        is_share = isinstance(shrinkage, Real) and not isinstance(shrinkage, bool)
        if not (0 <= float(shrinkage or 0) <= 1 if is_share else shrinkage in (None, "auto")):
            raise InputError(
                f'`shrinkage` cannot be {shrinkage!r}. Give a number from 0 to 1, or "auto".'
            )
        if self.unbiased not in (False, True):
            raise InputError(f"`unbiased` cannot be {self.unbiased!r}. Give True or False.")
        if count is not None and not (isinstance(count, Integral) and count >= 1):
            raise InputError(f"`n_components` cannot be {count!r}. Give a whole number from 1 up.")


def ordered_priors(priors: Any, schema: Schema) -> tuple[float, ...] | None:
    """From a sequence in the classes' order, or a mapping from their labels."""
    if priors is None:
        return None
    classes = schema.classes
    if hasattr(priors, "items"):
        given: Mapping[Any, float] = dict(priors.items())
        if sorted(map(schema.class_index.find, given)) != [*range(len(classes))]:
            raise InputError(
                f"`priors` names {listing([*given])}, but the classes are {listing(classes)}. "
                "Give one to each."
            )
        priors = [given[label] for label in sorted(given, key=schema.class_index.find)]
    values = np.asarray(priors)
    if values.dtype.kind not in "fiu" or values.shape != (len(classes),):
        raise InputError(
            f"`priors` is {priors!r}, but the classes are {listing(classes)}. Give one number to "
            "each, in that order."
        )
    if not ((values > 0).all() and abs(values.sum() - 1) < 1e-5):
        raise InputError(
            f"`priors` must be positive and add up to 1, but they are {values.tolist()}. Divide "
            "them by their sum, and leave out any class that cannot occur."
        )
    return tuple((values / values.sum(dtype=float)).tolist())


class Evidence(NamedTuple):
    """All that is kept of the rows."""

    schema: Schema
    census: Census
    moments: ClassMoments
    notices: tuple[Notice, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class GaussianModel(Classifier):
    """It keeps its moments, so that more rows can be added later."""

    takes: ClassVar[tuple[str, ...]]  # the options that apply, beside `priors` and `unbiased`

    options: GaussianOptions
    moments: ClassMoments
    priors: Floats

    @property
    def means(self) -> Floats:
        """Classes × terms."""
        return self.moments.means

    @property
    def assumed_shares(self) -> Floats:
        return self.priors

    @property
    def has_own_priors(self) -> bool:
        return self.options.priors is not None or not self.census.weight

    @classmethod
    def fit(cls, dataset: Dataset, options: GaussianOptions | None = None) -> Self:
        options = options or GaussianOptions()
        dataset.require_classes()
        cls.check_options(options, dataset.schema)
        return cls.from_evidence(cls.gather(dataset, options), options)

    @classmethod
    def check_options(cls, options: GaussianOptions, schema: Schema) -> None:
        ordered_priors(options.priors, schema)
        for name in ("shrinkage", "n_components"):
            if getattr(options, name) is not None and name not in cls.takes:
                raise InputError(f"`{name}` does not apply to {cls.kind}. Leave it out.")

    @classmethod
    def gather(cls, dataset: Dataset, options: GaussianOptions) -> Evidence:
        schema, census = dataset.schema, dataset.census
        if schema.has_offset:
            raise InputError(f"`offset` does not apply to {cls.kind}. Use logistic regression.")
        form = cls.form_for(schema, census, options)
        moments = gather_moments(dataset, form)
        return Evidence(schema, census, moments, dataset.source.notices + dataset.column_notices)

    @classmethod
    def from_evidence(cls, evidence: Evidence, options: GaussianOptions) -> Self:
        schema, census, moments, notices = evidence
        priors = moments.shares if options.priors is None else np.array(options.priors)
        with serial_blas:
            fields = cls.solve(schema, census, counted_as_rows(moments, census), priors, options)
        fields["notices"] = notices + census.notices() + fields["notices"]
        return cls(
            schema=schema, census=census, options=options, moments=moments, priors=priors, **fields
        )

    @classmethod
    @abstractmethod
    def form_for(cls, schema: Schema, census: Census, options: GaussianOptions) -> Form:
        """The scatter that the model needs. Refuses one that would not fit in memory."""

    @classmethod
    @abstractmethod
    def solve(
        cls,
        schema: Schema,
        census: Census,
        moments: ClassMoments,
        priors: Floats,
        options: GaussianOptions,
    ) -> dict[str, Any]:
        """Its own fields, `aliased` and `notices`. The weights add up to the sample size."""

    def check(self) -> None:
        n_classes, n_terms = len(self.schema.classes), len(self.schema.terms)
        check_shape("priors", self.priors, n_classes)
        check_shape("moments.weights", self.moments.weights, n_classes)
        check_shape("moments.means", self.means, n_classes, n_terms)
        shapes = {
            "diagonal": (n_classes, n_terms),
            "separate": (n_classes, n_terms, n_terms),
            "pooled": (n_terms, n_terms),
            "factor": (*self.moments.scatter.shape[:1], n_terms),
        }
        check_shape("moments.scatter", self.moments.scatter, *shapes[self.moments.form])
        for name, value in (*vars(self).items(), *vars(self.moments).items()):
            if isinstance(value, np.ndarray) and not np.isfinite(value).all():
                raise ValueError(f"`{name}` holds a value that is not finite")


def gather_moments(dataset: Dataset, form: Form) -> ClassMoments:
    """One pass over the rows, which refuses values that float64 cannot square."""
    n_classes = max(len(dataset.schema.classes), 1)
    with serial_blas:
        moments = dataset.batches.fold(partial(ClassMoments.of, n_classes=n_classes, form=form))
    if not moments.weights.any() and np.isfinite(moments.means).all():
        return moments
    with np.errstate(invalid="ignore", over="ignore"):
        squares = moments.total
    # The bounds leave room in float64's range for the algebra that follows.
    if not (is_sound := (squares < 1e300) & (squares > 1e-280)).all():
        # A constant column has no squares either, unlike one whose values underflowed.
        is_sound |= (squares == 0) & (np.abs(moments.means) > 1e-140).any(axis=0)
        is_sound |= (squares == 0) & ~moments.means.any(axis=0)
    if not is_sound.all():
        dataset.refuse_non_finite()
        term = int(is_sound.argmin())
        raise InputError(
            f"The values of {dataset.schema.terms[term]!r} are too "
            f"{'small' if squares[term] < 1 else 'large'} to square. Change their unit, or "
            "use a scaler first."
        )
    return moments


def counted_as_rows(moments: ClassMoments, census: Census) -> ClassMoments:
    """Rescaled so that the weights add up to the sample size."""
    if census.sample_size == census.weight:
        return moments
    factor = census.sample_size / census.weight
    scatter = moments.scatter * (factor**0.5 if moments.form == "factor" else factor)
    return replace(moments, weights=moments.weights * factor, scatter=scatter)


def divisors(moments: ClassMoments, options: GaussianOptions) -> tuple[Floats, float]:
    """What each class's scatter is divided by, and what the pooled one is."""
    lost = float(options.unbiased)
    pooled = float(moments.weights.sum()) - lost * len(moments.weights)
    return np.maximum(moments.weights - lost, 0.0), max(pooled, 1.0)


def degenerate(schema: Schema, aliased: Ints, floored: Ints) -> dict[str, Any]:
    """The fields that record which terms were dropped, and which were floored."""
    notices = []
    if len(aliased):
        names = listing([schema.terms[term] for term in aliased])
        notices.append(Notice("info", f"Left out {names}: constant, or set by earlier columns."))
    if len(floored):
        message = (
            f"{listing([schema.terms[term] for term in floored])}, alone or with earlier columns, "
            "did not vary within any class, and so classified the rows perfectly. Check that the "
            "target has not leaked into the columns, and that the rows outnumber the terms."
        )
        notices.append(Notice("data", message))
    return {"aliased": tuple(aliased.tolist()), "notices": tuple(notices)}


def as_scores(logits: Array) -> Array:
    """From a row for each class to a model's scores: two classes share one."""
    return logits[1:, ...] - logits[:1, ...] if logits.shape[0] == 2 else logits
