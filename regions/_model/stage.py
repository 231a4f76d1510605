"""The one form that every model is lowered to: ordered stages of gates."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from regions._base.arrays import Bits, Floats, Ints

Matrix: TypeAlias = Any  # a float64 ndarray or scipy.sparse.csr_array, of shape (out, in)


@dataclass(frozen=True, eq=False)
class Stage:
    """``z = bias + sum(matrix @ values[source])``, then one gate for each entry of ``z``.

    ``values[0]`` is the network's input and ``values[k]`` the output of the k-th stage. A gate gives ``z``
    when it is on and ``slope * z`` when it is off. There are three kinds of stage:

    - Affine (``slopes is None``): no gates. Consecutive affine maps stay apart, because multiplying them
      out in floats would change the function.
    - Rectifying: a gate is on when ``z > 0``.
    - Pooling (``pools`` given, slopes zero): ``z[pools[g]:pools[g + 1]]`` are the candidates of pool ``g``,
      and only the largest is on, the first of them on a tie. A later stage sums each pool.
    """

    sources: tuple[tuple[int, Matrix], ...]
    bias: Floats
    slopes: Floats | None = None
    pools: Ints | None = None
    name: str = ""

    @property
    def width(self) -> int:
        return len(self.bias)

    @property
    def gated(self) -> bool:
        return self.slopes is not None

    def preactivation(self, values: list[Floats]) -> Floats:
        """``z`` for a batch: each entry of ``values`` has one row for each input."""
        z = np.tile(self.bias, (len(values[0]), 1))
        for source, matrix in self.sources:
            z += values[source] @ matrix.T
        return z

    def states(self, z: Floats) -> Bits:
        """Which gates are on, for each row of ``z``."""
        if self.pools is None:
            return (z > 0).view(np.uint8)
        starts, sizes = self.pools[:-1], np.diff(self.pools)
        leading = z == np.repeat(np.maximum.reduceat(z, starts, axis=1), sizes, axis=1)
        index = np.arange(self.width)
        winners = np.minimum.reduceat(np.where(leading, index, self.width), starts, axis=1)
        return (index == np.repeat(winners, sizes, axis=1)).view(np.uint8)

    def gains(self, states: Bits) -> Floats:
        """What each gate multiplies its ``z`` by."""
        assert self.slopes is not None
        return np.where(states, 1.0, self.slopes)

    def rivals(self, states: Bits) -> Ints:
        """For each candidate of a pooling stage, the winner of its pool."""
        assert self.pools is not None
        return np.repeat(np.flatnonzero(states), np.diff(self.pools))
