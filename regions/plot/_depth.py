"""Painting faces in space from back to front.

Matplotlib sorts faces by their middles, which lets large and thin ones show through each other. The cells of a
partition have an exact order: of two neighbours, the one on the eye's side of their facet comes later.
"""

from collections.abc import Callable
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
from matplotlib.collections import PolyCollection

from regions._base import Floats, Ints, ragged_owners
from regions._complex.adjacency import NOBODY, neighbours
from regions._complex.subdivision import Subdivision

# From the eye, in homogeneous coordinates, to each face's turn; None leaves it to the faces' depths.
Turns = Callable[[Floats], Any]

_MOST_CELLS_SORTED = 10_000  # more than this are so small that their middles will do


class Faces(PolyCollection):
    """Polygons for 3-D axes. With ``outward`` normals, those that are turned away are hidden."""

    def __init__(
        self, polygons: Floats, colours: tuple[Floats, Floats], turns: Turns, outward: Floats | None
    ) -> None:
        super().__init__([])
        self.polygons, self._colours, self._turns, self._outward = polygons, colours, turns, outward

    def do_3d_projection(self) -> float:
        """Called by the axes before each drawing."""
        matrix = self.axes.M  # type: ignore[union-attr]
        eye = -np.linalg.inv(matrix)[:, 2]
        projected = self.polygons @ matrix[:, :3].T + matrix[:, 3]
        projected = projected[..., :3] / projected[..., 3:]
        turns = self._turns(eye)
        order = np.argsort(-projected[..., 2].mean(axis=1) if turns is None else turns, kind="stable")
        if self._outward is not None:
            facing = np.einsum("ij,ij->i", self._outward, eye[:3] - eye[3] * self.polygons[:, 0]) > 0
            order = order[facing[order]]
        self.set(
            verts=projected[order, :, :2],
            facecolor=self._colours[0][order],
            edgecolor=self._colours[1][order],
        )
        return float(projected[..., 2].min())


def cell_turns(part: Subdivision, *cells: Ints) -> Turns:
    """Each face is painted with the nearest of its ``cells``. A 2-D partition is the floor under the faces."""
    if len(part) > _MOST_CELLS_SORTED:
        return lambda eye: None
    rows, (walls, offsets) = part.inequalities(), part._facets
    owners = ragged_owners(offsets)
    beyond = neighbours(part, owners, walls)

    def turns(eye: Floats) -> Ints | None:
        sorter: TopologicalSorter[int] = TopologicalSorter({cell: () for cell in range(len(part))})
        in_front = (beyond != NOBODY) & (rows.A @ eye[: part.dim] < rows.b * eye[3])
        for near, far in zip(owners[in_front].tolist(), beyond[in_front].tolist(), strict=True):
            sorter.add(near, far)
        try:
            ranks = np.argsort(list(sorter.static_order()))
        except CycleError:  # the eye is within rounding of a facet's plane
            return None
        return ranks[np.array(cells)].max(axis=0)

    return turns
