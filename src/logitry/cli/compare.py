"""`logitry compare`."""

from dataclasses import asdict

from logitry.cli import output
from logitry.cli.columns import Columns
from logitry.cli.deciding import Folding
from logitry.cli.options import AsJson, Reading
from logitry.errors import InputError


def compare(columns: Columns, folding: Folding, reading: Reading, as_json: AsJson = False) -> None:
    """Cross-validate the four models on the same folds, and advise which to use."""
    from logitry.selection import comparison
    from logitry.selection.describing import describe

    if columns.offset is not None:
        raise InputError("Only logistic regression takes an `offset`. Leave it out to compare.")
    folding.check(needed=True)
    dataset = columns.prepare(reading, folding.groups)
    found = comparison.compare(folding.folds(dataset))
    output.notices(found.notices)
    checks = found.assumptions
    verdicts = {"are_normal": checks.are_normal, "share_covariance": checks.share_covariance}
    facts = {
        "rows": found.n_rows,
        "folds": found.n_folds,
        "classes": found.classes,
        "models": found.results,
        "skipped": found.skipped,
        "assumptions": verdicts | asdict(checks),
        "coefficients": found.coefficients,
        "best": found.best,
        "advice": found.advice,
    }
    output.present([output.Section(facts, describe(found))], as_json)
