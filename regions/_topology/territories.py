"""What each class holds of a bounded line or plane, from the decision boundary and the domain's sides alone."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from regions._base import Floats, Ints, paced
from regions._exact.numbers import nearest_floats
from regions._topology.border import Border
from regions._topology.places import Places, Point, domain_shape


class LineClasses:
    """The ``changes`` of class in ascending order, and the ``sequence`` of classes between them."""

    def __init__(self, border: Border, class_count: int) -> None:
        self.border = border
        places = Places(border, sorted(domain_shape(border.cells.prepared).shape.vertices))
        order = places.ascending(border.separators.vertices[:, 0], 0)
        vertices = border.separators.vertices[order, 0]
        regions = border.separators.regions[order]

        sequence = [border.some_class]
        if len(vertices):
            one, other = regions[0].tolist()
            sequence = [int(border.classes[one if places.lies_below(one, int(vertices[0])) else other])]
        for first, second in border.classes[regions].tolist():
            sequence.append(second if sequence[-1] == first else first)

        start, end = len(places.points) - 2, len(places.points) - 1
        lengths = places.lengths(np.concatenate([[start], vertices, [end]]))
        self.changes: Floats = places.points[vertices, 0]
        self.sequence: Ints = np.array(sequence)
        self.shares: Floats = np.bincount(sequence, lengths, class_count) / lengths.sum()
        self.components: Ints = np.bincount(sequence, minlength=class_count)


class Arc(NamedTuple):
    """A path of vertices between two junctions, or all the way round, and the class on its left."""

    path: Ints
    left: int


class PlaneClasses:
    """Each class is bounded by simple loops that have it on their left.

    A loop that runs counter-clockwise is the shell of one component, and any other is a hole.
    """

    def __init__(self, border: Border, class_count: int) -> None:
        self.border = border
        corners, walls = _domain_outline(border)
        self._places = places = Places(border, corners)
        rim = _rim(border, places, corners, walls)
        arcs = list(_boundary_arcs(border, places, set(rim.tolist())))
        self._curves = [arc.path for arc in arcs[::2]]
        arcs += _rim_arcs(border, places, rim, arcs)

        self._shells: list[list[Ints]] = [[] for _ in range(class_count)]
        self._holes: list[list[Ints]] = [[] for _ in range(class_count)]
        for loop in _loops(places, arcs):
            kind = self._shells if places.area([loop.path]) > 0 else self._holes
            kind[loop.left].append(loop.path)

        areas = [places.area(shells + holes) for shells, holes in zip(self._shells, self._holes, strict=True)]
        total = sum(areas)
        self.shares: Floats = np.array(nearest_floats([area / total for area in areas]))
        self.components: Ints = np.array([len(shells) for shells in self._shells])
        self.holes: Ints = np.array([len(holes) for holes in self._holes])

    @cached_property
    def polygons(self) -> tuple[Any, ...]:
        points = self._places.points
        return tuple(
            _multipolygon([points[loop] for loop in shells], [points[loop] for loop in holes])
            for shells, holes in zip(self._shells, self._holes, strict=True)
        )

    @cached_property
    def boundary(self) -> Any:
        import shapely

        return shapely.MultiLineString([self._places.points[path] for path in self._curves])

    @cached_property
    def ties(self) -> list[Floats]:
        """The outline of each region that is a tie throughout."""
        import shapely

        skeleton = self.border.skeleton
        outlines = []
        for region in np.flatnonzero(self.border.insides.tied):
            vertices = skeleton.ids[skeleton.offsets[region] : skeleton.offsets[region + 1]]
            hull = shapely.MultiPoint(self._places.points[vertices]).convex_hull
            outlines.append(shapely.get_coordinates(hull))
        return outlines


def _domain_outline(border: Border) -> tuple[list[Point], list[int]]:
    """The domain's corners, counter-clockwise, each with a wall along the side that leaves it."""
    domain = domain_shape(border.cells.prepared)
    vertices, contacts = domain.shape.vertices, domain.shape.contacts
    sides = {}
    for row, wall in enumerate(border.cells.problem.bounding_walls.tolist()):
        ends = [vertex for vertex, on in enumerate(contacts) if on >> row & 1]
        if len(ends) == 2:
            a, b, _ = domain.rows[row]
            start, end = sorted(ends, key=lambda vertex: b * vertices[vertex][0] - a * vertices[vertex][1])
            sides[start] = (end, wall)
    corners, walls = [], []
    vertex = 0
    for _ in vertices:
        corners.append(vertices[vertex])
        vertex, wall = sides[vertex]
        walls.append(wall)
    return corners, walls


def _rim(border: Border, places: Places, corners: list[Point], walls: list[int]) -> Ints:
    """The domain's corners and the boundary's vertices on its sides, counter-clockwise."""
    used = np.unique(border.separators.vertices)
    on_sides = [border.skeleton.vanishes(wall)[used] for wall in walls]
    first_corner = len(places.points) - len(corners)
    rim = []
    for side, (start, end) in enumerate(pairwise([*corners, corners[0]])):
        on_side = on_sides[side] & ~on_sides[(side + 1) % len(walls)]
        if not (on_side & on_sides[side - 1]).any():  # or else the boundary has a vertex at this corner
            rim.append(np.array([first_corner + side]))
        axis = int(abs(end[1] - start[1]) > abs(end[0] - start[0]))
        ascending = used[on_side][places.ascending(used[on_side], axis)]
        rim.append(ascending if start[axis] < end[axis] else ascending[::-1])
    return np.concatenate(rim)


def _boundary_arcs(border: Border, places: Places, rim: set[int]) -> Iterator[Arc]:
    """Each curve of the boundary between two junctions, forwards and then backwards."""
    for path, edges in _curves(border.separators.vertices.tolist(), rim):
        regions = border.separators.regions[edges]
        left, right = border.classes[regions[0]].tolist()
        if not places.lie_on_the_left(regions[:, 0], path):
            left, right = right, left
        yield Arc(path, left)
        yield Arc(path[::-1], right)


def _curves(edges: list[list[int]], rim: set[int]) -> Iterator[tuple[Ints, list[int]]]:
    """The vertices and edges of each path that runs until it meets a junction, the rim or its own start."""
    edges_at = defaultdict(list)
    for edge, ends in enumerate(edges):
        for vertex in ends:
            edges_at[vertex].append(edge)
    junctions = {vertex for vertex, own in edges_at.items() if len(own) != 2 or vertex in rim}
    unused = set(range(len(edges)))
    for start in paced([*sorted(junctions), *edges_at], 1):
        for edge in edges_at[start]:
            path, taken = [start], []
            while edge in unused:
                unused.remove(edge)
                taken.append(edge)
                first, second = edges[edge]
                path.append(second if path[-1] == first else first)
                if path[-1] not in junctions:
                    one, other = edges_at[path[-1]]
                    edge = other if edge == one else one
            if taken:
                yield np.array(path), taken


def _rim_arcs(border: Border, places: Places, rim: Ints, arcs: list[Arc]) -> list[Arc]:
    """The stretches of the rim between the places where the boundary meets it."""
    leaving = defaultdict(list)
    for arc in arcs:
        leaving[arc.path[0]].append(arc)
    stops = [place for place, vertex in enumerate(rim.tolist()) if vertex in leaving]
    if not stops:
        return [Arc(np.append(rim, rim[0]), _outer_class(border, places, arcs))]
    twice_round = np.tile(rim, 2)
    found = []
    for start, end in pairwise([*stops, stops[0] + len(rim)]):
        path = twice_round[start : end + 1]
        found.append(Arc(path, _next_arc(places, path, leaving[path[-1]]).left))
    return found


def _outer_class(border: Border, places: Places, arcs: list[Arc]) -> int:
    """The class along a rim that the boundary never meets. Without the rim, it alone has a negative area."""
    for left in {arc.left for arc in arcs}:
        if places.area([arc.path for arc in arcs if arc.left == left]) < 0:
            return left
    return border.some_class


def _next_arc(places: Places, path: Ints, leaving: list[Arc]) -> Arc:
    """Of those that leave the end of a path, the one that turns furthest to the left."""
    ends = [int(arc.path[1]) for arc in leaving]
    return leaving[places.first_clockwise(int(path[-1]), int(path[-2]), ends)]


def _loops(places: Places, arcs: list[Arc]) -> Iterator[Arc]:
    """Walk round each face, and cut off a simple loop whenever the walk comes back to a junction."""
    leaving = defaultdict(list)
    for arc in arcs:
        leaving[arc.path[0], arc.left].append(arc)
    walked = set()  # an arc is known by its first edge
    for arc in paced(arcs, 100):
        trail: list[Ints] = []
        while (arc.path[0], arc.path[1]) not in walked:
            walked.add((arc.path[0], arc.path[1]))
            trail.append(arc.path)
            starts = [path[0] for path in trail]
            if arc.path[-1] in starts:
                first = starts.index(arc.path[-1])
                yield Arc(np.concatenate([arc.path[-1:], *(path[1:] for path in trail[first:])]), arc.left)
                del trail[first:]
            arc = _next_arc(places, arc.path, leaving[arc.path[-1], arc.left])


def _multipolygon(shells: list[Floats], holes: list[Floats]) -> Any:
    """Each hole goes to the smallest shell around it. What rounding has made cross or collapse is mended."""
    import shapely

    solids = np.array([shapely.Polygon(shell) for shell in shells], dtype=object)
    areas = shapely.area(solids)
    tree = shapely.STRtree(solids)
    own_holes: list[list[Floats]] = [[] for _ in shells]
    for hole in holes:
        gap = shapely.Polygon(hole)
        around = tree.query(gap.point_on_surface(), "intersects")
        around = around[areas[around] >= (1 - 1e-9) * gap.area]  # not an island within the hole
        if len(around):
            own_holes[around[areas[around].argmin()]].append(hole)
    parts = []
    for shell, gaps in zip(shells, own_holes, strict=True):
        polygon = shapely.Polygon(shell, gaps)
        if not polygon.is_valid:
            polygon = shapely.make_valid(polygon, method="structure", keep_collapsed=False)
        parts.extend(shapely.get_parts(shapely.orient_polygons(polygon)))
    return shapely.MultiPolygon([part for part in parts if not part.is_empty])
