"""Which gates keep their state on a window, from bounds on their inputs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regions._base import Floats, Ints, checkpoint, ragged_owners, ragged_take
from regions._bounds.intervals import Interval
from regions._bounds.ranges import FormRanges
from regions._bounds.relaxation import chord_slope, largest_gap
from regions._exact.equal_units import distinct_candidates, first_equals
from regions._fold.sweep import Forms, NewVariables, StageSums
from regions._fold.zonotope import SUM_ROUNDING, Enclosure, GateOutputs, Zonotope
from regions._model import Stage
from regions._rounding import SAFETY, relative_error

_BLEND_ROUNDING = relative_error(8)  # of a weighted mean of two numbers
_NUMBERS_PER_CHUNK = 1 << 20


@dataclass(frozen=True)
class Gates:
    """Of one stage: which may be on, and which may be off."""

    on: NDArray[np.bool_]
    off: NDArray[np.bool_]

    def starting_with(self, stage: Stage, held: NDArray[np.bool_]) -> "Gates":
        """With the first gates in these states. A pool is changed only if all its candidates are among them."""
        count = len(held)
        if stage.pools is not None:
            count = stage.pools[np.searchsorted(stage.pools, count, side="right") - 1]
        if count == 0:
            return self
        return Gates(np.append(held[:count], self.on[count:]), np.append(~held[:count], self.off[count:]))

    @cached_property
    def open(self) -> Ints:
        return np.flatnonzero(self.on & self.off)

    def groups(self, stage: Stage) -> Ints:
        """Offsets into ``open``, for each new variable: the output of one gate, or of one pool."""
        if stage.pools is None:
            return np.arange(len(self.open) + 1)
        pools = np.searchsorted(stage.pools, self.open, side="right")
        _, starts = np.unique(pools, return_index=True)
        return np.append(starts, len(self.open))

    def gains(self, stage: Stage) -> Floats:
        """What each gate multiplies its input by. For an open one that is 0, because a variable takes its place."""
        return np.where(self.on & self.off, 0.0, stage.gains(self.on.view(np.uint8)))


class DistinctGates(NamedTuple):
    """The open gates of a stage, of which equal ones count once. Pools are equal if all their open candidates are.

    Attributes:
        units: the first of each kind, with ``groups`` as the offsets of each new variable's.
        output_numbers: the number of each new variable.
        sources: for each of the stage's open gates, the place in ``units`` of the one that stands for it.
        outputs: the units whose values are the new variables, and for each the variable among its ``owners``.
    """

    units: Ints
    groups: Ints
    output_numbers: Ints
    sources: Ints
    outputs: Ints
    owners: Ints

    @classmethod
    def of(cls, stage: Stage, gates: Gates, output_numbers: Ints) -> "DistinctGates":
        """A later stage sums each pool, so its output can travel with its first open candidate."""
        offsets = gates.groups(stage)
        outputs = gates.open[offsets[:-1]]
        firsts, owners = np.unique(first_equals(output_numbers[outputs]), return_inverse=True)
        places, groups = ragged_take(offsets, firsts)
        sources, _ = ragged_take(groups, owners)
        return cls(gates.open[places], groups, output_numbers[outputs[firsts]], sources, outputs, owners)

    def variables(self, first: int) -> NewVariables:
        return NewVariables(first, self.outputs, np.ones(len(self.outputs)), self.owners)


class GateInputs:
    """A stage's ``z`` on a window, as forms in its ``variables``. The ``numbers`` prove units equal, or zero."""

    def __init__(self, z: StageSums, numbers: Ints, margin: Floats | None, variables: Enclosure) -> None:
        self.numbers = numbers
        self.variables = variables
        self._z = z
        self._margin = margin

    @cached_property
    def ranges(self) -> FormRanges:
        """Over the variables' box."""
        ranges = self._z.ranges(self.variables.box, SUM_ROUNDING)
        if self._margin is not None:
            ranges.radius[:] += SAFETY * self._margin
        is_zero = self.numbers == 0
        ranges.centre[is_zero] = 0.0
        ranges.radius[is_zero] = 0.0
        return ranges

    def forms(self, units: Ints) -> Forms:
        """The margins are among the errors of the variable that is the constant 1."""
        forms = self._z.forms(units, len(self.variables))
        if self._margin is not None:
            forms.errors[self.variables.constant] += self._margin[units]
        return forms


class RectifierBounds:
    """The ``gates`` of a rectifying stage. The zonotope bounds those that the box leaves open."""

    def __init__(self, stage: Stage, z: GateInputs) -> None:
        assert stage.slopes is not None
        self._slopes = stage.slopes
        self._lower = z.ranges.lower
        self._upper = z.ranges.upper

        unsure = np.flatnonzero((self._lower <= 0) & (self._upper > 0))
        firsts = unsure[first_equals(z.numbers[unsure])]
        for units in _chunks(unsure[firsts == unsure], z.variables):
            self._lower[units], self._upper[units] = z.variables.bounds(z.forms(units))
        self._lower[unsure] = self._lower[firsts]
        self._upper[unsure] = self._upper[firsts]
        self.gates = Gates(on=self._upper > 0, off=self._lower <= 0)

    def outputs(self, gates: DistinctGates, forms: Forms, piece: Zonotope | None) -> GateOutputs:
        """Of the open gates, whose inputs have these ``forms``. Each gives ``leak * z + (1 - leak) * relu(z)``."""
        lower = self._lower[gates.units]
        upper = self._upper[gates.units]
        leaks = self._slopes[gates.units]
        if piece is not None:
            on_piece = piece.bounds(forms)
            lower = np.fmax(lower, on_piece.low)
            upper = np.fmin(upper, on_piece.high)

        low, high = np.minimum(lower, 0), np.maximum(upper, 0)
        slope = chord_slope(low, high)
        gains = leaks + (1 - leaks) * slope
        errors = forms.errors * abs(gains) + _BLEND_ROUNDING * (1 + abs(leaks)) * abs(forms.coefficients)
        gap = (1 - leaks) * largest_gap(1.0, slope, low, high)
        return GateOutputs(
            line=Forms(forms.coefficients * gains, errors),
            gap=Interval(np.minimum(gap, 0), np.maximum(gap, 0)),
            bounds=Interval(lower, upper).rectified(leaks),
        )


class PoolBounds:
    """The ``gates`` of a pooling stage.

    A pool's *leader* is its largest candidate at the centre. Each rival's lead over it is bounded as one form, which
    is tighter than their two ranges.
    """

    def __init__(self, stage: Stage, z: GateInputs) -> None:
        assert stage.pools is not None
        self._ranges = ranges = z.ranges
        self._pool_of = pool_of = ragged_owners(stage.pools)
        is_first = distinct_candidates(stage.pools, z.numbers, np.ones(stage.width, bool))
        leaders = np.flatnonzero(stage.states(np.where(is_first, ranges.centre, -np.inf)[None])[0])
        self._leader_of = leader_of = leaders[pool_of]

        may_win = is_first & _may_win(
            ranges.upper - ranges.lower[leader_of], np.arange(stage.width), leader_of
        )
        rivals = np.flatnonzero(may_win)
        pairs = np.column_stack([z.numbers[rivals], z.numbers[leader_of[rivals]]])
        firsts = rivals[first_equals(pairs.ravel(), 2 * np.arange(len(rivals) + 1))]
        least_lead, most_lead = np.zeros((2, stage.width))
        for units in _chunks(rivals[firsts == rivals], z.variables):
            least_lead[units], most_lead[units] = z.variables.bounds(
                z.forms(units) - z.forms(leader_of[units])
            )
        least_lead[rivals] = least_lead[firsts]
        most_lead[rivals] = most_lead[firsts]
        may_win[rivals] = _may_win(most_lead[rivals], rivals, leader_of[rivals])
        self._least_lead = least_lead
        self._most_lead = np.where(may_win, most_lead, -np.inf)

        may_win[leaders] = True
        is_contested = np.bincount(pool_of[may_win]) > 1
        self.gates = Gates(on=may_win, off=~may_win | is_contested[pool_of])

    def outputs(self, gates: DistinctGates, forms: Forms, piece: Zonotope | None) -> GateOutputs:
        """Of the contested pools: the leader, plus the lead of its strongest rival, plus at most that of the next."""
        candidates = gates.units
        starts = gates.groups[:-1]
        ranked = np.lexsort((-self._most_lead[candidates], self._pool_of[candidates]))
        strongest = candidates[ranked[starts]]
        second = candidates[ranked[starts + 1]]

        leader = forms.columns(np.searchsorted(candidates, self._leader_of[strongest]))
        rival = forms.columns(ranked[starts])
        lower, upper = self._least_lead[strongest], self._most_lead[strongest]
        if piece is not None:
            on_piece = piece.bounds(rival - leader)
            lower = np.fmax(lower, on_piece.low)
            upper = np.fmin(upper, on_piece.high)

        lower, upper = np.minimum(lower, 0), np.maximum(upper, 0)
        slope = chord_slope(lower, upper)
        gap = largest_gap(1.0, slope, lower, upper) + np.maximum(self._most_lead[second], 0)

        line = leader.coefficients + slope * (rival.coefficients - leader.coefficients)
        rounding_error = _BLEND_ROUNDING * (abs(leader.coefficients) + abs(rival.coefficients))
        return GateOutputs(
            line=Forms(line, leader.errors + rival.errors + rounding_error),
            gap=Interval(np.zeros(len(starts)), gap),
            bounds=Interval(self._ranges.lower[candidates], self._ranges.upper[candidates]).pooled(starts),
        )


def _may_win(most_lead: Floats, candidates: Ints, leaders: Ints) -> NDArray[np.bool_]:
    """Which candidates may beat their leaders. A tie goes to the first."""
    return np.where(candidates < leaders, most_lead >= 0, most_lead > 0) & (candidates != leaders)


def _chunks(units: Ints, variables: Enclosure) -> Iterator[Ints]:
    size = 1 + _NUMBERS_PER_CHUNK // len(variables)
    for start in range(0, len(units), size):
        checkpoint()
        yield units[start : start + size]
