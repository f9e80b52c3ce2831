import subprocess
import sys

import pytest

import logitry as lg


def test_importing_the_package_loads_no_numerical_library():
    script = "import sys, logitry; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "scipy", "sklearn", "numba", "pandas"} & set(loaded)


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="Probit"):
        _ = lg.Probit
