"""The facets of 3-D regions, as polygons in space."""

import numpy as np

from regions._base.arrays import Floats, Ints
from regions._complex.subdivision import Partition

_PARALLEL = 1e-9


def face_polygons(part: Partition, owners: Ints, rows: Ints, scale: Floats) -> tuple[Floats, Floats]:
    """For inequality ``rows[i]`` of region ``owners[i]``: its corners, padded to one length, and its outward
    unit normal. The work is done, and the normal given, with each axis divided by ``scale``.
    """
    regions, local = np.unique(owners, return_inverse=True)
    chosen = Partition(part._prepared, part._columns.take(regions), False)
    A, b, _, offsets = chosen.inequalities()
    sizes = np.diff(offsets)
    b = b - np.einsum("ij,ij->i", A, np.repeat(chosen.points, sizes, axis=0))
    lengths = np.linalg.norm(A * scale, axis=1)
    A, b = A * scale / lengths[:, None], b / lengths
    polygons = np.empty((len(owners), sizes.max(initial=4) - 1, 3))
    for size in np.unique(sizes):
        group = np.flatnonzero(sizes[local] == size)
        first = offsets[local[group]]
        others = first[:, None] + (rows[group, None] + np.arange(1, size)) % size
        corners = _clipped(A[first + rows[group]], b[first + rows[group]], A[others], b[others])
        polygons[group] = corners[:, np.minimum(np.arange(polygons.shape[1]), size - 2)]
    return polygons * scale + chosen.points[local, None], A[offsets[local] + rows]


def _clipped(normal: Floats, offset: Floats, A: Floats, b: Floats) -> Floats:
    """Each plane ``normal @ x == offset`` cut down to ``A x <= b``.

    An inequality gives an edge if some of its line is left by the others. Edges in order of angle go round.
    """
    across = np.cross(normal, np.eye(3)[np.abs(normal).argmin(axis=1)])
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    basis, origin = np.stack([across, np.cross(normal, across)], axis=1), normal * offset[:, None]
    lines, reach = A @ basis.mT, b - np.einsum("fkj,fj->fk", A, origin)
    lengths = np.linalg.norm(lines, axis=2)
    crosses = lengths > _PARALLEL
    lengths[~crosses] = np.inf
    lines, reach = lines / lengths[..., None], reach / lengths
    feet, along = lines * reach[..., None], lines[..., ::-1] * [-1, 1]
    rates, room = along @ lines.mT, reach[:, None] - feet @ lines.mT
    level = np.abs(rates) <= _PARALLEL
    stops = room / np.where(level, 1, rates)
    start = np.where(rates < -_PARALLEL, stops, -np.inf).max(axis=2)
    end = np.where(rates > _PARALLEL, stops, np.inf).min(axis=2)
    edge = crosses & (start <= end) & np.isfinite(start) & ~(level & (room < -_PARALLEL)).any(axis=2)
    order = np.argsort(np.where(edge, np.arctan2(lines[..., 1], lines[..., 0]), np.inf), axis=1)
    ranks = np.minimum(np.arange(edge.shape[1]), np.maximum(edge.sum(axis=1, keepdims=True) - 1, 0))
    corners = np.where(edge[..., None], feet + along * np.where(edge, start, 0)[..., None], 0)
    corners = np.take_along_axis(corners, np.take_along_axis(order, ranks, axis=1)[..., None], axis=1)
    return origin[:, None] + corners @ basis
