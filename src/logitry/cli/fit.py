"""`logitry fit`."""

from pathlib import Path
from typing import Annotated

from logitry.cli import output
from logitry.cli.choice import ModelChoice
from logitry.cli.columns import Columns
from logitry.cli.deciding import Deciding, Folding, decided
from logitry.cli.inferring import Inferring, inferred
from logitry.cli.options import AsJson, Reading, check_output, option

Destination = Annotated[Path | None, option(None, "FILE", "Save the model.", "--output", "-o")]


def fit(
    choice: ModelChoice,
    columns: Columns,
    inferring: Inferring,
    folding: Folding,
    deciding: Deciding,
    reading: Reading,
    destination: Destination = None,
    as_json: AsJson = False,
) -> None:
    """Fit a model, and print its coefficients and how well it does."""
    from logitry.cli.sections import rows_read
    from logitry.cli.tuning import chosen_penalty
    from logitry.formats.model_file import save
    from logitry.models.profiling import profiled

    check_output(destination, *reading.data)
    fitter, wanted = choice.fitter(folding), deciding.wanted()
    has_folds = folding.check(needed=wanted.uses_scores, is_tuned=choice.is_tuned)
    inferring.check(choice, columns)
    dataset = columns.prepare(reading, inferring.groups(folding.groups))
    wanted.check(dataset.schema)
    folds = folding.folds(dataset) if has_folds else None
    model = fitter(dataset)
    output.notices(model.notices)
    model, judged = decided(model, fitter, dataset, folds, wanted)
    model, tables = inferred(model, dataset, inferring, columns.weights_are)
    sections = [rows_read(model), *tables, *judged, chosen_penalty(model)]
    # Before anything is printed, so that a closed pipe cannot lose the model.
    if destination:
        save(profiled(model, dataset), destination)
    output.present(sections, as_json)
