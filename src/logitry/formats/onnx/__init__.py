"""A linear model as an ONNX graph in double precision, from raw columns to probabilities."""

from __future__ import annotations

from importlib.util import find_spec

from logitry.errors import InputError
from logitry.models.classifier import Classifier


def to_onnx(model: Classifier) -> bytes:
    """The contents of an .onnx file, whose outputs are `prediction` and `probabilities`."""
    coef = model.linear_form()
    if coef is None:
        raise InputError(
            f"A {model.kind} model cannot be exported as ONNX, which is for the linear ones: "
            "logistic and lda. Export it as SQL."
        )
    if find_spec("onnx") is None:
        raise InputError(
            'Exporting as ONNX needs the onnx package. Run pip install ".[onnx]" in the checkout '
            "of logitry."
        )
    from logitry.formats.onnx.scoring import scoring_graph

    return scoring_graph(model, coef)
