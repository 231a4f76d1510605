"""What can be said about regions near given inputs, when there are too many to enumerate."""

import warnings
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regions._api.enumeration import region_at
from regions._api.partition import Region, as_region
from regions._base import (
    Arithmetic,
    Array,
    Bits,
    Floats,
    InputError,
    Ints,
    LazySequence,
    Norm,
    PoolTies,
    Result,
    check_choice,
    check_room,
    counted,
    norm_order,
    positive_number,
    whole_number,
)
from regions._enumerate.boxes import count_on_boxes
from regions._enumerate.prepared import PreparedProblem
from regions._io.readers import Model, load
from regions._model import Domain, InputLayout, Network, Problem, input_rows
from regions._parallel import Deadline, Workers, best_effort, progress, warn
from regions._points.distances import distances_to_boundaries
from regions._points.locate import Locator
from regions._points.passes import orthonormal_directions, switching_units
from regions._queries.local import cells_around

_MOSTLY_ALONE, _FEWEST_FOR_WARNING = 0.9, 10
_DIRECTIONS = 25


@dataclass(frozen=True, eq=False, repr=False)
class Occupancy(Result):
    """The regions that hold a sample, numbered in order of appearance. ``labels`` has the region of each sample.

    ``lower_bound`` is their number: the network has at least that many.
    """

    labels: Ints

    @property
    def sizes(self) -> Ints:
        """The number of samples in each region."""
        return np.bincount(self.labels)

    @property
    def lower_bound(self) -> int:
        return len(self.sizes)

    def __repr__(self) -> str:
        regions, samples = counted(self.lower_bound, "activation region"), counted(len(self.labels), "sample")
        return f"<Occupancy: at least {regions} (a lower bound, from {samples})>"


def occupied(net: Model, inputs: ArrayLike) -> Occupancy:
    """The activation regions that the rows of ``inputs`` lie in. Warns if nearly every sample has its own."""
    prepared = PreparedProblem(Problem.of(load(net), None))
    points, _ = input_rows(inputs, prepared.problem.layout)
    numbers: dict[bytes, int] = {}
    patterns = Locator(prepared).packed_patterns(points)
    found = Occupancy(np.array([numbers.setdefault(p.tobytes(), len(numbers)) for p in patterns], np.int64))
    distinct = len({hash(point.tobytes()) for point in points})
    if distinct >= _FEWEST_FOR_WARNING and found.lower_bound >= _MOSTLY_ALONE * distinct:
        warnings.warn(
            f"nearly every sample has its own region ({found.lower_bound:,} regions for {distinct:,} different "
            "samples), so this lower bound measures the data set rather than the network",
            stacklevel=2,
        )
    return found


@dataclass(frozen=True, eq=False, repr=False)
class Neighbourhood(LazySequence[Region]):
    """Regions in order of ``steps``, the fewest facets to cross from the first.

    If ``complete`` is false, a limit or Ctrl-C left some out.
    """

    _regions: list[Region]
    steps: Ints
    complete: bool

    def __len__(self) -> int:
        return len(self._regions)

    def _item(self, index: int) -> Region:
        return self._regions[index]

    def __repr__(self) -> str:
        claim = "exactly" if self.complete else "incomplete, at least"
        return (
            f"<Neighbourhood: {claim} {counted(len(self), 'activation region')} within "
            f"{counted(int(self.steps[-1]), 'step')} on {self[0].problem.domain}>"
        )


def around(
    net: Model,
    x: ArrayLike,
    domain: Domain | None = None,
    *,
    steps: int = 1,
    max_regions: int = 10_000,
    time_limit: float | None = None,
) -> Neighbourhood:
    """The region that holds ``x``, and those reached from it by crossing at most ``steps`` facets."""
    steps, max_regions = whole_number(steps, "steps", 0), whole_number(max_regions, "the region limit")
    first = region_at(net, x, domain)
    with Deadline(time_limit):
        cells, distances, complete = cells_around(first, steps, max_regions)
    return Neighbourhood([*map(as_region, cells)], np.array(distances), complete)


def boundary_distances(
    net: Model,
    inputs: ArrayLike,
    norm: Norm = 2,
    *,
    pool_ties: PoolTies = "count",
    time_limit: float | None = None,
) -> Any:
    """For each row of ``inputs``, the distance to the nearest input at which some unit changes state.

    ``norm`` is 1, 2 or "inf". A network with one region gives ``inf``. One bare input gives a float. With a time
    limit, that or Ctrl-C leaves NaN for the inputs not reached.

    Each distance is right to nine digits. On a large or deep network that rests on random probes, which are seeded
    from the weights and the input, and mislead with a chance below 2**-64 for each distance.

    Where a max-pool's candidates tie, as on a flat background, the distance is 0, and a warning says so.
    ``pool_ties="ignore"`` leaves out the boundaries between candidates that tie at the input.
    """
    network = load(net)
    points, bare = input_rows(inputs, network.input_layout)
    distances, _ = measure_distances(network, points, norm, pool_ties, time_limit)
    return float(distances[0]) if bare else distances


def measure_distances(
    network: Network, points: Floats, norm: Norm, pool_ties: PoolTies, time_limit: float | None
) -> tuple[Floats, int]:
    """The ``boundary_distances``, and how many of the points are on a boundary only because a pool's candidates tie."""
    check_choice("pool_ties", pool_ties, PoolTies)
    blocks = distances_to_boundaries(
        Problem.of(network, None), points, norm_order(norm), pool_ties == "ignore"
    )
    table = np.full((len(points), 2), np.nan)
    _fill(
        table, map(np.column_stack, blocks), nullcontext() if time_limit is None else best_effort(time_limit)
    )
    distances, by_pool_ties = table.T

    tied = int(np.nansum(by_pool_ties))
    if tied and pool_ties == "count":
        warn(
            f"the distance is 0 for {tied:,} of {counted(len(points), 'input')} only because candidates of a max-pool "
            "tie there, as they do on a flat background. For the distance to the other boundaries, pass ",
            in_python='pool_ties="ignore"',
            in_commands="--pool-ties ignore",
        )
    return distances.copy(), tied


@dataclass(frozen=True, eq=False, repr=False)
class LocalCounts(Result):
    """A count of activation regions for each sample: exact where ``complete``, and otherwise a lower bound."""

    counts: Ints
    complete: Bits
    radius: float
    arithmetic: Arithmetic = "exact"

    @property
    def lower(self) -> Ints:
        return self.counts

    @property
    def upper(self) -> Floats:
        return np.where(self.complete, self.counts, np.inf)

    def __repr__(self) -> str:
        stopped = int((~self.complete).sum())
        return (
            f"<LocalCounts: activation regions within {self.radius:g} of {counted(len(self.counts), 'sample')}, "
            f"{np.array2string(self.counts, threshold=8, separator=', ')}; "
            f"{f'{stopped:,} stopped at a limit, and are lower bounds' if stopped else 'all exact'}>"
        )


def local_counts(
    net: Model,
    inputs: ArrayLike,
    radius: float,
    *,
    max_regions: int | None = 10_000,
    workers: int | None = None,
    time_limit: float | None = None,
) -> LocalCounts:
    """For each row x of ``inputs``, the number of activation regions on ``Box(x - radius, x + radius)``.

    Each count stops at ``max_regions``. The time limit is for all of them, and leaves 1 for those not reached.
    """
    network, radius, threads = load(net), positive_number(radius, "the radius"), Workers(workers)
    points = _centres(inputs, network.input_layout, radius)
    most = None if max_regions is None else whole_number(max_regions, "the region limit")
    counts, complete = np.ones(len(points), np.int64), np.zeros(len(points), bool)
    with best_effort(time_limit), progress("inputs") as show:
        for index, found, whole in count_on_boxes(network, points, radius, threads, most):
            counts[index], complete[index] = max(1, found), whole
            show(index, len(points))
    return LocalCounts(counts, complete, radius)


@dataclass(frozen=True, eq=False, repr=False)
class LocalComplexity(Result):
    """A proxy for how many regions lie near each input. It is not a count of them.

    Attributes:
        units: for each input and hidden layer, how many units take both states on the points x ± radius · v.
        directions: the orthonormal rows v.
        complete: for each input, whether it was reached before a time limit or Ctrl-C. If not, its units are 0.
    """

    units: Ints
    directions: Floats
    radius: float
    complete: NDArray[np.bool_]
    arithmetic: Arithmetic = "float64"

    def __repr__(self) -> str:
        reached, missed = self.units[self.complete], int((~self.complete).sum())
        mean = f"{reached.sum() / len(reached):.4g} units on average" if len(reached) else "no units"
        return (
            f"<LocalComplexity: {mean} switch within {self.radius:g} of {counted(len(reached), 'input')}, along "
            f"{counted(len(self.directions), 'direction')} (a proxy, not a count of regions)"
            f"{f'; incomplete, {missed:,} not reached' * (missed > 0)}>"
        )


def local_complexity(
    net: Model,
    inputs: ArrayLike,
    radius: float,
    dimensions: int | None = None,
    seed: int = 0,
    *,
    time_limit: float | None = None,
) -> LocalComplexity:
    """For each row x of ``inputs``, the units of each layer that change state over the points x ± radius · v.

    The v are ``dimensions`` random orthonormal directions, the same for every input: by default 25, or as many as
    the input has. It costs two float64 forward passes a direction, and is only a proxy for ``local_counts``.
    """
    problem, radius = Problem.of(load(net), None), positive_number(radius, "the radius")
    points, dim = _centres(inputs, problem.layout, radius), problem.dim
    count = min(dim, _DIRECTIONS) if dimensions is None else whole_number(dimensions, "dimensions")
    if count > dim:
        raise InputError(f"an input with {counted(dim, 'number')} has no {count:,} orthogonal directions")
    check_room(count * dim, "the set of directions")
    directions = orthonormal_directions(count, dim, whole_number(seed, "the seed", 0))
    units = np.zeros((len(points), len(problem.network.widths)), np.int64)
    done = _fill(
        units,
        switching_units(problem, points, radius * np.vstack([directions, -directions])),
        best_effort(time_limit),
    )
    return LocalComplexity(units, directions, radius, np.arange(len(points)) < done)


def _centres(inputs: ArrayLike, layout: InputLayout, radius: float) -> Floats:
    points, _ = input_rows(inputs, layout)
    largest = max(points.max(initial=0), -points.min(initial=0))
    if largest - radius == largest + radius:
        raise InputError(f"a radius of {radius:g} is lost in rounding beside inputs of this size")
    return points


def _fill(table: Array, blocks: Iterable[Any], limit: AbstractContextManager[Any]) -> int:
    """Returns how many rows there was time for."""
    done = 0
    with limit, progress("inputs") as show:
        for rows in blocks:
            table[done : done + len(rows)] = rows
            show(done := done + len(rows), len(table))
    return done
