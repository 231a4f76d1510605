"""The line through two inputs, or the plane through three, with nothing rounded.

Orthonormal directions have to be rounded, and they then span a slightly different plane. On real images that matters.
All the pixels that are inked in only one of three digits fade out on the same line of the true plane, so thousands of
boundaries coincide there. On the rounded plane they would part by their last bits, and enclose regions of their own.
So a slice through inputs keeps the inputs, and only its coordinates are orthonormal to within rounding.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from regions._base import Floats, InputError, Integers
from regions._model.linear import Dense
from regions._model.stage import Stage

# Directions that are dependent to within the rounding of float32 data span no plane worth looking at.
_COLLINEAR = 1e-7


@dataclass(frozen=True, eq=False)
class Span:
    """The inputs ``points[0] + s @ (points[1:] - points[0])``, with the shares ``s = t @ to_shares``."""

    points: Floats
    to_shares: Floats

    @classmethod
    def of(cls, points: Floats, anchors: Floats) -> "Span":
        """In coordinates in which the points are at these ``anchors``, to within rounding."""
        to_shares = np.linalg.inv(anchors[1:])
        if Fraction(anchors[1, 0]) * Fraction(to_shares[0, 0]) > 1:  # a segment must not run past its end
            to_shares[0, 0] = np.nextafter(to_shares[0, 0], 0)
        return cls(points, np.tril(to_shares))

    def with_exact_sum(self) -> "Span":
        """The same plane, in coordinates so rounded that the sum of the two shares has floats as its coefficients.

        Of the two entries that are added, the smaller takes up the rounding of their sum. That subtraction is exact,
        as in Dekker's fast two-sum.
        """
        to_shares = self.to_shares.copy()
        row = to_shares[1]
        if _COLLINEAR * abs(row[0]) > row[1]:  # the smaller entry would lose too many digits
            raise InputError(
                "the first two points are too close together, beside the third, for an exact triangle; "
                "swap the second and the third"
            )
        smaller, larger = np.argsort(abs(row))
        row[smaller] = row.sum() - row[larger]
        return Span(self.points, to_shares)

    def triangle(self) -> tuple[Floats, Floats]:
        """``A`` and ``b`` such that ``A t <= b`` where no point has a negative weight. It needs ``with_exact_sum``."""
        sides = np.vstack([0 - self.to_shares.T, self.to_shares.sum(axis=1)])
        return sides, np.array([0.0, 0.0, 1.0])

    def stages(self) -> tuple[Stage, Stage]:
        """From t to the input. Each difference of two points is the sum of its float and of what that loses."""
        start, ends = self.points[0], self.points[1:]
        differences = ends - start
        taken = differences - ends
        lost = (ends - (differences - taken)) - (start + taken)  # exactly, by Knuth's two-sum
        inexact = np.flatnonzero(lost.any(axis=1))

        to_shares = np.hstack([self.to_shares, self.to_shares[:, inexact]])
        shares = Stage(((0, Dense(to_shares.T)),), np.zeros(to_shares.shape[1]), name="slice")
        steps = np.vstack([differences, lost[inexact]])
        return shares, Stage(((1, Dense(steps.T)),), start, name="slice")

    def barycentric(self) -> Integers:
        """The weight of each point in the input, as a row of fractions that multiplies t and then 1."""
        shares = fractions_of(np.pad(self.to_shares.T, ((0, 0), (0, 1))))
        rest = -shares.sum(axis=0)
        rest[-1] = Fraction(1)
        return np.vstack([rest, shares])


def orthonormal_frame(points: Floats) -> tuple[Floats, Floats]:
    """Orthonormal directions from the first point to the others, and the coordinates of each point.

    This is Gram-Schmidt, which does the same arithmetic on every input, so inputs that are equal stay equal.
    """
    differences = points[1:] - points[0]
    directions = np.zeros_like(differences)
    anchors = np.zeros((len(points), len(differences)))
    for index, difference in enumerate(differences):
        rest = difference
        for _ in range(2):  # the second round removes what rounding left of the earlier directions
            for axis in range(index):
                along = rest @ directions[axis]
                rest = rest - along * directions[axis]
                anchors[index + 1, axis] += along
        height = math.hypot(*rest.tolist())
        if height <= _COLLINEAR * math.hypot(*difference.tolist()):
            raise InputError(
                "the two points coincide, so they fix no line"
                if len(points) == 2
                else "the three points are collinear, so they fix no plane; give two of them for a line"
            )
        directions[index] = rest / height
        anchors[index + 1, index] = height
    return directions, anchors


def fractions_of(floats: Floats) -> Integers:
    return np.vectorize(Fraction, otypes=[object])(floats)
