"""The report as one HTML page, which needs no script, font or network."""

from __future__ import annotations

import datetime
import hashlib
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count, cycle
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from logitry import __version__, progress
from logitry.atomic import replacing
from logitry.report import svg, tables
from logitry.report.review import Review
from logitry.report.sections import Chart, Heading, sections
from logitry.report.verdict import Verdict
from logitry.text import QUOTED, Grid, as_text, clipped

_LONGEST_CELL, _LONGEST_TEXT = 80, 2000
_OPTION = re.compile(rf"({QUOTED})|`([a-z_]+(?:=[^`]*)?)`")

_templates = Environment(
    loader=PackageLoader("logitry.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.tests.update(
    grid=lambda part: isinstance(part, Grid), heading=lambda part: isinstance(part, Heading)
)
_templates.filters["text"] = lambda text: clipped(text, _LONGEST_TEXT)
_templates.filters["cell"] = lambda text: clipped(text, _LONGEST_CELL)


@dataclass(frozen=True, repr=False)
class Report:
    """It prints as its verdict, and a notebook shows the whole page."""

    verdict: Verdict
    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(path) as draft:
            draft.write_bytes(self.html.encode())

    def lines(self) -> list[str]:
        lines = (f"{each.status:<8} {each.topic}: {each.text}" for each in self.verdict.findings)
        return [self.verdict.headline, *lines]

    def __repr__(self) -> str:
        return as_text(self.lines())

    def _repr_html_(self) -> str:
        frame = '<iframe sandbox srcdoc="{}" style="width:100%;height:46em;border:0"></iframe>'
        return frame.format(escape(self.html))


def render(
    review: Review,
    title: str | None = None,
    paths: Sequence[str] = (),
    respell: Callable[[str], str] = str,
    model_file: Path | None = None,
) -> Report:
    """`paths` are the rows', and `respell` turns options' names into those that the user types."""
    model, verdict, parts = review.model, Verdict.of(review), sections(review)
    n_charts = sum(len(part) for each in parts.values() for part in each if isinstance(part, list))
    drawn = count(1)

    def drawing(chart: Chart) -> Markup:
        found = svg.inline(chart.draw, chart.size, salt=str(place := next(drawn)))
        progress.report("Drawing", place, n_charts)
        return found

    def prose(text: str) -> Markup:
        pieces = _OPTION.split(clipped(respell(text), _LONGEST_TEXT))
        forms = cycle(map(Markup, ["{}", "{}", "<code>{}</code>"]))
        pairs = zip(forms, pieces, strict=False)
        return Markup().join(form.format(piece) for form, piece in pairs if piece)

    name, target = tables.model_name(model), model.schema.target
    facts = {
        "Model": name,
        "Model file": model_file and _identity(model_file),
        "Data": ", ".join(Path(path).name or path for path in paths),
        **tables.model_facts(model),
    }
    html = _templates.get_template("page.html").render(
        title=title or (name if target is None else f"{name} of {target}"),
        facts={name: fact for name, fact in facts.items() if fact},
        verdict=verdict,
        sections=parts,
        drawing=drawing,
        prose=prose,
        version=__version__,
        date=datetime.date.today().isoformat(),
    )
    return Report(verdict, html)


def _identity(file: Path) -> str:
    """So that a signed report can be matched with the file that is deployed."""
    return f"{file.name}, SHA-256 {hashlib.sha256(file.read_bytes()).hexdigest()[:16]}…"
