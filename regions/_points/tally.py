"""Counts by layer and by unit, gathered from patterns as they stream past."""

import numpy as np

from regions._base import Bits
from regions._model import Problem


class Tally:
    """Patterns must come in the traversal's order, in which those with the same prefix are neighbours."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._offsets = problem, problem.layer_offsets
        self._first_changes = np.zeros(len(self._offsets) - 1, dtype=np.int64)
        self._ever_on, self._ever_off = np.zeros((2, problem.pattern_bytes), dtype=np.uint8)
        self._first: Bits | None = None
        self._last: Bits | None = None

    def add(self, packed: Bits) -> None:
        if self._last is None and len(packed):
            self._first = packed[0]
        if not packed.size:
            self._last = packed[-1] if len(packed) else self._last
            return
        self._ever_on |= np.bitwise_or.reduce(packed)
        self._ever_off |= ~np.bitwise_and.reduce(packed)
        rows = packed if self._last is None else np.vstack([self._last, packed])
        changes = rows[1:] ^ rows[:-1]
        places = (changes != 0).argmax(axis=1)
        bits = changes[np.arange(len(changes)), places]
        gates = 8 * places + np.bitwise_count((bits & -bits) - np.uint8(1))
        layers = np.searchsorted(self._offsets, gates, side="right") - 1
        self._first_changes += np.bincount(layers, minlength=len(self._first_changes))
        self._last = packed[-1]

    def add_tile(self, tile: "Tally") -> None:
        """The patterns that were counted in terms of a tile's fold, which must have some."""
        assert tile._first is not None and tile._last is not None
        ends = tile._problem.network_patterns(tile._problem.unpack(np.stack([tile._first, tile._last])))
        first, last = np.packbits(ends, axis=1, bitorder="little")
        self.add(first[None])
        self._first_changes += tile._first_changes
        ever_off, ever_on = np.packbits(tile.seen, axis=1, bitorder="little")
        self._ever_off |= ever_off
        self._ever_on |= ever_on
        self._last = last

    @property
    def layer_counts(self) -> tuple[int, ...]:
        return tuple(((self._last is not None) + np.cumsum(self._first_changes)).tolist())

    @property
    def seen(self) -> Bits:
        """Indexed [state, unit of the network]: whether some region has the unit in that state."""
        never_off, ever_on = self._problem.network_patterns(
            self._problem.unpack(np.stack([~self._ever_off, self._ever_on]))
        )
        return np.stack([1 - never_off, ever_on])
