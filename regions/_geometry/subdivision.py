"""The geometry of a table of regions: bulk columns, single cells and look-up."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from regions._base import (
    Arithmetic,
    Bits,
    Floats,
    InputError,
    Ints,
    LazySequence,
    checkpoint,
    ragged_offsets,
    ragged_owners,
)
from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.search import Enumerator
from regions._enumerate.table import Columns, RegionTable
from regions._geometry.batch import Inequalities, RegionBatch
from regions._geometry.cell import Cell
from regions._geometry.unfolding import unfolded_columns, whole_points
from regions._model import Domain, Network, Problem, input_rows, require_writable, written_out
from regions._parallel import Workers, in_parallel, progress
from regions._points.flat import locator_of
from regions._points.locate import Locator
from regions._points.tally import Tally

MAX_BULK_BYTES = 8 << 30

# Regions are worked out in batches of about this many entries of their units' rows.
_VIEW_ENTRIES, _BULK_ENTRIES = 1 << 17, 1 << 24
_MOST_IN_BATCH = 1 << 14


View = TypeVar("View", bound=Cell)


class Subdivision(LazySequence[View]):
    """The public ``Partition`` adds what needs higher layers: checking, saving and showing."""

    _cell: ClassVar[Any] = Cell

    def __init__(self, table: RegionTable) -> None:
        self.region_table, self.prepared, self.store = table, table.prepared, table.store
        self.problem = table.prepared.problem
        self._viewed: tuple[int, RegionBatch] | None = None

    @classmethod
    def of_problem(
        cls,
        problem: Problem,
        workers: int | None = None,
        max_regions: int | None = None,
        arithmetic: str | None = None,
    ) -> Self:
        """Only with an ``arithmetic`` may the problem be folded."""
        search = Enumerator(
            Workers(workers), max_regions, arithmetic="exact" if arithmetic is None else arithmetic
        )
        return cls((search.start_as_is(problem) if arithmetic is None else search.start(problem)).collect())

    @property
    def network(self) -> Network:
        return self.problem.network

    @property
    def domain(self) -> Domain:
        return self.problem.domain

    @property
    def dim(self) -> int:
        """The number of coordinates of a point: the network's inputs, or the slice's directions."""
        return self.problem.dim

    @property
    def complete(self) -> bool:
        return self.region_table.complete

    @property
    def arithmetic(self) -> Arithmetic:
        """What settled the signs: "exact", "probabilistic" with a risk below 2**-64, or unproved "float64"."""
        return self.problem.arithmetic

    def __len__(self) -> int:
        return len(self.store)

    def _item(self, index: int) -> View:
        size = self._batch_size(_VIEW_ENTRIES >> 2 * max(0, min(len(self.problem.free), 7) - 4))
        number, place = divmod(index, size)
        viewed = self._viewed
        if viewed is None or viewed[0] != number:
            viewed = self._viewed = (number, self.batch(number * size, size))
        return self._cell(viewed[1], place)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.region_table,)

    def locate(self, points: Any) -> Any:
        """The index of the region that holds each point; -1 outside the domain or the regions found.

        A point on a boundary goes to one of the regions that touch it. One bare point gives an int.
        """
        rows, bare = input_rows(points, self.problem.layout)
        found = np.full(len(rows), -1)
        inside = np.flatnonzero(self._locator.contains(rows))
        if len(self) and len(inside):
            found[inside] = self.store.find(self._locator.packed_patterns(rows[inside]))
        return int(found[0]) if bare else found

    @property
    def layer_counts(self) -> tuple[int, ...]:
        """The number of regions that the network has after each hidden layer."""
        return self.tally.layer_counts

    @cached_property
    def patterns(self) -> Bits:
        """A row for each region, like ``Region.pattern``."""
        self._require_room(len(self) * self.problem.unfolded.gate_count, "patterns")
        return _frozen(self.problem.network_patterns(self.problem.unpack(self.packed)))

    @cached_property
    def points(self) -> Floats:
        if self.problem.chart.dim < self.problem.dim:
            self._require_room(8 * len(self) * self.dim, "points")
        return _frozen(whole_points(self.problem, self.columns))

    @property
    def weights(self) -> Floats:
        """Of shape (regions, outputs, dim)."""
        return self._maps[:, :, :-1]

    @property
    def biases(self) -> Floats:
        return self._maps[:, :, -1]

    @cached_property
    def volumes(self) -> Floats:
        return self.joined(lambda batch: batch.volumes)

    @property
    def inradii(self) -> Floats:
        """The radius of the largest ball in each region; ``inf`` if balls of any size fit."""
        return self._balls[0]

    @property
    def centres(self) -> Floats:
        """The centre of such a ball, or NaN if its radius is infinite."""
        return self._balls[1]

    @cached_property
    def _balls(self) -> list[Floats]:
        self._require_room(8 * len(self) * self.dim, "centres")
        parts = in_parallel(lambda batch: batch.balls, self.batches(), Workers(None).slots)
        return [_frozen(np.concatenate(column)) for column in zip(*parts, strict=True)]

    @cached_property
    def polygons(self) -> NDArray[np.object_]:
        """Shapely polygons, for a bounded 2-D domain."""
        import shapely

        corners, _, offsets = self.outlines
        owners = ragged_owners(offsets)
        return _frozen(shapely.polygons(shapely.linearrings(corners, indices=owners)).reshape(len(self)))

    def inequalities(self) -> Inequalities:
        """The irredundant inequalities of all regions, stacked."""
        parts, size = [], 0
        for batch in self.batches():
            parts.append(batch.inequalities)
            size += parts[-1].A.nbytes
            self._require_room(
                size * len(self) // max(1, sum(len(p.offsets) - 1 for p in parts)), "inequalities"
            )
        return Inequalities(*_join_ragged(parts))

    def take(self, regions: Ints) -> Self:
        """A run cannot be resumed from the result, so it is not for a saved folder."""
        return type(self)(RegionTable(self.prepared, self.store.take(regions)))

    def unfolded(self) -> Self:
        """With the network's own patterns and walls."""
        problem, fold = self.problem.unfolded, self.problem.fold
        if fold is None:
            return self
        require_writable(written_out(problem.stages))
        self._require_room(len(self) * problem.pattern_bytes, "patterns")
        columns = unfolded_columns(self.problem, self.columns)
        return type(self)(RegionTable(PreparedProblem(problem), columns, self.complete))

    def first(self, count: int | None) -> Self:
        return self if count is None or count >= len(self) else self.take(np.arange(count))

    @cached_property
    def facet_walls(self) -> list[NDArray[Any]]:
        """The walls that are facets, and each region's offset."""
        return _join_ragged([batch.facets for batch in self.batches()])

    @cached_property
    def outlines(self) -> list[NDArray[Any]]:
        """Corners, the wall that leaves each, and each region's offset."""
        self.problem.require_plane()
        return self.corners

    @cached_property
    def corners(self) -> list[NDArray[Any]]:
        return _join_ragged([batch.corners for batch in self.batches()])

    @cached_property
    def columns(self) -> Columns:
        return self.store.whole()

    @property
    def packed(self) -> Bits:
        return self.columns.packed

    @cached_property
    def _maps(self) -> Floats:
        self._require_room(8 * len(self) * self.network.output_dim * (self.dim + 1), "maps")
        return self.joined(lambda batch: batch.maps)

    @property
    def maps_given_out(self) -> Floats | None:
        """The array that ``weights`` and ``biases`` are views of, if either has been asked for."""
        return vars(self).get("_maps")

    @cached_property
    def tally(self) -> Tally:
        tally = Tally(self.problem)
        for batch in self.batches():
            tally.add(batch.columns.packed)
        return tally

    @cached_property
    def _locator(self) -> Locator:
        return locator_of(self.prepared)

    def _batch_size(self, entries: int) -> int:
        nodes = sum(stage.width for stage in self.problem.stages) + self.dim
        return max(1, min(_MOST_IN_BATCH, entries // (nodes * (len(self.problem.free) + 1))))

    def batch(self, start: int, size: int) -> RegionBatch:
        return RegionBatch(self.prepared, self.store.take(np.arange(start, min(start + size, len(self)))))

    def batches(self) -> Iterator[RegionBatch]:
        """At least one, so that an empty partition gives arrays of the right shape."""
        size = self._batch_size(_BULK_ENTRIES)
        with progress("regions") as show:
            for start in range(0, max(1, len(self)), size):
                checkpoint()
                show(start, len(self))
                yield self.batch(start, size)

    def joined(self, column: Callable[[RegionBatch], NDArray[Any]]) -> NDArray[Any]:
        return _frozen(np.concatenate([column(batch) for batch in self.batches()]))

    def _require_room(self, size: int, what: str) -> None:
        if size > MAX_BULK_BYTES:
            raise InputError(
                f"the {what} of all {len(self):,} regions need about {size / 2**30:,.0f} GB, over the limit of "
                f"{MAX_BULK_BYTES >> 30} GB for one array; loop over the regions instead"
            )


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def _join_ragged(parts: Sequence[Sequence[NDArray[Any]]]) -> list[NDArray[Any]]:
    """Each part is some flat columns followed by their offsets."""
    *columns, offsets = zip(*parts, strict=True)
    lengths = np.concatenate([np.diff(part) for part in offsets])
    return [_frozen(column) for column in (*map(np.concatenate, columns), ragged_offsets(lengths))]
