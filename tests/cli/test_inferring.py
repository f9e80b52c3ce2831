import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import logitry as lg
from samples import PENGUINS, mixed

FORMULA = "outcome ~ age*region"
FIT = ("fit", "rows.parquet", "--formula", FORMULA)


@pytest.fixture
def frame(cli):
    frame = pd.DataFrame(mixed()).assign(n=1 + np.arange(300) % 3, firm=np.arange(300) % 37)
    frame.to_parquet("rows.parquet")
    return frame


def column(table, name):
    return np.array([row[name] for row in table["rows"]], float)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--interval profile --level 0.9", {"interval": "profile", "level": 0.9}),
        ("--robust", {"robust": True}),
        ("--cluster firm --cv 2", {"cluster": "firm"}),
        ("--counts n", {"sample_weight": "n", "weights": "counts"}),
        ("--weights n", {"sample_weight": "n", "weights": "sampling"}),
        ("--firth", {}),
    ],
)
def test_options_mean_what_they_do_in_python(cli, frame, flags, options):
    found = cli(*FIT, *flags.split(), "--json", "-o", "model.json").json["summary"]
    model = lg.LogisticRegression(formula=FORMULA, firth="firth" in flags)
    expected = model.fit(frame, None, options.get("sample_weight")).summary(frame, **options)
    for name in ("se", "p", "lower"):
        assert_allclose(column(found, name), expected.to_frame()[name])
    assert found["null_test"]["p"] == pytest.approx(expected.null_test.p)
    saved = lg.load("model.json")
    assert_allclose(saved.predict_interval(frame).lower, model.predict_interval(frame).lower)


@pytest.mark.parametrize("columns", ["--formula outcome~age+firm", "--features age,firm"])
def test_the_cluster_may_be_a_feature_too(cli, frame, columns):
    flags = f"--target outcome {columns} --cluster firm --cv 2 --json"
    found = cli("fit", "rows.parquet", *flags.split()).json["summary"]
    model = lg.LogisticRegression(formula="outcome ~ age + firm").fit(frame)
    assert_allclose(column(found, "se"), model.summary(frame, cluster=frame.firm).se)


def test_further_tables_come_on_request(cli, frame):
    flags, model = ("--tests", "--effects", "--vif"), lg.LogisticRegression(formula=FORMULA)
    found, printed = cli(*FIT, *flags, "--json").json, cli(*FIT, *flags).out
    for name in ("term_tests", "marginal_effects", "vif"):
        table = getattr(model.fit(frame), name)(frame)
        assert str(table) in printed
        assert_allclose(column(found[name], [*table.figures][1]), [*table.figures.values()][1])


def test_after_imputation_the_table_keeps_its_odds_ratios_and_names_the_way_out(cli):
    fit = ("fit", PENGUINS, "--target", "island", "--features", "body_mass_g")
    imputed, dropped = " ".join(cli(*fit).out.split()), cli(*fit, "--missing", "drop").out
    assert "odds ratio" in imputed
    assert "fit with --missing drop" in imputed
    assert ("std. error" in imputed, "std. error" in dropped) == (False, True)


def test_a_penalty_or_a_great_many_terms_leave_the_plain_table(cli, frame, monkeypatch):
    assert "a penalty biases" in cli(*FIT, "--alpha", "0.1").out
    monkeypatch.setattr("logitry.cli.inferring._MOST_UNASKED", 3)
    assert "only for --interval wald" in cli(*FIT).out
    assert "std. error" in cli(*FIT, "--interval", "wald").out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model lda --robust", "--robust is for logistic, not lda"),
        ("--model qda --firth", "--firth is for logistic"),
        ("--level 0", "--level must be between 0 and 1"),
        ("--weights n --interval profile", "Leave out --interval"),
        ("--cluster firm --groups n --cv 3", "Leave out --groups"),
        ("--cluster frim", "Did you mean 'firm'?"),
    ],
)
def test_a_mistake_is_named(cli, frame, flags, message):
    ran = cli(*FIT, *flags.split())
    assert (ran.status, ran.out) == (2, "")
    assert message in ran.err
