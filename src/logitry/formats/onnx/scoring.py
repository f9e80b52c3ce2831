"""From a linear model's variables to its logits, probabilities and predictions, in ONNX."""

from __future__ import annotations

import json
import math
from functools import partial, reduce

import numpy as np

from logitry.arrays import Floats
from logitry.formats.onnx.graph import Graph
from logitry.formats.onnx.variables import Variables
from logitry.models.classifier import Classifier
from logitry.tables.formula.terms import Product
from logitry.tables.schema import Schema


def scoring_graph(model: Classifier, coef: Floats) -> bytes:
    schema, graph = model.schema, Graph()
    if schema.is_plain and not schema.is_named:
        checked = [graph.input("X", np.float64, len(schema.columns))]
        parts = [graph("MatMul", checked[0], coef[:, 1:].T)]
    else:
        variables = Variables(graph, schema)
        checked, parts = variables.checked, _parts(graph, schema, variables, coef[:, 1:])
    if schema.has_offset:
        shape = [schema.n_scores] * (schema.n_scores > 1)
        offset = graph.input(schema.offset or "offset", np.float64, *shape)
        offset = graph("Neg", offset) if schema.negates_offset else offset
        parts.append(graph("Reshape", offset, [-1, schema.n_scores]))
    logits = graph(
        "Add", reduce(partial(graph, "Add"), parts), coef[:, 0] + (model.decision.shift or 0)
    )
    if schema.n_scores == 1:
        logits = graph("Pad", logits, [0, 1, 0, 0])
    # Only a finite value less itself is zero.
    values = graph("Concat", *checked, logits, axis=1)
    is_refused = graph("IsNaN", graph("ReduceSum", graph("Sub", values, values), [1]))
    probabilities = graph("Where", is_refused, math.nan, graph("Softmax", logits, axis=1))
    is_text = any(isinstance(label, str) or float(label) != label for label in schema.classes)
    labels = np.array([*map(str, schema.classes), ""] if is_text else [*schema.classes, math.nan])
    place = graph("Where", is_refused, len(schema.classes), _chosen(graph, model, logits))
    prediction = graph(
        "Gather", labels.astype(object) if is_text else labels, graph("Squeeze", place, [1])
    )
    graph.output("prediction", prediction, object if is_text else np.float64)
    graph.output("probabilities", probabilities, np.float64, len(schema.classes))
    return graph.serialised(model.kind, {"classes": json.dumps(schema.classes)})


def _parts(graph: Graph, schema: Schema, variables: Variables, coef: Floats) -> list[str]:
    """Each is rows × scores: one for each product with a category, and one for all the rest."""
    parts, columns, slopes = [], [], []
    for product, span in schema.product_spans.items():
        x = _numbers(graph, schema, variables, product)
        if schema.categories.keys().isdisjoint(product.variables):
            columns.append(x)
            slopes.append(coef[:, span])
            continue
        found = _looked_up(graph, schema, variables, product, coef[:, span])
        if x is not None:
            found = graph("Mul", found, graph("Unsqueeze", x, [2]))
        parts.append(graph("ReduceSum", found, [1], keepdims=0))
    if columns:
        parts.append(graph("MatMul", graph("Concat", *columns, axis=1), np.hstack(slopes).T))
    return parts


def _numbers(graph: Graph, schema: Schema, variables: Variables, product: Product) -> str | None:
    """Rows × columns: the product of those variables that are not categories."""
    x, count = None, 1
    for name, width in zip(product.variables, schema.widths(product), strict=True):
        if name in schema.categories:
            continue
        columns, count = variables.numbers[name], count * width
        if x is not None:
            pairs = graph("Mul", graph("Unsqueeze", columns, [2]), graph("Unsqueeze", x, [1]))
            columns = graph("Reshape", pairs, [-1, count])
        x = columns
    return x


def _looked_up(
    graph: Graph, schema: Schema, variables: Variables, product: Product, coef: Floats
) -> str:
    """Rows × columns × scores: the coefficients of the product's numbers at each row's levels."""
    table, cells = schema.by_variable(product, coef), []
    categories: list[int] = []  # their axes
    numbers: list[int] = []
    for axis, name in enumerate(product.variables, 1):
        if name in schema.categories:
            stride = math.prod(table.shape[before] for before in categories)
            cells.append(graph("Mul", variables.codes[name], stride))
            table = schema.categories[name].by_code(table, axis)
        (categories if name in schema.categories else numbers).append(axis)
    n_cells = math.prod(table.shape[axis] for axis in categories)
    table = table.transpose(*categories, *numbers, 0).reshape((n_cells, -1, len(coef)), order="F")
    return graph("Gather", table, reduce(partial(graph, "Add"), cells))


def _chosen(graph: Graph, model: Classifier, logits: str) -> str:
    """Rows × 1: the predicted class's place."""
    cutoff, event = model.decision.cutoff, model.schema.positive
    if cutoff is None or event is None:
        return graph("ArgMax", logits, axis=1)
    rivals = np.delete(np.arange(len(model.schema.classes)), event)
    others = graph("Gather", logits, rivals, axis=1)
    top = graph("ReduceMax", others, [1])
    rest = graph("Log", graph("ReduceSum", graph("Exp", graph("Sub", others, top)), [1]))
    log_odds = graph("Sub", graph("Sub", graph("Gather", logits, [event], axis=1), top), rest)
    rival = graph("Gather", rivals, graph("ArgMax", others, axis=1))
    return graph("Where", graph("GreaterOrEqual", log_odds, cutoff), event, rival)
