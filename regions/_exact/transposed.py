"""The backward pass of a network under one pattern, as a network of its own, which any forward pass can run."""

from collections.abc import Sequence

import numpy as np

from regions._base import Bits
from regions._model import LinearMap, Stage


def transposed_stages(
    stages: Sequence[Stage], held: Sequence[Bits | None], dim: int
) -> tuple[list[Stage], list[Bits | None]]:
    """Stages that take a weight for each output to the slopes of that sum, and the states to hold them at.

    Their value k is the gradient in the ``z`` of the k-th stage from the end, and the last is that in the inputs.
    """
    readers: list[list[tuple[int, LinearMap]]] = [[] for _ in stages]
    for index, stage in enumerate(stages):
        for source, linear in stage.sources:
            readers[source].append((len(stages) - 1 - index, linear.transposed()))

    backwards = [
        Stage(tuple(readers[value]), np.zeros(stages[value - 1].width), stages[value - 1].slopes)
        for value in range(len(stages) - 1, 0, -1)
    ]
    backwards.append(Stage(tuple(readers[0]), np.zeros(dim)))
    return backwards, [*held[-2::-1], None]
