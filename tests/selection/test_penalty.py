"""Choosing the penalty by cross-validation, against the same done by hand on copies of the rows."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, StratifiedKFold
from sklearn.utils.estimator_checks import check_estimator

import logitry as lg
from logitry import progress
from samples import PENGUINS, mixed, numbers

ALPHAS = [0.1, 0.03, 0.003]


def by_hand(X, y, splits, score, weights=None, **options):
    """Each fold's scores, and the weight that it holds out."""
    X, weights = pd.DataFrame(X), np.ones(len(y)) if weights is None else weights
    scores = []
    for train, test in splits:
        for alpha in ALPHAS:
            model = lg.LogisticRegression(alpha, l1_ratio=1, **options)
            with warnings.catch_warnings(action="ignore", category=lg.DataWarning):
                model.fit(X.iloc[train], y[train], weights[train])
                chances = model.predict_proba(X.iloc[test])
            scores.append(score(y[test], chances, sample_weight=weights[test]))
    return np.reshape(scores, (-1, len(ALPHAS))), [weights[test].sum() for _, test in splits]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_curve_and_its_errors(n_classes):
    X, y = numbers(200, 6, n_classes)
    weights, splits = np.random.default_rng(0).random(200), list(StratifiedKFold(3).split(X, y))
    model = lg.LogisticRegressionCV(ALPHAS[::-1], cv=splits).fit(X, y, weights)
    scores, shares = by_hand(X, y, splits, metrics.log_loss, weights)
    mean = np.average(scores, axis=0, weights=shares)
    assert_array_equal(model.alphas_, ALPHAS)
    assert_allclose(model.scores_, mean)
    variance = np.average((scores - mean) ** 2, axis=0, weights=shares)
    assert_allclose(model.score_errors_, np.sqrt(variance / 2))
    assert model.alpha_ == ALPHAS[mean.argmin()]
    refit = lg.LogisticRegression(model.alpha_, l1_ratio=1).fit(X, y, weights)
    assert_array_equal(model.coef_, refit.coef_)


def of_event(metric, read=lambda chances: chances[:, 1]):
    return lambda y, chances, **weights: metric(y, read(chances), **weights)


@pytest.mark.parametrize(
    ("scoring", "score", "best"),
    [
        ("auc", of_event(metrics.roc_auc_score), max),
        (lg.metrics.average_precision_score, of_event(metrics.average_precision_score), max),
        ("neg_brier_score", of_event(metrics.brier_score_loss), min),
        ("accuracy", of_event(metrics.accuracy_score, lambda each: each.argmax(axis=1)), max),
        ("f1", of_event(metrics.f1_score, lambda each: each.argmax(axis=1)), max),
    ],
)
def test_other_scorings(scoring, score, best):
    X, y = numbers(200, 6)
    splits = list(KFold(2).split(X))
    model = lg.LogisticRegressionCV(ALPHAS, cv=splits, scoring=scoring).fit(X, y)
    assert_allclose(model.scores_, by_hand(X, y, splits, score)[0].mean(axis=0))
    assert model.scores_[model.tuning_.chosen] == best(model.scores_)


def test_nothing_is_learnt_from_the_rows_held_out():
    frame = pd.DataFrame(mixed(200))
    y = frame.pop("outcome").to_numpy()
    frame.loc[::7, "age"] = np.nan
    frame.loc[:99, "age"] += 30
    frame.loc[:9, "region"] = "south"
    options = {"missing": "impute", "penalty_factor": [1, 0.5, 2, 0]}
    model = lg.LogisticRegressionCV(ALPHAS, cv=KFold(2), **options).fit(frame, y)
    scores, _ = by_hand(frame, y, list(KFold(2).split(y)), metrics.log_loss, **options)
    assert_allclose(model.scores_, scores.mean(axis=0))


def test_class_weights_count_in_the_score():
    X, y = numbers(200)
    by_class = lg.LogisticRegressionCV(5, class_weight={1: 3}).fit(X, y)
    assert_allclose(by_class.scores_, lg.LogisticRegressionCV(5).fit(X, y, 1 + 2 * y).scores_)


def test_an_offset_counts_in_the_score():
    X, y = numbers(200)
    assert lg.LogisticRegressionCV(3).fit(X, y, offset=8.0 * y - 4).scores_.max() < 0.05


@pytest.mark.parametrize("cv", [4, GroupKFold(4)], ids=["number", "splitter"])
def test_groups_keep_copies_of_a_row_from_vouching_for_each_other(cv):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(40), 4)
    X, y = rng.normal(size=(40, 60))[groups], rng.integers(0, 2, 40)[groups]
    assert lg.LogisticRegressionCV(6, cv=4).fit(X, y).scores_.min() < 0.2
    assert lg.LogisticRegressionCV(6, cv=cv).fit(X, y, groups=groups).scores_.min() > 0.5


def test_one_standard_error_and_several_l1_ratios():
    X, y = numbers(200, 12)
    model = lg.LogisticRegressionCV(20, l1_ratio=[0, 0.5, 1], rule="1se").fit(X, y)
    tuning = model.tuning_
    assert model.scores_[tuning.best] == tuning.scores.min()
    is_near = model.scores_ <= tuning.scores.min() + model.score_errors_[tuning.best]
    assert model.alpha_ == model.alphas_[is_near].max() > model.alphas_[tuning.best]
    alone = lg.LogisticRegressionCV(20, l1_ratio=model.l1_ratio_).fit(X, y)
    assert_array_equal(alone.scores_, model.scores_)


def test_the_record_is_bounded_and_is_saved(tmp_path):
    X, y = numbers(100, 200)
    model = lg.LogisticRegressionCV(8, l1_ratio=0.2, cv=3).fit(X, y)
    model.save(tmp_path / "model.json")
    tuning = lg.load(tmp_path / "model.json").model_.tuning
    assert_array_equal(tuning.scores[tuning.row], model.scores_)
    assert tuning.path.shape == (8, 1, 24)
    effects = (model.coef_ * X.std(axis=0))[:, tuning.path_terms]
    assert_allclose(tuning.path[tuning.chosen], effects, atol=1e-8)


def test_progress_runs_to_its_end():
    seen = []
    with progress.watched(lambda *report: seen.append(report)):
        lg.LogisticRegressionCV(4, l1_ratio=[0.5, 1], cv=2).fit(*numbers())
    assert seen == [("Choosing the penalty", done, 20) for done in range(1, 21)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 30}, "too few for 30 folds"),
        ({"cv": 1}, "`cv`"),
        ({"l1_ratio": []}, "`l1_ratio`"),
        ({"l1_ratio": [0.5, 1.5]}, "`l1_ratio`"),
        ({"alphas": [0.1, -1]}, "`alphas`"),
        ({"scoring": "r2"}, "`scoring`"),
        ({"scoring": metrics.r2_score}, "`scoring`"),
        ({"rule": "2se"}, "`rule`"),
        ({"cv": LeaveOneOut(), "scoring": "auc"}, "fold 1 of 40.*no value"),
        ({"cv": [(range(30), range(30, 40))], "rule": "1se"}, "two folds"),
    ],
    ids=lambda value: str(value).partition(" at 0x")[0],
)
def test_wrong_options_are_refused(options, message):
    with pytest.raises(lg.InputError, match=message):
        lg.LogisticRegressionCV(**{"alphas": 2} | options).fit(*numbers(40))


def test_scikit_learn_accepts_it():
    check_estimator(lg.LogisticRegressionCV(4, cv=3), on_skip=None)


def test_the_command_line_ends_in_the_columns_kept(cli, penguins):
    arguments = ["fit", PENGUINS, "--target", "sex", "--alpha", "cv", "--l1-ratio", 1, "--seed", 3]
    model = lg.LogisticRegressionCV(rule="1se", seed=3, missing="impute").fit(penguins, "sex")
    found = cli(*arguments, "--rule", "1se", "--json").json
    assert_allclose(found["alpha"], model.alpha_)
    kept = {term.partition("[")[0] for term in np.array(model.terms_)[model.coef_[0] != 0]}
    assert set(found["kept"]) == kept
    assert cli(*arguments).out.splitlines()[-1].startswith("Kept ")
    assert "--alpha cv" in cli("fit", PENGUINS, "--target", "sex", "--rule", "1se").err
