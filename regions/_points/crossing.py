"""The pattern on the far side of a facet, found without geometry."""

from fractions import Fraction
from functools import cached_property

import numpy as np

from regions._base import Bits, Ints, checkpoint
from regions._exact.numbers import Integers
from regions._exact.residues import Residues
from regions._exact.unfolded import ExactForms, exact_weights
from regions._model import Problem


class Crossing:
    """A gate that has a sign on a facet keeps it just beyond. Only those that vanish on the facet can change,
    and they are multiples of its wall, so the multiple says how. An object is for one thread.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem

    @cached_property
    def residues(self) -> Residues:
        return Residues.at_random(self._problem, 2)

    @cached_property
    def _rows(self) -> ExactForms:
        return exact_weights(self._problem).rows(self._problem.exact_hull)

    def beyond(self, pattern: Bits, walls: Ints) -> Bits:
        """A pattern for each of these gates, which must be facets of the region."""
        forms = self.residues.walls(pattern[None])
        found = np.tile(pattern, (len(walls), 1))
        for far, wall in zip(found, walls, strict=True):
            checkpoint()
            self._cross(far, wall, self.residues.may_vanish(forms, np.array([0]), np.array([wall]))[0])
        return found

    def _cross(self, pattern: Bits, wall: int, suspects: Bits) -> None:
        problem, near = self._problem, pattern.copy()
        changes = []
        stages = zip(
            problem.stages, problem.stage_states(pattern), problem.stage_states(suspects), strict=True
        )
        for index, (stage, states, unsure) in enumerate(stages):
            if states is not None and unsure is not None:
                units = np.flatnonzero(unsure if stage.pools is None else unsure & (states == 0))
                if len(units):
                    changes.append(
                        (index, states, units, units if stage.pools is None else stage.rivals(states)[units])
                    )
        if len(changes) == 1 and len(changes[0][2]) == 1:
            _, states, units, rivals = changes[0]
            states[np.union1d(units, rivals)] ^= 1
            return
        self._rows.select(near)
        plane, _ = self._rows.gate_row(wall)
        for index, states, units, rivals in changes:
            self._rows.select(pattern)
            rows = self._rows.integers(index, units)
            if problem.stages[index].pools is None:
                vanishes, rates = _rates_beyond(rows, plane)
                states[units[vanishes]] = [rate > 0 for rate in rates]
            else:
                vanishes, rates = _rates_beyond(rows - self._rows.integers(index, rivals), plane)
                _elect(states, units[vanishes], rivals[vanishes], rates)


def _rates_beyond(rows: Integers, plane: Integers) -> tuple[Bits, list[Fraction]]:
    """Which rows are multiples of the plane, and how fast each of those grows on its negative side."""
    lead = np.flatnonzero(plane)[0]
    vanishes = (rows * plane[lead] == rows[:, lead, None] * plane).all(axis=1)
    return vanishes, [Fraction(-entry, plane[lead]) for entry in rows[vanishes, lead]]


def _elect(states: Bits, challengers: Ints, winners: Ints, rates: list[Fraction]) -> None:
    """Each pool goes to the candidate that gains fastest on its old winner, or the first of several."""
    best = {winner: (Fraction(0), -winner) for winner in winners}
    for challenger, winner, rate in zip(challengers, winners, rates, strict=True):
        best[winner] = max(best[winner], (rate, -challenger))
    states[winners] = 0
    states[[-unit for _, unit in best.values()]] = 1
