import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss, roc_auc_score

import logitry as lg
from samples import PENGUINS

FEATURES = ["species", "bill_depth_mm", "body_mass_g"]
SEX = ("fit", PENGUINS, "--target", "sex", "--features", ",".join(FEATURES))
SPECIES = ("fit", PENGUINS, "--target", "species", "--features", "bill_length_mm,body_mass_g")


@pytest.fixture
def labelled(penguins):
    return penguins.dropna().assign(male=lambda frame: (frame.sex == "male") * 1)


def test_the_main_job_says_what_it_read_and_how_well_it_did(cli):
    ran = cli("fit", PENGUINS, "--target", "sex", "-o", "model.json")
    assert ran.status == 0
    for text in ("333 of 344", "event is 'male'", "odds ratio", "species[Gentoo]", "Accuracy"):
        assert text in ran.out
    assert "11 rows with no label" in ran.err
    assert lg.load("model.json").classes_.tolist() == ["female", "male"]


def test_coefficients_and_metrics_match_other_libraries(cli, labelled):
    found = cli(*SEX, "--json").json
    reference = smf.logit("male ~ " + "+".join(FEATURES), labelled).fit(disp=0)
    assert (found["rows"], found["classes"]) == (333, ["female", "male"])
    assert [*found["coef"]] == ["intercept", "species[Chinstrap]", "species[Gentoo]", *FEATURES[1:]]
    assert_allclose([*found["coef"].values()], reference.params, rtol=1e-7)
    assert found["odds_ratio"]["body_mass_g"] == pytest.approx(np.exp(reference.params.iloc[-1]))
    assert found["metrics"]["auc"] == pytest.approx(
        roc_auc_score(labelled.male, reference.predict())
    )
    assert found["metrics"]["log_loss"] == pytest.approx(
        log_loss(labelled.male, reference.predict())
    )


def test_coefficients_are_for_the_event(cli):
    male, female = cli(*SEX, "--json").json, cli(*SEX, "--positive", "female", "--json").json
    assert female["positive"] == "female"
    assert female["coef"] == pytest.approx({term: -value for term, value in male["coef"].items()})
    assert female["odds_ratio"]["body_mass_g"] == pytest.approx(
        1 / male["odds_ratio"]["body_mass_g"]
    )


def test_odds_ratios_among_three_classes_are_for_the_event(cli):
    found = cli(*SPECIES, "--positive", "Gentoo", "--json").json
    slopes = {label: coef["body_mass_g"] for label, coef in found["coef"].items()}
    assert [*found["odds_ratio"]] == ["Gentoo:Adelie", "Gentoo:Chinstrap"]
    ratio = found["odds_ratio"]["Gentoo:Chinstrap"]["body_mass_g"]
    assert ratio == pytest.approx(np.exp(slopes["Gentoo"] - slopes["Chinstrap"]))


@pytest.mark.parametrize(
    ("flags", "estimator"),
    [
        ("--alpha 0.1 --no-standardize", lg.LogisticRegression(0.1, standardize=False)),
        ("--no-intercept", lg.LogisticRegression(fit_intercept=False)),
        ("--class-weight balanced", lg.LogisticRegression(class_weight="balanced")),
        ("--class-weight male=3", lg.LogisticRegression(class_weight={"male": 3})),
        ("--reference species=Gentoo", lg.LogisticRegression(categorical={"species": "Gentoo"})),
        ("--model lda --shrinkage 0.3", lg.LinearDiscriminantAnalysis(shrinkage=0.3)),
        ("--model qda --unbiased", lg.QuadraticDiscriminantAnalysis(unbiased=True)),
        ("--model naive-bayes --priors male=.9,female=.1", lg.GaussianNB(priors=[0.1, 0.9])),
    ],
)
def test_options_mean_what_they_do_in_python(cli, labelled, flags, estimator):
    assert cli(*SEX, *flags.split(), "-o", "model.json").status == 0
    saved, X = lg.load("model.json"), labelled[FEATURES]
    assert_allclose(saved.predict_proba(X), estimator.fit(X, labelled.sex).predict_proba(X))
    assert saved.terms_ == estimator.terms_


@pytest.mark.parametrize("flag", ["--counts", "--weights"])
def test_weights_offsets_and_formulas(cli, labelled, flag):
    frame = labelled.assign(n=labelled.year - 2006, known=labelled.bill_depth_mm / 9)
    frame.to_csv("rows.csv", index=False)
    formula = "male ~ species + log(body_mass_g)"
    found = cli("fit", "rows.csv", "--formula", formula, flag, "n", "--offset", "known", "--json")
    repeated = frame.loc[frame.index.repeat(frame.n)].reset_index()
    reference = smf.logit(formula.replace("log", "np.log"), repeated, offset=repeated.known)
    assert_allclose([*found.json["coef"].values()], reference.fit(disp=0).params, rtol=1e-6)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "with --target"),
        ("--target sexx", "Did you mean 'sex'?"),
        ("--target bill_depth_mm", "continuous"),
        ("--target sex --missing error", "--missing drop"),
        ("--target sex --model lda --alpha 1", "--alpha is for logistic, not lda"),
        ("--target sex --model lda --l1-ratio 0", "--l1-ratio is for logistic"),
        ("--target sex --shrinkage 0", "--shrinkage is for lda and qda"),
        ("--target sex --model qda --offset year", "--offset does not apply"),
        ("--target sex --alpha much", "--alpha cannot be 'much'"),
        ("--target sex --alpha nan", "--alpha is nan"),
        ("--target sex --weights year --counts year", "--weights and --counts"),
        ("--target sex --reference island", "NAME=VALUE"),
        ("--target sex --reference island=Dreem", "Did you mean 'Dream'?"),
        ("--target sex --positive mail", "Did you mean 'male'?"),
        ("--target sex --modle lda", "--model"),
        ("--target sex -o -", "--output cannot be '-'"),
        ("--target sex -o absent/model.json", "cannot be written"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_no_file(cli, flags, message):
    ran = cli("fit", PENGUINS, "-o", "model.json", *flags.split())
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err
    assert not [*Path().iterdir()]


@pytest.mark.parametrize("data", ["data/rows.csv", "data/../data/*.csv", "data"])
def test_an_input_is_never_overwritten(cli, data):
    Path("data").mkdir()
    shutil.copy(PENGUINS, "data/rows.csv")
    ran = cli("fit", data, "--target", "sex", "-o", "data/rows.csv")
    assert (ran.status, "also an input" in ran.err) == (2, True)
    assert Path("data/rows.csv").read_bytes() == PENGUINS.read_bytes()


def test_awkward_names_are_given_and_shown_as_text(cli):
    rng = np.random.default_rng(0)
    names = ["intercept", "[bold]a, b[/bold]", "\x1b[2Jwipe"]
    frame = pd.DataFrame(rng.normal(size=(80, 3)), columns=names)
    frame.assign(income=rng.choice(["<=50K", ">50K"], 80)).to_parquet("rows.parquet")
    features = ",".join(name.replace(",", "\\,") for name in names)
    flags = ("--target", "income", "--features", features, "--class-weight", "<=50K=2")
    out = cli("fit", "rows.parquet", *flags).out
    assert names[1] in out
    assert "\x1b" not in out
    assert [*cli("fit", "rows.parquet", *flags, "--json").json["coef"]] == ["(intercept)", *names]
