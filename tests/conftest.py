import json
from typing import NamedTuple

import pytest
from hypothesis import settings

from samples import PENGUINS

# The same examples on every run, and no test fails for being on a slow machine.
settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.register_profile("search", derandomize=False, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture
def penguins():
    """All 344 rows as a pandas frame, gaps included."""
    import pandas as pd

    return pd.read_csv(PENGUINS)


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs `logitry ARGUMENTS` in this process, in a temporary folder."""
    from logitry.cli.app import run

    def call(*arguments):
        capsys.readouterr()
        return Ran(run([*map(str, arguments)]), *capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    return call
