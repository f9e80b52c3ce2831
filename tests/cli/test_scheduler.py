"""What `--scheduler` says when it cannot be used. `test_cluster` has it at work."""

import socket
import sys

import dask.distributed
import pytest

from samples import PENGUINS

FIT = ("fit", PENGUINS, "--target", "sex", "-o", "model.json")


@pytest.fixture
def port():
    """Held by this test, so that nothing else can be reached through it."""
    with socket.socket() as held, dask.config.set({"distributed.comm.timeouts.connect": "300ms"}):
        held.bind(("127.0.0.1", 0))
        yield held


def address_of(port, scheme="tcp"):
    return f"{scheme}://127.0.0.1:{port.getsockname()[1]}"


@pytest.mark.parametrize("accepts", [False, True])
def test_a_scheduler_that_does_not_answer_is_an_error(cli, port, accepts, tmp_path):
    if accepts:
        port.listen()
    ran = cli(*FIT, "--scheduler", address_of(port))
    assert ran.status == 2
    assert ran.err.startswith(f"Error: No Dask scheduler answered at {address_of(port)}")
    assert not list(tmp_path.iterdir())


def test_an_address_that_is_not_one_is_an_error(cli, port):
    for address in ("", address_of(port, "pigeon")):
        ran = cli(*FIT, "--scheduler", address)
        assert ran.status == 2
        assert "tcp://HOST:PORT" in ran.err


def test_a_memory_budget_is_refused_on_a_cluster(cli, port):
    ran = cli(*FIT, "--scheduler", address_of(port), "--memory", "2GB")
    assert ran.status == 2
    assert "--memory has no meaning on a cluster" in ran.err


def test_a_missing_extra_gives_the_install_command(cli, port, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("logitry.tables.cluster")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "distributed", None)
    ran = cli(*FIT, "--scheduler", address_of(port))
    assert ran.status == 2
    assert 'pip install ".[dask]"' in ran.err
