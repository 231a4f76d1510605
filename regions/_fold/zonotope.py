"""Where a window's variables can be, and rigorous bounds on affine forms in them.

The zonotope is that of DeepZ (https://github.com/eth-sri/eran): an open ReLU's output is a line through its input,
plus a new generator for the gap between them.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regions._base import Floats
from regions._bounds.intervals import Interval
from regions._bounds.ranges import FormRanges, Ranges
from regions._fold.sweep import Forms
from regions._rounding import SAFETY, UNDERFLOW, relative_error

# Of a sum over the variables and then over the generators. The planner allows fewer than a quarter as many of each.
SUM_ROUNDING = relative_error(1 << 15)


class GateOutputs(NamedTuple):
    """The outputs of some open gates. Each is its ``line`` plus a number in ``gap``, and lies in ``bounds``."""

    line: Forms
    gap: Interval
    bounds: Interval


@dataclass(frozen=True)
class Zonotope:
    """The variables are ``centre + generators @ e`` for some e in the cube [-1, 1], and also lie in ``box``.

    The box is quick enough for every unit. The zonotope knows that a gate's output follows its input, which
    closes most of the gates that the box leaves open.
    """

    box: Ranges
    centre: Floats
    generators: Floats
    constant: int  # the variable that is 1

    @classmethod
    def of_window(cls, lower: Floats, upper: Floats) -> "Zonotope":
        """For the coordinates, and then the constant 1."""
        box = Ranges.between(np.append(lower, 1.0), np.append(upper, 1.0))
        return cls(box, box.centre, np.diag(box.radius), len(lower))

    def __len__(self) -> int:
        return len(self.centre)

    def on_box(self, forms: Forms) -> FormRanges:
        """The ranges of the forms over the box alone."""
        return self.box.of_forms(forms.coefficients, forms.errors, SUM_ROUNDING)

    def bounds(self, forms: Forms) -> Interval:
        """The tighter of the box's and the zonotope's bounds on each form."""
        on_box = self.on_box(forms)
        centre, generators, error = self._image(forms)
        radius = abs(generators).sum(axis=1) + error
        return Interval(np.fmax(on_box.lower, centre - radius), np.fmin(on_box.upper, centre + radius))

    def joined(self, outputs: GateOutputs) -> "Zonotope":
        """With a new variable, and a new generator, for each of the outputs."""
        centre, generators, error = self._image(outputs.line)
        gap = Ranges.between(*outputs.gap)
        new_generators = np.diag(gap.radius + error + SUM_ROUNDING * gap.sizes)
        zeros = np.zeros((len(self), len(new_generators)))
        return Zonotope(
            self.box.joined(Ranges.between(*outputs.bounds)),
            np.append(self.centre, centre + gap.centre),
            np.block([[self.generators, zeros], [generators, new_generators]]),
            self.constant,
        )

    def _image(self, forms: Forms) -> tuple[Floats, Floats, Floats]:
        """The centre and the generators of the forms' values, and a bound on the error of each value."""
        sizes = abs(self.centre) + abs(self.generators).sum(axis=1)
        coefficient_errors = SUM_ROUNDING * abs(forms.coefficients) + forms.errors
        error = SAFETY * (sizes @ coefficient_errors) + UNDERFLOW
        return self.centre @ forms.coefficients, forms.coefficients.T @ self.generators, error
