"""A random order of all the rows, which each part works out for its own without the others."""

import numpy as np

from logitry.arrays import Ints

_ROUNDS = 4
_FEWEST_BITS = 4  # fewer would hardly be mixed


def shuffle_keys(seed: int, count: int) -> Ints:
    """Count × rounds: each row of keys settles one order."""
    return np.random.default_rng(seed).integers(2**63, size=(count, _ROUNDS), dtype=np.uint64)


def shuffled(places: Ints, size: int, keys: Ints) -> Ints:
    """Where some places go in one random order of `size`, found without making that order.

    The bits are scrambled one to one, and again for any place that lands past the end.
    """
    bits = max((size - 1).bit_length(), _FEWEST_BITS)
    for key in keys.tolist():
        # An addition, an odd factor and this shift can each be undone, so no two places meet.
        places = (places + (key >> 32)) * (key | 1) & (2**bits - 1)
        places ^= places >> bits // 2
    if len(past := (places >= size).nonzero()[0]):
        places[past] = shuffled(places[past], size, keys)
    return places
