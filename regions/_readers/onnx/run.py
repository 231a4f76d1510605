"""Running an ONNX graph, on tensors or on numbers."""

from dataclasses import replace

import numpy as np
import onnx

from regions._errors import InputError
from regions._readers.limits import check_entries
from regions._readers.lowering.graph import Graph
from regions._readers.lowering.moves import concatenate
from regions._readers.lowering.tensor import Tensor, Value, graph_of
from regions._readers.onnx import operators, shapes
from regions._readers.onnx.ends import Ends
from regions._readers.onnx.node import Node, array_of, describe
from regions._readers.options import unsupported

_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
_OPERATORS = operators.OPERATORS | shapes.OPERATORS


def run(
    model: onnx.ModelProto, ends: Ends, graph: Graph, inputs: dict[str, Value], batch: int = 1
) -> list[Value]:
    """The outputs. If the graph was exported for a ``batch`` of inputs, it is run on just one."""
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    values, held = dict(inputs), 0
    opset = max((given.version for given in model.opset_import if given.domain in _DOMAINS[:2]), default=1)

    def value_of(name: str) -> Value:
        if name not in values and name in stored:
            values[name] = array_of(stored[name])
        if name not in values:
            raise InputError(f"it needs the tensor {name!r}, which does not follow from the input")
        return values[name]

    for proto in ends.nodes:
        with graph.at(describe(proto)):
            node = Node(proto, [value_of(name) if name else None for name in proto.input], opset)
            result = _apply(_for_one_input(node, batch), graph)
            results = result if isinstance(result, list) else [result]
            values.update(zip(proto.output, results, strict=False))
            check_entries(held := held + sum(map(np.size, results)))
    with graph.at("the output"):
        return [value_of(name) for name in ends.outputs]


def flat(values: list[Value], batch: int = 1) -> Value:
    """The values side by side, with one row for each input of the batch."""
    return concatenate([value.reshape((batch, -1)) for value in values], 1)


def _apply(node: Node, graph: Graph) -> Value:
    kind, fixed = node.proto.op_type, graph_of(*node.inputs) is None
    function = _OPERATORS.get(kind) or (operators.ON_CONSTANTS.get(kind) if fixed else None)
    if function is None or node.proto.domain not in _DOMAINS:
        raise InputError(f"{unsupported()} (its input is {next(iter(node.proto.input), None)!r})")
    if node.proto.input and node.x is None:
        raise InputError("its first input is missing")
    result = function(node)
    if fixed and kind not in shapes.OPERATORS and _may_be_rounded(node, result):
        graph.note_rounding()
    if isinstance(result, Tensor) and result is node.x:
        return result.reshape(result.shape)  # outputs share their logits only if those have one name
    return np.asarray(result) if np.isscalar(result) else result


def _may_be_rounded(node: Node, result: Value) -> bool:
    """A fractional result computed from constants, unless one was zero, as a recurrent state is at first."""
    return np.asarray(result[0] if isinstance(result, list) else result).dtype.kind == "f" and all(
        value is None or value.any() for value in node.inputs
    )


def _for_one_input(node: Node, batch: int) -> Node:
    """Exporters write a fixed batch size into the targets of reshapes."""
    if batch > 1 and node.proto.op_type == "Reshape" and isinstance(node.x, Tensor):
        shape = node.setting("shape", 1)
        if shape[0] == batch:
            return replace(node, inputs=[node.x, np.array([1, *shape[1:]])])
    return node
