"""The gates that bound a cell of the search tree, as the first stages of a fold.

A cell's fold holds all the gates that were decided on the way to the cell, so it is the network only inside the cell.
Those of them that are the cell's facets come back as *guards*: gates that nothing reads. Each one cuts what the box
and the guards before it have left, so the traversal of the fold reaches the cell by a path that is known beforehand.
"""

from dataclasses import dataclass, replace

import numpy as np

from regions._base import Bits, Floats, Ints, ragged_offsets, ragged_owners
from regions._model import Dense, Disturbances, Fold, Stage
from regions._rounding import SAFETY


@dataclass(frozen=True)
class Guards:
    """Stages that read only the coordinates. The cell is where their gates have these ``states``.

    ``units`` are the gates' places in the network's pattern.
    """

    stages: tuple[Stage, ...]
    units: Ints
    states: Bits
    disturbances: Disturbances | None

    @classmethod
    def none(cls) -> "Guards":
        return cls((), np.empty(0, np.int64), np.empty(0, np.uint8), None)

    @classmethod
    def among(cls, prefix: Fold, pattern: Bits, facets: Ints) -> "Guards":
        """These gates of a fold whose stages read only the coordinates. A pool's rivals bring its winner along."""
        is_kept = np.isin(np.arange(len(pattern)), facets)
        stages = []
        kept_in_stage = {}
        first = 0
        for index, stage in enumerate(prefix.stages):
            own = slice(first, first + stage.width)
            first = own.stop
            if not stage.gated or not is_kept[own].any():
                continue
            if stage.pools is not None:
                is_kept[own][stage.rivals(pattern[own])[is_kept[own]]] = True
            kept_in_stage[index] = np.flatnonzero(is_kept[own])
            stages.append(_only(stage, kept_in_stage[index]))

        disturbances = prefix.disturbances
        if disturbances is not None:
            disturbances = disturbances._replace(
                of_constants=tuple(disturbances.of_constants[k][kept] for k, kept in kept_in_stage.items()),
                of_slopes=tuple(disturbances.of_slopes[k][kept] for k, kept in kept_in_stage.items()),
            )
        return cls(tuple(stages), prefix.gates[is_kept], pattern[is_kept], disturbances)

    @property
    def path(self) -> bytes:
        """To the cell, in the search tree of a fold that starts with these guards."""
        digits: list[int] = []
        first = 0
        for stage in self.stages:
            states = self.states[first : first + stage.width]
            first += stage.width
            if stage.pools is None:
                digits += states.tolist()
            else:
                for losers_before in np.flatnonzero(states) - stage.pools[:-1]:
                    digits += [1] * losers_before + [0]
        return bytes(digits)

    def before(self, fold: Fold, lower: Floats, upper: Floats) -> Fold:
        """The fold of the cell, from one that was made on this box with the cell's gates held."""
        count = len(self.units)
        moved = [
            replace(stage, sources=tuple((k and k + len(self.stages), linear) for k, linear in stage.sources))
            for stage in fold.stages
        ]
        common = fold.common.copy()
        common[self.units] = 0
        return Fold(
            stages=(*self.stages, *moved),
            units=np.append(self.units, fold.units),
            sources=np.append(np.arange(count), count + fold.sources),
            twins=np.append(2 * np.arange(count), 2 * count + fold.twins),
            common=common,
            arithmetic=fold.arithmetic,
            disturbances=self._disturbances_with(fold),
            box=(lower, upper),
        )

    def _disturbances_with(self, fold: Fold) -> Disturbances | None:
        """Those of the guards and then the fold's, all on the fold's window."""
        mine, theirs = self.disturbances, fold.disturbances
        if mine is None:
            zeros = tuple(np.zeros(stage.width) for stage in self.stages)
            return theirs and theirs._replace(
                of_constants=zeros + theirs.of_constants, of_slopes=zeros + theirs.of_slopes
            )
        if theirs is None:
            return mine.padded([stage.width for stage in fold.stages])

        shift = SAFETY * (abs(theirs.centre - mine.centre) / mine.radius).max()
        scale = SAFETY * (theirs.radius / mine.radius).max()
        return theirs._replace(
            of_constants=mine.sizes(SAFETY, shift) + theirs.of_constants,
            of_slopes=mine.sizes(0.0, scale) + theirs.of_slopes,
        )


def _only(stage: Stage, units: Ints) -> Stage:
    """The stage with just these gates."""
    assert stage.slopes is not None
    pools = None
    if stage.pools is not None:
        _, sizes = np.unique(ragged_owners(stage.pools)[units], return_counts=True)
        pools = ragged_offsets(sizes)
    sources = tuple((source, Dense(linear.matrix()[units])) for source, linear in stage.sources)
    return Stage(sources, stage.bias[units], stage.slopes[units], pools, stage.name)
