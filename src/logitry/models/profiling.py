"""Gives a model the summaries of its training columns, from which drift is measured."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

import numpy as np

from logitry.arrays import Floats
from logitry.models.classifier import Classifier
from logitry.models.gaussian import GaussianModel
from logitry.reductions.moments import Moments
from logitry.reductions.profile import Profile, number_places
from logitry.tables.dataset import Dataset

M = TypeVar("M", bound=Classifier)

# More would make the summaries the bulk of a wide model's file.
MOST_COLUMNS = 5_000


def profiled(model: M, training: Dataset) -> M:
    """Of very many columns, it takes those that move the scores most."""
    if model.profile is not None:
        return model
    schema = model.schema
    places = number_places(schema)
    if len(places) > MOST_COLUMNS:
        by_term = influence(model, training.batches.fold(Moments.of).sd).tolist()
        by_name: dict[str, float] = {}
        for term in schema.whole_terms:
            for name in term.columns:
                by_name[name] = by_name.get(name, 0.0) + sum(by_term[at] for at in term.places)
        sizes = np.array([by_name.get(schema.columns[place], 0.0) for place in places])
        places = np.sort(places[np.argsort(-sizes, kind="stable")[:MOST_COLUMNS]])
    return replace(model, profile=Profile.of(training, places))


def influence(model: Classifier, sd: Floats) -> Floats:
    """How far each term sets the classes apart, in a measure that its unit cannot change."""
    sizes: Floats
    if (coef := model.linear_form()) is not None:
        sizes = np.abs(coef[:, 1:]).max(axis=0) * sd
    else:
        assert isinstance(model, GaussianModel)
        total = model.moments.total
        sizes = model.moments.between / np.where(total > 0, total, 1.0)
    return sizes
