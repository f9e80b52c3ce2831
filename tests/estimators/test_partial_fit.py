"""Rows given in parts make the model that one fit would."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

import logitry as lg
from samples import mixed, numbers

LDA, QDA, NB = lg.LinearDiscriminantAnalysis, lg.QuadraticDiscriminantAnalysis, lg.GaussianNB
every_model = pytest.mark.parametrize("model", [LDA, QDA, NB])


def in_parts(estimator, frame, cuts=(1, 2, 40, 150, 299), **roles):
    for rows in map(slice, [0, *cuts], [*cuts, None]):
        estimator.partial_fit(frame[rows], "outcome", **roles)
    return estimator


def assert_same(found, expected, X):
    assert found.terms_ == expected.terms_
    assert_array_equal(found.classes_, expected.classes_)
    assert found.census_.n_used == expected.census_.n_used
    assert_allclose(found.predict_proba(X), expected.predict_proba(X), atol=1e-9)


@every_model
@pytest.mark.parametrize("missing", ["error", "impute", "drop"])
@pytest.mark.parametrize("by", [["outcome", "region"], ["region", "member"], ["age"]])
def test_classes_levels_and_gaps_may_come_in_any_part(model, missing, by):
    frame = pd.DataFrame(mixed(classes=[*"abc"])).sort_values(by, ascending=False)
    frame["weight"] = np.random.default_rng(0).uniform(0.1, 1, len(frame))
    if missing != "error":
        frame.iloc[20::7, 0] = frame.iloc[60::5, 1] = frame.iloc[50::9, 2] = np.nan
    options = {"missing": missing, "unbiased": True, "priors": [0.2, 0.3, 0.5], "positive": "a"}
    found = in_parts(model(**options), frame, sample_weight="weight")
    assert_same(found, model(**options).fit(frame, "outcome", "weight"), frame)
    assert found.model_.schema.positive == 0


@pytest.mark.parametrize("model", [QDA, NB])
def test_a_class_that_lacks_the_old_reference_level_still_borrows(model):
    frame = pd.DataFrame(mixed()).query("outcome == 'no' or region != 'north'")
    frame = pd.concat([frame.query("region != 'east'"), frame.query("region == 'east'")])
    frame = frame.assign(weight=0.1 + frame.age / 70)
    with pytest.warns(lg.DataWarning, match="'yes'"):
        expected = model().fit(frame, "outcome", "weight")
    found = in_parts(model(), frame, [100], sample_weight="weight")
    with pytest.warns(lg.DataWarning, match="'yes'"):
        assert_same(found, expected, frame)


@pytest.mark.parametrize("n_columns", [20, 100])
def test_lda_passes_from_wide_to_tall(n_columns):
    X, y = numbers(60, n_columns, 3)
    found = LDA()
    for rows in np.split(np.arange(60), 10):
        found.partial_fit(X[rows], y[rows], classes=[0, 1, 2])
        if rows[0] == 12:
            assert_same(found, LDA().fit(X[:18], y[:18]), X)
    assert_same(found, LDA().fit(X, y), X)


@every_model
def test_a_loaded_model_takes_more_rows(model, tmp_path):
    frame = pd.DataFrame(mixed()).sort_values("region")
    model().fit(frame[:170], "outcome").save(tmp_path / "model.json")
    found = lg.load(tmp_path / "model.json").partial_fit(frame[170:], "outcome")
    assert_same(found, model().fit(frame, "outcome"), frame)


def test_a_declared_order_and_a_chosen_reference_are_kept():
    frame = pd.DataFrame(mixed()).sort_values(["region", "member"], ascending=False)
    frame["region"] = pd.Categorical(frame.region, ["north", "east", "west"])
    options = {"categorical": {"member": True}}
    assert_same(in_parts(NB(**options), frame), NB(**options).fit(frame, "outcome"), frame)


def test_a_formula_takes_parts_unless_they_would_change_its_terms():
    frame, formula = pd.DataFrame(mixed()), "outcome ~ log(income) + age*region"
    expected = LDA(formula=formula).fit(frame)
    assert_same(in_parts(LDA(formula=formula), frame, [100, 101]), expected, frame)
    with pytest.raises(lg.InputError, match="New levels"):
        in_parts(LDA(formula=formula), frame.sort_values("region"), [150])
    with pytest.raises(lg.InputError, match="all the rows at once"):
        LDA(formula="outcome ~ poly(age, 2)").partial_fit(frame)


def test_a_refused_part_changes_nothing_and_fit_starts_afresh():
    X, y = numbers()
    found = NB().partial_fit(X[y == 0], y[y == 0])
    with pytest.raises(NotFittedError, match="only one class"):
        found.predict(X)
    with pytest.raises(lg.InputError, match="`classes` lacks 2"):
        found.partial_fit(X, y + 1, classes=[0, 1])
    with pytest.raises(lg.InputError, match="x2"):
        found.partial_fit(X * [1, 1, np.nan, 1], y)
    found.partial_fit(X, y, sample_weight=0 * y).partial_fit(X[y == 1], y[y == 1])
    assert_same(found, NB().fit(X, y), X)
    assert found.fit(X[:50], y[:50]).partial_fit(X[:5], y[:5]).census_.n_used == 55


def test_small_parts_may_hold_many_classes():
    X, y = np.random.default_rng(0).normal(size=(300, 2)), np.arange(300) % 60
    model = lg.GaussianNB()
    for part in np.split(np.arange(300), 6):
        model.partial_fit(X[part], y[part])
    assert_allclose(model.predict_proba(X), lg.GaussianNB().fit(X, y).predict_proba(X), atol=1e-9)
