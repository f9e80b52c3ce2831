"""The penguins as people and spreadsheets save them. Each must give the clean result."""

import csv
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import logitry as lg
from logitry.tables.dataset import conform, prepare
from logitry.tables.records import Roles
from logitry.tables.schema import ColumnOptions
from samples import PENGUINS

TEXT = PENGUINS.read_text()
HEADER, *ROWS = [line.split(",") for line in TEXT.splitlines()]
BILL, MASS = HEADER.index("bill_length_mm"), HEADER.index("body_mass_g")


def written(rows=ROWS, header=HEADER, separator=",", **options):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n", **options)
    writer.writerows([header, *rows])
    return text.getvalue()


def changed(column, change, rows=ROWS):
    return [
        [change(cell) if at == column and cell != "NA" else cell for at, cell in enumerate(row)]
        for row in rows
    ]


def with_line(number, line, text=TEXT):
    lines = text.splitlines(keepends=True)
    return "".join([*lines[: number - 1], line + "\n", *lines[number - 1 :]])


def grouped(mark):
    return lambda cell: f"{int(cell):,}".replace(",", mark)


def read(data, target="sex", **options):
    return prepare(data, Roles(target), ColumnOptions(missing="impute", **options))


def matrix(dataset):
    return np.vstack([batch.block.dense() for batch in dataset.batches])


def saved(folder, content, name="data.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


COMMAS = [[cell.replace(".", ",") for cell in row] for row in ROWS]
QUOTED = written(quoting=csv.QUOTE_ALL)
VARIANTS = {
    "clean": TEXT,
    "semicolons": written(separator=";"),
    "tabs": written(separator="\t"),
    "bars": written(separator="|"),
    "spaces": written(separator=" "),
    "aligned": "".join("".join(f"{c:>20}" for c in row) + "\n" for row in [HEADER, *ROWS]),
    "decimal commas": written(COMMAS, separator=";"),
    "quoted decimal commas": written(COMMAS),
    "commas for thousands": written(changed(MASS, grouped(","))),
    "points for thousands": written(changed(MASS, grouped("."), COMMAS), separator=";"),
    "spaces for thousands": written(changed(MASS, grouped("\u202f"), COMMAS), separator=";"),
    "apostrophes for thousands": written(changed(MASS, grouped("'")), separator=";"),
    "currency": written(changed(MASS, lambda cell: f"${int(cell):,.2f}")),
    "percent": written(changed(BILL, lambda cell: f"{float(cell) * 100:.0f}%")),
    "exponents": written(changed(MASS, lambda cell: f"{int(cell):+E}")),
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "mixed line ends": TEXT.replace("\n", "\r\n", 100),
    "no last line end": TEXT.rstrip(),
    "end-of-file mark": TEXT + "\x1a",
    "bom": "\ufeff" + QUOTED,
    "utf-16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a bom": TEXT.encode("utf-16-be"),
    "gzip": gzip.compress(TEXT.encode()),
    "gzip in two members": gzip.compress(TEXT[:999].encode()) + gzip.compress(TEXT[999:].encode()),
    "zstd": pa.compress(TEXT.encode(), "zstd", asbytes=True),
    "title": "Penguins by sex,,,,,,,\n,,,,,,,\n" + TEXT,
    "metadata": "Exported,2024-01-02\nTarget,sex\n\n" + TEXT,
    "separator line": "sep=;\n" + written(separator=";"),
    "two-row header": "who,,size,,,,,\n" + TEXT,
    "code fence": f"```csv\n{TEXT}```\n",
    "markdown": "".join(f"| {' | '.join(row)} |\n" for row in [HEADER, ["---"] * 8, *ROWS]),
    "from a database": with_line(2, ",".join(["-----"] * 8)) + "\n(344 rows affected)\n",
    "from NumPy": "# " + written(separator=" "),
    "a remark beside the table": TEXT.replace("\n", ",,\n").replace("07,,", "07,,check", 1),
    "a sum beside the table": TEXT.replace("\n", ",\n").replace("07,\n", "07,1437000\n", 1),
    "accounts": written(changed(MASS, lambda cell: f" $   {int(cell):,.2f} ")),
    "empty rows": with_line(9, "", with_line(5, "  ", with_line(3, ",,,,,,,"))) + ",,,,,,,\n\n",
    "header repeated": with_line(100, ",".join(HEADER)),
    "empty last columns": TEXT.replace("\n", ",,\n"),
    "some rows end with a separator": TEXT.replace("\n", ",\n", 17),
    "all but the header end with one": TEXT.replace("\n", ",\n").replace(",\n", "\n", 1),
    "padded": TEXT.replace(",", " , "),
    "padded with NULs": TEXT.replace("Adelie", "Adelie\0", 1),
    "quoted": QUOTED,
    "quoted after spaces": QUOTED.replace(",", ", "),
    **{f"gaps as {mark!r}": TEXT.replace("NA", mark) for mark in ("", "n/a", "NULL", "NaN")},
    **{
        f"numbers missing as {mark}": TEXT.replace("NA,NA,NA,NA", ",".join([mark] * 4))
        for mark in ("?", ".", "-", "#DIV/0!", "None", "not measured")
    },
    "row numbers": written([[n, *row] for n, row in enumerate(ROWS)], ["", *HEADER]),
    "row names": written([[n, *row] for n, row in enumerate(ROWS)], separator="\t"),
    "numeric id": written(
        [[*row, n * 37 % 1001] for n, row in enumerate(ROWS)], [*HEADER, "BirdId"]
    ),
    "text id": written([[*row, f"N{n}A"] for n, row in enumerate(ROWS)], [*HEADER, "band"]),
    "empty column": written([["", *row] for row in ROWS], ["comment", *HEADER]),
}


@pytest.fixture(scope="module")
def clean():
    return read(pd.read_csv(PENGUINS))


@pytest.mark.parametrize("content", VARIANTS.values(), ids=VARIANTS)
def test_a_variant_gives_the_clean_result_in_fitting_and_scoring(tmp_path, clean, content):
    path = saved(tmp_path, content)
    dataset = read(path)
    assert dataset.schema == clean.schema
    assert dataset.census == clean.census
    assert_allclose(matrix(dataset), matrix(clean), rtol=1e-15)
    scored = conform(clean.schema, path, Roles())
    assert_allclose(matrix(scored), matrix(clean), rtol=1e-15)
    assert sum(map(len, scored.source.verbatim)) == len(ROWS)


@pytest.mark.parametrize(
    "content",
    [
        TEXT.upper(),
        "# " + TEXT,
        written(header=[name.replace("_", " ").title() for name in HEADER]),
        written([row[::-1] for row in ROWS], HEADER[::-1]),
        written([[*row, "a", "b"] for row in ROWS], [*HEADER, "note", "note"]),
        TEXT.replace("Biscoe", "Ｂｉｓｃｏｅ", 1),
        TEXT.replace("Biscoe", "Ｂｉｓｃｏｅ"),
    ],
)
def test_scoring_finds_names_and_levels_however_they_are_spelt(tmp_path, clean, content):
    scored = conform(clean.schema, saved(tmp_path, content), Roles("sex"))
    assert_array_equal(matrix(scored), matrix(clean))
    assert scored.census == clean.census


@pytest.mark.parametrize(
    ("encoding", "target", "labels"),
    [
        ("utf-8", "性别", ["男", "女"]),
        ("utf-8", "sex", ["да", "нет"]),
        ("utf-8", "sex", ["✓", "✗"]),
        ("utf-16", "性别", ["男", "女"]),
        ("gbk", "性别", ["男", "女"]),
        ("cp1252", "sexe", ["mâle", "fémelle"]),
        ("cp1252", "Größe", ["groß", "klein"]),
    ],
)
def test_encodings_are_told_apart(tmp_path, encoding, target, labels):
    text = TEXT.replace("sex", target).replace("female", labels[1]).replace("male", labels[0])
    assert read(saved(tmp_path, text.encode(encoding)), target).schema.classes == (*sorted(labels),)


def test_an_encoding_may_first_show_late_in_the_file(tmp_path):
    content = written(ROWS * 20) + "Adelie,Île Pétermann,39.1,18.7,181,3750,male,2007\n"
    dataset = read(saved(tmp_path, content.encode("cp1252")))
    assert "Île Pétermann" in dataset.schema.categories["island"].levels
    assert "Windows-1252" in dataset.notices[0].message


def test_any_other_encoding_can_be_given(tmp_path):
    path = saved(tmp_path, TEXT.replace("Dream", "Мечта").encode("cp1251"))
    assert "island[Мечта]" in read(lg.Files(path, encoding="cp1251")).schema.terms


def test_an_accent_is_one_letter_however_it_is_stored(tmp_path):
    text = TEXT.replace("Biscoe", "Biscoe\u0301", 1).replace("Biscoe,", "Bisco\u00e9,")
    assert len(read(saved(tmp_path, text)).schema.categories["island"].levels) == 3


def test_text_may_have_the_name_of_a_workbook(tmp_path, clean):
    assert read(saved(tmp_path, VARIANTS["tabs"], "export.xls")).schema == clean.schema


def test_a_file_without_a_header(tmp_path, clean):
    path = saved(tmp_path, TEXT.partition("\n")[2])
    with pytest.raises(lg.InputError, match="header=False"):
        read(path)
    assert_array_equal(matrix(read(lg.Files(path, header=False), "x6")), matrix(clean))
    features = saved(tmp_path, written([r[:6] + r[7:] for r in ROWS], header=[]))
    scored = conform(clean.schema, lg.Files(features, header=False), Roles())
    assert_array_equal(matrix(scored), matrix(clean))


def test_quotes_may_be_plain_text(tmp_path):
    rows = ['ham\t"Hi," she said', 'spam\t"Win now', "ham\tok", 'ham\tsee you"', "spam\tprize"]
    dataset = read(lg.Files(saved(tmp_path, "\n".join(rows)), header=False), "x0")
    assert dataset.census.class_rows == (3, 2)


def test_a_workbook_gives_the_clean_result(tmp_path, clean):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("birds")
    frame = pd.read_csv(PENGUINS).astype(object)
    for row in [["Penguins"], [], HEADER, *frame.where(frame.notna(), None).to_numpy().tolist()]:
        sheet.append(row)
    sheet["C7"], sheet["D7"] = "?", "#DIV/0!"
    book.save(path := tmp_path / "data.xlsx")
    dataset = read(path)
    assert dataset.schema == clean.schema == read(lg.Files(path, sheet="birds")).schema
    assert dataset.source.locate(3) == f"row 7 of sheet 'birds' of {path}"
    with pytest.raises(lg.InputError, match="Did you mean 'birds'"):
        read(lg.Files(path, sheet="bird"))


def test_a_workbook_keeps_every_digit(tmp_path):
    frame = pd.DataFrame({"x": [1 / 3, 1e-12, -2.5e20, 7], "y": ["007", "8", "8", "007"]})
    frame.assign(day=pd.date_range("2024-01-01", periods=4)).to_excel(
        tmp_path / "a.xlsx", index=False
    )
    dataset = read(tmp_path / "a.xlsx", "y")
    assert dataset.schema.classes == ("007", "8")
    assert_array_equal(matrix(dataset), np.column_stack([frame.x, 19723 + np.arange(4)]))


def test_parquet_gives_the_schema_of_its_frame(tmp_path, clean):
    pd.read_csv(PENGUINS).set_index(np.arange(344) ** 2).to_parquet(tmp_path / "data")
    assert read(tmp_path / "data").schema == clean.schema


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            with_line(7, "Adelie,Dream,39.1"),
            "line 7 of .*data.csv has 3 cells, but the table has 8",
        ),
        (with_line(2, ",".join([*ROWS[0], "1"])), "line 2 of .* has 9 cells"),
        (with_line(3, "", with_line(7, "a,b")).replace("\n", "\r"), "line 8 of"),
        (TEXT[:-15], "line 345 of .* may be truncated"),
        (QUOTED[:-3], "quote at line 345 of .* is never closed"),
        (QUOTED.replace('"2007"', '"2007', 1), "quote at line 2 of"),
        (gzip.compress(TEXT.encode())[:-99], "data.csv is truncated"),
        (pa.compress(TEXT.encode(), "zstd", asbytes=True)[:-9], "data.csv is truncated"),
        (pd.read_csv(PENGUINS).to_parquet()[:-9], "data.csv is truncated"),
        (b"PK\x03\x04 and no more", "not a workbook"),
        (np.random.default_rng(0).bytes(5000), "data.csv is not text"),
        ("", "data.csv is empty"),
        ("\n,,\n", "data.csv was read as one column"),
        (",".join(HEADER), "no rows"),
        (TEXT.replace("sex", "sexe"), "Did you mean 'sexe'"),
        (TEXT.replace("year", "island"), "More than one column is named 'island'"),
        (
            TEXT.replace("3250", "3250g", 1),
            "'body_mass_g' must hold numbers.* '3250g' at line 4 of",
        ),
        (TEXT.replace("3250", "inf", 1), "infinite .* line 4 of"),
        (with_line(50, ",".join(HEADER)).partition("\n")[2], "data above its header"),
        ("x;sex\n1,234;male\n950;female\n", "'1,234' at line 2 .* `decimal="),
        ("x;sex\n1.234;male\n950;female\n", "'1.234' at line 2 .* `decimal="),
        ("x\tsex\n39,100\tmale\n7\tfemale\n", "'39,100' at line 2 .* `decimal="),
        (written(separator="~"), "read as one column.* `separator`"),
        ('[{"x": 1, "sex": "male"}]', "data.csv is JSON"),
        ("<table><tr><td>sex</td></tr></table>", "data.csv is HTML"),
        (TEXT + ",,,,,1437000,Total,\n", "'Total' in one row, .* totals"),
        (TEXT.replace("female", "0").replace("male", "1") + "All,,,,,,168,\n", "168 in one row"),
        ("x,sex\n01/02/2024,male\n03/04/2024,female\n", "'01/02/2024' at line 2 .* `dates="),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value[:200] else "",
)
def test_a_fault_is_named_with_its_place(tmp_path, content, message):
    with pytest.raises(lg.InputError, match=message):
        read(saved(tmp_path, content))


def test_lines_are_counted_past_titles_blanks_and_cells_of_several_lines(tmp_path):
    path = saved(tmp_path, 'Title\n\nx,note,sex\n1,"a\nb",male\n\n,,\n2,c,female\n')
    locate = read(path).source.locate
    assert [locate(0), locate(1)] == [f"line 4 of {path}", f"line 8 of {path}"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sheet": "a"}, "`sheet` has no meaning for csv"),
        ({"memory": "lots"}, "`memory` cannot be"),
        ({"encoding": "klingon"}, "`encoding` cannot be"),
        ({"separator": "::"}, "`separator` cannot be"),
        ({"decimal": ","}, "'39.1' at line 2 .* does not fit"),
        ({"format": "parquet"}, "truncated or damaged"),
    ],
)
def test_no_option_is_ignored(options, message):
    with pytest.raises(lg.InputError, match=message):
        read(lg.Files(PENGUINS, **options))
