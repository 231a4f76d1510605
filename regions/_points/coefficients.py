"""Regions' maps and walls in floats, with bounds on their errors.

A row whose bound is too loose is worked out again: in two floats or, behind a fold, in fixed point from the network
itself. What is still loose after that is left to the caller's rationals.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from regions import _planner as planner
from regions._base import Floats, Ints, ragged_offsets, ragged_take
from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.rebuild import float_rows, gate_walls
from regions._enumerate.table import Columns
from regions._exact.numbers import Rational, nearest_floats, rational
from regions._exact.vanishing import flat_outputs
from regions._model import Problem
from regions._points.bounded_rows import BoundedRows, Flags, allowed_error, is_probed_tile
from regions._points.jacobians import backward_maps, refine_by_passes
from regions._points.unfolded_rows import unfolded_rows

_SAMPLE, _SAMPLE_FROM = 16, 256  # regions
_MOSTLY_LOOSE = 0.2  # with this share of loose regions, it is quicker to read them all in two floats


@np.errstate(all="ignore")
def float_maps(prepared: PreparedProblem, columns: Columns) -> BoundedRows:
    """A row for each region and output, in all the coordinates."""
    problem = prepared.problem
    reader = _RowReader(prepared, np.arange(problem.dim), maps=True)
    if planner.finds_maps_backwards(problem):
        found = backward_maps(problem, problem.unpack(columns.packed))
    else:
        found = reader.read(columns)
    flatten_outputs(found, problem.everywhere, columns)

    if planner.finds_maps_backwards(problem) and planner.refines_maps_by_passes(problem):
        refine_by_passes(found, problem, problem.unpack(columns.packed))
    else:
        reader.refine(found, columns)
    return found


@np.errstate(all="ignore")
def float_walls(prepared: PreparedProblem, columns: Columns) -> BoundedRows:
    """The rows of the walls that are gates."""
    reader = _RowReader(prepared, np.arange(prepared.problem.dim), maps=False)
    found = reader.read(columns)
    reader.refine(found, columns)
    return found


@np.errstate(all="ignore")
def refine_free_slopes(found: BoundedRows, prepared: PreparedProblem, columns: Columns) -> None:
    """For the outputs' slopes along the free axes of a box, with constants of zero."""
    reader = _RowReader(prepared, prepared.problem.free, maps=True, biased=False)
    reader.retry(found, columns, reader.read)
    flatten_outputs(found, prepared.problem, columns)
    reader.refine(found, columns)


def flatten_outputs(found: BoundedRows, problem: Problem, columns: Columns) -> None:
    """Find the outputs with no slope within the domain. No precision shows that, and a clamp makes many."""
    suspects = found.may_be_flat.reshape(len(columns), problem.network.output_dim)
    if suspects.any():
        found.flatten(np.flatnonzero(flat_outputs(problem, problem.unpack(columns.packed), suspects)))


def needs_two_floats(columns: Columns, is_loose: Callable[[Columns], Flags]) -> bool:
    """Whether one float would be wasted on these regions, to judge from a few of them."""
    if len(columns) < _SAMPLE_FROM:
        return False
    sample = columns.take(np.linspace(0, len(columns) - 1, _SAMPLE).astype(np.int64))
    return bool(is_loose(sample).mean() > _MOSTLY_LOOSE)


def rounded_wall(row: list[Rational]) -> Floats:
    """Scaled first, if the range of floats would not hold its direction."""
    steepest = max(map(abs, row[:-1]))
    if steepest and not (rational(1e-290) < steepest and max(steepest, abs(row[-1])) < rational(1e308)):
        row = [entry / max(steepest, abs(row[-1]) / 2**1000) for entry in row]
    return nearest_floats(row)


@dataclass(frozen=True)
class _RowReader:
    """Reads the rows of regions' outputs or of their gate walls, along these ``axes``, with the kernel."""

    prepared: PreparedProblem
    axes: Ints
    maps: bool
    biased: bool = True

    def read(self, columns: Columns) -> BoundedRows:
        """In one float, unless that is foreseeably too few."""
        sharp = self.prepared.everywhere.sharpened() is not None and needs_two_floats(columns, self._is_loose)
        return self._in_floats(columns, sharp)

    def refine(self, found: BoundedRows, columns: Columns) -> None:
        """Work out the loose rows again, with more digits."""
        problem = self.prepared.problem
        if not problem.is_disturbed:
            self.retry(found, columns, partial(self._in_floats, sharp=True))
            self.retry(found, columns, partial(self._in_floats, sharp=True, tight=True))
        elif problem.flat is None:  # a flat polytope's fold has other rows than the network, off its hull
            self.retry(found, columns, self._unfolded)

    def retry(self, found: BoundedRows, columns: Columns, read: Callable[[Columns], BoundedRows]) -> None:
        if (loose := found.loose).any():
            some, places = self._regions_with(columns, loose)
            found.improve(places, read(some))

    def _in_floats(self, columns: Columns, sharp: bool, tight: bool = False) -> BoundedRows:
        """The kernel has one bound for a whole row, so slopes or constants that it fails are read again alone."""
        read = partial(float_rows, maps=self.maps, tight=tight)
        along = self._along(self.axes, sharp)
        rows, errors = read(along, columns, biased=self.biased)
        problem = self.prepared.problem
        as_wholes = problem.is_disturbed and (planner.is_large(problem) or is_probed_tile(problem))
        found = BoundedRows(rows, errors.copy(), errors * self.biased, as_wholes, allowed_error(problem))
        if self.biased and (loose := found.loose_slopes).any():
            some, places = self._regions_with(columns, loose)
            rows, errors = read(along, some, biased=False)
            found.improve_slopes(places, rows[:, :-1], errors)
        if self.biased and (loose := found.loose_constants).any():
            some, places = self._regions_with(columns, loose)
            rows, errors = read(self._along(self.axes[:0], sharp), some)
            found.improve_constants(places, rows[:, -1], errors)
        return found

    def _unfolded(self, columns: Columns) -> BoundedRows:
        return unfolded_rows(self.prepared.along(self.axes), columns, maps=self.maps, biased=self.biased)

    def _along(self, axes: Ints, sharp: bool) -> PreparedProblem:
        along = self.prepared.along(axes)
        return (along.sharpened() or along) if sharp else along

    def _is_loose(self, columns: Columns) -> Flags:
        """For each region, whether it has a row in one float that a second would help."""
        found = self._in_floats(columns, sharp=False)
        counts = ragged_offsets(found.loose & ~found.may_be_flat)
        return np.diff(counts[self._offsets(columns)]) > 0

    def _offsets(self, columns: Columns) -> Ints:
        """Where each region's rows start."""
        problem = self.prepared.problem
        if self.maps:
            return np.arange(len(columns) + 1) * problem.network.output_dim
        return gate_walls(columns, problem.gate_count)[1]

    def _regions_with(self, columns: Columns, marked: Flags) -> tuple[Columns, Ints]:
        """The regions that have a marked row, and the places of all their rows."""
        offsets = self._offsets(columns)
        regions = np.flatnonzero(np.diff(ragged_offsets(marked)[offsets]))
        return columns.take(regions), ragged_take(offsets, regions)[0]
