"""Facets, corners and volumes of regions whose patterns are known, by the vertex engine."""

from regions._enumerate.kernels.corners import record_corners, record_rays, write_corner
from regions._enumerate.kernels.operations import cut, home, start_domain
from regions._enumerate.kernels.rows import compute_fixed, follow, gate_node
from regions._enumerate.kernels.state import FINISHED, PAUSED, VertexCells
from regions._enumerate.kernels.ties import halted
from regions._enumerate.kernels.vertex_cells import clears_facets, copy_cell, find_centre, list_facets
from regions._enumerate.kernels.vertex_signs import tighten
from regions._jit.compiler import Kernel, lowest_bit, routine, tail
from regions._jit.simd import VLEN, load, multiply_add, splat, store

# This only steers: a region narrower than this share of the domain gets its shape from rationals.
_THIN = 1e-9
_ILL_CONDITIONED = 1e5  # how much a corner may magnify the error bounds of its rows


@routine
def _touches(ws: VertexCells, cell: int, vertex: int, plane: int) -> int:
    return (ws.contacts[(cell * ws.room + vertex) * ws.words + (plane >> 6)] >> (plane & 63)) & 1


@routine
def _write_outline(ws: VertexCells, cell: int, start: int) -> None:
    """A polygon's corners, counter-clockwise, each with the wall of the edge that leaves it."""
    count, vertex, previous = ws.vertex_count[cell], 0, -1
    contacts = tail(ws.contacts, cell * ws.room * ws.words)
    for place in range(start, start + count):
        following = plane = -1
        for other in range(count):
            for word in range(ws.words):
                shared = contacts[vertex * ws.words + word] & contacts[other * ws.words + word]
                if shared == 0 or other in (vertex, previous):
                    continue
                if following < 0 or _turns_left(ws, cell, following, other):
                    following, plane = other, word * 64 + lowest_bit(shared)
        write_corner(ws, cell, vertex, place)
        ws.corner_walls[place] = ws.wall[ws.planes[cell * ws.words * 64 + plane]]
        previous, vertex = vertex, following


@routine
def _turns_left(ws: VertexCells, cell: int, behind: int, ahead: int) -> bool:
    """Whether the way from ``behind`` over vertex 0 to ``ahead`` has the centre on its left."""
    x = tail(ws.vertices, cell * ws.room * VLEN)
    run, rise = x[ahead * VLEN] - x[behind * VLEN], x[ahead * VLEN + 1] - x[behind * VLEN + 1]
    return run * (ws.centre[1] - x[1]) > rise * (ws.centre[0] - x[0])


@routine
def _take_face(ws: VertexCells, cell: int, level: int, plane: int) -> bool:
    """List the vertices of face ``level`` that lie on ``plane``, unless an earlier plane holds the same."""
    face, part = tail(ws.faces, level * (ws.room + 1)), tail(ws.faces, (level + 1) * (ws.room + 1))
    part[0] = 0
    for i in range(1, face[0] + 1):
        part[part[0] + 1] = face[i]
        part[0] += _touches(ws, cell, face[i], plane)
    if part[0] < ws.dim - level:
        return False
    for word in range(ws.words):
        common, either = -1, 0
        for i in range(1, part[0] + 1):
            common &= ws.contacts[(cell * ws.room + part[i]) * ws.words + word]
            either |= ws.contacts[(cell * ws.room + part[i]) * ws.words + word]
        apex = ws.contacts[(cell * ws.room + face[1]) * ws.words + word]
        if common & ~apex and word * 64 + lowest_bit(common & ~apex) < plane:
            return False
        ws.masks[(level + 1) * ws.words + word] = (
            either & ~ws.contacts[(cell * ws.room + part[1]) * ws.words + word]
        )
    return True


@routine
def _eliminate(ws: VertexCells, cell: int, level: int) -> float:
    """One more row of a simplex's determinant: the edge to the first vertex of face ``level + 1``."""
    x, edges, leads = tail(ws.vertices, cell * ws.room * VLEN), ws.matrix, ws.chosen
    edge = tail(edges, level * VLEN)
    store(edge, 0, load(x, ws.faces[(level + 1) * (ws.room + 1) + 1] * VLEN) - load(x, 0))
    for k in range(level):
        pivot = edges[k * VLEN + leads[k]]
        if pivot != 0:
            store(edge, 0, multiply_add(splat(-edge[leads[k]] / pivot), load(edges, k * VLEN), load(edge, 0)))
        edge[leads[k]] = 0.0
    leads[level] = 0
    for c in range(ws.dim):
        if abs(edge[c]) > abs(edge[leads[level]]):
            leads[level] = c
    return abs(edge[leads[level]])


@routine
def _volume(ws: VertexCells, cell: int) -> float:
    """Add up the simplices that join each face's first vertex to the faces that miss it.

    A chain of faces that skips a dimension runs out of vertices early, and so adds nothing.
    """
    ws.faces[0] = ws.vertex_count[cell]
    for word in range(ws.words):
        either = 0
        for vertex in range(ws.vertex_count[cell]):
            ws.faces[vertex + 1] = vertex
            either |= ws.contacts[(cell * ws.room + vertex) * ws.words + word]
        ws.masks[word] = either & ~ws.contacts[cell * ws.room * ws.words + word]
    volume, level, sizes = 0.0, 0, ws.residuals
    sizes[0] = 1.0
    while level >= 0:
        word, untried = 0, tail(ws.masks, level * ws.words)
        while word < ws.words and untried[word] == 0:
            word += 1
        if level == ws.dim or word == ws.words:
            volume += sizes[level] if level == ws.dim else 0.0
            level -= 1
            continue
        plane = word * 64 + lowest_bit(untried[word])
        untried[word] &= untried[word] - 1
        if _take_face(ws, cell, level, plane):
            sizes[level + 1] = sizes[level] * _eliminate(ws, cell, level) / (level + 1)
            level += 1
    return volume


@routine
def _has_vague_corner(ws: VertexCells, cell: int, facets: int) -> bool:
    """Where facets all but coincide, floats cannot say where they meet, however large the region is."""
    tolerance = _THIN
    for i in range(facets):
        tolerance = max(tolerance, _ILL_CONDITIONED * ws.error[ws.asked[i]] / ws.norm[ws.asked[i]])
    for vertex in range(ws.vertex_count[cell]):
        if ws.radius[cell * ws.room + vertex] > tolerance:
            tighten(ws, cell, vertex)
            if ws.radius[cell * ws.room + vertex] > tolerance:
                return True
    return False


@routine
def _cut_out(ws: VertexCells, region: int) -> int:
    """Cut a copy of the domain, which is at level 0, by the region's gates in ``walls``. Returns the cell."""
    follow(ws, region, ws.stages)
    copy_cell(ws, home(ws, 0), home(ws, 1))
    ws.is_unfinished = 1
    for place in range(ws.wall_offsets[region], ws.wall_offsets[region + 1]):
        node = gate_node(ws, ws.walls[place])
        cut(ws, 1, node, int(ws.on[node]))
    ws.is_unfinished = 0
    return home(ws, 1)


@Kernel
def find_shapes(ws: VertexCells) -> int:
    """For each region from ``regions`` on, list its facets and corners, and measure it."""
    compute_fixed(ws)
    start_domain(ws, 0)
    while ws.regions < ws.capacity and not halted(ws):
        region = ws.regions
        cell, start = _cut_out(ws, region), ws.corner_offsets[region]
        if halted(ws):
            break
        if start + ws.vertex_count[cell] > ws.corner_capacity:
            return PAUSED

        find_centre(ws, cell)
        count = list_facets(ws, cell)
        for i in range(count):
            ws.facets[ws.facet_offsets[region] + i] = ws.wall[ws.asked[i]]
        ws.doubtful[region] = not clears_facets(ws, count, _THIN) or _has_vague_corner(ws, cell, count)
        if ws.dim == 2:
            _write_outline(ws, cell, start)
        else:
            for vertex in range(ws.vertex_count[cell]):
                write_corner(ws, cell, vertex, start + vertex)
        if ws.wants_volumes:
            ws.results[region] = _volume(ws, cell)
        ws.facet_offsets[region + 1] = ws.facet_offsets[region] + count
        ws.corner_offsets[region + 1] = start + ws.vertex_count[cell]
        ws.regions += 1
    return PAUSED if halted(ws) else FINISHED


@Kernel
def find_corners(ws: VertexCells) -> int:
    """For each region from ``regions`` on, list its corners and the walls that vanish there."""
    compute_fixed(ws)
    start_domain(ws, 0)
    is_full = False
    while ws.regions < ws.capacity and not (is_full or halted(ws)):
        cell = _cut_out(ws, ws.regions)
        is_full = record_rays(ws, cell, ws.regions) if ws.wants_rays else record_corners(ws, cell, ws.regions)
        ws.regions += not halted(ws)
    return FINISHED if ws.regions == ws.capacity else PAUSED
