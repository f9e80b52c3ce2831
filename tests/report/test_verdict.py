import numpy as np
import pytest

import logitry as lg
from logitry.report.review import labelled, review
from logitry.report.verdict import Verdict
from logitry.tables.records import Roles


def rows(seed, n_rows=4000, share=0.5):
    """Gaussian classes with one covariance, for which logistic regression and LDA are right."""
    rng = np.random.default_rng(seed)
    y = rng.random(n_rows) < share
    return rng.normal(size=(n_rows, 3)) + np.outer(y, [1.2, -0.8, 0]), y


def reviewed(estimator, X, y):
    return review(estimator.model_, labelled(estimator.model_, X, Roles(y)))


def statuses(estimator, X, y):
    verdict = Verdict.of(reviewed(estimator, X, y))
    return {"all": verdict.status} | {each.topic: each.status for each in verdict.findings}


@pytest.fixture(scope="module")
def model():
    fitted = lg.LogisticRegression().fit(*rows(0))
    fitted.summary(*rows(0))
    return fitted


def test_a_right_model_passes(model):
    assert {statuses(model, *rows(seed))["all"] for seed in range(1, 9)} == {"pass"}


def test_training_rows_pass_nothing_in_any_order_or_precision(model):
    X, y = rows(0)
    assert reviewed(model, X[::-1], y[::-1]).origin.kind == "training"
    assert reviewed(model, X.round(4), y).origin.kind == "alike"
    assert reviewed(model, X, y[::-1]).origin.kind != "other"
    assert "pass" not in statuses(model, X, y).values()


def test_scores_that_tell_nothing_fail(model):
    found = statuses(model, rows(1)[0], rows(2)[1])
    assert found["all"] == found["Ranking"] == found["Probabilities"] == "fail"


def test_another_base_rate_is_a_caution(model):
    found = statuses(model, *rows(1, share=0.3))
    assert (found["Ranking"], found["Calibration"]) == ("pass", "caution")


def test_a_moved_column_is_a_caution(model):
    X, y = rows(1)
    found = statuses(model, X + np.array([0, 0, 0.6]), y)
    assert found["all"] == found["Drift"] == "caution"


@pytest.mark.parametrize("share", [0.5, 0.05], ids=["sampled", "population"])
@pytest.mark.parametrize("by_priors", [False, True])
def test_a_corrected_model_passes_on_a_sample_and_on_the_population(share, by_priors):
    if by_priors:
        fitted = lg.LinearDiscriminantAnalysis(priors=[0.95, 0.05]).fit(*rows(0))
    else:
        fitted = lg.LogisticRegression().fit(*rows(0)).decide(base_rate=0.05)
    found = statuses(fitted, *rows(1, 20_000, share))
    assert found["Probabilities"] == found["Calibration"] == "pass"
    assert ("Base rates" in found) == (share == 0.5)


def test_a_sample_of_rare_events_still_shows_bad_calibration():
    fitted = lg.LogisticRegression().fit(*rows(0)).decide(base_rate=0.005)
    right = [statuses(fitted, *rows(seed, 600))["Calibration"] for seed in range(1, 21)]
    assert right.count("caution") <= 1
    X, y = rows(1, 600)
    assert statuses(fitted, X + np.array([0.5, 0, 0]), y)["Calibration"] == "caution"


def test_a_default_threshold_that_catches_few_events_is_a_caution():
    fitted = lg.LogisticRegression().fit(*rows(0, 20_000, 0.02))
    assert statuses(fitted, *rows(1, 20_000, 0.02))["Predictions"] == "caution"
    assert statuses(fitted.decide(threshold=0.5), *rows(1, 20_000, 0.02))["Predictions"] == "note"


def test_weighting_never_hides_a_changed_base_rate():
    fitted = lg.LogisticRegression(class_weight="balanced").fit(*rows(0, share=0.1))
    found = statuses(fitted.decide(base_rate=0.09), *rows(1, share=0.25))
    assert "Base rates" not in found
    assert found["Calibration"] == "caution"


def test_only_lda_needs_equal_covariances():
    (X, y), (X_new, y_new) = rows(0), rows(1)
    X[y] *= 3
    X_new[y_new] *= 3
    assert "Assumptions" in statuses(lg.LinearDiscriminantAnalysis().fit(X, y), X_new, y_new)
    assert "Assumptions" not in statuses(lg.QuadraticDiscriminantAnalysis().fit(X, y), X_new, y_new)
