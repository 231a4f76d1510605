"""What a partition says about itself, read from its public columns."""

from typing import Any, TypeAlias

import numpy as np

from regions._base import Bits, Ints
from regions._check.forms import domain_stage, hull

Claimed: TypeAlias = Any  # a partition, of which the checker imports nothing


class Evidence:
    """A *wall* is a gate or an inequality of the domain, numbered as the margins are."""

    def __init__(self, part: Claimed) -> None:
        self.part, self.problem = part, part._problem
        self.patterns, self.points = part.patterns, part.points
        self.weights, self.biases = part.weights, part.biases
        self.A, self.b, units, self.offsets = part.inequalities()
        self.owners = np.repeat(np.arange(len(part)), np.diff(self.offsets))

        self.gates = self.problem.gate_count
        self.hull, self.stages = hull(self.problem), (*self.problem.stages, domain_stage(self.problem))
        self.wall_count = self.gates + self.stages[-1].width
        self.flat_sides = self.gates + np.flatnonzero(np.tile(self.problem.lower == self.problem.upper, 2))
        self.sides = np.setdiff1d(np.arange(self.gates, self.wall_count), self.flat_sides)
        self._layer_starts = np.append(self.gates, self.problem.layer_offsets[:-1])
        self.walls = self._layer_starts[units[:, 0]] + units[:, 1]

    def facets(self, region: int) -> slice:
        return slice(self.offsets[region], self.offsets[region + 1])

    def states(self, regions: slice) -> Bits:
        """The patterns, followed by the domain's walls, which are on."""
        patterns = self.patterns[regions]
        return np.hstack([patterns, np.ones((len(patterns), self.wall_count - self.gates), np.uint8)])

    def tie_rules(self, states: Bits, facets: Ints) -> tuple[bool, Bits]:
        """Whether each pool has one winner, and which margins may be zero everywhere.

        A unit that is zero everywhere is off, and of equal candidates the first wins.
        """
        valid, may_be_zero = True, states == 0
        gated = (stage for stage in self.problem.stages if stage.gated)
        for start, stage in zip(self.problem.layer_offsets, gated, strict=False):
            if stage.pools is not None:
                winners = np.cumsum(states[start : start + stage.width], dtype=np.int64)
                pools = np.arange(1, len(stage.pools))
                valid &= np.array_equal(winners[stage.pools[1:] - 1], pools)
                may_be_zero[start : start + stage.width] = winners == np.repeat(pools, np.diff(stage.pools))
        may_be_zero[facets], may_be_zero[self.flat_sides] = False, True
        return valid, may_be_zero

    def describe(self, wall: int) -> str:
        if wall >= self.gates:
            return f"inequality {wall - self.gates} of the domain"
        layer = np.searchsorted(self._layer_starts[1:], wall, side="right")
        return f"unit {wall - self._layer_starts[layer]} of layer {layer}"
