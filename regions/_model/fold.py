"""A large network as it is on a small window: only the gates that may switch there."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regions._base import Arithmetic, Bits, Floats, Ints
from regions._model.stage import Stage


class Disturbances(NamedTuple):
    """How far the input of each unit of a fold is from the network's, with an array for each stage.

    Under any pattern the difference is an affine form. Write it in the coordinates ``(x - centre) / radius``, in
    which the window lies in the unit cube. It is then the sum of a number no larger than ``of_constants``, and a form
    whose coefficients add up in size to at most ``of_slopes``.
    """

    of_constants: tuple[Floats, ...]
    of_slopes: tuple[Floats, ...]
    centre: Floats
    radius: Floats

    def on_window(self) -> tuple[Floats, ...]:
        """How far each unit's input can be off, at any point of the window."""
        return self.sizes(1.0, 1.0)

    def sizes(self, constant: float, reach: float) -> tuple[Floats, ...]:
        """For rows whose constants are multiplied by ``constant``, and whose coordinates ``reach`` so many radii."""
        pairs = zip(self.of_constants, self.of_slopes, strict=True)
        return tuple(constant * constants + reach * slopes for constants, slopes in pairs)

    def padded(self, widths: list[int]) -> "Disturbances":
        """With more stages, which are not disturbed."""
        zeros = tuple(np.zeros(width) for width in widths)
        return self._replace(of_constants=self.of_constants + zeros, of_slopes=self.of_slopes + zeros)


@dataclass(frozen=True, eq=False)
class Fold:
    """A small network that has the gates of a large one which may switch.

    Attributes:
        units: the places in the large network's pattern that may change. The rest of it is ``common``.
        sources: for each of those, the small network's gate. Units that are equal share one.
        twins: for each gate, twice the first in its stage that has the same input up to sign, plus 1 if it is negated.
        disturbances: the bounds on what rounding has changed. The traversal's error bounds take them in, and close
            calls go back to the network itself. None if nothing was rounded, and in bare float64, whose stages are
            taken as they are.
        box: for the fold of a tile, the lower and upper sides of a box around the tile. Its first gates then cut the
            tile out of the domain, and outside the tile it is not the network.
    """

    stages: tuple[Stage, ...]
    units: Ints
    sources: Ints
    twins: Ints
    common: Bits
    arithmetic: Arithmetic
    disturbances: Disturbances | None
    box: tuple[Floats, Floats] | None = None

    @cached_property
    def gates(self) -> Ints:
        """For each of its gates, the first of the network's that it stands for."""
        return self.units[np.unique(self.sources, return_index=True)[1]]

    @property
    def nbytes(self) -> int:
        return self.common.nbytes + sum(linear.weights.nbytes for s in self.stages for _, linear in s.sources)

    def patterns(self, own: Bits) -> Bits:
        """The network's, from one pattern of the stages or rows of them."""
        whole = np.tile(self.common, (*own.shape[:-1], 1))
        whole[..., self.units] = own[..., self.sources]
        return whole

    def extended(self, stages: tuple[Stage, ...]) -> "Fold":
        """With these stages, which are its own and then some that the network has too."""
        added = stages[len(self.stages) :]
        more = np.arange(sum(stage.width for stage in added if stage.gated))
        return replace(
            self,
            stages=stages,
            units=np.append(self.units, len(self.common) + more),
            sources=np.append(self.sources, len(self.twins) + more),
            twins=np.append(self.twins, 2 * (len(self.twins) + more)),
            common=np.pad(self.common, (0, len(more))),
            disturbances=self.disturbances and self.disturbances.padded([stage.width for stage in added]),
        )


@dataclass(frozen=True)
class Tiling:
    """How a window that is too large for one fold is enumerated: in tiles, each with a fold of its own.

    Attributes:
        regions: a forecast of their number, if there is one.
        probes: gates that were added to the network after its outputs. Each tile's fold gets them as they are.
    """

    arithmetic: Arithmetic
    regions: int | None = None
    probes: tuple[Stage, ...] = ()

    def probed(self, gates: Stage) -> "Tiling":
        return replace(self, probes=(*self.probes, gates))
