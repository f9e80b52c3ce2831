"""`evaluate`, `compare`, and what `fit` does with folds and decisions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

import logitry as lg
from samples import mixed

FIT = ("fit", "rows.csv", "--target", "outcome")


@pytest.fixture(autouse=True)
def frame(cli):
    rows = pd.DataFrame(mixed(400))
    rows.to_csv("rows.csv", index=False)
    return rows


def test_evaluate_scores_new_rows(cli):
    new = pd.DataFrame(mixed(100)).assign(n=np.arange(100) % 3)
    new.loc[5, "outcome"] = None
    new.to_csv("new.csv", index=False)
    cli(*FIT, "--threshold", 0.3, "-o", "model.json")
    found = cli("evaluate", "model.json", "new.csv", "--counts", "n", "--json").json
    new = new.dropna()
    y, p = new.outcome == "yes", lg.load("model.json").predict_proba(new)[:, 1]
    assert (found["rows"], found["rows_read"], found["threshold"]) == (65, 100, 0.3)
    assert_allclose(found["metrics"]["log_loss"], metrics.log_loss(y, p, sample_weight=new.n))
    assert_allclose(found["confusion"], metrics.confusion_matrix(y, p >= 0.3, sample_weight=new.n))
    interval = lg.metrics.roc_auc_interval(y, p, sample_weight=new.n, weights="counts")
    assert_allclose(found["intervals"]["auc"], interval)


def test_evaluate_says_why_a_metric_is_undefined(cli, frame):
    frame[frame.outcome == "no"].to_csv("new.csv", index=False)
    cli(*FIT, "-o", "model.json")
    assert (
        "Undefined, since no row is 'yes': ROC AUC" in cli("evaluate", "model.json", "new.csv").out
    )
    assert cli("evaluate", "model.json", "new.csv", "--json").json["metrics"]["auc"] is None


def test_evaluate_asks_for_a_target_that_the_model_does_not_know(cli, frame):
    lg.GaussianNB().fit(frame[["age", "income"]], frame.outcome).save("model.json")
    assert "--target" in cli("evaluate", "model.json", "rows.csv").err
    assert cli("evaluate", "model.json", "rows.csv", "--target", "outcome").status == 0


def test_fit_and_compare_use_the_same_folds_as_python(cli, frame):
    folds = ("--cv", 4, "--seed", 3, "--json")
    fitted, compared = (
        cli(*FIT, "--model", "lda", *folds).json,
        cli("compare", *FIT[1:], *folds).json,
    )
    expected = lg.compare(frame, "outcome", cv=4, seed=3)
    assert (fitted["metrics_on"], compared["advice"]) == ("out-of-fold", expected.advice)
    losses = [fitted["metrics"]["log_loss"], compared["models"]["lda"]["log_loss"]]
    assert_allclose(losses, expected.results["lda"].log_loss)
    assert cli("compare", *FIT[1:]).out.splitlines()[-1].startswith("Use ")


def test_groups_keep_copies_of_a_row_out_of_its_training(cli):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(60, 15))).add_prefix("x")
    noise = noise.assign(outcome=np.arange(60) % 2, person=np.arange(60))
    pd.concat([noise] * 5).to_csv("rows.csv", index=False)
    leaky = cli(*FIT, "--cv", 5, "--ignore", "person", "--json").json
    grouped = cli(*FIT, "--cv", 5, "--groups", "person", "--json").json
    assert "person" not in grouped["features"]
    assert grouped["metrics"]["log_loss"] > np.log(2) > leaky["metrics"]["log_loss"] - 0.05


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        (["--cost", "fn=5,fp=1"], {"cost": {"fn": 5, "fp": 1}}),
        (["--recall", 0.9, "--base-rate", 0.1], {"recall": 0.9, "base_rate": 0.1}),
        (
            ["--precision", 0.7, "--base-rate", "no=0.5,yes=0.5"],
            {"precision": 0.7, "base_rate": 0.5},
        ),
    ],
)
def test_a_decision_is_saved_and_followed(cli, frame, flags, options):
    found = cli(*FIT, *flags, "-o", "model.json", "--json").json
    model = lg.LogisticRegression().fit(frame, "outcome").decide(frame, **options)
    assert found["decision"]["threshold"] == pytest.approx(model.threshold_)
    assert found["metrics"]["recall"] >= options.get("recall", 0) - 1e-12
    assert found["metrics"]["precision"] >= options.get("precision", 0) - 1e-12
    cli("predict", "model.json", "rows.csv", "-o", "scored.csv")
    assert pd.read_csv("scored.csv").prediction.tolist() == model.predict(frame).tolist()
    again = lg.load("model.json").decide(frame.assign(unused=1), **options)
    assert again.threshold_ == pytest.approx(model.threshold_)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--cv", 1], "--cv cannot be 1"),
        (["--cv", 300], "too few for 300 folds"),
        (["--seed", 1], "Add --cv"),
        (["--cost", "fn=5"], "one for fp"),
        (["--cost", "fn=a,fp=1"], "--cost cannot be 'a'"),
        (["--precision", 0.9, "--recall", 0.9], "--precision and --recall"),
        (["--base-rate", "5%"], "--base-rate cannot be '5%'"),
    ],
)
def test_mistakes(cli, flags, message):
    ran = cli(*FIT, *flags)
    assert (ran.status, ran.out) == (2, "")
    assert message in ran.err
