"""The corners that the vertex engine lists for faces and level sets, and the room that they take."""

from typing import Any, NamedTuple

import numpy as np

from regions._base import Floats, Ints
from regions._enumerate.frame import Frame
from regions._model import Problem

_WORDS_AT_ONCE = 1 << 21  # in the zeros of one call
_ENDS_PER_REGION = 10  # a region of a plane has four edges on average


class Corners(NamedTuple):
    """Those of some consecutive regions, of which each has so many ``counts``.

    ``radii`` bound the errors of ``points`` in frame coordinates, and ``blurs`` estimate them. ``zeros`` has a bit
    for each of the problem's walls, and one more for lying at infinity. ``contacts`` has one for each facet,
    numbered within the region.
    """

    counts: Ints
    points: Floats
    radii: Floats
    blurs: Floats
    zeros: Ints
    contacts: Ints

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self)


class Edges(NamedTuple):
    """Those of some consecutive regions of a plane, in no order within a region.

    ``ends`` has two rows for each edge, in the free coordinates. Each region's rows start at its place in ``offsets``.
    """

    ends: Floats
    offsets: Ints

    @property
    def nbytes(self) -> int:
        return self.ends.nbytes + self.offsets.nbytes


def make_room_for_edges(ws: Any, regions: int) -> None:
    ws.capacity = min(regions, _WORDS_AT_ONCE // (2 * _ENDS_PER_REGION))
    ws.corner_capacity = _ENDS_PER_REGION * ws.capacity
    ws.corners = np.empty((ws.corner_capacity + 2 * ws.room, 2))
    ws.corner_offsets = np.zeros(ws.capacity + 1, dtype=np.int64)


def read_edges(ws: Any, frame: Frame, regions: int) -> Edges:
    offsets = ws.corner_offsets[: regions + 1]
    ends = frame.centre[frame.axes] + ws.corners[: offsets[-1]] * frame.scale
    return Edges(ends, offsets)


def zero_words(problem: Problem) -> int:
    return problem.wall_count // 64 + 1


def make_room_for_corners(ws: Any, problem: Problem, regions: int) -> None:
    ws.zero_words = words = zero_words(problem)
    ws.corner_capacity = min(_WORDS_AT_ONCE // words, regions << ws.dim + 1)
    room = ws.corner_capacity + ws.room
    ws.corners, (ws.corner_radii, ws.corner_blurs) = np.empty((room, ws.dim)), np.empty((2, room))
    ws.corner_zeros, ws.corner_contacts = (np.empty((room, size), np.int64) for size in (words, ws.words))
    ws.corner_offsets = np.zeros(regions + 1, dtype=np.int64)


def read_corners(ws: Any, frame: Frame, start: int, end: int) -> Corners:
    """Of the regions that one call has done."""
    found = slice(ws.corner_offsets[end])
    return Corners(
        np.diff(ws.corner_offsets[start : end + 1]),
        frame.to_inputs(ws.corners[found]),
        ws.corner_radii[found],
        ws.corner_blurs[found],
        ws.corner_zeros[found],
        ws.corner_contacts[found],
    )
