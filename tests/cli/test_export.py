import io

import duckdb
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import logitry as lg
from samples import PENGUINS

FORMULA = "sex ~ species * ns(body_mass_g, 2) + log(bill_depth_mm) + bill_length_mm"


def table(ran):
    assert ran.status == 0, ran.err
    return pd.read_csv(io.StringIO(ran.out))


@pytest.mark.parametrize("kind", ["logistic", "lda", "qda", "naive-bayes"])
def test_sql_gives_what_predict_gives(cli, kind):
    assert cli("fit", PENGUINS, "--formula", FORMULA, "--model", kind, "-o", "m.json").status == 0
    query = cli("export", "m.json", "--to", "sql", "--table", "main.my birds", "--keep", "year").out
    with duckdb.connect() as database:
        database.read_csv(str(PENGUINS), na_values="NA").to_table('"my birds"')
        found = database.execute(query).df()
    expected = table(cli("predict", "m.json", PENGUINS))[
        ["year", "prediction", "p_female", "p_male"]
    ]
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=0, atol=1e-9)


def test_onnx_is_written_to_a_file(cli):
    cli("fit", PENGUINS, "--formula", FORMULA, "-o", "m.json")
    assert cli("export", "m.json", "--to", "onnx", "-o", "m.onnx").status == 0
    inputs = [given.name for given in onnxruntime.InferenceSession("m.onnx").get_inputs()]
    assert inputs == ["species", "body_mass_g", "bill_depth_mm", "bill_length_mm"]
    assert lg.load("m.json").formula == FORMULA


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["export", "m.json", "--to", "onnx"], "qda model cannot"),
        (["export", "m.json", "--to", "onnx", "--table", "t"], "--table and --keep are for SQL"),
        (["export", "m.json", "--to", "sql", "-o", "m.json"], "also an input"),
        (["export", "m.json", "--to", "sql", "--keep", "prediction"], "one name"),
        (["predict", "m.json", PENGUINS, "--reasons", "0"], "--reasons cannot be 0"),
    ],
)
def test_refusals(cli, arguments, cause):
    cli("fit", PENGUINS, "--formula", FORMULA, "--model", "qda", "-o", "m.json")
    ran = cli(*arguments)
    assert (ran.status, ran.out) == (2, "")
    assert cause in ran.err


@pytest.mark.parametrize("formula", [FORMULA, "species ~ body_mass_g * bill_length_mm + sex"])
def test_reasons_are_the_largest_contributions(cli, formula):
    cli(
        "fit", PENGUINS, "--formula", formula, "--model", "lda", "--missing", "drop", "-o", "m.json"
    )
    scored = table(cli("predict", "m.json", PENGUINS, "--reasons", "2"))
    model, is_scored = lg.load("m.json"), scored.prediction.notna()
    found = model.explain(PENGUINS)
    effects = found.contributions
    if effects.ndim == 3:
        ranked, rows = np.argsort(-model.decision_function(PENGUINS)), np.arange(len(effects))
        effects = effects[rows, ranked[:, 0]] - effects[rows, ranked[:, 1]]
    places = np.argsort(-np.abs(effects))[:, :2]
    assert_allclose(scored.filter(like="contribution_"), np.take_along_axis(effects, places, 1))
    assert (scored.filter(like="reason_") == np.array(found.columns)[places])[is_scored].all(
        axis=None
    )
    assert scored.reason_1[~is_scored].isna().all()
