import pytest
from hypothesis import settings

from samples import PENGUINS

# The same examples on every run, and no test fails for being on a slow machine.
settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture
def penguins():
    """All 344 rows as a pandas frame, gaps included."""
    import pandas as pd

    return pd.read_csv(PENGUINS)
