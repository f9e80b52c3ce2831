"""Formulas, against columns built by hand."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from logitry.blocks.coded import CodedBlock
from logitry.blocks.sparse import SparseBlock
from logitry.errors import InputError
from logitry.tables.dataset import conform, prepare
from logitry.tables.formula.expressions import Expression
from logitry.tables.records import Roles
from logitry.tables.schema import ColumnOptions
from samples import examples, matrix

_rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "x": _rng.normal(size=120),
        "z": _rng.lognormal(size=120),
        "k": _rng.integers(1, 4, 120),
        "a": _rng.choice(list("pqr"), 120, p=[0.5, 0.3, 0.2]),
        "b": _rng.choice(list("uv"), 120),
        "y": _rng.integers(0, 2, 120),
    }
)


def prepared(formula, frame=FRAME, roles=("y",), **options):
    return prepare(frame, Roles(*roles), ColumnOptions(formula=formula, **options))


def by_hand(term, frame):
    """A term's values, read from its name."""
    values = np.ones(len(frame))
    for part in term.split(":"):
        name, _, level = part.rstrip("]").partition("[")
        values = values * (frame[name].astype(str) == level if level else frame[name])
    return values


@pytest.mark.parametrize(
    ("formula", "terms"),
    [
        ("a*b + x", "a[q] a[r] b[v] x a[q]:b[v] a[r]:b[v]"),
        ("x:a + x", "x x:a[q] x:a[r]"),
        ("x:a", "x:a[p] x:a[q] x:a[r]"),
        ("b/a", "b[v] b[u]:a[q] b[v]:a[q] b[u]:a[r] b[v]:a[r]"),
        ("b + x %in% b", "b[v] b[u]:x b[v]:x"),
        ("b:a", "b[u]:a[p] b[v]:a[p] b[u]:a[q] b[v]:a[q] b[u]:a[r] b[v]:a[r]"),
        ("(x + z + b)^2", "x z b[v] x:z x:b[v] z:b[v]"),
        ("x*z*b - x:z", "x z b[v] x:b[v] z:b[v] x:z:b[u] x:z:b[v]"),
        ("z:x + x + z + x:z + 1", "x z z:x"),
        ("y ~ . - k - a + x:z", "x z b[v] x:z"),
        ("~ (. - k - a - b)^9", "x z x:z"),
        ("C(k) + factor(a, ref='r')", "k[2] k[3] a[p] a[q]"),
        ("C(k, 3)*x", "k[1] k[2] x k[1]:x k[2]:x"),
    ],
)
def test_terms_follow_rs_order_and_coding(formula, terms):
    dataset = prepared(formula)
    assert dataset.schema.terms == tuple(terms.split())
    assert_allclose(matrix(dataset).T, [by_hand(term, FRAME) for term in terms.split()])


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("log(z)", lambda x, z: np.log(z)),
        ("np.log10 (z)", lambda x, z: np.log10(z)),
        ("log(z, 2)", lambda x, z: np.log2(z)),
        ("I(z + x^2)", lambda x, z: z + x**2),
        ("I(-x**2 / 4e0 - -1)", lambda x, z: 1 - x**2 / 4),
        ("I((x > 0.5) - (z <= 1))", lambda x, z: 1.0 * (x > 0.5) - (z <= 1)),
        ("pmax(x - 1, 0):sqrt(abs(x))", lambda x, z: np.maximum(x - 1, 0) * np.abs(x) ** 0.5),
        ("scale(log1p(z))", lambda x, z: (np.log1p(z) - np.log1p(z).mean()) / np.log1p(z).std()),
        ("center(exp(x))", lambda x, z: np.exp(x) - np.exp(x).mean()),
    ],
)
def test_transforms(formula, expected):
    assert_allclose(matrix(prepared(formula))[:, 0], expected(FRAME.x, FRAME.z), atol=1e-12)


@pytest.mark.parametrize("name", ["a b", "x`y", "收入$", "a\\", "1", "it's (so)", ".", "_0_", "~"])
def test_any_name_can_be_quoted(name):
    quoted = "`" + name.replace("`", "``") + "`"
    dataset = prepared(f"{quoted} + log({quoted})", FRAME.rename(columns={"z": name}))
    assert dataset.schema.columns == (name,)
    assert_allclose(matrix(dataset).T, [FRAME.z, np.log(FRAME.z)])


@pytest.mark.parametrize("name", ["Sepal.Length", "class", "2019_sales", "年龄", "उम्र", "log"])
def test_usual_names_need_no_quotes(name):
    schema = prepared(f"I({name}^2)", FRAME.rename(columns={"z": name})).schema
    assert schema.terms == (f"I({name}^2)",)


def test_whole_terms_know_their_columns_and_places():
    assert prepared("a*ns(x, 2) + I(x/z)").schema.whole_terms == (
        ("a", ("a",), range(2)),
        ("ns(x, 2)", ("x",), range(2, 4)),
        ("I(x / z)", ("x", "z"), range(4, 5)),
        ("a:ns(x, 2)", ("a", "x"), range(5, 9)),
    )


def test_the_formula_names_the_target_and_the_offset():
    dataset = prepared("y ~ . + offset(z)", roles=())
    assert (dataset.schema.target, dataset.schema.offset) == ("y", "z")
    assert dataset.schema.columns == ("x", "k", "a", "b")
    assert_array_equal(next(iter(dataset.batches)).offset[0], FRAME.z)


def test_the_target_stays_out_of_the_dot_when_labels_are_given_apart():
    assert "y" not in prepared("y ~ .", roles=(FRAME.y,)).schema.columns
    assert "y" not in prepared("Y ~ .", roles=(FRAME.y,)).schema.columns
    assert "Y" in prepared("y ~ .", FRAME.assign(Y=FRAME.x), roles=()).schema.columns


def test_unused_columns_are_not_read():
    frame = FRAME.assign(junk=[[1]] * len(FRAME), empty=np.nan)
    assert prepared(". - junk - empty", frame, missing="drop").census.n_used == len(FRAME)
    assert prepared("x", frame).schema.columns == ("x",)


def test_an_array_keeps_its_width_though_few_columns_are_used():
    x = np.column_stack([np.full(len(FRAME), np.nan), FRAME.z, FRAME.k])
    dataset = prepared("x2 + log(x1)", x, (FRAME.y,), categorical=[-1], missing="drop")
    scored = conform(dataset.schema, x, Roles())
    assert_allclose(matrix(scored).T, [FRAME.k == 2, FRAME.k == 3, np.log(FRAME.z)])
    assert scored.census.n_used == len(FRAME)


def test_a_named_formula_refuses_columns_without_names():
    with pytest.raises(InputError, match="by name"):
        conform(prepared("z + x").schema, FRAME[["x", "z"]].to_numpy(), Roles())


def test_categories_and_their_interactions_stay_codes():
    [batch] = prepared("a*b + x").batches
    assert isinstance(batch.block, CodedBlock)
    assert batch.block.numbers.shape[1] == 1


def test_a_wide_interaction_is_sparse():
    frame = pd.concat([FRAME] * 4).assign(shop=np.arange(480) % 140)
    dataset = prepared("x*C(shop) + a*b + z:a", frame)
    assert isinstance(next(iter(dataset.batches)).block, SparseBlock)
    assert_allclose(matrix(dataset).T, [by_hand(term, frame) for term in dataset.schema.terms])


@pytest.mark.parametrize("formula", ["a*b*x", "a:b", "x:a + bs(z):b", "a*b*x + z:a:C(shop)"])
def test_an_unseen_level_is_the_mean_of_the_known_ones(formula):
    frame = FRAME.assign(shop=np.arange(120) % 50)
    schema = prepared(formula, frame).schema
    known = [matrix(conform(schema, frame.assign(a=level), Roles())) for level in "pqr"]
    unseen = matrix(conform(schema, frame.assign(a="new"), Roles()))
    assert_allclose(unseen, np.tensordot(schema.categories["a"].shares, known, 1), atol=1e-14)


def test_gaps_are_filled_before_transforms_and_flagged_once():
    frame = FRAME.assign(z=FRAME.z.mask(FRAME.index < 9))
    dataset = prepared("log(z)*x", frame, missing="impute")
    filled = np.log(frame.z.fillna(frame.z.mean()))
    assert dataset.schema.terms == ("log(z)", "z[missing]", "x", "log(z):x")
    assert_allclose(matrix(dataset).T, [filled, frame.z.isna(), frame.x, filled * frame.x])


def test_a_formula_of_plain_columns_changes_nothing(penguins):
    plain = prepared(None, penguins, ("species",), missing="impute")
    dotted = prepared(".", penguins, ("species",), missing="impute")
    assert dotted.schema.terms == plain.schema.terms
    assert_array_equal(matrix(dotted), matrix(plain))


def test_an_undefined_value_is_refused_by_column_and_row_unless_the_row_is_out():
    frame = FRAME.assign(z=FRAME.z.mask(FRAME.index == 7, 0), w=1.0 * (FRAME.index != 7))
    for formula in ("log(z)", "ns(log(z))", "I(log(z) > 1)", "I(1 / (1 / z))"):
        with pytest.raises(InputError, match=r"row 7 .* column 'z' is 0"):
            prepared(formula, frame)
        assert np.isfinite(matrix(prepared(formula, frame, ("y", "w")))).all()


def test_a_schema_can_be_learnt_again_from_some_of_the_rows():
    options = ColumnOptions(formula="y ~ . - x + ns(z, 3)")
    whole = prepare(FRAME, Roles(), options)
    held_out = whole.records.map(lambda records: records.without(np.arange(120) >= 80))
    expected = prepare(FRAME[:80], Roles(), options).schema
    assert replace(whole, records=held_out).relearnt().schema == expected


@pytest.mark.parametrize(
    ("formula", "remedy"),
    [
        ("x - 1", "fit_intercept=False"),
        ("0 + x", "fit_intercept=False"),
        ("x + x^2", r"I\(x\^2\)"),
        ("x + offset(log(z))", "`offset`"),
        ("x + z - zz", "takes away 'zz'"),
        (". - zz", "no column 'zz'"),
        ("x + log(y)", "target"),
        ("x + Y", "target"),
        ("k ~ x", "Name just one"),
        ("log(a)", "'a' is a category"),
        ("C(a, 'p') + C(a, 'q')", "several references"),
        ("x | z", "cannot use"),
        ("1", "no terms"),
        ("x z", "cannot be read"),
        ("bs(x, df=2)", "from 3 to 100"),
        ("ns(x, knots=[9])", "strictly between"),
        ("poly(k, 3)", "distinct values"),
        ("I(ns(x))", "outermost"),
        ("*".join(f"I(x + {shift})" for shift in range(30)), "20,000 terms"),
        ("__import__('os').getcwd()", "formula"),
        ("eval('1')", "calls 'eval'"),
        ("I([c for c in x])", "cannot be read"),
        (7, "must be text"),
    ],
)
def test_refusals(formula, remedy):
    with pytest.raises(InputError, match=remedy):
        prepared(formula)


def test_a_long_sum_is_no_deep_recursion():
    names = [f"x{place}" for place in range(1500)]
    dataset = prepared(" + ".join(names), np.zeros((4, 1500)), ([0, 1, 0, 1],))
    assert dataset.schema.terms == tuple(names)


def test_stored_formulas_are_checked():
    with pytest.raises(ValueError, match="no transform 'system'"):
        Expression("system", (Expression("column", column="x"),))
    with pytest.raises(ValueError, match="does not fit"):
        replace(prepared("log(z)").schema, columns=("x",)).check()


def test_scoring_does_not_load_the_parser():
    script = (
        "import pickle, sys; from logitry.tables.dataset import Roles, conform;"
        "list(conform(pickle.load(sys.stdin.buffer), [[1.0]], Roles()).batches);"
        "sys.exit(bool({'formulaic', 'pandas', 'scipy'} & set(sys.modules)))"
    )
    schema = prepared("ns(log(x0))", FRAME[["z"]].to_numpy(), (FRAME.y,)).schema
    assert (
        subprocess.run([sys.executable, "-c", script], input=pickle.dumps(schema)).returncode == 0
    )


_PIECES = [
    *"xzkaby+-*:/^~|()[]{},=<.`'\" 012\\%\n\0",
    *["I(", "C(", "log(", "bs(", "ns(", "poly(", "offset(", "df=", "knots=", "%in%", "1e999", "**"],
]
_arithmetic = st.recursive(
    st.sampled_from(["x", "z", "k", "0", "2", "-1", "1e200"]),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*/^>"), inner)
        | st.builds("{}({})".format, st.sampled_from(["log", "exp", "sqrt"]), inner)
    ),
    max_leaves=3,
)
_calls = st.builds(
    "{}({}{})".format,
    st.sampled_from(["I", "C", "bs", "ns", "poly", "scale", "offset"]),
    _arithmetic,
    st.sampled_from(["", "", ", 2", ", 5", ", knots=[1.5]", ", boundary=c(0, 1)", ", 'p'", ", []"]),
)
_formulas = st.recursive(
    st.sampled_from([*"xzkab.12"]) | _calls,
    lambda inner: st.builds("({} {} {})".format, inner, st.sampled_from("++-*:/^"), inner),
    max_leaves=4,
)


@examples(600)
@given(st.text() | st.lists(st.sampled_from(_PIECES)).map("".join) | _formulas)
def test_any_text_gives_terms_or_one_of_our_errors(formula):
    try:
        dataset = prepared(formula)
        dataset.refuse_non_finite()
    except InputError:
        return
    assert matrix(dataset).shape == (len(FRAME), len(dataset.schema.terms))
