"""The scalers against scikit-learn's, on every kind of input."""

import array_api_strict as strict
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import preprocessing
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import logitry as lg
from logitry.arrays import to_host
from samples import mixed, numbers

SCALERS = [
    ("StandardScaler", {}),
    ("StandardScaler", {"with_mean": False}),
    ("StandardScaler", {"with_std": False}),
    ("MinMaxScaler", {}),
    ("MinMaxScaler", {"feature_range": (-1, 3), "clip": True}),
]
every_option = pytest.mark.parametrize(("name", "options"), SCALERS)
every_scaler = pytest.mark.parametrize("scaler", [lg.StandardScaler, lg.MinMaxScaler])


def untidy(n_rows=300):
    X = np.column_stack([numbers(n_rows)[0], np.full(n_rows, 7.5)])
    X[::7, 1] = X[: n_rows // 2, 2] = np.nan
    return X


@every_option
@pytest.mark.parametrize(("copies", "order"), [(1, "C"), (700, "C"), (700, "F")])
def test_they_agree_with_scikit_learn(name, options, copies, order):
    X = np.asarray(np.repeat(untidy(), copies, axis=0), order=order)
    ours, theirs = (getattr(home, name)(**options).fit(X) for home in (lg, preprocessing))
    later = 2 * X
    assert np.allclose(ours.transform(later), theirs.transform(later), 0, 1e-9, equal_nan=True)
    assert np.allclose(ours.inverse_transform(ours.transform(X)), X, 0, 1e-12, equal_nan=True)
    for key in ("mean_", "var_", "scale_", "min_", "data_min_", "data_max_", "data_range_"):
        if getattr(theirs, key, None) is not None:
            assert_allclose(getattr(ours, key), getattr(theirs, key), rtol=1e-10)


@every_scaler
@pytest.mark.parametrize("unit", [1e-200, 1.0, 1e200])
def test_weighted_parts_equal_repeated_rows_at_any_magnitude(scaler, unit):
    X, counts = untidy(), np.random.default_rng(0).integers(0, 4, 300)
    repeated, found = scaler().fit(np.repeat(X, counts, axis=0)), scaler()
    for rows in np.split(np.arange(300), [5, 6, 100]):
        found.partial_fit(X[rows] * unit, sample_weight=counts[rows])
    assert_allclose(found.transform(X * unit), repeated.transform(X), atol=1e-12)
    assert_array_equal(found.n_samples_seen_, counts @ ~np.isnan(X))


INPUTS = {
    "float32": (lambda X: X.astype(np.float32), np.asarray),
    "pandas": (lambda X: pd.DataFrame(X), np.asarray),
    "pandas, nullable": (
        lambda X: pd.DataFrame(X, columns=[*"abcde"], dtype="Float64"),
        np.asarray,
    ),
    "polars": (lambda X: pl.DataFrame(X).fill_nan(None), np.asarray),
    "polars, lazy": (lambda X: pl.LazyFrame(X), lambda X: X.collect().to_numpy()),
    "arrow": (lambda X: pa.table(dict(zip("abcde", X.T, strict=True))), np.asarray),
    "dask": (lambda X: da.from_array(X, (70, 3)), np.asarray),
    "dask frame": (lambda X: dd.from_pandas(pd.DataFrame(X, columns=[*"abcde"]), 3), np.asarray),
    "device": (lambda X: strict.asarray(X, device=strict.Device("device1")), to_host),
}


@pytest.mark.parametrize(("name", "options"), [SCALERS[0], SCALERS[-1]])
@pytest.mark.parametrize(("convert", "back"), INPUTS.values(), ids=INPUTS)
def test_what_goes_in_comes_out(name, options, convert, back):
    X = untidy()
    given, expected = convert(X), getattr(preprocessing, name)(**options).fit(X).transform(2 * X)
    found = getattr(lg, name)(**options).fit(given).transform(convert(2 * X))
    assert type(found) is type(given)
    assert getattr(found, "dtype", None) == getattr(given, "dtype", None)
    assert_allclose(back(found), expected, atol=1e-5)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_a_frame_keeps_its_text_and_its_target(library):
    columns = mixed() | {"outcome": np.arange(300) % 2 * 5}
    frame = library(columns)
    scaler = lg.StandardScaler().fit(frame, "outcome")
    found = scaler.transform(frame[list(columns)[::-1]])
    assert scaler.columns_ == ["age", "income", "member"]
    assert list(found.columns) == list(columns) == list(scaler.get_feature_names_out())
    assert_allclose(found["age"], preprocessing.scale(columns["age"]))
    assert_array_equal(found["region"], columns["region"])
    pipeline = make_pipeline(scaler, lg.GaussianNB()).fit(frame, "outcome")
    expected = lg.GaussianNB().fit(frame, "outcome").predict_proba(frame)
    assert_allclose(pipeline.predict_proba(frame), expected)
    with pytest.raises(lg.InputError, match=r"'age'.* must hold numbers"):
        scaler.transform(library(columns | {"age": columns["region"]}))


def test_a_pandas_frame_keeps_its_index_even_with_repeats():
    frame = pd.DataFrame(mixed(), index=np.arange(300)[::-1] // 2)
    found = lg.MinMaxScaler().fit_transform(frame)
    assert found.index.equals(frame.index)
    assert_array_equal(found.region, frame.region)


def test_a_file_gives_an_array_of_its_numbers(tmp_path):
    frame = pd.DataFrame(mixed()).drop(columns="member")
    frame.to_parquet(path := tmp_path / "rows.parquet")
    expected = preprocessing.scale(frame[["age", "income"]])
    assert_allclose(lg.StandardScaler().fit_transform(path), expected)


@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_matrix])
def test_a_sparse_matrix_stays_sparse_or_is_refused(layout):
    X = np.random.default_rng(0).poisson(0.4, (200, 6))
    scaler = lg.StandardScaler(with_mean=False)
    found = scaler.fit_transform(layout(X))
    assert type(found) is layout
    assert_allclose(found.toarray(), X / X.std(axis=0))
    assert_allclose(scaler.inverse_transform(found).toarray(), X)
    for call in (lg.StandardScaler().fit, lg.MinMaxScaler().fit(X).transform):
        with pytest.raises(lg.InputError, match="with_mean=False"):
            call(layout(X))


@every_scaler
def test_the_input_is_overwritten_only_on_request(scaler):
    X = numbers()[0]
    scaled = scaler().fit_transform(X)
    assert_array_equal(X, numbers()[0])
    assert scaler(copy=False).fit_transform(X) is X
    assert_array_equal(X, scaled)


@every_scaler
def test_an_infinity_is_refused_by_name(scaler):
    with pytest.raises(lg.InputError, match="'b' holds infinity"):
        scaler().fit(pd.DataFrame({"a": [1, 2], "b": [1, np.inf]}))


@pytest.mark.parametrize(("name", "options"), [SCALERS[0], SCALERS[1], SCALERS[3]])
def test_scikit_learns_checks_pass(name, options):
    results = check_estimator(getattr(lg, name)(**options), on_skip=None)
    assert {result["status"] for result in results} <= {"passed", "skipped"}
