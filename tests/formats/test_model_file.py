import json
import pickle
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.base import clone

import logitry as lg
import samples
from logitry.arrays import Floats, Ints
from logitry.errors import InputError
from logitry.formats import model_file
from logitry.formats.values import from_plain, to_plain
from logitry.models import scoring
from logitry.tables.columns import Label

ESTIMATORS = {
    "logistic": lg.LogisticRegression(missing="impute"),
    "ridge": lg.LogisticRegression(
        np.float32(0.1), class_weight="balanced", standardize=0, missing="drop"
    ),
    "formula": lg.LogisticRegression(formula="log(income) + region*member + age", missing="drop"),
    "lda": lg.LinearDiscriminantAnalysis(shrinkage="auto", missing="impute"),
    "qda": lg.QuadraticDiscriminantAnalysis(unbiased=True, missing="drop"),
    "naive-bayes": lg.GaussianNB(missing="drop", positive="a"),
}


@cache
def rows(n_classes=2):
    frame = pd.DataFrame(samples.mixed(classes=["a", "b", "c"][:n_classes]))
    frame.loc[::25, "age"] = np.nan
    return frame


@cache
def content(name):
    return model_file.encode(clone(ESTIMATORS[name]).fit(rows(), "outcome").model_)


def test_every_kind_is_tested():
    assert {json.loads(content(name))["kind"] for name in ESTIMATORS} == set(model_file.KINDS)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_loaded_model_predicts_the_same_bits(name, n_classes, tmp_path):
    frame = rows(n_classes)
    fitted = clone(ESTIMATORS[name]).fit(frame, "outcome")
    fitted.save(tmp_path / "model.json")
    loaded = lg.load(tmp_path / "model.json")

    assert type(loaded) is type(fitted)
    assert_array_equal(loaded.predict_proba(frame), fitted.predict_proba(frame))
    assert model_file.encode(loaded.model_) == (tmp_path / "model.json").read_bytes()
    refitted = clone(loaded).fit(frame, "outcome")
    np.testing.assert_allclose(refitted.predict_proba(frame), fitted.predict_proba(frame))


@pytest.mark.parametrize(
    "labels", [(False, True), (0, 1), (1.0, 2.0), ("0", "1"), ("no", "是"), (-1, 2**62 + 1)]
)
def test_labels_keep_their_types(labels, tmp_path):
    X, y = samples.numbers()
    lg.LogisticRegression().fit(X, np.array(labels)[y]).save(tmp_path / "model.json")
    classes = lg.load(tmp_path / "model.json").classes_.tolist()
    assert [*map(repr, classes)] == [*map(repr, labels)]


@dataclass(frozen=True)
class Awkward:
    floats: Floats
    counts: Ints | None
    limit: float
    by_label: dict[Label, tuple[float, ...]]
    by_name: dict[str, int]


def test_values_that_json_lacks_survive_strict_json():
    floats = np.array([[np.inf, -0.0, 5e-324], [np.nan, -np.inf, 0.1]]).T
    value = Awkward(floats, np.arange(0), -np.inf, {1: (np.inf,), "1": ()}, {"$float": 3})
    back = from_plain(json.loads(json.dumps(to_plain(value), allow_nan=False)), Awkward)
    assert back.floats.tobytes("A") == floats.tobytes("A")
    assert repr(back) == repr(value)


def edited(path, value, name="logistic"):
    """The file with the value at a path replaced, or with `...` removed."""
    parent = document = json.loads(content(name))
    for key in path[:-1]:
        parent = parent[key]
    if value is ...:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return json.dumps(document).encode()


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("format", 2, "format 2.*Upgrade"),
        ("kind", "os.system", "kind 'os.system'"),
        ("kind", ..., "kind is missing"),
        ("model.coef", ..., "missing required field `coef`"),
        ("model.coef.shape", [2, 2], r"reshape.*\$\.coef"),
        ("model.coef.$array", "object", "'object'"),
        ("model.coef.values", [None] * 7, "holds something else"),
        ("model.coef.values", ["nan"] * 7, "not finite"),
        ("model.census", to_plain(np.zeros(1)), "Expected an object"),
        ("model.aliased", [99], "aliased"),
        ("model.schema.classes", ["a", "a"], "distinct classes"),
        ("model.schema.positive", 5, "event"),
        ("model.schema.means", {}, "no mean"),
        ("model.schema.flagged", [], "shape"),
        ("model.schema.missing", "guess", r"\$\.schema\.missing"),
        ("model.schema.categories.region.shares", [1.0], "shares"),
        ("model.decision.shift", [1.0, 2.0], "shift"),
        ("model.decision.cutof", 1.0, r"Unknown field 'cutof' - at `\$\.decision`"),
    ],
)
def test_damage_is_named(path, value, message):
    with pytest.raises(lg.ModelFileError, match=message):
        model_file.decode(edited(path.split("."), value))


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (b"", "is empty"),
        (b"age,income\n1,2\n", "not a logitry model"),
        (b'{"format": 1}', "not a logitry model"),
        (pickle.dumps({"coef": [1.0]}), "not a logitry model"),
        (b'{"format": 1, "logitry": "0.1', "damaged.*truncated"),
        (b'{"a":' * 5000, "damaged"),
    ],
    ids=range(6),
)
def test_another_file_is_refused_by_name(written, message, tmp_path):
    (tmp_path / "other.json").write_bytes(written)
    with pytest.raises(lg.ModelFileError, match=f"other.json.*{message}"):
        lg.load(tmp_path / "other.json")


def test_a_byte_order_mark_from_an_editor_is_harmless():
    assert model_file.decode(b"\xef\xbb\xbf" + content("lda")).kind == "lda"


def paths_in(value, path=()):
    items = value.items() if isinstance(value, dict) else ()
    for key, item in enumerate(value[:2]) if isinstance(value, list) else items:
        yield (*path, key)
        yield from paths_in(item, (*path, key))


def assert_is_a_model_or_our_error(written):
    try:
        model = model_file.decode(written)
        probabilities, _ = scoring.score(model, rows()[1:9], scoring.as_probabilities)
    except InputError:
        return
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
    | st.sampled_from(["", "age", "region", "inf", "drop", "int64", "column", "log", "pooled"]),
    lambda inner: st.lists(inner, max_size=3)
    | st.dictionaries(st.sampled_from(["age", "$float", "$pairs", "$array"]), inner, max_size=2),
    max_leaves=4,
)  # fmt: skip


@samples.examples(600)
@given(st.sampled_from([*ESTIMATORS]), st.just(...) | JSON, st.data())
def test_any_changed_value_gives_a_model_or_our_error(name, value, data):
    path = data.draw(st.sampled_from([*paths_in(json.loads(content(name)))]))
    assert_is_a_model_or_our_error(edited(path, value, name))


@samples.examples(200)
@given(st.sampled_from([*ESTIMATORS]), st.floats(0, 1), st.integers(0, 9), st.binary(max_size=3))
def test_any_changed_bytes_give_a_model_or_our_error(name, share, length, new):
    whole = content(name)
    start = int(share * len(whole))
    assert_is_a_model_or_our_error(whole[:start] + new + whole[start + length :])
