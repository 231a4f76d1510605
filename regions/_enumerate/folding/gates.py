"""Which gates keep their state on a window, from bounds on their inputs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from regions._base import Bits, Floats, Ints, ragged_owners
from regions._enumerate.folding.influence import Influence
from regions._enumerate.kernels.state import SAFETY, TINY
from regions._model import Stage

_ROUNDING = 2.0**-38  # of a sum over the variables, relative to the sizes of its terms


@dataclass(frozen=True)
class Gates:
    """Of one stage: which may be on, and which may be off."""

    on: NDArray[np.bool_]
    off: NDArray[np.bool_]

    def __or__(self, other: "Gates") -> "Gates":
        return Gates(self.on | other.on, self.off | other.off)

    @cached_property
    def open(self) -> Ints:
        return np.flatnonzero(self.on & self.off)

    def groups(self, stage: Stage) -> Ints:
        """Offsets into ``open``, for each new variable: the output of one gate, or of one pool."""
        if stage.pools is None:
            return np.arange(len(self.open) + 1)
        pools = np.searchsorted(stage.pools, self.open, side="right")
        return np.append(np.unique(pools, return_index=True)[1], len(self.open))

    def gains(self, stage: Stage) -> Floats:
        """An open gate passes nothing on, because a variable takes its place."""
        return np.where(self.on & self.off, 0.0, stage.gains(self.on.view(np.uint8)))


@dataclass(frozen=True)
class Ranges:
    """Numbers within ``radius`` of ``centre``. Of that, ``doubt`` is owed to the error of fixed-point numbers."""

    centre: Floats
    radius: Floats
    doubt: Floats

    @classmethod
    def between(cls, lower: Floats, upper: Floats) -> "Ranges":
        return cls(lower / 2 + upper / 2, upper / 2 - lower / 2 + TINY, np.zeros(len(lower)))

    @classmethod
    def zeros(cls, count: int) -> "Ranges":
        return cls(*np.zeros((3, count)))

    @property
    def lower(self) -> Floats:
        return self.centre - self.radius

    @property
    def upper(self) -> Floats:
        return self.centre + self.radius

    @property
    def may_be_ties(self) -> bool:
        """Whether some are zero for all that the numbers can tell, but not provably."""
        return bool((abs(self.centre) + self.radius < 4 * self.doubt).any())

    def joined(self, more: "Ranges") -> "Ranges":
        return Ranges(*map(np.append, vars(self).values(), vars(more).values()))

    def add(self, places: Ints | slice, more: "Ranges") -> None:
        for total, part in zip(vars(self).values(), vars(more).values(), strict=True):
            total[places] += part

    def of_forms(self, variables: Ints, coefficients: Floats, errors: Floats | float) -> "Ranges":
        """Of the sums of these of its variables, with a row of ``coefficients`` for each."""
        centre, radius = self.centre[variables], self.radius[variables]
        sizes = abs(centre) + radius
        reach, used = np.stack([radius + _ROUNDING * sizes, np.ones(len(sizes))]) @ abs(coefficients)
        doubt = SAFETY * (sizes @ errors if np.ndim(errors) == 2 else sizes.sum() * errors)
        return Ranges(centre @ coefficients, reach + doubt + TINY * (used + doubt != 0), doubt)


def rectifier_gates(stage: Stage, z: Ranges) -> tuple[Gates, Ranges]:
    """And the ranges of the open gates' outputs."""
    assert stage.slopes is not None
    gates = Gates(z.upper > 0, z.lower <= 0)
    leak = stage.slopes[gates.open] * z.lower[gates.open]
    return gates, Ranges.between(np.minimum(leak, 0), np.maximum(leak, z.upper[gates.open]))


def pool_gates(stage: Stage, z: Ranges, margins: Callable[[Ints, Ints], Ranges]) -> tuple[Gates, Ranges]:
    """``margins`` gives the ranges of differences between candidates, which is tighter than comparing theirs."""
    assert stage.pools is not None
    lower, upper, pools = z.lower, z.upper, ragged_owners(stage.pools)
    leaders = np.flatnonzero(stage.states(z.centre[None])[0])
    everyone, their_leaders = np.arange(stage.width), leaders[pools]
    rivals = np.flatnonzero(_may_win(upper - lower[their_leaders], everyone, their_leaders))
    gaps = margins(rivals, their_leaders[rivals])
    equal = (gaps.centre == 0) & (gaps.radius == 0)
    on = np.zeros(stage.width, dtype=bool)
    on[rivals] = _may_win(gaps.upper, rivals, their_leaders[rivals]) & ~equal
    np.minimum.at(leaders, pools[rivals[equal]], rivals[equal])  # the first of equals wins
    on[leaders] = True
    gates = Gates(on, ~on | (np.bincount(pools[on]) > 1)[pools])
    starts = gates.groups(stage)[:-1]
    return gates, Ranges.between(*(np.maximum.reduceat(side[gates.open], starts) for side in (lower, upper)))


def _may_win(most_gap: Floats, candidates: Ints, leaders: Ints) -> Bits:
    return np.where(candidates < leaders, most_gap >= 0, most_gap > 0) & (candidates != leaders)


def difference(variables: Ranges, first: Ints, second: Ints, influence: Influence) -> Ranges:
    """What an influence adds to ``z[first] - z[second]``."""
    assert influence.z is not None
    (a, a_errors), (b, b_errors) = influence.z.at(first), influence.z.at(second)
    return variables.of_forms(influence.variables, a - b, a_errors + b_errors)
