"""The columns of a problem that was enumerated in tiles. Each tile's are in terms of its own fold."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from regions._base import Bits, Floats, InputError, Ints, paced, ragged_offsets
from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.table import Columns, RegionTable
from regions._enumerate.unfolding import unfolded_columns
from regions._model import Fold, Problem

_MOST_PATTERN_BYTES = 2 << 30


class TileColumns(NamedTuple):
    """Consecutive regions of one tile."""

    fold: Fold
    columns: Columns


class TileStore:
    """A ``ColumnStore`` whose ``parts`` have so many regions each. They may be read only when they are indexed.

    Its columns are the network's own, which are far larger. So whatever can should go through ``tables``.
    """

    def __init__(self, problem: Problem, parts: Sequence[TileColumns], counts: Sequence[int]) -> None:
        self._problem = problem
        self._parts = parts
        self._counts = counts
        self.starts = ragged_offsets(np.array(counts, dtype=np.int64))

    @classmethod
    def in_memory(cls, problem: Problem, parts: Sequence[TileColumns]) -> "TileStore":
        return cls(problem, parts, [len(part.columns) for part in parts])

    def __len__(self) -> int:
        return int(self.starts[-1])

    def __reduce__(self) -> tuple[Any, ...]:
        return TileStore, (self._problem, self._parts, self._counts)

    def table(self, number: int) -> RegionTable:
        """One part, as the regions of its fold."""
        fold, columns = self._parts[number]
        return RegionTable(PreparedProblem(self._problem.folded(fold)), columns)

    def tables(self) -> Iterator[RegionTable]:
        return map(self.table, paced(range(len(self._counts)), 1 << 20))

    @cached_property
    def boxes(self) -> list[tuple[Floats, Floats]]:
        """One around each part."""
        return [part.fold.box for part in self._parts if part.fold.box is not None]

    def chosen(self, regions: Ints) -> "TileStore":
        """These regions, in this order."""
        numbers = np.searchsorted(self.starts, regions, side="right") - 1
        parts = []
        for run in np.split(np.arange(len(regions)), np.flatnonzero(np.diff(numbers)) + 1):
            if len(run):
                fold, columns = self._parts[numbers[run[0]]]
                parts.append(TileColumns(fold, columns.take(regions[run] - self.starts[numbers[run]])))
        return TileStore.in_memory(self._problem, parts)

    def take(self, regions: Ints) -> Columns:
        return self.chosen(regions).whole()

    def whole(self) -> Columns:
        size = len(self) * self._problem.pattern_bytes
        if size > _MOST_PATTERN_BYTES:
            raise InputError(
                f"this needs the whole patterns of {len(self):,} regions at once, which take {size / 2**30:,.0f} "
                "GB; loop over the regions instead, or choose a smaller window"
            )
        parts = [unfolded_columns(self._problem.folded(fold), columns) for fold, columns in self._parts]
        return Columns.join([Columns.none(self._problem), *parts])

    def find(self, packed: Bits) -> Ints:
        return self.whole().find(packed)
