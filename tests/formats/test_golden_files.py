"""Every version must open these files whole. If one fails, mend the reader and not the file."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import logitry as lg
from logitry.formats import model_file

GOLDEN = Path(__file__).parent / "golden"
FILES = sorted(GOLDEN.glob("format-*/*.json"))
each_file = pytest.mark.parametrize(
    "path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}"
)


def values_in(document, place=()):
    if not isinstance(document, dict | list):
        return {(place, document)}
    items = document.items() if isinstance(document, dict) else enumerate(document)
    return set().union(*(values_in(item, (*place, key)) for key, item in items))


def test_the_current_format_has_a_file_of_every_kind():
    documents = [json.loads(path.read_bytes()) for path in FILES]
    kinds = {each["kind"] for each in documents if each["format"] == model_file.FORMAT}
    assert kinds == set(model_file.KINDS)


@each_file
def test_nothing_in_the_file_is_lost(path):
    stored, again = path.read_bytes(), model_file.encode(model_file.load(path))
    assert values_in(json.loads(stored)["model"]) <= values_in(json.loads(again)["model"])


def as_an_editor_saves_it(content):
    text = json.dumps(json.loads(content), indent="\t", sort_keys=True)
    return text.replace("\n", "\r\n").encode("utf-8-sig")


@each_file
@pytest.mark.parametrize("resaved", [bytes, as_an_editor_saves_it])
@pytest.mark.filterwarnings("ignore::logitry.errors.DataWarning")
def test_it_predicts_as_it_did(path, resaved, tmp_path):
    (tmp_path / "model.json").write_bytes(resaved(path.read_bytes()))
    model, rows = lg.load(tmp_path / "model.json"), pd.read_csv(GOLDEN / "rows.csv")
    labels, chances = json.loads(path.with_suffix(".expected").read_bytes())
    assert model.predict(rows).tolist() == labels
    assert_allclose(model.predict_proba(rows), np.array(chances), rtol=1e-10)
