"""Builds an ONNX graph one operator at a time."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from logitry import __version__
from logitry.errors import InputError

# The oldest that have every operator used here, so that older runtimes serve too.
_OPSETS = {"": 20, "ai.onnx.ml": 4}
_IR_VERSION = 9


class Graph:
    """A value is its name. Anything else given as an operand becomes a constant."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []

    def input(self, name: str, dtype: type, *shape: int) -> str:
        self._inputs.append(self._declared(name, dtype, shape))
        return name

    def output(self, name: str, value: str, dtype: type, *shape: int) -> None:
        self._outputs.append(self._declared(name, dtype, shape))
        self._nodes.append(helper.make_node("Identity", [value], [name]))

    def _declared(self, name: str, dtype: type, shape: tuple[int, ...]) -> Any:
        if not name or name.startswith("logitry/") or any(name == i.name for i in self._inputs):
            raise InputError(
                f"A column named {name!r} cannot be an input of the ONNX graph, which needs that "
                "name itself. Rename it, and fit again."
            )
        return helper.make_tensor_value_info(name, element_type(dtype), ["rows", *shape])

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in operands]
        result = f"logitry/{operator}{len(self._nodes)}"
        domain = "ai.onnx.ml" if operator == "LabelEncoder" else ""
        self._nodes.append(helper.make_node(operator, names, [result], domain=domain, **attributes))
        return result

    def _constant(self, value: Any) -> str:
        name = f"logitry/constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def cast(self, value: str, dtype: type) -> str:
        return self("Cast", value, to=element_type(dtype))

    def encode(self, value: str, codes: Mapping[Any, int], otherwise: int) -> str:
        """Look up text or numbers."""
        keys: dict[str, Any] = {"keys_strings": list(codes)}
        if not isinstance(next(iter(codes)), str):
            keys = {"keys_tensor": numpy_helper.from_array(np.array(list(codes)))}
        results = numpy_helper.from_array(np.array(list(codes.values()), np.int64))
        default = numpy_helper.from_array(np.array([otherwise], np.int64))
        return self("LabelEncoder", value, values_tensor=results, default_tensor=default, **keys)

    def serialised(self, name: str, metadata: dict[str, str]) -> bytes:
        graph = helper.make_graph(self._nodes, name, self._inputs, self._outputs, self._constants)
        model = helper.make_model(
            graph,
            opset_imports=[helper.make_opsetid(*each) for each in _OPSETS.items()],
            ir_version=_IR_VERSION,
            producer_name="logitry",
            producer_version=__version__,
        )
        helper.set_model_props(model, metadata)
        return bytes(model.SerializeToString())


def element_type(dtype: type) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
