"""What the inside of each region shows."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import TriMesh
from matplotlib.colors import LogNorm, Normalize, TwoSlopeNorm
from matplotlib.tri import Triangulation

from regions._base import Floats, Ints
from regions._complex.subdivision import Subdivision
from regions.plot._colours import pattern_colours, value_colours
from regions.plot._mesh import Mesh, draw_polygons
from regions.plot._scene import subscripted

Scale = tuple[ScalarMappable, str]  # a colour bar and its name

_SHADES = 24
_ROUNDING = 1e-12
_UNSEEN_SHARE = 0.01  # of the picture; the smallest regions, which cover this much, share the darkest shade


def patterns(ax: Axes, part: Subdivision, mesh: Mesh, groups: Ints, layer: int) -> None:
    """Regions in one of the ``groups`` take the colour of the first."""
    problem = part._problem
    colours = pattern_colours(part._packed, int(problem.layer_offsets[layer]), problem.gate_count)
    draw_polygons(ax, mesh.corners[mesh.rings], colours[np.unique(groups, return_index=True)[1][groups]])


def areas(ax: Axes, part: Subdivision, mesh: Mesh, groups: Ints) -> Scale:
    sizes = np.bincount(groups, part.volumes)[groups]
    ascending = np.argsort(sizes)
    covered = np.cumsum(part.volumes[ascending])
    least = min(sizes[ascending[np.searchsorted(covered, _UNSEEN_SHARE * covered[-1])]], sizes.max() / 10)
    scale = ScalarMappable(LogNorm(least, sizes.max()), value_colours(False).reversed())
    draw_polygons(ax, mesh.corners[mesh.rings], scale.to_rgba(np.maximum(sizes, least)))
    return scale, "area"


def gradients(ax: Axes, part: Subdivision, mesh: Mesh, output: int) -> Scale:
    norms = np.linalg.norm(part.weights[:, output], axis=1)
    scale = ScalarMappable(Normalize(0, norms.max() or 1), value_colours(False))
    draw_polygons(ax, mesh.corners[mesh.rings], scale.to_rgba(norms))
    return scale, f"‖∇{subscripted('y', output)}‖₂"


def outputs(ax: Axes, part: Subdivision, mesh: Mesh, output: int, level: float | None) -> Scale:
    values = mesh.values(part, output)
    scale = value_scale(values, level)
    triangles = _refined(np.column_stack([mesh.corners, values])[mesh.triangles], scale.norm).reshape(-1, 3)
    fans = Triangulation(triangles[:, 0], triangles[:, 1], np.arange(len(triangles)).reshape(-1, 3))
    shading = TriMesh(
        fans, facecolors=scale.to_rgba(triangles[:, 2]), rasterized=True, zorder=1, gid="regions"
    )
    ax.add_collection(shading, autolim=False)
    return scale, subscripted("y", output)


def value_scale(values: Floats, level: float | None) -> ScalarMappable:
    """Diverging about the level, or about zero, if the values lie well to both sides of it."""
    low, high, centre = values.min(), values.max(), level or 0.0
    if min(centre - low, high - centre) > (high - low) / 10:
        return ScalarMappable(TwoSlopeNorm(centre, low, high), value_colours(True))
    # Differences that are only rounding get no shades of their own.
    margin = 0 if high - low > _ROUNDING * abs(low) else (abs(low) or 1) / 2
    return ScalarMappable(Normalize(low - margin, high + margin), value_colours(False))


def _refined(triangles: Floats, norm: Any) -> Floats:
    """Quarter the triangles that span many shades, because matplotlib blends colours and not values."""
    done = []
    while len(triangles):
        coarse = np.ptp(np.asarray(norm(triangles[:, :, 2])), axis=1) > 1 / _SHADES
        done.append(triangles[~coarse])
        corners = triangles[coarse]
        points = np.concatenate([corners, (corners + np.roll(corners, -1, axis=1)) / 2], axis=1)
        triangles = points[:, [[0, 3, 5], [1, 4, 3], [2, 5, 4], [3, 4, 5]]].reshape(-1, 3, 3)
    return np.concatenate(done)
