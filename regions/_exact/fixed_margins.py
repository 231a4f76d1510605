"""The margins of chosen gates and their gradients in fixed point, each at its own point and under its own pattern.

With its gates held, a backward pass is a forward pass through the transposed maps. So this builds those stages, with
the points side by side as one wide input, and hands them to ``fixed_forward``.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from regions._base import Bits, Floats, Ints
from regions._exact.fixed_pass import fixed_forward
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
    count = len(points)
    backward_stages: list[Stage] = []
    backward_held: list[Bits | None] = []
    terms_of_margin: list[tuple[int, LinearMap]] = []
    # For each value of the network, the terms of the margins' gradients with respect to it.
    terms: dict[int, list[tuple[int, LinearMap]]] = {len(stages): [(0, Sparse.identity(seeds.size))]}

    for value in range(len(stages), 0, -1):
        if value not in terms:
            continue
        stage = stages[value - 1]
        states = held[value - 1]
        gradient = Stage(tuple(terms.pop(value)), np.zeros(count * stage.width))
        if stage.slopes is None or states is None or value == len(stages):
            backward_stages.append(gradient)
            backward_held.append(None)
        else:
            backward_stages.append(replace(gradient, slopes=np.tile(stage.slopes, count)))
            backward_held.append(states.ravel())

        latest = len(backward_stages)
        for source, linear in stage.sources:
            terms.setdefault(source, []).append((latest, _Transposes(linear, count)))
        if stage.bias.any():
            terms_of_margin.append((latest, _row_products(np.tile(stage.bias, (count, 1)))))

    backward_stages.append(Stage(tuple(terms.get(0, ())), np.zeros(points.size)))
    terms_of_margin.append((len(backward_stages), _row_products(points)))
    backward_stages.append(Stage(tuple(terms_of_margin), np.zeros(count)))
    backward_held += [None, None]

    steps = fixed_forward(backward_stages, seeds.ravel(), backward_held, more_bits=more_bits)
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


class _Transposes(LinearMap):
    """The transpose of a map, applied to each of ``count`` vectors that lie side by side. It is never written out."""

    def __init__(self, linear: LinearMap, count: int) -> None:
        self._linear = linear
        self.weights = linear.weights
        self.shape = (count * linear.shape[1], count * linear.shape[0])

    @property
    def terms(self) -> int:
        return min(self._linear.shape[0], self.weights.size)

    def _apply(self, x: Floats) -> Floats:
        linear = self._linear.mapped(lambda _: self.weights)
        return linear.apply_transposed(x.reshape(-1, linear.shape[0]))

    def matrix(self) -> Any:
        raise TypeError("a transposed map is only for passes")

    def rows(self, units: Ints | None = None) -> Any:
        return self.matrix()

    def arrays(self) -> Any:
        return self.matrix()
