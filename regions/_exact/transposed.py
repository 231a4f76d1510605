"""The backward pass of a network under one pattern, as a network of its own, which any forward pass can run."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from regions._base import Bits, Floats, Ints
from regions._model import LinearMap, Sparse, Stage


class Transposed(LinearMap):
    """The transpose of a map, which shares its weights."""

    def __init__(self, linear: LinearMap) -> None:
        self._linear = linear
        self.weights = linear.weights
        self.shape = linear.shape[1], linear.shape[0]

    @property
    def size(self) -> int:
        return self._linear.size

    @property
    def terms(self) -> int:
        return min(self.shape[1], self.weights.size)  # no column of a map has a stored weight twice

    def mapped(self, change: Callable[[Floats], Floats]) -> Self:
        return type(self)(self._linear.mapped(change))

    def _apply(self, x: Floats) -> Floats:
        return self._linear.apply_transposed(x)

    def _apply_transposed(self, y: Floats) -> Floats:
        return self._linear.apply(y)

    def matrix(self) -> Any:
        return Sparse(self._linear.matrix().T).matrix()

    def rows(self, units: Ints | None = None) -> tuple[Ints, Ints, Floats]:
        return Sparse(self.matrix()).rows(units)

    def arrays(self) -> dict[str, Any]:
        return Sparse(self.matrix()).arrays()


def transposed_stages(
    stages: Sequence[Stage], held: Sequence[Bits | None], dim: int
) -> tuple[list[Stage], list[Bits | None]]:
    """Stages that take a weight for each output to the slopes of that sum, and the states to hold them at.

    Their value k is the gradient in the ``z`` of the k-th stage from the end, and the last is that in the inputs.
    """
    readers: list[list[tuple[int, LinearMap]]] = [[] for _ in stages]
    for index, stage in enumerate(stages):
        for source, linear in stage.sources:
            readers[source].append((len(stages) - 1 - index, Transposed(linear)))

    backwards = [
        Stage(tuple(readers[value]), np.zeros(stages[value - 1].width), stages[value - 1].slopes)
        for value in range(len(stages) - 1, 0, -1)
    ]
    backwards.append(Stage(tuple(readers[0]), np.zeros(dim)))
    return backwards, [*held[-2::-1], None]
