"""Classes and the decision boundary in the plane."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from regions._base import Floats
from regions.plot._colours import ACCENT, class_colours, class_tints, tint
from regions.plot._frame import Key
from regions.plot._labels import Labels
from regions.plot._lettering import shortened
from regions.plot._mesh import Mesh, draw_polygons, size_in_points
from regions.plot._scene import subscripted

if TYPE_CHECKING:
    from regions._topology.decision import Decision

_MOST_CLASS_KEYS = 16
_ROOM_FOR_A_NAME = 700  # square points


def class_name(name: str) -> str:
    side = re.fullmatch(r"(logit |)y(\d+) (<=|>) (\S+)", name)
    if side:
        return f"{side[1]}{subscripted('y', int(side[2]))} {side[3].replace('<=', '≤')} {side[4]}"
    return f"class {name}" if name.isdecimal() else name


def fill_classes(ax: Axes, decision: "Decision") -> list[Key]:
    cells = decision.cells
    mesh = Mesh.of(cells)
    gates = int(cells.problem.layer_offsets[-2])
    draw_polygons(ax, mesh.corners[mesh.rings], class_tints(decision.classes, cells.packed, gates))
    present = np.unique(decision.classes)
    largest = np.sort(present[np.argsort(-decision.shares[present])[:_MOST_CLASS_KEYS]])
    return [
        (Patch(facecolor=tint(colour, 0.4)[0], edgecolor=colour, lw=0.6), class_key(decision, index))
        for index, colour in zip(largest, class_colours(largest), strict=True)
    ]


def name_classes(ax: Axes, decision: "Decision") -> None:
    """Many pale colours are hard to tell apart, so each class that has the room carries its name."""
    if np.count_nonzero(decision.components) < 3:
        return
    least = _ROOM_FOR_A_NAME * (ax.viewLim.size / size_in_points(ax)).prod()
    for name, area in zip(decision.names, decision.polygons, strict=True):
        for part in (part for part in area.geoms if part.area > least):
            square = shapely.transform(part, lambda xy: xy / ax.viewLim.size)
            centre = shapely.maximum_inscribed_circle(square, 0.004).coords[0] * ax.viewLim.size
            Labels.of(ax).name_area(name, centre, part)


def draw_boundary(ax: Axes, decision: "Decision", name: str, tie: str) -> list[Key]:
    """A thick line with a white casing, and hatching where a whole cell is undecided."""
    keys: list[Key] = []
    lines = [shapely.get_coordinates(line) for line in decision.boundary.geoms]
    if lines:
        width = _boundary_width(ax, lines)
        for colour, stroke, gid in (("white", 1.9 * width, "casing"), (ACCENT, width, "boundary")):
            drawn = LineCollection(lines, colors=colour, linewidths=stroke, zorder=4, gid=gid)
            drawn.set(capstyle="round", joinstyle="round")
            ax.add_collection(drawn, autolim=False)
        keys.append((Line2D([], [], color=ACCENT, lw=2.2), name))
    if decision.plane.ties:
        style: dict[str, Any] = {"facecolor": "none", "edgecolor": ACCENT, "hatch": "////", "linewidth": 0}
        ties = PolyCollection(decision.plane.ties, zorder=1.5, gid="ties", **style)
        ax.add_collection(ties, autolim=False)
        keys.append((Patch(**style), tie))
    return keys


def _boundary_width(ax: Axes, lines: list[Floats]) -> float:
    size = size_in_points(ax)
    length = sum(np.hypot(*(np.diff(line, axis=0) * size / ax.viewLim.size).T).sum() for line in lines)
    return float(np.clip(min(size.min() / 160, 0.06 * size.prod() / length), 0.7, 2.2))


def class_key(decision: "Decision", index: int) -> str:
    share = decision.shares[index]
    amount = "<0.1%" if share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"
    return f"{shortened(class_name(decision.names[index]), 32)}: {amount}"
