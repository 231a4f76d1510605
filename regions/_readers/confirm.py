"""Checking a reading against outputs that the user got from the original model."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from regions._arrays import Floats, real_array
from regions._errors import InputError
from regions._network import Network
from regions._readers import json, npz
from regions._readers.formats import first_bytes
from regions._readers.options import flag

_TOLERANCE = 1e-4  # times 1 + |output|: room for a model that was run in float32


def confirmed(network: Network, samples: Any) -> Network:
    inputs, outputs = _pair(samples)
    logits, outputs = np.atleast_2d(network(inputs)), real_array(outputs, "the sample outputs")
    if outputs.size != logits.size or not outputs.size:
        raise InputError(f"the samples hold {outputs.size} outputs, but this reading gives {logits.size}")
    outputs = outputs.reshape(logits.shape)
    for ending, values in _endings(logits).items():
        if (abs(values - outputs) <= _TOLERANCE * (1 + abs(outputs))).all():
            return network._noted(f"This reading reproduces all {len(outputs)} samples{ending}.")
    raise InputError(
        f"the model as read misses the sample outputs by up to {abs(logits - outputs).max():.3g}. "
        + " ".join(network.notes)
    )


def _endings(logits: Floats) -> dict[str, Floats]:
    """The samples may include a final function that the network leaves off."""
    endings = {"": logits, ", after a sigmoid": np.exp(-np.logaddexp(0, -logits))}
    if logits.shape[1] > 1:  # the softmax of one output is always 1, which would confirm anything
        logs = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
        endings |= {", after a softmax": np.exp(logs), ", after a log-softmax": logs}
    return endings


def _pair(samples: Any) -> tuple[Any, Any]:
    if isinstance(samples, str | os.PathLike):
        path = Path(samples)
        try:
            samples = (
                npz.contents(path, False) if first_bytes(path).startswith(b"PK") else json.contents(path)
            )
        except (InputError, OSError) as error:
            raise InputError(f"cannot read the samples in {path}: {error}") from None
    if isinstance(samples, dict) and {"inputs", "outputs"} <= set(samples):
        return samples["inputs"], samples["outputs"]
    if isinstance(samples, tuple | list) and len(samples) == 2:
        return samples[0], samples[1]
    raise InputError(f"{flag('confirm')} needs a pair of arrays, or a file with 'inputs' and 'outputs'")
