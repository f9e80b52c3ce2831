"""A fitted model as JSON. Reading one builds only our own dataclasses, and so runs no code."""

import os
from codecs import BOM_UTF8
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import msgspec

from logitry import __version__
from logitry.atomic import replacing
from logitry.errors import ModelFileError, listing
from logitry.formats.values import from_plain, to_plain
from logitry.models.classifier import Classifier

FORMAT = 1
# By name, so that reading one kind of model need not import the others.
KINDS = {
    "logistic": "logitry.models.logistic:LogisticModel",
    "lda": "logitry.models.gaussian:LdaModel",
    "qda": "logitry.models.gaussian:QdaModel",
    "naive-bayes": "logitry.models.gaussian:NaiveBayesModel",
}

_LARGEST_INDENTED = 2**20  # bytes: nobody reads a larger file by eye


def save(model: Classifier, path: str | os.PathLike[str]) -> None:
    content = encode(model)
    with replacing(path) as draft:
        draft.write_bytes(content)


def load(path: str | os.PathLike[str]) -> Classifier:
    with Path(path).open("rb") as file:
        # A data file given by mistake may be larger than memory.
        start = file.read(4096)
        return decode(start + file.read() if _opens_object(start) else start, repr(str(path)))


def encode(model: Classifier) -> bytes:
    header = {"format": FORMAT, "logitry": __version__, "kind": model.kind}
    content = msgspec.json.encode(header | {"model": to_plain(model)})
    return (msgspec.json.format(content) if len(content) < _LARGEST_INDENTED else content) + b"\n"


def decode(content: bytes, name: str = "The file") -> Classifier:
    try:
        document = _document(content, name)
        model: Classifier = from_plain(document.get("model"), resolve_name(KINDS[document["kind"]]))
        _check(model)
    except ModelFileError:
        raise
    except (RecursionError, ValueError) as error:
        raise ModelFileError(
            f"{name} is damaged: {error}. Restore it from a copy, or fit the model again."
        ) from None
    return model


def _check(model: Classifier) -> None:
    schema, census = model.schema, model.census
    schema.check()
    model.decision.check(schema)
    if not all(0 <= term < len(schema.terms) for term in model.aliased):
        raise ValueError("`aliased` names a term that the schema does not have")
    if {len(census.class_rows), len(census.class_weights)} not in ({0}, {len(schema.classes)}):
        raise ValueError("the census does not count each class")
    if model.profile is not None:
        model.profile.check(schema)
    model.check()


def _opens_object(content: bytes) -> bool:
    return content.removeprefix(BOM_UTF8).lstrip().startswith(b"{")


def _document(content: bytes, name: str) -> dict[str, Any]:
    """The parsed file, once its header shows that it is one that we can read."""
    document = msgspec.json.decode(content[content.find(b"{") :]) if _opens_object(content) else {}
    match document:
        case {"format": int(number), "logitry": str(version)} if number > FORMAT:
            raise ModelFileError(
                f"{name} is in format {number}, from logitry {version}, but logitry {__version__} "
                f"reads only up to format {FORMAT}. Upgrade logitry."
            )
        case {"format": 1, "logitry": str(), "kind": str(kind)} if kind in KINDS:
            return dict(document)
        case {"format": 1, "logitry": str(version), "kind": str(kind)}:
            raise ModelFileError(
                f"{name} holds a model of kind {kind!r}, from logitry {version}, but logitry "
                f"{__version__} knows only {listing(list(KINDS))}. Upgrade logitry."
            )
        case {"logitry": _}:
            raise ValueError("its format or its kind is missing")
    raise ModelFileError(
        f"{name} is {'not a logitry model' if content else 'empty'}. Give a file that "
        "`logitry fit -o` or a model's `save` wrote."
    )
