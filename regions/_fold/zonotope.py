"""Where a window's variables can be, and rigorous bounds on affine forms in them.

The zonotope is that of DeepZ (https://github.com/eth-sri/eran): an open ReLU's output is a line through its input,
plus a new generator for the gap between them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from regions._base import Floats
from regions._bounds.intervals import Interval
from regions._bounds.ranges import FormRanges, Ranges
from regions._fold.sweep import Forms
from regions._rounding import SAFETY, UNDERFLOW, relative_error

# Of a sum over the variables and then over the generators. The planner allows fewer than a quarter as many of each.
SUM_ROUNDING = relative_error(1 << 15)

_PIECES_OF_A_LINE = 4


class GateOutputs(NamedTuple):
    """The outputs of some open gates. Each is its ``line`` plus a number in ``gap``, and lies in ``bounds``."""

    line: Forms
    gap: Interval
    bounds: Interval


@dataclass(frozen=True)
class Zonotope:
    """The variables are within ``slack`` of ``centre + generators @ e``, for some e in [-1, 1], and lie in ``box``.

    The box is quick enough for every unit. The zonotope knows that a gate's output follows its input, which
    closes most of the gates that the box leaves open.
    """

    box: Ranges
    centre: Floats
    generators: Floats
    slack: Floats

    @classmethod
    def of_window(cls, lower: Floats, upper: Floats) -> "Zonotope":
        """For the coordinates, and then the constant 1."""
        box = Ranges.between(np.append(lower, 1.0), np.append(upper, 1.0))
        return cls(box, box.centre, np.diag(box.radius), np.zeros(len(box.centre)))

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
        """With a new variable for each of the outputs, and a new generator for each whose gap is more than rounding."""
        centre, generators, error = self._image(outputs.line)
        gap = Ranges.between(*outputs.gap)
        radius = gap.radius + error + SUM_ROUNDING * gap.sizes
        has_generator = gap.radius > error
        new_generators = np.diag(radius)[:, has_generator]
        zeros = np.zeros((len(self), new_generators.shape[1]))
        return Zonotope(
            self.box.joined(Ranges.between(*outputs.bounds)),
            np.append(self.centre, centre + gap.centre),
            np.block([[self.generators, zeros], [generators, new_generators]]),
            np.append(self.slack, np.where(has_generator, 0.0, radius)),
        )

    @cached_property
    def _sizes(self) -> Floats:
        return abs(self.centre) + abs(self.generators).sum(axis=1) + self.slack

    def _image(self, forms: Forms) -> tuple[Floats, Floats, Floats]:
        """The centre and the generators of the forms' values, and a bound on the error of each value."""
        sizes = self._sizes
        of_variables = (SUM_ROUNDING * sizes + self.slack) @ abs(forms.coefficients)
        error = SAFETY * (of_variables + sizes @ forms.errors) + UNDERFLOW
        return self.centre @ forms.coefficients, forms.coefficients.T @ self.generators, error


@dataclass(frozen=True)
class Enclosure:
    """A zonotope for each of some ``pieces`` that cover the window. All of them have the same variables.

    The gaps of open gates add up from layer to layer, and so open ever more gates. But on a short piece of a line most
    of them keep their state, and have no gap.
    """

    pieces: tuple[Zonotope, ...]
    constant: int  # the variable that is 1

    @classmethod
    def of_window(cls, lower: Floats, upper: Floats) -> "Enclosure":
        ends = [lower, upper]
        if len(lower) == 1:
            shares = np.arange(1, _PIECES_OF_A_LINE) / _PIECES_OF_A_LINE
            ends[1:1] = np.sort(np.clip(lower * (1 - shares) + upper * shares, lower, upper))[:, None]
        return cls(tuple(Zonotope.of_window(*sides) for sides in pairwise(ends)), len(lower))

    def __len__(self) -> int:
        return len(self.pieces[0])

    @cached_property
    def box(self) -> Ranges:
        boxes = [piece.box for piece in self.pieces]
        if len(boxes) == 1:
            return boxes[0]
        lower = np.min([box.centre - box.radius for box in boxes], axis=0)
        return Ranges.between(lower, np.max([box.centre + box.radius for box in boxes], axis=0))

    def bounds(self, forms: Forms) -> Interval:
        lower, upper = zip(*(piece.bounds(forms) for piece in self.pieces), strict=True)
        return Interval(np.min(lower, axis=0), np.max(upper, axis=0))

    def joined(self, outputs_on: Callable[[Zonotope | None], GateOutputs]) -> "Enclosure":
        """With new variables. The function describes them on a piece or, given None, on the whole window."""
        is_whole = len(self.pieces) == 1
        pieces = tuple(piece.joined(outputs_on(None if is_whole else piece)) for piece in self.pieces)
        return Enclosure(pieces, self.constant)
