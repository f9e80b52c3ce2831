"""Fits on real worker processes give the answers of fits in memory, and move no rows."""

import os
import signal
import threading
import warnings
from pathlib import Path
from unittest.mock import patch

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask import config
from distributed import Client, LocalCluster, wait
from numpy.testing import assert_allclose, assert_array_equal

import logitry as lg
from logitry.tables.cluster import table
from logitry.tables.dataset import prepare
from logitry.tables.records import Roles
from logitry.tables.schema import ColumnOptions
from samples import PENGUINS, mixed, numbers
from workloads import every_model, every_workload, here


@pytest.fixture(scope="module", autouse=True)
def client():
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    # Left on, Dask's own balancing may move a partition whenever the machine is busy.
    with (
        patch.dict(os.environ),  # starting workers sets OMP_NUM_THREADS here too
        config.set({"distributed.scheduler.work-stealing": False}),
        LocalCluster(n_workers=2, **local) as cluster,
        Client(cluster) as client,
    ):
        yield client


def untidy(n_rows=600, classes=("no", "yes")):
    """Sorted by class, with gaps, and with a level that only the middle rows have."""
    frame = pd.DataFrame(mixed(n_rows, classes)).sort_values("outcome", ignore_index=True)
    frame.loc[::17, "age"] = frame.loc[::23, "region"] = None
    frame.loc[n_rows // 4 : n_rows * 3 // 4 : 5, "region"] = "centre"
    return frame.assign(weight=np.arange(n_rows) % 3 + 0.5)


def spread(frame, n_partitions=5):
    """With its first partition empty, and lengths that Dask does not know."""
    padded = pd.concat([frame.iloc[: len(frame) // (n_partitions - 1)], frame], ignore_index=True)
    lazy = dd.from_pandas(padded, npartitions=n_partitions)
    return lazy.map_partitions(lambda rows: rows[rows.index >= len(padded) - len(frame)])


@every_workload
def test_an_array_gives_the_answers_of_its_rows(work, n_classes):
    (X, y), weights = numbers(n_classes=n_classes), np.arange(300) % 4
    found = work(da.from_array(X, ((0, 90, 210), (3, 1))), da.from_array(y, 133), weights)
    assert_allclose(here(found), work(X, y, weights), atol=1e-9)


@every_model
def test_a_frame_gives_the_model_of_its_rows(make):
    frame = untidy()
    expected = make(missing="impute").fit(frame, "outcome", sample_weight="weight")
    model = make(missing="impute").fit(spread(frame), "outcome", sample_weight="weight")
    assert model.terms_ == expected.terms_
    assert_allclose(
        model.predict_proba(spread(frame)).compute(), expected.predict_proba(frame), atol=1e-9
    )


def test_predictions_compute_nothing_until_asked():
    frame = untidy()
    model = lg.GaussianNB(missing="drop").fit(frame, "outcome")
    lazy = spread(frame)
    with config.set(scheduler=lambda *_, **__: pytest.fail("Something was computed.")):
        labels, chances = model.predict(lazy), model.predict_proba(lazy)
    assert isinstance(labels, da.Array)
    assert_array_equal(labels.compute(), model.predict(frame))
    assert_allclose(lazy.assign(p=chances[:, 1])["p"].compute(), model.predict_proba(frame)[:, 1])


def test_our_errors_arrive_as_themselves():
    X, y = numbers(900)
    model = lg.GaussianNB().fit(X, y)
    X[[450, 880], 2] = np.nan
    with pytest.raises(lg.InputError, match=r"'x2' has a missing value \(NaN\) at row 450 "):
        lg.GaussianNB().fit(da.from_array(X, (200, 4)), y)
    with pytest.raises(lg.InputError, match=r"'x2' .* at row 150 of partition 1 "):
        model.predict(dd.from_pandas(pd.DataFrame(X[:600]), npartitions=2)).compute()


def test_a_warning_on_lazy_rows_arrives_when_they_are_computed():
    frame = pd.DataFrame(mixed())
    model = lg.GaussianNB().fit(frame, "outcome")
    frame.loc[[7, 9], "region"] = "moon"
    lazy, heard, arrived = model.predict(spread(frame)), [], threading.Event()
    with warnings.catch_warnings(action="always"):
        warnings.showwarning = lambda message, *_: (heard.append(message), arrived.set())
        lazy.compute()
        arrived.wait(20)
    assert isinstance(heard[0], lg.DataWarning)
    assert "2 rows: 'moon'" in str(heard[0])


def bytes_served(client):
    """All that the workers have sent to each other and to the client."""
    return sum(client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values())


@pytest.fixture(scope="module")
def tall(client):
    """Made on the workers, as the rows of a real cluster are."""
    rng = da.random.default_rng(0)
    X = rng.normal(size=(120_000, 8), chunks=(10_000, 8))
    y = rng.logistic(size=120_000, chunks=10_000) < X[:, 0] - X[:, 1]
    X, y = client.persist([X, y])
    wait([X, y])
    return X, y


@every_model
def test_no_partition_travels(client, tall, make):
    X, y = tall
    before = bytes_served(client)
    make().fit(X, y).predict_proba(X).sum().compute()
    assert bytes_served(client) - before < X.blocks[0].nbytes


def test_labels_travel_to_their_rows_and_not_the_reverse(client):
    def placed(values, workers):
        pieces = zip(np.array_split(values, len(workers)), workers, strict=True)
        stored = [(client.scatter(piece, worker), piece) for piece, worker in pieces]
        return da.concatenate([da.from_delayed(at, p.shape, p.dtype) for at, p in stored])

    first, second = client.nthreads()
    X, y = numbers(8_000, 10)
    lazy = placed(X, [first] * 4 + [second] * 4), placed(y, [second] * 4 + [first] * 4)
    before = bytes_served(client)
    lg.GaussianNB().fit(*lazy)
    assert bytes_served(client) - before < y.nbytes + X.nbytes / 8


def test_large_work_goes_to_each_worker_once(client, tall):
    batches, large = prepare(tall[0], Roles(tall[1]), ColumnOptions()).batches, np.ones(20_000)
    assert batches.fold(len) == len(tall[0])
    before = bytes_served(client)
    assert batches.fold(lambda batch: large.sum()) == large.sum() * tall[0].npartitions
    assert large.nbytes <= bytes_served(client) - before < 2 * large.nbytes


def as_csv_parts(frame):
    for part in range(3):
        frame[part::3].to_csv(f"part-{part}.csv", sep=";", decimal=",", index=False)
    return "part-*.csv"


def as_row_groups(frame):
    frame.to_parquet("all.parquet", row_group_size=100)
    return "all.parquet"


def as_compressed_pieces(frame):
    pd.concat([frame] * 40).to_csv("all.csv.gz", index=False, compression="gzip")
    return "all.csv.gz"


@pytest.mark.parametrize("write", [as_csv_parts, as_row_groups, as_compressed_pieces])
def test_workers_read_files_for_the_command_line(client, cli, write):
    command = ("fit", write(untidy()), "--target", "outcome", "--weights", "weight", "--json")
    alone, before = cli(*command), bytes_served(client)
    spread = cli(*command, "--scheduler", client.scheduler.address)
    assert bytes_served(client) > before
    assert spread.err == alone.err
    for key in ("rows", "coef", "metrics"):
        assert spread.json[key] == pytest.approx(alone.json[key], rel=1e-7)


def test_every_command_that_reads_files_can_use_the_workers(client, cli):
    there = "--scheduler", client.scheduler.address
    fit = "fit", PENGUINS, "--target", "sex", "--model", "lda", "--cv", 3, "-o", "model.json"
    for command in (fit, ("evaluate", "model.json", PENGUINS)):
        alone = cli(*command)
        assert alone.status == 0
        assert cli(*command, *there) == alone
    cli("predict", "model.json", PENGUINS, "-o", "alone.csv")
    cli("predict", "model.json", PENGUINS, "-o", "spread.csv", *there)
    pd.testing.assert_frame_equal(pd.read_csv("spread.csv"), pd.read_csv("alone.csv"))


def test_a_mistake_that_a_worker_reads_names_its_line(client, cli):
    Path("ragged.csv").write_text("x,y\n" + "1,a\n2,b\n" * 2000 + "3\n4,a\n")
    ran = cli("fit", "ragged.csv", "--target", "y", "--scheduler", client.scheduler.address)
    assert ran.status == 2
    assert "line 4,002 of ragged.csv has 1 cell" in ran.err


def test_workers_cannot_read_standard_input(client, cli, monkeypatch):
    with PENGUINS.open() as rows:
        monkeypatch.setattr("sys.stdin", rows)
        ran = cli("fit", "-", "--target", "sex", "--scheduler", client.scheduler.address)
    assert ran.status == 2
    assert "The workers cannot read standard input" in ran.err


def test_workers_with_another_version_are_refused(client, cli, monkeypatch):
    monkeypatch.setattr("logitry.tables.cluster.connection.__version__", "0.0.0")
    ran = cli("fit", PENGUINS, "--target", "sex", "--scheduler", client.scheduler.address)
    assert ran.status == 2
    assert "logitry 0.0.0 is not installed on" in ran.err


def test_local_threads_give_the_bits_of_a_cluster():
    X, y = numbers(900)
    lazy = da.from_array(X, (20, 4))
    with config.set(scheduler="threads"):
        expected = lg.LogisticRegression().fit(lazy, y)
    assert_array_equal(lg.LogisticRegression().fit(lazy, y).coef_, expected.coef_)


def test_a_worker_lost_in_mid_fit_changes_no_bit(client, tall, monkeypatch):
    X, y = tall
    rounds, start = [], table.start

    def start_and_count(*arguments):
        rounds.append(arguments)
        if len(rounds) == fatal_round:
            [holder, *_] = client.who_has(X)[X.name, 0, 0]
            os.kill(client.run(os.getpid)[holder], signal.SIGKILL)
        return start(*arguments)

    monkeypatch.setattr(table, "start", start_and_count)
    fatal_round, before = None, set(client.run(os.getpid).values())
    expected = lg.LogisticRegression().fit(X, y)
    fatal_round = 2 * len(rounds) - 1
    model = lg.LogisticRegression().fit(X, y)

    client.wait_for_workers(2)
    assert set(client.run(os.getpid).values()) != before
    assert_array_equal(model.coef_, expected.coef_)
    assert_array_equal(model.intercept_, expected.intercept_)
