"""Many files, and more rows than the budget holds, give the answer of one frame in memory."""

import gzip
import io
import os
import pickle
import signal
import tempfile
import tracemalloc
import weakref

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import logitry as lg
from logitry import progress
from logitry.tables import limits, memmaps
from logitry.tables.dataset import prepare
from logitry.tables.files import delimited, libsvm, lines, open_files, parquet
from logitry.tables.files.reading import read_files
from logitry.tables.records import Roles
from logitry.tables.schema import ColumnOptions
from logitry.tables.source import Request
from logitry.tables.spill import Store
from logitry.tables.table import MemoryTable
from samples import mixed, numbers

LONG_ROWS = f"2,{'b' * 400}\n" * 1000


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    for module in (delimited, parquet):
        monkeypatch.setattr(module, "rows_per_piece", lambda n_columns: 150)
    monkeypatch.setattr(libsvm, "_PIECE_BYTES", 2000)


@pytest.fixture
def table():
    """Sorted by label, with gaps, a cell of two lines, and a level that comes only at the end."""
    frame = pd.DataFrame(mixed(1500, classes=("a", "b", "c")))
    frame.loc[::7, "age"] = np.nan
    frame["region"] = frame.region.replace({"east": 'far\n"east"', "west": "5'10\""})
    late = frame.groupby("outcome").head(4).assign(region="south")
    return pd.concat([frame.sort_values("outcome"), late], ignore_index=True)


def save_parts(table, folder, suffix):
    for number, start in enumerate(range(0, len(table), 500)):
        part = table.iloc[start : start + 500]
        part = part[part.columns[:: (-1) ** number]]
        path = folder / f"part-{number * 4}.{suffix}"
        part.to_parquet(path, row_group_size=200) if "parq" in suffix else part.to_csv(
            path, index=False
        )
    (folder / "_SUCCESS").touch()


@pytest.mark.parametrize(("suffix", "memory"), [("csv", 0), ("csv.gz", "1GB"), ("parquet", "30kB")])
@pytest.mark.parametrize("make", [lg.LogisticRegression, lg.LinearDiscriminantAnalysis])
def test_parts_give_the_answer_of_the_frame(tmp_path, table, make, suffix, memory):
    save_parts(table, tmp_path, suffix)
    files = lg.Files(tmp_path / f"*.{suffix}", memory=memory)
    expected, model = make(missing="impute").fit(table, "outcome"), make(missing="impute")
    assert model.fit(files, "outcome").terms_ == expected.terms_
    assert_allclose(model.predict_proba(files), expected.predict_proba(table), atol=1e-8)


def test_a_folder_a_list_and_standard_input(tmp_path, table, monkeypatch):
    save_parts(table, tmp_path, "csv")
    model = lg.GaussianNB(missing="impute").fit(table.drop(columns="region"), "outcome")
    piped = gzip.compress(table.to_csv(index=False).encode())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(piped)))
    for data in (tmp_path, [tmp_path / f"part-{n}.csv" for n in (0, 4, 8, 12)], "-"):
        assert_allclose(model.predict_proba(data), model.predict_proba(table), rtol=1e-12)


def test_folders_named_for_a_value_are_a_column(tmp_path):
    frame = pd.DataFrame(mixed())
    frame.to_parquet(tmp_path, partition_cols=["region"])
    models = [lg.LogisticRegression().fit(data, "outcome") for data in (frame, tmp_path)]
    assert_allclose(models[0].predict_proba(frame), models[1].predict_proba(frame), atol=1e-10)


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "parquet"])
def test_pieces_can_be_read_somewhere_else(tmp_path, table, suffix):
    save_parts(table, tmp_path, suffix)

    def elsewhere(jobs):
        sent = [pickle.dumps(job) for job in jobs]
        assert max(map(len, sent)) < 3000
        return MemoryTable(sent, pickle.loads)

    source = read_files(lg.Files(tmp_path), Request(["income"]), elsewhere)
    found = np.concatenate([chunk.columns["income"].values for chunk in source.chunks])
    assert_array_equal(found, table.income)
    assert pickle.loads(pickle.dumps(source.locate))(1500).endswith(f"part-12.{suffix}")


def test_a_late_row_is_found_by_its_line(tmp_path):
    text = "x,y\n" + "1.5,a\n\n" * 3000 + "2.5\n" + "1.5,b\n" * 500
    (tmp_path / "a.csv.zst").write_bytes(pa.compress(text.encode(), "zstd", asbytes=True))
    with pytest.raises(lg.InputError, match=r"line 6,002 of .*a.csv.zst has 1 cell,"):
        lg.LogisticRegression().fit(tmp_path, "y")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda part: part.drop(columns="age"), r"a.parquet has 'age', but .*b.parquet does not"),
        (lambda part: part.assign(more=1), r"b.parquet has 'more', but .*a.parquet does not"),
        (lambda part: part.assign(age="old"), r"must hold numbers.*'old' at row 1 of .*b.parquet"),
    ],
)
def test_parts_that_disagree(tmp_path, table, change, message):
    table.to_parquet(tmp_path / "a.parquet")
    change(table).to_parquet(tmp_path / "b.parquet")
    with pytest.raises(lg.InputError, match=message):
        lg.LogisticRegression(missing="impute").fit(tmp_path, "outcome")


@pytest.mark.parametrize("moment", ["reading", "fitting"])
def test_a_file_that_changes_is_an_error(tmp_path, table, moment):
    table.to_csv(path := tmp_path / "a.csv", index=False)

    def cut_short(*_):
        os.truncate(path, 50_000)

    def fit():
        with progress.watched(cut_short if moment == "reading" else lambda *_: None):
            dataset = prepare(path, Roles("outcome"), ColumnOptions(missing="impute"))
        cut_short()
        return dataset.census

    with pytest.raises(lg.InputError, match=r"a\.csv changed"):
        fit()


def test_reading_reports_its_progress(tmp_path, table):
    save_parts(table, tmp_path, "csv.gz")
    shares = []
    with progress.watched(lambda task, done, total: shares.append(done / total)):
        open_files(tmp_path, Request(["income"]))
    assert shares == sorted(shares)
    assert shares[0] < shares[-1] == 1


def test_text_is_parsed_once(tmp_path, table):
    table = table.assign(id=range(len(table)), visits=3, day="25.12.2024")
    table.to_csv(tmp_path / "a.csv", index=False, sep=";", decimal=",")
    done = []
    with progress.watched(lambda task, count, total: done.append(count)):
        prepare(lg.Files(tmp_path, memory=0), Roles("outcome"), ColumnOptions(missing="impute"))
    assert done == sorted(done)


def test_a_store_holds_its_budget_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    parts = Store(10**6).lazy(range(100)).map(lambda n: {"x": np.full((2**7, 2**7), n).T})
    tracemalloc.start()
    kept = parts.keep()
    views = kept.map(lambda part: part["x"][:, 1:]).keep()
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 0.3e6 < 0.9e6 < peak < 2.5e6
    assert not any(tmp_path.iterdir())
    assert [int(view[5, 5]) for view in views] == list(range(100))
    assert all(np.shares_memory(a["x"], b) for a, b in zip(list(kept), views, strict=True))


@pytest.mark.parametrize(("budget", "is_spilled"), [(500_000, True), (900_000, False)])
def test_a_table_that_will_not_fit_is_spilled_from_its_first_part(budget, is_spilled):
    store, first = Store(budget), []

    def parts():
        for n in range(1, 101):
            store.share_read = lambda n=n: n / 100
            yield (part := np.zeros(1000))
            first.append(first[0] if first else weakref.ref(part))
            assert n != 30 or (first[0]() is None) == is_spilled

    assert sum(map(len, store.keep(parts()))) == 100_000


def test_what_is_made_from_spilled_rows_does_not_fill_the_budget():
    kept = Store(10**6).lazy(range(100)).map(lambda _: np.zeros(10_000)).keep()
    tracemalloc.start()
    scores = kept.map(lambda part: part[:1000] + 1).keep()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.4e6 < sum(part.nbytes for part in scores)


def test_a_full_disk_is_a_clear_error():
    resource = pytest.importorskip("resource")
    before = (
        resource.getrlimit(resource.RLIMIT_FSIZE),
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, before[0][1]))
    try:
        with pytest.raises(lg.InputError, match="TMPDIR"):
            Store(0).keep([np.zeros(10**6)])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before[0])
        signal.signal(signal.SIGXFSZ, before[1])


@pytest.mark.parametrize(("dtype", "missing"), [("f8", "error"), ("i4", "error"), ("f8", "impute")])
def test_a_large_memmap_gives_the_answer_of_its_array(tmp_path, monkeypatch, dtype, missing):
    monkeypatch.setattr(memmaps, "BUDGET", 10_000)
    X, y = numbers(140_000, 2)
    np.save(tmp_path / "x.npy", X := (X * 100).astype(dtype))
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    assert memmaps.is_large_memmap(mapped[1:])
    assert not memmaps.is_large_memmap(np.load(tmp_path / "x.npy", mmap_mode="c"))
    model = lg.LinearDiscriminantAnalysis(missing=missing)
    assert_allclose(model.fit(mapped, y).predict_proba(mapped), model.fit(X, y).predict_proba(X))


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_gives_the_answer_of_its_matrix(tmp_path, zero_based):
    X, y = numbers(n_columns=6)
    X = sparse.csr_matrix(X * (np.random.default_rng(0).random(X.shape) < 0.3))
    path = str(tmp_path / "rows.txt")
    dump_svmlight_file(X, 2 * y - 1, path, zero_based=zero_based, comment="a comment", query_id=y)
    expected = lg.LogisticRegression().fit(X, y)
    model = lg.LogisticRegression(missing="drop").fit(lg.Files(path, memory=0), "label")
    assert model.terms_ == [str(index + (not zero_based)) for index in range(6)]
    assert model.classes_.tolist() == [-1, 1]
    assert_allclose(model.coef_, expected.coef_, rtol=1e-8)
    assert_allclose(expected.predict_proba(path), expected.predict_proba(X))

    (tmp_path / "new.svm").write_text("0 1:2 99:5\n0\n")
    with pytest.warns(lg.DataWarning, match="not among the model's columns"):
        logits = model.decision_function(tmp_path / "new.svm")
    assert_allclose(logits, model.intercept_ + model.coef_[0, int(zero_based)] * np.array([2, 0]))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.svm", "1 1:2\n\n-1 3:\n", "line 3 of .* index:value"),
        ("a.svm", "1 1:2\n-1 99999999999:1\n", "line 2 of .* the limit is 20,000,000"),
        ("a.csv", "label," + "x," * 101 + "\n", "the limit is 100"),
        ("a.csv", "x,label\n" + "1,a\n" * 30 + "2" * 400_000, "Line 32 of .* the limit for a row"),
        (
            "a.csv",
            "x,label\n" + LONG_ROWS + '1,"a\n' + LONG_ROWS,
            "1,002 .* opens a quote",
        ),
    ],
    ids=["pairs", "index", "columns", "line", "quote"],
)
def test_refusals(tmp_path, monkeypatch, name, text, message):
    monkeypatch.setattr(limits, "MOST_COLUMNS", 100)
    monkeypatch.setattr(lines, "LONGEST_LINE", 150_000)
    (tmp_path / name).write_text(text)
    with pytest.raises(lg.InputError, match=message):
        lg.LogisticRegression().fit(tmp_path / name, "label")


def test_paths_that_lead_nowhere(tmp_path):
    (tmp_path / "data [1].csv").write_text("x,y\n1,a\n")
    assert open_files(tmp_path / "data [1].csv", Request()).n_rows == 1
    for name, message in (("data 1.csv", "Did you mean"), ("*.parquet", "No file matches")):
        with pytest.raises(lg.InputError, match=message):
            open_files(tmp_path / name, Request())


def test_a_fit_that_spares_the_compiler_is_the_same_fit(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(20_000, 3)) + np.array([0, 5, 1e9]), columns=[*"abc"])
    y = rng.random(len(frame)) < 1 / (1 + np.exp(1e9 - frame.c - frame.a))
    frame.assign(y=y).to_parquet(tmp_path / "a.parquet")
    monkeypatch.setattr("logitry.tables.dataset.FILE_CELLS_WORTH_COMPILING", 0)
    for options in ({}, {"alpha": 0.01, "l1_ratio": 1}):
        spared = lg.LogisticRegression(**options).fit(tmp_path / "a.parquet", "y")
        assert_allclose(spared.coef_, lg.LogisticRegression(**options).fit(frame, y).coef_, 1e-6)
