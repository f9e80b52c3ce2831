"""The public metrics against scikit-learn, SciPy and their definitions."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import calibration
from sklearn import metrics as reference

from logitry import InputError, UndefinedMetricWarning, metrics
from logitry.metrics import ranking
from logitry.tables import table
from samples import draw_labels

OF_CLASSES = ["accuracy_score", "balanced_accuracy_score", "confusion_matrix"]
RATES = ["precision_score", "recall_score", "f1_score"]
OF_SCORES = ["roc_auc_score", "average_precision_score", "precision_recall_curve"]
OF_PROBABILITIES = ["log_loss", "brier_score_loss"]


@pytest.fixture(params=["whole", "in pieces"])
def cut(request, monkeypatch):
    """Small rows, cut into as many parts and bands as millions would be."""
    if request.param == "in pieces":
        monkeypatch.setattr(table, "_MOST_ROWS", 70)
        for name, size in {"_BAND_ROWS": 32, "_SHARE_ROWS": 1, "_SAMPLE_STEP": 4}.items():
            monkeypatch.setattr(ranking, name, size)
        monkeypatch.setattr(ranking, "_ROWS_HELD", 128)


@pytest.fixture(params=["unweighted", "weighted"])
def w(request):
    rng = np.random.default_rng(1)
    return (
        None
        if request.param == "unweighted"
        else rng.exponential(size=500) * (rng.random(500) > 0.1)
    )


def sample(n_classes=2, n_rows=500):
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(n_rows, n_classes))
    p = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    y = draw_labels(logits, rng)
    order = np.argsort(y, kind="stable")  # so that some parts have only one class
    return y[order], p[order, 1] if n_classes == 2 else p[order]


def assert_same(ours, theirs):
    for a, b in zip(ours, theirs, strict=True) if isinstance(ours, tuple) else [(ours, theirs)]:
        assert_allclose(a, b, rtol=1e-11, atol=1e-13)


def both(name, *arguments, **options):
    return (getattr(library, name)(*arguments, **options) for library in (metrics, reference))


@pytest.mark.parametrize("name", OF_CLASSES + RATES)
def test_two_predicted_classes(name, w, cut):
    y, p = sample()
    assert_same(*both(name, y, (p > 0.4).astype(int), sample_weight=w))


@pytest.mark.parametrize("average", ["micro", "macro", "weighted", None])
@pytest.mark.parametrize("labels", [None, ["c", "a"]])
def test_averages_over_text_labels(average, labels, w, cut):
    y, p = sample(4)
    y, guess = np.array(list("abcd"))[y], np.array(list("abcd"))[p.argmax(axis=1)]
    options = {"labels": labels, "sample_weight": w}
    for name in RATES:
        assert_same(*both(name, y, guess, average=average, **options))
    assert_same(*both("fbeta_score", y, guess, beta=2, average=average, **options))
    assert_same(*both("confusion_matrix", y, guess, normalize="true", **options))


@pytest.mark.parametrize("name", OF_SCORES)
@pytest.mark.parametrize(
    "score",
    [
        lambda p: p,
        lambda p: np.round(4 * p - 2, 0),
        lambda p: np.log(p),
        lambda p: (p - 0.5) * 1e300,
    ],
    ids=["distinct", "tied with both zeros", "negative", "huge"],
)
def test_scores(name, score, w, cut):
    y, p = sample()
    assert_same(*both(name, y, score(p), sample_weight=w))
    assert_same(*both("roc_curve", y, score(p), sample_weight=w, drop_intermediate=False))


def test_scores_one_rounding_step_apart_are_not_tied():
    scores = [-5e-324, 0, 5e-324, 1, np.nextafter(1, 2), np.inf]
    assert metrics.roc_auc_score([0, 1, 0, 0, 1, 1], scores) == 7 / 9


def test_curves_drop_the_points_that_scikit_learn_drops():
    y, p = sample()
    assert_same(*both("roc_curve", y, p))
    assert_same(*both("precision_recall_curve", y, p, drop_intermediate=True))


def test_dropping_points_leaves_the_area(w, cut):
    y, p = sample()
    fpr, tpr, _ = metrics.roc_curve(y, p.round(2), sample_weight=w)
    assert_same(np.trapezoid(tpr, fpr), reference.roc_auc_score(y, p.round(2), sample_weight=w))


def test_gains():
    flagged, caught, _ = metrics.gains_curve([1, 0, 1, 0], [0.9, 0.8, 0.8, 0.1])
    assert_same((flagged, caught), ([0, 0.25, 0.75, 1], [0, 0.5, 1, 1]))


@pytest.mark.parametrize("sign", [1, -1])
def test_ks(sign, cut):
    y, p = sample()
    scores = sign * p.round(2)
    assert_same(metrics.ks_statistic(y, scores), stats.ks_2samp(scores[y == 1], scores[y == 0])[0])


@pytest.mark.parametrize("average", ["macro", "weighted", None])
def test_one_against_the_rest(average, w, cut):
    y, p = sample(3)
    assert_same(*both("roc_auc_score", y, p, average=average, multi_class="ovr", sample_weight=w))
    assert_same(*both("average_precision_score", y, p, average=average, sample_weight=w))


def test_an_absent_class_is_left_out_of_the_mean():
    y, p = sample(3)
    y, p = y[y < 2], p[y < 2]
    each = [reference.roc_auc_score(y == k, p[:, k]) for k in (0, 1)]
    assert_same(metrics.roc_auc_score(y, p, labels=[0, 1, 2]), np.mean(each))
    with pytest.warns(UndefinedMetricWarning, match="for 2 is undefined") as caught:
        assert_same(metrics.roc_auc_score(y, p, labels=[0, 1, 2], average=None), [*each, np.nan])
    assert caught[0].filename == __file__


def test_delong_by_its_definition(cut):
    y, p = sample()
    p = p.round(1)
    wins = (np.sign(p[y == 1, None] - p[y == 0]) + 1) / 2
    variance = sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
    expected = stats.norm.interval(0.9, wins.mean(), np.sqrt(variance))
    assert_same(metrics.roc_auc_interval(y, p, level=0.9), expected)


def test_an_interval_follows_the_kind_of_weights(cut):
    y, p = sample()
    counts = np.random.default_rng(2).integers(0, 5, len(y))
    counted = metrics.roc_auc_interval(y, p, sample_weight=counts, weights="counts")
    assert_same(counted, metrics.roc_auc_interval(y.repeat(counts), p.repeat(counts)))
    # Sampling the classes at different rates changes neither the AUC nor its precision.
    sampled = metrics.roc_auc_interval(y, p, sample_weight=1000 - 990 * y, weights="sampling")
    assert_same(sampled, metrics.roc_auc_interval(y, p))
    with pytest.raises(InputError, match="counts"):
        metrics.roc_auc_interval(y, p, sample_weight=counts)


@pytest.mark.parametrize("name", OF_PROBABILITIES)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities(name, n_classes, w, cut):
    assert_same(*both(name, *sample(n_classes), sample_weight=w))


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
@pytest.mark.parametrize("n_bins", [1, 10, 150])
@pytest.mark.parametrize("digits", [1, 15])
def test_calibration(strategy, n_bins, digits, cut):
    y, p = sample()
    options = {"n_bins": n_bins, "strategy": strategy}
    ours = metrics.calibration_curve(y, p.round(digits), **options)
    assert_same(ours, calibration.calibration_curve(y, p.round(digits), **options))
    counts = np.arange(len(y)) % 4
    repeated = metrics.calibration_curve(y.repeat(counts), p.repeat(counts), **options)
    assert_same(metrics.calibration_curve(y, p, sample_weight=counts, **options), repeated)


def test_log_loss_is_divergence_plus_entropy(cut):
    y, p = sample(3)
    truth = np.roll(p, 1, axis=0)
    divergence = stats.entropy(truth, p, axis=1).mean()
    assert_same(metrics.kl_divergence(truth, p), divergence)
    assert_same(metrics.log_loss(truth, p), divergence + stats.entropy(truth, axis=1).mean())
    assert_same(metrics.kl_divergence(y, p), metrics.log_loss(np.eye(3)[y], p))
    assert_same(metrics.kl_divergence([0.5, 1], [[0.75, 0.25], [0, 1]]), np.log(4 / 3) / 4)


def test_log_loss_never_clips():
    assert metrics.log_loss([1, 0], [0.0, 0.5]) == np.inf
    assert_same(metrics.log_loss([1, 0], [0.0, 0.5], sample_weight=[0, 1]), np.log(2))
    assert_same(metrics.log_loss([1], [1e-300]), 300 * np.log(10))


@pytest.mark.parametrize(
    "name", [*OF_SCORES, *OF_PROBABILITIES, "ks_statistic", "calibration_curve"]
)
def test_labels_and_columns_change_nothing(name):
    metric, (y, p) = getattr(metrics, name), sample()
    expected, text = metric(y, p), np.array(["no", "yes"])[y]
    for labels in (text, y == 1, 2.0 * y - 1, y + 1, text.tolist(), pl.Series(text)):
        assert_same(metric(labels, p), expected)
    assert_same(metric(pd.Series(text, dtype="category"), pd.DataFrame({0: 1 - p, 1: p})), expected)
    assert_same(metric(1 - y, p, pos_label=0), expected)
    assert_same(metric(1 - y, p, labels=[1, 0]), expected)
    swapped = np.column_stack([p, 1 - p])
    assert_same(metric(text, swapped, labels=["yes", "no"], pos_label="yes"), expected)


@pytest.mark.parametrize("kind", ["files", "frame", "dask arrays", "dask series", "device"])
def test_every_kind_of_input(kind, tmp_path):
    y, p = sample(3)
    frame = pd.DataFrame(p, columns=list("abc")).assign(y=y, guess=p.argmax(axis=1), w=1.0 + y)
    data, names = None, ["y", "guess", list("abc"), "w"]
    if kind == "files":
        frame[:200].to_parquet(tmp_path / "1.parquet")
        frame[200:].to_parquet(tmp_path / "2.parquet")
        data, given = str(tmp_path / "*.parquet"), names
    elif kind == "frame":
        data, given = frame, names
    elif kind == "dask series":
        import dask.dataframe as dd

        given = [dd.from_pandas(frame[name], npartitions=3) for name in names]
    elif kind == "dask arrays":
        import dask.array as da

        given = [da.from_array(frame[n].to_numpy(), chunks=90 + k) for k, n in enumerate(names)]
    else:
        import array_api_strict as xp

        given = [
            xp.asarray(frame[name].to_numpy(copy=True), device=xp.Device("device1"))
            for name in names
        ]
    truth, guess, scores, weights = given
    for metric, theirs, ours in [
        (metrics.confusion_matrix, guess, frame.guess),
        (metrics.roc_auc_score, scores, p),
        (metrics.log_loss, scores, p),
    ]:
        found = metric(truth, theirs, sample_weight=weights, data=data)
        assert_same(found, metric(y, ours, sample_weight=frame.w))


def test_the_arguments_are_left_as_they_were(cut):
    y, p = sample()
    y, weights = y.astype(np.int32), np.ones(len(y))
    for array in (y, p, weights):
        array.flags.writeable = False
    for name in OF_SCORES + OF_PROBABILITIES:
        assert_same(
            getattr(metrics, name)(y, p, sample_weight=weights), getattr(metrics, name)(y, p)
        )


@pytest.mark.parametrize(
    ("name", "y", "guess", "reason"),
    [
        ("roc_auc_score", [1, 1], [0.2, 0.7], "every row is an event"),
        ("roc_auc_score", ["a", "a"], [0.2, 0.7], "every row is 'a'"),
        ("average_precision_score", [0, 0], [0.2, 0.7], "no row is an event"),
        ("ks_statistic", [False, False], [0.2, 0.7], "no row is an event"),
        ("roc_curve", [1, 1], [0.2, 0.7], "every row is an event"),
        ("roc_auc_interval", [0, 0, 1, 1], [1, 2, 3, 4], "do not overlap"),
        ("roc_auc_interval", [0, 1, 0], [1, 2, 3], "too few rows"),
        ("precision_score", [0, 1], [0, 0], "no row is predicted to be 1"),
        ("recall_score", [0, 0], [0, 1], "no row is truly 1"),
    ],
)
def test_an_undefined_metric_says_why(name, y, guess, reason):
    with pytest.warns(UndefinedMetricWarning, match=reason) as caught:
        assert np.isnan(getattr(metrics, name)(y, guess)).all()
    assert caught[0].filename == __file__


@pytest.mark.parametrize("name", ["accuracy_score", "log_loss", "roc_auc_score"])
def test_no_weight_at_all(name):
    with pytest.warns(UndefinedMetricWarning, match="no row has any weight"):
        assert np.isnan(getattr(metrics, name)([0, 1], [0, 1], sample_weight=[0, 0]))


@pytest.mark.parametrize("zero_division", [0, 1, np.nan])
def test_zero_division(zero_division):
    options = {"average": "macro", "zero_division": zero_division}
    assert_same(*both("precision_score", [0, 1, 2, 2], [0, 0, 2, 2], **options))


def test_counts_are_integers():
    found = metrics.confusion_matrix([True, False, True], [1, 1, 1])
    assert found.dtype.kind == "i"
    assert_array_equal(found, [[0, 1], [0, 2]])


@pytest.mark.parametrize(
    ("name", "y", "guess", "options", "message"),
    [
        ("accuracy_score", [0, 1], [0, 1, 1], {}, "2 rows but `y_pred` has 3"),
        ("accuracy_score", [], [], {}, "no rows"),
        ("accuracy_score", [0, 1], [0.2, 0.7], {}, "look continuous"),
        ("accuracy_score", [0, 1], ["0", "1"], {}, "mix numbers and text"),
        ("accuracy_score", ["a", None], ["a", "a"], {}, "no label at row 1"),
        ("accuracy_score", [0, 1], [[1, 0], [0, 1]], {}, "one label to a row"),
        ("accuracy_score", [0, 1], [0, 1], {"sample_weight": [1, -1]}, "is -1.0 at row 1"),
        ("accuracy_score", "y", "guess", {}, "give `data` too"),
        ("f1_score", [0, 1, 2], [0, 1, 2], {}, "choose an `average`"),
        ("f1_score", ["no", "yes"], ["no", "yes"], {"pos_label": "yess"}, "Did you mean 'yes'"),
        ("roc_auc_score", [0, 1], [0.5, np.nan], {}, r"missing \(NaN\) at row 1"),
        ("roc_auc_score", [0.2, 0.7], [0, 1], {}, "order of the arguments"),
        ("roc_auc_score", [0, 1, 2], [0.1, 0.2, 0.3], {}, "one column, but there are 3"),
        ("log_loss", [0, 1], [0.5, 1.5], {}, "is 1.5 at row 1"),
        ("log_loss", [0, 1], [[0.5, 0.5], [0.2, 0.2]], {}, "sums to 0.4"),
        ("log_loss", [0, 1], np.full((2, 4), 0.25), {}, "Give `labels`"),
        ("log_loss", [0, 1], [[0.5, 0.5], [1]], {}, "differ in length"),
        ("log_loss", [0, 2], [0.5, 0.5], {"labels": [0, 1]}, "which `labels` lacks"),
    ],
)
def test_mistakes(name, y, guess, options, message):
    with pytest.raises(InputError, match=message):
        getattr(metrics, name)(y, guess, **options)
