"""`logitry report`."""

from pathlib import Path
from typing import Annotated

from logitry.cli import output
from logitry.cli.evaluate import Labelled
from logitry.cli.flags import respelt
from logitry.cli.options import AsJson, ModelPath, Reading, check_output, option


def report(
    path: ModelPath,
    reading: Reading,
    columns: Labelled,
    destination: Annotated[Path, option(None, "FILE", "The page to write.", "--output", "-o")],
    title: Annotated[str | None, option(None, "TEXT", "The page's heading.")] = None,
    level: Annotated[float, option(None, "P", "The intervals' confidence.")] = 0.95,
    as_json: AsJson = False,
) -> None:
    """Judge a saved model on labelled rows, in one HTML page, and print its verdict."""
    from logitry.formats.model_file import load
    from logitry.report.page import render
    from logitry.report.review import review

    check_output(destination, path, *reading.data)
    model = load(path)
    found = review(model, columns.conform(model, reading), columns.weights_are, level)
    output.notices(found.evaluation.notices)
    page = render(found, title, reading.data, respelt, path)
    page.save(destination)
    verdict = page.verdict
    findings = [each._asdict() | {"text": respelt(each.text)} for each in verdict.findings]
    facts = {"status": verdict.status, "headline": verdict.headline, "findings": findings}
    facts |= {"rows_are": found.origin.kind}
    output.present([output.Section(facts, [*map(respelt, page.lines())])], as_json)
