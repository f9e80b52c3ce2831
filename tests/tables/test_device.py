"""Arrays of other libraries give NumPy's answers, and stay on their device.

array-api-strict refuses to mix its devices or to convert from them, as a GPU library does.
"""

import array_api_strict as strict
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import logitry as lg
from logitry.arrays import to_host
from samples import numbers
from workloads import every_model, every_workload, here

DEVICE = strict.Device("device1")


def there(values):
    return strict.asarray(values, device=DEVICE)


@pytest.fixture(autouse=True)
def several_parts(monkeypatch):
    monkeypatch.setattr("logitry.tables.device.DEVICE_CELLS", 500)


@every_workload
def test_a_device_gives_the_answers_of_its_rows(work, n_classes):
    rows = *numbers(n_classes=n_classes), np.arange(300) % 4
    assert_allclose(here(work(*map(there, rows))), work(*rows), atol=1e-9)


@every_model
def test_predictions_return_on_the_device(make):
    X, y = numbers()
    X = X.astype(np.float32)
    model, expected = make().fit(there(X), y), make().fit(X, y)
    for method in ("predict", "predict_proba", "predict_log_proba", "decision_function"):
        found = getattr(model, method)(there(X))
        assert found.device == DEVICE
        assert_allclose(to_host(found), getattr(expected, method)(X), atol=1e-8)


def test_labels_that_are_text_come_back_on_the_host():
    X, y = numbers()
    model = lg.GaussianNB().fit(there(X), np.array(["no", "yes"])[y])
    assert_array_equal(model.predict(there(X)), model.predict(X))


@every_model
def test_x_stays_on_its_device(make, monkeypatch):
    monkeypatch.setattr("logitry.tables.device.DEVICE_CELLS", 2**17)
    X, y = numbers(40_000, 8)
    sizes, fetch = [], np.from_dlpack

    def watched(array, **where):
        sizes.append(array.size * (array.ndim > 1))
        return fetch(array, **where)

    monkeypatch.setattr(np, "from_dlpack", watched)
    make().fit(there(X), y).predict_proba(there(X))
    assert sizes
    assert sum(sizes) < X.size / 10


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (there([[1.0], [np.nan]]), {}, r"'x0' has a missing value \(NaN\) at row 1 "),
        (there([[1.0], [2.0]]), {"missing": "impute"}, "Move X to the CPU"),
        (there([[1j], [2j]]), {}, "Complex data"),
        (there([1.0, 2.0]), {}, "two dimensions"),
        (strict.ones((2, 1), device=strict.Device("no_float64")), {}, "lacks the float64"),
    ],
)
def test_what_a_device_cannot_do_is_refused(X, options, message):
    with pytest.raises(lg.InputError, match=message):
        lg.GaussianNB(**options).fit(X, [0, 1])
