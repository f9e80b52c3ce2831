from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import calibration
from sklearn import metrics as reference

from logitry import InputError, metrics
from logitry.metrics import ranking
from logitry.models import scoring
from logitry.models.decision import Decision
from logitry.models.gaussian import fit_lda
from logitry.selection.evaluation import HISTOGRAM_EDGES, evaluate
from logitry.tables import table
from logitry.tables.dataset import conform, prepare
from logitry.tables.records import Roles
from logitry.tables.schema import ColumnOptions
from samples import numbers


def fitted(X, y, **options):
    model = fit_lda(prepare(X, Roles(y), ColumnOptions(**options)))
    return model, scoring.score(model, X, scoring.as_probabilities)[0]


def judged(model, X, y, sample_weight=None, **options):
    return evaluate(model, conform(model.schema, X, Roles(y, sample_weight)), **options)


def figures(evaluation):
    return np.array([[e.value, e.lower, e.upper] for e in evaluation.metrics.values()], float)


@pytest.mark.parametrize(("n_classes", "positive"), [(2, 1), (2, 0), (3, 1), (3, None)])
def test_values(n_classes, positive, monkeypatch):
    monkeypatch.setattr(table, "_MOST_ROWS", 40)
    X, y = numbers(n_classes=n_classes)
    (model, p), w = fitted(X, y, positive=positive), np.arange(300) % 3 / 2
    guess, events = p.argmax(axis=1), range(n_classes) if positive is None else [positive]

    def mean(metric, scores, **options):
        return np.mean([metric(y == k, scores(k), sample_weight=w, **options) for k in events])

    expected = {
        "log_loss": reference.log_loss(y, p, sample_weight=w),
        "brier": reference.brier_score_loss(y, p, sample_weight=w),
        "auc": mean(reference.roc_auc_score, lambda k: p[:, k]),
        "average_precision": mean(reference.average_precision_score, lambda k: p[:, k]),
        "ks": mean(metrics.ks_statistic, lambda k: p[:, k]),
        "accuracy": reference.accuracy_score(y, guess, sample_weight=w),
        "precision": mean(reference.precision_score, lambda k: guess == k),
        "recall": mean(reference.recall_score, lambda k: guess == k),
        "specificity": mean(reference.recall_score, lambda k: guess == k, pos_label=False),
        "f1": mean(reference.f1_score, lambda k: guess == k),
    }
    found = judged(model, X, y, w)
    assert {name: each.value for name, each in found.metrics.items()} == pytest.approx(expected)
    assert_allclose(found.confusion, reference.confusion_matrix(y, guess, sample_weight=w))
    assert "counts or sampling" in found.log_loss.reason


def test_intervals():
    X, y = numbers()
    model, p = fitted(X, y)
    found, losses = judged(model, X, y, level=0.9).metrics, -np.log(p[np.arange(300), y])
    hits = p.argmax(axis=1) == y
    expected = {
        "log_loss": stats.norm.interval(0.9, losses.mean(), stats.sem(losses)),
        "auc": metrics.roc_auc_interval(y, p, level=0.9),
        "accuracy": stats.binomtest(hits.sum(), 300).proportion_ci(0.9, "wilson"),
        "recall": stats.binomtest(hits[y == 1].sum(), y.sum()).proportion_ci(0.9, "wilson"),
    }
    for name, interval in expected.items():
        assert_allclose([found[name].lower, found[name].upper], interval)


def test_counts_are_repeated_rows_and_sampling_weights_have_no_scale():
    X, y = numbers()
    (model, _), counts = fitted(X, y), np.arange(300) % 4
    repeated = judged(model, X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(figures(judged(model, X, y, counts, weights="counts")), figures(repeated))
    sampled = judged(model, X, y, np.full(300, 1000), weights="sampling")
    assert_allclose(figures(sampled), figures(judged(model, X, y)))


def at_base_rate(base_rate, tp, fp):
    """The metrics of 100 events and 100 others of which so many are flagged."""
    x = np.concatenate([np.arange(100) < tp, np.arange(100) < fp]) * 2.0 - 1
    model, _ = fitted(np.array([[-2.0], [-1.0], [1.0], [2.0]]), [0, 0, 1, 1])
    found = judged(model, x[:, None], np.repeat([1, 0], 100))
    return found.reweighted(np.array([1 - base_rate, base_rate])).metrics


@pytest.mark.parametrize("base_rate", [0.01, 0.5, 0.9])
def test_a_kind_of_row_that_was_never_flagged_counts_at_its_own_weight(base_rate):
    # Wilson's interval for none among many reaches to z² rows.
    unseen, odds = stats.norm.ppf(0.975) ** 2, base_rate / (1 - base_rate)
    no_false_alarms, no_hits = at_base_rate(base_rate, 60, 0), at_base_rate(base_rate, 0, 60)
    assert_allclose(no_false_alarms["precision"].lower, 60 / (60 + unseen / odds))
    assert_allclose(no_hits["precision"].upper, unseen / (unseen + 60 / odds))
    assert no_false_alarms["f1"].lower <= 120 / (120 + 40 + unseen / odds) + 1e-12
    assert_allclose(no_hits["f1"].upper, 2 * unseen / (2 * unseen + 100 + 60 / odds))


def test_with_equal_weights_f1_keeps_wilsons_interval():
    ends = np.array(stats.binomtest(60, 100).proportion_ci(0.95, "wilson"))
    found = at_base_rate(0.5, 60, 0)["f1"]
    assert_allclose([found.lower, found.upper], 2 * ends / (1 + ends))


def test_the_confusion_matrix_is_at_the_threshold():
    X, y = numbers()
    model, p = fitted(X, y)
    found = judged(replace(model, decision=Decision(cutoff=np.log(0.25))), X, y)
    assert found.threshold == 0.2
    assert_array_equal(found.confusion, reference.confusion_matrix(y, p[:, 1] >= 0.2))


def test_curves_are_small_and_true(monkeypatch):
    monkeypatch.setattr(ranking, "_BAND_ROWS", 512)
    X, y = numbers(20_000)
    model, p = fitted(X, y)
    view = judged(model, X, y).event
    curve = view.curve
    assert len(curve.tp) < 810
    assert max(np.diff(curve.recall).max(), np.diff(curve.false_positive_rate).max()) <= 0.005
    assert_array_equal(curve.tp[1:], (p[y == 1, 1] >= curve.thresholds[1:, None] - 1e-13).sum(1))
    assert (curve.recall[-1], curve.flagged[-1], curve.flagged[0]) == (1, 1, 0)
    deciles = calibration.calibration_curve(y, p[:, 1], n_bins=10, strategy="quantile")
    assert_allclose([view.calibration.observed, view.calibration.predicted], deciles)
    assert_array_equal(view.histogram.events, np.histogram(p[y == 1, 1], HISTOGRAM_EDGES)[0])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_scores_that_round_to_certainty_are_still_ranked(n_classes):
    X, y = numbers(n_classes=n_classes)
    model, _ = fitted(X, y)
    found = judged(replace(model, coef=model.coef * 30), X, y)
    assert np.isfinite(found.log_loss.value)
    assert found.auc.value == pytest.approx(
        judged(model, X, y).auc.value, abs=0.02 * (n_classes - 2) + 1e-12
    )


def test_rows_of_one_class():
    X, y = numbers()
    found = judged(fitted(X, y)[0], X[y == 0], y[y == 0])
    assert found.auc.value is None
    assert found.auc.reason == "no row is 1"
    assert found.metrics["specificity"].value == found.accuracy.value
    assert np.isnan(found.event.curve.recall).all()


def test_no_rows_with_weight():
    X, y = numbers()
    with pytest.raises(InputError, match="no rows to evaluate"):
        judged(fitted(X, y)[0], X, y, np.zeros(300)).metrics  # noqa: B018
