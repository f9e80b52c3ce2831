"""logitry among other libraries, threads and processes, where it must leave all as it found it."""

import copy
import multiprocessing
import pickle
import signal
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy.sparse import csr_array
from sklearn import linear_model, preprocessing
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_info, threadpool_limits

import logitry as lg
from logitry.kernels.compiler import kernel
from logitry.reductions.moments import Moments
from logitry.threads import thread_count
from samples import mixed, numbers

X, Y = numbers(600)
MODELS = {
    "logistic": lg.LogisticRegression(),
    "lasso": lg.LogisticRegression(0.01, l1_ratio=1, class_weight="balanced"),
    "firth": lg.LogisticRegression(firth=True),
    "tuned": lg.LogisticRegressionCV(4, cv=2),
    "lda": lg.LinearDiscriminantAnalysis(),
    "qda": lg.QuadraticDiscriminantAnalysis(),
    "naive-bayes": lg.GaussianNB(),
}
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


@pytest.fixture
def in_blocks(monkeypatch):
    """Small tables take the threads too."""
    monkeypatch.setattr("logitry.tables.table._MOST_ROWS", 100)


def chances(model):
    return clone(model).fit(X, Y).predict_proba(X)


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_a_search_over_a_pipeline_in_two_processes_is_scikit_learns():
    def scores(scaler, model):
        grid = {"logisticregression__C": [0.001, 1.0]}
        search = GridSearchCV(make_pipeline(scaler, model), grid, scoring="neg_log_loss", n_jobs=2)
        return search.fit(X, Y).cv_results_["mean_test_score"]

    theirs = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12)
    expected = scores(preprocessing.StandardScaler(), theirs)
    assert_allclose(scores(lg.StandardScaler(), lg.LogisticRegression()), expected, rtol=1e-8)


def test_a_pipeline_passes_on_frames_names_and_weights():
    frame, weights = pd.DataFrame(X, columns=[*"abcd"]), 1 + np.arange(len(X)) % 3
    steps = lg.MinMaxScaler(), lg.LinearDiscriminantAnalysis(), lg.LogisticRegression()
    pipeline = make_pipeline(*steps).set_output(transform="pandas")
    pipeline.fit(frame, Y, logisticregression__sample_weight=weights)

    projected = lg.LinearDiscriminantAnalysis().fit_transform(X, Y)
    expected = lg.LogisticRegression().fit(projected, Y, weights).predict_proba(projected)
    assert_allclose(pipeline.predict_proba(frame), expected)
    assert pipeline[-1].terms_ == pipeline[:-1].get_feature_names_out().tolist()


@each_model
def test_calibration_takes_frames_with_text(model):
    frame = pd.DataFrame(mixed(600))
    labels = frame.pop("outcome")
    calibrated = CalibratedClassifierCV(model, cv=3).fit(frame, labels).predict_proba(frame)
    plain = clone(model).fit(frame, labels).predict_proba(frame)
    assert np.corrcoef(calibrated[:, 1], plain[:, 1])[0, 1] > 0.98


@each_model
def test_a_copy_predicts_the_same_bits(model, tmp_path):
    frame = pd.DataFrame(mixed())
    fitted = clone(model).set_params(formula="outcome ~ ns(age, 2) + region * member").fit(frame)
    expected = fitted.predict_proba(frame)
    joblib.dump(fitted, tmp_path / "model")
    read_only = joblib.load(tmp_path / "model", mmap_mode="r")
    for twin in pickle.loads(pickle.dumps(fitted)), copy.deepcopy(fitted), read_only:
        assert_array_equal(twin.predict_proba(frame), expected)


@pytest.mark.usefixtures("in_blocks")
def test_calls_from_many_threads_give_the_same_bits_and_leave_no_setting_changed():
    def work(model):
        fitted = clone(model).fit(X, Y).decide(X, Y, recall=0.8, cv=2)
        return fitted.predict_proba(X).tobytes(), fitted.threshold_

    models = [*MODELS.values()]
    expected, filters = [*map(work, models)], [*warnings.filters]
    with threadpool_limits(3, "blas"), ThreadPoolExecutor(5) as pool:
        assert [*pool.map(work, 2 * models)] == 2 * expected
        assert blas_threads() == {3}
    assert warnings.filters == filters


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.usefixtures("in_blocks")
def test_a_forked_process_starts_threads_of_its_own():
    expected = [*map(chances, MODELS.values())]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.map_async(chances, MODELS.values()).get(60), expected)


def test_kernels_compile_where_no_cache_can_be_written():
    with patch("tempfile.TemporaryFile", side_effect=PermissionError):
        assert kernel()(lambda x: x + 1)(1) == 2


def frozen(array):
    array = array.copy("K")
    array.flags.writeable = False
    return array


def unsorted_sparse():
    """Each row's columns are in reverse, which SciPy would put right in place."""
    columns = np.tile(np.arange(4, dtype=np.int32)[::-1], len(X))
    starts = np.arange(0, X.size + 1, 4, dtype=np.int32)
    return csr_array((frozen(X[:, ::-1].ravel()), frozen(columns), frozen(starts)))


@each_model
@pytest.mark.parametrize("x", [frozen(X), frozen(X.T.copy()).T, unsorted_sparse()])
def test_the_callers_arrays_are_only_read_and_not_kept(model, x):
    y, weights = frozen(Y), np.full(len(Y), 2.0)
    fitted = clone(model).fit(x, y, frozen(weights))
    scores = frozen(fitted.decision_function(x))
    assert lg.metrics.roc_auc_score(y, scores, sample_weight=frozen(weights)) > 0.6
    assert len(pickle.dumps(fitted)) < X.nbytes / 2


@each_model
def test_the_callers_frame_keeps_its_gaps(model):
    frame = pd.DataFrame(mixed())
    frame.loc[::7, ["age", "region"]] = None
    before = frame.copy()
    fitted = clone(model).set_params(missing="impute").fit(frame, "outcome")
    fitted.predict(frame), fitted.explain(frame)
    assert_frame_equal(frame, before)


@pytest.mark.usefixtures("in_blocks")
def test_ctrl_c_abandons_the_pass_and_leaves_all_as_it_was():
    x, y = numbers(10_000)
    model, begun = lg.LogisticRegression().fit(X, Y), []
    before, moments_of = model.model_, Moments.of

    def interrupting(batch):
        begun.append(batch.start)
        if batch.start == 0:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return moments_of(batch)

    with threadpool_limits(3, "blas"):
        with patch.object(Moments, "of", interrupting), pytest.raises(KeyboardInterrupt):
            model.fit(x, y)
        assert blas_threads() == {3}
    assert model.model_ is before
    assert model.fit(x, y).converged_
    assert len(begun) <= 2 * thread_count() + 1  # of the 100 blocks, those already queued
