"""All the activation regions of a network on a domain."""

import operator
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import NDArray

from regions._base.arrays import Bits, Floats, Ints, point_rows, ragged_offsets, ragged_owners
from regions._base.errors import InputError
from regions._complex.cell import Region
from regions._complex.description import counted
from regions._complex.geometry import Inequalities, RegionBatch
from regions._complex.locate import Locator
from regions._complex.tally import Tally
from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.table import Columns, ColumnStore
from regions._model.domains import Domain
from regions._model.network import Network
from regions._parallel.deadline import checkpoint

if TYPE_CHECKING:
    import pyarrow
    from scipy.sparse import csr_array

    from regions._check.report import CheckReport
    from regions._complex.pieces import Pieces

MAX_BULK_BYTES = 8 << 30

# Regions are worked out in blocks of about this many entries of their units' rows.
_VIEW_ENTRIES, _BULK_ENTRIES = 1 << 17, 1 << 24
_MOST_IN_BLOCK = 1 << 14


class Partition(Sequence[Region]):
    """A sequence of regions, in an order that depends only on the network and the domain.

    If ``complete`` is false the run was stopped, and these are only the first regions.
    """

    def __init__(
        self, prepared: PreparedProblem, store: ColumnStore, complete: bool, position: bytes = b""
    ) -> None:
        self._prepared, self._problem, self._store, self._complete = (
            prepared,
            prepared.problem,
            store,
            complete,
        )
        self._position = position  # from which a stopped run would go on
        self._viewed: tuple[int, RegionBatch] | None = None

    @property
    def network(self) -> Network:
        return self._problem.network

    @property
    def domain(self) -> Domain:
        return self._problem.domain

    @property
    def dim(self) -> int:
        """The number of coordinates of a point: the network's inputs, or the slice's directions."""
        return self._problem.dim

    @property
    def complete(self) -> bool:
        return self._complete

    def __len__(self) -> int:
        return len(self._store)

    @overload
    def __getitem__(self, index: int) -> Region: ...
    @overload
    def __getitem__(self, index: slice) -> list[Region]: ...
    def __getitem__(self, index: int | slice) -> Region | list[Region]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"there is no region {index} among {len(self):,}")
        size = self._block_size(_VIEW_ENTRIES >> 2 * max(0, min(len(self._problem.free), 7) - 4))
        number, place = divmod(int(index) % len(self), size)
        viewed = self._viewed
        if viewed is None or viewed[0] != number:
            viewed = self._viewed = (number, self._block(number * size, size))
        return Region(viewed[1], place)

    def __repr__(self) -> str:
        found = counted(len(self), "activation region")
        claim = f"exactly {found}" if self.complete else f"incomplete, at least {found}"
        return f"<Partition: {claim} on {self.domain}>"

    def _repr_html_(self) -> str:
        from regions._api.notebook import partition_html

        return partition_html(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._prepared, self._store, self._complete, self._position)

    def locate(self, points: Any) -> Any:
        """The index of the region that holds each point; -1 outside the domain or the regions found.

        A point on a boundary goes to one of the regions that touch it. One bare point gives an int.
        """
        rows, bare = point_rows(points, self.dim)
        found = np.full(len(rows), -1)
        inside = np.flatnonzero(self._locator.contains(rows))
        if len(self) and len(inside):
            found[inside] = self._store.find(self._locator.packed_patterns(rows[inside]))
        return int(found[0]) if bare else found

    def adjacency(self) -> "csr_array":
        """A symmetric matrix with an entry for each two regions that share a facet."""
        from regions._complex.adjacency import adjacency

        return adjacency(self)

    def pieces(self) -> "Pieces":
        """The maximal linear pieces: regions with exactly the same map, joined across shared facets."""
        from regions._complex.pieces import pieces

        return pieces(self)

    def check(self, exact: bool = False, *, time_limit: float | None = None) -> "CheckReport":
        """Test the piecewise-linear theorem on these regions; with ``exact``, all in rationals.

        If the time limit or Ctrl-C stops it, each claim that has not failed is unknown.
        """
        from regions._check import check

        return check(self, exact=exact, time_limit=time_limit)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a new folder NAME.regions for ``load_partition``, or a file for other tools.

        The suffix sets the format: .json, .csv, .parquet, .npz, .mat or .graphml.
        """
        from regions._io.writers.export import save

        save(self, path)

    def table(self) -> "pyarrow.Table":
        """A row for each region. ``part.table().to_pandas()`` is a DataFrame."""
        from regions._io.writers.table import table_of

        return table_of(self)

    @property
    def layer_counts(self) -> tuple[int, ...]:
        """The number of regions that the network has after each hidden layer."""
        return self._tally.layer_counts

    @cached_property
    def patterns(self) -> Bits:
        """A row for each region, like ``Region.pattern``."""
        self._require_room(len(self) * self._problem.gate_count, "patterns")
        return _frozen(RegionBatch(self._prepared, self._columns).patterns)

    @property
    def points(self) -> Floats:
        return self._columns.points

    @property
    def weights(self) -> Floats:
        """Of shape (regions, outputs, dim)."""
        return self._maps[:, :, :-1]

    @property
    def biases(self) -> Floats:
        return self._maps[:, :, -1]

    @cached_property
    def volumes(self) -> Floats:
        return self._joined(lambda block: block.volumes)

    @cached_property
    def polygons(self) -> NDArray[np.object_]:
        """Shapely polygons, for a bounded 2-D domain."""
        import shapely

        corners, _, offsets = self._outlines()
        owners = ragged_owners(offsets)
        return _frozen(shapely.polygons(shapely.linearrings(corners, indices=owners)).reshape(len(self)))

    def inequalities(self) -> Inequalities:
        """The irredundant inequalities of all regions, stacked."""
        parts, size = [], 0
        for block in self._blocks():
            parts.append(block.inequalities)
            size += parts[-1].A.nbytes
            self._require_room(
                size * len(self) // max(1, sum(len(p.offsets) - 1 for p in parts)), "inequalities"
            )
        return Inequalities(*_join_ragged(parts))

    def _first(self, count: int | None) -> "Partition":
        """A run cannot be resumed from the result, so it is not for a saved folder."""
        if count is None or count >= len(self):
            return self
        return Partition(self._prepared, self._store.take(np.arange(count)), False)

    def _facets(self) -> tuple[Ints, Ints]:
        walls, offsets = self._all_facets
        return walls, offsets

    def _outlines(self) -> tuple[Floats, Ints, Ints]:
        corners, walls, offsets = self._all_outlines
        return corners, walls, offsets

    @cached_property
    def _all_facets(self) -> list[NDArray[Any]]:
        return _join_ragged([block.facets for block in self._blocks()])

    @cached_property
    def _all_outlines(self) -> list[NDArray[Any]]:
        self._problem.require_plane()
        return _join_ragged([block.corners for block in self._blocks()])

    @cached_property
    def _columns(self) -> Columns:
        return self._store.whole()

    @property
    def _packed(self) -> Bits:
        return self._columns.packed

    @cached_property
    def _maps(self) -> Floats:
        self._require_room(8 * len(self) * self.network.output_dim * (self.dim + 1), "maps")
        return self._joined(lambda block: block.maps)

    @cached_property
    def _tally(self) -> Tally:
        tally = Tally(self._problem)
        for block in self._blocks():
            tally.add(block.columns.packed)
        return tally

    @cached_property
    def _locator(self) -> Locator:
        return Locator(self._problem, self._prepared.flat_net)

    def _block_size(self, entries: int) -> int:
        nodes = sum(stage.width for stage in self._problem.stages) + self.dim
        return max(1, min(_MOST_IN_BLOCK, entries // (nodes * (len(self._problem.free) + 1))))

    def _block(self, start: int, size: int) -> RegionBatch:
        return RegionBatch(self._prepared, self._store.take(np.arange(start, min(start + size, len(self)))))

    def _blocks(self) -> Iterator[RegionBatch]:
        """At least one, so that an empty partition gives arrays of the right shape."""
        size = self._block_size(_BULK_ENTRIES)
        for start in range(0, max(1, len(self)), size):
            checkpoint()
            yield self._block(start, size)

    def _joined(self, column: Callable[[RegionBatch], NDArray[Any]]) -> NDArray[Any]:
        return _frozen(np.concatenate([column(block) for block in self._blocks()]))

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
