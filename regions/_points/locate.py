"""The pattern of the region that holds a point.

Floats decide most gates. The rest are settled from their exact rows, or in a large network by ``signs``. Either way,
a point on a boundary goes to the region that the rule in ``ties`` names.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from regions import _planner as planner
from regions._base import Bits, Floats
from regions._enumerate.prepared import PreparedProblem
from regions._exact.numbers import Rational, nearest_floats
from regions._exact.unfolded import ExactForms
from regions._points.float_pass import FloatPass
from regions._points.passes import points_at_once
from regions._points.signs import Signs
from regions._points.ties import (
    Gradient,
    break_ties,
    decide_by_values,
    exact_slacks,
    is_on_boundary,
    step_inwards,
)
from regions._rounding import UNDERFLOW, relative_error


class Place(NamedTuple):
    """Where a point x is.

    ``ties`` marks each gate that is at its threshold at x but not all over the region; in a pool, all that lead.
    ``inner`` is x if that is surely interior, else a small step away; NaN if floats find no such point.
    """

    pattern: Bits
    ties: Bits
    inner: Floats


class Located(NamedTuple):
    """Some points' ``patterns``, with marks for the gates in doubt that proved ``tied``, and for the ``broken`` ties."""

    patterns: Bits
    tied: Bits
    broken: Bits


class Locator:
    """Finds the regions of points, for one problem."""

    def __init__(self, prepared: PreparedProblem) -> None:
        self._prepared = prepared
        self._problem = prepared.problem
        self._float_pass = FloatPass(prepared.problem)

    @np.errstate(all="ignore")
    def contains(self, points: Floats) -> Bits:
        """Whether each point is in the domain, exactly."""
        problem = self._problem
        inside = np.logical_and.reduce((problem.lower <= points) & (points <= problem.upper), axis=1)

        slacks = problem.b - points @ problem.A.T
        sizes = abs(points) @ abs(problem.A.T) + abs(problem.b)
        errors = relative_error(problem.dim + 1) * sizes + UNDERFLOW
        inside &= ~(slacks < -errors).any(axis=1)
        is_sure = (slacks > errors).all(axis=1)
        for index in np.flatnonzero(inside & ~is_sure):
            inside[index] = min(exact_slacks(problem, points[index])) >= 0
        return inside

    def packed_patterns(self, points: Floats) -> Bits:
        """The patterns at points of the domain, laid out like ``Columns.packed``."""
        packed = np.empty((len(points), self._problem.pattern_bytes), dtype=np.uint8)
        batch = points_at_once(self._problem)
        for start in range(0, len(points), batch):
            patterns = self.locate(points[start : start + batch]).patterns
            packed[start : start + batch] = np.packbits(patterns, axis=1, bitorder="little")
        return packed

    def locate(self, points: Floats) -> Located:
        """The patterns and the ties at a batch of points of the domain."""
        patterns, doubts = self._float_pass.patterns(points)
        tied = np.zeros(patterns.shape, np.uint8)
        broken = np.zeros(patterns.shape, np.uint8)
        for index in np.flatnonzero(doubts.any(axis=1)):
            if planner.measures_by_passes(self._problem):
                signs = self.signs(points[index])
                patterns[index] = signs.pattern
                tied[index] = signs.tied
                broken[index] = signs.ties
            else:
                tied[index], broken[index] = self._settle(points[index], patterns[index], doubts[index])
        return Located(patterns, tied, broken)

    def signs(self, x: Floats) -> Signs:
        """The states of a large network's gates at x. Warns if any is not proved."""
        signs = Signs(self._prepared, x, self._step_inwards(x))
        signs.warn_if_unproved()
        return signs

    @np.errstate(all="ignore")
    def place(self, x: Floats) -> Place:
        """The region of one point of the domain."""
        if planner.measures_by_passes(self._problem):
            signs = self.signs(x)
            return Place(signs.pattern, signs.ties, self._inner_point_by_passes(x, signs))
        (pattern,), _, (ties,) = self.locate(x[None])
        return Place(pattern, ties, self._inner_point(x, pattern))

    def _settle(self, x: Floats, pattern: Bits, doubts: Bits) -> tuple[Bits, Bits]:
        """Correct the gates in doubt from their exact rows, and return the marks of the ties that were broken."""
        problem = self._problem
        values_at_x = self._prepared.exact.rows(x[:, None])
        rows = self._prepared.exact.rows(problem.hull)
        step = self._step_inwards(x)

        ties = np.zeros_like(pattern)
        all_tied = np.zeros_like(pattern)
        stages = zip(problem.stages, *map(problem.stage_states, (pattern, doubts, ties)), strict=True)
        for index, (stage, states, stage_doubts, stage_ties) in enumerate(stages):
            if states is None or stage_doubts is None or stage_ties is None or not stage_doubts.any():
                continue
            values_at_x.select(pattern)
            rows.select(pattern)
            units = np.flatnonzero(stage_doubts)
            tied = decide_by_values(stage, states, units, values_at_x.integers(index, units)[:, 0])
            broken, _ = break_ties(stage, states, tied, partial(self._gradient_of_lead, rows, index), step)
            stage_ties[broken] = 1
            problem.stage_states(all_tied)[index][tied] = 1
        return all_tied, ties

    def _gradient_of_lead(self, rows: ExactForms, index: int, unit: int, rival: int | None) -> Gradient:
        lead = rows.integers(index, np.array([unit]))[0]
        if rival is not None:
            lead = lead - rows.integers(index, np.array([rival]))[0]
        slopes = zip(self._problem.free.tolist(), lead[:-1].tolist(), strict=True)
        return {axis: slope for axis, slope in slopes if slope}

    def _inner_point(self, x: Floats, pattern: Bits) -> Floats:
        """x if floats show it to be interior, or else the farthest of some points along the step that they do."""
        lengths = np.append(0.0, 2.0 ** -np.arange(10, 50, 4)) * max(1.0, abs(x).max())
        points = x + lengths[:, None] * nearest_floats(self._step_inwards(x))
        patterns, doubts = self._float_pass.patterns(points)
        is_in_region = (patterns == pattern).all(axis=1) & ~doubts.any(axis=1)
        for point in points[is_in_region]:
            if self._is_strictly_inside(point):
                return point
        return np.full(len(x), np.nan)

    def _inner_point_by_passes(self, x: Floats, signs: Signs) -> Floats:
        """x if it is interior, or else a point along the step. Each trial costs a long pass, so there is only one."""
        if not is_on_boundary(signs.ties) and self._is_strictly_inside(x):
            return x

        # Half way to the next boundary, since a shorter step would be bent more by rounding.
        step = nearest_floats(signs.step)
        lengths_to_walls = (signs.margins / abs(signs.slopes(step)))[signs.has_wall]
        length = np.fmin.reduce(lengths_to_walls, initial=max(1.0, abs(x).max()) / 1024) / 2
        ever_nearer = (x + length / 16**power * step for power in range(8))
        point = next(filter(self._is_strictly_inside, ever_nearer), None)
        if point is not None:
            there = Signs(self._prepared, point, signs.step)
            if not is_on_boundary(there.ties) and np.array_equal(there.pattern, signs.pattern):
                return point
        return np.full(len(x), np.nan)

    def _step_inwards(self, x: Floats) -> list[Rational]:
        return step_inwards(self._problem, x)

    def _is_strictly_inside(self, x: Floats) -> bool:
        problem = self._problem
        is_between = (problem.lower < x) & (x < problem.upper)
        return bool(is_between[problem.free].all()) and all(slack > 0 for slack in exact_slacks(problem, x))
