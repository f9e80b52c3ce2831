import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import model_selection
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import log_loss, roc_auc_score

from logitry import InputError
from logitry.models.gaussian import fit_lda
from logitry.selection.folds import Folds
from logitry.selection.shuffling import shuffled
from logitry.selection.validation import cross_validate
from logitry.tables import table
from logitry.tables.dataset import prepare
from logitry.tables.records import Roles
from logitry.tables.schema import ColumnOptions
from samples import mixed, numbers


def folds_of(X, y, cv=5, seed=0, weights=None, groups=None, **options):
    dataset = prepare(X, Roles(y, weights, groups=groups), ColumnOptions(**options))
    return Folds.of(dataset, cv, seed)


def marks(folds):
    return np.concatenate([marks for _, marks in folds.marked])


def weights_of(dataset):
    return np.concatenate([batch.weights for batch in dataset.batches])


@pytest.mark.parametrize("size", [1, 2, 5, 16, 17, 1000])
def test_a_shuffle_is_a_permutation(size):
    keys = np.random.default_rng(size).integers(2**63, size=4, dtype=np.uint64)
    assert sorted(shuffled(np.arange(size, dtype=np.uint64), size, keys)) == [*range(size)]


def test_folds_are_stratified_among_the_rows_with_weight():
    X, y = numbers(203, n_classes=3)
    used = np.arange(203) % 7 > 0
    counts = pd.crosstab(y[used], marks(folds_of(X, y, weights=1.0 * used))[used]).to_numpy()
    assert np.ptp(counts, axis=1).max() <= 1
    assert np.ptp(counts.sum(axis=0)) <= 1


def test_folds_follow_the_seed_and_have_no_pattern():
    X, y = np.zeros((20_000, 1)), np.arange(20_000) >= 8192
    first, again, other = (marks(folds_of(X, y, 4, seed)) for seed in (0, 0, 1))
    assert_array_equal(first, again)
    for shifted in (other, *(np.roll(first, lag) for lag in (1, 2, 4, 64, 1024))):
        assert abs(np.mean(first == shifted) - 0.25) < 0.03


@pytest.mark.parametrize("grouped", [False, True])
def test_folds_are_the_same_for_any_input(grouped, monkeypatch, tmp_path):
    import dask.dataframe as dd

    X, y = numbers()
    frame = pd.DataFrame(X, columns=list("abcd")).assign(y=y)
    groups = np.arange(300) * 7 % 40 if grouped else None
    expected = marks(folds_of(X, y, groups=groups))
    if grouped:
        frame["g"] = groups.astype(str)
    frame.to_parquet(tmp_path / "rows.parquet")
    monkeypatch.setattr(table, "_MOST_ROWS", 40)
    assert_array_equal(marks(folds_of(sparse.csr_array(X), y, groups=groups)), expected)
    for data in (frame, tmp_path / "rows.parquet", dd.from_pandas(frame, npartitions=3)):
        assert_array_equal(marks(folds_of(data, "y", groups="g" if grouped else None)), expected)


def test_groups_stay_whole_and_a_rare_class_is_spread():
    groups = np.repeat(np.arange(30), np.arange(30) % 4 + 2)
    y = groups % 6 == 0
    found = marks(folds_of(np.zeros((len(y), 1)), y, groups=groups))
    assert (pd.Series(found).groupby(groups).nunique() == 1).all()
    assert set(found[y]) == {0, 1, 2, 3, 4}
    assert np.ptp(np.bincount(found)) <= 5


def test_counts_are_dealt_like_repeated_rows(monkeypatch):
    monkeypatch.setattr(table, "_MOST_ROWS", 40)
    frame, counts = pd.DataFrame(mixed()), np.arange(300) % 4
    frame.loc[::9, "age"] = np.nan
    options = ColumnOptions(missing="impute", weights="counts")
    counted = Folds.of(prepare(frame, Roles("outcome", counts), options))
    repeated = folds_of(frame.loc[frame.index.repeat(counts)], "outcome", missing="impute")
    first, second = (cross_validate(fit_lda, folds).log_loss for folds in (counted, repeated))
    assert_allclose([first.value, first.lower], [second.value, second.lower])


def test_a_table_of_large_counts_scores_as_it_does_in_training():
    X, y, counts = [[0], [0], [1], [1]], [0, 1, 0, 1], np.array([3e9, 1e9, 1e9, 3e9])
    folds = Folds.of(prepare(X, Roles(y, counts), ColumnOptions(weights="counts")))
    found = cross_validate(fit_lda, folds)
    assert_allclose([found.auc.value, found.confusion.sum()], [0.75, 8e9], rtol=1e-4)


def test_training_rows_are_not_copied():
    X, y = numbers()
    for fold in folds_of(X, y):
        assert all(np.shares_memory(batch.block.x, X) for batch in fold.training.batches)
        assert (fold.training.census.n_used, sum(map(len, fold.held_out))) == (240, 60)


def test_means_and_levels_come_from_the_training_rows():
    frame = pd.DataFrame(mixed())
    frame.loc[::9, "age"], frame.loc[4, "region"] = np.nan, "abroad"
    folds = folds_of(frame, "outcome", missing="impute", categorical={"region": "abroad"})
    for place, fold in enumerate(folds):
        rows, schema = frame[marks(folds) != place], fold.training.schema
        assert_array_equal(weights_of(fold.training), marks(folds) != place)
        assert_allclose(schema.means["age"], rows.age.mean())
        assert set(schema.categories["region"].levels) == set(rows.region)
        [held_out] = fold.held_out
        expected = frame.age[marks(folds) == place].fillna(rows.age.mean())
        assert_allclose(held_out.block.dense()[:, 0], expected)


def test_folds_nest():
    frame = pd.DataFrame(mixed())
    frame.loc[::9, "age"] = np.nan
    outer = next(iter(folds_of(frame, "outcome", missing="impute"))).training
    for inner in Folds.of(outer, 3):
        weights = weights_of(inner.training)
        assert weights.sum() == 160
        assert (weights <= weights_of(outer)).all()
        assert_allclose(inner.training.schema.means["age"], frame.age[weights > 0].mean())


@pytest.mark.parametrize("kind", ["number", "splitter", "grouped", "pairs"])
def test_out_of_fold_scores_are_those_of_refitting(kind, monkeypatch):
    monkeypatch.setattr(table, "_MOST_ROWS", 40)
    X, y = numbers()
    groups = np.arange(300) % 11 if kind == "grouped" else None
    cv = model_selection.GroupKFold(3) if kind == "grouped" else model_selection.KFold(3)
    cv = {"number": 4, "pairs": list(cv.split(X, y, groups))}.get(kind, cv)
    folds = folds_of(X, y, cv, groups=groups)
    cv = model_selection.PredefinedSplit(marks(folds)) if kind == "number" else cv
    p = model_selection.cross_val_predict(
        LinearDiscriminantAnalysis(solver="lsqr"),
        X,
        y,
        groups=groups,
        cv=cv,
        method="predict_proba",
    )
    found = cross_validate(fit_lda, folds)
    assert_allclose(
        [found.log_loss.value, found.auc.value], [log_loss(y, p), roc_auc_score(y, p[:, 1])]
    )
    assert (found.log_loss.lower is None) == (kind == "grouped")


def test_rows_held_out_twice_give_no_intervals():
    cv = model_selection.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0)
    found = cross_validate(fit_lda, folds_of(*numbers(), cv))
    assert found.confusion.sum() == 600
    assert found.auc.reason == "some rows are held out more than once"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 5}, "class 'rare' has only 3 rows, too few for 5 folds"),
        ({"cv": 1}, "from 2 up"),
        ({"cv": 2.5}, "from 2 up"),
        ({"cv": "5"}, "from 2 up"),
        ({"cv": 3, "groups": [0, 1] * 10}, "2 groups, too few"),
        ({"cv": 2, "groups": [np.nan, 1] * 10}, "no group"),
        ({"cv": 2, "groups": np.arange(20) // 5}, "have no 'rare'"),
        ({"cv": [([0, 5], [20])]}, "pairs of training and test rows"),
        ({"cv": [([0, 5], [1, 6])], "groups": [0] * 5 + [1] * 15}, "trains on a group and holds"),
        ({"cv": iter([])}, "gave no folds"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(InputError, match=message):
        list(folds_of(np.zeros((20, 1)), ["rare"] * 3 + ["usual"] * 17, **options))
