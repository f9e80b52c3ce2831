"""One table and one set of options give one model, however the rows are held, cut or ordered.

To search further than the suite does: pytest tests/test_one_answer.py --hypothesis-profile=search
"""

import os
import warnings
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
from hypothesis import given, note
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

import logitry as lg
from logitry.formats.model_file import decode, encode
from samples import draw_labels, examples

# Each makes a column from its own standard normal values, and the first column's.
NUMBERS = {
    "normal": lambda z, first: z,
    "skewed": lambda z, first: np.exp(z),
    "tiny": lambda z, first: 1e-9 * z,
    "timestamp": lambda z, first: np.round(1.7e9 + 1e4 * z),
    "counts": lambda z, first: np.floor(np.abs(z)),
    "mostly zero": lambda z, first: z * (z > 1),
    "rare flag": lambda z, first: 1.0 * (z >= np.sort(z)[-2]),
    "constant": lambda z, first: np.full(len(z), 0.1),
    "zero": lambda z, first: np.zeros(len(z)),
    "aliased": lambda z, first: 3 * first - 1,
}
CATEGORIES = {
    "text": lambda z, first: np.array(["low", "mid", "high"])[np.digitize(z, [-0.5, 0.5])],
    "boolean": lambda z, first: z > 0.3,
    "many levels": lambda z, first: np.char.add("k", (3 * z).astype(int).astype(str)),
    "one level": lambda z, first: np.full(len(z), "same"),
}
SOMETIMES = st.sampled_from([False, False, True])


def options(required=None, **optional):
    def drawn(choices):
        return {name: st.sampled_from(values) for name, values in (choices or {}).items()}

    return st.fixed_dictionaries(drawn(required), optional=drawn(optional))


OBJECTIVE = {"fit_intercept": [False], "class_weight": ["balanced"]}
MODELS = st.one_of(
    st.tuples(st.just(lg.LogisticRegression), options(**OBJECTIVE)),
    st.tuples(st.just(lg.LogisticRegression), options({"firth": [True]})),
    st.tuples(
        st.just(lg.LogisticRegression),
        options(
            {"alpha": [1e-3, 0.05], "l1_ratio": [0, 0.5, 1]},
            standardize=[False],
            penalty_factor=[{"x0": 0}, {"x0": 3}],
            **OBJECTIVE,
        ),
    ),
    st.tuples(
        st.sampled_from([lg.LinearDiscriminantAnalysis, lg.QuadraticDiscriminantAnalysis]),
        options(shrinkage=[0.2, "auto"], unbiased=[True]),
    ),
    st.tuples(st.just(lg.GaussianNB), options(unbiased=[True])),
)


@dataclass(frozen=True)
class Problem:
    model: type
    options: dict
    kinds: list[str]
    n_rows: int
    n_classes: int
    signal: float
    weights: str | None
    has_offset: bool
    seed: int

    def frame(self):
        """The columns x0, x1 and so on, then `y` and any `weight` and `offset`."""
        rng = np.random.default_rng(self.seed)
        z = rng.normal(size=(len(self.kinds), self.n_rows))
        makers = [(NUMBERS | CATEGORIES)[kind] for kind in self.kinds]
        frame = pd.DataFrame({f"x{at}": make(z[at], z[0]) for at, make in enumerate(makers)})
        if "missing" in self.options:
            gappy = frame.columns[np.not_equal(self.kinds, "boolean")][:2]
            frame[gappy] = frame[gappy].mask(rng.random(frame[gappy].shape) < 0.1)
        logits = z.T @ rng.normal(0, self.signal, (len(z), self.n_classes))
        frame["y"] = np.array(["a", "b", "c"])[draw_labels(logits, rng)]
        if self.weights:
            counts = rng.integers(0, 4, self.n_rows)
            frame["weight"] = counts if self.weights == "counts" else rng.random(self.n_rows)
        if self.has_offset:
            frame["offset"] = rng.normal(size=self.n_rows)
        return frame

    def fit(self, *arguments):
        """The model, or None if the problem is refused."""
        with warnings.catch_warnings(action="ignore", category=lg.errors.LogitryWarning):
            try:
                return self.model(**self.options).fit(*arguments)
            except lg.InputError as error:
                note(str(error))
                return None

    @property
    def roles(self):
        return ["y", "weight" if self.weights else None] + ["offset"] * self.has_offset

    @property
    def forms(self):
        forms = ["pandas", "Polars", "CSV", "Parquet parts", "Dask frame"]
        if set(self.kinds) <= set(NUMBERS):
            forms += ["array", "Fortran array", "Dask array"]
            forms += [] if self.options.keys() & {"missing", "formula"} else ["sparse"] * 3
        return forms


@st.composite
def problems(draw):
    model, chosen = draw(MODELS)
    pool = [*NUMBERS, *CATEGORIES] if draw(st.booleans()) else [*NUMBERS]
    kinds = ["normal", *draw(st.lists(st.sampled_from(pool), max_size=7))]
    if draw(SOMETIMES):
        chosen |= {"missing": draw(st.sampled_from(["impute", "drop"]))}
    if draw(SOMETIMES) and len(kinds) > 1:
        chosen |= {"formula": draw(st.sampled_from([". + x0:x1", ". - x0 + ns(x0, 3)"]))}
    if "fit_intercept" in chosen or ":" in chosen.get("formula", ""):
        # A timestamp that is not centred is all but aliased: Firth and the lasso stall, and warn.
        kinds = [kind.replace("timestamp", "skewed") for kind in kinds]
    n_classes = 2 if "firth" in chosen else draw(st.sampled_from([2, 3]))
    return Problem(
        model,
        chosen,
        kinds,
        n_rows=draw(st.sampled_from([200, 8, 40, 1500, 20_000])),
        n_classes=n_classes,
        signal=draw(st.sampled_from([0.5, 3.0])),
        weights=draw(st.sampled_from([None, "counts", "shares"])),
        has_offset=model is lg.LogisticRegression and n_classes == 2 and draw(SOMETIMES),
        seed=draw(st.integers(0, 999)),
    )


def held_as(form, frame, roles, n_parts, folder):
    """The arguments of `fit`."""
    match form:
        case "pandas":
            return frame, *roles
        case "Polars":
            return pl.from_pandas(frame), *roles
        case "Dask frame":
            return dd.from_pandas(frame, n_parts), *roles
        case "CSV":
            frame.to_csv(folder / "rows.csv", index=False)
            return folder / "rows.csv", *roles
        case "Parquet parts":
            for at, rows in enumerate(np.array_split(frame.index, n_parts)):
                frame.loc[rows].to_parquet(folder / f"{at}.parquet", index=False)
            return folder, *roles
    x = np.ascontiguousarray(frame.filter(like="x"), float)
    arrays = {
        "array": np.asarray,
        "Fortran array": np.asfortranarray,
        "sparse": csr_array,
        "Dask array": lambda x: da.from_array(x, (-(-len(x) // n_parts), -1)),
    }
    return arrays[form](x), *(role and frame[role].to_numpy() for role in roles)


def large_data_paths(rows_in_a_block):
    """Has a small table cut into blocks, and given to the compiled kernels."""
    stack = ExitStack()
    stack.enter_context(patch("logitry.tables.table._MOST_ROWS", rows_in_a_block))
    for module in ("dataset", "memory", "cluster.opening"):
        stack.enter_context(patch(f"logitry.tables.{module}.CELLS_WORTH_COMPILING", 0))
    return stack


def assert_same_model(found, expected, problem, frame):
    assert found.terms_ == expected.terms_
    assert found.classes_.tolist() == expected.classes_.tolist()
    assert found.census_.class_rows == expected.census_.class_rows
    assert found.aliased_ == expected.aliased_
    assert getattr(found, "separating_", None) == getattr(expected, "separating_", None)
    assert getattr(found, "converged_", True)
    used = frame[frame["weight"] > 0] if problem.weights else frame
    x, offset = used.filter(like="x"), used.get("offset")
    with warnings.catch_warnings(action="ignore", category=lg.DataWarning):
        chances = [model.predict_proba(x, offset) for model in (found, expected)]
    # Only small problems are solved to rounding.
    assert_allclose(*chances, atol=1e-6 if len(frame) < 2000 else 1e-3)


@examples(30)
@given(problems(), st.data())
def test_every_way_to_hold_a_table_gives_one_model(problem, data):
    frame = problem.frame()
    expected = problem.fit(frame, *problem.roles)

    form, n_parts = data.draw(st.sampled_from(problem.forms)), data.draw(st.integers(1, 5))
    order = data.draw(st.sampled_from(["shuffled", "y", "x0"]))
    rows = frame.sample(frac=1, random_state=0) if order == "shuffled" else frame.sort_values(order)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        arguments = held_as(form, rows.reset_index(drop=True), problem.roles, n_parts, folder)
        if data.draw(st.booleans()):
            stack.enter_context(large_data_paths(len(frame) // n_parts))
        found = problem.fit(*arguments)
        with patch.dict(os.environ, OMP_NUM_THREADS="1"):
            on_one_thread = problem.fit(*arguments)

    assert (found is None) == (on_one_thread is None) == (expected is None)
    if found is not None:
        saved = encode(found.model_)
        assert encode(on_one_thread.model_) == saved
        assert_same_model(found.from_model(decode(saved)), expected, problem, frame)
