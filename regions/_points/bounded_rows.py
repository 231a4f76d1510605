"""Affine rows in floats, with bounds on their errors, and the test of whether they may be reported."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from regions._base import Floats, Ints
from regions._model import Problem
from regions._rounding import REPORTED_ERROR, relative_error

Flags = NDArray[np.bool_]

# A constant that is small beside its row must still have this much of itself, so that a zero is reported as zero.
_ERROR_OF_A_SMALL_CONSTANT = 1e-2
# The probes' bounds are far above the real error, and a row's constant lies thousands of tiles away.
_ERROR_IN_A_PROBED_TILE = 1e-5


@dataclass(frozen=True)
class BoundedRows:
    """Each row has slopes and then a constant. These have a bound each, since a large one would hide the other's error.

    A bound on slopes is on the 1-norm of their error, or on its length if it comes from random probes. The arrays are
    improved in place.

    With ``as_wholes`` both are judged against the whole row. That is for the fold of a large network, where working a
    row out again takes seconds, and one of a thousand outputs is bound to have small slopes.
    """

    rows: Floats
    slope_errors: Floats
    constant_errors: Floats
    as_wholes: bool = False
    tolerance: float = REPORTED_ERROR

    @property
    def slope_sizes(self) -> Floats:
        return abs(self.rows[:, :-1]) @ np.ones(self.rows.shape[1] - 1)  # faster than a sum along short rows

    @property
    def loose_slopes(self) -> Flags:
        sizes = self.slope_sizes
        if self.as_wholes:
            sizes = sizes + abs(self.rows[:, -1])
        return ~is_accurate(sizes, self.slope_errors, self.tolerance)

    @property
    def loose_constants(self) -> Flags:
        sizes = abs(self.rows[:, -1])
        in_its_row = is_accurate(self.slope_sizes + sizes, self.constant_errors, self.tolerance)
        if self.as_wholes:
            return ~in_its_row
        return ~(in_its_row & (self.constant_errors <= _ERROR_OF_A_SMALL_CONSTANT * sizes))

    @property
    def loose(self) -> Flags:
        return self.loose_slopes | self.loose_constants

    @property
    def may_be_flat(self) -> Flags:
        """The rows whose slopes may or may not be exactly zero."""
        return (self.slope_errors != 0) & ~(self.slope_sizes > 2 * self.slope_errors)

    def flatten(self, places: Ints) -> None:
        """Record that these rows' slopes are exactly zero."""
        self.rows[places, :-1] = 0.0
        self.slope_errors[places] = 0.0

    def settle(self, places: Ints, rows: Floats) -> None:
        """Take these rows, which were rounded from rationals."""
        self.rows[places] = rows
        self.slope_errors[places] = relative_error(1) * abs(rows[:, :-1]).sum(axis=1)
        self.constant_errors[places] = relative_error(1) * abs(rows[:, -1])

    def improve(self, places: Ints, other: "BoundedRows") -> None:
        """``other`` has the rows at these places again. Take from it whatever has a smaller bound there."""
        self.improve_slopes(places, other.rows[:, :-1], other.slope_errors)
        self.improve_constants(places, other.rows[:, -1], other.constant_errors)

    def improve_slopes(self, places: Ints, slopes: Floats, errors: Floats) -> None:
        better = ~(self.slope_errors[places] <= errors)
        self.rows[places[better], :-1] = slopes[better]
        self.slope_errors[places[better]] = errors[better]

    def improve_constants(self, places: Ints, constants: Floats, errors: Floats) -> None:
        better = ~(self.constant_errors[places] <= errors)
        self.rows[places[better], -1] = constants[better]
        self.constant_errors[places[better]] = errors[better]


def is_accurate(sizes: Floats, errors: Floats, tolerance: float = REPORTED_ERROR) -> Flags:
    """Whether numbers of these sizes, with these bounds on their errors, may be reported."""
    return (errors <= tolerance * sizes) & np.isfinite(sizes)


def is_probed_tile(problem: Problem) -> bool:
    return problem.is_tile and problem.arithmetic == "probabilistic"


def allowed_error(problem: Problem) -> float:
    """The share of a number that its bound may be, for it to be reported."""
    return _ERROR_IN_A_PROBED_TILE if is_probed_tile(problem) else REPORTED_ERROR
