"""What can be said about regions near given inputs, when there are too many to enumerate."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from regions._api.enumeration import region_of
from regions._base.arguments import positive_number, whole_number
from regions._base.arrays import Bits, Ints, point_rows
from regions._base.errors import InputError
from regions._complex.cell import Region
from regions._complex.crossing import Crossing
from regions._complex.description import counted
from regions._complex.geometry import RegionBatch
from regions._complex.locate import Locator
from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.run import Limits, Run
from regions._enumerate.table import Columns
from regions._io.readers import load
from regions._model.domains import Box, Domain
from regions._model.problem import Problem
from regions._parallel.deadline import Deadline, Stopped, checkpoint
from regions._parallel.pool import Threads

_MOSTLY_ALONE, _FEWEST_FOR_WARNING = 0.9, 10
_ENTRIES_PER_BLOCK = 1 << 17


@dataclass(frozen=True, eq=False, repr=False)
class Occupancy:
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


def occupied(net: Any, inputs: Any) -> Occupancy:
    """The activation regions that the rows of ``inputs`` lie in. Warns if nearly every sample has its own."""
    prepared = PreparedProblem.of(Problem.of(load(net), None))
    points, _ = point_rows(inputs, prepared.problem.dim)
    numbers: dict[bytes, int] = {}
    patterns = Locator(prepared.problem, prepared.flat_net).packed_patterns(points)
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
class Neighbourhood(Sequence[Region]):
    """Regions in order of ``steps``, the fewest facets to cross from the first.

    If ``complete`` is false, a limit or Ctrl-C left some out.
    """

    _regions: list[Region]
    steps: Ints
    complete: bool

    def __len__(self) -> int:
        return len(self._regions)

    @overload
    def __getitem__(self, index: int) -> Region: ...
    @overload
    def __getitem__(self, index: slice) -> list[Region]: ...
    def __getitem__(self, index: int | slice) -> Region | list[Region]:
        return self._regions[index]

    def __repr__(self) -> str:
        claim = "exactly" if self.complete else "incomplete, at least"
        return (
            f"<Neighbourhood: {claim} {counted(len(self), 'activation region')} within "
            f"{counted(int(self.steps[-1]), 'step')} on {self[0]._problem.domain}>"
        )


def around(
    net: Any,
    x: Any,
    domain: Domain | None = None,
    *,
    steps: int = 1,
    max_regions: int = 10_000,
    time_limit: float | None = None,
) -> Neighbourhood:
    """The region that holds ``x``, and those reached from it by crossing at most ``steps`` facets."""
    steps, max_regions = whole_number(steps, "steps", 0), whole_number(max_regions, "the region limit")
    prepared = PreparedProblem.of(Problem.of(load(net), domain))
    found, distances, complete = [region_of(prepared, x)], [0], True
    crossing, seen = Crossing(prepared.problem), {np.packbits(found[0].pattern).tobytes()}
    shell = found.copy()
    with Deadline(time_limit):
        while shell and complete and distances[-1] < steps:
            fresh = []
            try:
                for pattern in (far for near in shell for far in crossing.beyond(near.pattern, _gates(near))):
                    if (key := np.packbits(pattern).tobytes()) not in seen:
                        if not (complete := len(seen) < max_regions):
                            break
                        seen.add(key)
                        fresh.append(pattern)
            except Stopped:
                complete = False
            shell = _regions(prepared, fresh)
            found += shell
            distances += [distances[-1] + 1] * len(shell)
    return Neighbourhood(found, np.array(distances), complete)


def _gates(region: Region) -> Ints:
    """The units on the region's facets."""
    layers, units = region.units.T
    return region._problem.layer_offsets[layers[layers > 0] - 1] + units[layers > 0]


def _regions(prepared: PreparedProblem, patterns: list[Bits]) -> list[Region]:
    """Regions whose facets and points are worked out when they are read."""
    gates, dim = prepared.problem.gate_count, prepared.problem.dim
    size, regions = max(1, _ENTRIES_PER_BLOCK // (max(gates, 1) * (dim + 1))), []
    for start in range(0, len(patterns), size):
        packed = np.packbits(patterns[start : start + size], axis=1, bitorder="little")
        unknown = np.broadcast_to(np.nan, (len(packed), dim))
        block = RegionBatch(prepared, Columns.of_patterns(prepared.problem, packed, unknown))
        regions += [Region(block, index) for index in range(len(packed))]
    return regions


@dataclass(frozen=True, eq=False, repr=False)
class LocalCounts:
    """A count of activation regions for each sample: exact where ``complete``, and otherwise a lower bound."""

    counts: Ints
    complete: Bits
    radius: float

    def __repr__(self) -> str:
        stopped = int((~self.complete).sum())
        return (
            f"<LocalCounts: activation regions within {self.radius:g} of {counted(len(self.counts), 'sample')}, "
            f"{np.array2string(self.counts, threshold=8, separator=', ')}; "
            f"{f'{stopped:,} stopped at a limit, and are lower bounds' if stopped else 'all exact'}>"
        )


def local_counts(
    net: Any,
    inputs: Any,
    radius: float,
    *,
    max_regions: int | None = 10_000,
    workers: int | None = None,
    time_limit: float | None = None,
) -> LocalCounts:
    """For each row x of ``inputs``, the number of activation regions on ``Box(x - radius, x + radius)``.

    Each count stops at ``max_regions``. The time limit is for all of them, and leaves 1 for those not reached.
    """
    network, radius, limits = load(net), positive_number(radius, "the radius"), Limits(None, max_regions)
    points, _ = point_rows(inputs, network.input_dim)
    if (points - radius == points + radius).any():
        raise InputError(f"a radius of {radius:g} is lost in rounding beside inputs of this size")
    counts, complete, flat_net = np.ones(len(points), np.int64), np.zeros(len(points), bool), None
    with Deadline(time_limit), suppress(Stopped):
        for index, x in enumerate(points):
            checkpoint()
            prepared = PreparedProblem.of(Problem.of(network, Box(x - radius, x + radius)), flat_net)
            run, flat_net = (
                Run(prepared, Threads(prepared, "auto", workers), limits, keep=False),
                prepared.flat_net,
            )
            counts[index], complete[index] = max(1, sum(batch.count for batch in run)), run.complete
    return LocalCounts(counts, complete, radius)
