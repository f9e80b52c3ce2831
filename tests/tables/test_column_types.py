"""What a column of text is taken to hold, in files and in frames."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import logitry as lg
from logitry.tables.dataset import conform, prepare
from logitry.tables.records import Roles
from logitry.tables.schema import ColumnOptions


@pytest.fixture
def read(tmp_path):
    """Saves some cells as the column x beside labels and another number, and prepares them."""

    def read(cells, name="x", files=None, **options):
        frame(cells, name).to_csv(tmp_path / "data.csv", index=False)
        return prepared(lg.Files(tmp_path / "data.csv", **files or {}), **options)

    return read


def frame(cells, name="x"):
    rows = np.arange(len(cells))
    return pd.DataFrame({name: cells, "z": np.sqrt(rows % 2 * 4), "y": rows % 2})


def prepared(data, target="y", missing="impute", **options):
    return prepare(data, Roles(target), ColumnOptions(missing=missing, **options))


def first_term(dataset):
    return np.concatenate([batch.block.dense()[:, 0] for batch in dataset.batches])


def said(dataset):
    return " ".join(notice.message for notice in dataset.notices)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "-7", "12,34,567"], [1234.5, -7, 1234567]),
        (["1.234,5", "2.000", "0,5"], [1234.5, 2000, 0.5]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1.234", "2.000"], [1.234, 2]),
        (["1,234", "950"], [1234, 950]),
        (["1.5", "2,5"], [1.5, 2.5]),
        (["(12.5)", "−3", "-$4", "5 €", "１２", "7.5-"], [-12.5, -3, -4, 5, 12, -7.5]),
        ([" $  1,234.50 ", " $ (12.00)", " $ -   ", "-   €"], [1234.5, -12, 0, 0]),
        (["1"] * 2000 + ["33.5"], [1] * 2000 + [33.5]),
        (["1,250"] * 3000 + ["3,5"], [1.25] * 3000 + [3.5]),
    ],
)
def test_numbers_as_people_write_them(read, cells, values):
    assert_array_equal(first_term(read(cells)), values)


TIMES = [datetime.datetime(1999, 3, 4, 0, 5), datetime.datetime(2024, 12, 25, 13, 30, 15)]


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y"),
        *("%d %B %Y", "%b %d, %Y", "%A, %B %d, %Y", "%Y年%m月%d日", "%Y-%m-%dT%H:%M:%SZ"),
        *("%Y-%m-%d %H:%M:%S.%f", "%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y %H:%M"),
        *("%d%b%Y", "%d%b%Y:%H:%M:%S", "%Y%m%dT%H%M%S", "%a %b %d %H:%M:%S %Y", "%Y. %m. %d."),
    ],
)
def test_dates_are_time_in_files_and_in_frames(read, spelling):
    cells = [time.strftime(spelling) for time in TIMES]
    stored = prepared(frame([datetime.datetime.strptime(cell, spelling) for cell in cells]))
    for dataset in (read(cells), prepared(frame(cells)), prepared(pl.from_pandas(frame(cells)))):
        assert dataset.schema.times == ("x",)
        assert_allclose(first_term(dataset), first_term(stored), rtol=1e-15)
    assert_allclose(first_term(conform(stored.schema, frame(cells), Roles())), first_term(stored))


def test_time_zones_and_the_order_of_day_and_month(read):
    assert_array_equal(first_term(read(["1970-01-02T06:00+06:00", "1970-01-01 21:00-03"])), [1, 1])
    cells = ["01/02/1970", "02/01/1970"]
    assert_array_equal(first_term(read(cells, files={"dates": "dmy"})), [31, 1])
    assert_array_equal(first_term(read(cells, files={"dates": "mdy"})), [1, 31])
    assert first_term(read(cells * 2000 + ["13/01/1970"]))[0] == 31
    with pytest.raises(lg.InputError, match=r"must hold dates.*'2023-02-29' at line 12"):
        read(["2023-02-28"] * 10 + ["2023-02-29"])


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["007", "7", "012"], ("007", "012", "7")),
        (["0", "1", "2", "3+"] * 30, ("0", "1", "2", "3+")),
        (["None", "some", "?"], ("?", "None", "some")),
        (["yes", "no"], ("no", "yes")),
        (["1.2.10", "1.3.11"], ("1.2.10", "1.3.11")),
        (["AA", "Aa", "aa"], ("AA", "Aa", "aa")),
        (["Male", "male", "MALE", "male", "other"], ("male", "other")),
        (["1"] * 2000 + ["a"] * 2000, ("1", "a")),
        ([""] * 4000 + ["a"], ("a", None)),
    ],
)
def test_categories(read, cells, levels):
    assert read(cells).schema.categories["x"].levels == levels
    assert read(cells[::-1]).schema.categories["x"].levels == levels


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["10", "9", "-1", "+9"], (-1, 9, 10)),
        (["1.0", "0.0", "1", "?"], (0, 1)),
        (["01", "02"], ("01", "02")),
        (["TRUE", "FALSE"], ("FALSE", "TRUE")),
        (["Yes", "yes", "no", "yes"], ("no", "yes")),
        (["9007199254740993", "9007199254740992"], (9007199254740992, 9007199254740993)),
    ],
)
def test_labels(read, cells, classes):
    dataset = read(cells, target="x")
    assert repr(dataset.schema.classes) == repr(classes)
    assert all(dataset.census.class_rows)


@pytest.mark.parametrize("n_rows", [40, 5000])
def test_a_continuous_target_is_refused(read, n_rows):
    with pytest.raises(lg.InputError, match="'x' looks continuous"):
        read(np.arange(n_rows) / 3, target="x")


def test_numbers_with_a_unit_never_become_many_levels(read):
    assert "x" in read(["36 mo", "60 mo"] * 30).schema.categories
    with pytest.raises(lg.InputError, match=r"'0\.0 mm' at line 2 .* without its name"):
        read([f"{n % 20 / 2} mm" for n in range(60)])


def test_days_without_a_year_never_become_levels(read):
    assert "x" in read(["0-2", "3-May", "6-Aug"] * 20).schema.categories
    with pytest.raises(lg.InputError, match=r"'01-Jan' at line 2 .* with their year"):
        read([*pd.date_range("2024-01-01", periods=60).strftime("%d-%b")] * 2)


@pytest.mark.parametrize("cells", [["0,5", "1,5"], ["5%", "10%"], ["$1,000", "$500"]])
def test_levels_that_are_numbers_are_found_again_in_scoring(read, tmp_path, cells):
    fitted = read(cells * 2, categorical=["x"])
    scored = conform(fitted.schema, tmp_path / "data.csv", Roles())
    assert_array_equal(first_term(scored), first_term(fitted))


def test_labels_that_are_numbers_are_found_again_in_scoring(read, tmp_path):
    fitted = read(["1,0", "0,0", "1,0", "?"], target="x")
    assert conform(fitted.schema, tmp_path / "data.csv", Roles("x")).census == fitted.census


def test_na_replaces_the_usual_marks(read):
    assert read(["NA", "ZA", ""], files={"na": ["ZA"]}).schema.categories["x"].levels == (
        "NA",
        None,
    )
    assert_array_equal(first_term(read(["1", "-999", "3"], files={"na": ["-999"]})), [1, 2, 3])


def test_scoring_goes_by_the_model_and_not_by_the_file(read, tmp_path):
    schema = read(["007", "7", "abc"]).schema
    read(["7", "7"])
    assert_array_equal(first_term(conform(schema, tmp_path / "data.csv", Roles())), [1, 1])
    schema = read(["1.5", "2.5"]).schema
    read(["high", "low"])
    with pytest.raises(lg.InputError, match="must hold numbers, but it holds 'high' at line 2"):
        conform(schema, tmp_path / "data.csv", Roles())


def test_a_frame_of_text_holds_measurements_or_codes():
    values = np.arange(40) / 4
    dataset = prepared(frame([*map(str, values), "?"]))
    assert_array_equal(first_term(dataset), [*values, values.mean()])
    assert "x" in prepared(frame([str(94000 + n % 20) for n in range(80)])).schema.categories


NAMES = [f"passenger {n}" for n in range(60)]


@pytest.mark.parametrize("missing", ["error", "impute", "drop"])
@pytest.mark.parametrize("cells", [[None, *NAMES], [np.nan] * 60], ids=["identifier", "empty"])
def test_a_useless_column_is_left_out_and_costs_no_row(read, cells, missing):
    for dataset in (read(cells, missing=missing), prepared(frame(cells), missing=missing)):
        assert dataset.schema.columns == ("z",)
        assert dataset.census.n_used == len(cells)
        assert "Left out 'x'" in said(dataset)


@pytest.mark.parametrize(
    "options", [{"features": ["x"]}, {"categorical": ["x"]}, {"formula": "y ~ . + x"}]
)
def test_a_column_that_is_named_stays(read, options):
    assert len(read(NAMES, **options).schema.categories["x"].levels) == 60
    assert len(prepared(frame(NAMES), **options).schema.categories["x"].levels) == 60


def test_only_its_name_makes_a_column_of_numbers_an_identifier(read):
    assert read(range(60), "customer_id").schema.columns == ("z",)
    assert read(np.arange(60.0), "id").schema.columns == ("z",)
    assert read([*range(60), "Total"], "id").schema.columns == ("z",)
    assert read(range(60), "paid").schema.columns == ("paid", "z")
    assert read(np.arange(60) // 4, "id").schema.columns == ("id", "z")


def test_levels_that_recur_only_far_apart_are_no_identifier(read):
    stores = [f"store {n}" for n in range(140_000)]
    assert "x" in prepared(frame(stores * 2)).schema.categories
    assert "x" in read(stores[:2000] * 3).schema.categories


def test_spellings_in_a_frame_are_kept_apart_with_a_warning():
    dataset = prepared(frame(["Male", "male", "male"]))
    assert dataset.schema.categories["x"].levels == ("Male", "male")
    assert "'male' and 'Male'" in said(dataset)


def test_a_long_column_of_objects_is_read_like_a_short_one():
    cells = pd.Series(["b", None, "a", np.nan] * 1000, dtype=object)
    assert prepared(frame(cells)).schema == prepared(frame(cells[:4])).schema


def test_fortran_exponents_and_cells_kept_as_text_for_a_spreadsheet(tmp_path):
    long = "1234567890123456789"
    rows = ['1.5D+03,="12",="007",="%s0",a', '-.25d-1,="-3.5",="010",="%s1",b']
    text = "fortran,kept,code,long,y\n" + "".join(f"{row % long}\n" for row in rows)
    (tmp_path / "a.csv").write_text(text)
    options = ColumnOptions(categorical=["long"])
    dataset = prepare(tmp_path / "a.csv", Roles("y"), options)
    [batch] = dataset.batches
    assert batch.block.dense()[:, :2].tolist() == [[1500, 12], [-0.025, -3.5]]
    assert dataset.schema.categories["code"].levels == ("007", "010")
    assert dataset.schema.categories["long"].levels == (int(long + "0"), int(long + "1"))
