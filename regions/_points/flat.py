"""The pattern of the region that holds a point of a flat polytope.

Few points of floats lie exactly on such a set: 0.1 + 0.2 + 0.7 is not 1. So a point need only meet the equalities to
within rounding. It then stands for the point of the polytope that has the same free coordinates.
"""

from fractions import Fraction

import numpy as np

from regions._base import Bits, Floats
from regions._enumerate.prepared import PreparedProblem
from regions._exact.numbers import rational
from regions._model import AffineHull
from regions._points.locate import Locator, Place
from regions._points.ties import Step
from regions._rounding import UNDERFLOW, relative_error


def locator_of(prepared: PreparedProblem) -> Locator:
    hull = prepared.problem.flat
    return Locator(prepared) if hull is None else FlatLocator(prepared, hull)


class FlatLocator(Locator):
    """It takes and gives points in all coordinates, and finds their patterns on the problem's chart."""

    def __init__(self, prepared: PreparedProblem, hull: AffineHull) -> None:
        super().__init__(prepared.chart)
        self._A, self._b, self._hull = prepared.problem.A, prepared.problem.b, hull

    @np.errstate(all="ignore")
    def contains(self, points: Floats) -> Bits:
        # Any coordinate may have been worked out from the others in its equation, with the rounding of their sum.
        free, forms = self._hull.free, abs(self._hull.floats)
        slopes = forms[:, :-1]
        terms = abs(points[:, free]) @ slopes.T + forms[:, -1]
        terms[:, free] = terms @ ((slopes != 0) / np.maximum(slopes, 1))
        allowance = relative_error(points.shape[1] + 2) * (terms @ abs(self._A).T + abs(self._b))
        slack = self._b - points @ self._A.T
        return np.logical_and.reduce((slack >= -allowance) & np.isfinite(allowance), axis=1)

    def packed_patterns(self, points: Floats) -> Bits:
        return super().packed_patterns(self._on_chart(points))

    def place(self, x: Floats) -> Place:
        found = super().place(self._on_chart(x[None])[0])
        return found._replace(inner=self._hull.lifted(found.inner[self._hull.free]))

    @np.errstate(all="ignore")
    def _on_chart(self, points: Floats) -> Floats:
        """The chart's inputs for each point. One that rounding has put outside is moved just inside."""
        free = self._hull.free
        inputs = np.ones_like(points)
        inputs[:, free] = points[:, free]
        homogeneous = np.column_stack([points[:, free], np.ones(len(points))])
        error = (
            relative_error(len(free) + 2) * (abs(homogeneous) @ abs(self._hull.rounded_bounds).T) + UNDERFLOW
        )
        is_clear = (homogeneous @ self._hull.rounded_bounds.T > error).all(axis=1)
        for index in np.flatnonzero(~is_clear):
            inputs[index, free] = self._pulled_inside(points[index, free])
        return inputs

    def _pulled_inside(self, u: Floats) -> Floats:
        towards = np.array(self._hull.inner, dtype=float) - u
        for step in (0.0, *2.0 ** np.arange(-60, 1)):
            moved = u + step * towards
            if self._least_slack(moved) >= 0:
                break
        return moved

    def _least_slack(self, u: Floats) -> Fraction:
        point = np.array([*map(Fraction, u.tolist()), 1], dtype=object)
        return min(self._hull.bounds @ point, default=Fraction(1))

    def _is_strictly_inside(self, x: Floats) -> bool:
        return bool(np.isfinite(x).all()) and self._least_slack(x[self._hull.free]) > 0

    def _step_inwards(self, x: Floats) -> Step:
        """Towards a point that is inside, and otherwise of no special kind."""
        free = self._hull.free
        inner = np.array(self._hull.inner, dtype=object)
        offsets = np.random.default_rng(0).uniform(0.5, 1, len(free))
        for power in range(1, 16):
            nearby = inner.astype(float) - offsets / 8**power
            if self._least_slack(nearby) > 0:
                inner = nearby.astype(object)
                break
        direction = [rational(0)] * len(x)
        for axis, target in zip(free.tolist(), inner, strict=True):
            direction[axis] = rational(target) - rational(float(x[axis]))
        return np.array(direction, dtype=object)
