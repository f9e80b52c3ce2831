"""Reasons add up to the logits, and are the Shapley values that brute force finds."""

from itertools import permutations

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.sparse import csr_array

import logitry as lg
from logitry.blocks.coded import CodedBlock
from logitry.models import reasons
from logitry.models.reasons import Explainer
from logitry.tables.dataset import conform
from logitry.tables.records import Roles
from samples import mixed, numbers

MODELS = [
    lg.LogisticRegression,
    lg.LinearDiscriminantAnalysis,
    lg.QuadraticDiscriminantAnalysis,
    lg.GaussianNB,
]
FORMULAS = [
    None,
    "region*member + age*region + ns(income, 3)",
    "age:income:member + I(age / income) + ns(age * income, 2):region",
]
pytestmark = pytest.mark.filterwarnings("ignore::logitry.errors.LogitryWarning")


def frame(classes=("no", "yes")):
    return pd.DataFrame(mixed(500, classes))


def assert_adds_up(model, X, **offset):
    found = model.explain(X, **offset)
    logits = found.baseline + found.contributions.sum(axis=-1)
    assert_allclose(logits, model.decision_function(X, **offset), rtol=1e-9, atol=1e-8)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize(("classes", "missing"), [("ab", "impute"), ("abc", "drop")])
def test_contributions_add_up(kind, formula, classes, missing, monkeypatch):
    monkeypatch.setattr(reasons, "_TILE_CELLS", 3000)
    data = frame(tuple(classes))
    data.loc[::9, "age"] = np.nan
    model = kind(formula=formula, missing=missing).fit(data, "outcome")
    data.loc[::7, "region"] = "south"
    data["member"] = data.member.astype(object).mask(data.index % 5 == 0, "perhaps")
    assert_adds_up(model, data)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("given", [np.asarray, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_plain_numbers_add_up_from_their_means(kind, given, n_classes):
    X, y = numbers(n_classes=n_classes)
    model = kind().fit(given(X), y)
    assert_adds_up(model, given(X))
    assert_allclose(model.explain(X.mean(axis=0, keepdims=True)).contributions, 0, atol=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        lg.LogisticRegression(formula="age * income * region"),
        lg.QuadraticDiscriminantAnalysis(formula="age + income"),
        lg.GaussianNB(formula="age + income + region"),
    ],
)
def test_contributions_are_shapley_values(model):
    data = frame()
    found = model.fit(data, "outcome").explain(data)
    average = {"age": data.age.mean(), "income": data.income.mean(), "region": "unseen"}
    expected = dict.fromkeys(found.columns, 0)
    orders = list(permutations(found.columns))
    for order in orders:
        rows = data.assign(**average)
        for name in order:
            before = model.decision_function(rows)
            rows[name] = data[name]
            expected[name] += (model.decision_function(rows) - before) / len(orders)
    assert_allclose(found.contributions.T, list(expected.values()), atol=1e-8)


def test_arithmetic_is_shared_like_an_interaction():
    data = frame()
    crossed, written = (
        lg.LogisticRegression(formula=f"age + income + {term}").fit(data, "outcome").explain(data)
        for term in ("age:income", "I(age * income)")
    )
    assert_allclose(np.ptp(crossed.contributions - written.contributions, axis=0), 0, atol=1e-7)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("formula", FORMULAS)
def test_an_unseen_level_has_the_known_levels_mean_logit(kind, formula):
    data = frame()
    model = kind(formula=formula).fit(data, "outcome")
    shares = data.region.value_counts(normalize=True)
    known = [model.decision_function(data.assign(region=level)) for level in shares.index]
    assert_allclose(model.decision_function(data.assign(region="new")), shares @ np.array(known))


def test_the_event_and_the_offset_are_followed():
    data = frame().assign(known=np.linspace(-1, 1, 500))
    model = lg.LogisticRegression(positive="no").fit(data, "outcome", offset="known")
    found = model.explain(data)
    assert (found.classes, found.columns[-1]) == (("no",), "known")
    assert_allclose(found.contributions[:, -1], data.known)
    assert_allclose(found.baseline + found.contributions.sum(1), -model.decision_function(data))


@pytest.mark.parametrize("kind", [lg.LogisticRegression, lg.GaussianNB])
def test_dummies_are_never_written_out(kind, monkeypatch):
    data = frame()
    model = kind(formula="region*member + age").fit(data, "outcome")
    monkeypatch.setattr(CodedBlock, "dense", None)
    assert_adds_up(model, data)


def test_dask_gives_the_same():
    data = frame(tuple("abc"))
    model = lg.LogisticRegression(formula="ns(age, 4) * region + log(income)")
    expected = model.fit(data, "outcome").explain(data).contributions
    remote = dd.from_pandas(data, npartitions=3)
    found = model.fit(remote, "outcome").explain(remote).contributions.compute()
    assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("make", [lambda: lg.LogisticRegression(0.1, positive=0), lg.GaussianNB])
def test_a_sparse_rows_strongest_reasons_are_those_of_the_dense_row(make, n_classes):
    rng = np.random.default_rng(0)
    X = (2 + rng.normal(size=(400, 30))) * (rng.random((400, 30)) < rng.uniform(0.2, 0.9, 30))
    model = make().fit(X, np.arange(400) % n_classes).model_
    X[:200] *= rng.random((200, 30)) < 0.1

    def strongest(rows):
        dataset = conform(model.schema, rows, Roles())
        [records] = dataset.records
        return Explainer.of(model, dataset.encoder).strongest(records, 3)

    assert_allclose(strongest(csr_array(X)), strongest(X), rtol=1e-10)
