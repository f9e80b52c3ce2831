"""Small seeded data sets that several test files share."""

from pathlib import Path

import numpy as np
from hypothesis import settings

ROOT = Path(__file__).parent.parent
PENGUINS = ROOT / "examples" / "penguins.csv"


def examples(count):
    """So many in the suite, and a hundred times as many under `--hypothesis-profile=search`."""
    return settings(max_examples=count * (1 if settings.default.derandomize else 100))


def matrix(dataset):
    """All the rows' terms, written out."""
    return np.vstack([batch.block.dense() for batch in dataset.batches])


def draw_labels(logits, rng):
    """A class for each row of a rows × classes array, with softmax probabilities."""
    return np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)


def numbers(n_rows=300, n_columns=4, n_classes=2, seed=0):
    """X and y from a softmax model. The columns are correlated, off-centre and unequally scaled."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(n_rows, n_columns)) + 0.5 * rng.normal(size=(n_rows, 1))
    y = draw_labels(z @ rng.normal(size=(n_columns, n_classes)) / np.sqrt(n_columns), rng)
    return (z + rng.uniform(-3, 3, n_columns)) * rng.lognormal(0, 1, n_columns), y


def mixed(n_rows=300, classes=("no", "yes"), seed=0):
    """Columns by name, for any library's frame: two numbers, text, a flag and `outcome`."""
    rng = np.random.default_rng(seed)
    age, income = rng.normal(size=(2, n_rows))
    region, member = rng.integers(0, 3, n_rows), rng.random(n_rows) < 0.4
    terms = np.column_stack([age, income, region == 1, region == 2, member])
    y = draw_labels(terms @ rng.normal(0, 0.6, (5, len(classes))), rng)
    return {
        "age": 45 + 12 * age,
        "income": 60_000 + 15_000 * income,
        "region": np.array(["east", "north", "west"])[region],
        "member": member,
        "outcome": np.array(classes)[y],
    }
