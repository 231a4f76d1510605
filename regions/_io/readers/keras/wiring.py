"""How a Keras model's layers are connected, in the configurations of Keras 2 and 3."""

from dataclasses import dataclass
from typing import Any

from regions._base import InputError
from regions._io.readers.keras.calls import Call, Port, is_keras_3_call, leaves, read_call, with_ports
from regions._io.readers.keras.stores import MODELS, Store, layers_of


@dataclass(frozen=True)
class LayerEntry:
    """A layer or an operation, and its arguments for each time that it is called."""

    description: dict[str, Any]
    store: Store
    calls: list[Call]

    @property
    def kind(self) -> str:
        return self.description["class_name"]

    @property
    def config(self) -> dict[str, Any]:
        return self.description["config"]

    @property
    def is_built_in(self) -> bool:
        return str(self.description.get("module", "keras")).partition(".")[0] in ("keras", "tf_keras")

    @property
    def is_from_keras_3(self) -> bool:
        return any(map(is_keras_3_call, self.description["inbound_nodes"]))

    @property
    def is_operation(self) -> bool:
        """Some of ``keras.ops`` share a class name with a layer, and an .h5 file names no modules."""
        return self.is_from_keras_3 and "trainable" not in self.config

    @property
    def input_shape(self) -> list[Any] | None:
        return _recorded_shape(self.description)


class LayerGraph:
    """``inputs`` and ``outputs`` are ports, nested as the model takes and gives its tensors."""

    def __init__(self, model: dict[str, Any], store: Store) -> None:
        if model["class_name"] not in MODELS:
            raise InputError(
                f"{model['class_name']} is not a Sequential or Functional model, so its layers do not show "
                "what it computes: export it with model.export(path, format='onnx')"
            )
        layers = self._chain(model) if model["class_name"] == "Sequential" else layers_of(model)
        self.entries = {
            layer.get("name") or layer["config"]["name"]: LayerEntry(
                layer, own, list(map(read_call, layer["inbound_nodes"]))
            )
            for layer, own in zip(layers, store.children(layers), strict=True)
        }
        if model["class_name"] != "Sequential":
            self.inputs = with_ports(model["config"]["input_layers"])
            self.outputs = with_ports(model["config"]["output_layers"], self._output)

    def _chain(self, model: dict[str, Any]) -> list[dict[str, Any]]:
        layers = layers_of(model)
        if layers[0]["class_name"] != "InputLayer":
            config = {"name": "/input", "batch_shape": _recorded_shape(model)}
            layers = [{"class_name": "InputLayer", "config": config}, *layers]
        self.inputs = self.outputs = Port(layers[0]["config"]["name"])
        wired: dict[str, dict[str, Any]] = {self.inputs.layer: layers[0] | {"inbound_nodes": []}}
        for layer in layers[1:]:
            name = layer["config"]["name"]
            calls = wired.setdefault(name, layer | {"inbound_nodes": []})["inbound_nodes"]
            calls.append([self.outputs.layer, self.outputs.call, 0])
            self.outputs = Port(name, len(calls) - 1)
        return list(wired.values())

    def _output(self, layer: str, call: int, output: int) -> Port:
        """Keras 3 numbers a nested model's calls from 1 among the outputs, and from 0 elsewhere."""
        entry = self.entries[layer]
        return Port(layer, call - (entry.kind == "Functional" and entry.is_from_keras_3), output)

    def call(self, port: Port) -> Call:
        return self.entries[port.layer].calls[port.call - self.first_call(port.layer)]

    def first_call(self, name: str) -> int:
        """Keras 2 numbers the calls of most nested models from 1."""
        if self.entries[name].kind not in MODELS:
            return 0
        used = leaves([self.outputs, [entry.calls for entry in self.entries.values()]])
        return min(x.call for x in used if isinstance(x, Port) and x.layer == name)


def bind(ports: Any, given: Any) -> dict[Port, Any]:
    """Pair a nested model's inputs with its argument: by key or by name from a dict, and else in order."""
    if isinstance(given, dict):
        named = ports if isinstance(ports, dict) else {port.layer: port for port in leaves(ports)}
        return {port: x for key in named for port, x in bind(named[key], given[key]).items()}
    if isinstance(ports, list) and isinstance(given, list) and len(ports) == len(given):
        return {port: x for pair in zip(ports, given, strict=True) for port, x in bind(*pair).items()}
    return dict(zip(leaves(ports, sorted), leaves(given, sorted), strict=True))


def _recorded_shape(layer: dict[str, Any]) -> list[Any] | None:
    """The shape of a layer's or a model's input with the batch axis, in any of the places that may hold it."""
    config = layer["config"] if isinstance(layer["config"], dict) else {}
    for key in ("batch_shape", "batch_input_shape", "build_input_shape"):
        if config.get(key):
            return config[key]
    inner = _recorded_shape(layers_of(layer)[0]) if layer["class_name"] in MODELS else None
    return (layer.get("build_config") or {}).get("input_shape") or inner
