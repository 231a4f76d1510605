"""The outputs' slopes within a flat domain. They are judged anew, as the slopes out of it may be far larger."""

import numpy as np

from regions._base import Floats
from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.table import Columns
from regions._exact.numbers import nearest_floats
from regions._points.bounded_rows import BoundedRows
from regions._points.coefficients import flatten_outputs, refine_free_slopes
from regions._rounding import relative_error


@np.errstate(all="ignore")
def slopes_within(prepared: PreparedProblem, columns: Columns, maps: BoundedRows) -> Floats:
    """A row for each of those of the ``maps``, along orthonormal directions. On a box those are its free axes."""
    problem = prepared.problem
    if problem.flat is None:
        found = _without_constants(maps.rows[:, problem.free], maps.slope_errors.copy())
        refine_free_slopes(found, prepared, columns)
    else:
        errors = maps.slope_errors + relative_error(problem.dim) * maps.slope_sizes
        found = _without_constants(maps.rows[:, :-1] @ problem.flat.basis, errors * len(problem.free))
        flatten_outputs(found, problem, columns)

    slopes = found.rows[:, :-1]
    if len(places := np.flatnonzero(found.loose_slopes)):
        exact = prepared.exact.rows(problem.exact_hull)
        for place in places.tolist():
            region, output = divmod(place, problem.network.output_dim)
            exact.select(problem.unpack(columns.packed[region]))
            (row,) = exact.rationals(len(problem.stages) - 1, np.array([output]))
            slopes[place] = nearest_floats(row[:-1])
        if problem.flat is not None:  # from the free coordinates to the basis
            slopes[places] = slopes[places] @ problem.flat.basis[problem.free]
    return slopes


def _without_constants(slopes: Floats, errors: Floats) -> BoundedRows:
    return BoundedRows(np.pad(slopes, ((0, 0), (0, 1))), errors, np.zeros(len(slopes)))
