"""ONNX operators that are read only in some uses: as a head, in a continuous choice, or with one setting."""

from collections.abc import Callable

import numpy as np

from regions._base import InputError
from regions._io.readers.lowering import choices, gates, heads, moves
from regions._io.readers.lowering.tensor import Value
from regions._io.readers.onnx.node import Node
from regions._io.readers.options import unsupported


def _softmax(function: str) -> Callable[[Node], Value]:
    def apply(node: Node) -> Value:
        if node.opset >= 13:
            return heads.squash(node.x, function, node.attribute("axis", -1))
        axis = node.attribute("axis", 1)  # this one and all after it count as one
        return heads.squash(node.x, function, range(node.x.ndim)[axis:] or [-1])

    return apply


def _power(node: Node) -> Value:
    if np.any(np.array(node.setting("exponent", 1)) != 1):
        raise InputError(unsupported())
    return moves.expand(node.x, node.inputs[1].shape)


def _top(node: Node) -> Value:
    if not node.attribute("sorted", 1):
        raise InputError("the order of its result is not defined")
    count = int(np.ravel(node.setting("k", 1))[0])
    return gates.ranked(node.x, node.attribute("axis", -1), bool(node.attribute("largest", 1)), count)


def _gather_elements(node: Node) -> Value:
    indices = np.array(node.setting("indices", 1), np.int64)
    key: list[np.ndarray] = list(np.indices(indices.shape, sparse=True))
    key[node.attribute("axis", 0)] = indices
    return node.x[tuple(key)]


OPERATORS: dict[str, Callable[[Node], Value]] = {
    "Exp": lambda node: heads.exponential(node.x),
    "GatherElements": _gather_elements,
    "Greater": lambda node: choices.exceeds(*node.inputs),
    "GreaterOrEqual": lambda node: choices.negated(choices.exceeds(*node.inputs[::-1])),
    "Less": lambda node: choices.exceeds(*node.inputs[::-1]),
    "LessOrEqual": lambda node: choices.negated(choices.exceeds(*node.inputs)),
    "Log": lambda node: heads.logarithm(node.x),
    "LogSoftmax": _softmax("log-softmax"),
    "Not": lambda node: choices.negated(node.x),
    "Pow": _power,
    "Sigmoid": lambda node: heads.squash(node.x, "sigmoid"),
    "Softmax": _softmax("softmax"),
    "Tanh": lambda node: heads.squash(node.x, "tanh"),
    "TopK": _top,
    "ZipMap": lambda node: node.x,
}
