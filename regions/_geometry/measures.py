"""The numbers that describe each region, for tables, exports and pictures."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from regions._base import Bits, InputError, Ints
from regions._geometry.subdivision import Subdivision
from regions._model import Problem, Slice, input_rows
from regions._points.passes import counts_in_layers

Measures: TypeAlias = dict[str, NDArray[Any]]  # each has an entry, or a row, for each region

# The slope is that along the domain, so its largest norm is the Lipschitz constant there.
_OF_A_BATCH = {
    "inradius": lambda batch: batch.balls[0],
    "facets": lambda batch: np.diff(batch.facets[1]),
    "slope_norm": lambda batch: _largest_singular_values(batch.slopes),
    "slope_rank": lambda batch: batch.slope_ranks,
    "active_units": lambda batch: active_units(batch.problem, batch.patterns),
}
MEASURES = tuple(_OF_A_BATCH)


def region_measures(part: Subdivision, data: Any = None, names: tuple[str, ...] = MEASURES) -> Measures:
    """Those ``names``, and with ``data`` also "data_points". "active_units" has a column for each layer."""
    counts = {} if data is None else {"data_points": points_inside(part, data)}
    parts = [[_OF_A_BATCH[name](batch) for name in names] for batch in part.batches()]
    return dict(zip(names, map(np.concatenate, zip(*parts, strict=True)), strict=True)) | counts


def chosen_measures(part: Subdivision, wanted: bool, data: Any) -> Measures:
    """For a table or an export. Giving data asks for all the measures."""
    return region_measures(part, data) if wanted or data is not None else {}


def points_inside(part: Subdivision, data: Any) -> Ints:
    """A point on a boundary counts for one region, and a point outside the domain for none."""
    try:
        points, _ = input_rows(data, part.problem.layout)
    except InputError as error:
        hint = "; on a slice, data are given in its coordinates t" * isinstance(part.domain, Slice)
        raise InputError(f"cannot count the data in the regions: {error}{hint}") from None
    return np.bincount(part.locate(points) + 1, minlength=len(part) + 1)[1:]


def active_units(problem: Problem, patterns: Bits) -> Ints:
    """How many units of each layer are on. A fold's own patterns leave out those that never switch."""
    always = problem.network_patterns(np.zeros((1, problem.gate_count), np.uint8))
    units = problem.switching_units
    own = counts_in_layers(
        problem.states_of(patterns, units), np.searchsorted(units, problem.network_offsets)
    )
    return own + counts_in_layers(always, problem.network_offsets)


def _largest_singular_values(slopes: NDArray[Any]) -> NDArray[Any]:
    norms, finite = np.full(len(slopes), np.inf), np.isfinite(slopes).all(axis=(1, 2))
    norms[finite] = np.linalg.svd(slopes[finite], compute_uv=False).max(axis=1, initial=0.0)
    return norms
