import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import logitry as lg
from samples import numbers


@pytest.mark.filterwarnings("ignore::logitry.errors.SeparationWarning")
@parametrize_with_checks([lg.LogisticRegression(), lg.LogisticRegression(0.01)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": -1}, "`alpha` is -1"),
        ({"alpha": np.nan}, "`alpha` is nan"),
        ({"alpha": "l2"}, "`alpha` is 'l2'"),
        ({"C": 0}, "`C` is 0"),
        ({"alpha": 1, "C": 1}, "only one"),
        ({"l1_ratio": 0.5}, "Give `alpha` too"),
        ({"alpha": 1, "l1_ratio": 2}, "`l1_ratio` is 2"),
        ({"penalty_factor": [1, 1, 1, 1]}, "Give `alpha` too"),
        ({"alpha": 1, "penalty_factor": [1]}, "1 values, but there are 4"),
        ({"alpha": 1, "penalty_factor": [1, 1, 1, -1]}, "holds -1"),
        ({"alpha": 1, "penalty_factor": {"x9": 0}}, "not a feature"),
        ({"alpha": 1, "firth": True}, "its own penalty"),
        ({"solver": "lbfgs"}, "Leave it out"),
        ({"alpha": 1, "l1_ratio": 1, "solver": lg.GradientDescent()}, "exact zeros"),
        ({"class_weight": "even"}, "'balanced'"),
        ({"class_weight": {7: 1}}, "not a class"),
        ({"class_weight": {0: 0}}, "no weight"),
        ({"tol": 0}, "`tol` is 0"),
        ({"max_iter": 0}, "`max_iter` is 0"),
        ({"standardize": "no"}, "`standardize` cannot be"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(lg.InputError, match=message):
        lg.LogisticRegression(**options).fit(*numbers())


def changed(array, at, value):
    array = np.array(array, float)
    array[at] = value
    return array


X, Y = numbers()
FRAME = pd.DataFrame(X, columns=["age", "income", "rate", "debt"]).assign(default=Y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((changed(X, (7, 2), np.nan), Y), r"'x2' has a missing value \(NaN\) at row 7"),
        ((changed(X, (7, 2), -np.inf), Y), r"'x2' is infinite \(-inf\) at row 7"),
        ((X * [1, 1e200, 1, 1], Y), "'x1' runs from"),
        ((X * [1, 1e-200, 1, 1], Y), "'x1' runs from"),
        ((X, 0 * Y), "only one class"),
        ((X[:0], Y[:0]), "no rows"),
        ((X, X[:, 0]), "looks continuous"),
        ((X, Y[1:]), "300 rows but y has 299"),
        ((X, Y, changed(Y, 4, -1)), "-1.0 at row 4"),
        ((FRAME, "defualt"), "Did you mean 'default'"),
    ],
)
def test_bad_input_is_refused_by_name(arguments, message):
    with pytest.raises(lg.InputError, match=message):
        lg.LogisticRegression().fit(*arguments)


def test_scoring_needs_every_column():
    model = lg.LogisticRegression().fit(FRAME, "default")
    with pytest.raises(lg.InputError, match="no column 'rate'"):
        model.predict(FRAME.drop(columns="rate"))
