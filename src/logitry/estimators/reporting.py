"""What a classifier's `report` does."""

import os
from pathlib import Path
from typing import Any

from logitry.atomic import check_writable, is_among
from logitry.errors import InputError, warn
from logitry.metrics.uncertainty import WeightKind
from logitry.models.classifier import Classifier
from logitry.report.page import Report, render
from logitry.report.review import labelled, review
from logitry.tables.opening import paths_in
from logitry.tables.records import Roles


def report(
    model: Classifier,
    data: Any,
    roles: Roles,
    path: str | os.PathLike[str] | None,
    weights: WeightKind | None,
    level: float,
    title: str | None,
) -> tuple[Classifier, Report]:
    if weights is not None and roles.sample_weight is None:
        raise InputError(
            "`weights` says what `sample_weight` holds, but there is none. Give both, or neither."
        )
    if isinstance(roles.y, os.PathLike) or (isinstance(roles.y, str) and roles.y.endswith(".html")):
        raise InputError(f"`y` is {str(roles.y)!r}, which looks like a page. Give that as `path`.")
    if path is not None:
        if is_among(Path(path), paths_in(data)):
            raise InputError(f"{os.fspath(path)!r} is also an input. Give `path` another name.")
        check_writable(path)
    found = review(model, labelled(model, data, roles), weights, level)
    warn(found.evaluation.notices, stacklevel=4)
    page = render(found, title, paths_in(data))
    if path is not None:
        page.save(path)
    return found.model, page
