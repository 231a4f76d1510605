"""The arguments with which layers are called, as Keras 2 and 3 write them in JSON."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


@dataclass(frozen=True)
class Port:
    """One output of one call of a layer."""

    layer: str
    call: int = 0
    output: int = 0


class Call(NamedTuple):
    """Ports and constants, in lists and dicts."""

    args: list[Any]
    kwargs: dict[str, Any]


def is_keras_3_call(node: Any) -> bool:
    return isinstance(node, dict) and set(node) == {"args", "kwargs"}


def read_call(node: Any) -> Call:
    """Keras 2 stores the first argument, and repeats all the others by name beside each tensor in it."""
    if is_keras_3_call(node):
        return Call(decoded(node["args"]), decoded(node["kwargs"]))
    keywords: dict[str, Any] = {}

    def port(layer: str, call: int, output: Any, others: Any = None) -> Any:
        keywords.update(decoded(with_ports(others or {})))
        return np.array(decoded(output)) if layer == "_CONSTANT_VALUE" else Port(layer, call, output)

    return Call([with_ports(node, port)], keywords)


def with_ports(node: Any, port: Callable[..., Any] = Port) -> Any:
    """Replace each ``[layer, call, output]``."""
    if isinstance(node, dict):
        return {key: with_ports(item, port) for key, item in node.items()}
    if not isinstance(node, list):
        return node
    if len(node) in (3, 4) and isinstance(node[0], str):
        return port(*node)
    return [with_ports(item, port) for item in node]


def decoded(node: Any) -> Any:
    """Replace the dicts that stand for tensors, arrays, tuples and slices."""
    if isinstance(node, list):
        return [decoded(item) for item in node]
    if not isinstance(node, dict):
        return node
    kind, inner = node.get("class_name") or node.get("type"), node.get("config", node)
    if kind == "__keras_tensor__":
        return Port(*inner["keras_history"])
    if kind in ("__numpy__", "__tensor__", "ndarray"):
        return np.array(inner["value"])
    if kind == "__tuple__":
        return decoded(inner if isinstance(inner, list) else inner.get("value", inner.get("items")))
    if kind == "__ellipsis__":
        return ...
    if kind == "__slice__" or set(node) == {"start", "stop", "step"}:
        return slice(inner["start"], inner["stop"], inner["step"])
    return {key: decoded(item) for key, item in node.items()}


def leaves(node: Any, order: Callable[[dict[str, Any]], Iterable[str]] = list) -> list[Any]:
    """Everything in nested lists and dicts. Keras itself takes a dict's keys in ``sorted`` order."""
    if isinstance(node, dict):
        node = [node[key] for key in order(node)]
    return (
        [leaf for item in node for leaf in leaves(item, order)] if isinstance(node, list | tuple) else [node]
    )


def filled(node: Any, values: dict[Port, Any]) -> Any:
    """Replace each port by its value."""
    if isinstance(node, dict):
        return {key: filled(item, values) for key, item in node.items()}
    if isinstance(node, list):
        return [filled(item, values) for item in node]
    return values[node] if isinstance(node, Port) else node
