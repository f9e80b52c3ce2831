"""Saves one small model of each sort, and its predictions, in a folder for the current format.

Files that exist are left alone: once released, they are what every later version must open.
"""

import json
import warnings
from pathlib import Path

import pandas as pd

import logitry as lg
from logitry.formats.model_file import FORMAT

HERE = Path(__file__).parent


def models(rows):
    sizes = ["bill_depth_mm", "body_mass_g"]
    by_sex, by_species = rows[[*sizes, "species", "sex"]], rows[[*sizes, "species"]]

    summarised = lg.LogisticRegression(missing="drop", positive="female").fit(by_sex, "sex")
    summarised.decide(cost={"fn": 3, "fp": 1}, base_rate=0.3).report(by_sex, "sex")
    formula = "sex ~ ns(bill_depth_mm, 2) + log(body_mass_g) * C(year, ref=2008)"
    imputing, dropping = {"missing": "impute"}, {"missing": "drop"}
    return {
        "summarised": summarised,
        "formula": lg.LogisticRegression(0.01, formula=formula, **imputing).fit(rows),
        "firth": lg.LogisticRegression(firth=True, **dropping).fit(by_sex, "sex"),
        "tuned": lg.LogisticRegressionCV(3, cv=3, **imputing).fit(by_species, "species"),
        "lda": lg.LinearDiscriminantAnalysis(shrinkage=0.1, **imputing).fit(by_sex, "species"),
        "qda": lg.QuadraticDiscriminantAnalysis(**dropping).fit(by_species, "species"),
        "naive-bayes": lg.GaussianNB(priors=[0.4, 0.6], **dropping).fit(rows[sizes], rows["sex"]),
    }


def main():
    warnings.simplefilter("ignore", lg.DataWarning)
    rows = pd.read_csv(HERE.parents[2] / "examples" / "penguins.csv")
    folder, scored = HERE / f"format-{FORMAT}", pd.read_csv(HERE / "rows.csv")
    folder.mkdir(exist_ok=True)
    for name, model in models(rows).items():
        if not (path := folder / f"{name}.json").exists():
            model.save(path)
            expected = [model.predict(scored).tolist(), model.predict_proba(scored).tolist()]
            path.with_suffix(".expected").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
