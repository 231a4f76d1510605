"""Ties on the corners and the sides of the triangle that a slice's inputs span.

Where one image is blank, its pools tie, so thousands of walls pass through that image. Where two are blank, the walls
all run along the line between them. Floats cannot show that, and rationals would have to show it again for each wall
at each vertex. The numbering of equal units shows it for all of them at once, from the inputs on that point or line.

The slice's input is a weighted sum of a few *generators*: the images, or else its origin and directions. A *face* is
where some of the weights are zero, and has a bit for each of those.
"""

from collections.abc import Sequence
from operator import mul

import numpy as np

from regions._base import Bits, Floats, Ints
from regions._enumerate.frame import Frame
from regions._exact.equal_units import EqualUnits
from regions._model import Problem, Slice, fractions_of

_MOST_DIMENSIONS = 3  # the faces are twice as many with each


class AnchorTies:
    """Once ``is_known[face]`` is set, gates with the same ``numbers[face]`` have the same input all over that face.

    Threads share it. Two of them may number the same face, and then write the same numbers.
    """

    def __init__(self, problem: Problem, frame: Frame) -> None:
        self._problem = problem
        self._weights = np.empty((0, frame.dim + 1), object)
        if isinstance(problem.domain, Slice) and _has_faces(problem):
            weights, self._generators = problem.domain.generators()
            one = np.eye(frame.dim + 1)[-1]
            self._weights = weights @ fractions_of(np.vstack([frame.input_rows(), one]))
        self.rows: Floats = np.zeros((len(self._weights), frame.dim + 1))
        for row, weight in zip(self.rows, self._weights, strict=True):
            row[:] = weight / (2 * sum(abs(weight)) or 1)
        self.is_known: Bits = np.zeros(1 << len(self._weights), np.uint8)
        self.numbers: Ints = np.zeros((len(self.is_known), problem.gate_count), np.int64)

    def face_at(self, vertex: Sequence[int]) -> int:
        """The smallest face that holds this vertex, given in homogeneous coordinates. Its gates are then numbered."""
        vanishes = np.array([sum(map(mul, weight, vertex)) == 0 for weight in self._weights], bool)
        face = sum(1 << bit for bit in np.flatnonzero(vanishes).tolist())
        if face and not self.is_known[face]:
            self.numbers[face] = self._numbers_of_gates(self._generators[~vanishes].T)
            self.is_known[face] = 1
        return face

    def _numbers_of_gates(self, inputs: Floats) -> Ints:
        network, fold = self._problem.network, self._problem.fold
        equal = EqualUnits(network.stages, network.input_dim, inputs)
        parts = [np.empty(0, np.int64)]
        for stage in network.stages:
            numbers = equal.enter()
            if stage.gated:
                parts.append(numbers)
                equal.leave()
        whole = np.concatenate(parts)
        return whole if fold is None else whole[fold.gates]


def _has_faces(problem: Problem) -> bool:
    """A fold in bare float64 is another network, whose ties are not these."""
    if problem.arithmetic == "float64" or problem.flat is not None:
        return False
    return problem.is_in_slice_coordinates and problem.dim <= _MOST_DIMENSIONS
