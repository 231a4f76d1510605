"""What rounding has done to a window's fold: as its arithmetic says, or as random probes measure it.

A worst-case bound on the rounding of float64 outgrows the values of a deep network, although the real error stays
near the last digit. So ``ProbeAudit`` lets the sweep run in float64 with a guessed *margin*, and measures the error
beside it. With the gates held, each stage's input is a linear map C of the variables, and the sweep has some C'. A pass
in fixed point gives C at the variables' reference values and along a few Gaussian probes, and the differences from C'
bound each unit's error. The sweep never sees the probes, so they are independent of what they test. docs/exactness.md
has the whole argument.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regions._base import Floats, Ints, ragged_offsets
from regions._exact.fixed import Fixed, FixedArithmetic
from regions._exact.probes import PROBES, length_bounds
from regions._fold.sweep import Forms, Passage, StageSums
from regions._fold.variables import Spread
from regions._model import Dense, Diagonal, LinearMap, Sparse, Stage
from regions._rounding import SAFETY, UNDERFLOW, relative_error

# These only steer. The guess is a share of a unit's usual size, and far above both the error and what probes can show.
_GUESSED_ERROR = 2.0**-24
_FEW_VARIABLES = 256  # beyond them, what probes can show grows by about the cube of their number
_MORE_BITS = 3  # so that the bounds of the pass in fixed point are below the errors that it measures


class Refuted(Exception):
    """The probes could not confirm the guess."""


class DisturbedRows(NamedTuple):
    """The ``coefficients`` of some units, with a row for each variable, and their ``Disturbances``."""

    coefficients: Floats
    of_constants: Floats
    of_slopes: Floats


class Audit:
    """For an arithmetic that bounds its own errors, or claims none. Call its methods in this order, stage by stage."""

    def margin(self, index: int) -> Floats | None:
        """How far to assume that each unit of the stage is off, anywhere on the window, beyond its own errors."""
        return None

    def confirm(self, z: StageSums, spread: Spread) -> None:
        """Raise ``Refuted`` unless the margin holds."""

    def rows(self, units: Ints, z: Forms, spread: Spread) -> DisturbedRows:
        """These units, whose forms are ``z``, as the small network is to have them."""
        return DisturbedRows(z.coefficients, abs(spread.reference) @ z.errors, spread.reach @ z.errors)

    def pass_on(self, passage: Passage | None, spread: Spread) -> None:
        """Go through the stage's gates. The ``spread`` now has their variables."""


class ProbeAudit(Audit):
    """All its bounds hold, or it raises ``Refuted``, except with a chance below ``risk``."""

    def __init__(
        self, stages: Sequence[Stage], spread: Spread, random: np.random.Generator, risk: float
    ) -> None:
        self._stages = stages
        self._random = random
        self._risk = risk
        self._last_reader = {
            source: index for index, stage in enumerate(stages) for source, _ in stage.sources
        }
        self._dim = dim = len(spread.reference) - 1
        self._arithmetic = FixedArithmetic(
            stages, spread.reference[:dim], _MORE_BITS, along=spread.reach[:dim]
        )

        self._probes = np.zeros((PROBES, 0))
        self._draw(spread)
        self._one = self._arithmetic.numbers(np.ones((1, 1)))
        # For each value that is still to be read: its true values at the reference, its true slopes along the probes,
        # and the squares of its usual sizes.
        self._at_reference = {0: self._arithmetic.numbers(spread.reference[None, :dim])}
        self._along_probes = {0: self._arithmetic.numbers(self._probes[:, :dim])}
        self._squares = {0: spread.sizes[:dim] ** 2}

    def margin(self, index: int) -> Floats:
        stage, arithmetic = self._stages[index], self._arithmetic
        self._index = index
        weights = [(arithmetic.weights(linear, index), source) for source, linear in stage.sources]
        terms = [(linear, self._at_reference[source]) for linear, source in weights]
        if stage.bias.any() or not terms:
            terms.append((arithmetic.weights(Dense(stage.bias[:, None]), index), self._one))
        at_reference = arithmetic.product(terms, index)
        terms = [(linear, self._along_probes[source]) for linear, source in weights]
        if terms:
            along_probes = arithmetic.product(terms, index)
        else:
            along_probes = arithmetic.numbers(np.zeros((PROBES, stage.width)))

        # A usual size is the root sum of squares of all of a unit's terms, so a cancellation does not hide them.
        squares = stage.bias**2
        for source, linear in stage.sources:
            squares += linear.mapped(np.square).apply(self._squares[source])
        squares = np.maximum(squares, at_reference.floats()[0][0] ** 2)

        for values in (self._at_reference, self._along_probes, self._squares):
            for value in [value for value in values if self._last_reader.get(value, -1) <= index]:
                del values[value]
        self._at_reference[index + 1] = at_reference
        self._along_probes[index + 1] = along_probes
        self._squares[index + 1] = squares
        growth = max(1.0, self._probes.shape[1] / _FEW_VARIABLES) ** 3
        self._margin = _GUESSED_ERROR * growth * np.sqrt(squares)
        return self._margin

    def confirm(self, z: StageSums, spread: Spread) -> None:
        """If any unit's margin is too small, the first such unit has to pass this test, so all share one risk."""
        value = self._index + 1
        claimed, errors = z.at(spread.reference[None])
        at_reference = _gaps(self._at_reference[value], claimed, errors)[0]
        claimed, errors = z.at(self._probes)
        of_slopes = self._slope_bounds(_gaps(self._along_probes[value], claimed, errors), self._risk / 2)
        if not ((at_reference + of_slopes) * SAFETY <= self._margin).all():
            raise Refuted

    def rows(self, units: Ints, z: Forms, spread: Spread) -> DisturbedRows:
        """The constants are worked out again, so that the rows are right at the reference."""
        index, arithmetic = self._index, self._arithmetic
        slopes = z.coefficients.copy()
        slopes[self._dim] = 0.0
        claim = arithmetic.weights(Dense(-slopes.T), index)
        truth = arithmetic.weights(Diagonal(np.ones(len(units))), index)

        def left_over(true: Fixed, points: Floats) -> tuple[Floats, Floats]:
            terms = [(truth, true.columns(units)), (claim, arithmetic.numbers(points))]
            return arithmetic.product(terms, index).entries()

        (constants,), (of_constants,) = left_over(self._at_reference[index + 1], spread.reference[None])
        gaps, errors = left_over(self._along_probes[index + 1], self._probes)
        share = 1 / (2 * len(self._stages) * len(units))
        of_slopes = self._slope_bounds(abs(gaps) + errors, share * self._risk)

        # The variables' reaches rest on the margin, with the constants as the sweep had them.
        moved = abs(constants - z.coefficients[self._dim])
        if not ((moved + of_constants + of_slopes) * SAFETY <= self._margin[units]).all():
            raise Refuted
        slopes[self._dim] = constants
        return DisturbedRows(slopes, of_constants, of_slopes)

    def pass_on(self, passage: Passage | None, spread: Spread) -> None:
        index, arithmetic = self._index, self._arithmetic
        value = index + 1
        if passage is None:
            return
        gains, new = passage
        self._squares[value] *= gains**2
        if new is None or not len(new.units):
            for values in (self._at_reference, self._along_probes):
                values[value] = arithmetic.scaled(values[value], gains, index)
            return

        self._draw(spread)
        self._squares[value][new.units] = spread.sizes[new.first + new.owners] ** 2
        is_live = gains != 0  # most are off
        is_live[new.units] = True
        live = np.flatnonzero(is_live)
        passing = arithmetic.weights(Diagonal(gains[live]), index)
        placing = arithmetic.weights(_placing(np.searchsorted(live, new.units), new.owners, len(live)), index)
        for values, points in (
            (self._at_reference, spread.reference[None]),
            (self._along_probes, self._probes),
        ):
            terms = (
                (passing, values[value].columns(live)),
                (placing, arithmetic.numbers(points[:, new.first :])),
            )
            values[value] = arithmetic.product(terms, index).spread(live, len(gains))

    def _draw(self, spread: Spread) -> None:
        """Give the probes their entries for the new variables: Gaussian, times the reach and the root of the rank."""
        known = self._probes.shape[1]
        scales = spread.reach[known:] * np.sqrt(np.arange(known, len(spread.reach)) + 1)
        self._probes = np.hstack([self._probes, self._random.normal(size=(PROBES, len(scales))) * scales])

    def _slope_bounds(self, gaps: Floats, risk: float) -> Floats:
        """Bounds on each unit's errors times the variables' reaches, added up in size.

        By the Cauchy-Schwarz inequality, that sum is at most the length that the probes measure, times the root of
        the sum of 1 / rank. The first variables weigh most in a unit, so this loses less than equal scales would.
        """
        return math.sqrt(1 + math.log(self._probes.shape[1])) * length_bounds(gaps, risk)


def _gaps(true: Fixed, claimed: Floats, errors: Floats) -> Floats:
    """Bounds on the differences, from floats that are within their ``errors`` of the sweep's claim."""
    gaps, true_errors = true.floats()
    gaps -= claimed
    np.abs(gaps, out=gaps)
    gaps += errors + true_errors + relative_error(5) * abs(claimed).max(axis=0)
    gaps += UNDERFLOW * (errors != 0)
    return gaps


def _placing(units: Ints, owners: Ints, width: int) -> LinearMap:
    """The map that gives each of these units, which ascend, the value of its owner."""
    offsets = ragged_offsets(np.bincount(units, minlength=width))
    return Sparse((np.ones(len(units)), owners, offsets), (width, int(owners.max()) + 1))
