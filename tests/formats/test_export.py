"""SQL on DuckDB and SQLite, and ONNX on onnxruntime, against the model's own predictions."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import logitry as lg
from logitry.models.decision import Decision
from logitry.tables.formula.expressions import FUNCTIONS
from samples import mixed, numbers

LINEAR = [lg.LogisticRegression, lg.LinearDiscriminantAnalysis]
MODELS = [*LINEAR, lg.QuadraticDiscriminantAnalysis, lg.GaussianNB]
pytestmark = pytest.mark.filterwarnings("ignore::logitry.errors.DataWarning")


def on_duckdb(model, frame, **options):
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("input", frame)
        return database.execute(model.to_sql(**options)).df()


def on_sqlite(model, frame, **options):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("input", database, index=False)
        return pd.read_sql(model.to_sql(**options), database)


def on_onnxruntime(model, frame):
    onnx.checker.check_model(content := model.to_onnx(), full_check=True)
    session, feed = onnxruntime.InferenceSession(content), {}
    for given in session.get_inputs():
        column = frame if given.name == "X" else frame[given.name]
        if given.type == "tensor(string)":
            feed[given.name] = column.fillna("").to_numpy(object)
        elif getattr(column, "dtype", np.dtype(float)).kind == "M":
            days = (pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(
                "1D"
            )
            feed[given.name] = days.to_numpy()
        else:
            feed[given.name] = column.to_numpy(int if "int" in given.type else float)
    labels, probabilities = session.run(["prediction", "probabilities"], feed)
    found = pd.DataFrame(probabilities, columns=[f"p_{label}" for label in model.classes_])
    return pd.concat([pd.Series(labels, name="prediction").replace("", None), found], axis=1)


def exports(model, frame):
    engines = [on_duckdb, on_sqlite, *[on_onnxruntime] * (type(model) in LINEAR)]
    return [engine(model, frame) for engine in engines]


def assert_matches(model, frame):
    labels = pd.Series(model.predict(frame))
    for found in exports(model, frame):
        assert list(found) == ["prediction", *(f"p_{label}" for label in model.classes_)]
        assert_allclose(found.iloc[:, 1:].astype(float), model.predict_proba(frame), atol=1e-8)
        assert found.prediction.dropna().to_dict() == labels.dropna().to_dict()


def frame(classes="ab", n_rows=400):
    return pd.DataFrame(mixed(n_rows, tuple(classes)))


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize(("classes", "missing"), [("ab", "impute"), ("abc", "drop")])
@pytest.mark.parametrize(
    "formula", [None, "region*C(rooms) + ns(age, 2)*member + poly(income, 2):age:region"]
)
def test_gaps_and_unseen_levels(kind, classes, missing, formula):
    data = frame(classes).assign(rooms=np.arange(400) % 2)
    data.loc[::9, "age"] = data.loc[::11, "region"] = None
    model = kind(formula=formula, missing=missing).fit(data, "outcome")
    data.loc[::5, "region"], data.loc[::7, "rooms"], data.loc[::13, "income"] = "south", 9, None
    assert_matches(model, data[:60])


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("n_classes", [2, 9])
def test_extreme_logits(kind, n_classes):
    X, y = numbers(900, n_classes=n_classes)
    rows = pd.DataFrame(X[:40] * np.logspace(0, 60, 40)[:, None]).add_prefix("x")
    assert_matches(kind().fit(X, y), rows)


@pytest.mark.parametrize(
    "term",
    [
        *(f"{name}(a{', b' * (f.nin - 1)})" for name, f in FUNCTIONS.items()),
        "I(a / b) + I(a^-0.5 - (b - 3)^3) + I(-a * (1 / 2)) + log1p(a * 1e-12)",
        "I(a < b) + I(a <= 2) + I(b > 4) + I(b >= 3) + I(a == 5) + I(b != 2)",
        "bs(a, 5) + ns(b, 3) + scale(a * b)",
        "I(" + "1 + (" * 60 + "a" + ")" * 61,
    ],
)
def test_every_transform_on_integers(term):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(1, 8, (300, 2)), columns=["a", "b"])
    model = lg.LogisticRegression(formula=term).fit(data, rng.random(300) < data.a / 9)
    assert_matches(model, data.assign(b=data.b + 2)[:30])


def test_rows_that_python_refuses_get_no_prediction():
    data = frame().assign(age=lambda data: data.age.abs())
    formula = "log(age) + I(1 / (income - 7) > 2e-5) + sqrt(income) + region"
    model = lg.LogisticRegression(formula=formula).fit(data, "outcome")
    rows = data[:7].copy()
    rows.loc[:2, "age"], rows.loc[3:4, "income"] = [0, np.nan, np.inf], [7, -1]
    rows.loc[5, "region"] = None
    for found in exports(model, rows):
        assert found.isna().all(axis=1).tolist() == [True] * 6 + [False]


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize(("classes", "event"), [("ab", "a"), ("ab", "b"), ("abc", "b")])
def test_the_decision_is_followed(kind, classes, event):
    model = kind(positive=event).fit(frame(classes), "outcome")
    shift = (0.7, -0.2, 0.1)[: model.model_.schema.n_scores]
    model.model_ = replace(model.model_, decision=Decision(shift=shift, cutoff=-0.8))
    assert_matches(model, frame(classes)[:80])


@pytest.mark.parametrize("positive", ["a", "b"])
def test_offsets(positive):
    data = frame().assign(known=np.linspace(-2, 2, 400))
    model = lg.LogisticRegression(positive=positive).fit(data, "outcome", offset="known")
    assert_matches(model, data)


@pytest.mark.parametrize("zone", [None, "Asia/Kolkata", "America/New_York"])
def test_times(zone):
    rng = np.random.default_rng(0)
    when = pd.Timestamp("1999-12-01", tz=zone) + pd.to_timedelta(rng.integers(0, 4e10, 200), "ms")
    data = pd.DataFrame({"when": when}).mask(np.arange(200)[:, None] % 17 == 0)
    model = lg.LogisticRegression(formula="when + sin(when * 6)", missing="impute")
    assert_matches(model.fit(data, rng.integers(0, 2, 200)), data)


def test_dates_and_stored_types_in_sql():
    data = pd.DataFrame(
        {
            "day": pd.to_datetime(["1900-03-01", "2000-02-29", "2100-03-01", "1969-12-31"] * 6),
            "paid": ["Yes", "No", "No"] * 8,
            "size": [1.5, None] * 11 + [2, 4],
        }
    )
    model = lg.LogisticRegression(1.0, missing="impute").fit(data, [0, 1, 1, 0, 1, 0] * 4)
    expected = model.predict_proba(data)[:, 1]
    typed = data.assign(day=data.day.dt.date, paid=data.paid == "Yes")
    assert_allclose(on_duckdb(model, typed).p_1, expected)
    texts = data.astype(str).fillna("").assign(paid=" " + data.paid.str.upper())
    assert_allclose(on_sqlite(model, texts).p_1, expected)
    assert on_sqlite(model, texts.assign(size="1,5")).p_1.isna().all()
    assert on_sqlite(model, texts.assign(day="01/02/2024")).p_1.isna().all()


def test_long_integer_levels_stay_apart():
    data = frame().assign(shop=2**60 + np.arange(400) % 3)
    assert_matches(lg.LogisticRegression(categorical=["shop"]).fit(data, "outcome"), data)


def test_users_words_stay_text():
    words = ['a"; DROP TABLE input; --', "it's $1 <b>{0}</b>\n?", "收入 v1\\"]
    data = frame(words).rename(columns=dict(zip(["age", "income", "region"], words, strict=True)))
    data[words[2]] = data[words[2]].map(dict(zip(["east", "north", "west"], words, strict=True)))
    model = lg.LogisticRegression().fit(data, "outcome")
    assert_matches(model, data)
    assert "收入" in model.to_sql()
    for engine in (on_duckdb, on_sqlite):
        assert engine(model, data, keep=words[2:])[words[2]].tolist() == data[words[2]].tolist()


@pytest.mark.parametrize("kind", [lg.LogisticRegression, lg.GaussianNB])
def test_more_terms_than_sqlite_has_columns_or_depth(kind):
    X, y = numbers(2100, 1010)
    data = pd.DataFrame(X).add_prefix("c").assign(shop=[f"s{row}" for row in range(2100)])
    model = kind(**{"alpha": 10.0} if kind in LINEAR else {}).fit(data, y)
    assert_allclose(
        on_sqlite(model, data[::300]).p_1, model.predict_proba(data[::300])[:, 1], 0, 1e-8
    )


def test_a_large_qda():
    X, y = numbers(1000, 130)
    model, rows = (
        lg.QuadraticDiscriminantAnalysis().fit(X, y),
        pd.DataFrame(X[:9] / 2).add_prefix("x"),
    )
    assert_allclose(on_sqlite(model, rows).iloc[:, 1:], model.predict_proba(rows), atol=1e-300)


def test_sql_reads_only_the_columns_that_count():
    data = frame().assign(same=1.0, lone="only")
    model = lg.LogisticRegression().fit(data, "outcome")
    found = on_sqlite(model, data.drop(columns=["same", "lone"]))
    assert_allclose(found.p_b, model.predict_proba(data)[:, 1])


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("formula", ["region", "lone * age + lone:region", "age * C(shop)"])
def test_unusual_designs(kind, formula):
    data = frame(n_rows=1400).assign(lone="only", shop=np.arange(1400) % 135)
    model = kind(formula=formula, **{"alpha": 0.1} if kind is LINEAR[0] else {})
    if formula.endswith("(shop)") and kind is lg.QuadraticDiscriminantAnalysis:
        data["shop"] %= 12
    model.fit(data, "outcome")
    assert_matches(model, data[:12].assign(lone=["only", "new"] * 6, shop=np.arange(-3, 9)))


def test_what_cannot_be_exported_is_refused_by_name(monkeypatch):
    data = frame()
    with pytest.raises(lg.InputError, match="qda model cannot be exported as ONNX"):
        lg.QuadraticDiscriminantAnalysis().fit(data, "outcome").to_onnx()
    with pytest.raises(lg.InputError, match="'age' and 'AGE'"):
        lg.GaussianNB().fit(data.rename(columns={"income": "AGE"}), "outcome").to_sql()
    model = lg.LogisticRegression().fit(data.rename(columns={"age": "prediction"}), "outcome")
    with pytest.raises(lg.InputError, match="named 'prediction'"):
        model.to_onnx()
    monkeypatch.setattr("logitry.formats.onnx.find_spec", lambda name: None)
    with pytest.raises(lg.InputError, match=r'pip install "\.\[onnx\]"'):
        model.to_onnx()
