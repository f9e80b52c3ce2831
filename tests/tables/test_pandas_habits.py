"""Frames and series as people really pass them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import logitry as lg
from samples import mixed


@pytest.fixture
def frame():
    return pd.DataFrame(mixed())


def test_a_series_in_another_order_is_refused(frame):
    X, y = frame[["age"]].sample(frac=1, random_state=0), frame.outcome
    with pytest.raises(lg.InputError, match="X and y have the same index in different orders"):
        lg.LogisticRegression().fit(X, y)
    model = lg.LogisticRegression().fit(X, y.loc[X.index])
    assert_allclose(model.coef_, lg.LogisticRegression().fit(frame[["age"]], y).coef_)
    with pytest.raises(lg.InputError, match="same index"):
        model.score(X, y)
    with pytest.raises(lg.InputError, match="X and cluster"):
        model.summary(X, y.loc[X.index], cluster=frame.region)


def test_unrelated_indexes_go_by_position(frame):
    X, y = frame[["age"]][100:], frame.outcome[100:]
    found = lg.LogisticRegression().fit(X.reset_index(drop=True), y)
    assert_allclose(found.coef_, lg.LogisticRegression().fit(X, y).coef_)


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("formula", [None, "."])
def test_the_target_is_no_feature_when_given_as_a_series(library, formula):
    frame = library.DataFrame(mixed())
    found = lg.LogisticRegression(formula=formula).fit(frame, frame["outcome"])
    assert_allclose(found.coef_, lg.LogisticRegression().fit(frame, "outcome").coef_)


def test_a_column_that_only_shares_the_name_of_the_target_stays(frame):
    model = lg.LogisticRegression().fit(frame[["age"]], frame.outcome.rename("age"))
    assert model.terms_ == ["age"]


def test_the_bins_of_cut_are_levels_in_their_order(frame):
    bins = pd.cut(frame.age.mask(frame.index < 30), [-50, 35, 50, 150])
    model = lg.LogisticRegression(missing="impute").fit(bins.to_frame(), frame.outcome)
    assert model.terms_ == ["age[(35, 50]]", "age[(50, 150]]", "age[missing]"]
    shares = (frame.outcome == "yes").groupby(bins.cat.codes).transform("mean")
    for form in (bins, bins.map(str, na_action="ignore")):
        assert_allclose(model.predict_proba(form.to_frame())[30:, 1], shares[30:])


def test_periods_are_the_dates_on_which_they_start(frame):
    months = pd.DataFrame({"month": pd.period_range("2000-01", periods=len(frame), freq="M")})
    dates = pd.DataFrame({"month": pd.date_range("2000-01", periods=len(frame), freq="MS")})
    model = lg.LogisticRegression().fit(months, frame.outcome)
    assert_allclose(model.predict_proba(dates), model.predict_proba(months))


@pytest.mark.parametrize(
    ("X", "cause"),
    [({"age": 1}, "a dict"), ([{"age": 1}], "a dict"), (pd.Series({"age": 1}), "a series")],
)
def test_one_row_that_is_no_frame_is_told_so(frame, X, cause):
    model = lg.LogisticRegression().fit(frame[["age"]], frame.outcome)
    with pytest.raises(lg.InputError, match=cause):
        model.predict_proba(X)


def test_clusters_of_the_wrong_length_are_called_clusters(frame):
    with pytest.raises(lg.InputError, match=r"cluster .* has 10 values"):
        lg.LogisticRegression().fit(frame, "outcome").summary(frame, cluster=np.arange(10))
