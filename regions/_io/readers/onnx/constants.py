"""Operators whose inputs are all constant, evaluated in the model's own number types."""

import math
from dataclasses import replace

import numpy as np
import onnx
from onnx import helper, numpy_helper

from regions._base import InputError
from regions._io.readers.formats import first_line
from regions._io.readers.limits import check_entries
from regions._io.readers.onnx import operators, shapes
from regions._io.readers.onnx.node import Node, widened

_RANDOM = ("Random", "Bernoulli", "Multinomial")
_NO_LARGER_THAN_INPUT = ("NonZero", "Unique", "Compress")  # but for a factor of its rank
_SETTING_SIZE = 1024  # entries: an input that decides a shape is smaller than this
_QUANTIZING_OPSET = 21  # the evaluator lacks early versions, whose meaning this one keeps


def evaluate(node: Node) -> list[np.ndarray]:
    kind = node.proto.op_type
    if kind.startswith(_RANDOM):
        raise InputError("it draws random numbers")
    own = (operators.OPERATORS | operators.ON_CONSTANTS).get(kind)
    if kind in shapes.OPERATORS:
        result = shapes.OPERATORS[kind](node)
    elif own:
        result = own(replace(node, inputs=list(map(widened, node.inputs))))
    elif kind in ("Softmax", "LogSoftmax", "Hardmax") and node.opset < 13:
        # The evaluator does not know that these took their axis and all after it as one.
        matrix = node.x.reshape(math.prod(node.x.shape[: node.attribute("axis", 1)]), -1)
        plain = replace(node, proto=helper.make_node(kind, ["x"], ["y"]), inputs=[matrix], opset=13)
        result = _by_reference(plain)[0].reshape(node.x.shape)
    else:
        result = _by_reference(node)
    results = [np.asarray(value) for value in (result if isinstance(result, list) else [result])]
    if not own or results[0].dtype == bool:
        return results
    return [value.astype(np.float32 if kind == "Scaler" else node.x.dtype) for value in results]


def _by_reference(node: Node) -> list[np.ndarray]:
    from onnx.reference import ReferenceEvaluator  # slow to import

    proto = node.proto
    if any(attribute.HasField("g") for attribute in proto.attribute):
        raise InputError("branches and loops are not supported")
    feed = {name: value for name, value in zip(proto.input, node.inputs, strict=True) if name}
    opset = max(node.opset, _QUANTIZING_OPSET) if proto.op_type.endswith("uantizeLinear") else node.opset
    opsets = {"": opset, "ai.onnx.ml": onnx.defs.onnx_ml_opset_version()}
    try:
        _check_size(proto, feed, opsets)
        return list(ReferenceEvaluator(proto, opsets=opsets).run(None, feed))  # type: ignore[arg-type]
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"it cannot be evaluated on its constants: {first_line(error)}") from None


def _check_size(proto: onnx.NodeProto, feed: dict[str, np.ndarray], opsets: dict[str, int]) -> None:
    types = {
        name: helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
        for name, value in feed.items()
    }
    inputs = [helper.make_value_info(name, kind) for name, kind in types.items()]
    small = [
        numpy_helper.from_array(value, name) for name, value in feed.items() if value.size < _SETTING_SIZE
    ]
    model = helper.make_model(
        helper.make_graph([proto], "node", inputs, [], small),
        opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
    )
    inferred = {
        info.name: info.type.tensor_type for info in onnx.shape_inference.infer_shapes(model).graph.value_info
    }
    for name in filter(None, proto.output):
        made = inferred.get(name, onnx.TypeProto.Tensor())
        if made.HasField("shape") and all(axis.HasField("dim_value") for axis in made.shape.dim):
            check_entries(math.prod(axis.dim_value for axis in made.shape.dim))
        elif proto.op_type not in _NO_LARGER_THAN_INPUT:
            raise InputError("it cannot be evaluated, because the shape of its result is unknown")
