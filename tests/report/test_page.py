import hashlib
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import logitry as lg
from samples import PENGUINS, mixed, numbers


def test_the_page_holds_the_metrics_and_every_chart(tmp_path):
    rows = pd.DataFrame(mixed(900))
    train, test = rows[:500], rows[500:]
    model = lg.LogisticRegression().fit(train, "outcome")
    model.summary(train)
    html = model.report(test, path=tmp_path / "page.html").html
    assert (tmp_path / "page.html").read_text("utf-8") == html
    scores = model.predict_proba(test)[:, 1]
    lower, upper = lg.metrics.roc_auc_interval(test.outcome, scores)
    assert f">{roc_auc_score(test.outcome, scores):.4f}<" in html
    assert f">{lower:.4f} to {upper:.4f}<" in html
    assert re.findall("<figcaption><b>(.*?)</b>", html) == [
        *("ROC", "Precision and recall", "Gains", "KS", "Calibration", "Scores by class"),
        *("Confusion matrix", "By threshold", "Odds of &#39;yes&#39; against &#39;no&#39;"),
        "Change since training",
    ]
    names = re.findall(r' id="([^"]*)"', html)
    assert len(names) == len(set(names))


def test_a_tuned_model_shows_its_path_and_keeps_what_the_training_rows_tell():
    X, y = numbers(n_classes=3)
    model = lg.LogisticRegressionCV(alphas=8, cv=3).fit(X, y)
    html = model.report(X, y).html
    assert all(f"<b>{title}</b>" in html for title in ("Path", "Cross-validation"))
    assert "% interval" not in html
    assert len(lg.plots.drift(model, X).patches) == X.shape[1]


def test_the_page_does_not_grow_with_the_rows():
    X, y = numbers(200_000, 2, n_classes=3)
    model = lg.QuadraticDiscriminantAnalysis().fit(X[:1000], y[:1000])
    few, many = (model.report(X[-count:], y[-count:]).html for count in (10_000, 199_000))
    assert "Discriminant plane" in many
    assert len(many) < 1.2 * len(few) < 1e6


def test_rows_of_one_class_validate_nothing():
    X, y = numbers()
    verdict = lg.LogisticRegression().fit(X, y).report(X[y == 0], y[y == 0]).verdict
    assert verdict.headline.startswith("Not validated")


def test_the_command_names_the_model_file_and_its_threshold(cli):
    cli("fit", PENGUINS, "--target", "sex", "--cost", "fn=4,fp=1", "-o", "m.json")
    found = cli("report", "m.json", PENGUINS, "-o", "page.html", "--json").json
    assert (found["status"], found["rows_are"]) == ("caution", "training")
    html = Path("page.html").read_text("utf-8")
    assert hashlib.sha256(Path("m.json").read_bytes()).hexdigest()[:16] in html
    assert "threshold 0.2<" in html
    ran = cli("report", "m.json", PENGUINS, "-o", "m.json")
    assert (ran.status, "also an input" in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "no labels"),
        ({"y": "page.html"}, "looks like a page"),
        ({"y": np.arange(300) % 2, "weights": "counts"}, "there is none"),
        ({"y": np.arange(300) % 3}, "not one of the model's classes"),
    ],
)
def test_refusals_leave_no_page(arguments, cause, tmp_path):
    X, y = numbers()
    with pytest.raises(ValueError, match=cause):
        lg.LogisticRegression().fit(X, y).report(X, path=tmp_path / "page.html", **arguments)
    assert not [*tmp_path.iterdir()]


def test_backticks_in_a_name_mark_no_option():
    frame = pd.DataFrame(mixed(classes=("`no`", "`yes`")))
    model = lg.LogisticRegression(formula="outcome ~ `age`").fit(frame)
    html = model.report(frame).html
    assert not re.search("<code>(no|yes|age)</code>", html)
    assert "outcome ~ `age`" in html
