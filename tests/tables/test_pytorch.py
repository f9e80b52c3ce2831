"""PyTorch's tensors give NumPy's answers. It is large, so these run only where it is installed."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import logitry as lg
from samples import numbers
from workloads import every_workload, here

torch = pytest.importorskip("torch")


@pytest.fixture(autouse=True, params=["as a device", "in host memory"])
def placement(request, monkeypatch):
    monkeypatch.setattr("logitry.tables.device.DEVICE_CELLS", 500)
    if request.param == "as a device":
        monkeypatch.setattr("logitry.tables.device._is_in_host_memory", lambda _: False)
    torch.set_num_threads(1)  # on tiny arrays its threads only wait for each other


@every_workload
def test_pytorch_gives_the_answers_of_its_rows(work, n_classes):
    (X, y), weights = numbers(n_classes=n_classes), np.arange(300) % 4.0
    tracked = [torch.tensor(values, requires_grad=True) for values in (X, weights)]
    found = work(tracked[0], torch.tensor(y), tracked[1])
    assert_allclose(here(found), work(X, y, weights), atol=1e-9)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "int64", "uint8", "bool"])
def test_narrow_types_are_summed_in_double_precision(dtype):
    X, y = numbers()
    tensor = torch.tensor(np.maximum(X - X.mean(axis=0), 0) * 9).to(getattr(torch, dtype))
    exact = tensor.double().numpy()
    for make in (lg.LogisticRegression, lg.QuadraticDiscriminantAnalysis):
        found = make().fit(tensor, y).predict_proba(tensor)
        assert_allclose(found.numpy(), make().fit(exact, y).predict_proba(exact), atol=1e-8)
