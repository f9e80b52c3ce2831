"""Each shortcut is held to the general way of scoring."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

import logitry as lg
import samples
from logitry.arrays import matrix_view
from logitry.models import shortcuts
from logitry.models.decision import Decision

NAMES = ["a", "b", "c", "d"]
INPUTS = {
    "array": lambda frame: frame.to_numpy(),
    "float32": lambda frame: frame.to_numpy(np.float32),
    "integers": lambda frame: frame.astype(int),
    "one row": lambda frame: frame[:1],
    "one row as a list": lambda frame: frame[:1].to_numpy().tolist(),
    "reordered": lambda frame: frame[NAMES[::-1]].assign(extra=1.0),
    "with text": lambda frame: frame.astype(np.float32).assign(extra="text"),
    "nullable": lambda frame: frame.astype("Float64"),
    "polars": lambda frame: pl.from_pandas(frame[NAMES[::-1]]),
    "many rows, row-major": lambda frame: pd.DataFrame(
        np.tile(frame.to_numpy(), (300, 1)).copy("C"), columns=NAMES, copy=False
    ),
    "arrow": pa.table,
    "many rows": lambda frame: pd.concat([frame] * 300),
}


def fitted(make=lg.LogisticRegression, n_classes=2, **options):
    X, y = samples.numbers(n_classes=n_classes)
    frame = pd.DataFrame(X, columns=NAMES)
    return make(**options).fit(frame, y), frame


@pytest.mark.parametrize("convert", INPUTS.values(), ids=INPUTS)
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("make", [lg.LogisticRegression, lg.QuadraticDiscriminantAnalysis])
def test_shortcuts_change_nothing(make, n_classes, convert, monkeypatch):
    model, frame = fitted(make, n_classes)
    shift = (0.7, 0.0, -0.2)[: model.model_.schema.n_scores]
    model.model_ = replace(model.model_, decision=Decision(shift=shift))
    data = convert(frame)
    probabilities, labels = model.predict_proba(data), model.predict(data)
    for name in ("few_rows", "numeric_columns"):
        monkeypatch.setattr(shortcuts, name, lambda *_: None)
    assert_allclose(probabilities, model.predict_proba(data), rtol=1e-11)
    assert_array_equal(labels, model.predict(data))


@pytest.mark.parametrize("logit", [-2000, -690, -40, 0, 40, 690, 2000])
@pytest.mark.parametrize("n_rows", [1, 2])
def test_both_probabilities_keep_their_digits(logit, n_rows):
    model, _ = fitted()
    rows = np.array([[(logit - model.intercept_[0]) / model.coef_[0, 0], 0, 0, 0]] * n_rows)
    assert_allclose(model.predict_proba(rows)[0], expit([-logit, logit]), rtol=1e-11)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_a_gap_is_refused_imputed_or_dropped(convert):
    model, frame = fitted()
    gappy = convert(frame[:2].assign(b=[1.0, np.nan]))
    with pytest.raises(ValueError, match=r"'b'.*row 1"):
        model.predict_proba(gappy)
    filled = model.predict_proba(frame[:2].assign(b=[1.0, frame.b.mean()]))
    assert_allclose(fitted(missing="impute")[0].predict_proba(gappy), filled)
    assert_allclose(fitted(missing="drop")[0].predict_proba(gappy), [filled[0], [np.nan] * 2])


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_a_date_is_not_taken_for_a_number(convert):
    model, frame = fitted()
    with pytest.raises(ValueError, match="'c' must hold numbers"):
        model.predict_proba(convert(frame.assign(c=pd.Timestamp("2020-01-01"))))


def test_an_offset_is_added_to_a_frame_of_numbers():
    model, frame = fitted()
    assert_allclose(model.decision_function(frame, offset=2), model.decision_function(frame) + 2)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("places", "is_view"), [([1, 2, 3], True), ([0, 1, 3], False), ([2, 1], False), ([1, 1], False)]
)
def test_columns_are_viewed_as_a_matrix_only_where_they_are_one(order, places, is_view):
    whole = np.array(np.arange(40.0).reshape(8, 5), order=order)
    view = matrix_view([whole[2:, place] for place in places])
    assert (view is not None) == is_view
    if is_view:
        assert_array_equal(view, whole[2:, places])
        assert np.shares_memory(view, whole)


@pytest.mark.parametrize("n_classes", [2, 40])
@pytest.mark.parametrize("convert", [np.asarray, np.float32, pd.DataFrame, pl.from_numpy])
def test_many_rows_score_as_the_formula_says(convert, n_classes):
    rng = np.random.default_rng(0)
    X, y = rng.integers(-9, 9, (140_000, 7)) / 4, np.arange(4000) % n_classes
    model = lg.LinearDiscriminantAnalysis().fit(X[:4000], y)
    logits = X @ model.coef_.T + model.intercept_
    expected = expit(logits * [-1, 1]) if n_classes == 2 else softmax(logits, axis=1)
    assert np.allclose(model.predict_proba(convert(X)), expected, rtol=1e-12, atol=0)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_a_frame_of_numbers_fits_as_it_does_column_by_column(convert):
    X, y = samples.numbers()
    frame = pd.DataFrame(X, columns=NAMES).astype({"b": int, "c": np.float32}).assign(y=y)
    as_matrix = lg.GaussianNB().fit(convert(frame), "y")
    by_column = lg.GaussianNB(missing="drop").fit(convert(frame), "y")
    assert as_matrix.terms_ == NAMES
    assert_allclose(as_matrix.var_, by_column.var_, rtol=1e-12)
    with pytest.warns(UserWarning, match="'a', which is empty"):
        assert lg.GaussianNB().fit(convert(frame.assign(a=np.nan)), "y").terms_ == NAMES[1:]


def test_wide_qda_scores_many_rows_as_it_does_a_few():
    X = np.random.default_rng(0).normal(size=(1500, 200))
    X[:, 7] = 1.0
    model = lg.QuadraticDiscriminantAnalysis().fit(X, np.arange(1500) % 3)
    assert_allclose(model.decision_function(X)[-5:], model.decision_function(X[-5:]), rtol=1e-10)
    X[3, 7] = np.nan
    with pytest.raises(ValueError, match=r"'x7'.*row 3"):
        model.predict(X)
