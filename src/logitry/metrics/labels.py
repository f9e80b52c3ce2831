"""Which classes there are, in what order, and which of them is the event."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from logitry.arrays import Ints, Mask
from logitry.errors import InputError, listing, suggestion
from logitry.tables.cells import LevelIndex, used_codes
from logitry.tables.columns import Label, Levels
from logitry.tables.limits import MOST_CLASSES


def present(labels: Levels) -> set[Label]:
    """The labels that some row has."""
    if len(labels.values) <= 2 and len(labels):
        codes = [labels.codes.min(), labels.codes.max()]
    else:
        codes = used_codes(labels)
    return checked({labels.values[code] for code in codes})


def checked(found: set[Label]) -> set[Label]:
    fractions = (label for label in found if isinstance(label, float) and not label.is_integer())
    if (fraction := next(fractions, None)) is not None or len(found) > MOST_CLASSES:
        raise InputError(
            f"The labels look continuous, with values such as {fraction or next(iter(found))!r}. "
            f"This metric takes up to {MOST_CLASSES:,} classes, as text or whole numbers. Check "
            "the order of the arguments, and whether it takes predicted classes or scores."
        )
    return found


def in_order(found: Iterable[Label]) -> list[Label]:
    labels = list(found)
    if len({isinstance(label, str) for label in labels}) > 1:
        raise InputError(f"The labels mix numbers and text: {listing(labels)}. Give them one type.")
    return sorted(labels)


def as_list(labels: Any) -> list[Label]:
    """The user's `labels`, as plain values."""
    given = [label.item() if isinstance(label, np.generic) else label for label in labels]
    if len(set(given)) < max(len(given), 1):
        raise InputError(f"`labels` must name each class once, but it is {given}.")
    return given


def two_if_implied(classes: list[Label]) -> list[Label]:
    """A lone 0, 1, -1, False or True tells what the other class is."""
    if len(classes) != 1 or classes[0] not in (-1, 0, 1):
        return classes
    return [False, True] if isinstance(classes[0], bool) else [-1 if classes[0] == -1 else 0, 1]


def event_among(classes: Sequence[Label], pos_label: Any) -> Label:
    """The label given, or else the second of two."""
    if pos_label is None:
        if len(classes) != 2:
            raise InputError(
                f"It is not clear which class is the event among {listing(classes)}. Name it with "
                "`pos_label`."
            )
        return classes[1]
    wanted: Label = pos_label.item() if isinstance(pos_label, np.generic) else pos_label
    place = LevelIndex(classes).find(wanted)
    if place < 0 and len(classes) > 1:
        raise InputError(
            f"`pos_label` is {wanted!r}, which is not a class. {suggestion(wanted, classes)}"
        )
    return wanted if place < 0 else classes[place]


def places(labels: Levels, classes: Sequence[Label]) -> Ints:
    """Each row's place among the classes."""
    if list(labels.values) == list(classes[: len(labels.values)]):
        return labels.codes
    return np.array([*map(LevelIndex(classes).find, labels.values)], np.int32).take(labels.codes)


def is_label(labels: Levels, wanted: Label, classes: Sequence[Label]) -> Mask:
    place = classes.index(wanted) if wanted in classes else -1
    found: Mask = places(labels, classes) == place
    return found
