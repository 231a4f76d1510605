"""How much of a figure belongs to one axes. Boxes are in pixels, as rows for the lower and the upper corner."""

from typing import Any

import numpy as np
from matplotlib.transforms import Bbox

from regions._base import Floats

_PAD = 2.0  # points


def pixels_per_point(ax: Any) -> float:
    return ax.figure.dpi / 72


def all_axes(ax: Any) -> list[Any]:
    return [ax.xaxis, ax.yaxis, *([ax.zaxis] if ax.name == "3d" else [])]


def slot(ax: Any) -> Floats:
    """Where the user or the layout engine put the axes."""
    return ax.get_position(original=True).transformed(ax.figure.transSubfigure).get_points()


def twins(ax: Any) -> list[Any]:
    """Other axes in the same place, which would not follow if this one shrank."""
    return [other for other in ax.figure.axes if other is not ax and np.array_equal(slot(other), slot(ax))]


def is_managed(ax: Any) -> bool:
    """Whether a layout engine makes room around the axes, or did so once."""
    return ax.figure.get_layout_engine() is not None and ax.get_subplotspec() is not None


def cell_size(ax: Any) -> Floats:
    """In points, the size of the axes with all that surrounds it. It does not change as an engine works."""
    size, spec = ax.figure.bbox.size / pixels_per_point(ax), ax.get_subplotspec()
    if spec is None:
        return np.minimum(size, np.ptp(slot(ax), axis=0) / pixels_per_point(ax) + 60)
    while spec is not None:
        grid = spec.get_gridspec()
        for side, (ratios, span) in enumerate(
            [(grid.get_width_ratios(), spec.colspan), (grid.get_height_ratios(), spec.rowspan)]
        ):
            size[side] *= sum(ratios[span.start : span.stop]) / sum(ratios)
        spec = None if spec.get_topmost_subplotspec() is spec else spec.get_topmost_subplotspec()
    return size


def room(ax: Any, yielding: list[Any], renderer: Any) -> Floats:
    """Up to the figure's edge, to what a neighbour draws, or half way to one that is ``yielding`` too.

    Between the axes of a grid, that is left to the layout engine, and such sides are infinite.
    """
    pad, own = _PAD * pixels_per_point(ax), slot(ax)
    edges = ax.figure.bbox.get_points()
    limits = np.array([np.minimum(edges[0], own[0] - pad), np.maximum(edges[1], own[1] + pad)])
    others = [(other, slot(other)) for other in ax.figure.axes if other is not ax and other.get_visible()]
    if not is_managed(ax):
        marks = (mark for mark in (*ax.figure.texts, *ax.figure.legends) if mark.get_visible())
        others += [(mark, mark.get_window_extent(renderer).get_points()) for mark in marks]
    for end, outward in enumerate((-1, 1)):
        for side in (0, 1):
            gaps = {
                other: gap
                for other, box in others
                if (gap := outward * (box[1 - end, side] - own[end, side])) > -pad
                and box[0, 1 - side] < own[1, 1 - side] - pad
                and box[1, 1 - side] > own[0, 1 - side] + pad
            }
            if gaps and is_managed(ax):
                limits[end, side] = outward * np.inf
            elif gaps and (nearest := min(gaps, key=gaps.__getitem__)) in yielding:
                limits[end, side] = own[end, side] + outward * gaps[nearest] / 2
            elif gaps:
                limits[end, side] = nearest.get_tightbbox(renderer).get_points()[1 - end, side]
    return limits + np.array([[pad], [-pad]])


def around(*boxes: Bbox | None) -> Floats:
    return Bbox.union([box for box in boxes if box is not None]).get_points()
