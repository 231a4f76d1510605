"""The numbers that describe each region, for tables, exports and pictures."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from regions._base import Bits, InputError, Ints, point_rows, ragged_owners
from regions._complex.geometry import RegionBatch
from regions._complex.ranks import slope_ranks
from regions._complex.subdivision import Subdivision
from regions._model import Problem, Slice

Measures: TypeAlias = dict[str, NDArray[Any]]  # each has an entry, or a row, for each region

# The slope is that along the domain, so its largest norm is the Lipschitz constant there.
_OF_A_BATCH = {
    "inradius": lambda batch: batch.balls[0],
    "facets": lambda batch: np.diff(batch.facets[1]),
    "slope_norm": lambda batch: _largest_singular_values(batch.slopes),
    "slope_rank": lambda batch: slope_ranks(batch.problem, batch.patterns, batch.slopes),
    "active_units": lambda batch: active_units(batch.problem, batch.patterns),
}
MEASURES = tuple(_OF_A_BATCH)


def region_measures(part: Subdivision, data: Any = None, names: tuple[str, ...] = MEASURES) -> Measures:
    """Those ``names``, and with ``data`` also "data_points". "active_units" has a column for each layer."""
    parts = [measures for _, measures in measured_batches(part, data, names)]
    return {name: np.concatenate([measures[name] for measures in parts]) for name in parts[0]}


def measured_batches(
    part: Subdivision, data: Any, names: tuple[str, ...]
) -> Iterator[tuple[RegionBatch, Measures]]:
    counts, start = None if data is None else points_inside(part, data), 0
    for batch in part._batches():
        measures = {name: _OF_A_BATCH[name](batch) for name in names}
        if counts is not None:
            measures["data_points"] = counts[start : start + len(batch)]
        yield batch, measures
        start += len(batch)


def points_inside(part: Subdivision, data: Any) -> Ints:
    """A point on a boundary counts for one region, and a point outside the domain for none."""
    try:
        points, _ = point_rows(data, part.dim)
    except InputError as error:
        hint = "; on a slice, data are given in its coordinates t" * isinstance(part.domain, Slice)
        raise InputError(f"cannot count the data in the regions: {error}{hint}") from None
    return np.bincount(part.locate(points) + 1, minlength=len(part) + 1)[1:]


def active_units(problem: Problem, patterns: Bits) -> Ints:
    """How many units of each layer are on. A fold's own patterns leave out those that never switch."""
    offsets, fold = problem.layer_offsets, problem.fold
    counts = np.zeros((len(patterns), len(offsets) - 1), np.int64)
    for layer in range(counts.shape[1]):
        counts[:, layer] = patterns[:, offsets[layer] : offsets[layer + 1]].sum(axis=1)
    if fold is not None:
        always = fold.patterns(np.zeros(problem.gate_count, np.uint8)) > 0
        counts += np.bincount(ragged_owners(problem.network_offsets)[always], minlength=counts.shape[1])
    return counts


def _largest_singular_values(slopes: NDArray[Any]) -> NDArray[Any]:
    norms, finite = np.full(len(slopes), np.inf), np.isfinite(slopes).all(axis=(1, 2))
    norms[finite] = np.linalg.svd(slopes[finite], compute_uv=False).max(axis=1, initial=0.0)
    return norms
