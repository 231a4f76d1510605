"""The margins of chosen gates and their gradients in fixed point, each at its own point and under its own pattern.

With its gates held, a backward pass is a forward pass through the transposed maps. That takes one pattern, so the
points lie side by side as one wide input.
"""

from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from regions._base import Bits, Floats, Ints
from regions._exact.fixed_pass import fixed_forward
from regions._exact.transposed import transposed_stages
from regions._model import LinearMap, Sparse, Stage


class FixedMargins(NamedTuple):
    """A margin and a row of slopes for each point. Each entry is within its error of the true one."""

    values: Floats
    value_errors: Floats
    slopes: Floats
    slope_errors: Floats


def margin_seeds(stage: Stage, states: Bits | None, units: Ints) -> Floats:
    """For each unit, the factors on the stage's ``z`` that give its margin. ``states`` may have a row for each."""
    rows = np.arange(len(units))
    seeds = np.zeros((len(units), stage.width))
    seeds[rows, units] = 1
    if stage.pools is not None and states is not None:
        states = np.broadcast_to(states, seeds.shape)
        for row, pool in enumerate(np.searchsorted(stage.pools, units, side="right")):
            candidates = slice(stage.pools[pool - 1], stage.pools[pool])
            seeds[row, candidates] -= states[row, candidates]
    return seeds


def fixed_margins(
    stages: Sequence[Stage], points: Floats, held: Sequence[Bits | None], seeds: Floats, more_bits: int
) -> FixedMargins:
    """The sums ``seeds @ z`` of the last stage. ``points``, ``seeds`` and ``held`` have a row for each sum."""
    count, dim = points.shape
    transposed, transposed_held = transposed_stages(stages, held, dim)
    wide_stages = [_for_each(stage, count) for stage in transposed]
    wide_held = [None if states is None else states.ravel() for states in transposed_held]

    # A margin is its gradient times the point, plus its gradient in each stage's ``z`` times that stage's bias.
    terms: list[tuple[int, LinearMap]] = [(len(wide_stages), _row_products(points))]
    for value, stage in enumerate(reversed(stages)):
        if stage.bias.any():
            terms.append((value, _row_products(np.tile(stage.bias, (count, 1)))))
    wide_stages.append(Stage(tuple(terms), np.zeros(count)))
    wide_held.append(None)

    steps = fixed_forward(wide_stages, seeds.ravel(), wide_held, more_bits=more_bits)
    gradients, margins = deque(steps, maxlen=2)
    (values,), (value_errors,) = margins.entries()
    slopes, slope_errors = gradients.entries()
    return FixedMargins(
        values, value_errors, slopes.reshape(points.shape), slope_errors.reshape(points.shape)
    )


def _row_products(matrix: Floats) -> Sparse:
    """The map that multiplies each of some vectors, laid side by side, by its own row of the matrix."""
    offsets = matrix.shape[1] * np.arange(len(matrix) + 1)
    return Sparse((matrix.ravel(), np.arange(matrix.size), offsets), (len(matrix), matrix.size))


def _for_each(stage: Stage, count: int) -> Stage:
    """The stage on so many inputs that lie side by side."""
    sources = tuple((source, _SideBySide(linear, count)) for source, linear in stage.sources)
    slopes = None if stage.slopes is None else np.tile(stage.slopes, count)
    return Stage(sources, np.tile(stage.bias, count), slopes)


class _SideBySide(LinearMap):
    """A map applied to each of ``count`` vectors, with one copy of its weights."""

    def __init__(self, linear: LinearMap, count: int) -> None:
        self._linear = linear
        self._count = count
        self.weights = linear.weights
        self.shape = (count * linear.shape[0], count * linear.shape[1])

    @property
    def terms(self) -> int:
        return self._linear.terms

    def _block(self) -> LinearMap:
        """With the present weights, which ``mapped`` may have changed."""
        return self._linear.mapped(lambda _: self.weights)

    def _apply(self, x: Floats) -> Floats:
        return self._block().apply(x.reshape(-1, self._linear.shape[1]))

    def matrix(self) -> Any:
        from scipy.sparse import block_diag

        return block_diag([self._block().matrix()] * self._count, format="csr")

    def rows(self, units: Ints | None = None) -> Any:
        return Sparse(self.matrix()).rows(units)

    def arrays(self) -> dict[str, Any]:
        return Sparse(self.matrix()).arrays()
