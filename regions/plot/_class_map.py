"""The classes of a plane as shapes to draw: exact, or interpolated between samples."""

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
        return cls(
            names, np.flatnonzero(plane.components), plane.shares, plane.polygons, plane.boundary, plane.ties
        )

    @classmethod
    def sampled(cls, names: tuple[str, ...], points: Floats, scores: Floats, outline: Any) -> "ClassMap":
        """From the ``scores`` at ``points`` that include the corners of the box around the domain's ``outline``."""
        from contourpy import FillType, LineType, contour_generator
        from scipy.interpolate import LinearNDInterpolator

        lower, upper = points.min(axis=0), points.max(axis=0)
        winners = np.unique(scores.argmax(axis=1))
        interpolate = LinearNDInterpolator((points - lower) / (upper - lower), scores[:, winners])
        steps = np.linspace(0, 1, _GRID)
        heights = interpolate(*np.meshgrid(steps, steps))
        x, y = np.linspace(lower, upper, _GRID).T

        polygons = [shapely.MultiPolygon()] * len(names)
        lines: list[Any] = []
        for column, index in enumerate(winners):
            if len(winners) == 1:
                polygons[index] = shapely.MultiPolygon([outline])
                break
            own = heights[..., column]
            lead = own - np.delete(heights, column, axis=2).max(axis=2)
            lead[(lead == 0) & (heights.argmax(axis=2) == column)] = np.finfo(
                float
            ).eps  # the first wins a tie
            contours = contour_generator(
                x, y, lead, fill_type=FillType.OuterOffset, line_type=LineType.Separate
            )
            polygons[index] = _within(outline, contours.filled(0, np.inf))
            lines += contours.lines(0)
        boundary = shapely.get_parts(shapely.intersection(shapely.MultiLineString(lines), outline))
        boundary = boundary[shapely.length(boundary) > 0]
        shares = shapely.area(polygons) / outline.area
        return cls(
            names, winners, shares, tuple(polygons), shapely.MultiLineString(list(boundary)), [], len(points)
        )


def _within(outline: Any, filled: Any) -> Any:
    """Filled contours as a MultiPolygon, cut off at the outline."""
    parts = []
    for points, offsets in zip(*filled, strict=True):
        shell, *holes = np.split(points, offsets[1:-1])
        whole = shapely.make_valid(shapely.Polygon(shell, holes), method="structure", keep_collapsed=False)
        parts += [part for part in shapely.get_parts(whole & outline) if part.area > 0]
    return shapely.MultiPolygon(parts)
