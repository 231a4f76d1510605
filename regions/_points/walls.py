"""Distances from points to single walls, as intervals, and how the least of them is brought to nine digits.

Whoever has bounds on all the walls hands over the few that may be nearest. Those are measured again in fixed point,
and what even that leaves open, in rationals.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regions._base import Bits, Floats, Ints
from regions._exact.fixed_margins import fixed_margins, margin_seeds
from regions._exact.gradients import ExactGradients
from regions._exact.numbers import nearest_float, nearest_floats, rational
from regions._model import Problem
from regions._points.passes import points_at_once
from regions._rounding import LEAST_FACTOR, REPORTED_ERROR, SAFETY, relative_error

_WIDEST = REPORTED_ERROR / 2  # the share of a distance by which its bounds may differ
_MORE_BITS = (24, 200)  # for each try in fixed point; a near wall's margin is small beside its terms
_LIMBS = 4  # about how many floats' room a number takes in fixed point


class Distances(NamedTuple):
    """Each true distance lies between ``lower`` and ``upper``, and so does its ``value``."""

    lower: Floats
    value: Floats
    upper: Floats

    @classmethod
    @np.errstate(all="ignore")
    def of(
        cls, margins: Floats, margin_errors: Floats, lengths: Floats, length_errors: Floats
    ) -> "Distances":
        """From the sizes of the margins and the lengths of their gradients. An overflow leaves no bound."""
        rounding = relative_error(6)
        lower = (margins - margin_errors) / (lengths + length_errors) * (1 - rounding)
        upper = (margins + margin_errors) / (lengths - length_errors) * (1 + rounding)
        is_finite = np.isfinite(margins + margin_errors + lengths + length_errors)
        lower = np.where(is_finite & (margins > margin_errors), lower, 0.0)
        upper = np.where(is_finite & (lengths > length_errors), upper, np.inf)
        lower[lengths + length_errors == 0] = np.inf  # a constant margin makes no wall
        return cls(lower, np.where(upper < np.inf, margins / lengths, np.inf), upper)


def may_be_nearer(lower: Floats, least_upper: Floats) -> NDArray[np.bool_]:
    """Whether a wall could change one of the nine digits of the least distance so far."""
    return lower < least_upper * (1 - _WIDEST)


def lengths_of(gradients: Floats, dual: float) -> tuple[Floats, Floats]:
    """The norm of each row, and a bound on the error of that sum."""
    lengths = np.linalg.norm(gradients, dual, axis=-1)
    roundings = np.count_nonzero(gradients, axis=-1) + 2
    return lengths, relative_error(1) * roundings * lengths + LEAST_FACTOR * (roundings > 2)


class Nearest:
    """The least distance found so far from each of some points, which have these patterns."""

    def __init__(self, problem: Problem, points: Floats, patterns: Bits, dual: float) -> None:
        self.values = np.full(len(points), np.inf)
        self.upper = np.full(len(points), np.inf)
        self._problem = problem
        self._points = points
        self._patterns = patterns
        self._dual = dual

    def include(self, owners: Ints, found: Distances) -> None:
        """Take in the distances of some walls, each from the point that owns it."""
        np.minimum.at(self.upper, owners, found.upper)
        is_least = found.upper == self.upper[owners]
        self.values[owners[is_least]] = found.value[is_least]

    def settle(self, owners: Ints, gates: Ints, lower: Floats) -> None:
        """Bring the ``values`` to nine digits, given lower bounds for all the walls that could be nearer."""
        lower = lower.copy()
        size = max(1, points_at_once(self._problem) // _LIMBS)
        for more_bits in _MORE_BITS:
            for index, places, units in batches_by_stage(self._problem, gates, size):
                is_open = may_be_nearer(lower[places], self.upper[owners[places]])
                if is_open.any():
                    places = places[is_open]
                    found = self._in_fixed_point(owners[places], index, units[is_open], more_bits)
                    lower[places] = np.maximum(lower[places], found.lower)
                    self.include(owners[places], found)

        for index, places, units in batches_by_stage(self._problem, gates, 1):
            if may_be_nearer(lower[places], self.upper[owners[places]]).any():
                distance = np.array([self._in_rationals(owners[places[0]], index, units)])
                self.include(owners[places], Distances(distance, distance, distance))

        # The least upper bound may have come with a value that a later lower bound has overtaken.
        np.maximum(self.values, self.upper * (1 - _WIDEST), out=self.values)

    @np.errstate(all="ignore")
    def _in_fixed_point(self, owners: Ints, index: int, units: Ints, more_bits: int) -> Distances:
        stages = self._problem.stages[: index + 1]
        held = self._problem.stage_states(self._patterns[owners])[: index + 1]
        seeds = margin_seeds(stages[index], held[index], units)
        found = fixed_margins(stages, self._points[owners], held, seeds, more_bits)
        lengths, rounding = lengths_of(found.slopes, self._dual)
        length_errors = rounding + SAFETY * found.slope_errors.sum(axis=1)
        return Distances.of(abs(found.values), found.value_errors, lengths, length_errors)

    def _in_rationals(self, owner: int, index: int, unit: Ints) -> float:
        """Only the last few operations round."""
        stages = self._problem.stages
        held = self._problem.stage_states(self._patterns[owner])
        (seed,) = margin_seeds(stages[index], held[index], unit)
        factors = {int(place): int(seed[place]) for place in np.flatnonzero(seed)}
        form = ExactGradients(stages, held, math.inf).form(index, factors)
        assert form is not None
        if not form.slopes:
            return math.inf

        x = self._points[owner].tolist()
        margin = form.constant + sum(slope * rational(x[axis]) for axis, slope in form.slopes.items())
        steepest = max(map(abs, form.slopes.values()))  # dividing by it keeps the floats in range
        sizes = nearest_floats([abs(slope) / steepest for slope in form.slopes.values()])
        length = 1.0 if self._dual == math.inf else math.fsum(sizes**self._dual) ** (1 / self._dual)
        return nearest_float(abs(margin) / steepest / rational(length))


def batches_by_stage(problem: Problem, gates: Ints, size: int) -> Iterator[tuple[int, Ints, Ints]]:
    """Up to ``size`` gates of one stage at a time: its index, their places among ``gates``, and their units."""
    start = 0
    for index, stage in enumerate(problem.stages):
        if stage.gated:
            places = np.flatnonzero((start <= gates) & (gates < start + stage.width))
            for first in range(0, len(places), size):
                some = places[first : first + size]
                yield index, some, gates[some] - start
            start += stage.width
