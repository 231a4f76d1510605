"""Margins of a fold that follow from others because their units copy the same values of the network.

A pool behind a rectifier compares the rectifier's own outputs, so its walls coincide with the rectifier's, or meet
them in a corner. No error bound can show that. But each margin says that one value is at least another, and once
copies are traced to their originals in the network's stored weights, such statements can be chained.
"""

from collections import defaultdict
from typing import TypeAlias

import numpy as np

from regions._base import Bits, Ints, ragged_offsets
from regions._check.layout import Layout

# A stage's unit, and whether this is its leak, which is its input times a slope. None is the number zero.
Value: TypeAlias = tuple[int, int, bool] | None


class Copies:
    """For one thread."""

    def __init__(self, layout: Layout) -> None:
        assert layout.problem.fold is not None
        self._fold = layout.problem.fold
        self._stages = layout.problem.unfolded.stages
        self._starts = ragged_offsets(np.array([stage.width * stage.gated for stage in self._stages]))
        self._pattern = self._fold.common.copy()
        self._summands: dict[tuple[int, int], list[tuple[int, int]] | None] = {}

    def hold(self, states: Bits) -> None:
        self._pattern[self._fold.units] = states[self._fold.sources]

    def are_zero(self, margins: Ints) -> list[bool]:
        """Whether each margin compares a value with itself."""
        return [pair is not None and pair[0] == pair[1] for pair in map(self._compared, margins.tolist())]

    def follow_from(self, premises: Ints, goals: Ints) -> list[bool]:
        """Whether each goal is a sum of some of the premises."""
        below = defaultdict(set)
        for greater, lesser in filter(None, map(self._compared, premises.tolist())):
            below[greater].add(lesser)

        def is_reached(greater: Value, lesser: Value) -> bool:
            reached, waiting = {greater}, [greater]
            while waiting:
                fresh = below[waiting.pop()] - reached
                reached |= fresh
                waiting += fresh
            return lesser in reached

        return [pair is not None and is_reached(*pair) for pair in map(self._compared, goals.tolist())]

    def _compared(self, margin: int) -> tuple[Value, Value] | None:
        """The margin is the first less the second. None for a row of the domain."""
        if margin >= len(self._fold.gates):
            return None
        gate = int(self._fold.gates[margin])
        index = int(self._starts.searchsorted(gate, "right")) - 1
        start = int(self._starts[index])
        own = self._input_of(index, gate - start)
        pools = self._stages[index].pools
        if pools is None:
            return (own, None) if self._pattern[gate] else (None, own)
        pool = pools.searchsorted(gate - start, "right")
        first, end = pools[pool - 1], pools[pool]
        winner = int(first + self._pattern[start + first : start + end].argmax())
        return self._input_of(index, winner), own

    def _input_of(self, index: int, unit: int) -> Value:
        summands = self._summands_of(index, unit)
        if summands is None:
            return index, unit, False
        values = [value for place in summands if (value := self._output_of(*place)) is not None]
        if len(values) > 1:
            return index, unit, False
        return values[0] if values else None

    def _output_of(self, index: int, unit: int) -> Value:
        if index < 0:  # an input of the problem
            return index, unit, False
        slopes = self._stages[index].slopes
        if slopes is None or self._pattern[self._starts[index] + unit]:
            return self._input_of(index, unit)
        return (index, unit, True) if slopes[unit] else None

    def _summands_of(self, index: int, unit: int) -> list[tuple[int, int]] | None:
        """The stages and units whose outputs this unit adds up, or None if it does more than add."""
        if (index, unit) not in self._summands:
            stage = self._stages[index]
            places, only_adds = [], stage.bias[unit] == 0
            for source, linear in stage.sources:
                _, columns, weights = linear.rows(np.array([unit]))
                only_adds &= (weights == 1).all()
                places += [(source - 1, column) for column in columns.tolist()]
            self._summands[index, unit] = places if only_adds else None
        return self._summands[index, unit]
