"""Images of all the regions of a plane, made as a run finds them. No region is kept."""

import math

import numpy as np

from regions._base import Floats, ragged_owners
from regions._enumerate.corners import Edges
from regions._enumerate.run import Run
from regions.plot.kernels.raster import add_edges, paint_polygons

STREAMED_FILLS = ("area", "facets")

_PIXELS = 1200  # along the longer side


class Stream:
    """``density`` is an image of the edges that a line crosses, in a distance as long as the window is wide.

    With one of the ``STREAMED_FILLS``, ``measure`` has that of the region at each pixel's centre, or NaN.
    """

    def __init__(
        self, lower: Floats, upper: Floats, aspect: float, fill: str | None, area_factor: float
    ) -> None:
        self._size = np.round(_PIXELS * np.array([1, aspect]) / max(1, aspect)).astype(np.int64)
        self._lower = lower
        self._pixel = (upper - lower) / self._size
        self._fill = fill
        self._pixel_area = self._pixel.prod() * area_factor
        self._lengths = np.zeros(self._size[::-1])
        self.measure = np.full(self._size[::-1], np.nan) if fill in STREAMED_FILLS else None

    def follow(self, run: Run) -> None:
        for batch in run:
            if batch.count:
                assert batch.edges is not None
                self._add(batch.edges)

    @property
    def density(self) -> Floats:
        # Each edge came from both its regions. By Crofton's formula, a line crosses 2 / pi of their length in an area.
        return self._lengths / 2 * (2 / math.pi) * self._size[0]

    def _add(self, edges: Edges) -> None:
        ends = (edges.ends - self._lower) / self._pixel - 0.5
        add_edges(ends, self._lengths)
        if self.measure is None:
            return
        counts = np.diff(edges.offsets)
        centres = np.add.reduceat(ends, edges.offsets[:-1]) / counts[:, None]
        if self._fill == "facets":
            values = counts / 2
        else:
            spokes = ends - centres[ragged_owners(edges.offsets)]
            triangles = abs(spokes[::2, 0] * spokes[1::2, 1] - spokes[::2, 1] * spokes[1::2, 0]) / 2
            values = np.add.reduceat(triangles, edges.offsets[:-1] // 2) * self._pixel_area
        paint_polygons(ends, edges.offsets, centres, values, self.measure)
