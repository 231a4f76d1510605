"""Exact rows for a problem: its stages' own, or else the network's behind a fold whose weights are rounded."""

from typing import TypeAlias

import numpy as np

from regions import _planner as planner
from regions._base import Bits, Floats, Ints, ragged_offsets
from regions._exact.numbers import Integers, Rational
from regions._exact.rows import ExactRows, ExactStages
from regions._model import Problem


class UnfoldedStages:
    """Like ``ExactStages`` for a fold's stages and its polytope, with the numbers of the network itself."""

    def __init__(self, problem: Problem) -> None:
        assert problem.fold is not None
        self.fold, self._stages = problem.fold, (*problem.stages, problem.polytope)
        self.is_large = planner.is_large(problem) or problem.is_tile
        self._network = ExactStages((*problem.exact_stages, problem.polytope))
        self._offsets = ragged_offsets(np.array([stage.width * stage.gated for stage in self._stages]))

    def rows(self, root: Floats | Integers) -> "UnfoldedRows":
        return UnfoldedRows(self, self._network.rows(root))

    def place(self, stage: int, units: Ints | None) -> tuple[int, Ints | None]:
        """The network's stage and units. The stages with no gates end both lists alike."""
        stage %= len(self._stages)
        if not self._stages[stage].gated:
            return stage - len(self._stages), units
        gates = self.fold.gates[self._offsets[stage] : self._offsets[stage + 1]]
        index = int(np.searchsorted(self._network.gate_offsets, gates[0], side="right")) - 1
        return index, (gates if units is None else gates[units]) - self._network.gate_offsets[index]


class UnfoldedRows:
    """Like ``ExactRows``."""

    def __init__(self, weights: UnfoldedStages, rows: ExactRows) -> None:
        self._weights, self._rows = weights, rows
        self.denominator = rows.denominator

    def select(self, pattern: Bits) -> None:
        self._rows.select(self._weights.fold.patterns(pattern))

    def integers(self, stage: int, units: Ints | None = None) -> Integers:
        return self._rows.integers(*self._weights.place(stage, units))

    def rationals(self, stage: int, units: Ints | None = None) -> list[list[Rational]]:
        return self._rows.rationals(*self._weights.place(stage, units))

    def exponent(self, stage: int) -> int:
        return self._rows.exponent(self._weights.place(stage, None)[0])

    def needs_whole_layers(self, gate: int) -> bool:
        """Whether the gate's row needs so much of a large network that a pass in fixed point is far quicker."""
        return self._weights.is_large and self._rows.needs_whole_layers(self._weights.fold.gates[gate])

    def gate_row(self, gate: int) -> tuple[Integers, int]:
        return self._rows.gate_row(self._weights.fold.gates[gate])


ExactWeights: TypeAlias = ExactStages | UnfoldedStages
ExactForms: TypeAlias = ExactRows | UnfoldedRows


def exact_weights(problem: Problem) -> ExactWeights:
    """Of the problem's stages, and then of its polytope."""
    return (
        UnfoldedStages(problem) if problem.is_disturbed else ExactStages((*problem.stages, problem.polytope))
    )
