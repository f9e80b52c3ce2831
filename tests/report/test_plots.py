import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn import metrics

import logitry as lg
from samples import numbers

OF_PREDICTIONS = ["roc", "precision_recall", "gains", "ks", "calibration", "scores", "confusion"]


def axes():
    return Figure().add_subplot()


def fitted(n_classes=2, estimator=lg.LogisticRegression, **options):
    X, y = numbers(n_classes=n_classes)
    return estimator(**options).fit(X, y), X, y


def contents(ax):
    lines = [line.get_xydata() for line in ax.lines]
    lines += [patch.get_path().vertices for patch in ax.patches]
    return np.concatenate([np.zeros((0, 2)), *lines]), [text.get_text() for text in ax.texts]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", OF_PREDICTIONS)
def test_a_model_and_its_probabilities_draw_the_same(name, n_classes):
    (model, X, y), plot, ax = fitted(n_classes), getattr(lg.plots, name), axes()
    assert plot(model, X, y, ax=ax) is ax
    points, texts = contents(plot(y, model.predict_proba(X), ax=axes()))
    assert len(points) or texts
    assert_allclose(contents(ax)[0], points, atol=1e-9)
    assert contents(ax)[1] == texts


def test_the_area_under_the_drawn_curve_is_the_auc():
    model, X, y = fitted()
    weights, scores = np.arange(len(y)) % 3, model.predict_proba(X)[:, 1]
    curve = lg.plots.roc(y, scores, sample_weight=weights, ax=axes()).lines[1]
    expected = metrics.roc_auc_score(y, scores, sample_weight=weights)
    assert_allclose(metrics.auc(*curve.get_data()), expected, atol=1e-4)


def test_the_confusion_matrix_follows_the_threshold():
    model, X, y = fitted()
    ax = lg.plots.confusion(model.decide(threshold=0.2), X, y, ax=axes())
    expected = metrics.confusion_matrix(y, model.predict_proba(X)[:, 1] >= 0.2)
    assert contents(ax)[1] == [str(count) for count in expected.ravel()]


def test_many_classes_show_their_median_probabilities():
    model, X, y = fitted(3)
    own, others = lg.plots.scores(model, X, y, ax=axes()).lines
    p = model.predict_proba(X)
    assert_allclose(own.get_xdata(), [np.median(p[y == k, k]) for k in range(3)], atol=0.015)
    assert_allclose(others.get_xdata(), [np.median(p[y != k, k]) for k in range(3)], atol=0.015)


def test_the_forest_is_the_summary():
    model, X, y = fitted()
    summary = model.summary(X, y)
    bars, points = lg.plots.odds_ratios(model, ax=axes()).collections
    order = 1 + np.argsort(-summary.coef[1:])
    assert_allclose(points.get_offsets()[:, 0], summary.odds_ratio[order])
    ends = np.log(np.array(bars.get_segments())[:, :, 0].T)
    assert_allclose(ends, [summary.lower[order], summary.upper[order]])


def test_a_separating_term_is_hollow():
    X, y = numbers()
    X[:, 0] = (y == 1) & (np.arange(len(y)) < 40)
    with pytest.warns(lg.SeparationWarning):
        model = lg.LogisticRegression().fit(X, y)
    faces = lg.plots.odds_ratios(model, ax=axes()).collections[1].get_facecolors()
    assert (faces == 1).all(axis=1).sum() == 1


def test_the_plane_holds_the_rows_as_transformed():
    model, X, y = fitted(3, lg.LinearDiscriminantAnalysis)
    drawn = lg.plots.discriminant_plane(model, X, y, ax=axes()).lines[1].get_xydata()
    assert_allclose(drawn, model.transform(X)[y == 1], atol=1e-9)


def test_the_penalty_plots_mark_the_chosen_alpha():
    model, X, y = fitted(2, lg.LogisticRegressionCV, alphas=8, cv=3)
    assert lg.plots.path(model, ax=axes()).lines[0].get_xdata()[0] == model.alpha_
    assert lg.plots.cross_validation(model, ax=axes()).lines[1].get_xdata()[0] == model.alpha_
    path = lg.logistic_path(X, y, alphas=8)
    weakest = [line.get_ydata()[0] for line in lg.plots.path(path, ax=axes()).lines[1:]]
    assert_allclose(sorted(weakest), np.sort(path.coefs[path.alphas.argmin(), 0]))


def test_names_are_neither_mathematics_nor_hidden():
    model, X, y = fitted(3)
    labels = np.array(["$a_b^{$", "_under", "$5-$10"])
    ax = lg.plots.roc(labels[y], model.predict_proba(X), labels=labels, ax=axes())
    ax.figure.savefig(io.BytesIO())
    assert len(ax.get_legend().texts) == 3


def test_refusals():
    model, X, y = fitted(3)
    for cause, call in {
        "LogisticRegressionCV": lambda: lg.plots.path(model),
        "Only a Gaussian model": lambda: lg.plots.discriminant_plane(model, X, y),
        "no summary": lambda: lg.plots.drift(model, X),
        "pos_label": lambda: lg.plots.thresholds(model, X, y, ax=axes()),
        "no odds ratios": lambda: lg.plots.odds_ratios(lg.GaussianNB().fit(X, y)),
    }.items():
        with pytest.raises(ValueError, match=cause):
            call()
