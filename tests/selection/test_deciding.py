import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import precision_recall_curve
from sklearn.model_selection import KFold, cross_val_predict

import logitry as lg
from logitry.metrics import ranking
from samples import mixed, numbers

MODELS = [
    lg.LogisticRegression,
    lg.LinearDiscriminantAnalysis,
    lg.QuadraticDiscriminantAnalysis,
    lg.GaussianNB,
]
COST = {"fn": 5, "fp": 1}


@pytest.mark.parametrize("make", MODELS)
@pytest.mark.parametrize(("n_classes", "event"), [(2, 1), (2, 0), (3, 1)])
def test_predictions_follow_the_threshold(make, n_classes, event, tmp_path):
    X, y = numbers(n_classes=n_classes)
    model = make(positive=event).fit(X, y)
    p = model.predict_proba(X)
    model.decide(threshold=0.3).save(tmp_path / "model.json")
    others = np.where(np.arange(n_classes) == event, -1, p).argmax(axis=1)
    for each in (model, lg.load(tmp_path / "model.json")):
        assert each.threshold_ == 0.3
        assert_array_equal(each.predict(X), np.where(p[:, event] >= 0.3, event, others))
        assert_array_equal(each.predict_proba(X), p)
    assert_array_equal(model.decide().predict(X), p.argmax(axis=1))


@pytest.mark.parametrize("rates", [{0: 0.9, 1: 0.1}, {2: 0.5, 0: 0.3, 1: 0.2}])
def test_a_base_rate_is_a_new_prior(rates):
    X, y = numbers(n_classes=len(rates))
    expected = lg.GaussianNB(priors=rates).fit(X, y).predict_proba(X)
    for priors in (None, np.ones(len(rates)) / len(rates)):
        model = lg.GaussianNB(priors=priors).fit(X, y).decide(base_rate=rates)
        assert_allclose(model.decide(base_rate=rates).predict_proba(X), expected)


def test_the_other_classes_keep_their_proportions():
    X, y = numbers(n_classes=3)
    rates = lg.GaussianNB(positive=2).fit(X, y).decide(base_rate=0.1).model_.decision.base_rates
    assert_allclose(rates, [*0.9 * np.bincount(y)[:2] / np.sum(y < 2), 0.1])


def test_lda_with_priors_and_its_logistic_form_are_corrected_alike():
    X, y = numbers()
    lda = lg.LinearDiscriminantAnalysis(priors=[0.2, 0.8]).fit(X, y)
    found = lda.to_logistic().decide(base_rate=0.1).predict_proba(X)
    assert_allclose(found, lda.decide(base_rate=0.1).predict_proba(X))


def population():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60_000, 1))
    return X, rng.random(60_000) < expit(2 * X[:, 0] - 4)


@pytest.mark.parametrize("how", ["sampled", "weighted"])
def test_a_base_rate_restores_the_population(how):
    X, y = population()
    kept = y | (np.arange(len(y)) % 10 == 0) if how == "sampled" else np.ones(len(y), bool)
    model = lg.LogisticRegression(class_weight="balanced" if how == "weighted" else None)
    model.fit(X[kept], y[kept]).decide(X[kept], y[kept], base_rate=y.mean(), precision=0.5)
    assert_allclose(model.decision_function([[0], [2]]), [-4, 0], atol=0.15)
    assert y[model.predict(X)].mean() == pytest.approx(0.5, abs=0.08)


def test_true_probabilities_keep_the_threshold_of_bayes_rule():
    X, y = population()
    model = lg.LogisticRegression().fit(X, y)
    assert model.decide(X, y, cost=COST).threshold_ == pytest.approx(1 / 6)
    assert model.decide(cost=COST).threshold_ == pytest.approx(1 / 6)
    weighted = lg.LogisticRegression(class_weight="balanced").fit(X, y).decide(cost=COST)
    assert np.mean(weighted.predict(X) == model.predict(X)) > 0.995


def test_false_probabilities_get_the_threshold_that_is_cheapest():
    X, y = population()
    copies = X.repeat(6, axis=1)  # naive Bayes counts the evidence six times over
    model = lg.GaussianNB().fit(copies, y)

    def cost(flagged):
        return 5 * np.sum(y & ~flagged) + np.sum(flagged & ~y)

    least = cost(2 * X[:, 0] - 4 >= np.log(1 / 5))
    assert cost(model.decide(cost=COST).predict(copies)) > 1.1 * least
    assert cost(model.decide(copies, y, cost=COST).predict(copies)) < 1.02 * least


@pytest.mark.parametrize("rule", ["precision", "recall"])
@pytest.mark.parametrize("wanted", [0.7, 0.9, 1])
def test_a_wanted_rate_is_just_met_out_of_fold(rule, wanted, monkeypatch):
    monkeypatch.setattr(ranking, "_SAMPLE_STEP", 4)
    monkeypatch.setattr(ranking, "_BAND_ROWS", 16)
    monkeypatch.setattr(ranking, "_SHARE_ROWS", 1)
    (X, y), cv = numbers(), KFold(4)
    model = lg.LogisticRegression().fit(X, y).decide(X, y, cv=cv, **{rule: wanted})
    p = cross_val_predict(lg.LogisticRegression(), X, y, cv=cv, method="predict_proba")[:, 1]
    precision, recall, _ = precision_recall_curve(y, p)
    caught = np.mean(p[y == 1] >= model.threshold_)
    assert caught == (
        recall[precision >= wanted].max() if rule == "precision" else recall[recall >= wanted].min()
    )
    assert p[p >= model.threshold_].min() in p[y == 1]


def test_rows_that_the_model_never_saw_are_scored_as_they_are():
    frame = pd.DataFrame(mixed(600))
    model, new = lg.LogisticRegression().fit(frame[:300], "outcome"), frame[300:]
    with pytest.raises(lg.InputError, match="cv=None"):
        model.decide(new, recall=0.8)
    flagged = model.decide(new, recall=0.8, cv=None).predict(new)[new.outcome == "yes"]
    assert np.sum(flagged == "yes") == np.ceil(0.8 * len(flagged))


def test_a_precision_out_of_reach_leaves_the_model_as_it_was():
    X, y = np.arange(200)[:, None] % 2, np.arange(200) % 8 < 3
    model = lg.LogisticRegression().fit(X, y).decide(threshold=0.4)
    with pytest.raises(lg.InputError, match=r"the highest is 0\.5"):
        model.decide(X, y, precision=0.9, cv=None)
    assert model.threshold_ == 0.4


@pytest.mark.parametrize(
    ("n_classes", "options", "message"),
    [
        (2, {"threshold": 1.0}, "between 0 and 1"),
        (2, {"recall": 90}, "between 0 and 1"),
        (2, {"base_rate": np.nan}, "between 0 and 1"),
        (2, {"threshold": 0.5, "cost": COST}, "Give one"),
        (2, {"cost": {"fn": 5}}, "one for fp"),
        (2, {"cost": {"fn": 5, "fp": 0}}, "positive number"),
        (2, {"precision": 0.9}, "Give X and y"),
        (2, {"threshold": 0.5, "X": [[1]]}, "leave the rows out"),
        (2, {"recall": 0.5, "X": np.ones((2, 4)), "y": [1, 1], "cv": None}, "all of one kind"),
        (2, {"base_rate": {0: 0.5, 1: 0.2}}, "add up to 1"),
        (3, {"threshold": 0.5}, "Name one with `positive`"),
        (3, {"base_rate": 0.5}, "Name one with `positive`"),
    ],
)
def test_mistakes(n_classes, options, message):
    with pytest.raises(lg.InputError, match=message):
        lg.GaussianNB().fit(*numbers(n_classes=n_classes)).decide(**options)
