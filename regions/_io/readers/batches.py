"""Telling whether a graph's first axis, exported with a fixed size, is a batch of separate inputs.

It is if the graph gives the same outputs on all rows together as on each row alone.
"""

import numpy as np

from regions._base import Floats, random_for
from regions._io.readers.limits import check_shape
from regions._model import Network

_SCALES = (1.0, 1000.0, 0.001)  # so that a unit that is off for small inputs still shows its effect


def probe_rows(batch: int, dim: int) -> Floats:
    random = random_for("rows of a batch", batch, dim)
    return random.normal(size=check_shape((batch, dim))) * np.resize(_SCALES, (batch, 1))


def real_outputs(network: Network, rows: Floats) -> Floats:
    """What the model gives, or the logits if it gives labels."""
    head = network.final_activation
    return head(network(rows)) if head and head.outputs else network(rows)


def same_outputs(together: Floats, alone: Floats) -> bool:
    if together.size != alone.size:
        return False
    return np.allclose(together.ravel(), alone.ravel(), rtol=1e-9, atol=1e-12 * abs(alone).max())


def batch_note(batch: int) -> str:
    return f"The first axis of the input, of size {batch}, was read as a batch of separate inputs."
