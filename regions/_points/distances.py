"""How far each input is from the boundary of its region.

A region is convex, so from inside it the nearest boundary is the nearest of its gates' hyperplanes. The distance to
one is the gate's margin over the dual norm of the margin's gradient.

Every gate gets a lower bound on its distance, and ``walls`` brings the few that may be nearest to nine digits. Here
the bounds come from the gradients of all gates. Where those cost too much, or rounding leaves them too loose, they
come from ``screening``.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from regions import _planner as planner
from regions._base import Bits, Floats, checkpoint
from regions._enumerate.prepared import PreparedProblem
from regions._model import Problem, forward
from regions._points.locate import Locator
from regions._points.passes import points_at_once
from regions._points.screening import screened_distance
from regions._points.ties import is_on_boundary, may_have_wall
from regions._points.walls import Distances, Nearest, may_be_nearer
from regions._rounding import LEAST_FACTOR, factor_sizes, relative_error

_DUAL_ORDERS = {1: math.inf, 2: 2.0, math.inf: 1.0}
_NUMBERS_PER_BATCH = 1 << 22
_POINTS_PER_BATCH = 64
_MOST_OPEN_WALLS = 32  # for a point; probes cost less than measuring more of them again


class Measured(NamedTuple):
    """Some points' ``distances``, and whether each is on a boundary only because a pool's candidates tie."""

    distances: Floats
    by_pool_ties: Bits


def distances_to_boundaries(
    problem: Problem, points: Floats, order: float, ignores_pool_ties: bool
) -> Iterator[Measured]:
    """The distances in the norm of this order, for some points at a time."""
    if not problem.gate_count:
        yield Measured(np.full(len(points), np.inf), np.zeros(len(points), bool))
        return

    ruler = _Ruler(problem, _DUAL_ORDERS[order], ignores_pool_ties)
    if planner.screens_by_probes(problem):
        yield from map(ruler.by_probes, points)
        return

    for start in range(0, len(points), ruler.batch):
        checkpoint()
        yield ruler.by_gradients(points[start : start + ruler.batch])


class _Ruler:
    """Measures distances in either way. ``by_gradients`` takes up to ``batch`` points at once."""

    def __init__(self, problem: Problem, dual: float, ignores_pool_ties: bool) -> None:
        self._problem = problem
        self._dual = dual
        self._ignores_pool_ties = ignores_pool_ties
        self._locator = Locator(PreparedProblem(problem))
        self._sizes = [stage.mapped(factor_sizes) for stage in problem.stages]

        nodes = problem.dim + sum(stage.width for stage in problem.stages)
        self._axes_at_once = max(1, min(problem.dim, _NUMBERS_PER_BATCH // nodes))
        self._jacobians_at_once = max(1, _NUMBERS_PER_BATCH // (nodes * (self._axes_at_once + 1)))
        # A pass in fixed point is slow to set up, so the points of several Jacobians' batches share one.
        self.batch = max(self._jacobians_at_once, min(_POINTS_PER_BATCH, points_at_once(problem)))

    def by_probes(self, x: Floats) -> Measured:
        signs = self._locator.signs(x)
        is_zero, by_pool_ties = self._zeros(signs.ties[None])
        distance = 0.0 if is_zero[0] else screened_distance(self._problem, self._sizes, x, signs, self._dual)
        return Measured(np.array([distance]), by_pool_ties)

    def by_gradients(self, points: Floats) -> Measured:
        patterns, tied, broken = self._locator.locate(points)
        is_zero, by_pool_ties = self._zeros(broken)
        distances = np.zeros(len(points))
        if not is_zero.all():
            distances[~is_zero] = self._nearest(points[~is_zero], patterns[~is_zero], tied[~is_zero])
        return Measured(distances, by_pool_ties)

    def _zeros(self, broken: Bits) -> tuple[Bits, Bits]:
        """From the marks of the broken ties, whether each distance is zero, and whether all those ties are in pools."""
        by_any = is_on_boundary(broken)
        if not by_any.any():
            return by_any, by_any
        by_rectifiers = is_on_boundary(broken[:, self._problem.pool_starts < 0])
        return (by_rectifiers if self._ignores_pool_ties else by_any), by_any & ~by_rectifiers

    @np.errstate(all="ignore")
    def _nearest(self, points: Floats, patterns: Bits, tied: Bits) -> Floats:
        """The distance from each point to the nearest wall of its region, among the gates that are not tied."""
        margins = abs(self._margins(points[:, None], patterns, constant=1.0)[:, 0])
        starts = range(self._jacobians_at_once, len(points), self._jacobians_at_once)
        lengths = np.vstack([self._gradient_lengths(some) for some in np.split(patterns, starts)])
        margin_errors, length_errors, may_be_wall = self._errors(points, patterns)
        # The norm is a sum too, and its squares may underflow.
        length_errors += relative_error(self._problem.dim + 6) * lengths + LEAST_FACTOR
        found = Distances.of(margins, margin_errors, lengths, length_errors)
        is_no_wall = ~may_be_wall | (tied != 0)
        found.lower[is_no_wall] = np.inf
        found.upper[is_no_wall] = np.inf
        found.value[is_no_wall] = np.inf

        owners = np.arange(len(points))
        best = found.upper.argmin(axis=1)
        nearest = Nearest(self._problem, points, patterns, self._dual)
        nearest.include(owners, Distances(*(part[owners, best] for part in found)))

        is_open = may_be_nearer(found.lower, nearest.upper[:, None])
        is_too_loose = is_open.sum(axis=1) > _MOST_OPEN_WALLS
        is_open[is_too_loose] = False
        owners, gates = np.nonzero(is_open)
        nearest.settle(owners, gates, found.lower[owners, gates])
        for index in np.flatnonzero(is_too_loose):
            x = points[index]
            signs = self._locator.signs(x)
            nearest.values[index] = screened_distance(self._problem, self._sizes, x, signs, self._dual)
        return nearest.values

    def _margins(self, probes: Floats, patterns: Bits, constant: float) -> Floats:
        """The gates' margins in a pass with the patterns held, indexed [pattern, probe, gate]."""
        held = self._problem.stage_states(patterns[:, None])
        parts = []
        for stage, z, states, _ in forward(self._problem.stages, probes, held, constant):
            if states is not None:
                margins = stage.margins(z, states)
                parts.append(np.broadcast_to(margins, (len(patterns), *margins.shape[1:])))
        return np.concatenate(parts, axis=2)

    def _gradient_lengths(self, patterns: Bits) -> Floats:
        """The dual norm of each margin's gradient, a few inputs at a time: a whole Jacobian may not fit."""
        checkpoint()
        dim = self._problem.dim
        parts = []
        for start in range(0, dim, self._axes_at_once):
            axes = np.eye(min(self._axes_at_once, dim - start), dim, start)
            gradients = self._margins(axes[None], patterns, constant=0.0)
            parts.append(np.linalg.norm(gradients, self._dual, axis=1))
        return np.linalg.norm(parts, self._dual, axis=0)

    def _errors(self, points: Floats, patterns: Bits) -> tuple[Floats, Floats, Bits]:
        """Bounds on the rounding in each margin and in all its slopes together; and which gates may make a wall.

        Written out, a margin is a sum with a term for each path through the network. A pass on magnitudes adds up
        their sizes, and no term is rounded more often than the stages so far have terms.
        """
        held = self._problem.stage_states(patterns[:, None])
        probes = np.stack([factor_sizes(points), np.ones_like(points)], axis=1)
        constants = np.array(
            [[1.0], [0.0]]
        )  # a margin has the biases among its terms, and a gradient does not
        roundings = 1
        margin_errors = []
        length_errors = []
        may_be_wall = []
        for stage, sizes, states, _ in forward(self._sizes, probes, held, constants, factor_sizes):
            roundings += sum(linear.terms + 1 for _, linear in stage.sources) + 2
            if states is not None:
                may_be_wall.append(may_have_wall(stage, states[:, 0], sizes[:, 1] != 0))
                sizes = stage.margins(sizes, states, 1)
                margin_errors.append(relative_error(roundings) * sizes[:, 0])
                length_errors.append(relative_error(roundings) * sizes[:, 1])
        return np.hstack(margin_errors), np.hstack(length_errors), np.hstack(may_be_wall)
