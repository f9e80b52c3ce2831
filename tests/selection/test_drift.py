import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import logitry as lg
from logitry.models.profiling import profiled
from logitry.report.review import labelled
from logitry.selection.drift import measure_drift
from logitry.tables.dataset import conform
from logitry.tables.records import Roles
from samples import mixed, numbers


def trained(X, y, **options):
    model = lg.LogisticRegression(**options).fit(X, y).model_
    return profiled(model, labelled(model, X, Roles(y)))


def shifts(model, X, counts=None):
    dataset = conform(model.schema, X, Roles(sample_weight=counts))
    found = measure_drift(model, dataset, None if counts is None else "counts")
    return {shift.column: shift for shift in found.shifts}


def indices(*arguments):
    return [shift.psi for _, shift in sorted(shifts(*arguments).items())]


def psi(before, after):
    p, q = (np.unique_counts(bins).counts / len(bins) for bins in (before, after))
    return (q - p) @ np.log(q / p)


def test_psi_follows_its_definition():
    old, new = pd.DataFrame(mixed(2000)), pd.DataFrame(mixed(1500, seed=1))
    new["age"] += 9
    new.loc[:400, "region"] = "west"
    found = shifts(trained(old, "outcome"), new)
    deciles = np.quantile(old.age, np.arange(1, 10) / 10, method="lower")
    assert_allclose(found["age"].psi, psi(*map(deciles.searchsorted, (old.age, new.age))))
    assert_allclose(found["region"].psi, psi(old.region, new.region))
    sizes = {name: shift.size for name, shift in found.items()}
    assert sizes == {"age": "large", "region": "moderate", "income": "small", "member": "small"}


@pytest.mark.parametrize(("column", "value"), [("age", np.nan), ("region", "south")])
def test_new_gaps_and_levels_are_drift(column, value):
    old, new = pd.DataFrame(mixed(1000)), pd.DataFrame(mixed(1000, seed=1))
    new.loc[:300, column] = value
    model = trained(old, "outcome", missing="impute")
    shift = shifts(model, new)[column]
    assert shift.size == "large"
    assert shift.name_of(shift.widest, model.schema) in ("missing", "a new level")


def test_few_rows_do_not_drift_by_chance():
    X, y = numbers(1040, 60)
    found = shifts(trained(X[:1000], y[:1000]), X[1000:]).values()
    assert max(shift.psi for shift in found) > 0.25
    assert not any(shift.is_real for shift in found)


def test_the_form_of_the_rows_does_not_matter():
    X, y = numbers(1000)
    X = np.where(np.median(X, axis=0) < X, X.round(1), 0)
    model, new, counts = trained(X[:600], y[:600]), X[600:], np.arange(400) % 3
    assert_allclose(indices(model, X[:600]), 0, atol=1e-12)
    assert_allclose(indices(model, sparse.csr_array(new)), indices(model, new))
    assert_allclose(indices(model, new.astype("float32")), indices(model, new))
    assert_allclose(indices(model, new, counts), indices(model, new.repeat(counts, axis=0)))
