"""safetensors files."""

from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

from regions._base import InputError
from regions._io.readers import weights
from regions._io.readers.formats import parsing, require
from regions._io.readers.options import Options
from regions._io.readers.weights.entries import is_wanted
from regions._model import Network

_TYPES: dict[str, Any] = {
    "F64": "<f8",
    "F32": "<f4",
    "F16": "<f2",
    "I64": "<i8",
    "I32": "<i4",
    "BOOL": "?",
    "BF16": ml_dtypes.bfloat16,
}


def read(path: Path, options: Options) -> Network:
    library = require("safetensors", "safetensors")
    with parsing("a safetensors file"):
        tensors = dict(library.deserialize(path.read_bytes()))
        with library.safe_open(path, "numpy") as opened:
            metadata = opened.metadata() or {}
    contents: dict[str, Any] = {
        name: _array(name, tensor) if is_wanted(name, options.key_prefix) else 0
        for name, tensor in tensors.items()
    }
    contents["metadata"] = metadata
    return weights.convert(dict(sorted(contents.items())), options)  # the stored order means nothing


def _array(name: str, tensor: dict[str, Any]) -> np.ndarray:
    if tensor["dtype"] not in _TYPES:
        raise InputError(f"{name} has the type {tensor['dtype']}: save the model before it is quantized")
    array = np.frombuffer(tensor["data"], _TYPES[tensor["dtype"]]).reshape(tensor["shape"])
    return array.astype(np.float32) if tensor["dtype"] == "BF16" else array
