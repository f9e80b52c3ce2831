"""However a Dask collection is cut, it gives the rows of its whole. These tests need no cluster."""

import threading

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import logitry as lg
from logitry.errors import InputError
from logitry.tables.cluster.table import FAN_IN
from logitry.tables.dataset import conform, prepare
from logitry.tables.records import Roles
from logitry.tables.schema import ColumnOptions
from logitry.threads import ordered_map
from samples import mixed, numbers

X, Y = numbers(200)
WEIGHTS = np.random.default_rng(0).random(200)


def read(data, *roles, **options):
    return prepare(data, Roles(*roles), ColumnOptions(**options))


def in_pieces(frame, *cuts):
    """A frame whose lengths Dask does not know, cut at the given rows."""
    bounds = zip((0, *cuts), (*cuts, len(frame)), strict=True)
    return dd.from_map(lambda rows: frame.iloc[slice(*rows)], list(bounds), meta=frame.iloc[:0])


def of_unknown_length(values, chunk):
    array = da.from_array(values, (chunk, *values.shape[1:]))
    return array[da.ones(len(values), dtype=bool, chunks=chunk)]


def rows_of(dataset):
    """All that the batches hold, as one matrix."""

    def columns(batch):
        offset = np.zeros((0, len(batch))) if batch.offset is None else batch.offset
        place = batch.start + np.arange(len(batch))
        return np.column_stack([batch.block.dense(), batch.labels, batch.weights, offset.T, place])

    return np.concatenate(list(dataset.batches.map(columns)))


def assert_same(found, expected):
    assert found.schema.terms == expected.schema.terms
    assert found.schema.classes == expected.schema.classes
    assert found.source.n_rows == expected.source.n_rows
    assert found.notices == expected.notices
    assert_allclose(rows_of(found), rows_of(expected), rtol=1e-12)


ARRAYS = {
    "one chunk": lambda: da.from_array(X, -1),
    "empty chunks": lambda: da.from_array(X, ((0, 70, 0, 1, 129, 0), 4)),
    "cut between columns": lambda: da.from_array(X, (60, 3)),
    "unknown chunks": lambda: of_unknown_length(X, 45),
    "sparse chunks": lambda: da.from_array(X, (90, 4)).map_blocks(csr_array),
    "frame without names": lambda: in_pieces(pd.DataFrame(X), 33, 33, 150),
}
VECTORS = {
    "NumPy": lambda values: values,
    "list": list,
    "finer": lambda values: da.from_array(values, 17),
    "coarser": lambda values: da.from_array(values, -1),
    "unknown chunks": lambda values: of_unknown_length(values, 45),
    "series": lambda values: in_pieces(pd.DataFrame({"v": values}), 0, 101, 101)["v"],
}


@pytest.mark.parametrize("vector", VECTORS.values(), ids=VECTORS)
@pytest.mark.parametrize("array", ARRAYS.values(), ids=ARRAYS)
def test_values_meet_their_rows_however_each_is_cut(array, vector):
    labels = np.array(["no", "yes"])[Y]
    found = read(array(), vector(labels), vector(WEIGHTS), vector(-WEIGHTS))
    assert_same(found, read(X, labels, WEIGHTS, -WEIGHTS))


def test_an_offset_for_each_class_and_one_weight_for_all():
    x, y = numbers(200, n_classes=3)
    found = read(da.from_array(x, 64), y, 2.0, da.from_array(x[:, :3], (50, 2)))
    assert_same(found, read(x, y, 2.0, x[:, :3]))


def test_groups_keep_to_their_rows():
    groups = np.arange(200) // 7
    dataset = read(da.from_array(X, 64), Y, None, None, da.from_array(groups, 30))
    assert_array_equal(np.concatenate([batch.groups.values for batch in dataset.batches]), groups)


def untidy():
    """Sorted by class, with gaps that fill whole partitions and a level in the last row alone."""
    frame = pd.DataFrame(mixed(200)).sort_values("outcome", ignore_index=True)
    frame = frame.assign(weight=WEIGHTS, member=frame["member"].astype("boolean"))
    frame.loc[:19, ["age", "region", "member"]] = None
    frame.loc[[25, 180], "outcome"] = None
    frame.loc[199, "region"] = "centre"
    return frame


@pytest.mark.parametrize("missing", ["impute", "drop"])
@pytest.mark.parametrize("text", ["str", "object"])
def test_empty_one_class_and_all_missing_partitions_change_nothing(missing, text):
    frame = untidy().astype({"region": text, "outcome": text})
    with dask.config.set({"dataframe.convert-string": False}):
        found = read(in_pieces(frame, 0, 20, 20, 60, 199), "outcome", "weight", missing=missing)
    assert_same(found, read(frame, "outcome", "weight", missing=missing))


def test_categories_are_in_the_declared_order_or_else_sorted():
    frame = pd.DataFrame(mixed(200)).sort_values("region", ascending=False)
    found_by_each = in_pieces(frame, 10, 100).astype({"region": "category"})
    assert_same(read(found_by_each, "outcome"), read(frame, "outcome"))
    declared = frame.astype({"region": pd.CategoricalDtype(["north", "west", "east"])})
    assert_same(read(in_pieces(declared, 10, 100), "outcome"), read(declared, "outcome"))


def test_the_whole_column_settles_what_its_text_spells():
    """On its own, the first partition would be read in thousands, by month, and as numbers."""
    rows = np.arange(200)
    frame = pd.DataFrame(
        {
            "amount": [f"{row + 1},{row:03}" if row < 100 else f"{row},5" for row in rows],
            "day": [f"{1 + row % (12 if row < 100 else 28):02}/03/2024" for row in rows],
            "code": [f"{row % 50}.5" if row < 100 else f"c{row % 30}" for row in rows],
        }
    )
    expected = read(frame, Y)
    assert_same(read(in_pieces(frame, 100), Y), expected)
    assert expected.schema.kinds == {"amount": "number", "day": "time", "code": "category"}
    scored = conform(expected.schema, in_pieces(frame, 100), Roles(), lazy=True)
    assert_allclose(
        np.concatenate([b.block.dense() for b in scored.batches]), rows_of(expected)[:, :-3]
    )


def test_parquet_files_keep_their_partitions_when_few_columns_are_read(tmp_path):
    frame = pd.DataFrame(mixed(200)).assign(**{f"unused{at}": 0.5 for at in range(20)})
    dd.from_pandas(frame, npartitions=8).to_parquet(tmp_path)
    lazy = dd.read_parquet(tmp_path)
    model = lg.GaussianNB().fit(lazy[["age", "region"]], lazy["outcome"])
    scored = lazy.assign(p=model.predict_proba(lazy)[:, 1])
    assert_allclose(scored["p"].compute(), model.predict_proba(frame)[:, 1])
    assert model.score(lazy, lazy["outcome"]) == model.score(frame, "outcome")


def test_column_options_apply():
    frame = pd.DataFrame(mixed(200)).assign(size=np.arange(200) % 3)
    options = {"categorical": {"size": 2}, "ignore": ["Income"]}
    found = read(in_pieces(frame, 90), "Outcome", **options)
    assert_same(found, read(frame, "Outcome", **options))


def test_the_input_is_computed_once_and_with_its_labels():
    calls = []

    def shuffled(rows):
        calls.append(len(rows))
        return rows.sample(frac=1, random_state=len(calls))

    frame = pd.DataFrame({"x": np.arange(200.0), "y": np.arange(200) % 2})
    lazy = in_pieces(frame, 80).map_partitions(shuffled, meta=frame.iloc[:0])
    x, labels, *_ = rows_of(read(lazy[["x"]], lazy["y"])).T
    assert_array_equal(x % 2, labels)
    assert sorted(calls) == [80, 120]


SHUFFLES = {
    "sort": lambda frame: frame.sort_values("key"),
    "merge": lambda frame: frame.merge(frame[frame["x"] < 9][["key"]], on="key", broadcast=False),
}


@pytest.mark.parametrize("shuffle", SHUFFLES.values(), ids=SHUFFLES)
def test_a_shuffled_frame_meets_its_own_labels_or_is_refused(shuffle):
    x = np.arange(400)
    frame = shuffle(dd.from_pandas(pd.DataFrame({"x": x, "y": x % 2, "key": x % 9}), 4))
    stored, model = frame.persist(), lg.GaussianNB().fit(frame, "y")
    for pair in (frame[["x"]], frame["y"]), (stored[["x"]], stored["y"].compute()):
        values, labels, *_ = rows_of(read(*pair)).T
        assert_array_equal(values % 2, labels)

    for call in (
        lambda: read(frame[["x"]], frame["y"].compute()),
        lambda: read(frame[["x"]], frame["y"].values),
        lambda: read(frame[["x"]].values, frame["y"].values),
        lambda: model.predict(frame),
        lambda: lg.metrics.roc_auc_score(frame["y"], frame["x"].values),
    ):
        with pytest.raises(InputError, match="persist"):
            call()


def test_merges_keep_the_order_of_the_rows_through_a_tree():
    batches = read(da.from_array(X, (2, 4)), Y).batches
    assert len(X) // 2 > FAN_IN
    assert batches.fold(lambda batch: [batch.start]) == list(range(0, len(X), 2))


def test_a_task_starts_no_threads_of_its_own():
    def threads_used(_):
        return {threading.get_ident(), *ordered_map(lambda _: threading.get_ident(), range(9))}

    assert set(map(len, read(da.from_array(X, (50, 4)), Y).batches.map(threads_used))) == {1}


@pytest.mark.parametrize(
    ("data", "roles", "message"),
    [
        (da.from_array(X, 60), [Y[1:]], "X has 200 rows but y has 199"),
        (of_unknown_length(X, 60), [of_unknown_length(Y[1:], 60)], "200 rows but y has 199"),
        (da.from_array(X, 60), [Y, np.where(np.arange(200) > 130, -1, 1)], "-1.0 at row 131 "),
        (da.from_array(X, 60), ["y"], "no column names"),
        (da.from_array(X[:, 0], 60), [Y], "two dimensions"),
        (da.from_array(X[:0]), [Y[:0]], "no rows"),
        (in_pieces(untidy(), 60), ["outcomes"], "Did you mean 'outcome'"),
        (in_pieces(untidy(), 20, 170), ["outcome"], r"no label \(NaN\) at row 25 "),
    ],
)
def test_a_mistake_is_named_with_its_first_row(data, roles, message):
    with pytest.raises(InputError, match=message):
        _ = read(data, *roles).census
