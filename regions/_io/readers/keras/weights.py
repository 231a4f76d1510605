"""What ``save_weights`` writes: arrays, and the names or classes of the layers but not their settings."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

from regions._base import InputError
from regions._io.readers import hdf5, weights
from regions._io.readers.keras.stores import LAYER_FOLDERS, in_keras_order, model_arrays
from regions._io.readers.options import Options, flag
from regions._io.readers.weights.parts import Part
from regions._model import Network

_ROLES = {
    ("dense", 1): ["kernel"],
    ("dense", 2): ["kernel", "bias"],
    ("batch_normalization", 4): ["gamma", "beta", "moving_mean", "moving_variance"],
    ("p_re_lu", 1): ["weight"],
}
_INERT = ("input", "input_layer", "dropout", "flatten", "gaussian_noise", "gaussian_dropout", "softmax")
_ACTIVATIONS = ("activation", "re_lu", "leaky_re_lu")
_SAVE = "save the model with model.save"
_SPELL = f"{_SAVE}, or list its layers and activations with {flag('layer_order')}"


def read_by_class(file: Any, options: Options) -> Network:
    """A .weights.h5 file numbers the layers of each class, and keeps no order between classes."""
    arrays = model_arrays(file)
    folder = next(name for name in LAYER_FOLDERS if name in file)
    if outside := [name for name in arrays if not name.startswith(f"{folder}/")]:
        raise InputError(f"{outside[0]} belongs to a subclassed model, whose code is not in the file")
    named: dict[str, Any] = {}
    weightless = []
    for layer in file[folder]:
        count = sum(name.startswith(f"{folder}/{layer}/") for name in arrays)
        roles = _ROLES.get((_kind(layer), count), [])
        own = {f"{layer}.{role}": arrays[f"{folder}/{layer}/vars/{at}"] for at, role in enumerate(roles)}
        if count != len(own) or any(array.dtype.kind in "iu" for array in own.values()):
            raise InputError(f"the weights alone do not say what {layer} computes: {_SAVE}")
        named |= own
        weightless += [] if count else [layer]
    _check_plain(weightless, options)
    counts = Counter(map(_kind, file[folder]))
    bare = counts["dense"] - 1 - counts["p_re_lu"]  # the hidden layers that need an activation
    separate = sum(counts[kind] for kind in _ACTIVATIONS)
    if separate - bool(counts["activation"]) > max(bare, 0) and not options.layer_order:
        raise InputError(f"it has {separate} activation layers, so not all are between layers: {_SPELL}")

    def gap(one: Part, other: Part) -> bool | None:
        """Without layers of their own, activations are inside the Dense layers, and so before any batch norm."""
        if other.kind == "batch norm" and 0 < separate < bare:
            raise InputError(f"it does not say on which side of {other.name} the activation is: {_SPELL}")
        return None if separate else one.is_linear

    ending = {"final_activation": "softmax"} if counts["softmax"] else {}
    return weights.convert(dict(sorted((named | ending).items())), _in_out(options), gap=gap)


def read_by_name(file: Any, options: Options) -> Network:
    """An .h5 file of weights lists the layers in the order in which they run."""
    layers = list(map(hdf5.text, file.attrs["layer_names"]))
    named: dict[str, Any] = {}
    for name, array in in_keras_order(file).items():
        layer, role = name.partition("/")[0], name.rpartition("/")[2].partition(":")[0]
        if named.setdefault(f"{layer}.{'weight' if role == 'alpha' else role}", array) is not array:
            raise InputError(f"{layer} is a nested model, whose layers are not listed: {_SAVE}")
    weighted = [at for at, layer in enumerate(layers) if len(file[layer])]
    _check_plain([layer for layer in layers if not len(file[layer])], options)
    kinds = [_kind(layer) for layer in layers]
    before, after = kinds[: min(weighted, default=0)], kinds[max(weighted, default=0) + 1 :]
    endings = {"re_lu": "relu", "leaky_re_lu": options.activation, "softmax": "softmax"}
    if (
        sum(kind in endings for kind in after) > 1
        or {*before} & {*_ACTIVATIONS}
        or "softmax" in kinds[: -len(after) or None]
    ) and not options.layer_order:
        raise InputError(f"it has an activation in an unusual place: {_SPELL}")
    if (ending := [endings[kind] for kind in after if kind in endings]) and not options.layer_order:
        named["final_activation"] = ending[0]

    def gap(one: Part, other: Part) -> bool:
        """An activation layer lies between them, or none follows and it is inside the Dense layer."""
        start, end = layers.index(one.name), layers.index(other.name)
        dense = (at for at in weighted if at > start and f"{layers[at]}.kernel" in named)
        follows = {*kinds[start : next(dense, None)]} & {*_ACTIVATIONS}
        return bool({*kinds[start + 1 : end]} & {*_ACTIVATIONS}) or (one.is_linear and not follows)

    return weights.convert(named, _in_out(options), gap=gap, ordered=True)


def _kind(layer: str) -> str:
    return re.sub(r"_\d+$", "", layer)


def _in_out(options: Options) -> Options:
    return replace(options, layout=options.layout or "in_out")


def _check_plain(weightless: list[str], options: Options) -> None:
    """Layers without weights leave their names, which can show that this is no plain ReLU chain."""
    allowed = {*_INERT, *_ACTIVATIONS} - (set() if options.activation else {"leaky_re_lu"})
    for layer in weightless:
        if _kind(layer) not in allowed and not layer.endswith("_input") and not options.layer_order:
            raise InputError(
                f"the weights alone do not say what {layer} does: {_SAVE}, or give "
                f"{flag('activation')} or {flag('layer_order')}"
            )
