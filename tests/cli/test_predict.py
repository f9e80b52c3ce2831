import csv
import errno
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyarrow import parquet

import logitry as lg
from logitry.formats import rows
from logitry.tables.files import parquet as parquet_sheets
from logitry.tables.files.verbatim import Verbatim
from samples import PENGUINS

ADDED = ["prediction", "p_female", "p_male", "notes"]


@pytest.fixture
def predict(cli):
    """Scores some text with a model of a penguin's sex, and returns the rows that are printed."""
    cli("fit", PENGUINS, "--target", "sex", "--features", "species,body_mass_g", "-o", "m.json")

    def predict(text):
        Path("new.csv").write_text(text, encoding="utf-8", newline="")
        ran = cli("predict", "m.json", "new.csv")
        assert ran.status == 0, ran.err
        return list(csv.reader(io.StringIO(ran.out, newline="")))

    return predict


def quoted(table):
    text = io.StringIO()
    csv.writer(text).writerows(table)
    return text.getvalue()


@pytest.mark.parametrize("name", ["out.csv", "out.tsv.gz", "out.parquet"])
def test_each_row_gets_what_the_model_predicts(cli, predict, penguins, name):
    assert cli("predict", "m.json", PENGUINS, "-o", name).status == 0
    read = pd.read_parquet if "parquet" in name else lambda n: pd.read_csv(n, sep=",\t"["tsv" in n])
    scored, model = read(name), lg.load("m.json")
    assert list(scored) == [*penguins, *ADDED]
    assert_array_equal(scored.prediction, model.predict(penguins))
    assert_allclose(scored[["p_female", "p_male"]], model.predict_proba(penguins), rtol=1e-12)


def test_cells_stay_as_they_were_written(predict):
    given = [
        ["id", "Species", "body_mass_g", "remark"],
        ["007", " adelie ", "3750.00", 'two\r\nlines, "quoted"'],
        ["1e5", "Gentoo", "NA", "企鹅; 2"],
        ["-0", "Emperor", "?", ""],
    ]
    scored = predict(quoted(given))
    assert [row[:4] for row in scored] == given
    assert [row[-1] for row in scored[1:]] == [
        "",
        "imputed body_mass_g",
        "imputed body_mass_g; unseen level in species",
    ]


def test_no_cell_is_a_formula(predict):
    formulas = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "\t=1", " =1", "-1-1", "-"]
    numbers = ["-1.5", "+7", "-1,5", "-2e-3", "a=b", "1-1"]
    for cells, guard in ((formulas, "'"), (formulas[-2:], "'"), (numbers, "")):
        given = [["=head", "species", "body_mass_g"], *([cell, "Adelie", 3000] for cell in cells)]
        assert [row[0] for row in predict(quoted(given))] == ["'=head", *(guard + c for c in cells)]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "last",
    [
        *("1,-2.5", "-1e-3,-.5", "-,-", "-1-2,3", "3,-1-2", "3,=1", " =1,3", "3,-a", "+1,@a", ","),
        *("a;b,3", "3,a\tb", "男,＝1", "1,2,,", "1,2\n", "1,2\n\n3000,1,2\r3000,3,4"),
        *("1,2\nbody_mass_g,a,b", "1,-\n3000,1,2", "1,2\n-,1,2"),
    ],
)
def test_copied_lines_are_what_cutting_and_joining_would_give(cli, monkeypatch, last, end):
    cli("fit", PENGUINS, "--target", "sex", "--features", "body_mass_g", "-o", "m.json")
    lines = ["body_mass_g,a,b", *(f"{3000 + n},-{n}.5,00{n}" for n in range(99)), f"3500,{last}"]
    Path("new.csv").write_bytes(end.join(lines).encode())
    copied = cli("predict", "m.json", "new.csv")
    monkeypatch.setattr(Verbatim, "lines", lambda *_: None)
    assert copied.status == 0
    assert copied.out == cli("predict", "m.json", "new.csv").out


def test_a_label_is_no_formula_either(cli):
    Path("a.csv").write_text("x,y\n" + "1,=a\n2,=a\n1,@b\n3,@b\n")
    cli("fit", "a.csv", "--target", "y", "-o", "m.json")
    assert set(pd.read_csv(io.StringIO(cli("predict", "m.json", "a.csv").out)).prediction) == {
        "'=a",
        "'@b",
    }


def test_a_dropped_row_stays_without_a_prediction(cli):
    cli("fit", PENGUINS, "--target", "sex", "--missing", "drop", "-o", "m.json")
    scored = pd.read_csv(io.StringIO(cli("predict", "m.json", PENGUINS).out))
    assert len(scored) == 344
    assert scored.loc[3, ADDED[:3]].isna().all()
    assert scored.notes[3].startswith("missing bill_length_mm")


def test_the_inputs_own_notes_are_kept_beside_ours(predict):
    header, row = predict("species,body_mass_g,notes\nAdelie,3000,shy\n")
    assert (header[2:], row[2]) == (["notes_input", *ADDED], "shy")


def test_a_file_with_no_rows_gives_a_header(predict):
    assert predict("species,body_mass_g\n") == [["species", "body_mass_g", *ADDED]]


def test_parts_line_up_and_keep_their_types(cli, predict, penguins, monkeypatch):
    monkeypatch.setattr(parquet_sheets, "rows_per_piece", lambda n_columns: 200 // n_columns)
    penguins[:200].assign(tags=[[1, 2]] * 200).to_parquet("a.parquet", index=False)
    penguins[200:][penguins.columns[::-1]].to_parquet("b.parquet", index=False)
    cli("predict", "m.json", "a.parquet", "b.parquet", "--memory", "0", "-o", "out.parquet")
    scored = parquet.read_table("out.parquet")
    assert scored.schema.field("year").type == pa.int64()
    assert scored["tags"].null_count == 144
    assert_array_equal(scored["bill_depth_mm"], penguins.bill_depth_mm)
    assert_allclose(scored["p_male"], lg.load("m.json").predict_proba(penguins)[:, 1])
    assert '"[1, 2]"' in cli("predict", "m.json", "a.parquet").out


def test_libsvm_rows_keep_their_labels(cli):
    Path("a.svm").write_text("+1 1:2\n-1 1:1\n+1 1:0.5\n-1\n")
    cli("fit", "a.svm", "--target", "label", "-o", "m.json")
    header, first, *_ = cli("predict", "m.json", "a.svm").out.splitlines()
    assert (header, first[:5]) == ("label,prediction,p_-1,p_1,notes", "+1,1,")


def test_a_model_of_an_array_takes_columns_in_order(cli):
    X = np.random.default_rng(0).normal(size=(50, 2))
    model = lg.LogisticRegression().fit(X, np.arange(50) % 2)
    model.save("m.json")
    pd.DataFrame(X, columns=["b", "a"]).to_csv("a.csv", index=False)
    scored = pd.read_csv(io.StringIO(cli("predict", "m.json", "a.csv").out))
    assert_allclose(scored.p_1, model.predict_proba(X)[:, 1])


@pytest.mark.parametrize("name", ["new.csv", "./link.csv", "m.json", "out.xlsx", "no/out.csv"])
def test_an_output_that_would_do_harm_or_fail_is_refused(cli, predict, name):
    predict("species,body_mass_g\nAdelie,3000\n")
    Path("link.csv").symlink_to("new.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cli("predict", "m.json", "new.csv", "-o", name).status == 2
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_bad_last_row_leaves_no_output(cli, predict):
    Path("new.csv").write_text("species,body_mass_g\n" + "Adelie,3000\n" * 99 + "Adelie,3kg\n")
    ran = cli("predict", "m.json", "new.csv")
    assert (ran.status, ran.out) == (2, "")
    assert "'3kg' at line 101 of new.csv" in ran.err


def test_a_full_disk_leaves_the_old_output_whole(cli, predict, monkeypatch):
    def until_full(*_):
        yield b"a start\n"
        raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(rows, "csv_lines", until_full)
    Path("out.csv").write_text("old")
    ran = cli("predict", "m.json", PENGUINS, "-o", "out.csv")
    assert (ran.status, Path("out.csv").read_text()) == (2, "old")
    assert "No space left" in ran.err
    assert sorted(path.name for path in Path().iterdir()) == ["m.json", "out.csv"]


def test_a_pipe_is_scored_without_any_slow_import(predict):
    command = [sys.executable, "-X", "importtime", "-m", "logitry", "predict", "m.json", "-"]
    ran = subprocess.run(command, input=PENGUINS.read_text(), capture_output=True, text=True)
    assert len(ran.stdout.splitlines()) == 345
    assert not [name for name in ("pandas", "scipy", "numba", "sklearn") if name in ran.stderr]
