"""The classes of a plane as shapes to draw: exact, or interpolated between samples."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import shapely

from regions._base import Floats, Ints
from regions._topology.territories import PlaneClasses

_GRID = 400  # points a side, at which the samples' scores are interpolated


class ClassMap(NamedTuple):
    """A share and a shapely MultiPolygon for each class, the lines between them, and the outlines of any ties.

    ``present`` lists the classes that appear. ``samples`` is the number that it rests on, or None if it is exact.
    """

    names: tuple[str, ...]
    present: Ints
    shares: Floats
    polygons: tuple[Any, ...]
    boundary: Any
    ties: list[Floats]
    samples: int | None = None

    @classmethod
    def exact(cls, names: tuple[str, ...], plane: PlaneClasses) -> "ClassMap":
        present = np.flatnonzero(plane.components)
        return cls(names, present, plane.shares, plane.polygons, plane.boundary, plane.ties)

    @classmethod
    def sampled(cls, names: tuple[str, ...], points: Floats, scores: Floats, outline: Any) -> "ClassMap":
        """From the ``scores`` at ``points`` that include the corners of the box around the domain's ``outline``."""
        winners = np.unique(scores.argmax(axis=1))
        polygons = [shapely.MultiPolygon()] * len(names)
        lines: list[Any] = []
        if len(winners) == 1:
            polygons[winners[0]] = shapely.MultiPolygon([outline])
        else:
            for index, lead in zip(winners, _leads(points, scores[:, winners]), strict=True):
                polygons[index] = _within(outline, lead.filled(0, np.inf))
                lines += lead.lines(0)

        inside = shapely.get_parts(shapely.MultiLineString(lines) & outline)
        boundary = shapely.MultiLineString([line for line in inside if line.length > 0])
        shares = shapely.area(polygons) / outline.area
        return cls(names, winners, shares, tuple(polygons), boundary, [], len(points))


def _leads(points: Floats, scores: Floats) -> Iterator[Any]:
    """For each column of scores, a contour generator of its interpolated lead over the best of the others."""
    from contourpy import contour_generator
    from scipy.interpolate import LinearNDInterpolator

    lower, upper = points.min(axis=0), points.max(axis=0)
    interpolate = LinearNDInterpolator((points - lower) / (upper - lower), scores)
    steps = np.linspace(0, 1, _GRID)
    heights = interpolate(*np.meshgrid(steps, steps))
    x, y = np.linspace(lower, upper, _GRID).T
    for column in range(scores.shape[1]):
        lead = heights[..., column] - np.delete(heights, column, axis=2).max(axis=2)
        wins_a_tie = (lead == 0) & (heights.argmax(axis=2) == column)
        lead[wins_a_tie] = np.finfo(float).eps
        yield contour_generator(x, y, lead, fill_type="OuterOffset", line_type="Separate")


def _within(outline: Any, filled: Any) -> Any:
    """Filled contours as a MultiPolygon, cut off at the outline."""
    parts = []
    for points, offsets in zip(*filled, strict=True):
        shell, *holes = np.split(points, offsets[1:-1])
        whole = shapely.make_valid(shapely.Polygon(shell, holes), method="structure", keep_collapsed=False)
        parts += [part for part in shapely.get_parts(whole & outline) if part.area > 0]
    return shapely.MultiPolygon(parts)
