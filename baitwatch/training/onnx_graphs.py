"""Writes ONNX graphs node by node, for the models that are too simple to need an exporter."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

OPSET = 18
# Newer ONNX libraries write a version that older runtimes refuse.
IR_VERSION = 9
RUNTIME_DOMAIN = "com.microsoft"


class GraphBuilder:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._names = (f"v{number}" for number in count())

    def input(self, name: str, dtype: DTypeLike, shape: Sequence[int | str]) -> str:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def op(self, kind: str, *operands: Any, **attributes: Any) -> str:
        """Add a node and return its result's name. An operand is such a name, or an array."""
        names = [value if isinstance(value, str) else self._constant(value) for value in operands]
        self._nodes.append(helper.make_node(kind, names, [next(self._names)], **attributes))
        return str(self._nodes[-1].output[0])

    def split(self, value: str, parts: int) -> list[str]:
        names = [next(self._names) for _ in range(parts)]
        self._nodes.append(helper.make_node("Split", [value], names, axis=-1, num_outputs=parts))
        return names

    def choose(self, condition: str, then: Callable[[], str], otherwise: str) -> str:
        """The nodes that `then` adds are run only when the condition holds."""
        branches = {
            "then_branch": self._subgraph(lambda: [then()], None),
            "else_branch": self._subgraph(lambda: [otherwise], None),
        }
        return self.op("If", condition, **branches)

    def repeat(self, times: str, body: Callable[[str], Sequence[str]]) -> list[str]:
        """`body` makes matrices from the number of a turn. Each is stacked over the turns."""
        turn, going = next(self._names), next(self._names)
        steps = self._subgraph(lambda: body(turn), [None, None])
        stacks = [next(self._names) for _ in steps.output]
        steps.input.append(helper.make_tensor_value_info(turn, onnx.TensorProto.INT64, []))
        steps.input.append(helper.make_tensor_value_info(going, onnx.TensorProto.BOOL, []))
        steps.output.insert(0, steps.input[-1])
        self._nodes.append(helper.make_node("Loop", [times, ""], stacks, body=steps))
        return stacks

    def _subgraph(
        self, build: Callable[[], Sequence[str]], shape: list[None] | None
    ) -> onnx.GraphProto:
        # Constants stay in the outer graph: ONNX Runtime keeps a second copy of a subgraph's own.
        # It prepares weights for fast products only one level down, so subgraphs must not nest.
        outer, self._nodes = self._nodes, []
        names = [self.op("Identity", value) for value in build()]
        results = [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, shape) for n in names]
        subgraph = helper.make_graph(self._nodes, names[0], [], results)
        self._nodes = outer
        return subgraph

    def to_float(self, value: str) -> str:
        return self.op("Cast", value, to=onnx.TensorProto.FLOAT)

    def to_integer(self, value: str) -> str:
        return self.op("Cast", value, to=onnx.TensorProto.INT64)

    def encode(self, **outputs: str) -> bytes:
        nodes = [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()]
        results = [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, None) for n in outputs]
        graph = helper.make_graph(
            self._nodes + nodes, "model", self._inputs, results, self._constants
        )
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(RUNTIME_DOMAIN, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
        return bytes(model.SerializeToString())

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self._constants.append(numpy_helper.from_array(array, next(self._names)))
        return str(self._constants[-1].name)
