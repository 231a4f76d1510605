"""How far a window's variables stray from their values at its centre."""

from typing import NamedTuple

import numpy as np

from regions._base import Floats
from regions._fold.gates import DistinctGates
from regions._fold.sweep import Forms
from regions._model import Stage
from regions._rounding import LEAST_FACTOR, SAFETY, relative_error


class Spread(NamedTuple):
    """Under any pattern, each variable is its ``reference`` value plus an affine form.

    In coordinates in which the window is the unit cube, that form's coefficients add up in size to at most the
    variable's ``reach``. The variables are the coordinates, the constant 1, and then the outputs of the open gates.
    """

    reference: Floats
    reach: Floats

    @classmethod
    def of_window(cls, lower: Floats, upper: Floats) -> "Spread":
        centre = lower / 2 + upper / 2
        radius = np.maximum(upper - centre, centre - lower) * SAFETY
        # A map has slopes in the coordinates that are held fixed, so those need a scale too.
        radius[radius == 0] = radius.max() or 1.0
        return cls(np.append(centre, 1.0), np.append(radius, 0.0))

    @property
    def sizes(self) -> Floats:
        return abs(self.reference) + self.reach

    def joined(self, stage: Stage, gates: DistinctGates, z: Forms) -> "Spread":
        """With the outputs of these gates, whose inputs are ``z``."""
        assert stage.slopes is not None
        at_reference = self.reference @ z.coefficients
        rounding = relative_error(len(self.reference) + 4) * (abs(self.reference) @ abs(z.coefficients))
        reach = self.reach @ abs(z.coefficients) + self.sizes @ z.errors + rounding

        if stage.pools is None:
            leaks = stage.slopes[gates.units]
            reference = np.where(at_reference > 0, at_reference, leaks * at_reference)
            reach = reach * np.maximum(abs(leaks), 1) + abs((1 - leaks) * at_reference)
        else:
            starts = gates.groups[:-1]
            reference = np.maximum.reduceat(at_reference, starts)
            behind = np.repeat(reference, np.diff(gates.groups)) - at_reference
            reach = np.maximum.reduceat(reach + behind, starts)
        return Spread(
            np.append(self.reference, reference), np.append(self.reach, reach * SAFETY + LEAST_FACTOR)
        )
