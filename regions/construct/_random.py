"""Seeded random networks."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from regions._base import check_network_size, layer_widths, positive_number, whole_number
from regions._model import Network


def random_network(
    input_dim: int, widths: Sequence[int], output_dim: int = 1, *, bias_scale: float = 1.0, seed: int = 0
) -> Network:
    """Weights from N(0, 2 / fan-in) and biases from N(0, bias_scale^2). A scale of 0 gives no biases."""
    hidden = layer_widths(widths, allow_empty=True)
    sizes = [whole_number(input_dim, "input_dim"), *hidden, whole_number(output_dim, "output_dim")]
    check_network_size(sizes)
    scale = 0.0 if bias_scale == 0 else positive_number(bias_scale, "bias_scale")
    rng = np.random.default_rng(whole_number(seed, "seed", 0))
    weights = [rng.normal(0, np.sqrt(2 / fan_in), (width, fan_in)) for fan_in, width in pairwise(sizes)]
    return Network(weights, [rng.normal(0, scale, width) for width in sizes[1:]])
