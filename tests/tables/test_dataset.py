"""From rows to a schema, and from a schema to batches."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from logitry.errors import InputError
from logitry.tables import table
from logitry.tables.dataset import conform, prepare
from logitry.tables.files import Files
from logitry.tables.records import Roles
from logitry.tables.schema import ColumnOptions
from samples import matrix, mixed, numbers

ROWS = {
    "size": [1.0, None, 3.0, 8.0],
    "town": ["b", "a", None, "b"],
    "paid": [True, False, False, False],
    "y": ["no", "yes", "no", "yes"],
}


def prepared(data, *roles, **options):
    return prepare(data, Roles(*roles or ["y"]), ColumnOptions(**options))


@pytest.fixture
def imputing():
    return prepared(pd.DataFrame(ROWS), missing="impute")


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_gaps_are_imputed_and_counted(frame):
    dataset = prepared(frame(ROWS), missing="impute")
    terms = "size", "size[missing]", "town[b]", "town[missing]", "paid[True]"
    expected = [[1, 0, 1, 0, 1], [4, 1, 0, 0, 0], [3, 0, 0, 1, 0], [8, 0, 1, 0, 0]]
    assert dataset.schema.terms == terms
    assert_array_equal(matrix(dataset), expected)
    assert dataset.census.imputed == {"size": 1, "town": 1}


def test_whole_terms_are_the_columns(imputing):
    assert imputing.schema.whole_terms == (
        ("size", ("size",), range(2)),
        ("town", ("town",), range(2, 4)),
        ("paid", ("paid",), range(4, 5)),
    )


def test_dropped_rows_stay_without_weight_and_leave_no_trace():
    dataset = prepared(pd.DataFrame(ROWS), missing="drop")
    [batch] = dataset.batches
    assert_array_equal(batch.weights, [1, 0, 0, 1])
    assert dataset.schema.categories["town"].levels == ("b",)
    assert (dataset.census.n_used, dataset.census.n_incomplete) == (2, 2)


def test_weights_count_in_means_and_shares():
    schema = prepared(pd.DataFrame(ROWS), "y", [3, 1, 0, 1], missing="impute").schema
    assert schema.means["size"] == 11 / 4
    assert schema.categories["town"].shares == (0.2, 0.8)


def test_new_rows_go_by_name_and_unseen_levels_get_the_shares(imputing):
    rows = pd.DataFrame({"paid": "true", "other": 0, "town": [" B", "z"], "size": [2, 5]})
    scored = conform(imputing.schema, rows, Roles())
    assert_array_equal(matrix(scored), [[2, 0, 1, 0, 1], [5, 0, 0.5, 0.25, 1]])
    assert "'z'" in scored.notices[-1].message


def test_a_reference_level_comes_first():
    dataset = prepared(pd.DataFrame(ROWS), missing="impute", categorical={"town": "b"})
    assert dataset.schema.categories["town"].levels == ("b", "a", None)


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({}, {}, "'size' has a missing value .* row 1"),
        ({"size": [1, 2, np.inf, 3]}, {"missing": "impute"}, "'size' is infinite .* row 2"),
        ({"size": 1}, {}, "'town' has a missing value .* row 2"),
        ({"town[b]": [1, 2, 3, 4]}, {"missing": "impute"}, r"both be named 'town\[b\]'"),
        ({}, {"missing": "guess"}, "cannot be 'guess'"),
        ({}, {"features": ["y", "size"]}, "among `features`"),
        ({}, {"features": ["size"], "formula": "size"}, "only one"),
    ],
)
def test_refusals_in_a_fit(change, options, cause):
    with pytest.raises(InputError, match=cause):
        prepared(pd.DataFrame(ROWS | change), **options).refuse_non_finite()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"y": "maybe"}, "'maybe' at row 0 .* not one of the model's classes"),
        ({"size": "big"}, "must hold numbers"),
        ({"size": pd.Timestamp("2024-01-01")}, "numbers, not dates"),
    ],
)
def test_refusals_in_scoring(imputing, change, cause):
    with pytest.raises(InputError, match=cause):
        matrix(conform(imputing.schema, pd.DataFrame(ROWS | change), Roles("y")))


def test_an_offset_in_the_fit_is_needed_again():
    X, y = numbers()
    with pytest.raises(InputError, match="offset=0"):
        conform(prepared(X, y, None, X[:, 0]).schema, X, Roles())


def test_a_formula_gives_the_same_terms_from_parts_and_from_files(tmp_path, monkeypatch):
    formula = "outcome ~ bs(age, 6) * member + ns(log(income), 4) + poly(age, 2):region"
    frame = pd.DataFrame(mixed(3000)).sort_values("age")
    whole = prepared(frame, None, formula=formula)
    for part, rows in enumerate(np.array_split(np.arange(3000), 3)):
        frame.iloc[rows].to_parquet(tmp_path / f"{part}.parquet", index=False)
    monkeypatch.setattr(table, "_MOST_ROWS", 250)
    for data in (frame, Files(tmp_path, memory=20_000)):
        cut = prepared(data, None, formula=formula)
        name = "bs(age, 6)"
        assert cut.schema.design.variables[name].basis == whole.schema.design.variables[name].basis
        assert_allclose(matrix(cut), matrix(whole), atol=1e-12)


@pytest.mark.parametrize("weights", [None, np.linspace(0, 1, 300)])
def test_a_constant_column_is_imputed_with_its_very_value(weights):
    x = np.where(np.arange(300) % 7, 0.1, np.nan)[:, None]
    dataset = prepare(x, Roles(np.arange(300) % 2, weights), ColumnOptions(missing="impute"))
    assert dataset.schema.means == {"x0": 0.1}
