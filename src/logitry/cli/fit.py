"""`logitry fit`."""

from pathlib import Path
from typing import Annotated

from logitry.cli import output
from logitry.cli.choice import ModelChoice
from logitry.cli.columns import Columns
from logitry.cli.options import AsJson, Reading, check_output, option

Destination = Annotated[Path | None, option(None, "FILE", "Save the model.", "--output", "-o")]


def fit(
    choice: ModelChoice,
    columns: Columns,
    reading: Reading,
    destination: Destination = None,
    as_json: AsJson = False,
) -> None:
    """Fit a model, and print its coefficients and how well it does."""
    from logitry.cli.sections import coefficients, rows_read, training_metrics
    from logitry.formats.model_file import save

    check_output(destination, *reading.data)
    fitter = choice.fitter()
    dataset = columns.prepare(reading)
    model = fitter(dataset)
    output.notices(model.notices)
    sections = [
        rows_read(model),
        coefficients(model),
        *training_metrics(model, dataset, columns.weights_are),
    ]
    # Before anything is printed, so that a closed pipe cannot lose the model.
    if destination:
        save(model, destination)
    output.present(sections, as_json)
